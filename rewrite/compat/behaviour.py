"""Ops that two releases of Paddle both take, but compute differently."""

from collections.abc import Callable, Iterator

import numpy as np

from rewrite.ir import Op, TensorType
from rewrite.ops.versions import RELEASES

_DOUBLE_SCALES = 4  # the version from which a resize multiplies its sizes in float64
_USUAL_SIZES = np.arange(1, 4097)


def _always(op: Op) -> bool:
    return True


def _may_give_one_pixel(op: Op) -> bool:
    is_centred = op.attrs.get("align_mode") == 0 and not op.attrs.get("align_corners")
    sizes = [op.result.shape[axis] for axis in _image_axes(op)]
    return is_centred and op.attrs.get("interp_method") != "bilinear" and 1 in sizes


def _reduces_oddly(op: Op) -> bool:
    reduce = op.attrs.get("reduce")
    return reduce == "mean" or (reduce != "assign" and not op.attrs.get("include_self", True))


# op -> (the version that changed it, when that shows, what changed)
_CHANGED: dict[str, tuple[int, Callable[[Op], bool], str]] = {
    "round": (2, _always, "a half goes to the even neighbour, not away from 0"),
    "hardshrink": (2, _always, "a value equal to the threshold is kept"),
    **dict.fromkeys(
        ("clip_grad", "max_grad", "maximum_grad"), (2, _always, "a tie gets another gradient")
    ),
    "grid_sample": (3, lambda op: op.attrs.get("mode") == "nearest", "nearest picks other pixels"),
    "put_along_axis": (4, _reduces_oddly, "mean and include_self=false give other results"),
    **dict.fromkeys(
        ("linear_interp", "trilinear_interp"),
        (4, _may_give_one_pixel, "a result of one pixel is taken from the centre"),
    ),
}


def changed_behaviour(op: Op, written: int, version: int) -> str | None:
    """Why the op may give other results once it is converted from one version to another."""
    name = op.short_name.removesuffix("_")
    if name in _CHANGED:
        since, shows, what = _CHANGED[name]
        if (written < since) != (version < since) and shows(op):
            return f"{name} changed in Paddle {RELEASES[since]}: {what}"
    for size, single, double in _scales(op, written, version):
        if size < 0 and len(odd := _disagreements(single, double, _USUAL_SIZES)):
            return f"{_rounds(op, double)} for some sizes, such as {odd[0]}"
        is_nearest = op.attrs.get("interp_method") == "nearest" and not op.attrs["align_corners"]
        if is_nearest and np.float32(1 / single) != np.float32(1 / double):
            return f"{_rounds(op, double)}, and may pick other pixels"
    return None


def changed_size(op: Op, written: int, version: int) -> str | None:
    """Why a resize is sure to give another size once it is converted."""
    for size, single, double in _scales(op, written, version):
        if size > 0 and len(_disagreements(single, double, np.array([size]))):
            return f"{_rounds(op, double)}, and gives another size for {size}"
    return None


def widened_scale(scale: float) -> float:
    """The float64 for a float32 scale. As it is, 0.7 would turn 10 pixels into 6 and not 7."""
    if not 0 < scale < np.inf or not len(_disagreements(scale, scale, _USUAL_SIZES)):
        return scale
    return float(str(np.float32(scale)))


def _rounds(op: Op, scale: float) -> str:
    return f"{op.short_name} rounds the scale {scale} otherwise since Paddle 3.3"


def _scales(op: Op, written: int, version: int) -> Iterator[tuple[int, float, float]]:
    """Each size that a resize scales, with the scale before 3.3 and since, if it crosses that."""
    crosses = (written < _DOUBLE_SCALES) != (version < _DOUBLE_SCALES)
    if not (crosses and op.name.endswith("_interp")) or any(op.operands[1:]):
        return
    for axis, scale in zip(_image_axes(op), op.attrs.get("scale", ()), strict=False):
        if 1e-30 < scale < 1e30:
            double = widened_scale(scale) if written < version else scale
            yield op.operand(0).shape[axis], float(np.float32(scale)), double


def _disagreements(single: float, double: float, sizes: np.ndarray) -> np.ndarray:
    differ = np.floor(sizes.astype(np.float32) * np.float32(single)) != np.floor(sizes * double)
    return np.compress(differ, sizes)


def _image_axes(resize: Op) -> range:
    x = resize.operands[0] if resize.operands else None
    rank = x.rank if x is not None and isinstance(x.type, TensorType) else 0
    return range(2, rank) if resize.attrs.get("data_format") == "NCHW" else range(1, rank - 1)
