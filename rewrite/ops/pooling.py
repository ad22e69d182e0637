"""Maxima and means over windows. Both can be taken along one axis after another."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rewrite.ir import DYNAMIC, Shape, TensorType
from rewrite.ops.common import FLOATS, INDICES, same_as
from rewrite.ops.definition import Family
from rewrite.ops.dimensions import PartialInts, common_shape, quotient, replace_axis
from rewrite.ops.elementwise import WIDE_REALS, narrowed, widened
from rewrite.ops.images import (
    from_channels_first,
    image_dims,
    image_type,
    require_choice,
    require_rank,
    resolve_margins,
    to_channels_first,
    window_count,
)
from rewrite.ops.namespaces import filled, reduce
from rewrite.ops.schema import IntArray, Ints, IntsOperand, Longs, Tensor

define = Family("pooling", dtypes=FLOATS, costly=True, passes_sizes=True)


class _Placement(NamedTuple):
    """The attributes that say where the windows lie."""

    strides: Shape
    paddings: Shape
    ceil_mode: bool
    global_pooling: bool
    adaptive: bool
    padding_algorithm: str = "EXPLICIT"


class _Windows(NamedTuple):
    """The windows along one axis. `stride` is None when they are not evenly spaced."""

    size: int
    number: int
    extent: int = 0
    stride: int | None = None
    before: int = 0

    def bounds(self, index: Tensor) -> tuple[Tensor, Tensor]:
        """Where the windows of these numbers start and end, the padding included."""
        if self.stride is None:
            return index * self.size // self.number, -(-(index + 1) * self.size // self.number)
        starts = index * self.stride - self.before
        # Paddle takes the leading margin for the trailing one too.
        return starts, np.minimum(starts + self.extent, self.size + self.before)

    def slices(self) -> list[slice]:
        bounds = self.bounds(np.arange(self.number))
        starts, ends = (np.maximum(bound, 0).tolist() for bound in bounds)
        return list(map(slice, starts, ends))

    def lengths(self, exclusive: bool, like: Tensor) -> Tensor:
        starts, ends = self.bounds(np.arange(self.number, like=like))
        lengths: Tensor = ends.clip(max=self.size) - starts.clip(0) if exclusive else ends - starts
        return lengths


def _place(sizes: Shape, window: Shape, how: _Placement, adapts: bool = True) -> list[_Windows]:
    """Where the windows lie on each axis.

    `adapts` is false for the maxima of `pool2d` and `pool3d`: for these, Paddle 3.3 takes only
    the number of windows from `adaptive`, and then spaces them by `strides`.
    """
    if how.global_pooling and not how.adaptive:
        return [_Windows(size, 1) for size in sizes]
    if how.adaptive:
        counts = sizes if how.global_pooling else window
        return [
            _Windows(size, count, count, None if adapts else stride)
            for size, count, stride in zip(sizes, counts, how.strides, strict=True)
        ]
    margins = resolve_margins(sizes, window, how.strides, how.paddings, how.padding_algorithm)
    placed = []
    for size, extent, stride, margin in zip(sizes, window, how.strides, margins, strict=True):
        padding = sum(margin) + (stride - 1 if how.ceil_mode else 0)
        count = window_count(size, extent, stride, padding)
        placed.append(_Windows(size, count, extent, stride, margin[0]))
    return placed


def _along(axis: int, index: int | slice) -> tuple[int | slice, ...]:
    return (*(slice(None),) * axis, index)


def _reduce_axis(x: Tensor, axis: int, windows: _Windows, ufunc: np.ufunc, start: Any) -> Tensor:
    """Loop over the windows or over the places within one, whichever are fewer."""
    size, count, extent, stride, before = windows
    y = filled((*x.shape[:axis], count, *x.shape[axis + 1 :]), x.dtype.type(start), x)
    if stride is None or count < extent:
        for i, window in enumerate(windows.slices()):
            y[_along(axis, i)] = reduce(
                ufunc, x[_along(axis, window)], (axis,), False, initial=start
            )
        return y
    for offset in range(-before, extent - before):
        first = max(-(offset // stride), 0)
        taps = x[_along(axis, slice(first * stride + offset, size, stride))]
        reached = y[_along(axis, slice(first, first + taps.shape[axis]))]
        ufunc(reached, taps[_along(axis, slice(reached.shape[axis]))], out=reached)
    return y


def _areas(placed: Sequence[_Windows], exclusive: bool, like: Tensor) -> Tensor:
    lengths = [windows.lengths(exclusive, like).astype(like.dtype) for windows in placed]
    return functools.reduce(np.multiply.outer, lengths)


def _pool(x: Tensor, window: Shape, how: _Placement, pooling_type: str, exclusive: bool) -> Tensor:
    is_max = pooling_type == "max"
    placed = _place(x.shape[2:], window, how, adapts=not is_max)
    ufunc, start = (np.maximum, np.finfo(np.float32).min) if is_max else (np.add, 0)
    if all(windows.stride is None and windows.number == 1 for windows in placed):
        y = reduce(ufunc, x, tuple(range(2, x.ndim)), True, initial=start)
        return y if is_max else y / math.prod(x.shape[2:])
    for axis, windows in enumerate(placed, 2):
        x = _reduce_axis(x, axis, windows, ufunc, start)
    return x if is_max else x / _areas(placed, exclusive, x)


def _first_maxima(x: Tensor, placed: Sequence[_Windows]) -> tuple[Tensor, Tensor]:
    """Each window's maximum, and its first place in the flattened image; -1 if it is empty."""
    places = np.broadcast_to(np.arange(np.prod(x.shape[2:])).reshape(x.shape[2:]), x.shape)
    for axis, windows in reversed(list(enumerate(placed, 2))):
        shape = (*x.shape[:axis], windows.number, *x.shape[axis + 1 :])
        maxima, found = np.full(shape, np.finfo(np.float32).min, x.dtype), np.full(shape, -1)
        for i, window in enumerate(windows.slices()):
            inside, target = _along(axis, window), _along(axis, slice(i, i + 1))
            if x[inside].size:
                best = x[inside].argmax(axis, keepdims=True)
                maxima[target] = np.take_along_axis(x[inside], best, axis)
                found[target] = np.take_along_axis(places[inside], best, axis)
        x, places = maxima, found
    return x, places


