"""Ops that make a tensor from sizes and numbers that may be known only at run time."""

import math
from typing import Annotated

import numpy as np

from rewrite.ir import DYNAMIC, UNDEFINED, Place, Shape, TensorType, numpy_dtype
from rewrite.ops.common import REALS
from rewrite.ops.definition import Family
from rewrite.ops.dimensions import PartialInts, as_sizes
from rewrite.ops.effects import Effects
from rewrite.ops.namespaces import filled
from rewrite.ops.schema import (
    DType,
    FloatOperand,
    IntOperand,
    Ints,
    IntsOperand,
    Kind,
    Passed,
    Scalar,
    Tensor,
)
from rewrite.ops.structure import CPU, UNSET, convert

define = Family("creation")
DoubleOperand = Annotated[float, Passed(Kind.SCALAR, "float64")]
_SHAPE_OF_X = Effects(shape_only=("x",))


def _like(x: TensorType, dtype: str) -> TensorType:
    return x if dtype == UNDEFINED else x.with_dtype(dtype)


def _of_shape(shape: PartialInts | None, dtype: str) -> TensorType:
    return TensorType(dtype, as_sizes(shape, "shape"))


def _of_sizes(dtype: str, *sizes: float | None) -> TensorType:
    return _of_shape(tuple(None if size is None else int(size) for size in sizes), dtype)


@define(
    "full_like", infer=_like, effects=_SHAPE_OF_X, passes_sizes=True, succeeds="always", device=True
)
def full_like(
    x: Tensor, value: FloatOperand, *, dtype: DType = UNDEFINED, place: Place = UNSET
) -> Tensor:
    """One value in the shape of x and, unless `dtype` is given, in its dtype."""
    return filled(x.shape, convert(value, x.dtype.name if dtype == UNDEFINED else dtype), place)


def _batch_like(
    input: TensorType, shape: Shape, dtype: str, input_dim_idx: int, output_dim_idx: int
) -> TensorType:
    sizes = list(shape)
    sizes[output_dim_idx] = input.shape[input_dim_idx]
    return TensorType(dtype, tuple(sizes))


@define("full_batch_size_like", infer=_batch_like, effects=Effects(shape_only=("input",)))
def full_batch_size_like(
    input: Tensor,
    *,
    shape: Ints,
    dtype: DType = "float32",
    value: Scalar = 0.0,
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    place: Place = CPU,
) -> Tensor:
    """One value in `shape`, with one size taken from the input; if that is empty, all sizes."""
    sizes = list(shape)
    sizes[output_dim_idx] = input.shape[input_dim_idx]
    return np.full(input.shape if 0 in sizes else sizes, convert(value, dtype))


@define("full_with_tensor", infer=_of_shape, device=True)
def full_with_tensor(value: Tensor, shape: IntsOperand, *, dtype: DType = "float32") -> Tensor:
    """The one element of `value`, repeated."""
    element = convert(value.reshape(()), dtype)
    out = np.empty(shape, element.dtype, like=value)
    out[...] = element
    return out


@define("empty", infer=_of_shape)
def empty(shape: IntsOperand, *, dtype: DType = "float32", place: Place = CPU) -> Tensor:
    """A tensor whose contents Paddle leaves open. Ours are zeros, so that runs repeat."""
    return np.zeros(shape, numpy_dtype(dtype))


@define("empty_like", infer=_like, effects=_SHAPE_OF_X)
def empty_like(x: Tensor, *, dtype: DType = UNDEFINED, place: Place = UNSET) -> Tensor:
    """`empty` in the shape of x."""
    return full_like(x, 0, dtype=dtype)


def _count_steps(start: float, end: float, step: float, dtype: str) -> int:
    """Paddle counts in the dtype of the result, whose rounding can add or drop an element."""
    first, last, stride = (convert(number, dtype)[()] for number in (start, end, step))
    if stride == 0:
        raise ValueError(f"the step must not be 0, but {step} is as {dtype}")
    if stride.dtype.kind in "iu":
        return len(range(int(first), int(last), int(stride)))
    return max(math.ceil((last - first) / stride), 0)


