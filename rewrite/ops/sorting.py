"""The ops that order elements and return their positions.

Sorting puts NaN last and keeps ties in order, where Paddle leaves their order to the C++ library.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rewrite.ir import DYNAMIC, TensorType
from rewrite.ops.common import INDICES, REALS, common_dtype, normalize_axis
from rewrite.ops.definition import Family
from rewrite.ops.elementwise import WIDE_REALS, widened
from rewrite.ops.namespaces import as_tensor, is_on_device
from rewrite.ops.reductions import reduced_type
from rewrite.ops.schema import DType, IntOperand, Long, LongOperand, Tensor

define = Family("sorting", dtypes=WIDE_REALS, costly=True, passes_sizes=True)
_LONG_ROW = 512  # from here on, selecting before sorting pays for a Python loop over the rows


def _infer_position(
    x: TensorType, axis: int | None, keepdims: bool, flatten: bool, dtype: str
) -> TensorType:
    if dtype not in INDICES:
        raise ValueError(f"dtype is {dtype}, but must be int32 or int64")
    return reduced_type(x, [axis], keepdims, flatten).with_dtype(dtype)


def _finds_nan(x: Tensor, found: Tensor, axis: int | None) -> bool:
    at = x.flat[found] if axis is None else np.take_along_axis(x, found, axis)
    return bool(np.isnan(at).any())


def _define_position(name: str, find: Callable[..., Any], worst: float, summary: str) -> None:
    def kernel(
        x: Tensor,
        axis: LongOperand = -1,
        *,
        keepdims: bool = False,
        flatten: bool = False,
        dtype: DType = "int64",
    ) -> Tensor:
        along = None if flatten or not x.ndim else axis
        x = widened(x)
        found = as_tensor(find(x, along, keepdims=True))
        # numpy stops at a NaN, while Paddle passes over it. To ask the device would make it wait.
        if x.dtype.kind == "f" and (is_on_device(x) or _finds_nan(x, found, along)):
            found = as_tensor(find(np.where(np.isnan(x), worst, x), along, keepdims=True))
        return (found if keepdims else found.squeeze(along)).astype(dtype, copy=False)

    kernel.__name__, kernel.__doc__ = name, summary
    define(name, dtypes=REALS, infer=_infer_position, decides="rank", device=True)(kernel)


_define_position("argmax", np.argmax, -np.inf, "The position of the first greatest element.")
_define_position("argmin", np.argmin, np.inf, "The position of the first least element.")


def _order(rows: Tensor, descending: bool) -> Tensor:
    """The positions that sort the last axis; tied elements keep their order."""
    if not descending:
        return np.argsort(rows, kind="stable")
    from_end = np.argsort(rows[..., ::-1], kind="stable")[..., ::-1]
    return as_tensor(rows.shape[-1] - 1 - from_end)


def _first_in_order(rows: Tensor, count: int, descending: bool) -> Tensor:
    """The first `count` of `_order`, without sorting the whole of a long row."""
    length = rows.shape[-1]
    if length < _LONG_ROW or not 0 < count < length // 2 or is_on_device(rows):
        return _order(rows, descending)[..., :count]
    out = np.empty((*rows.shape[:-1], count), np.int64)
    place = length - count if descending else count - 1
    for index in np.ndindex(rows.shape[:-1]):
        row = rows[index]
        bound = np.partition(row, place)[place]
        candidates = np.flatnonzero(~(row < bound if descending else row > bound))
        out[index] = candidates[_order(row[candidates], descending)[:count]]
    return out


def _sorted_prefix(
    x: Tensor, axis: int, count: int | None, descending: bool
) -> tuple[Tensor, Tensor]:
    """The first `count` elements in order along an axis, or all, with their positions."""
    axis = normalize_axis(axis, x.ndim)
    rows = np.atleast_1d(x).swapaxes(axis, -1)
    count = rows.shape[-1] if count is None else count
    _check_count(count, rows.shape[-1])
    if not x.ndim:
        return x, np.zeros((), np.int64, like=x)
    order = _first_in_order(widened(rows), count, descending)
    return np.take_along_axis(rows, order, -1).swapaxes(axis, -1), order.swapaxes(axis, -1)


def _check_count(k: int, length: int) -> None:
    if k < 0 or k > length != DYNAMIC:
        raise ValueError(f"k is {k}, but the axis has {length} elements")


def _with_positions(values: TensorType) -> tuple[TensorType, TensorType]:
    return values, values.with_dtype("int64")


def _infer_argsort(x: TensorType, axis: int) -> tuple[TensorType, TensorType]:
    normalize_axis(axis, x.rank)
    return _with_positions(x)


@define("argsort", dtypes=REALS, infer=_infer_argsort, decides="unstable_rank", device=True)
def argsort(
    x: Tensor, *, axis: int = -1, descending: bool = False, stable: bool = False
) -> tuple[Tensor, Tensor]:
    """The sorted elements and where they came from. Ties always keep their order."""
    return _sorted_prefix(x, axis, None, descending)


def _infer_topk(x: TensorType, k: int | None, axis: int) -> tuple[TensorType, TensorType]:
    axis = normalize_axis(axis, x.rank)
    if k is not None:
        _check_count(k, x.shape[axis] if x.rank else 1)
    count = DYNAMIC if k is None else int(k)
    return _with_positions(x.with_shape(count if i == axis else n for i, n in enumerate(x.shape)))


@define("topk", infer=_infer_topk, decides="unstable_rank", device=True)
def topk(
    x: Tensor, k: IntOperand = 1, *, axis: int = -1, largest: bool = True, sorted: bool = True
) -> tuple[Tensor, Tensor]:
    """The k greatest or least elements, always in order, and their positions."""
    return _sorted_prefix(x, axis, int(k), largest)


def _infer_kthvalue(
    x: TensorType, k: int, axis: int, keepdim: bool
) -> tuple[TensorType, TensorType]:
    if k < 1:
        raise ValueError(f"k is {k}, but counts from 1")
    return _with_positions(reduced_type(_infer_topk(x, k, axis)[0], [axis], keepdim))


@define("kthvalue", infer=_infer_kthvalue, decides="unstable_rank")
def kthvalue(
    x: Tensor, *, k: Long = 1, axis: int = -1, keepdim: bool = False
) -> tuple[Tensor, Tensor]:
    """The k-th least element, counting from 1, and its position."""
    values, positions = _sorted_prefix(x, axis, k, descending=False)
    if not x.ndim:
        return values, positions
    last: Any = [k - 1] if keepdim else k - 1
    return values.take(last, axis), positions.take(last, axis)


def _infer_searchsorted(
    sorted_sequence: TensorType, values: TensorType, out_int32: bool
) -> TensorType:
    common_dtype(sorted_sequence, values)
    if not sorted_sequence.rank or sorted_sequence.rank not in (1, values.rank):
        raise ValueError("the sequence must have rank 1, or that of the values")
    return values.with_dtype("int32" if out_int32 else "int64")


@define("searchsorted", infer=_infer_searchsorted)
def searchsorted(
    sorted_sequence: Tensor, values: Tensor, *, out_int32: bool = False, right: bool = False
) -> Tensor:
    """Where each value would go into the sorted last axis, before its equals or after them."""
    out = np.empty(values.shape, np.int32 if out_int32 else np.int64)
    for row in np.ndindex(sorted_sequence.shape[:-1]):
        out[row] = np.searchsorted(sorted_sequence[row], values[row], "right" if right else "left")
    return out
