"""Resizing images. Source positions are computed in float32, as Paddle does."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rewrite.ir import DYNAMIC, Shape, TensorType
from rewrite.ops.common import FLOATS, INDICES, same_as
from rewrite.ops.definition import Family
from rewrite.ops.images import (
    from_channels_first,
    image_dims,
    image_type,
    require_choice,
    to_channels_first,
)
from rewrite.ops.schema import Doubles, Tensor, Tensors

define = Family("interpolation", costly=True, passes_sizes=True)
Taps = list[tuple[Tensor, Tensor]]  # source indices and their weights, for each place on an axis

_CUBIC = -0.75  # the slope of the cubic kernel at distance 1


def _ratio(size: int, count: int, scale: float, align_corners: bool) -> np.float32:
    """The distance in the source between two neighbours of the result."""
    if align_corners:
        return np.float32(size - 1) / np.float32(count - 1) if count > 1 else np.float32(0)
    return np.float32(1 / scale) if scale > 0 else np.float32(size) / np.float32(count)


def _linear_taps(positions: Tensor) -> Taps:
    positions = np.maximum(positions, 0)
    left = np.floor(positions)
    return [(left, 1 - (positions - left)), (left + 1, positions - left)]


def _cubic_taps(positions: Tensor) -> Taps:
    left = np.floor(positions)
    taps = []
    for offset in (-1, 0, 1, 2):
        d = np.abs(positions - left - offset)
        near = ((_CUBIC + 2) * d - (_CUBIC + 3)) * d * d + 1
        far = ((_CUBIC * d - 5 * _CUBIC) * d + 8 * _CUBIC) * d - 4 * _CUBIC
        taps.append((left + offset, near if offset in (0, 1) else far))
    return taps


def _pick(x: Tensor, axis: int, indices: Tensor) -> Tensor:
    inside: Tensor = np.maximum(np.minimum(indices.astype(np.intp), x.shape[axis] - 1), 0)
    return x.take(inside, axis)


def _resize_axis(
    x: Tensor, axis: int, count: int, scale: float, method: str, align_corners: bool, mode: int
) -> Tensor:
    ratio = _ratio(x.shape[axis], count, scale, align_corners)
    if count == 1 and method in ("bilinear", "bicubic"):
        ratio = np.float32(0)  # these two take the first pixel, the others the centre
    places = np.arange(count, dtype=np.float32, like=x)
    positions = ratio * places
    if method == "nearest":
        positions = positions.astype(np.float64)
        return _pick(x, axis, positions + 0.5 if align_corners else positions)
    x = x if x.dtype.kind == "f" else x.astype(np.float32)
    is_cubic = method == "bicubic"
    if is_cubic and not align_corners:  # the one that Paddle computes in float64
        positions = (ratio * (np.arange(count, like=x) + 0.5) - 0.5).astype(x.dtype)
    elif mode == 0 and not align_corners:
        positions = ratio * (places + 0.5) - 0.5
    total = None
    for indices, weights in _cubic_taps(positions) if is_cubic else _linear_taps(positions):
        term = _pick(x, axis, indices)
        term *= weights.reshape(-1, *(1,) * (x.ndim - axis - 1))
        total = term if total is None else np.add(total, term, out=total)
    assert total is not None
    return total


def _scaled(sizes: Shape, scales: Sequence[float]) -> Shape:
    return tuple(
        DYNAMIC if size < 0 else int(size * scale)
        for size, scale in zip(sizes, scales, strict=True)
    )


def _per_axis(scales: Sequence[float], rank: int) -> tuple[float, ...]:
    if min(scales) <= 0:
        raise ValueError(f"scales must be positive, not {list(scales)}")
    return tuple(scales) * rank if len(scales) == 1 else tuple(scales[:rank])


def _scales(
    size_tensor: Tensors | None, scale_tensor: Tensor | None, scale: Doubles, rank: int
) -> tuple[float, ...]:
    """The scale of each axis; 0 where the sizes alone decide."""
    if size_tensor or (scale_tensor is None and not scale):
        return (0.0,) * rank
    return _per_axis(scale if scale_tensor is None else scale_tensor.ravel().tolist(), rank)


def _layout(data_format: str) -> str:
    """Paddle's resizes know the channels as first by this one name, whatever the rank."""
    return "NCHW" if data_format == "NCHW" else "NHWC"


