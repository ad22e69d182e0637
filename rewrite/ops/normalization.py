"""Normalizations, softmax and dropout."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from rewrite.ir import DYNAMIC, Shape, TensorType
from rewrite.ops.common import FLOATS, normalize_axis
from rewrite.ops.definition import Family
from rewrite.ops.dimensions import replace_axis
from rewrite.ops.effects import PURE, RANDOM, Effects
from rewrite.ops.elementwise import narrowed, widened
from rewrite.ops.images import (
    channel_axis,
    from_channels_first,
    require_choice,
    require_equal,
    to_channels_first,
)
from rewrite.ops.namespaces import filled, is_on_device, reduce
from rewrite.ops.random import uniform
from rewrite.ops.schema import Double, FloatOperand, Tensor

define = Family("normalization", passes_sizes=True)
_UPDATES_STATISTICS = Effects(
    writes=("mean", "variance"), shares=(None, "mean", "variance"), stores=True
)

_LONGEST_PLAIN_SUM = 1024


def _statistics_type(x: TensorType, shape: Shape) -> TensorType:
    return TensorType("float64" if x.dtype == "float64" else "float32", shape)


def _require_sizes(size: int | None, **operands: TensorType | None) -> None:
    for name, type in operands.items():
        if type is not None and type.size is not None and size is not None:
            require_equal(type.size, size, f"the size of {name}")


def _row_sums(rows: Tensor, squared: bool = False) -> Any:
    if is_on_device(rows):
        return (np.square(rows) if squared else rows).sum(-1)
    # On the host this is quicker than `sum`, and needs no array of squares.
    return np.einsum("...i,...i->...", rows, rows) if squared else np.einsum("...i->...", rows)


def _standardize(x: Tensor, leading: int, epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
    """Give mean 0 and variance 1 over all axes after the leading ones; return the old ones too."""
    length = math.prod(x.shape[leading:])
    rows = x.reshape(*x.shape[:leading], length)
    mean = _row_sums(rows) / x.dtype.type(length)
    if length > _LONGEST_PLAIN_SUM:  # a long sum drifts, and its remainder shows by how much
        mean = mean + _row_sums(rows - mean[..., None]) / x.dtype.type(length)
    centred = rows - mean[..., None]
    variance = _row_sums(centred, squared=True) / x.dtype.type(length)
    centred *= (1 / np.sqrt(variance + epsilon))[..., None]
    return centred.reshape(x.shape), mean, variance


def _rescale(y: Tensor, scale: Tensor | None, bias: Tensor | None, shape: Shape) -> Tensor:
    """Scale and shift `y` in place."""
    if scale is not None:
        y *= widened(scale).reshape(shape)
    if bias is not None:
        y += widened(bias).reshape(shape)
    return y


def _per_channel(x: Tensor, axis: int = 1) -> Shape:
    """The shape in which one number for each channel broadcasts against `x`."""
    return (x.shape[axis], *(1,) * (x.ndim - axis - 1))


def _learns(is_test: bool, use_global_stats: bool, trainable_statistics: bool, **_: Any) -> bool:
    return not (use_global_stats or (is_test and not trainable_statistics))


def _batch_norm_effects(attrs: Mapping[str, Any]) -> Effects:
    return _UPDATES_STATISTICS if _learns(**attrs) else PURE


def _infer_batch_norm(
    x: TensorType,
    mean: TensorType,
    variance: TensorType,
    scale: TensorType | None,
    bias: TensorType | None,
    data_format: str,
) -> tuple[TensorType, ...]:
    if not 2 <= x.rank <= 5:
        raise ValueError("x must have 2 to 5 dimensions")
    channels = x.shape[channel_axis(x.rank, data_format)]
    _require_sizes(channels, mean=mean, variance=variance, scale=scale, bias=bias)
    saved = _statistics_type(x, (channels,))
    return x, mean, variance, saved, saved, TensorType("uint8", (DYNAMIC,))


_BATCH_NORM: dict[str, Any] = {
    "dtypes": FLOATS,
    "auxiliary_results": True,
    "succeeds": "any_batch",
    "device": True,
}


@define("batch_norm", infer=_infer_batch_norm, effects=_batch_norm_effects, **_BATCH_NORM)
@define("batch_norm_", infer=_infer_batch_norm, effects=_batch_norm_effects, **_BATCH_NORM)
def batch_norm(
    x: Tensor,
    mean: Tensor,
    variance: Tensor,
    scale: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    is_test: bool = True,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    use_global_stats: bool = False,
    trainable_statistics: bool = False,
) -> tuple[Tensor, ...]:
    """Normalize each channel by the given statistics; in training, by the batch's own.

    Also gives the new running mean and variance, the mean and the inverse deviation that were used,
    and an empty workspace.
    """
    wide, axis = widened(x), channel_axis(x.ndim, data_format)
    used_mean, used_variance = widened(mean), widened(variance)
    workspace = np.empty(0, np.uint8, like=x)
    if _learns(is_test, use_global_stats, trainable_statistics):
        if x.size == x.shape[axis]:  # with one sample there is no variance, and Paddle does nothing
            return x, mean, variance, used_mean, used_variance, workspace
        _, used_mean, used_variance = _standardize(np.moveaxis(wide, axis, 0), 1, epsilon)
        mean = (mean * momentum + used_mean * (1 - momentum)).astype(mean.dtype)
        variance = (variance * momentum + used_variance * (1 - momentum)).astype(variance.dtype)
    inverse = 1 / np.sqrt(used_variance + epsilon)
    factor = inverse if scale is None else inverse * widened(scale)
    shift = (0 if bias is None else widened(bias)) - used_mean * factor
    shape = _per_channel(x, axis)
    y = wide * factor.reshape(shape)
    y += shift.reshape(shape)
    return y.astype(x.dtype, copy=False), mean, variance, used_mean, inverse, workspace


def _infer_layer_norm(
    x: TensorType, scale: TensorType | None, bias: TensorType | None, begin_norm_axis: int
) -> tuple[TensorType, ...]:
    if not 0 < begin_norm_axis < x.rank:
        raise ValueError(f"begin_norm_axis must be from 1 to {x.rank - 1}, not {begin_norm_axis}")
    _require_sizes(x.with_shape(x.shape[begin_norm_axis:]).size, scale=scale, bias=bias)
    statistics = _statistics_type(x, x.shape[:begin_norm_axis])
    return x, statistics, statistics


@define(
    "layer_norm",
    dtypes=FLOATS,
    infer=_infer_layer_norm,
    auxiliary_results=True,
    succeeds="any_batch",
    device=True,
)
def layer_norm(
    x: Tensor,
    scale: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    epsilon: float = 1e-5,
    begin_norm_axis: int = 1,
) -> tuple[Tensor, Tensor, Tensor]:
    """Normalize over the axes from `begin_norm_axis` on. Also gives the means and variances."""
    axis = normalize_axis(begin_norm_axis, x.ndim)
    y, mean, variance = _standardize(widened(x), axis, epsilon)
    return _rescale(y, scale, bias, x.shape[axis:]).astype(x.dtype, copy=False), mean, variance


def _infer_group_norm(
    x: TensorType, scale: TensorType | None, bias: TensorType | None, groups: int, data_format: str
) -> tuple[TensorType, ...]:
    channels = x.shape[channel_axis(x.rank, data_format)]
    if x.rank < 2 or groups < 1 or max(channels, 0) % groups:
        raise ValueError(f"the channels of x do not make {groups} groups")
    _require_sizes(channels, scale=scale, bias=bias)
    statistics = _statistics_type(x, (x.shape[0], groups))
    return x, statistics, statistics


@define("group_norm", dtypes=FLOATS, infer=_infer_group_norm, auxiliary_results=True, device=True)
def group_norm(
    x: Tensor,
    scale: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    epsilon: Double = 1e-5,
    groups: int = -1,
    data_format: str = "NCHW",
) -> tuple[Tensor, Tensor, Tensor]:
    """Normalize each group of channels of each sample. Also gives the means and variances."""
    image = to_channels_first(x, data_format)
    grouped = image.reshape(len(x), groups, image.shape[1] // groups, *image.shape[2:])
    y, mean, variance = _standardize(grouped, 2, epsilon)
    y = _rescale(y.reshape(image.shape), scale, bias, _per_channel(image))
    return from_channels_first(y, data_format, x), mean, variance


def _infer_instance_norm(
    x: TensorType, scale: TensorType | None, bias: TensorType | None
) -> tuple[TensorType, ...]:
    _require_sizes(x.shape[1], scale=scale, bias=bias)
    count = x.with_shape(x.shape[:2]).size
    statistics = _statistics_type(x, (DYNAMIC if count is None else count,))
    return x, statistics, statistics


@define(
    "instance_norm", dtypes=FLOATS, infer=_infer_instance_norm, auxiliary_results=True, device=True
)
def instance_norm(
    x: Tensor, scale: Tensor | None = None, bias: Tensor | None = None, *, epsilon: float = 1e-5
) -> tuple[Tensor, Tensor, Tensor]:
    """Normalize each channel of each sample. Also gives the means and inverse deviations."""
    y, mean, variance = _standardize(widened(x), 2, epsilon)
    y = _rescale(y, scale, bias, _per_channel(x)).astype(x.dtype, copy=False)
    return y, mean.ravel(), 1 / np.sqrt(variance.ravel() + epsilon)


def _infer_softmax(x: TensorType, axis: int) -> TensorType:
    normalize_axis(axis, x.rank)
    return x


def _below_maximum(x: Tensor, axis: int) -> Tensor:
    """Shift the maximum to 0, so that `exp` cannot overflow. Paddle stops at -64."""
    wide = np.atleast_1d(widened(x))
    shifted: Tensor = wide - reduce(np.maximum, wide, (axis,), True, initial=-np.inf)
    if is_on_device(x) or not shifted.min(initial=0) > -64:
        np.maximum(shifted, -64, out=shifted)
    return shifted


@define(
    "softmax", dtypes=FLOATS, infer=_infer_softmax, inplace=True, succeeds="any_sizes", device=True
)
def softmax(x: Tensor, *, axis: int = -1) -> Tensor:
    """Exponentials that sum to 1 along an axis."""
    y = _below_maximum(x, axis)
    np.exp(y, out=y)
    y *= 1 / y.sum(axis, keepdims=True)
    return y.reshape(x.shape).astype(x.dtype, copy=False)


@define("log_softmax", dtypes=FLOATS, infer=_infer_softmax, succeeds="any_sizes", device=True)
def log_softmax(x: Tensor, *, axis: int = -1) -> Tensor:
    """The logarithm of `softmax`."""
    y = _below_maximum(x, axis)
    y -= np.log(np.exp(y).sum(axis, keepdims=True))
    return y.reshape(x.shape).astype(x.dtype, copy=False)


def _infer_norm(x: TensorType, axis: int) -> tuple[TensorType, TensorType]:
    return x, x.with_shape(replace_axis(x.shape, normalize_axis(axis, x.rank), 1))


@define("norm", dtypes=FLOATS, infer=_infer_norm)
def norm(
    x: Tensor, *, axis: int, epsilon: float = 1e-10, is_test: bool = False
) -> tuple[Tensor, Tensor]:
    """x over its Euclidean length along an axis, and that length."""
    wide = widened(x)
    lengths = np.sqrt(np.square(wide).sum(axis, keepdims=True) + epsilon)
    return narrowed(wide / lengths, x), narrowed(lengths, x)


def _infer_spectral_norm(weight: TensorType, u: TensorType, dim: int) -> TensorType:
    if weight.rank < 2 or dim not in (0, 1):
        raise ValueError("dim must be 0 or 1, and the weight must have both those axes")
    _require_sizes(weight.shape[dim], u=u)
    return weight


@define("spectral_norm", dtypes=FLOATS, infer=_infer_spectral_norm)
def spectral_norm(
    weight: Tensor, u: Tensor, v: Tensor, *, dim: int = 0, power_iters: int = 1, eps: float = 1e-12
) -> Tensor:
    """The weight over its greatest singular value, estimated from u and v, which do not change."""
    matrix = np.moveaxis(widened(weight), dim, 0).reshape(u.size, v.size)
    left, right = widened(u).ravel(), widened(v).ravel()
    for _ in range(power_iters):
        right = left @ matrix
        right /= np.linalg.norm(right) + eps
        left = matrix @ right
        left /= np.linalg.norm(left) + eps
    return narrowed(weight / (left @ matrix @ right), weight)


def _affine_axis(rank: int, data_layout: str) -> int:
    return 1 if data_layout == "NCHW" else rank - 1


def _infer_affine_channel(
    x: TensorType, scale: TensorType, bias: TensorType, data_layout: str
) -> TensorType:
    _require_sizes(x.shape[_affine_axis(x.rank, data_layout)], scale=scale, bias=bias)
    return x


@define("affine_channel", dtypes=FLOATS, infer=_infer_affine_channel, inplace=True)
def affine_channel(
    x: Tensor, scale: Tensor, bias: Tensor, *, data_layout: str = "AnyLayout"
) -> Tensor:
    """Scale and shift each channel. The channels are last in any layout but NCHW."""
    shape = _per_channel(x, _affine_axis(x.ndim, data_layout))
    return narrowed(_rescale(widened(x).copy(), scale, bias, shape), x)


def _infer_dropout(x: TensorType, mode: str) -> tuple[TensorType, TensorType]:
    require_choice(mode, "mode", "downgrade_in_infer", "upscale_in_train")
    return x, x.with_dtype("uint8")


@define(
    "dropout",
    dtypes=FLOATS,
    infer=_infer_dropout,
    effects=lambda attrs: PURE if attrs["is_test"] else RANDOM,
    auxiliary_results=True,
    succeeds="any_sizes",
    device=True,
)
def dropout(
    x: Tensor,
    seed_tensor: Tensor | None = None,
    p: FloatOperand = 0.5,
    *,
    is_test: bool = False,
    mode: str = "downgrade_in_infer",
    seed: int = 0,
    fix_seed: bool = False,
) -> tuple[Tensor, Tensor]:
    """In training, zero each element with probability `p`. Also gives the mask of those kept."""
    upscale = mode == "upscale_in_train"
    if is_test:
        y = x if upscale else (widened(x) * (1 - p)).astype(x.dtype, copy=False)
        return y, filled(x.shape, np.uint8(1), x)
    own_seed = seed_tensor.item() if seed_tensor is not None else seed if fix_seed else 0
    kept = random_mask(x.shape, p, own_seed)
    y = np.where(kept, widened(x) / (1 - p) if upscale else x, 0)
    return y.astype(x.dtype, copy=False), np.asarray(kept, np.uint8)


def random_mask(shape: Shape, p: float, seed: int) -> Tensor:
    """False with probability `p`. With a seed other than 0, the same mask every time."""
    return uniform(shape, 0, 1, seed=seed) >= p
