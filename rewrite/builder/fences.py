"""Fences: writes that change nothing, and make Paddle's executor keep a nested write in order.

`rewrite.analysis.scheduling` says which writes it would miss.
"""

from collections.abc import Iterable

from rewrite.analysis import Memory, effects_of
from rewrite.analysis.scheduling import hidden_from, unordered_writes
from rewrite.builder.core import CoreBuilder
from rewrite.ir import IF, WHILE, Block, Op, Program, ShapedType, TensorArrayType, TensorType, Value


def fence_unordered_writes(program: Program) -> int:
    """Fence each nested write that nothing else keeps in order; return how many there were."""
    writes = unordered_writes(program)
    fence_writes(program, writes)
    return len(writes)


def fence_writes(program: Program, writes: Iterable[Op]) -> None:
    """Add writes that change nothing, where each op around these writes makes Paddle see them."""
    arrays: dict[tuple[Op, Value], None] = {}
    for write in writes:
        for outer, inner, value in list(hidden_from(write)):
            if isinstance(value.type, TensorArrayType):
                arrays[outer, value] = None
            else:
                _fence(value, inner)
    for outer, array in arrays:
        _fence(array, outer)
        _fence(array, outer.next or outer.block)


def order_readers_after(region: Op, value: Value) -> None:
    """Make the later readers of an outer value wait for an `if` or a `while` that writes it."""
    memory = Memory.of(value.program)
    if not isinstance(value.type, ShapedType) or memory.writer_inside(value, region) is None:
        return
    writers = [op for op in memory.writers(value) if op.name != WHILE and effects_of(op)]
    if any(op.parent is region and value in memory.written_by(op) for op in writers):
        return
    block = next((block for block in region.blocks if any(map(block.contains, writers))), None)
    if block is not None:
        is_array = isinstance(value.type, TensorArrayType)
        _fence(value, (region.next or region.block) if is_array else (block.first or block))


def _fence(value: Value, where: Op | Block) -> None:
    """Keep the uses of a tensor or an array before `where` apart from those after it."""
    b = CoreBuilder(value.program, where)
    if not isinstance(value.type, TensorArrayType):
        b.create("assign_", [value], {}, [value.type])
        return
    # No write leaves an array as it is, so this one is in a branch that is never taken.
    # No constant: that `if` would be inlined here, and paddle.inference fails on it.
    length = b.emit("array_length", b.emit("create_array", dtype="int64").result).result
    zero = b.emit("full", shape=[1], value=0, dtype="int64").result
    never = b.emit("less_than", length, zero).result
    branch = b.create(IF, [never], {}, [], [[Block()], [Block()]])
    with b.at(branch.blocks[0]):
        element = b.create("array_read", [value, zero], {}, [TensorType(value.dtype, value.shape)])
        b.create("array_write_", [value, element.result, zero], {}, [value.type])
