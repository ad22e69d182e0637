"""Telling Paddle's scheduler of writes that it would miss.

It takes an `if` or a `while` for a writer of an outer value only if an op directly in its blocks
writes that very value. Readers that depend on no result of the op may otherwise run before it.
"""

from rewrite.analysis import Memory, effects_of
from rewrite.builder.core import CoreBuilder
from rewrite.ir import IF, WHILE, Block, Op, ShapedType, TensorArrayType, TensorType, Value


def order_readers_after(region: Op, value: Value) -> None:
    """Make the later readers of an outer value wait for an `if` or a `while` that writes it."""
    memory = Memory.of(value.program)
    if not isinstance(value.type, ShapedType) or memory.writer_inside(value, region) is None:
        return
    writers = [op for op in memory.writers(value) if op.name != WHILE and effects_of(op)]
    if any(op.parent is region and value in memory.written_by(op) for op in writers):
        return
    block = next((block for block in region.blocks if any(map(block.contains, writers))), None)
    if block is None:
        return
    if isinstance(value.type, TensorArrayType):
        fence_array(value, region.next or region.block)
    else:
        CoreBuilder(value.program, block.first).create("assign_", [value], {}, [value.type])


def fence_array(array: Value, where: Op | Block) -> None:
    """Keep the uses of an array before `where` apart from those after it.

    Paddle has no write that leaves an array as it is, so this one is in a branch never taken.
    """
    b = CoreBuilder(array.program, where)
    # No constant: that `if` would be inlined here, and paddle.inference fails on it.
    length = b.emit("array_length", b.emit("create_array", dtype="int64").result).result
    zero = b.emit("full", shape=[1], value=0, dtype="int64").result
    never = b.emit("less_than", length, zero).result
    branch = b.create(IF, [never], {}, [], [[Block()], [Block()]])
    with b.at(branch.blocks[0]):
        element = b.create("array_read", [array, zero], {}, [TensorType(array.dtype, array.shape)])
        b.create("array_write_", [array, element.result, zero], {}, [array.type])
