"""Tensor arrays. At run time one is a list that owns its elements; a gap in it is None."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rewrite.errors import EvaluationError
from rewrite.ir import DYNAMIC, UNDEFINED, TensorArrayType, TensorType, join
from rewrite.ops.common import INDICES, normalize_axis, same_as
from rewrite.ops.definition import CannotInfer, Family
from rewrite.ops.effects import Effects
from rewrite.ops.namespaces import filled, is_on_device
from rewrite.ops.schema import ArrayOperand, DType, IntsOperand, Tensor, Tensors
from rewrite.ops.structure import assign, convert

define = Family("arrays")
UNKNOWN_DIMS = (0,)
_CHANGES_ARRAY = Effects(writes=("array",), shares=("array",))
_LONGEST_GAP = 1 << 24  # a wild index should be an error, not all of the machine's memory


def element_type(array: TensorArrayType) -> TensorType:
    """The type that every element of an array has."""
    if array.shape == UNKNOWN_DIMS or array.dtype == UNDEFINED:
        raise CannotInfer("nothing is known of the array's elements")
    return TensorType(array.dtype, array.shape)


def joined_types(
    element: TensorType, count: int, axis: int, use_stack: bool
) -> tuple[TensorType, TensorType]:
    """The results of `array_to_tensor` for `count` elements, which may be -1."""
    shape = list(element.shape)
    if use_stack:
        shape.insert(normalize_axis(axis, element.rank + 1), count)
    elif not shape:
        raise ValueError("0-d elements can be stacked, but not concatenated")
    else:
        axis = normalize_axis(axis, element.rank)
        shape[axis] = DYNAMIC if DYNAMIC in (count, shape[axis]) else count * shape[axis]
    return element.with_shape(shape), TensorType("int32", (count,))


def _check_index(i: TensorType) -> None:
    if i.size not in (1, None):
        raise ValueError(f"an index has one element, not {i.size}")


def _element(array: list[Any], i: int) -> Tensor:
    if not 0 <= i < len(array):
        raise EvaluationError(f"index {i} is out of range for an array of {len(array)} elements")
    element: Tensor | None = array[i]
    if element is None:
        raise EvaluationError(f"element {i} of the array was never written")
    return element


@define("create_array", infer=lambda dtype: TensorArrayType(dtype), device=True)
def create_array(*, dtype: DType = "float32") -> list[Any]:
    """A new, empty array."""
    return []


@define("create_array_like", infer=same_as("array"))
def create_array_like(array: ArrayOperand, *, val: float = 0.0) -> list[Any]:
    """An array with elements of the same shapes, filled with `val`."""
    return [x if x is None else np.full_like(x, convert(val, x.dtype.name)) for x in array]


@define("assign_array", infer=same_as("array"), device=True)
def assign_array(array: ArrayOperand) -> list[Any]:
    """A copy of an array and of its elements."""
    return list(assign(array))


@define("assign_array_", infer=same_as("array"), effects=Effects(shares=("array",)), device=True)
def assign_array_(array: ArrayOperand) -> list[Any]:
    """The same array under a new name, as a translated program yields it."""
    return array


def _written_type(array: TensorArrayType, x: TensorType, i: TensorType) -> TensorArrayType:
    _check_index(i)
    if UNDEFINED not in (array.dtype, x.dtype) and array.dtype != x.dtype:
        raise ValueError(f"input x is {x.dtype}, but the array holds {array.dtype}")
    written = TensorArrayType(array.dtype if x.dtype == UNDEFINED else x.dtype, x.shape)
    if array.shape == UNKNOWN_DIMS:
        return written
    both = join(written, array.with_dtype(written.dtype))
    return both if isinstance(both, TensorArrayType) else written.with_shape(UNKNOWN_DIMS)


@define(
    "array_write_",
    infer=_written_type,
    dtypes={"i": INDICES},
    effects=_CHANGES_ARRAY,
    device=True,
    host_operands=("i",),
)
def array_write_(array: ArrayOperand, x: Tensor, i: Tensor) -> list[Any]:
    """Copy `x` to position `i`; past the end, the array grows to `i + 1` elements."""
    at = i.item()
    if not 0 <= at <= len(array) + _LONGEST_GAP:
        raise EvaluationError(f"cannot write at index {at} of an array of {len(array)} elements")
    array += [None] * (at + 1 - len(array))
    old = array[at]
    fits = old is not None and old.dtype == x.dtype and old.size >= x.size
    if not (fits and (is_on_device(old) or old.flags.writeable)):
        array[at] = x.copy()
    else:  # Paddle reuses the element's memory, which a loop's initial array shares
        array[at] = old.reshape(-1)[: x.size].reshape(x.shape)
        array[at][...] = x
    return array


def _read_type(array: TensorArrayType, i: TensorType) -> TensorType:
    _check_index(i)
    return element_type(array)


@define("array_read", infer=_read_type, dtypes={"i": INDICES}, device=True, host_operands=("i",))
def array_read(array: ArrayOperand, i: Tensor) -> Tensor:
    """A copy of element `i`."""
    return _element(array, i.item()).copy()


@define("array_length", infer=lambda: TensorType("int64", (1,)), succeeds="always")
def array_length(array: ArrayOperand) -> Tensor:
    """The number of elements that the array has now."""
    return np.array([len(array)], np.int64)


@define(
    "array_pop",
    infer=lambda array: (array, element_type(array)),
    effects=_CHANGES_ARRAY,
    device=True,
)
def array_pop(array: ArrayOperand, *, index: int = -1) -> tuple[list[Any], Tensor]:
    """Remove an element from the array itself, and give the array and that element."""
    at = index + len(array) if -len(array) <= index < 0 else index
    element = _element(array, at).copy()
    del array[at]
    return array, element


@define("slice_array", infer=same_as("array"), device=True)
def slice_array(array: ArrayOperand, starts: IntsOperand, ends: IntsOperand) -> list[Any]:
    """A new array with copies of the elements from `starts` up to `ends`; at least one."""
    start, end = starts[0], ends[0]
    chosen = array[-1:] if (start, end) == (-1, 0) else array[start:end]
    if not chosen:
        raise EvaluationError(f"[{start}:{end}] of an array of {len(array)} elements is empty")
    return assign_array(chosen)


@define("slice_array_dense", infer=element_type, device=True)
def slice_array_dense(array: ArrayOperand, starts: IntsOperand) -> Tensor:
    """A copy of one element; a negative position counts from the end."""
    return _element(array, max(starts[0] + len(array), 0) if starts[0] < 0 else starts[0]).copy()


def _joined_types(array: TensorArrayType, axis: int, use_stack: bool) -> tuple[TensorType, ...]:
    return joined_types(element_type(array), DYNAMIC, axis, use_stack)


@define("array_to_tensor", infer=_joined_types, device=True)
def array_to_tensor(
    array: ArrayOperand, *, axis: int = 0, use_stack: bool = False
) -> tuple[Tensor, Tensor]:
    """Concatenate or stack elements of one shape; also give the size of each along `axis`."""
    if not array:
        raise EvaluationError("an empty array cannot become a tensor")
    elements = [_element(array, i) for i in range(len(array))]
    shape = elements[0].shape
    for element in elements:
        if element.shape != shape:
            raise EvaluationError(
                f"the elements must have one shape, but have {list(shape)} "
                f"and {list(element.shape)}"
            )
    joined = np.stack(elements, axis) if use_stack else np.concatenate(elements, axis)
    size = shape[axis] if -len(shape) <= axis < len(shape) else 0
    return joined, filled((len(elements),), np.int32(size), joined)


def _summed_type(inputs: Sequence[TensorArrayType]) -> TensorArrayType:
    summed = inputs[0]
    for other in inputs[1:]:
        both = join(summed, other)
        summed = both if isinstance(both, TensorArrayType) else summed.with_shape(UNKNOWN_DIMS)
    unknown = any(array.shape == UNKNOWN_DIMS for array in inputs)
    return summed.with_shape(UNKNOWN_DIMS) if unknown else summed


@define("add_n_array", infer=_summed_type)
def add_n_array(inputs: Tensors) -> list[Any]:
    """Add arrays element by element; a missing element counts as zero."""
    sums: list[Any] = [None] * max(map(len, inputs))
    for array in inputs:
        for i, x in enumerate(array):
            if x is not None:
                sums[i] = np.array(x if sums[i] is None else sums[i] + x, order="C")
    return sums
