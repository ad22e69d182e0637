"""What `paddle.inference` and `paddle.jit.load` need of a program's inputs and outputs."""

from rewrite.analysis import Memory
from rewrite.analysis.equivalence import value_numbers
from rewrite.builder.copies import copy_before
from rewrite.builder.core import CoreBuilder
from rewrite.ir import FETCH, Op, Program, Value

_FEED = "pd_op.feed"


def feed_ops(program: Program) -> list[Op]:
    """The inputs that are `feed` ops, which `paddle.jit.load` cannot run."""
    return [op for op in program.named_ops if op.name == _FEED]


def feed_as_data(program: Program, feed: Op) -> None:
    """Replace a `feed` op by a `data` op of the same name and type."""
    old = feed.result
    attrs = {"name": feed.attrs["name"], "shape": old.shape, "dtype": old.dtype}
    new = CoreBuilder(program, feed).emit("data", **attrs).result
    program.replace_uses(old, new)
    program.erase(feed)


def misplaced_outputs(program: Program) -> list[Op]:
    """The fetches whose `col` is not their place in the file."""
    in_file = (op for op in program.named_ops if op.name == FETCH)
    return [op for col, op in enumerate(in_file) if op.attrs["col"] != col]


def order_outputs(program: Program, fetches: list[Op]) -> None:
    """Number these fetches from 0, and put them in that order at the end of the file."""
    for col, op in enumerate(fetches):
        if op.attrs["col"] != col:
            program.set_attrs(op, {**op.attrs, "col": col})
    if misplaced_outputs(program):
        for op in fetches:
            value = op.operand(0)
            if Memory.of(program).writer_after(value, op):
                program.set_operand(op, 0, copy_before(op, value))
            program.move(op, program.block)


def clashing_outputs(program: Program) -> list[Op]:
    """The fetches that have the name of an input, a parameter or an earlier fetch."""
    taken, clashing = {*program.inputs, *program.parameters}, []
    for op in program.fetches:
        if op.attrs["name"] in taken:
            clashing.append(op)
        taken.add(op.attrs["name"])
    return clashing


def rename_output(program: Program, fetch: Op) -> None:
    program.set_attrs(fetch, {**fetch.attrs, "name": program.unique_name(fetch.attrs["name"])})


def merged_outputs(program: Program) -> list[Op]:
    """The fetches of what an earlier one fetches too, once the predictor has merged equal ops."""
    fetches = program.fetches
    makers = [op.operand(0).op for op in fetches]
    if len({maker and maker.name for maker in makers}) == len(makers):
        return []
    first_of = value_numbers(program)
    inputs = set(program.inputs.values())  # these it can hand out any number of times
    seen, merged = set[Value](), []
    for op in fetches:
        value = first_of.get(op.operand(0), op.operand(0))
        if value in seen and value not in inputs:
            merged.append(op)
        seen.add(value)
    return merged


def separate_outputs(program: Program) -> None:
    """Fetch copies until no two outputs are equal ops.

    Two copies of one value would be equal ops again, so the copies of a value form one chain.
    """
    merged = sorted(merged_outputs(program), key=Op.position)
    if not merged:
        return
    memory, places = Memory.of(program), _places_in_chains(program)
    taken = {places[value] for value in program.outputs}
    ends: dict[Value, tuple[Value, int]] = {}
    for op in merged:
        value = op.operand(0)
        if memory.is_written(value):  # the predictor merges no copies of it
            program.set_operand(op, 0, copy_before(op, value))
            continue
        start, depth = places[value]
        value, depth = ends.get(start, (value, depth))
        while (start, depth) in taken:
            value, depth = copy_before(op, value), depth + 1
        taken.add((start, depth))
        ends[start] = value, depth
        program.set_operand(op, 0, value)


def _places_in_chains(program: Program) -> dict[Value, tuple[Value, int]]:
    """For each value of the top block: what it is a copy of, and through how many copies."""
    first_of, places = value_numbers(program), dict[Value, tuple[Value, int]]()
    for op in program.block.ops:
        for result in op.results:
            places[result] = first_of.get(result, result), 0
        if op.short_name in ("assign", "assign_array") and op.result in first_of:
            start, depth = places[op.operand(0)]
            places[op.result] = start, depth + 1
    return places