def _infer_pool(
    x: TensorType, kernel_size: Sequence[int | None] | None, **attrs: Any
) -> TensorType:
    require_choice(attrs.get("pooling_type", "max"), "pooling_type", "max", "avg")
    data_format = attrs.get("data_format", "NCHW")
    how = _Placement(**{name: attrs[name] for name in _Placement._fields if name in attrs})
    channels, sizes = image_dims(x, data_format, len(how.strides))
    known = (None,) * len(sizes) if kernel_size is None else kernel_size
    window = tuple(DYNAMIC if extent is None else extent for extent in known)
    return image_type(x, data_format, channels, [w.number for w in _place(sizes, window, how)])


def _infer_with_index(**arguments: Any) -> tuple[TensorType, TensorType]:
    pooled = _infer_pool(**arguments)
    return pooled, pooled.with_dtype("int32")


@define("pool2d", infer=_infer_pool, succeeds="any_batch", device=True)
def pool2d(
    x: Tensor,
    kernel_size: IntsOperand,
    *,
    strides: Longs = (1, 1),
    paddings: Longs = (0, 0),
    ceil_mode: bool = False,
    exclusive: bool = True,
    data_format: str = "NCHW",
    pooling_type: str = "max",
    global_pooling: bool = False,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
) -> Tensor:
    """The maximum or the mean of each window. With `adaptive`, `kernel_size` is the result's."""
    how = _Placement(strides, paddings, ceil_mode, global_pooling, adaptive, padding_algorithm)
    y = _pool(to_channels_first(x, data_format), kernel_size, how, pooling_type, exclusive)
    return from_channels_first(y, data_format, x)


@define("pool3d", infer=_infer_pool, device=True)
def pool3d(
    x: Tensor,
    *,
    kernel_size: Longs,
    strides: Longs = (1, 1, 1),
    paddings: Longs = (0, 0, 0),
    ceil_mode: bool = False,
    exclusive: bool = True,
    data_format: str = "NCDHW",
    pooling_type: str = "max",
    global_pooling: bool = False,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
) -> Tensor:
    """As `pool2d`, over volumes."""
    how = _Placement(strides, paddings, ceil_mode, global_pooling, adaptive, padding_algorithm)
    y = _pool(to_channels_first(x, data_format), kernel_size, how, pooling_type, exclusive)
    return from_channels_first(y, data_format, x)


