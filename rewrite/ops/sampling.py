"""Reading images at positions between their pixels."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from rewrite.ir import DYNAMIC, TensorType
from rewrite.ops.common import FLOATS, common_dtype
from rewrite.ops.definition import CannotInfer, Family
from rewrite.ops.dimensions import product
from rewrite.ops.elementwise import narrowed, widened
from rewrite.ops.images import (
    filter_products,
    require_choice,
    require_equal,
    require_rank,
    window_count,
)
from rewrite.ops.namespaces import as_tensor
from rewrite.ops.schema import Ints, IntsOperand, Tensor

define = Family("sampling", dtypes=FLOATS)


def _sample(x: Tensor, positions: Sequence[Tensor], nearest: bool = False) -> Tensor:
    """Read images at one position [batch, places] for each spatial axis; outside them lies 0."""
    batch, channels, *sizes = x.shape
    # With the channels last, a pixel is one row to copy. An extra row of zeros is the outside.
    pixels = np.empty((batch * math.prod(sizes) + 1, channels), x.dtype, like=x)
    pixels[:-1].reshape(batch, *sizes, channels)[...] = np.moveaxis(x, 1, -1)
    pixels[-1] = 0
    total = np.zeros((*positions[0].shape, channels), x.dtype, like=x)
    for corner in itertools.product(*(_neighbours(p, nearest) for p in positions)):
        row, inside = np.arange(batch, like=x)[:, None], np.True_
        for (index, _), size in zip(corner, sizes, strict=True):
            row, inside = row * size + index, inside & (index >= 0) & (index < size)
        values = pixels.take(np.where(inside, row, -1), axis=0)
        values *= as_tensor(math.prod(weight for _, weight in corner))[..., None]
        total += values
    return total.swapaxes(1, 2)


def _neighbours(position: Tensor, nearest: bool) -> list[tuple[Tensor, Tensor]]:
    """The pixels that a position draws on, and their weights."""
    if nearest:
        return [(np.rint(position).astype(np.intp), np.ones_like(position))]
    left = np.floor(position)
    index = left.astype(np.intp)
    return [(index, left + 1 - position), (index + 1, position - left)]


def _to_pixels(grid: Tensor, size: int, padding_mode: str, align_corners: bool) -> Tensor:
    """Turn coordinates from -1 to 1 into positions."""
    span, margin = (size - 1, 0.0) if align_corners else (size, 0.5)
    position: Tensor = (grid + 1) * (span / 2) - margin
    if padding_mode == "reflection" and span:
        folded = np.abs(position + margin) % (2 * span)
        position = np.minimum(folded, 2 * span - folded) - margin
    return position if padding_mode == "zeros" else position.clip(0, size - 1)


def _infer_grid_sample(x: TensorType, grid: TensorType, mode: str, padding_mode: str) -> TensorType:
    require_choice(mode, "mode", "bilinear", "nearest")
    require_choice(padding_mode, "padding_mode", "zeros", "border", "reflection")
    if x.rank not in (4, 5):
        raise ValueError("x must have 4 or 5 dimensions")
    require_rank(grid, x.rank)
    require_equal(grid.shape[0], x.shape[0], "the batch size of grid")
    require_equal(grid.shape[-1], x.rank - 2, "the last dimension of grid")
    return TensorType(common_dtype(x, grid), (*x.shape[:2], *grid.shape[1:-1]))


@define("grid_sample", infer=_infer_grid_sample, device=True)
def grid_sample(
    x: Tensor,
    grid: Tensor,
    *,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
) -> Tensor:
    """Read images at the points of `grid`, whose coordinates run from -1 to 1, width first."""
    places = grid.shape[1:-1]
    points = widened(grid).reshape(len(x), math.prod(places), x.ndim - 2)
    positions = [
        _to_pixels(points[..., -axis], size, padding_mode, align_corners)
        for axis, size in enumerate(x.shape[2:], 1)
    ]
    y = _sample(widened(x), positions, mode == "nearest")
    return y.reshape(*x.shape[:2], *places).astype(x.dtype, order="C")


def _pixels_per_unit(grid: Tensor, size: int, padding_mode: str, align_corners: bool) -> Tensor:
    """The derivative of `_to_pixels`."""
    slope = np.full_like(grid, (size - 1 if align_corners else size) / 2)
    if padding_mode == "reflection":
        slope[(grid + 1) % 4 >= 2] *= -1
    if padding_mode != "zeros":
        position = _to_pixels(grid, size, padding_mode, align_corners)
        slope[(position <= 0) | (position >= size - 1)] = 0
    return slope


@define("grid_sample_grad", infer=lambda x, grid: (x, grid))
def grid_sample_grad(
    x: Tensor,
    grid: Tensor,
    out_grad: Tensor,
    *,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
) -> tuple[Tensor, Tensor]:
    """The gradients of `grid_sample`."""
    (batch, channels, *sizes), count = x.shape, math.prod(grid.shape[1:-1])
    points = widened(grid).reshape(batch, count, len(sizes))[..., ::-1]
    axes = [(points[..., i], size, padding_mode, align_corners) for i, size in enumerate(sizes)]
    pixels = np.moveaxis(widened(x), 1, -1)
    dy = widened(out_grad).reshape(batch, channels, count).swapaxes(1, 2)
    for_pixels, for_points = np.zeros(pixels.shape, pixels.dtype), np.zeros_like(points)
    sides = (enumerate(_neighbours(_to_pixels(*axis), mode == "nearest")) for axis in axes)
    for corner in itertools.product(*sides):
        indices, weights = zip(*(neighbour for _, neighbour in corner), strict=True)
        clipped = [index.clip(0, size - 1) for index, size in zip(indices, sizes, strict=True)]
        inside = np.asarray(np.equal(indices, clipped).all(axis=0))
        place = (np.arange(batch)[:, None], *clipped)
        np.add.at(for_pixels, place, dy * (inside * math.prod(weights))[..., None])
        pull = inside * (dy * pixels[place]).sum(-1)
        for i, (is_upper, _) in enumerate(corner if mode == "bilinear" else ()):
            others = math.prod(weights[:i] + weights[i + 1 :])
            for_points[..., i] += (pull if is_upper else -pull) * others
    for_points *= np.stack([_pixels_per_unit(*axis) for axis in axes], -1)
    return (
        np.moveaxis(for_pixels, -1, 1).astype(x.dtype, order="C"),
        for_points[..., ::-1].reshape(grid.shape).astype(grid.dtype, order="C"),
    )


def _infer_affine_grid(input: TensorType, output_shape: Sequence[int | None] | None) -> TensorType:
    require_rank(input, 3)
    rank = len(output_shape) - 2 if output_shape else input.shape[1]
    if rank == DYNAMIC:
        raise CannotInfer("the rank of affine_grid's result is not known")
    require_equal(input.shape[1], rank, "the number of rows of a matrix")
    require_equal(input.shape[2], rank + 1, "the number of columns of a matrix")
    sizes = output_shape[2:] if output_shape else (None,) * rank
    return input.with_shape((input.shape[0], *(DYNAMIC if s is None else s for s in sizes), rank))


@define("affine_grid", infer=_infer_affine_grid)
def affine_grid(input: Tensor, output_shape: IntsOperand, *, align_corners: bool = True) -> Tensor:
    """The grid for `grid_sample` that applies an affine matrix to each image."""
    matrices, axes = widened(input), []
    for size in output_shape[2:]:
        reach = 1 if align_corners else 1 - 1 / max(size, 1)
        axes.append(np.linspace(-reach, reach, size, dtype=matrices.dtype))
    coordinates = np.meshgrid(*axes, indexing="ij")[::-1]
    points = np.stack([*coordinates, np.ones_like(coordinates[0])], axis=-1)
    grid: Tensor = np.einsum("...j,nij->n...i", points, matrices, optimize=True)
    return grid.astype(input.dtype, copy=False)


def _infer_roi_align(
    x: TensorType, boxes: TensorType, pooled_height: int, pooled_width: int
) -> TensorType:
    require_rank(x, 4)
    require_rank(boxes, 2)
    require_equal(boxes.shape[1], 4, "the number of coordinates of a box")
    return x.with_shape((boxes.shape[0], x.shape[1], pooled_height, pooled_width))


def _bin_weights(start: Tensor, length: Tensor, bins: int, samples: int, size: int) -> Tensor:
    """A matrix [bins, size] that averages evenly spaced samples in each bin of one axis."""
    step = length / bins
    samples = samples if samples > 0 else max(math.ceil(step), 0)
    offsets = (np.arange(samples, dtype=step.dtype) + 0.5) * step / max(samples, 1)
    positions = (start + np.arange(bins, dtype=step.dtype)[:, None] * step + offsets)[..., None]
    nearness = 1 - np.abs(positions.clip(0, size - 1) - np.arange(size, dtype=step.dtype))
    weights: Tensor = nearness.clip(0) * ((positions >= -1) & (positions <= size))
    return np.asarray(weights.sum(axis=1) / max(samples, 1))


@define("roi_align", infer=_infer_roi_align)
def roi_align(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor | None = None,
    *,
    pooled_height: int = 1,
    pooled_width: int = 1,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    """Resample boxes (left, top, right, bottom) to one size; `boxes_num` counts each image's."""
    owners = np.repeat(np.arange(len(x)), len(boxes) if boxes_num is None else boxes_num)
    require_equal(len(owners), len(boxes), "the sum of boxes_num")
    corners = widened(boxes) * spatial_scale - (0.5 if aligned else 0)
    lengths = np.maximum(corners[:, 2:] - corners[:, :2], -np.inf if aligned else 1)
    images = widened(x)
    y = np.empty((len(boxes), x.shape[1], pooled_height, pooled_width), x.dtype)
    for i, ((left, top), (width, height)) in enumerate(zip(corners[:, :2], lengths, strict=True)):
        rows = _bin_weights(top, height, pooled_height, sampling_ratio, x.shape[2])
        columns = _bin_weights(left, width, pooled_width, sampling_ratio, x.shape[3])
        used_rows, used_columns = rows.any(axis=0), columns.any(axis=0)
        region = images[owners[i]][:, used_rows][:, :, used_columns]
        y[i] = rows[:, used_rows] @ region @ columns[:, used_columns].T
    return y