def _progression(start: float, step: float, count: int, dtype: str, place: Place) -> Tensor:
    """Add the step again and again, which rounds as Paddle does."""
    terms = filled((count,), convert(step, dtype), place)
    terms[:1] = convert(start, dtype)[()]
    return terms.cumsum(dtype=terms.dtype)


def _ranged(start: float | None, end: float | None, step: float | None, dtype: str) -> TensorType:
    if start is None or end is None or step is None:
        return TensorType(dtype, (DYNAMIC,))
    return TensorType(dtype, (_count_steps(start, end, step, dtype),))


@define("arange", infer=_ranged, sensitive=("start", "end", "step"), device=True)
def arange(
    start: DoubleOperand,
    end: DoubleOperand,
    step: DoubleOperand = 1,
    *,
    dtype: DType = "float64",
    place: Place = CPU,
) -> Tensor:
    """Numbers from `start` in equal steps, short of `end`."""
    return _progression(start, step, _count_steps(start, end, step, dtype), dtype, place)


def _count_through(start: float, end: float, step: float) -> int:
    if step == 0 or (end - start) * step < 0:
        raise ValueError(f"steps of {step} do not lead from {start} to {end}")
    return int((end - start) / step + 1)


@define("range_v2", infer=lambda dtype: TensorType(dtype, (DYNAMIC,)), since=3)
def range_v2(
    start: DoubleOperand,
    end: DoubleOperand,
    step: DoubleOperand = 1,
    *,
    dtype: DType = "float64",
    place: Place = CPU,
) -> Tensor:
    """Numbers from `start` in equal steps, up to and with `end`."""
    count = _count_through(*convert((start, end, step), dtype))
    return _progression(start, step, count, dtype, place)


@define("linspace", infer=lambda number, dtype: _of_sizes(dtype, number))
def linspace(
    start: DoubleOperand,
    stop: DoubleOperand,
    number: IntOperand,
    *,
    dtype: DType = "float32",
    place: Place = CPU,
) -> Tensor:
    """So many evenly spaced numbers, with both ends."""
    first, last = convert((start, stop), dtype).astype(np.float64)
    step, places = (last - first) / max(number - 1, 1), np.arange(number)
    # Each half is measured from its own end, which decides how integers round.
    from_start = places < max(number // 2, 1)
    return convert(np.where(from_start, first + step * places, last - step * places[::-1]), dtype)


def _eye_type(num_rows: int | None, num_columns: int | None, dtype: str) -> TensorType:
    return _of_sizes(dtype, num_rows, num_rows if num_columns == -1 else num_columns)


@define("eye", infer=_eye_type)
def eye(
    num_rows: FloatOperand,
    num_columns: FloatOperand = -1,
    *,
    dtype: DType = "float32",
    place: Place = UNSET,
) -> Tensor:
    """Ones on the diagonal and zeros elsewhere; square if `num_columns` is -1."""
    columns = num_rows if num_columns == -1 else num_columns
    return np.eye(int(num_rows), int(columns), dtype=numpy_dtype(dtype))


def _mask_type(x: TensorType, max_len: int | None, out_dtype: str) -> TensorType:
    length = DYNAMIC if max_len is None or max_len < 0 else int(max_len)
    return TensorType(out_dtype, (*x.shape, length))


@define("sequence_mask", infer=_mask_type, dtypes=REALS)
def sequence_mask(x: Tensor, max_len: IntOperand = -1, *, out_dtype: DType = "int64") -> Tensor:
    """For each length in x, that many ones and then zeros; a negative `max_len` is the longest."""
    length = int(x.max(initial=0) if max_len < 0 else max_len)
    return np.less(np.arange(length), x[..., None]).astype(numpy_dtype(out_dtype))
