"""Ops that give back what they are given."""

from typing import Any

import numpy as np

from passes.rearrangements import RESHAPES
from rewrite import Builder, Op, Value, const, one_of, op, rule, rule_pass, var
from rewrite.analysis import known_ints
from rewrite.analysis.sensitivity import SENSITIVE, is_sensitive
from rewrite.analysis.symbolic_dims import is_size_of
from rewrite.ir import COMBINE, UNPACK, TensorType
from rewrite.ops import Ints, Tensor
from rewrite.patterns.language import op_among

x = var("x", test=lambda value: isinstance(value.type, TensorType))

_INT32_MAX = 2**31 - 1  # the end that Paddle writes for `x[a:]`
_LARGEST_NEUTRAL = 1 << 16  # elements; larger weights are not read on the off chance

_WIDE_FLOATS = ("float32", "float64")
_HOLDS_EXACTLY = {
    "bool": ("uint8", "int8", "int16", "int32", "int64", "float16", *_WIDE_FLOATS),
    "uint8": ("int16", "int32", "int64", *_WIDE_FLOATS),
    "int8": ("int16", "int32", "int64", *_WIDE_FLOATS),
    "int16": ("int32", "int64", *_WIDE_FLOATS),
    "int32": ("int64", "float64"),
    "float16": _WIDE_FLOATS,
    "bfloat16": _WIDE_FLOATS,
    "float32": ("float64",),
}


def _is_cheap_to_read(value: Value) -> bool:
    weight = value.op.weight if value.op else None
    return weight is None or (value.size or 0) <= _LARGEST_NEUTRAL


def _example(line: str) -> str:
    return f'%x = data(name="x") : f32[2,3]\n%t = tanh(%x)\n%y = {line}\nfetch(%y)'


@rule(op("assign", x), example=_example("assign(%t)"))
def drop_copy(b: Builder, x: Value) -> Value:
    """A copy equals its source; the driver keeps the copies that a write tells apart."""
    return x


@rule(op("cast", x), example=_example('cast(%t, dtype="float32")'))
def drop_cast(b: Builder, root: Op, x: Value) -> Value | None:
    """A cast to the same dtype converts nothing."""
    return x if x.dtype == root.result.dtype else b.decline("it changes the dtype")


@rule(
    op("cast", op("cast", x).bind("between")),
    example=_example('cast(%d, dtype="float32")').replace(
        "%y =", '%d = cast(%t, dtype="float64")\n%y ='
    ),
)
def skip_lossless_cast(b: Builder, root: Op, x: Value, between: Value) -> Value | None:
    """After a cast that keeps every number, another might as well start from the source."""
    if between.dtype not in _HOLDS_EXACTLY.get(x.dtype, ()):
        return b.decline("the first cast may lose something")
    if root.result.dtype == x.dtype:
        return x
    if x.dtype != "bool" and ("float" in x.dtype) != ("float" in between.dtype):
        return b.decline("an integer and a float that are out of range convert differently")
    return b.cast(x, dtype=root.result.dtype)


@rule(
    op("dropout", x, p=const("p"), is_test=True),
    example=_example("dropout(%t, _, p=0.25, is_test=true)"),
)
def drop_dropout(b: Builder, root: Op, x: Value, p: float) -> Value | None:
    """Outside training, dropout is a copy or, in its older mode, a factor of 1 - p."""
    if root.attrs["mode"] == "upscale_in_train" or p == 0:
        return x
    if x.dtype not in _WIDE_FLOATS:
        return b.decline("Paddle has no dropout for this dtype on a CPU")
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    return b.scale(x, float(1 - np.float32(p)))  # Paddle subtracts in float32, whatever x is


@rule(op("scale", x, 1, bias=0), example=_example("scale(%t, scale=1.0)"))
def drop_scale(b: Builder, root: Op, x: Value) -> Value | None:
    """Times one plus zero changes no number but -0.0, which becomes 0.0."""
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    return x if x.dtype == root.result.dtype else b.decline("it changes the dtype")


@rule(
    one_of(
        op(("add", "subtract"), x, const("neutral", value=0).where(_is_cheap_to_read)),
        op(("multiply", "divide"), x, const("neutral", value=1).where(_is_cheap_to_read)),
    ),
    example=_example("add(%t, %zero)").replace("%t =", "%zero = full(shape=[3], value=0)\n%t ="),
)
def drop_neutral_operand(b: Builder, root: Op, x: Value, neutral: Tensor) -> Value | None:
    """Adding zeros or multiplying by ones changes no number, unless it broadcasts."""
    sizes = zip(reversed(neutral.shape), reversed(x.shape), strict=False)
    if neutral.ndim > x.rank or any(size not in (1, own) for size, own in sizes):
        return b.decline("the constant may broadcast the other operand")
    keeps_signs = (np.signbit(neutral) == (root.short_name == "add")).all()  # -0.0 + 0.0 is 0.0
    if not keeps_signs and is_sensitive(root.result):
        return b.decline(SENSITIVE)
    return x if x.dtype == root.result.dtype else b.decline("it changes the dtype")


