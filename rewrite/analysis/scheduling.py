"""Writes that Paddle's executor does not know of, and so may run out of order.

It orders the ops of a block by what each reads and writes. An `if` or a `while` counts as writing
an outer value only if an op directly in its own blocks does. A write any deeper counts as a read,
unless a fence repeats it further out. `rewrite.builder.fences` makes those.
"""

from collections.abc import Iterator
from itertools import pairwise

from rewrite.analysis.aliasing import Memory
from rewrite.analysis.effects import effects_of
from rewrite.analysis.traversal import is_inside, values_read
from rewrite.ir import IF, WHILE, YIELD, Block, Op, Program, ShapedType, Value


def unordered_writes(program: Program) -> list[Op]:
    """The nested writes that nothing orders with some other use of the same memory."""
    if not Memory.of(program).has_writers:
        return []
    orders: dict[Block, _Order] = {}
    found = []
    for op in program.walk():
        for outer, _, value in hidden_from(op):
            if outer.block not in orders:
                orders[outer.block] = _Order(outer.block)
            if orders[outer.block].has_unordered_user(outer, value):
                found.append(op)
                break
    return found


def is_fence(op: Op) -> bool:
    """Whether the op is an `assign_` that tells the executor of a deeper write."""
    if op.name != "pd_op.assign_" or op.parent is None:
        return False
    writers = Memory.of(op.operand(0).program).writers(op.operand(0))
    return any(other.block is not op.block and op.block.contains(other) for other in writers)


def hidden_from(write: Op) -> Iterator[tuple[Op, Op, Value]]:
    """Each outer op that is unaware of a write, its child that holds the write, and the value."""
    assert write.program is not None
    if write.parent is None or write.name == WHILE or effects_of(write) is None:
        return
    for value in Memory.of(write.program).written_by(write):
        if not isinstance(value.type, ShapedType):  # a stack, which has no harmless write
            continue
        for inner, outer in pairwise(write.ancestors()):
            is_outer_value = outer.name in (IF, WHILE) and not is_inside(value, outer)
            if is_outer_value and value not in _known_writes(outer):
                yield outer, inner, value


def _known_writes(op: Op) -> list[Value]:
    assert op.program is not None
    memory = Memory.of(op.program)
    direct = (inner for block in op.blocks for inner in block.ops if not inner.regions)
    return [value for each in (op, *direct) for value in memory.written_by(each)]


class _Order:
    """For each op of a block, the set of those that the executor runs first, as bits."""

    def __init__(self, block: Block) -> None:
        assert block.program is not None
        self.groups = Memory.of(block.program).groups
        self.bit: dict[Op, int] = {}
        self.follows: dict[Op, int] = {}
        self.users: dict[object, list[Op]] = {}
        last_writer: dict[object, Op] = {}
        for op in block.ops:
            if op.name == YIELD:
                continue
            read = values_read(op)
            touched = [self.groups[value] for value in read if value in self.groups]
            written = [self.groups[value] for value in _known_writes(op)]
            earlier = [value.op for value in read if value.op and value.block is block]
            earlier += [last_writer[group] for group in touched if group in last_writer]
            earlier += [user for group in written for user in self.users.get(group, ())]
            self.bit[op], self.follows[op] = 1 << len(self.bit), 0
            for other in earlier:
                self.follows[op] |= self.follows[other] | self.bit[other]
            for group in touched:
                self.users.setdefault(group, []).append(op)
            last_writer.update(dict.fromkeys(written, op))

    def has_unordered_user(self, op: Op, value: Value) -> bool:
        return any(
            user is not op
            and not (self.follows[op] & self.bit[user] or self.follows[user] & self.bit[op])
            for user in self.users[self.groups[value]]
        )