def _infer(methods: dict[int, tuple[str, ...]]) -> Callable[..., TensorType]:
    def infer(x: TensorType, **given: Any) -> TensorType:
        rank = x.rank - 2
        if rank not in methods:
            raise ValueError(f"x must have {' or '.join(str(r + 2) for r in methods)} dimensions")
        require_choice(given["interp_method"], "interp_method", *methods[rank])
        layout = _layout(given["data_format"])
        channels, sizes = image_dims(x, layout, rank)
        if any(given[name] for name in ("out_size", "size_tensor", "scale_tensor")):
            counts = (DYNAMIC,) * rank
        elif given["scale"]:
            if len(given["scale"]) < rank:
                raise ValueError(f"scale must have {rank} elements")
            counts = _scaled(sizes, _per_axis(given["scale"], rank))
        else:
            counts = (given["out_d"], given["out_h"], given["out_w"])[-rank:]
            if min(counts) < 1:
                raise ValueError("neither a size nor a scale is given")
        return image_type(x, layout, channels, counts)

    return infer


def _define_resize(method: str, *ranks: int) -> None:
    """The ops differ only in their name, which `interp_method` repeats."""
    methods = {1: ("linear",), 2: ("nearest", "bilinear", "bicubic"), 3: ("nearest", "trilinear")}
    dtypes = FLOATS | INDICES if method == "nearest" else FLOATS

    @define(
        f"{method}_interp",
        dtypes={"x": dtypes | {"uint8"}, "out_size": {"int32"}},
        infer=_infer({rank: methods[rank] for rank in ranks}),
        device=True,
        host_operands=("out_size", "size_tensor", "scale_tensor"),
    )
    def resize(
        x: Tensor,
        out_size: Tensor | None = None,
        size_tensor: Tensors | None = None,
        scale_tensor: Tensor | None = None,
        *,
        data_format: str = "NCHW",
        out_d: int = 0,
        out_h: int = 0,
        out_w: int = 0,
        scale: Doubles = (),
        interp_method: str = method,
        align_corners: bool = True,
        align_mode: int = 1,
    ) -> Tensor:
        """Resize images by the first that is given of `size_tensor`, `out_size`, `scale_tensor`,
        `scale` and the `out_*` attributes."""
        layout = _layout(data_format)
        y, rank = to_channels_first(x, layout), x.ndim - 2
        counts: Shape = (out_d, out_h, out_w)[-rank:]
        scales = _scales(size_tensor, scale_tensor, scale, rank)
        if size_tensor:
            counts = tuple(int(size.item()) for size in size_tensor)
        else:
            if any(scales):
                counts = _scaled(y.shape[2:], scales)
            if out_size is not None:
                counts = tuple(map(int, out_size.ravel().tolist()))
        if counts != y.shape[2:]:
            for axis in reversed(range(rank)):  # the last is the slowest, so it goes first
                how = (interp_method, align_corners, align_mode)
                y = _resize_axis(y, axis + 2, counts[axis], scales[axis], *how)
        return from_channels_first(y, layout, x)


def _define_gradient(method: str) -> None:
    @define(f"{method}_interp_grad", dtypes={"x": FLOATS}, infer=same_as("x"))
    def resize_grad(
        x: Tensor,
        out_size: Tensor | None,
        size_tensor: Tensors | None,
        scale_tensor: Tensor | None,
        out_grad: Tensor,
        *,
        data_format: str = "NCHW",
        out_d: int = 0,
        out_h: int = 0,
        out_w: int = 0,
        scale: Doubles = (),
        interp_method: str = method,
        align_corners: bool = True,
        align_mode: int = 1,
    ) -> Tensor:
        """The gradient of a resize, which is one matrix for each axis."""
        layout, how = _layout(data_format), (interp_method, align_corners, align_mode)
        dy, sizes = to_channels_first(out_grad, layout), to_channels_first(x, layout).shape[2:]
        scales = _scales(size_tensor, scale_tensor, scale, len(sizes))
        if sizes != dy.shape[2:]:
            for axis, (size, factor) in enumerate(zip(sizes, scales, strict=True), 2):
                matrix = _resize_axis(np.eye(size, dtype=dy.dtype), 0, dy.shape[axis], factor, *how)
                dy = np.moveaxis(np.tensordot(dy, matrix, (axis, 0)), -1, axis)
        return from_channels_first(dy, layout, x)


_define_resize("nearest", 2, 3)
_RANKS = {"linear": (1,), "bilinear": (2,), "bicubic": (2,), "trilinear": (2, 3)}
for _method, _ranks in _RANKS.items():
    _define_resize(_method, *_ranks)
    _define_gradient(_method)
