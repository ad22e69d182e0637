"""Joining two programs, one after the other."""

from passes.retargeting import retarget
from passes.surgery.editing import editing
from passes.surgery.interface import set_name
from rewrite import Builder, Op, Program, Value
from rewrite.analysis import Memory, check_types, settle_types
from rewrite.builder.copies import copy_of
from rewrite.compat import RELEASES, feed_as_data, feed_ops, order_outputs, separate_outputs
from rewrite.errors import UsageError
from rewrite.ir import INPUTS, compatible


def join(program: Program, then: Program) -> None:
    """Append the program `then`, whose inputs get the outputs by name, or else in order.

    Any other input of `then` is the input of the same name, or a new one. Its outputs come first,
    and then those that it did not take. `then` itself is not changed.
    """
    second = then.clone()
    if second.version != program.version:
        retarget(second, RELEASES[program.version])
    settle_types(second)
    for feed in feed_ops(second):
        feed_as_data(second, feed)
    with editing(program):
        for feed in feed_ops(program):
            feed_as_data(program, feed)
        fetches, b = program.fetches, Builder(program)
        taken = _pair_up(fetches, second)
        sources = program.inputs | {name: op.operand(0) for name, op in taken.items()}
        mapping = {
            value: _connect(b, name, sources[name], value, is_output=name in taken)
            for name, value in second.inputs.items()
            if name in sources
        }
        for fetch in taken.values():
            program.erase(fetch)
        rest = [op for op in fetches if op.program is not None]
        ops = (op for op in second.block.ops if not (op.results and op.result in mapping))
        copies = {op: b.clone(op, mapping) for op in ops}
        order_outputs(program, [*map(copies.__getitem__, second.fetches), *rest])
        _make_names_unique(program)
        separate_outputs(program)
        settle_types(program)
        for problem in check_types(program):
            if problem.is_error:
                raise UsageError(f"the second program cannot take these values: {problem.message}")


def _pair_up(fetches: list[Op], second: Program) -> dict[str, Op]:
    """The output that each input of the second program gets."""
    named = {op.attrs["name"]: op for op in fetches}
    taken = {name: named[name] for name in second.inputs if name in named}
    taken = taken or dict(zip(second.inputs, fetches, strict=False))
    if not taken:
        raise UsageError("the first program needs an output, and the second an input")
    return taken


def _connect(b: Builder, name: str, source: Value, target: Value, is_output: bool) -> Value:
    if not compatible(source.type, target.type):
        raise UsageError(
            f"input {name!r} of the second program is {target.type}, but would get {source.type}"
        )
    ours, theirs = Memory.of(source.program), Memory.of(target.program)
    if not is_output and (ours.is_written(source) or ours.loop_freeing(source)):
        raise UsageError(f"both programs take {name!r}, and the first overwrites it; rename one")
    # An input had memory of its own.
    return copy_of(b, source) if source in ours.groups or target in theirs.groups else source


def _make_names_unique(program: Program) -> None:
    """Inputs keep their names, and the earlier of two outputs does."""
    seen = set(program.parameters)
    inputs = [op for op in program.named_ops if op.name in INPUTS and op.weight is None]
    for op in (*inputs, *program.fetches):
        if (name := op.attrs["name"]) in seen:
            set_name(op, name := program.unique_name(name))
        seen.add(name)
