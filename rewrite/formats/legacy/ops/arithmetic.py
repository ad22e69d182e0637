"""Elementwise ops, products and reductions."""

import functools
from typing import Any

from rewrite.builder import Builder
from rewrite.formats.legacy.ops.common import (
    aligned,
    cast_to,
    promoted,
    round_half_away,
    size_at,
)
from rewrite.formats.legacy.translation import LegacyOp, Untranslatable, translates
from rewrite.ir import Value

_COMPARISONS = ("equal", "not_equal", "less_than", "less_equal", "greater_than", "greater_equal")
_BINARY = {
    "elementwise_add": "add",
    "elementwise_sub": "subtract",
    "elementwise_mul": "multiply",
    "elementwise_div": "divide",
    "elementwise_max": "maximum",
    "elementwise_min": "minimum",
    "elementwise_fmax": "fmax",
    "elementwise_fmin": "fmin",
    "elementwise_mod": "remainder",
    "elementwise_floordiv": "floor_divide",
    "elementwise_pow": "elementwise_pow",
    **{name: name for name in _COMPARISONS},
}


@translates(*_BINARY)
def binary(b: Builder, op: LegacyOp) -> Value:
    """The operand of lower rank, whichever it is, starts at `axis` of the other."""
    x, y, axis = op.input("X"), op.input("Y"), op.attr("axis", -1)
    if axis != -1 and x.rank != y.rank and x.rank and y.rank:
        start, rank = axis if axis >= 0 else abs(x.rank - y.rank) + axis + 1, max(x.rank, y.rank)
        x, y = (each if each.rank == rank else aligned(b, each, start, rank) for each in (x, y))
    dtype = x.dtype if x.dtype == y.dtype else promoted(x.dtype, y.dtype)
    return b.emit(_BINARY[op.type], cast_to(b, x, dtype), cast_to(b, y, dtype)).result


@translates("scale")
def scale(b: Builder, op: LegacyOp) -> Value:
    factor, is_after = op.number("ScaleTensor", "scale", 1.0), op.attr("bias_after_scale", True)
    x, bias = op.input(), op.number("BiasTensor", "bias", 0.0)
    if not isinstance(bias, Value):
        return b.scale(x, factor, bias=bias, bias_after_scale=is_after)
    bias = cast_to(b, b.reshape(bias, []), x.dtype)
    return b.add(b.scale(x, factor), bias) if is_after else b.scale(b.add(x, bias), factor)


@translates("clip")
def clip(b: Builder, op: LegacyOp) -> Value:
    return b.clip(op.input(), op.number("Min", "min"), op.number("Max", "max"))


@translates("pow")
def power(b: Builder, op: LegacyOp) -> Value:
    x, exponent = op.input(), op.number("FactorTensor", "factor", 1.0)
    if isinstance(exponent, Value):
        return b.elementwise_pow(x, cast_to(b, b.reshape(exponent, []), x.dtype))
    return b.pow(x, y=exponent)


@translates("round")
def round_(b: Builder, op: LegacyOp) -> Value:
    """Halves go away from 0, where PIR's `round` sends them to the even neighbour."""
    x, decimals = op.input(), op.attr("decimals", 0)
    if decimals:
        return b.round(x, decimals=decimals)
    return round_half_away(b, x) if "float" in x.dtype else x


@translates("cast")
def cast(b: Builder, op: LegacyOp) -> Value:
    return b.cast(op.input(), dtype=op.dtype("out_dtype"))


@translates("hard_swish")
def hard_swish(b: Builder, op: LegacyOp) -> Value:
    x = op.input()
    offset, top, divisor = op.attr("offset", 3), op.attr("threshold", 6), op.attr("scale", 6)
    if (offset, top, divisor) == (3, 6, 6):
        return b.hardswish(x)
    return b.divide(b.multiply(x, b.clip(b.add(x, offset), 0, top)), divisor)


@translates("swish")
def swish(b: Builder, op: LegacyOp) -> Value:
    x, beta = op.input(), op.attr("beta", 1)
    return b.swish(x) if beta == 1 else b.multiply(x, b.sigmoid(b.scale(x, beta)))


@translates("relu6")
def relu6(b: Builder, op: LegacyOp) -> Value:
    x, top = op.input(), op.attr("threshold", 6)
    return b.relu6(x) if top == 6 else b.clip(x, 0, top)


@translates("sum")
def add_all(b: Builder, op: LegacyOp) -> Value:
    return b.add_n(op.inputs("X"))


# Products


@translates("matmul_v2")
def matmul_v2(b: Builder, op: LegacyOp) -> Value:
    flip_x, flip_y = op.attr("trans_x", False), op.attr("trans_y", False)
    return b.matmul(op.input("X"), op.input("Y"), transpose_x=flip_x, transpose_y=flip_y)