@define("max_pool2d_with_index", infer=_infer_with_index)
def max_pool2d_with_index(
    x: Tensor,
    *,
    kernel_size: Ints,
    strides: Ints = (1, 1),
    paddings: Ints = (0, 0),
    global_pooling: bool = False,
    adaptive: bool = False,
    ceil_mode: bool = False,
) -> tuple[Tensor, Tensor]:
    """Each window's maximum, and where it first occurs in the flattened image."""
    how = _Placement(strides, paddings, ceil_mode, global_pooling, adaptive)
    maxima, places = _first_maxima(widened(x), _place(x.shape[2:], kernel_size, how))
    return maxima.astype(x.dtype, copy=False), places.astype(np.int32)


@define("max_pool3d_with_index", infer=_infer_with_index)
def max_pool3d_with_index(
    x: Tensor,
    *,
    kernel_size: Ints,
    strides: Ints = (1, 1, 1),
    paddings: Ints = (0, 0, 0),
    global_pooling: bool = False,
    adaptive: bool = False,
    ceil_mode: bool = False,
) -> tuple[Tensor, Tensor]:
    """As `max_pool2d_with_index`, over volumes."""
    how = _Placement(strides, paddings, ceil_mode, global_pooling, adaptive)
    maxima, places = _first_maxima(widened(x), _place(x.shape[2:], kernel_size, how))
    return maxima.astype(x.dtype, copy=False), places.astype(np.int32)


@define("lp_pool2d", infer=lambda pooling_type, **arguments: _infer_pool(**arguments))
def lp_pool2d(
    x: Tensor,
    *,
    kernel_size: IntArray,
    strides: Longs = (1, 1),
    paddings: Longs = (0, 0),
    ceil_mode: bool = False,
    exclusive: bool = True,
    data_format: str = "NCHW",
    pooling_type: str = "lp",
    global_pooling: bool = False,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
    norm_type: float = 2.0,
) -> Tensor:
    """The root of the sum of powers in each window; `norm_type` is the exponent."""
    if pooling_type != "lp" or adaptive or not 0 < abs(norm_type) < np.inf:
        raise NotImplementedError("only fixed windows of type lp with a finite, nonzero norm_type")
    how = _Placement(strides, paddings, ceil_mode, global_pooling, adaptive, padding_algorithm)
    y = to_channels_first(x, data_format) ** norm_type
    for axis, windows in enumerate(_place(y.shape[2:], kernel_size, how), 2):
        y = _reduce_axis(y, axis, windows, np.add, 0)
    return from_channels_first(y ** (1 / norm_type), data_format, x)


def _infer_maxout(x: TensorType, groups: int, axis: int) -> TensorType:
    require_rank(x, 4)
    if axis not in (1, 3, -1):
        raise ValueError(f"axis is {axis}, but must be that of the channels")
    return x.with_shape(replace_axis(x.shape, axis % 4, quotient(x.shape[axis], groups)))


@define("maxout", infer=_infer_maxout)
def maxout(x: Tensor, *, groups: int, axis: int = 1) -> Tensor:
    """The maximum of every `groups` neighbouring channels."""
    axis %= x.ndim
    grouped = x.reshape(replace_axis(x.shape, axis, quotient(x.shape[axis], groups), groups))
    best: Any = np.finfo(np.float32).min
    for member in np.moveaxis(widened(grouped), axis + 1, 0):
        best = np.where(best > member, best, member)  # as in Paddle, a NaN restarts the search
    return narrowed(best, x)


def _infer_unpool(
    x: TensorType, indices: TensorType, output_size: PartialInts | None, ksize: Ints
) -> TensorType:
    require_rank(x, len(ksize) + 2)
    # An export computes these from the declared sizes, and gets negative ones from dynamic ones.
    sizes = (DYNAMIC if n is None or n < 0 else n for n in output_size or (None,) * len(ksize))
    return x.with_shape((*common_shape(x.shape, indices.shape)[:2], *sizes))