@rule(op("transpose", x, perm=const("perm")), example=_example("transpose(%t, perm=[0,-1])"))
def drop_transpose(b: Builder, x: Value, perm: Ints) -> Value | None:
    """A transpose that leaves each axis in its place moves nothing."""
    in_place = all(axis % x.rank == i for i, axis in enumerate(perm))
    return x if in_place else b.decline("it moves an axis")


@rule(op_among(RESHAPES, "a reshaping op", x), example=_example("reshape(%t, shape=[2,-1])"))
def drop_reshape(b: Builder, root: Op, x: Value) -> Value | None:
    """The number of elements is kept, so where all sizes but one stay, that one stays too."""
    if root.result.shape != x.shape:
        return b.decline("it changes the shape")
    unknown = x.shape.count(-1)
    keeps_axes = root.short_name in ("flatten", "squeeze")  # given that they keep the rank
    if not keeps_axes and (unknown > 1 or (unknown and 0 in x.shape)):
        return b.decline("the dynamic dimensions may change")
    return x


@rule(
    op(("expand", "tile"), x, const("sizes")),
    example=_example("tile(%t, repeat_times=[1,1])"),
)
def drop_repeat(b: Builder, root: Op, x: Value, sizes: Ints) -> Value | None:
    """Repeating each axis once, or expanding it to its own size, adds nothing."""
    once = 1 if root.name == "pd_op.tile" else -1
    same_size = root.result.shape == x.shape and x.size is not None
    if root.result.rank == x.rank and (same_size or set(sizes) <= {once}):
        return x
    return b.decline("it may repeat an axis, or add one")


@rule(
    one_of(op("slice", x, decrease_axis=()), op("strided_slice", x)),
    example=_example("slice(%t, starts=[0], ends=[2147483647], axes=[1])"),
)
def drop_slice(b: Builder, root: Op, x: Value) -> Value | None:
    """A slice from the start to the end of each axis is the whole."""
    axes = root.attrs["axes"]
    bounds = [known_ints(root.operand(i)) or () for i in range(1, len(root.operands))]
    if any(len(each) != len(axes) for each in bounds):
        return b.decline("its bounds are not known")
    for index, (axis, start, end, *strides) in enumerate(zip(axes, *bounds, strict=True)):
        size = _INT32_MAX if x.shape[axis] < 0 else x.shape[axis]
        if end is None and is_size_of(root.operand(2), index, x, axis % x.rank):
            end = size
        if start is None or end is None or -size < start != 0 or end < size or set(strides) - {1}:
            return b.decline("it may leave something out")
    return x


@rule(op("concat", [x]), example=_example("concat([%t], axis=0)"))
def drop_concat(b: Builder, x: Value) -> Value:
    """One tensor joined to nothing is itself."""
    return x


@rule(
    op("concat", op(COMBINE).named("packing"), const("axis")),
    example=_example("concat([%none, %t], axis=1)").replace(
        "%y =", "%none = slice(%t, starts=[1], ends=[1], axes=[1])\n%y ="
    ),
)
def drop_empty_parts(b: Builder, packing: Op, axis: int) -> Value | None:
    """A tensor of length 0 adds nothing to those that it is joined to."""
    parts = list(filter(None, packing.operands))
    kept = [part for part in parts if not part.trusted or part.shape[axis]]
    if len(kept) in (0, len(parts)):
        return b.decline("none of its parts is known to be empty, or all are")
    return b.concat(kept, axis)


@rule(
    op(UNPACK, op(COMBINE).named("packing")),
    example=_example("tanh(%a)").replace(
        "%y =", "%v = combine(%t, %x)\n%a, %b = builtin.split(%v)\n%y ="
    ),
)
def drop_packing(b: Builder, packing: Op) -> Any:
    """Unpacking a list gives what was packed."""
    return packing.operands


remove_identities = rule_pass(
    "remove-identities",
    *(drop_copy, drop_cast, skip_lossless_cast, drop_dropout, drop_scale, drop_neutral_operand),
    *(drop_transpose, drop_reshape, drop_repeat, drop_slice, drop_concat, drop_empty_parts),
    drop_packing,
    summary="Remove the ops that give back what they are given.",
)
