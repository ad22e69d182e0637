"""Nearest-neighbour resizes, written as copies.

Paddle's own kernel works out a source position for every element, and 3.3 cannot run it under
oneDNN at all. Copying whole rows is faster, and runs everywhere.
"""

import math
from collections.abc import Sequence

import numpy as np

from rewrite import Builder, Op, Value, op, rule, rule_pass, var
from rewrite.analysis import known_ints
from rewrite.ir import COMBINE

Size = int | Value  # known now, or a 0-d int64 tensor

_FINEST_SCALE = 256  # a multiple of 1/256 times a size is the same in float32 and in float64

_RESIZE = op("nearest_interp", var("x"), scale_tensor=None, interp_method="nearest")


@rule(
    _RESIZE,
    example="""
        %x = data(name="x") : f32[-1,3,-1,-1]
        %y = nearest_interp(%x, scale=[2.0,3.0], align_corners=false)
        fetch(%y)
    """,
)
def nearest_as_tiles(b: Builder, root: Op, x: Value) -> Value | None:
    """Enlarging by whole factors repeats each pixel, and then each row."""
    factors = whole_factors(root)
    if factors is None or not _can_copy(x):
        return b.decline("it does not enlarge floats by whole factors")
    if root.attrs["data_format"] != "NCHW":
        return b.decline("with channels last, oneDNN mixes up the axes of a reshaped image")
    sizes = [size_along(b, x, axis) for axis in range(1, x.rank)]
    # Beside a size that may be 0, a -1 cannot be worked out.
    sizes.insert(0, x.shape[0] if min(x.shape[1:]) > 0 else size_along(b, x, 0))
    for axis, factor in reversed(factors.items()):
        if factor > 1:
            row = _product(b, sizes[axis + 1 :])
            rows = -1 if isinstance(row, int) else _product(b, sizes[: axis + 1])
            x = b.tile(b.reshape(x, [rows, row]), [1, factor])
            sizes[axis] = _product(b, [sizes[axis], factor])
    return b.reshape(x, sizes)


@rule(
    _RESIZE,
    example="""
        %x = data(name="x") : f32[-1,3,-1,-1]
        %y = nearest_interp(%x, out_h=5, out_w=7, align_corners=false)
        fetch(%y)
    """,
)
def nearest_as_selections(b: Builder, root: Op, x: Value) -> Value | None:
    """Any other nearest-neighbour resize selects columns, and then rows."""
    if not _can_copy(x):
        return b.decline("only float32 and float64 of a known rank are rewritten")
    axes, scales = _image_axes(root), _scales(root)
    if scales and (doubt := _doubt(root, scales)):
        return b.decline(doubt)
    sizes = [size_along(b, x, axis) for axis in axes]
    counts = _counts(b, root, sizes, scales)
    steps = list(zip(axes, sizes, counts, scales or [None] * len(axes), strict=True))
    shrinking = [step for step in steps if _shrinks(*step[1:])]
    # The last axis is the slowest to select from, so it goes when the tensor is smallest.
    for axis, size, count, scale in (*shrinking, *steps[::-1]):
        if axis in axes:
            axes.remove(axis)
            sources = _sources(b, size, count, scale, root.attrs["align_corners"])
            x = b.index_select(x, sources, axis=axis)
    return x


def _can_copy(x: Value) -> bool:
    return x.trusted and x.dtype in ("float32", "float64") and 0 not in x.shape


def _image_axes(resize: Op) -> list[int]:
    first = 2 if resize.attrs["data_format"] == "NCHW" else 1
    return list(range(first, first + resize.operand(0).rank - 2))


def _scales(resize: Op) -> tuple[float, ...]:
    """The scale of each axis; none if a list of sizes overrides them."""
    is_overridden = resize.operands[2] is not None
    return () if is_overridden else resize.attrs["scale"][: resize.operand(0).rank - 2]


def whole_factors(resize: Op) -> dict[int, int] | None:
    """The factor for each axis, if a nearest resize just repeats every pixel."""
    axes, scales = _image_axes(resize), _scales(resize)
    if resize.attrs["align_corners"] or (scales and resize.operands[1] is not None):
        return None
    if not scales:
        sizes = [resize.operand(0).shape[axis] for axis in axes]
        counts = _known_counts(resize)
        scales = tuple((n or 0) / size for n, size in zip(counts, sizes, strict=True) if size > 0)
    # Paddle multiplies by 1/factor in float32. Where that was rounded down, it picks too early.
    exact = [f for f in scales if f >= 1 and f % 1 == 0 and float(np.float32(1 / f)) * f >= 1]
    return dict(zip(axes, map(int, exact), strict=True)) if len(exact) == len(axes) else None


def resized_sizes(b: Builder, resize: Op) -> list[tuple[Size, Size]] | None:
    """Each axis's size before and after a resize, if those alone say how it samples that axis."""
    scales = _scales(resize)
    if scales and (resize.operands[1] is not None or any(scale % 1 for scale in scales)):
        return None
    sizes = [size_along(b, resize.operand(0), axis) for axis in _image_axes(resize)]
    return list(zip(sizes, _counts(b, resize, sizes, scales), strict=True))


