"""Letting the readers of a region's result read the value that the result stands for."""

from rewrite import Builder, Op, Value
from rewrite.analysis import Memory, Obstacle, can_copy, can_forward, effects_of
from rewrite.builder import order_readers_after
from rewrite.builder.copies import copy_of
from rewrite.ir import IF, WHILE, YIELD, TensorArrayType, TensorType, is_visible


def stand_in(b: Builder, result: Value, holder: Op, position: int) -> Value | Obstacle:
    """Operand `position` of `holder`, or a copy of it where Paddle must keep the two apart."""
    value = holder.operand(position)
    _await_writes(value, holder)
    if can_forward(result, holder, position) or _is_one_tensor(result, value):
        return value
    return copy_for(b, result, value)


def _await_writes(value: Value, holder: Op) -> None:
    """A yield waits for all of its block; the readers that take its place must be told to."""
    if holder.name == YIELD and Memory.of(value.program).is_written(value):
        for op in holder.block.ops:
            if op.name in (IF, WHILE) and is_visible(value, op):
                order_readers_after(op, value)


def _is_one_tensor(result: Value, value: Value) -> bool:
    """Whether every write shows alike under both names, because none can change a shape."""
    memory = Memory.of(result.program)
    if memory.is_fetched(result) and memory.is_fetched(value):
        return False
    for name in (result, value):
        if not (name.trusted and isinstance(name.type, TensorType)) or memory.loop_freeing(name):
            return False
    is_fixed = result.size is not None and value.size is not None
    return all(
        writer.name != WHILE
        and effects_of(writer) is not None
        and (is_fixed or writer.name != "pd_op.assign_out_")
        for writer in memory.writers(result)
    )


def copy_for(b: Builder, result: Value, value: Value) -> Value | Obstacle:
    """A copy of `value` for the readers of `result`, unless a write would tell them apart."""
    if isinstance(verdict := can_copy(result), Obstacle):
        return verdict
    if not isinstance(value.type, TensorType | TensorArrayType):
        return Obstacle("{value} cannot be copied", None, value)
    return copy_of(b, value)


def forward_results(b: Builder, region: Op, holder: Op | None, first: int = 0) -> Obstacle | None:
    """Replace the results of an op by the operands of `holder` from `first` on."""
    for result in region.results:
        if result.use_count and holder is not None:
            new = stand_in(b, result, holder, first + result.index)
            if isinstance(new, Obstacle):
                return new
            b.program.replace_uses(result, new)
    return None
