"""Sizes that are computed at run time, though the types say enough."""

import numpy as np

from rewrite import Builder, Op, Value, op, rule, rule_pass, var
from rewrite.analysis import Memory, is_constant, known_ints
from rewrite.ir import COMBINE, TensorType

Dimension = tuple[Value, int]  # a tensor and one of its axes

_SHAPES = ("shape", "shape64")
_INDICES = ("int32", "int64")
_SAME_SHAPE = (
    *("relu", "relu6", "gelu", "sigmoid", "silu", "swish", "hardswish", "tanh", "softmax"),
    *("scale", "cast", "assign", "dropout", "layer_norm", "batch_norm", "batch_norm_", "roll"),
)
_SAME_BATCH = ("conv2d", "depthwise_conv2d", "conv2d_transpose", "pool2d")
_BROADCASTING = ("add", "subtract", "multiply", "divide")
_DEEPEST_SEARCH = 32


@rule(
    op((*_SHAPES, "slice", "cast", "stack", "concat")),
    example="""
        %x = data(name="x") : f32[-1,3]
        %shape = shape64(%x)
        %y = slice(%shape, starts=[1], ends=[2], axes=[0])
        fetch(%y)
    """,
)
def fold_known_sizes(b: Builder, root: Op) -> Value | None:
    """Sizes that the types fix are constants, even where they are cut from a dynamic shape."""
    result = root.result
    is_integer = isinstance(result.type, TensorType) and result.dtype in _INDICES
    sizes = known_ints(result) if is_integer else None
    if sizes is None or None in sizes:
        return b.decline("not all of its elements are known")
    return b.constant(np.array(sizes, result.dtype).reshape(result.shape))


@rule(
    op("reshape", var("x")),
    example="""
        %x = data(name="x") : f32[-1,6]
        %shape = shape64(%x)
        %rows = slice(%shape, starts=[0], ends=[1], axes=[0], decrease_axis=[0])
        %two = full(shape=[], value=2, dtype="int64")
        %rest = full(shape=[], value=-1, dtype="int64")
        %sizes = stack([%rows, %two, %rest])
        %y = reshape(%x, shape=%sizes)
        fetch(%y)
    """,
)
def fix_reshape_sizes(b: Builder, root: Op, x: Value) -> Value | None:
    """A reshape copies a size given as 0 and works out one given as -1: neither is frozen."""
    shape = root.operand(1)
    known = None if is_constant(shape) else known_ints(shape)
    if known is None or not x.trusted:
        return b.decline("its shape is a constant, or not even of a known length")
    sizes, members = list(known), _members(shape)
    if -1 in sizes and len(members) == len(sizes):
        for axis, member in enumerate(members[: x.rank]):
            if sizes[axis] is None and _zero_copies(x, axis) and _is_size(member, x, axis):
                sizes[axis] = 0
    if sizes.count(None) + sizes.count(-1) > 1:
        return b.decline("more than one size is known only at run time")
    if None in sizes and 0 in sizes and not x.size:
        return b.decline("beside a 0, another size of an empty tensor cannot be worked out")
    return b.reshape(x, shape=[-1 if size is None else size for size in sizes])


def is_size_of(sizes: Value, index: int, tensor: Value, axis: int) -> bool:
    """Whether an element of a list of sizes is, on every run, the size of an axis of a tensor."""
    members = _members(sizes) or [sizes]
    is_flat = all(isinstance(each.type, TensorType) and each.size == 1 for each in members)
    return is_flat and _is_size(members[index], tensor, axis)


def _is_size(size: Value, tensor: Value, axis: int) -> bool:
    read = _dimension_read_by(size)
    return read is not None and _origin(*read) == _origin(tensor, axis)


def _zero_copies(x: Value, axis: int) -> bool:
    """Whether a 0 in a new shape always stands for this size: for an empty tensor, it is just 0."""
    return x.trusted and all(size > 0 for i, size in enumerate(x.shape) if i != axis)


def _members(sizes: Value) -> list[Value]:
    """The values of which a list of sizes is put together."""
    if sizes.op is not None and sizes.op.short_name == "stack" and not _is_written(sizes):
        sizes = sizes.op.operand(0)
    is_list = sizes.op is not None and sizes.op.name == COMBINE and not _is_written(sizes)
    return list(filter(None, sizes.op.operands)) if sizes.op and is_list else []


def _dimension_read_by(size: Value) -> Dimension | None:
    """The dimension that this single number is the size of."""
    if (
        size.op
        and size.op.short_name == "cast"
        and size.dtype in _INDICES
        and not _is_written(size)
    ):
        size = size.op.operand(0)
    cut = size.op
    if cut is None or cut.short_name != "slice" or size.size != 1 or _is_written(size):
        return None
    shape, starts = cut.operand(0), known_ints(cut.operand(1))
    if shape.op is None or shape.op.short_name not in _SHAPES or _is_written(shape):
        return None
    tensor = shape.op.operand(0)
    if not (starts and starts[0] is not None and tensor.trusted and not _is_written(tensor)):
        return None
    axis = max(starts[0] + tensor.rank, 0) if starts[0] < 0 else starts[0]
    return (tensor, axis) if isinstance(tensor.type, TensorType) else None


def _origin(value: Value, axis: int) -> Dimension:
    """An earlier dimension that always has the same size. Equal origins mean equal sizes."""
    for _ in range(_DEEPEST_SEARCH):
        earlier = _inherited_from(value, axis)
        if earlier is None or not earlier[0].trusted or _is_written(earlier[0]):
            break
        value, axis = earlier
    return value, axis


def _inherited_from(value: Value, axis: int) -> Dimension | None:
    producer = value.op
    if producer is None or value.index or not producer.operands or _is_written(value):
        return None
    name = producer.short_name
    if name in _SAME_SHAPE or (name in _SAME_BATCH and axis == 0):
        return producer.operand(0), axis
    if name == "transpose":
        return producer.operand(0), producer.attrs["perm"][axis] % value.rank
    if name == "reshape":
        sizes = known_ints(producer.operand(1))
        is_copied = sizes and sizes[axis] == 0 and _zero_copies(producer.operand(0), axis)
        return (producer.operand(0), axis) if is_copied else None
    if name == "matmul" and producer.operand(1).rank == 2 and not producer.attrs["transpose_x"]:
        return (producer.operand(0), axis) if axis < value.rank - 1 else None
    if name in _BROADCASTING:
        aligned = [(v, axis - value.rank + v.rank) for v in filter(None, producer.operands)]
        deciding = [(v, i) for v, i in aligned if i >= 0 and v.shape[i] != 1]
        return deciding[0] if len(deciding) == 1 else None
    return None


def _is_written(value: Value) -> bool:
    return Memory.of(value.program).is_written(value)


reduce_shape_arithmetic = rule_pass(
    "shape-arithmetic",
    *(fold_known_sizes, fix_reshape_sizes),
    summary="Replace the sizes that are computed at run time by what the types say of them.",
)
