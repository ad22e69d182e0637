"""Which ops may run where they did not before: those whose types prove that they succeed."""

from collections.abc import Sequence

from rewrite import Op, Value
from rewrite.analysis import is_constant
from rewrite.analysis.symbolic_dims import Axis, have_one_size
from rewrite.ir import IF, Shape, TensorType, VectorType
from rewrite.ops import DEFINITIONS


def may_fail(op: Op) -> bool:
    """Whether some input could make a pure op raise an error. In doubt, it could."""
    if not all(value.trusted for value in (*op.operands, *op.results[:1]) if value is not None):
        return True
    if op.name == IF:
        condition, nested = (
            op.operand(0).type,
            (inner for block in op.blocks for inner in block.ops),
        )
        is_one_bool = isinstance(condition, TensorType) and condition.size == 1
        return not is_one_bool or any(map(may_fail, nested))
    definition = DEFINITIONS[op.name]
    if (succeeds := definition.succeeds) == "always":
        return False
    present = {i: value for i, value in enumerate(op.operands) if value is not None}
    literals = [present.pop(i) for i in definition.literal_positions if i in present]
    shapes = _shapes(list(present.values()))
    if shapes is None or not all(is_constant(value, op) for value in literals):
        return True
    if op.name == "pd_op.matmul":
        return not _always_multiply(op)
    if succeeds == "any_batch" and len(shapes[0]) > 1:
        shapes[0] = shapes[0][1:]
    if succeeds in ("known_sizes", "any_batch"):
        return any(size <= 0 for shape in shapes for size in shape)
    if not definition.elementwise:
        return succeeds != "any_sizes"
    if succeeds == "some_values" or (succeeds == "floats" and "float" not in op.result.dtype):
        return True
    return not _always_broadcast(list(present.values()))


def _shapes(values: Sequence[Value]) -> list[Shape] | None:
    """The shapes of tensors and of the members of lists; None if there is anything else."""
    types = [
        type
        for value in values
        for type in (value.type.members if isinstance(value.type, VectorType) else [value.type])
    ]
    shapes = [type.shape for type in types if isinstance(type, TensorType)]
    return shapes if len(shapes) == len(types) else None


def _always_broadcast(values: Sequence[Value], skipped: int = 0) -> bool:
    """Type inference has compared the known sizes; the dynamic ones must be provably equal."""
    for number in range(-max((value.rank for value in values), default=0), -skipped):
        axes = [axis for value in values if (axis := Axis(value, number)).size != 1]
        if len(axes) > 1 and not have_one_size(*axes):
            return False
    return True


def _always_multiply(matmul: Op) -> bool:
    x, y = matmul.operand(0), matmul.operand(1)
    inner_x = x.shape[-2 if matmul.attrs.get("transpose_x") and x.rank > 1 else -1]
    inner_y = y.shape[-1 if matmul.attrs.get("transpose_y") or y.rank == 1 else -2]
    return inner_x == inner_y > 0 and _always_broadcast([x, y], skipped=2)