def _put_back(x: Tensor, indices: Tensor, sizes: Shape) -> Tensor:
    planes, area = math.prod(x.shape[:2]), math.prod(sizes)
    if ((indices < 0) | (indices >= area)).any():
        raise ValueError(f"an index is outside an image of size {list(sizes)}")
    y, flat = np.zeros((planes, area), x.dtype), (planes, math.prod(x.shape[2:]))
    np.put_along_axis(y, indices.reshape(flat), x.reshape(flat), 1)
    return y.reshape(*x.shape[:2], *sizes)


@define("unpool", dtypes={"x": WIDE_REALS, "indices": INDICES}, infer=_infer_unpool)
def unpool(
    x: Tensor,
    indices: Tensor,
    output_size: IntsOperand,
    *,
    ksize: Ints,
    strides: Ints = (1, 1),
    padding: Ints = (0, 0),
    data_format: str = "NCHW",
) -> Tensor:
    """Put the maxima back at the places that `max_pool2d_with_index` gave, with 0 elsewhere."""
    return _put_back(x, indices, output_size)


@define("unpool3d", dtypes={"x": WIDE_REALS, "indices": INDICES}, infer=_infer_unpool)
def unpool3d(
    x: Tensor,
    indices: Tensor,
    *,
    ksize: Ints,
    strides: Ints = (1, 1, 1),
    paddings: Ints = (0, 0, 0),
    output_size: Ints,
    data_format: str = "NCDHW",
) -> Tensor:
    """As `unpool`, over volumes."""
    return _put_back(x, indices, output_size)


@define("pool2d_grad", infer=same_as("x"))
def pool2d_grad(
    x: Tensor,
    out: Tensor,
    out_grad: Tensor,
    kernel_size: IntsOperand,
    *,
    strides: Longs = (1, 1),
    paddings: Longs = (0, 0),
    ceil_mode: bool = False,
    exclusive: bool = True,
    data_format: str = "NCHW",
    pooling_type: str = "max",
    global_pooling: bool = False,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
) -> Tensor:
    """The gradient of `pool2d`. Of equal maxima, the first gets all of it."""
    how = _Placement(strides, paddings, ceil_mode, global_pooling, adaptive, padding_algorithm)
    return _pool_gradient(x, out_grad, kernel_size, how, data_format, pooling_type, exclusive)


@define("pool3d_grad", infer=same_as("x"))
def pool3d_grad(
    x: Tensor,
    out: Tensor,
    out_grad: Tensor,
    *,
    kernel_size: Longs,
    strides: Longs = (1, 1, 1),
    paddings: Longs = (0, 0, 0),
    ceil_mode: bool = False,
    exclusive: bool = True,
    data_format: str = "NCDHW",
    pooling_type: str = "max",
    global_pooling: bool = False,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
) -> Tensor:
    """The gradient of `pool3d`."""
    how = _Placement(strides, paddings, ceil_mode, global_pooling, adaptive, padding_algorithm)
    return _pool_gradient(x, out_grad, kernel_size, how, data_format, pooling_type, exclusive)


def _pool_gradient(
    x: Tensor,
    out_grad: Tensor,
    window: Shape,
    how: _Placement,
    data_format: str,
    pooling_type: str,
    exclusive: bool,
) -> Tensor:
    image, dy = to_channels_first(x, data_format), to_channels_first(out_grad, data_format)
    placed = _place(image.shape[2:], window, how, adapts=pooling_type != "max")
    if pooling_type == "max":
        dx = _route_to_maxima(image, dy, placed)
    else:
        dx = _share_out(dy / _areas(placed, exclusive, dy), placed)
    return from_channels_first(dx, data_format, x)


def _route_to_maxima(x: Tensor, dy: Tensor, placed: Sequence[_Windows]) -> Tensor:
    _, places = _first_maxima(x, placed)
    found = np.nonzero(places >= 0)
    dx = np.zeros((*x.shape[:2], np.prod(x.shape[2:])), x.dtype)
    np.add.at(dx, (*found[:2], places[found]), dy[found])
    return dx.reshape(x.shape)


def _share_out(dy: Tensor, placed: Sequence[_Windows]) -> Tensor:
    """Add each element to every place in its window."""
    for axis, windows in enumerate(placed, 2):
        dx = np.zeros((*dy.shape[:axis], windows.size, *dy.shape[axis + 1 :]), dy.dtype)
        for i, window in enumerate(windows.slices()):
            dx[_along(axis, window)] += dy[_along(axis, slice(i, i + 1))]
        dy = dx
    return dy