def _infer_roi_pool(
    x: TensorType, boxes: TensorType, pooled_height: int, pooled_width: int
) -> tuple[TensorType, TensorType]:
    pooled = _infer_roi_align(x, boxes, pooled_height, pooled_width)
    return pooled, pooled.with_dtype("int64")


def _bin_ranges(first: Tensor, last: Tensor, bins: int, size: int) -> list[range]:
    """The pixels of each bin of one axis. The bounds are rounded in the dtype of the boxes."""
    edges = np.arange(bins + 1, dtype=first.dtype) * (np.maximum(last - first + 1, 1) / bins)
    bounds = (np.floor(edges[:-1]), np.ceil(edges[1:]))
    return list(map(range, *((bound + first).clip(0, size).astype(int) for bound in bounds)))


@define("roi_pool", infer=_infer_roi_pool, auxiliary_results=True)
def roi_pool(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor | None = None,
    *,
    pooled_height: int = 1,
    pooled_width: int = 1,
    spatial_scale: float = 1.0,
) -> tuple[Tensor, Tensor]:
    """The maximum in each bin of each box, and its place in the image; 0 and -1 if it is empty."""
    owners = np.repeat(np.arange(len(x)), len(boxes) if boxes_num is None else boxes_num)
    require_equal(len(owners), len(boxes), "the sum of boxes_num")
    scaled = widened(boxes) * spatial_scale
    corners = np.trunc(scaled) + np.trunc(2 * np.modf(scaled)[0])  # halves go away from 0
    (_, channels, height, width), images = x.shape, widened(x)
    shape = (len(boxes), channels, pooled_height, pooled_width)
    maxima, places = np.zeros(shape, x.dtype), np.full(shape, -1, np.int64)
    for box, (left, top, right, bottom) in enumerate(corners):
        bands = enumerate(_bin_ranges(top, bottom, pooled_height, height))
        strips = enumerate(_bin_ranges(left, right, pooled_width, width))
        for (i, rows), (j, columns) in itertools.product(bands, strips):
            if rows and columns:
                part = images[owners[box], :, rows.start : rows.stop, columns.start : columns.stop]
                part = np.fmax(part, -np.inf).reshape(channels, -1)  # Paddle passes over NaN
                down, across = np.divmod(part.argmax(1), len(columns))
                maxima[box, :, i, j] = part.max(1)
                places[box, :, i, j] = (rows.start + down) * width + columns.start + across
    return maxima, places


