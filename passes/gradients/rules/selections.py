"""The ops that only pick, repeat and overwrite elements, by whatever indices and attributes.

One rule serves them all. It numbers the elements of the operands and runs the op on those numbers.
The result says where each of its elements came from, and so where its gradient goes.
"""

import math
from collections.abc import Sequence
from typing import Any

from passes.gradients.forward import Forward
from passes.gradients.registry import Gradients, NoGradient, gradient_rule
from passes.gradients.tensors import zeros
from rewrite import Builder, Value

_NUMBER = "float64"  # every one of the ops takes it, and it counts exactly


def trace_back(
    b: Builder, forward: Forward, grad: Value, sources: Sequence[int] = (0,), **changes: Any
) -> Gradients:
    """The gradients of the operands at `sources`. `changes` must make all other elements 0."""
    arguments = forward.attrs | {name: forward.operand(name) for name in forward.positions}
    names, spans = list(forward.positions), {}
    end: Any = 1  # 0 stands for an element that comes from no operand
    for position in sources:
        shape: list[Any] = forward.shape(position)
        start, end = end, end + math.prod(shape)
        spans[position] = start, end, shape
        bounds = (_as_number(b, bound) for bound in (start, end, 1))
        arguments[names[position]] = b.reshape(b.arange(*bounds, dtype=_NUMBER), shape)
    origins = b.emit(forward.op.name.removesuffix("_"), **arguments | changes).result
    rows = b.unsqueeze(b.cast(_flat(b, origins), dtype="int64"), [1])
    totals = b.scatter_nd_add(zeros(b, [end], grad.dtype), rows, _flat(b, grad))
    gradients = {
        position: b.reshape(b.slice(totals, [start], [end], axes=[0], infer_flags=[-1]), shape)
        for position, (start, end, shape) in spans.items()
    }
    return tuple(map(gradients.get, range(len(names))))


def _as_number(b: Builder, size: int | Value) -> Value:
    if isinstance(size, Value):
        return b.cast(b.reshape(size, [1]), dtype=_NUMBER)
    return b.full(shape=[1], value=size, dtype=_NUMBER)


def _flat(b: Builder, x: Value) -> Value:
    return b.flatten(x, start_axis=0, stop_axis=max(x.rank - 1, 0))


@gradient_rule(
    *("slice", "strided_slice", "diagonal", "diag_embed", "masked_select"),
    *("gather", "gather_nd", "index_select", "index_sample", "take_along_axis"),
    *("tile", "roll", "repeat_interleave", "repeat_interleave_with_tensor_index", "unfold"),
    *("pixel_shuffle", "pixel_unshuffle", "channel_shuffle", "nearest_interp"),
)
def picked(b: Builder, forward: Forward, grad: Value) -> Gradients:
    return trace_back(b, forward, grad)


@gradient_rule("pad", "pad3d", "diag", "fill_diagonal")
def padded(b: Builder, forward: Forward, grad: Value) -> Gradients:
    names = {"pad_value", "padding_value", "value"} & {*forward.attrs, *forward.positions}
    return trace_back(b, forward, grad, (0,), **dict.fromkeys(names, 0))


@gradient_rule("set_value")
def set_value(b: Builder, forward: Forward, grad: Value) -> Gradients:
    return trace_back(b, forward, grad, values=[0] * len(forward.attrs["values"]))


@gradient_rule("set_value_with_tensor", "fill_diagonal_tensor")
def overwritten(b: Builder, forward: Forward, grad: Value) -> Gradients:
    return trace_back(b, forward, grad, (0, 1))


@gradient_rule("scatter")
def scatter(b: Builder, forward: Forward, index: Value, grad: Value, overwrite: bool) -> Gradients:
    if overwrite:
        return trace_back(b, forward, grad, (0, 2))
    nothing = zeros(b, forward.shape("updates"), grad.dtype)
    rows = b.gather(grad, index, 0)
    if index.rank:  # the updates beyond the last index are not used
        rows = b.concat([rows, nothing[b.shape64(index)[0] :]], 0)
    return b.scatter(grad, index, nothing), None, rows


@gradient_rule("index_put")
def index_put(b: Builder, forward: Forward, grad: Value, accumulate: bool) -> Gradients:
    if accumulate:
        raise NoGradient("its rule does not cover accumulate=True")
    return trace_back(b, forward, grad, (0, 2))


@gradient_rule("put_along_axis")
def put_along_axis(
    b: Builder, forward: Forward, indices: Value, grad: Value, axis: int, reduce: str
) -> Gradients:
    if reduce == "assign":
        return trace_back(b, forward, grad, (0, 2))
    if reduce != "add":
        raise NoGradient(f"its rule does not cover reduce={reduce!r}")
    nothing, axes = zeros(b, forward.shape("values"), grad.dtype), range(grad.rank)
    used = b.take_along_axis(grad, indices, axis=axis)
    region = [0] * len(axes), forward.shape("indices"), [1] * len(axes)
    if not forward.attrs["include_self"]:
        grad = b.put_along_axis(grad, indices, nothing, axis=axis)
    return grad, None, b.set_value_with_tensor(nothing, used, *region, axes=list(axes))


@gradient_rule("max_pool2d_with_index")
def max_pool_with_index(b: Builder, forward: Forward, grad: Value) -> Value:
    def flat(x: Value) -> Value:
        return b.flatten(x, start_axis=2, stop_axis=3)

    shape, places = forward.shape(), b.cast(flat(forward.result(1)), dtype="int64")
    nothing = flat(zeros(b, shape, grad.dtype))
    return b.reshape(b.put_along_axis(nothing, places, flat(grad), axis=2, reduce="add"), shape)
