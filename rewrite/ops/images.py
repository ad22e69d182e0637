"""What the ops on images share: layouts, paddings, and the precision that they compute in.

An image has a batch axis, a channel axis and one to three spatial axes. Kernels move the channels
to axis 1, work there, and move them back.
"""

import math
from collections.abc import Sequence

import numpy as np

from rewrite.ir import DYNAMIC, Shape, TensorType
from rewrite.ops.elementwise import widened
from rewrite.ops.schema import Tensor

Margins = tuple[tuple[int, int], ...]  # the padding before and after each spatial axis

_CHANNELS_LAST = frozenset({"NHWC", "NDHWC"})


def to_channels_first(x: Tensor, data_format: str) -> Tensor:
    """An image as kernels work on it: channels on axis 1, and no half precision."""
    return widened(np.moveaxis(x, -1, 1) if data_format in _CHANNELS_LAST else x)


def from_channels_first(y: Tensor, data_format: str, like: Tensor) -> Tensor:
    """Undo `to_channels_first(like, data_format)` on a result."""
    moved = np.moveaxis(y, 1, -1) if data_format in _CHANNELS_LAST else y
    return moved.astype(like.dtype, copy=False)


def channel_axis(rank: int, data_format: str) -> int:
    return rank - 1 if data_format in _CHANNELS_LAST else min(1, rank - 1)


def image_dims(x: TensorType, data_format: str, spatial_rank: int) -> tuple[int, Shape]:
    """The number of channels and the spatial sizes."""
    require_rank(x, spatial_rank + 2)
    if data_format in _CHANNELS_LAST:
        return x.shape[-1], x.shape[1:-1]
    return x.shape[1], x.shape[2:]


def image_type(x: TensorType, data_format: str, channels: int, sizes: Sequence[int]) -> TensorType:
    """The type of an image with the batch, dtype and layout of `x`."""
    dims = (*sizes, channels) if data_format in _CHANNELS_LAST else (channels, *sizes)
    return x.with_shape((x.shape[0], *dims))


def require_rank(x: TensorType, rank: int) -> None:
    if x.rank != rank:
        raise ValueError(f"{x} must have {rank} dimensions")


def require_equal(found: int, expected: int, what: str) -> None:
    """Reject two sizes that are known to differ."""
    if found != expected and min(found, expected) >= 0:
        raise ValueError(f"{what} must be {expected}, not {found}")


def require_choice(value: str, what: str, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"{what} must be one of {', '.join(choices)}, not {value!r}")


def resolve_margins(
    sizes: Shape, window: Shape, strides: Shape, paddings: Shape, algorithm: str
) -> Margins:
    """The padding that Paddle applies. What SAME gives on a dynamic axis has no meaning."""
    if min(strides, default=0) < 1:
        raise ValueError(f"strides must be positive, not {list(strides)}")
    if algorithm == "SAME":
        totals = (
            max((-(-size // stride) - 1) * stride + extent - size, 0)
            for size, extent, stride in zip(sizes, window, strides, strict=True)
        )
        return tuple((total // 2, total - total // 2) for total in totals)
    if algorithm == "VALID":
        return ((0, 0),) * len(sizes)
    if len(paddings) == len(sizes):
        return tuple(zip(paddings, paddings, strict=True))
    if len(paddings) != 2 * len(sizes):
        raise ValueError(f"{len(sizes)} axes cannot have the paddings {list(paddings)}")
    return tuple(zip(paddings[::2], paddings[1::2], strict=True))


def window_count(size: int, extent: int, stride: int, padding: int) -> int:
    """How many windows fit on an axis. As in C++, the division rounds toward zero."""
    if size < 0 or extent < 0:
        return DYNAMIC
    room = size + padding - extent
    count = (room // stride if room >= 0 else -(-room // stride)) + 1
    if count < 0:
        raise ValueError(f"a window of {extent} does not fit in a size of {size}")
    return count


def filter_products(filter: TensorType, result: TensorType) -> int:
    """The multiply-adds of a convolution: one filter's worth for each element of the result."""
    return math.prod(result.shape) * math.prod(filter.shape[1:])