def _infer_deformable_conv(
    x: TensorType, offset: TensorType, filter: TensorType, groups: int, deformable_groups: int
) -> TensorType:
    for type in (x, offset, filter):
        require_rank(type, 4)
    require_equal(x.shape[1], product((filter.shape[1], groups)), "the number of channels")
    taps = product((deformable_groups, *filter.shape[2:], 2))
    require_equal(offset.shape[1], taps, "the number of channels of offset")
    shape = (x.shape[0], filter.shape[0], *offset.shape[2:])
    return TensorType(common_dtype(x, offset, filter), shape)


@define("deformable_conv", infer=_infer_deformable_conv, multiply_adds=filter_products)
def deformable_conv(
    x: Tensor,
    offset: Tensor,
    filter: Tensor,
    mask: Tensor | None = None,
    *,
    strides: Ints = (1, 1),
    paddings: Ints = (0, 0),
    dilations: Ints = (1, 1),
    deformable_groups: int = 1,
    groups: int = 1,
    im2col_step: int = 1,
) -> Tensor:
    """A convolution whose every tap is moved by an offset (down, right) and weighted by a mask."""
    (batch, channels, *sizes), window, area = x.shape, filter.shape[2:], offset.shape[2:]
    if min(im2col_step, batch) > 1:
        raise NotImplementedError("with an im2col_step above 1, Paddle's CPU kernel mixes images")
    sets, taps, places = batch * deformable_groups, math.prod(window), math.prod(area)
    moves = widened(offset).reshape(sets, taps, 2, places)
    positions = []
    for axis, size in enumerate(sizes):
        span = (window[axis] - 1) * dilations[axis] + 1
        count = window_count(size, span, strides[axis], 2 * paddings[axis])
        require_equal(area[axis], count, "the size of offset")
        starts = np.indices(area)[axis].ravel() * strides[axis] - paddings[axis]
        grid = np.add.outer(np.indices(window)[axis].ravel() * dilations[axis], starts)
        positions.append((narrowed(grid, moves) + moves[:, :, axis]).reshape(sets, taps * places))
    columns = _sample(widened(x).reshape(sets, channels // deformable_groups, *sizes), positions)
    if mask is not None:
        columns *= widened(mask).reshape(sets, 1, taps * places)
    depth = channels // groups * taps
    weights = widened(filter).reshape(groups, len(filter) // groups, depth)
    y = weights @ columns.reshape(batch, groups, depth, places)
    return narrowed(y.reshape(batch, len(filter), *area), x)
