"""Normalizations, softmax and dropout."""

from collections.abc import Sequence
from typing import Any

from passes.gradients.forward import Forward
from passes.gradients.registry import Gradients, gradient_rule
from passes.gradients.tensors import as_dtype, zeros_like
from rewrite import Builder, Value
from rewrite.analysis import effects_of


@gradient_rule("softmax")
def softmax(b: Builder, out: Value, grad: Value, axis: int) -> Value:
    return out * (grad - b.sum(grad * out, [axis], keepdim=True))


@gradient_rule("log_softmax")
def log_softmax(b: Builder, out: Value, grad: Value, axis: int) -> Value:
    return grad - b.exp(out) * b.sum(grad, [axis], keepdim=True)


@gradient_rule("dropout")
def dropout(b: Builder, forward: Forward, p: Value, grad: Value, is_test: bool, mode: str) -> Value:
    kept = 1 - as_dtype(b, b.reshape(p, []), grad.dtype)
    if is_test:
        return grad if mode == "upscale_in_train" else grad * kept
    is_kept = b.cast(forward.result(1), dtype="bool")
    return b.where(
        is_kept, grad / kept if mode == "upscale_in_train" else grad, zeros_like(b, grad)
    )


def _standardize(
    b: Builder, x: Value, grad: Value, axes: Sequence[int], epsilon: float
) -> tuple[Value, Value]:
    """x with mean 0 and variance 1 over the axes; and its gradient, if `grad` is that result's."""

    def mean(value: Value) -> Value:
        return b.mean(value, list(axes), keepdim=True)

    centred = x - mean(x)
    inverse = b.rsqrt(mean(centred * centred) + epsilon)
    standard = centred * inverse
    return standard, inverse * (grad - mean(grad) - standard * mean(grad * standard))


class _Channels:
    """Moves between a tensor and the vectors that have one number for each of its channels."""

    def __init__(self, b: Builder, x: Value, data_format: str) -> None:
        self.b, self.axis = b, x.rank - 1 if data_format.endswith("C") and x.rank > 2 else 1
        self.others = [axis for axis in range(x.rank) if axis != self.axis]
        self._shape = [-1] + [1] * (x.rank - self.axis - 1)

    def spread(self, vector: Value) -> Value:
        return self.b.reshape(vector, self._shape)

    def scaled(self, x: Value, scale: Value | None) -> Value:
        return x if scale is None else x * self.spread(scale)

    def total(self, x: Value) -> Value:
        return self.b.sum(x, self.others)


@gradient_rule("batch_norm")
def batch_norm(
    b: Builder,
    forward: Forward,
    x: Value,
    mean: Value,
    variance: Value,
    scale: Value | None,
    grad: Value,
    epsilon: float,
    data_format: str,
) -> Gradients:
    channels, effects = _Channels(b, x, data_format), effects_of(forward.op)
    if effects is not None and effects.writes:  # in training, it takes the statistics from x
        standard, for_x = _standardize(b, x, channels.scaled(grad, scale), channels.others, epsilon)
        # With one sample there is no variance, and the op hands x on as it is.
        is_alone = as_dtype(b, b.equal(b.numel(x), b.numel(mean)), grad.dtype)
        unused = zeros_like(b, mean)
        for_bias = channels.total(grad) * (1 - is_alone)
        return for_x + grad * is_alone, unused, unused, channels.total(grad * standard), for_bias
    inverse = b.rsqrt(variance + epsilon)
    factor = inverse if scale is None else inverse * scale
    for_bias = channels.total(grad)
    for_scale = channels.total(grad * (x - channels.spread(mean))) * inverse
    for_variance = for_scale * factor * inverse * -0.5
    return channels.scaled(grad, factor), -for_bias * factor, for_variance, for_scale, for_bias


@gradient_rule("layer_norm")
def layer_norm(
    b: Builder, x: Value, scale: Value | None, grad: Value, epsilon: float, begin_norm_axis: int
) -> Gradients:
    def rows(value: Value) -> Value:
        return b.flatten(value, start_axis=begin_norm_axis, stop_axis=x.rank - 1)

    flat, leading = rows(grad), list(range(begin_norm_axis))
    scaled = flat if scale is None else flat * scale
    standard, for_x = _standardize(b, rows(x), scaled, [begin_norm_axis], epsilon)
    return b.reshape(for_x, b.shape64(x)), b.sum(flat * standard, leading), b.sum(flat, leading)


@gradient_rule("instance_norm")
def instance_norm(
    b: Builder, x: Value, scale: Value | None, grad: Value, epsilon: float
) -> Gradients:
    channels = _Channels(b, x, "NCHW")
    area = b.unsqueeze(x, [x.rank]), b.unsqueeze(channels.scaled(grad, scale), [x.rank])
    parts = _standardize(b, *area, range(2, x.rank + 1), epsilon)
    standard, for_x = (b.squeeze(part, [x.rank]) for part in parts)
    return for_x, channels.total(grad * standard), channels.total(grad)


@gradient_rule("group_norm")
def group_norm(
    b: Builder,
    forward: Forward,
    x: Value,
    scale: Value | None,
    grad: Value,
    epsilon: float,
    groups: int,
    data_format: str,
) -> Gradients:
    channels = _Channels(b, x, data_format)
    shape: list[Any] = forward.shape()
    axis = channels.axis
    grouped = [*shape[:axis], groups, shape[axis] // groups, *shape[axis + 1 :]]
    within = [i for i in range(1, len(grouped)) if i != axis]
    pair = b.reshape(x, grouped), b.reshape(channels.scaled(grad, scale), grouped)
    standard, for_x = (b.reshape(part, shape) for part in _standardize(b, *pair, within, epsilon))
    return for_x, channels.total(grad * standard), channels.total(grad)
