"""The arithmetic of convolutions, on channels-first images of any spatial rank.

A convolution is linear in its image and in its filter. `correlate` is the map itself, `spread` its
transpose in the image, and `filter_gradient` its transpose in the filter; every convolution op and
gradient is one of the three.
"""

import math
from typing import NamedTuple

import numpy as np

from rewrite.ir import Shape
from rewrite.ops.images import Margins
from rewrite.ops.namespaces import is_on_device, namespace
from rewrite.ops.schema import Tensor

_CACHE_BYTES = 256 * 1024  # patches are gathered in pieces that stay in a core's own cache
_DEVICE_BYTES = 512 * 1024 * 1024  # there each piece costs a launch, so they are large
_FEWEST_COLUMNS = 512  # a narrower matrix product spends its time on packing the filter


class Sweep(NamedTuple):
    """How a filter moves over an image of the spatial size `sizes`, to `counts` places."""

    sizes: Shape
    counts: Shape
    window: Shape
    strides: Shape
    dilations: Shape
    before: Shape
    groups: int

    @property
    def padded_sizes(self) -> Shape:
        """Large enough for the image with its leading margin, and for every window."""
        return tuple(
            max(before + size, (count - 1) * stride + (taps - 1) * dilation + 1)
            for size, count, taps, stride, dilation, before in zip(*self[:6], strict=True)
        )

    @property
    def interior(self) -> tuple[slice, ...]:
        """Where the image lies in its padded copy."""
        spatial = (slice(b, b + size) for b, size in zip(self.before, self.sizes, strict=True))
        return (slice(None), slice(None), *spatial)


def leading(margins: Margins) -> Shape:
    return tuple(before for before, _ in margins)


