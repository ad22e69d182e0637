"""Which ops may run where they did not before: those whose types prove that they succeed."""

from collections.abc import Sequence
from itertools import zip_longest

from rewrite import Op, Value
from rewrite.analysis import is_constant
from rewrite.ir import COMBINE, UNPACK, Shape, TensorType, VectorType, full_name
from rewrite.ops import DEFINITIONS


def _named(names: str) -> frozenset[str]:
    return frozenset(map(full_name, names.split()))


_ALWAYS_SUCCEED = {COMBINE, UNPACK} | _named(
    "full full_int_array assign_value full_like shape shape64 numel array_length"
)
_SUCCEED_ON_ANY_SIZES = _named("transpose unsqueeze flatten")
_SUCCEED_ON_KNOWN_SIZES = _named(
    "reshape squeeze expand tile slice concat stack split split_with_num unbind flip roll tril triu"
    " sum mean max min prod any all cumsum softmax log_softmax layer_norm bmm add_n"
    " conv2d depthwise_conv2d pool2d"
)
_CHECK_THEIR_VALUES = _named("clip bitwise_left_shift bitwise_right_shift")
_DIVIDE = _named("divide floor_divide remainder elementwise_pow pow")


def may_fail(op: Op) -> bool:
    """Whether some input could make a pure op raise an error. In doubt, it could."""
    if not all(value.trusted for value in (*op.operands, *op.results) if value is not None):
        return True
    if op.name in _ALWAYS_SUCCEED:
        return False
    definition = DEFINITIONS[op.name]
    present = {i: value for i, value in enumerate(op.operands) if value is not None}
    literals = [present.pop(i) for i in definition.literal_positions if i in present]
    shapes = _shapes(list(present.values()))
    if shapes is None or not all(is_constant(value, op) for value in literals):
        return True
    if op.name == "pd_op.matmul":
        return not _always_multiply(op, *shapes)
    if op.name in _SUCCEED_ON_KNOWN_SIZES:
        return any(size <= 0 for shape in shapes for size in shape)
    if not definition.elementwise:
        return op.name not in _SUCCEED_ON_ANY_SIZES
    if op.name in _CHECK_THEIR_VALUES or (op.name in _DIVIDE and "float" not in op.result.dtype):
        return True
    return not _always_broadcast(shapes)


def _shapes(values: Sequence[Value]) -> list[Shape] | None:
    """The shapes of tensors and of the members of lists; None if there is anything else."""
    types = [
        type
        for value in values
        for type in (value.type.members if isinstance(value.type, VectorType) else [value.type])
    ]
    shapes = [type.shape for type in types if isinstance(type, TensorType)]
    return shapes if len(shapes) == len(types) else None


def _always_broadcast(shapes: Sequence[Shape]) -> bool:
    """Type inference has compared the known sizes; a dynamic one is safe only against ones."""
    for sizes in zip_longest(*map(reversed, shapes), fillvalue=1):
        if -1 in sizes and len(sizes) - sizes.count(1) > 1:
            return False
    return True


def _always_multiply(matmul: Op, x: Shape, y: Shape) -> bool:
    inner_x = x[-2 if matmul.attrs.get("transpose_x") and len(x) > 1 else -1]
    inner_y = y[-1 if matmul.attrs.get("transpose_y") or len(y) == 1 else -2]
    return inner_x == inner_y > 0 and _always_broadcast([x[:-2], y[:-2]])