def _doubt(resize: Op, scales: Sequence[float]) -> str | None:
    """Why these scales do not settle which pixels Paddle picks."""
    if resize.operands[1] is not None:
        return "it has both a size and a scale"
    if min(scales) >= 1 and 1 < max(scales) < 2:
        sizes = (resize.operand(0).shape[axis] for axis in _image_axes(resize))
        if all(size < 0 or int(size * f) == size for size, f in zip(sizes, scales, strict=True)):
            return "Paddle ignores a scale that leaves all sizes as they are"
    for axis, scale in zip(_image_axes(resize), scales, strict=True):
        size = resize.operand(0).shape[axis]
        agree = size > 0 and int(size * scale) == int(np.float32(size) * np.float32(scale))
        if not agree and scale * _FINEST_SCALE % 1:
            return "Paddle's releases round the scaled size differently"
    return None


def _known_counts(resize: Op) -> tuple[int | None, ...]:
    """The sizes of the result's image, for a resize without scales."""
    rank = resize.operand(0).rank - 2
    listed = resize.operands[2] or resize.operands[1]
    if listed is None:
        return tuple(resize.attrs[name] for name in ("out_d", "out_h", "out_w")[-rank:])
    known = known_ints(listed)
    return known if known is not None and len(known) == rank else (None,) * rank


def _counts(b: Builder, resize: Op, sizes: list[Size], scales: Sequence[float]) -> list[Size]:
    if scales:
        return [_scaled(b, size, scale) for size, scale in zip(sizes, scales, strict=True)]
    known = _known_counts(resize)
    return [_given_count(b, resize, i) if n is None else n for i, n in enumerate(known)]


def _given_count(b: Builder, resize: Op, i: int) -> Value:
    members = resize.operands[2]
    if members is None:
        count = _element(b, resize.operand(1), i)
    elif members.op is not None and members.op.name == COMBINE:
        count = members.op.operand(i)
    else:
        count = b.create("builtin.split", [members]).results[i]
    count = b.reshape(count, []) if count.rank else count
    return count if count.dtype == "int64" else b.cast(count, dtype="int64")


def _shrinks(size: Size, count: Size, scale: float | None) -> bool:
    if scale is not None:
        return scale < 1
    return isinstance(size, int) and isinstance(count, int) and count < size


def _sources(b: Builder, size: Size, count: Size, scale: float | None, corners: bool) -> Value:
    """The source index of each place on an axis, with the very roundings of Paddle's kernel.

    That works in float32. Here each step is in float64 and then rounded, which gives the same and
    keeps it from oneDNN, under which the float32 form went wrong when resizes shared sizes.
    """
    length, places = _as_double(b, size), _as_double(b, count)
    if corners:
        ratio = b.divide(b.subtract(length, 1), b.maximum(b.subtract(places, 1), 1))
    else:
        ratio = b.divide(length, places) if scale is None else _as_double(b, 1 / scale)
    steps = b.arange(_as_double(b, 0), places, _as_double(b, 1), dtype="float64")
    positions = _rounded(b, b.multiply(steps, _rounded(b, ratio)))
    return b.cast(b.add(positions, 0.5) if corners else positions, dtype="int64")


def _rounded(b: Builder, x: Value) -> Value:
    return b.cast(b.cast(x, dtype="float32"), dtype="float64")


def size_along(b: Builder, x: Value, axis: int) -> Size:
    """The size of an axis, as a number if it is known."""
    return x.shape[axis] if x.shape[axis] >= 0 else _element(b, b.shape64(x), axis)


def _element(b: Builder, sizes: Value, i: int) -> Value:
    return b.slice(sizes, [i], [i + 1], axes=[0], infer_flags=[1], decrease_axis=[0])


def _product(b: Builder, sizes: Sequence[Size]) -> Size:
    known = math.prod(size for size in sizes if isinstance(size, int))
    unknown = [size for size in sizes if isinstance(size, Value)]
    if not unknown:
        return known
    product = unknown[0] if known == 1 else b.scale(unknown[0], known)
    for size in unknown[1:]:
        product = b.multiply(product, size)
    return product


def _scaled(b: Builder, size: Size, scale: float) -> Size:
    if isinstance(size, int):
        return int(size * scale)
    return b.cast(b.scale(b.cast(size, dtype="float64"), scale), dtype="int64")


def _as_double(b: Builder, number: float | Value) -> Value:
    if isinstance(number, Value):
        return b.cast(number, dtype="float64")
    return b.constant(number, "float64")


copy_nearest = rule_pass(
    "copy-nearest",
    *(nearest_as_tiles, nearest_as_selections),
    summary="Write nearest-neighbour resizes as copies, which are faster and run under oneDNN.",
)
