"""Ops that repeat elements or move them about."""

import numpy as np

from rewrite.ir import DYNAMIC, Shape, TensorType
from rewrite.ops.common import (
    ALL,
    FLOATS,
    INDICES,
    broadcast_shapes,
    common_dtype,
    normalize_axis,
    same_as,
)
from rewrite.ops.definition import Family
from rewrite.ops.dimensions import (
    PartialInts,
    as_sizes,
    check_broadcasts_to,
    check_rank,
    of_known_length,
    product,
    quotient,
    replace_axis,
)
from rewrite.ops.effects import Effects
from rewrite.ops.schema import Ints, IntsOperand, Long, Longs, Tensor, Tensors

define = Family("rearranging", dtypes=ALL)


def _expanded_shape(old: Shape, wanted: PartialInts) -> Shape:
    added = len(wanted) - len(old)
    if added < 0 or -1 in wanted[:added] or any(n is not None and n < -1 for n in wanted):
        raise ValueError(f"the shape {list(old)} cannot be expanded to {list(wanted)}")
    new = []
    for size, target in zip((1,) * added + old, wanted, strict=True):
        if target is None:
            new.append(DYNAMIC if size == 1 else size)
        else:
            new.append(size if target == -1 else target)
    check_broadcasts_to(old, tuple(new))
    return tuple(new)


def _broadcast(x: Tensor, shape: Shape) -> Tensor:
    out = np.empty(shape, x.dtype, like=x)
    out[...] = x
    return out


@define(
    "expand",
    infer=lambda x, shape: x.with_shape(_expanded_shape(x.shape, of_known_length(shape, "shape"))),
    succeeds="known_sizes",
    device=True,
)
def expand(x: Tensor, shape: IntsOperand = ()) -> Tensor:
    """Broadcast to a shape, in which -1 keeps a dimension."""
    return _broadcast(x, _expanded_shape(x.shape, shape))


def _expanded_as(x: TensorType, y: TensorType | None, target_shape: Longs) -> TensorType:
    wanted = target_shape if y is None else tuple(None if n < 0 else n for n in y.shape)
    return x.with_shape(_expanded_shape(x.shape, wanted))


@define("expand_as", infer=_expanded_as, effects=Effects(shape_only=("y",)), device=True)
def expand_as(x: Tensor, y: Tensor | None, *, target_shape: Longs = ()) -> Tensor:
    """Broadcast to the shape of y or, without y, to `target_shape`."""
    return expand(x, target_shape if y is None else y.shape)


def _broadcast_types(input: list[TensorType]) -> list[TensorType]:
    shape = broadcast_shapes(*(type.shape for type in input))
    return [TensorType(common_dtype(*input), shape)] * len(input)


@define("broadcast_tensors", infer=_broadcast_types)
def broadcast_tensors(input: Tensors) -> list[Tensor]:
    """Broadcast tensors to one shape."""
    shape = np.broadcast_shapes(*(x.shape for x in input))
    return [_broadcast(x, shape) for x in input]


def _tiled(x: TensorType, repeat_times: PartialInts | None) -> TensorType:
    times = as_sizes(repeat_times, "repeat_times")
    shape, times = (1,) * (len(times) - x.rank) + x.shape, (1,) * (x.rank - len(times)) + times
    return x.with_shape(map(product, zip(shape, times, strict=True)))


@define("tile", infer=_tiled, succeeds="known_sizes", device=True)
def tile(x: Tensor, repeat_times: IntsOperand = ()) -> Tensor:
    """Repeat the whole tensor along each axis, counted from the last."""
    return np.tile(x, repeat_times)


def _with_valid_axes(x: TensorType, axis: Ints) -> TensorType:
    for each in axis:
        normalize_axis(each, x.rank)
    return x


@define("flip", infer=_with_valid_axes, passes_sizes=True, succeeds="known_sizes", device=True)
def flip(x: Tensor, *, axis: Ints) -> Tensor:
    """Reverse the order along each axis."""
    return np.flip(x, tuple({normalize_axis(each, x.ndim) for each in axis})) if x.ndim else x


@define("reverse", infer=same_as("x"))
def reverse(x: Tensor, axis: IntsOperand) -> Tensor:
    """As `flip`, with the axes as an operand."""
    return flip(x, axis=axis)


@define("roll", infer=_with_valid_axes, passes_sizes=True, succeeds="known_sizes", device=True)
def roll(x: Tensor, shifts: IntsOperand = (), *, axis: Longs = ()) -> Tensor:
    """Shift elements around each axis; with no axis, around the flattened tensor."""
    if len(shifts) != max(len(axis), 1):
        raise ValueError(f"the shifts {list(shifts)} do not pair with the axes {list(axis)}")
    return np.roll(x, shifts, axis or None) if x.ndim else x


def _repeated(x: TensorType, repeats: int, axis: int) -> TensorType:
    if repeats < 0:
        raise ValueError(f"repeats must not be negative, but is {repeats}")
    axis = normalize_axis(axis, x.rank)
    return x.with_shape(replace_axis(x.shape, axis, product((x.shape[axis], repeats))))


def _repeat(x: Tensor, repeats: Tensor | int, axis: int, output_size: int) -> Tensor:
    out = x.repeat(repeats, axis)
    if output_size > 0 and output_size != out.shape[axis]:
        raise ValueError(f"output_size is {output_size}, but the repeats give {out.shape[axis]}")
    return out


