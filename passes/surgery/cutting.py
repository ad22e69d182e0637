"""Cutting out the part of a program that lies between some values."""

from collections.abc import Iterable, Mapping

from passes.control_flow.unused_results import drop_unused_results
from passes.dce import dead_code
from passes.surgery.editing import editing
from passes.surgery.interface import find_tensor, new_fetch, require_unique, set_name
from rewrite import Builder, Op, Program, Value, repeat
from rewrite.analysis import Memory, effects_of
from rewrite.analysis.liveness import backward_slice
from rewrite.compat import feed_as_data, feed_ops, order_outputs, separate_outputs
from rewrite.errors import UsageError
from rewrite.ir import Names
from rewrite.pipeline import run_passes

# A value or its name; or a pair of the name that it is to get and that.
End = Value | str | tuple[str, Value | str]
Ends = Iterable[End] | Mapping[str, Value | str]

_tidy = repeat("tidy", drop_unused_results, dead_code)


def cut(program: Program, inputs: Ends = (), outputs: Ends = ()) -> None:
    """Keep only what computes `outputs` from `inputs`; without `outputs`, the program's own.

    Each is a list of values or of their names, or a dictionary from new names to those.
    The program's own inputs stay, after the new ones, where they are still needed.
    """
    names = Names(program)
    starts = [(name, find_tensor(program, end)) for name, end in _pairs(inputs)]
    ends = [(name, _output_or_tensor(program, end)) for name, end in _pairs(outputs)]
    if len({value for _, value in starts}) < len(starts):
        raise UsageError("a value is given twice as an input")
    if not (ends or program.fetches):
        raise UsageError("the program has no output, so say where the cut ends")
    with editing(program):
        Memory.forget(program)
        for _, value in starts:
            _refuse_shared(value, names)
        fetches = _fetch_all([end for _, end in ends]) or program.fetches
        fed = _feed_all(program, [value for _, value in starts], names)
        _keep_only(program, fetches, fed)
        for (_, value), op in zip(starts, fed, strict=True):
            if op is not value.op and not op.result.use_count:
                raise UsageError(f"no output of the cut depends on its input {names[value]}")
        _name_all(program, [*fed, *fetches], [name for name, _ in (*starts, *ends)])
        for feed in feed_ops(program):  # they are numbered, and some may have gone
            feed_as_data(program, feed)
        order_outputs(program, fetches)
        separate_outputs(program)


def _pairs(ends: Ends) -> list[tuple[str | None, Value | str]]:
    if isinstance(ends, str | Value):
        return [(None, ends)]
    listed = ends.items() if isinstance(ends, Mapping) else ends
    return [end if isinstance(end, tuple) else (None, end) for end in listed]


def _output_or_tensor(program: Program, end: Value | str) -> Op | Value:
    """What is an output already stays the output that it is, with its name."""
    named = [op for op in program.fetches if op.attrs["name"] == end]
    if named:
        return named[0]
    value = find_tensor(program, end)
    return next((op for op in program.fetches if op.operand(0) is value), value)


def _fetch_all(ends: list[Op | Value]) -> list[Op]:
    fetches: list[Op] = []
    for end in ends:
        if isinstance(end, Value):
            fetches.append(new_fetch(end, None))
        else:
            fetches.append(new_fetch(end.operand(0), None) if end in fetches else end)
    return fetches


def _refuse_shared(value: Value, names: Names) -> None:
    """An input has memory of its own, so no write may pass between it and an older value."""
    memory, made = Memory.of(value.program), value.op
    assert made is not None
    writers = [op for op in memory.writers(value) if effects_of(op) and _is_after(op, made)]
    for older in memory.aliases(value) if writers else ():
        if older is value or (older.op is not None and _is_after(older.op, made)):
            continue
        if older.block is made.block and any(_is_after(user, made) for user in older.users):
            raise UsageError(
                f"{names[value]} cannot be an input: it shares memory with {names[older]}, "
                f"which is still in use, and {writers[0].short_name} writes that memory later"
            )


def _is_after(op: Op, top: Op) -> bool:
    return op.position()[0] > top.position()[0]


def _feed_all(program: Program, values: list[Value], names: Names) -> list[Op]:
    """Put an input for each value at the start of the program, in this order."""
    ops, own = [], set(program.inputs.values())
    for value in values:
        if value in own:
            assert value.op is not None
            ops.append(value.op)
            continue
        name = program.unique_name(f"value_{names[value][1:]}")
        ops.append(Builder(program).emit("data", name=name, shape=value.shape, dtype=value.dtype))
        program.replace_uses(value, ops[-1].result)
    for op in reversed(ops):
        program.move(op, program.block.first or program.block)
    return ops


def _keep_only(program: Program, fetches: list[Op], inputs: list[Op]) -> None:
    _erase_unneeded(program, {*fetches, *inputs})
    if Memory.of(program).has_regions:  # what a branch or a loop gives may be needed only in part
        run_passes(program, [_tidy])
        _erase_unneeded(program, {*fetches, *inputs})


def _erase_unneeded(program: Program, kept: set[Op]) -> None:
    """Unlike dead code, this takes inputs, unknown ops, random ones and updates of weights too."""
    Memory.forget(program)
    needed = backward_slice(program, kept)
    for op in reversed(program.block.ops):
        if op not in needed:
            program.erase(op)
    Memory.forget(program)


def _name_all(program: Program, ops: list[Op], names: list[str | None]) -> None:
    for op, name in zip(ops, names, strict=False):
        if name is not None:
            set_name(op, name)
    for name in names:
        if name is not None:
            require_unique(program, name)
