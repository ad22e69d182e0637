"""Ops that read or overwrite a regular part of a tensor."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rewrite.ir import DYNAMIC, Shape, TensorType
from rewrite.ops.common import ALL, REALS, common_dtype, normalize_axis, same_as
from rewrite.ops.definition import Family
from rewrite.ops.dimensions import PartialInts, without_axes
from rewrite.ops.effects import Effects, overwrites
from rewrite.ops.namespaces import as_tensor, filled
from rewrite.ops.schema import FloatOperand, Ints, IntsOperand, Longs, Scalars, Tensor
from rewrite.ops.structure import convert, listed

define = Family("slicing", dtypes=ALL, passes_sizes=True)
_ALL = slice(None)


def _region(
    rank: int, axes: Ints, starts: Sequence[int], ends: Sequence[int], steps: Sequence[int]
) -> tuple[Any, ...]:
    """The numpy index of a strided region. Its final `...` keeps a 0-d result a view."""
    if not len(axes) == len(starts) == len(ends) == len(steps):
        raise ValueError(f"each of the axes {list(axes)} needs one start, one end and one step")
    index = [_ALL] * rank
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        index[axis] = slice(start, end, step)
    return (*index, ...)


def _region_shape(shape: Shape, axes: Ints, *bounds: PartialInts | None) -> Shape:
    """The shape of a region, from what is known of its starts, ends and steps."""
    known = [(None,) * len(axes) if values is None else values for values in bounds]
    if any(len(values) != len(axes) for values in known):
        raise ValueError(f"each of the axes {list(axes)} needs one start, one end and one step")
    sizes = list(shape)
    for axis, *interval in zip(axes, *known, strict=True):
        size = shape[normalize_axis(axis, len(shape))]
        start, end, step = interval
        if start is not None and end is not None and step == 1 and 0 <= end <= start:
            size = 0
        # Other known bounds say nothing of a dynamic axis: they are clipped to its size.
        is_known = size != DYNAMIC and None not in interval
        sizes[axis] = len(range(size)[slice(*interval)]) if is_known else size and DYNAMIC
    return tuple(sizes)


def _sliced(
    input: TensorType,
    starts: PartialInts | None,
    ends: PartialInts | None,
    axes: Longs,
    decrease_axis: Longs,
) -> TensorType:
    shape = _region_shape(input.shape, axes, starts, ends, (1,) * len(axes))
    dropped = [normalize_axis(axis, input.rank) for axis in decrease_axis]
    return input.with_shape(without_axes(shape, dropped))


@define("slice", infer=_sliced, view=True, succeeds="known_sizes", device=True)
def slice_(
    input: Tensor,
    starts: IntsOperand,
    ends: IntsOperand,
    *,
    axes: Longs,
    infer_flags: Longs = (),
    decrease_axis: Longs = (),
) -> Tensor:
    """`input[start:end]` along each of the axes; those in `decrease_axis` are then dropped."""
    if decrease_axis and -1 in starts:  # `x[i]` is saved as i:i+1, also when i turns out to be -1
        ends = tuple(
            input.shape[axis] if (start, end) == (-1, 0) and axis in decrease_axis else end
            for axis, start, end in zip(axes, starts, ends, strict=True)
        )
    part = input[_region(input.ndim, axes, starts, ends, (1,) * len(axes))]
    return _decreased(part, decrease_axis) if decrease_axis else part


def _decreased(part: Tensor, axes: Longs) -> Tensor:
    for axis in axes:
        if part.shape[axis] != 1:
            raise IndexError(f"the index for axis {axis} picks {part.shape[axis]} elements, not 1")
    return part.squeeze(tuple(axes))


@define(
    "strided_slice",
    infer=lambda x, starts, ends, strides, axes: x.with_shape(
        _region_shape(x.shape, axes, starts, ends, strides)
    ),
    view=True,
    device=True,
)
def strided_slice(
    x: Tensor, starts: IntsOperand, ends: IntsOperand, strides: IntsOperand, *, axes: Ints
) -> Tensor:
    """`x[start:end:stride]` along each of the axes."""
    return as_tensor(x[_region(x.ndim, axes, starts, ends, strides)])


def _assigned(x: TensorType, values: TensorType) -> TensorType:
    common_dtype(x, values)
    return x


@define("set_value_with_tensor", infer=_assigned, inplace=True, scatters=True, device=True)
def set_value_with_tensor(
    x: Tensor,
    values: Tensor,
    starts: IntsOperand,
    ends: IntsOperand,
    steps: IntsOperand,
    *,
    axes: Longs,
    decrease_axes: Longs = (),
    none_axes: Longs = (),
) -> Tensor:
    """`x[start:end:step] = values`; the region drops `decrease_axes` and gains `none_axes`."""
    out = x.copy()
    region = out[_region(x.ndim, axes, starts, ends, steps)]
    if region.size:
        new_axes = _new_axes(x.ndim, none_axes, decrease_axes)
        np.expand_dims(_decreased(region, decrease_axes), new_axes)[...] = values
    return out


def _new_axes(rank: int, none_axes: Longs, decrease_axes: Longs) -> list[int]:
    """Where the new axes end up. Each of `none_axes` names the axis of x that it goes before."""
    return [
        earlier + min(axis, rank) - sum(dropped < axis for dropped in decrease_axes)
        for earlier, axis in enumerate(none_axes)
    ]


@define("set_value", infer=same_as("x"), inplace=True, scatters=True, device=True)
def set_value(
    x: Tensor,
    starts: IntsOperand,
    ends: IntsOperand,
    steps: IntsOperand,
    *,
    axes: Longs,
    decrease_axes: Longs = (),
    none_axes: Longs = (),
    shape: Longs = (1,),
    values: Scalars,
) -> Tensor:
    """Like `set_value_with_tensor`, for values that are listed in the program."""
    tensor = listed(values, x.dtype.name, shape, x)
    return set_value_with_tensor(
        x, tensor, starts, ends, steps, axes=axes, decrease_axes=decrease_axes, none_axes=none_axes
    )


@define("fill_", infer=same_as("x"), effects=overwrites("x"), device=True)
@define("fill", infer=same_as("x"), effects=Effects(shape_only=("x",)))
def fill(x: Tensor, value: FloatOperand = 0) -> Tensor:
    """Set every element to one value."""
    return filled(x.shape, convert(value, x.dtype.name), x)


def _cropped(x: TensorType, shape: PartialInts | None) -> TensorType:
    sizes = (None,) * x.rank if shape is None else shape
    if len(sizes) != x.rank:
        raise ValueError(f"the shape {list(sizes)} must have {x.rank} dimensions")
    return x.with_shape(DYNAMIC if size is None else size for size in sizes)


@define("crop", infer=_cropped, dtypes=REALS)
def crop(x: Tensor, shape: IntsOperand, offsets: IntsOperand) -> Tensor:
    """The part of that shape which starts at the offsets; a size of -1 reaches to the end."""
    index: list[Any] = []
    for whole, size, start in zip(x.shape, shape, offsets, strict=True):
        end = whole if size == -1 else start + size
        if not 0 <= start <= end <= whole:
            raise ValueError(f"{list(shape)} at {list(offsets)} is not a part of {list(x.shape)}")
        index.append(slice(start, end))
    return x[*index, ...]