@define("repeat_interleave", infer=_repeated)
def repeat_interleave(x: Tensor, *, repeats: int, axis: int, output_size: Long = -1) -> Tensor:
    """Repeat each element along an axis."""
    return _repeat(x, repeats, axis, output_size)


@define(
    "repeat_interleave_with_tensor_index",
    infer=lambda x, axis: x.with_shape(
        replace_axis(x.shape, normalize_axis(axis, x.rank), DYNAMIC)
    ),
    dtypes={"x": ALL, "repeats": INDICES},
)
def repeat_interleave_with_tensor_index(
    x: Tensor, repeats: Tensor, *, axis: int, output_size: Long = -1
) -> Tensor:
    """Repeat each element along an axis its own number of times."""
    if repeats.size != x.shape[axis]:
        raise ValueError(f"{repeats.size} repeats are given for {x.shape[axis]} elements")
    return _repeat(x, repeats, axis, output_size)


def _image_sizes(shape: Shape, data_format: str) -> Shape:
    """Batch, channels, height and width."""
    check_rank(shape, 4)
    if data_format not in ("NCHW", "NHWC"):
        raise ValueError(f"data_format must be NCHW or NHWC, not {data_format!r}")
    return tuple(shape[data_format.index(axis)] for axis in "NCHW")


def _image_type(x: TensorType, sizes: Shape, data_format: str) -> TensorType:
    return x.with_shape(sizes["NCHW".index(axis)] for axis in data_format)


def _pixel_shuffled(x: TensorType, upscale_factor: int, data_format: str) -> TensorType:
    n, c, *area = _image_sizes(x.shape, data_format)
    grown = (product((size, upscale_factor)) for size in area)
    channels = quotient(quotient(c, upscale_factor), upscale_factor)
    return _image_type(x, (n, channels, *grown), data_format)


@define("pixel_shuffle", infer=_pixel_shuffled, dtypes=FLOATS)
def pixel_shuffle(x: Tensor, *, upscale_factor: int = 1, data_format: str = "NCHW") -> Tensor:
    """Spread groups of channels over squares of pixels."""
    (n, c, h, w), r = _image_sizes(x.shape, data_format), upscale_factor
    c = quotient(c, r * r)
    if data_format == "NCHW":
        return x.reshape(n, c, r, r, h, w).transpose(0, 1, 4, 2, 5, 3).reshape(n, c, h * r, w * r)
    return x.reshape(n, h, w, c, r, r).transpose(0, 1, 4, 2, 5, 3).reshape(n, h * r, w * r, c)


def _pixel_unshuffled(x: TensorType, downscale_factor: int, data_format: str) -> TensorType:
    n, c, *area = _image_sizes(x.shape, data_format)
    shrunk = (quotient(size, downscale_factor) for size in area)
    return _image_type(x, (n, product((c, downscale_factor**2)), *shrunk), data_format)


@define("pixel_unshuffle", infer=_pixel_unshuffled, dtypes=FLOATS)
def pixel_unshuffle(x: Tensor, *, downscale_factor: int = 1, data_format: str = "NCHW") -> Tensor:
    """Gather squares of pixels into groups of channels."""
    (n, c, h, w), r = _image_sizes(x.shape, data_format), downscale_factor
    h, w = quotient(h, r), quotient(w, r)
    if data_format == "NCHW":
        return x.reshape(n, c, h, r, w, r).transpose(0, 1, 3, 5, 2, 4).reshape(n, c * r * r, h, w)
    return x.reshape(n, h, r, w, r, c).transpose(0, 1, 3, 5, 2, 4).reshape(n, h, w, c * r * r)


def _channel_shuffled(x: TensorType, groups: int, data_format: str) -> TensorType:
    quotient(_image_sizes(x.shape, data_format)[1], groups)
    return x


@define("channel_shuffle", infer=_channel_shuffled, dtypes=FLOATS)
def channel_shuffle(x: Tensor, *, groups: int, data_format: str = "NCHW") -> Tensor:
    """Interleave the channels of equal groups."""
    axis = data_format.index("C")
    grouped = replace_axis(x.shape, axis, groups, quotient(x.shape[axis], groups))
    return x.reshape(grouped).swapaxes(axis, axis + 1).reshape(x.shape)


@define(
    "shuffle_channel", infer=lambda x, group: _channel_shuffled(x, group, "NCHW"), dtypes=FLOATS
)
def shuffle_channel(x: Tensor, *, group: int = 1) -> Tensor:
    """The older name of `channel_shuffle`."""
    return channel_shuffle(x, groups=group)


def _shifted_in_time(x: TensorType, seg_num: int, data_format: str) -> TensorType:
    quotient(_image_sizes(x.shape, data_format)[0], seg_num)
    return x


@define("temporal_shift", infer=_shifted_in_time, dtypes=FLOATS)
def temporal_shift(
    x: Tensor, *, seg_num: int, shift_ratio: float = 0.25, data_format: str = "NCHW"
) -> Tensor:
    """In clips of `seg_num` images, delay a share of the channels and advance as many by one."""
    clips = x.reshape(quotient(len(x), seg_num), seg_num, *x.shape[1:])
    out = np.zeros(clips.shape, x.dtype)
    source, target = (np.moveaxis(each, data_format.index("C") + 1, 0) for each in (clips, out))
    delayed, moved = (int(np.float32(shift_ratio) * len(source) * n) for n in (1, 2))
    target[:delayed, :, 1:] = source[:delayed, :, :-1]
    target[delayed:moved, :, :-1] = source[delayed:moved, :, 1:]
    target[moved:] = source[moved:]
    return out.reshape(x.shape)
