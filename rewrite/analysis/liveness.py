"""Liveness: whether memory is still to be read, and which ops and values an effect depends on.

`views.liveness` asks the same of eager Paddle's memory, where taking a view reads nothing.
"""

from collections.abc import Iterable, Iterator

from rewrite.analysis.aliasing import Memory, after, loops_around
from rewrite.analysis.effects import is_pure
from rewrite.analysis.traversal import is_inside, reachable, values_read
from rewrite.ir import FETCH, IF, INPUTS, PARAMETER, WHILE, YIELD, Op, Program, Value


def is_read_after(value: Value, op: Op) -> bool:
    """Whether the memory of `value` may be seen once `op` has run, by another op or the caller."""
    loops = list(loops_around(op))
    start, end = op.position(), after(op)
    if not loops and _has_later_reader(value, op):
        return True
    for alias in reversed(Memory.of(value.program).aliases(value)):
        if alias.owner.program is None:
            continue
        if alias.op is not None and alias.op.name in (PARAMETER, *INPUTS):
            return True
        # A block argument is not made anew in each iteration: it is handed from one to the next.
        carried = (loop_outlived(alias, op) if alias.op else loops[-1]) if loops else None
        horizon = carried.position() if carried else end
        for user in alias.users:
            position = user.position()
            if not start <= position < end and (position > horizon or user.name == FETCH):
                return True
        if carried and op.regions:  # its own next iteration may read what it wrote
            return True
    return False


def _has_later_reader(value: Value, op: Op) -> bool:
    """A quick yes for a buffer with many writers: its newest reader is most often the last."""
    newest = next(reversed(value.owner._succ), None)
    return isinstance(newest, Op) and value in newest.operands and newest.position() > after(op)


def loop_outlived(value: Value, op: Op) -> Op | None:
    """The outermost loop around `op` that does not define `value`: its readers there run again."""
    loops = [loop for loop in loops_around(op) if not is_inside(value, loop)]
    return loops[-1] if loops else None


def backward_slice(program: Program, roots: Iterable[Op]) -> set[Op | None]:
    """The ops of the top block that the roots depend on, through values or through memory."""
    memory, needed = Memory.of(program), set[Op | None](roots)
    read: set[object] = set()  # the memory groups that the ops found so far, the later ones, read
    for op in reversed(program.block.ops):
        written = (value for inner in op.walk() for value in memory.written_by(inner))
        if op in needed or any(memory.groups[value] in read for value in written):
            values = values_read(op)
            needed.update([op], (value.op for value in values))
            read.update(map(memory.groups.get, values))
    return needed


def live_ops_and_values(ops: Iterable[Op]) -> set[Op | Value]:
    """All that the outputs and the other effects among these ops depend on.

    Everything counts as dead until it is reached, so a cycle through a loop needs itself in vain.
    """
    return reachable((op for op in ops if _has_effect(op)), _needs)


def _needs(item: Op | Value) -> Iterator[Op | Value]:
    return _needs_of_op(item) if isinstance(item, Op) else _needs_of_value(item)


def _has_effect(op: Op) -> bool:
    if op.name == YIELD:  # an unknown op may do anything with what its regions yield
        return op.parent is None or op.parent.name not in (IF, WHILE)
    return op.name != IF and (op.name == WHILE or not is_pure(op))


def _needs_of_op(op: Op) -> Iterator[Op | Value]:
    if op.parent is not None:
        yield op.parent
    if op.name == WHILE:
        yield from (op.operand(0), op.blocks[0].yielded[0])
    else:
        yield from filter(None, op.operands)


def _needs_of_value(value: Value) -> Iterator[Op | Value]:
    op, i = value.op or value.block.owner, value.index
    assert op is not None
    yield op
    ends = (block.terminator for block in op.blocks)
    if op.name == IF:
        yield from (end.operand(i) for end in ends if end)
    elif op.name == WHILE:
        yield from (op.results[i], op.operand(i + 1), *(end.operand(i + 1) for end in ends if end))
