"""Ops that give the same elements another shape, order of axes or dtype, and that read a shape."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rewrite.ir import DYNAMIC, Shape, TensorType, numpy_dtype
from rewrite.ops.common import ALL, COMPLEX, normalize_axis, same_as
from rewrite.ops.definition import CannotInfer, Family, Kernel
from rewrite.ops.dimensions import PartialInts, of_known_length, product, quotient, without_axes
from rewrite.ops.effects import Effects
from rewrite.ops.schema import DType, Ints, IntsOperand, Longs, Tensor

define = Family("shapes", passes_sizes=True)
_SHARES_X = Effects(shares=("x",))
_REAL_PARTS = {"complex64": "float32", "complex128": "float64"}
_COMPLEX_OF = {part: whole for whole, part in _REAL_PARTS.items()}


def _define_reshaping(
    name: str, infer: Callable[..., Any], **traits: Any
) -> Callable[[Kernel], Kernel]:
    """Define a view op and its in-place variant, which shares the operand and writes nothing."""
    variant = define(f"{name}_", infer=infer, dtypes=ALL, view=True, effects=_SHARES_X, device=True)
    pure = define(name, infer=infer, dtypes=ALL, view=True, reshapes=True, device=True, **traits)
    return lambda kernel: pure(variant(kernel))


@define(
    "cast",
    infer=lambda x, dtype: x.with_dtype(dtype),
    dtypes=ALL,
    elementwise=True,
    sensitive=lambda attrs: () if "float" in attrs["dtype"] else ("x",),
    decides="threshold",
    device=True,
)
def cast(x: Tensor, *, dtype: DType) -> Tensor:
    """Convert as C++ does: fractions are cut off, and imaginary parts dropped."""
    target = numpy_dtype(dtype)
    return (x.real if x.dtype.kind == "c" and target.kind not in "cb" else x).astype(target)


@define(
    "shape",
    infer=lambda input: TensorType("int32", (input.rank,)),
    effects=Effects(shape_only=("input",)),
    succeeds="always",
)
def shape32(input: Tensor) -> Tensor:
    """The dimensions, as int32."""
    return np.array(input.shape, np.int32)


@define(
    "shape64",
    infer=lambda input: TensorType("int64", (input.rank,)),
    effects=Effects(shape_only=("input",)),
    succeeds="always",
)
def shape64(input: Tensor) -> Tensor:
    """The dimensions, as int64."""
    return np.array(input.shape, np.int64)


@define(
    "numel",
    infer=lambda: TensorType("int64", ()),
    effects=Effects(shape_only=("x",)),
    succeeds="always",
)
def numel(x: Tensor) -> Tensor:
    """The number of elements."""
    return np.array(x.size, np.int64)


@define("is_empty", infer=lambda: TensorType("bool", ()), effects=Effects(shape_only=("x",)))
def is_empty(x: Tensor) -> Tensor:
    """Whether there are no elements."""
    return np.array(x.size == 0)


def _transposed(x: TensorType, perm: Ints) -> TensorType:
    axes = [normalize_axis(axis, x.rank) for axis in perm]
    if sorted(axes) != list(range(x.rank)):
        raise ValueError(f"perm {list(perm)} does not name each of the {x.rank} axes once")
    return x.with_shape(x.shape[axis] for axis in axes)


@define(
    "transpose",
    infer=_transposed,
    dtypes=ALL,
    view=True,
    succeeds="any_sizes",
    permutes=True,
    device=True,
)
def transpose(x: Tensor, *, perm: Ints) -> Tensor:
    """Axis i of the result is axis `perm[i]` of x."""
    return x.transpose(perm)


def _resolve_shape(old: Shape, wanted: PartialInts) -> Shape:
    """Work out the 0s and the -1 of a reshape. For an empty tensor, a 0 is just a size."""
    if wanted.count(-1) > 1 or any(size is not None and size < -1 for size in wanted):
        raise ValueError(f"the shape {list(wanted)} may have one -1 and no other negative size")
    new = [DYNAMIC if size is None else size for size in wanted]
    if 0 not in old:
        for axis, size in enumerate(wanted[: len(old)]):
            if size == 0:  # it stays 0 if the tensor turns out to be empty
                new[axis] = DYNAMIC if DYNAMIC in old else old[axis]
    if new.count(DYNAMIC) == 1 and DYNAMIC not in old and not (0 in old and None in wanted):
        whole, rest = (math.prod(size for size in sizes if size > 0) for sizes in (old, new))
        if new.count(0) > old.count(0):
            raise ValueError(f"the -1 in {list(wanted)} is ambiguous for the shape {list(old)}")
        new[new.index(DYNAMIC)] = quotient(whole, rest) if new.count(0) == old.count(0) else 0
    if DYNAMIC not in (product(old), product(new)) and product(old) != product(new):
        raise ValueError(f"the shape {list(old)} cannot become {list(wanted)}")
    return tuple(new)


def _reshaped(x: TensorType, shape: PartialInts | None) -> TensorType:
    return x.with_shape(_resolve_shape(x.shape, of_known_length(shape, "shape")))


@_define_reshaping("reshape", _reshaped, succeeds="known_sizes")
def reshape(x: Tensor, shape: IntsOperand) -> Tensor:
    """The same elements in order. A 0 copies the dimension at its place; one -1 takes the rest."""
    is_plain = x.size and 0 not in shape and min(shape, default=0) >= -1
    return x.reshape(shape if is_plain else _resolve_shape(x.shape, shape))


@define(
    "view_shape",
    infer=lambda input, dims: _reshaped(input, dims),
    dtypes=ALL,
    effects=Effects(shares=("input",)),
    view=True,
    reshapes=True,
    device=True,
)
def view_shape(input: Tensor, *, dims: Longs = ()) -> Tensor:
    """A reshape that shares memory in a saved program too.

    This is its eager meaning: Paddle 3.3's Executor leaves the result in the shape of the input.
    """
    return reshape(input, dims)


def _flat_shape(shape: Shape, start_axis: int, stop_axis: int) -> Shape:
    start, stop = normalize_axis(start_axis, len(shape)), normalize_axis(stop_axis, len(shape))
    if start > stop:
        raise ValueError(f"start_axis {start_axis} comes after stop_axis {stop_axis}")
    return (*shape[:start], product(shape[start : stop + 1]), *shape[stop + 1 :])


@_define_reshaping(
    "flatten",
    lambda x, start_axis, stop_axis: x.with_shape(_flat_shape(x.shape, start_axis, stop_axis)),
    succeeds="any_sizes",
)
def flatten(x: Tensor, *, start_axis: int = 1, stop_axis: int = 1) -> Tensor:
    """Merge the axes from `start_axis` to `stop_axis`, both included."""
    return x.reshape(_flat_shape(x.shape, start_axis, stop_axis))


def _squeezed_shape(shape: Shape, axes: Sequence[int]) -> Shape:
    named = [normalize_axis(axis, len(shape)) for axis in axes] or range(len(shape))
    if shape and any(shape[axis] == DYNAMIC for axis in named):
        raise CannotInfer("squeeze keeps a dynamic dimension unless it turns out to be 1")
    return without_axes(shape, [axis for axis in named if shape and shape[axis] == 1])


def _known_axes(axes: PartialInts | None) -> list[int]:
    if axes is None or None in axes:
        raise CannotInfer("the axes are known only at run time")
    return [axis for axis in axes if axis is not None]


@_define_reshaping(
    "squeeze",
    lambda x, axis: x.with_shape(_squeezed_shape(x.shape, _known_axes(axis))),
    succeeds="known_sizes",
)
def squeeze(x: Tensor, axis: IntsOperand = ()) -> Tensor:
    """Drop those of the axes whose size is 1; with no axis, all such."""
    return x.reshape(_squeezed_shape(x.shape, axis))


def _unsqueezed_shape(shape: Shape, axes: Sequence[int]) -> Shape:
    sizes = list(shape)
    for axis in axes:
        sizes.insert(normalize_axis(axis, len(sizes) + 1), 1)
    return tuple(sizes)


def _unsqueezed(x: TensorType, axis: PartialInts | None) -> TensorType:
    if axis is not None and None in axis:
        return x.with_shape([DYNAMIC] * (x.rank + len(axis)))
    return x.with_shape(_unsqueezed_shape(x.shape, _known_axes(axis)))


@_define_reshaping("unsqueeze", _unsqueezed, succeeds="any_sizes")
def unsqueeze(x: Tensor, axis: IntsOperand = ()) -> Tensor:
    """Insert axes of size 1, one after the other."""
    return x.reshape(_unsqueezed_shape(x.shape, axis))


@define("share_data", infer=same_as("x"), effects=_SHARES_X, view=True, reshapes=True, device=True)
def share_data(x: Tensor) -> Tensor:
    """Another name for the same memory."""
    return x.view()


@define("share_data_", infer=same_as("x"), effects=_SHARES_X, view=True, reshapes=True, device=True)
def share_data_(x: Tensor) -> Tensor:
    """What `detach` saves: another name for the same memory. It writes nothing."""
    return x.view()


@define("memcpy", infer=same_as("x"))
@define("memcpy_d2h", infer=same_as("x"))
@define("memcpy_h2d", infer=same_as("x"))
def memcpy(x: Tensor, *, dst_place_type: int) -> Tensor:
    """A copy on another device."""
    return x.copy()


def _part_type(x: TensorType) -> TensorType:
    return x.with_dtype(_REAL_PARTS[x.dtype])


@define("real", infer=_part_type, dtypes=COMPLEX, elementwise=True, view=True)
def real(x: Tensor) -> Tensor:
    """The real parts."""
    return x.real


@define("imag", infer=_part_type, dtypes=COMPLEX, elementwise=True, view=True)
def imag(x: Tensor) -> Tensor:
    """The imaginary parts."""
    return x.imag


@define(
    "as_real", infer=lambda x: _part_type(x).with_shape((*x.shape, 2)), dtypes=COMPLEX, view=True
)
def as_real(x: Tensor) -> Tensor:
    """The real and imaginary parts, along a new last axis."""
    return x[..., None].view(x.real.dtype)


def _paired(x: TensorType) -> TensorType:
    if x.shape[-1:] not in ((2,), (DYNAMIC,)):
        raise ValueError("the last dimension must be 2")
    return TensorType(_COMPLEX_OF[x.dtype], x.shape[:-1])


@define("as_complex", infer=_paired, dtypes=_COMPLEX_OF.keys(), view=True)
def as_complex(x: Tensor) -> Tensor:
    """Read the last axis, of size 2, as real and imaginary parts."""
    dtype = _paired(TensorType(x.dtype.name, x.shape)).dtype
    adjacent = x if x.strides[-1] == x.itemsize else x.copy()
    return adjacent.view(dtype)[..., 0]
