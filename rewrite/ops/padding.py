"""Ops that add borders to a tensor, cut patches from a padded one, and put them back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rewrite.ir import DYNAMIC, Shape, TensorType
from rewrite.ops.common import ALL, COMPLEX, FLOATS
from rewrite.ops.definition import Family
from rewrite.ops.dimensions import PartialInts, check_rank, common_shape, product, quotient, total
from rewrite.ops.namespaces import filled
from rewrite.ops.schema import Double, FloatOperand, Ints, IntsOperand, Tensor
from rewrite.ops.structure import convert

define = Family("padding", passes_sizes=True)
_Borders = Sequence[tuple[int, int]]
_NUMPY_MODES: dict[str, Any] = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def _padded_shape(shape: Shape, borders: _Borders) -> Shape:
    return tuple(total((size, *border)) for size, border in zip(shape, borders, strict=True))


def _pad_constant(x: Tensor, borders: _Borders, value: float) -> Tensor:
    out = filled(_padded_shape(x.shape, borders), convert(value, x.dtype.name), x)
    out[tuple(slice(b[0], b[0] + size) for size, b in zip(x.shape, borders, strict=True))] = x
    return out


def _borders(paddings: Ints, rank: int) -> _Borders:
    if len(paddings) != 2 * rank or min(paddings, default=0) < 0:
        raise ValueError(f"paddings must be {2 * rank} sizes, not {list(paddings)}")
    return list(zip(paddings[::2], paddings[1::2], strict=True))


@define(
    "pad",
    infer=lambda x, paddings: x.with_shape(_padded_shape(x.shape, _borders(paddings, x.rank))),
    dtypes=ALL,
    device=True,
)
def pad(x: Tensor, pad_value: FloatOperand = 0, *, paddings: Ints) -> Tensor:
    """Surround with one value; `paddings` has the sizes before and after each axis in turn."""
    return _pad_constant(x, _borders(paddings, x.ndim), pad_value)


def volume_borders(paddings: Ints, data_format: str) -> _Borders:
    """What a pad3d adds before and after each axis."""
    if data_format not in ("NCDHW", "NDHWC"):
        raise ValueError(f"data_format must be NCDHW or NDHWC, not {data_format!r}")
    if len(paddings) != 6:
        raise ValueError(f"paddings must be 6 sizes, not {len(paddings)}")
    by_axis = dict(zip("WHD", zip(paddings[::2], paddings[1::2], strict=True), strict=True))
    return [by_axis.get(axis, (0, 0)) for axis in data_format]


def _padded_volume(
    x: TensorType, paddings: PartialInts | None, mode: str, data_format: str
) -> TensorType:
    check_rank(x.shape, 5)
    if mode != "constant" and mode not in _NUMPY_MODES:
        raise ValueError(f"mode must be constant or one of {', '.join(_NUMPY_MODES)}: {mode!r}")
    known = (None,) * 6 if paddings is None else paddings
    shape = []
    unknown = volume_borders(tuple(size is None for size in known), data_format)
    borders = volume_borders(tuple(size or 0 for size in known), data_format)
    for size, border, is_unknown in zip(x.shape, borders, unknown, strict=True):
        if size != DYNAMIC and not any(is_unknown) and size + sum(border) < 0:
            raise ValueError(f"the paddings {list(known)} cut off more than there is")
        shape.append(DYNAMIC if size == DYNAMIC or any(is_unknown) else size + sum(border))
    return x.with_shape(shape)


@define("pad3d", infer=_padded_volume, dtypes=ALL, device=True)
def pad3d(
    x: Tensor,
    paddings: IntsOperand,
    *,
    mode: str = "constant",
    pad_value: Double = 0.0,
    data_format: str = "NCDHW",
) -> Tensor:
    """Pad left, right, top, bottom, front and back; a negative size cuts off."""
    borders = volume_borders(paddings, data_format)
    added = [(max(before, 0), max(after, 0)) for before, after in borders]
    if mode == "constant":
        out = _pad_constant(x, added, pad_value)
    elif mode == "reflect" and any(0 < max(b) >= n for n, b in zip(x.shape, added, strict=True)):
        raise ValueError(f"the shape {list(x.shape)} is too small to reflect {list(paddings)}")
    else:
        out = np.pad(x, added, _NUMPY_MODES[mode])
    return out[tuple(slice(max(-before, 0), min(after, 0) or None) for before, after in borders)]


def _patch_borders(paddings: Ints) -> _Borders:
    top, left, bottom, right = paddings
    return _borders((0, 0, 0, 0, top, bottom, left, right), 4)


def _spans(kernel_sizes: Ints, dilations: Ints) -> tuple[int, ...]:
    return tuple((k - 1) * d + 1 for k, d in zip(kernel_sizes, dilations, strict=True))


def _unfolded(
    x: TensorType, kernel_sizes: Ints, strides: Ints, paddings: Ints, dilations: Ints
) -> TensorType:
    check_rank(x.shape, 4)
    if min(*kernel_sizes, *strides, *dilations) < 1:
        raise ValueError("kernel_sizes, strides and dilations must be positive")
    batch, channels, *area = _padded_shape(x.shape, _patch_borders(paddings))
    counts = []
    for size, span, stride in zip(area, _spans(kernel_sizes, dilations), strides, strict=True):
        if size != DYNAMIC and size < span:
            raise ValueError(f"a patch of size {span} does not fit in {size}")
        counts.append(DYNAMIC if size == DYNAMIC else (size - span) // stride + 1)
    return x.with_shape((batch, product((channels, *kernel_sizes)), product(counts)))


@define("unfold", infer=_unfolded, dtypes=FLOATS | COMPLEX)
def unfold(
    x: Tensor, *, kernel_sizes: Ints, strides: Ints, paddings: Ints, dilations: Ints
) -> Tensor:
    """Each patch of an image as a column; `paddings` are top, left, bottom and right."""
    padded = _pad_constant(x, _patch_borders(paddings), 0)
    windows = sliding_window_view(padded, _spans(kernel_sizes, dilations), (2, 3))
    patches = windows[:, :, :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]
    n, c, rows, columns, height, width = patches.shape
    return patches.transpose(0, 1, 4, 5, 2, 3).copy().reshape(n, c * height * width, rows * columns)


def _folded(x: TensorType, output_sizes: Ints, kernel_sizes: Ints, **placement: Ints) -> TensorType:
    check_rank(x.shape, 3)
    channels = quotient(x.shape[1], product(kernel_sizes))
    image = x.with_shape((x.shape[0], channels, *output_sizes))
    if placement["paddings"][:2] == placement["paddings"][2:]:
        common_shape(x.shape, _unfolded(image, kernel_sizes, **placement).shape)
    return image


@define("fold", infer=_folded, dtypes=FLOATS | COMPLEX)
def fold(
    x: Tensor,
    *,
    output_sizes: Ints,
    kernel_sizes: Ints,
    strides: Ints,
    paddings: Ints,
    dilations: Ints,
) -> Tensor:
    """Put each column back where `unfold` took it from, adding where patches overlap."""
    if paddings[:2] != paddings[2:]:
        raise NotImplementedError("fold with paddings that differ on opposite sides")
    shape = (len(x), quotient(x.shape[1], product(kernel_sizes)), *output_sizes)
    padded = np.zeros(_padded_shape(shape, _patch_borders(paddings)), x.dtype)
    windows = sliding_window_view(padded, _spans(kernel_sizes, dilations), (2, 3), writeable=True)
    patches = windows[:, :, :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]
    columns = x.reshape(*shape[:2], *kernel_sizes, *patches.shape[2:4])
    for i, j in np.ndindex(*kernel_sizes):
        patches[..., i, j] += columns[:, :, i, j]
    (top, left), (height, width) = paddings[:2], output_sizes
    return padded[:, :, top : top + height, left : left + width]