def correlate(x: Tensor, filter: Tensor, sweep: Sweep) -> Tensor:
    """Multiply each patch of `x` by the filter, which is [outputs, channels / groups, *window]."""
    batch, outputs, groups = len(x), len(filter), sweep.groups
    if x.size == 0 or filter.size == 0 or 0 in sweep.counts:
        return np.zeros((batch, outputs, *sweep.counts), x.dtype, like=x)
    matrices = filter.reshape(groups, outputs // groups, -1)
    depth = matrices.shape[2]
    if depth * groups == x.shape[1] and sweep.counts == sweep.sizes and max(sweep.strides) == 1:
        return (matrices @ x.reshape(batch, groups, depth, -1)).reshape(batch, -1, *sweep.counts)
    # With one filter for each channel there is little to multiply, and the time goes into moving
    # short rows. Both ways below make the rows long.
    if outputs == groups == x.shape[1] and len(sweep.window) == 2 and not is_on_device(x):
        is_dense = sweep.strides == (1, 1)
        if groups > sweep.counts[1] * (12 if is_dense else 4):
            return _depthwise_along_channels(x, filter, sweep)
        if is_dense:
            return _depthwise_along_images(x, matrices, sweep)
    return _multiply_in_pieces(matrices, _patches(_padded(x, sweep), sweep), sweep.counts)


def spread(y: Tensor, filter: Tensor, sweep: Sweep) -> Tensor:
    """Add the filter, weighted by each element of `y`, onto that element's patch of an image."""
    batch, groups, channels = len(y), sweep.groups, filter.shape[1] * sweep.groups
    padded = np.zeros((batch, channels, *sweep.padded_sizes), y.dtype, like=y)
    if y.size and filter.size:
        matrices = filter.reshape(groups, len(filter) // groups, -1).swapaxes(1, 2)
        patches = _patches(padded, sweep)
        shares = matrices @ y.reshape(batch, groups, matrices.shape[2], -1)
        shares = shares.reshape(patches.shape)
        for tap in np.ndindex(sweep.window):  # patches overlap, but not at one tap
            patches[:, :, *tap] += shares[:, :, *tap]
    return padded[sweep.interior]


def filter_gradient(x: Tensor, y: Tensor, sweep: Sweep) -> Tensor:
    """Sum the patches of `x`, each weighted by its element of `y`."""
    groups, places = sweep.groups, math.prod(sweep.counts)
    total = np.zeros((y.shape[1], x.shape[1] // groups, *sweep.window), x.dtype)
    if x.size and y.size:
        for patches, weights in zip(_patches(_padded(x, sweep), sweep), y, strict=True):
            columns = patches.reshape(groups, -1, places).swapaxes(1, 2)
            total += (weights.reshape(groups, -1, places) @ columns).reshape(total.shape)
    return total


def _padded(x: Tensor, sweep: Sweep) -> Tensor:
    sizes = sweep.padded_sizes
    if sizes == sweep.sizes:
        return np.ascontiguousarray(x, like=x)
    padded = np.zeros((*x.shape[:2], *sizes), x.dtype, like=x)
    padded[sweep.interior] = x
    return padded


def _patches(padded: Tensor, sweep: Sweep) -> Tensor:
    """A view [batch, channels, *window, *counts] of an image with no gaps in memory."""
    steps = padded.strides[2:]
    strides = (
        *padded.strides[:2],
        *(step * dilation for step, dilation in zip(steps, sweep.dilations, strict=True)),
        *(step * stride for step, stride in zip(steps, sweep.strides, strict=True)),
    )
    shape = (*padded.shape[:2], *sweep.window, *sweep.counts)
    if is_on_device(padded):
        view: Tensor = namespace(padded).lib.stride_tricks.as_strided(padded, shape, strides)
        return view
    return np.ndarray(shape, padded.dtype, padded.ravel("K"), 0, strides)


def _depthwise_along_channels(x: Tensor, filter: Tensor, sweep: Sweep) -> Tensor:
    """With the channels last in memory, each tap is a product of two long vectors."""
    memory = np.zeros((len(x), *sweep.padded_sizes, x.shape[1]), x.dtype)
    padded = memory.transpose(0, 3, 1, 2)
    padded[sweep.interior] = x
    taps = np.ascontiguousarray(filter[:, 0].transpose(1, 2, 0))
    y = np.einsum("ncijhw,ijc->nhwc", _patches(padded, sweep), taps)
    return np.ascontiguousarray(y.transpose(0, 3, 1, 2))


def _depthwise_along_images(x: Tensor, matrices: Tensor, sweep: Sweep) -> Tensor:
    """Let windows run on over the end of each row, so that a tap is one shifted copy of the image.

    The windows that wrap around are dropped afterwards. Those of the last row need one row more.
    """
    (height, width), padded_width = sweep.counts, sweep.padded_sizes[1]
    padded = _padded(x, sweep._replace(counts=(height + 1, width)))
    counts = (height, padded_width)
    y = _multiply_in_pieces(matrices, _patches(padded, sweep._replace(counts=counts)), counts)
    return np.ascontiguousarray(y[..., :width])


def _multiply_in_pieces(matrices: Tensor, patches: Tensor, counts: Shape) -> Tensor:
    """Gather some groups or some rows of the patches at a time, and multiply them."""
    groups, outputs, depth = matrices.shape
    patches = patches.reshape(len(patches), groups, -1, *patches.shape[2:])
    row = math.prod(counts[1:])
    room = _DEVICE_BYTES if is_on_device(patches) else _CACHE_BYTES
    rows_in_cache = room // (depth * row * patches.itemsize)
    rows = math.ceil(counts[0] / max(counts[0] // max(rows_in_cache, _FEWEST_COLUMNS // row, 1), 1))
    together = max(rows_in_cache // counts[0], 1)
    y = np.empty((len(patches), groups, outputs, counts[0] * row), patches.dtype, like=patches)
    whole_rows = (slice(None),) * (len(counts) - 1)
    contiguous = namespace(patches).ascontiguousarray
    for image, result in zip(patches, y, strict=True):
        for group in range(0, groups, together):
            some = slice(group, group + together)
            for top in range(0, counts[0], rows):
                piece = contiguous(image[some, ..., top : top + rows, *whole_rows])
                target = result[some, :, top * row : (top + rows) * row]
                np.matmul(matrices[some], piece.reshape(len(piece), depth, -1), out=target)
    return y.reshape(len(y), -1, *counts)