@translates("matmul")
def matmul(b: Builder, op: LegacyOp) -> Value:
    if op.attr("head_number", 1) != 1:
        raise Untranslatable("it multiplies several heads at once")
    flip_x, flip_y = op.attr("transpose_X", False), op.attr("transpose_Y", False)
    product = b.matmul(op.input("X"), op.input("Y"), transpose_x=flip_x, transpose_y=flip_y)
    alpha = op.attr("alpha", 1)
    return product if alpha == 1 else b.scale(product, alpha)


@translates("mul")
def mul(b: Builder, op: LegacyOp) -> Value:
    """Each operand is a matrix, whose rows are its first `num_col_dims` axes."""
    x, y = op.input("X"), op.input("Y")
    x_rows, y_rows = op.attr("x_num_col_dims", 1), op.attr("y_num_col_dims", 1)
    matrix = _merge_axes(b, _merge_axes(b, y, y_rows, y.rank), 0, y_rows)
    product = b.matmul(_merge_axes(b, x, x_rows, x.rank), matrix)
    if y.rank == y_rows + 1:
        return product
    rows = [size_at(b, x, axis) for axis in range(x_rows)]
    return b.reshape(product, [*rows, *(size_at(b, y, axis) for axis in range(y_rows, y.rank))])


@translates("fc")
def fc(b: Builder, op: LegacyOp) -> Value:
    if op.attr("padding_weights", False):
        raise Untranslatable("its weights are padded")
    x = op.input("Input")
    y = b.matmul(_merge_axes(b, x, op.attr("in_num_col_dims", 1), x.rank), op.input("W"))
    if (bias := op.optional("Bias")) is not None:
        y = b.add(y, bias)
    activation = op.attr("activation_type", "")
    if activation not in ("", "relu"):
        raise Untranslatable(f"its activation {activation} is not supported")
    return b.relu(y) if activation else y


def _merge_axes(b: Builder, x: Value, start: int, end: int) -> Value:
    return x if end == start + 1 else b.flatten(x, start_axis=start, stop_axis=end - 1)


@translates("flatten", "flatten2")
def flatten_to_matrix(b: Builder, op: LegacyOp) -> Value:
    x, axis = op.input(), op.attr("axis", 1)
    if axis in (0, x.rank):
        return b.reshape(x, [-1, 1] if axis else [1, -1])
    return _merge_axes(b, _merge_axes(b, x, axis, x.rank), 0, axis)


# Reductions


def _reduced_axes(op: LegacyOp) -> Any:
    """No axis stands for all. Old files pair `reduce_all` with a `dim` of [0]."""
    axes = op.ints(attr="dim", default=(0,))
    return [] if op.attr("reduce_all", False) else axes


@translates("reduce_mean", "reduce_max", "reduce_min", "reduce_prod")
@translates("reduce_all", "reduce_any", "reduce_amax", "reduce_amin")
def reduce(b: Builder, op: LegacyOp) -> Value:
    emit = functools.partial(b.emit, op.type.removeprefix("reduce_"), op.input())
    return emit(axis=_reduced_axes(op), keepdim=op.attr("keep_dim", False)).result


@translates("reduce_sum")
def reduce_sum(b: Builder, op: LegacyOp) -> Value:
    """A sum of int32 once stayed int32, and the declared dtype tells whether this one does."""
    x = op.input()
    x = cast_to(b, x, op.dtype("out_dtype", x.dtype))
    total = b.sum(x, _reduced_axes(op), keepdim=op.attr("keep_dim", False))
    return cast_to(b, total, "int32") if x.dtype == op.declared().dtype == "int32" else total


@translates("arg_max", "arg_min")
def arg_extremum(b: Builder, op: LegacyOp) -> Value:
    flags = {name: op.attr(name, False) for name in ("keepdims", "flatten")}
    name, dtype = op.type.replace("_", ""), op.dtype(default="int64")
    return b.emit(name, op.input(), op.attr("axis"), dtype=dtype, **flags).result


@translates("cumsum")
def cumsum(b: Builder, op: LegacyOp) -> Value:
    flags = {name: op.attr(name, False) for name in ("flatten", "exclusive", "reverse")}
    return b.cumsum(op.input(), op.attr("axis", -1), **flags)


@translates("top_k", "top_k_v2", outputs=["Out", "Indices"])
def top_k(b: Builder, op: LegacyOp) -> tuple[Value, ...]:
    flags = {name: op.attr(name, True) for name in ("largest", "sorted")}
    k = op.number("K", "k", 1)
    return b.emit("topk", op.input(), k, axis=op.attr("axis", -1), **flags).results
