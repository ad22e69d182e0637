"""Where a dynamic size comes from, to prove that two tensors have one shape."""

from rewrite import Op, Value
from rewrite.analysis import Memory
from rewrite.ir import TensorType
from rewrite.ops import DEFINITIONS

Axis = tuple[Value, int]
"""An axis of a value, counted from the end, as broadcasting does: -1 is the last."""

_KEEP_SHAPE = {f"pd_op.{name}" for name in ("full_like", "softmax", "log_softmax", "layer_norm")}
_LONGEST_SEARCH = 256


def size_sources(value: Value, axis: int) -> frozenset[Axis] | int | None:
    """The size of an axis, or else the axes that broadcast to it; None if that is out of reach."""
    memory = Memory.of(value.program)
    sources, seen, pending = set(), set(), [(value, axis)]
    while pending:
        value, axis = each = pending.pop()
        size = value.shape[axis] if value.rank >= -axis else 1
        if each in seen or size == 1:
            continue
        if size >= 0:
            return size
        seen.add(each)
        if len(seen) > _LONGEST_SEARCH or memory.is_written(value) or not value.trusted:
            return None
        operands = _operands_with_axis(value.op, axis) if value.op and not value.index else []
        pending += ((operand, axis) for operand in operands)
        if not operands:
            sources.add(each)
    return frozenset(sources) or 1


def _operands_with_axis(op: Op, axis: int) -> list[Value]:
    """The operands whose sizes along `axis` broadcast to that of the result."""
    definition = DEFINITIONS.get(op.name)
    if op.name in _KEEP_SHAPE:
        return [op.operand(0)]
    if op.name == "pd_op.matmul":
        x, y = op.operand(0), op.operand(1)
        keeps_rows = axis < -1 and y.rank == 2 and not op.attrs.get("transpose_x")
        return [x] if keeps_rows and y.trusted else []
    if definition is None or not definition.elementwise or op.attrs.get("axis", -1) != -1:
        return []
    tensors = (v for i, v in enumerate(op.operands) if i not in definition.literal_positions)
    return [value for value in tensors if value and isinstance(value.type, TensorType)]
