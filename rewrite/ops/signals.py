"""Fourier transforms, and cutting a signal into overlapping frames."""

from typing import Literal

import numpy as np

from rewrite.ir import DYNAMIC, TensorType
from rewrite.ops.common import COMPLEX, normalize_axis
from rewrite.ops.definition import Family
from rewrite.ops.dimensions import replace_axis
from rewrite.ops.elementwise import REAL_PARTS, WIDE_NUMBERS, real_type
from rewrite.ops.images import require_choice
from rewrite.ops.schema import Long, Longs, Tensor

define = Family("signals")
_COMPLEX_OF = {real: whole for whole, real in REAL_PARTS.items()}


def _infer_transform(x: TensorType, axes: Longs, normalization: str) -> TensorType:
    require_choice(normalization, "normalization", "backward", "ortho", "forward")
    if not axes or len({normalize_axis(axis, x.rank) for axis in axes}) < len(axes):
        raise ValueError(f"axes must name at least one axis and none twice, but is {list(axes)}")
    return x


def _scaling(normalization: str, turned: bool = False) -> Literal["backward", "ortho", "forward"]:
    """The direction that divides by the length.

    numpy has each real transform in one direction. The other is that one conjugated, and `turned`.
    """
    if normalization == "ortho":
        return "ortho"
    return "forward" if (normalization == "forward") != turned else "backward"


@define("fft_c2c", dtypes=COMPLEX, infer=_infer_transform)
def fft_c2c(
    x: Tensor, *, axes: Longs, normalization: str = "backward", forward: bool = True
) -> Tensor:
    """The discrete Fourier transform over the axes, or its inverse."""
    transform = np.fft.fftn if forward else np.fft.ifftn
    return transform(x, axes=axes, norm=_scaling(normalization))


def _infer_r2c(x: TensorType, axes: Longs, normalization: str, onesided: bool) -> TensorType:
    _infer_transform(x, axes, normalization)
    last = normalize_axis(axes[-1], x.rank)
    size = x.shape[last] // 2 + 1 if onesided and x.shape[last] != DYNAMIC else x.shape[last]
    return TensorType(_COMPLEX_OF[x.dtype], replace_axis(x.shape, last, size))


@define("fft_r2c", dtypes=_COMPLEX_OF.keys(), infer=_infer_r2c)
def fft_r2c(
    x: Tensor,
    *,
    axes: Longs,
    normalization: str = "backward",
    forward: bool = True,
    onesided: bool = True,
) -> Tensor:
    """`fft_c2c` of real numbers. `onesided` leaves out the half that mirrors the other."""
    transform = np.fft.rfftn if onesided else np.fft.fftn
    out = transform(x, axes=axes, norm=_scaling(normalization, turned=not forward))
    return out if forward else out.conj()


def _infer_c2r(x: TensorType, axes: Longs, normalization: str, last_dim_size: int) -> TensorType:
    _infer_transform(x, axes, normalization)
    last = normalize_axis(axes[-1], x.rank)
    size = last_dim_size or (DYNAMIC if x.shape[last] == DYNAMIC else 2 * (x.shape[last] - 1))
    return real_type(x).with_shape(replace_axis(x.shape, last, size))


@define("fft_c2r", dtypes=COMPLEX, infer=_infer_c2r)
def fft_c2r(
    x: Tensor,
    *,
    axes: Longs,
    normalization: str = "backward",
    forward: bool = False,
    last_dim_size: Long = 0,
) -> Tensor:
    """The real transform of a one-sided spectrum; its last size is even unless it is given."""
    sizes = [x.shape[axis] for axis in axes]
    if last_dim_size and last_dim_size // 2 + 1 != sizes[-1]:
        raise NotImplementedError(f"a last_dim_size of {last_dim_size} from {sizes[-1]} terms")
    sizes[-1] = last_dim_size or 2 * (sizes[-1] - 1)
    return np.fft.irfftn(x.conj() if forward else x, sizes, axes, _scaling(normalization, forward))


def _check_framing(hop_length: int, axis: int) -> None:
    if hop_length < 1:
        raise ValueError(f"hop_length is {hop_length}, but must be at least 1")
    if axis not in (0, -1):
        raise ValueError(f"axis is {axis}, but must be 0 or -1")


def _infer_frame(x: TensorType, frame_length: int, hop_length: int, axis: int) -> TensorType:
    _check_framing(hop_length, axis)
    size = x.shape[axis]
    if frame_length < 1 or frame_length > size != DYNAMIC:
        raise ValueError(f"a frame of {frame_length} does not fit in a size of {size}")
    count = DYNAMIC if size == DYNAMIC else (size - frame_length) // hop_length + 1
    if axis == 0:
        return x.with_shape((count, frame_length, *x.shape[1:]))
    return x.with_shape((*x.shape[:-1], frame_length, count))


@define("frame", dtypes=WIDE_NUMBERS, infer=_infer_frame)
def frame(x: Tensor, *, frame_length: int, hop_length: int, axis: int = -1) -> Tensor:
    """Windows `hop_length` apart on the first or the last axis, which then counts them."""
    count = (x.shape[axis] - frame_length) // hop_length + 1
    if count < 1:
        raise ValueError(f"a frame of {frame_length} does not fit in a size of {x.shape[axis]}")
    places = np.add.outer(np.arange(count) * hop_length, np.arange(frame_length))
    return np.asarray(x.take(places if axis == 0 else places.T, axis))


def _infer_overlap_add(x: TensorType, hop_length: int, axis: int) -> TensorType:
    _check_framing(hop_length, axis)
    count, length, *rest = x.shape if axis == 0 else x.shape[::-1]
    size = DYNAMIC if DYNAMIC in (count, length) else (count - 1) * hop_length + length
    return x.with_shape((size, *rest) if axis == 0 else (*rest[::-1], size))


@define("overlap_add", dtypes=WIDE_NUMBERS, infer=_infer_overlap_add)
def overlap_add(x: Tensor, *, hop_length: int, axis: int = -1) -> Tensor:
    """Put each window back where `frame` took it from, adding where they overlap."""
    frames = x if axis == 0 else x.T
    count, length, *rest = frames.shape
    out = np.zeros(((count - 1) * hop_length + length, *rest), x.dtype)
    for i, window in enumerate(frames):
        out[i * hop_length : i * hop_length + length] += window
    return out if axis == 0 else out.T
