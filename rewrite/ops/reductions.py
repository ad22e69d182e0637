"""Sums, extremes and norms over axes, and running totals and extremes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rewrite.ir import DYNAMIC, UNDEFINED, TensorType
from rewrite.ops.common import BOOL, FLOATS, INDICES, NUMBERS, normalize_axis
from rewrite.ops.definition import CannotInfer, Family
from rewrite.ops.elementwise import (
    INEXACT,
    WIDE_NUMBERS,
    WIDE_REALS,
    broadcast_type,
    narrowed,
    widened,
)
from rewrite.ops.namespaces import is_on_device, reduce
from rewrite.ops.schema import DType, IntOperand, Ints, IntsOperand, Longs, Tensor
from rewrite.ops.structure import convert

define = Family("reductions", passes_sizes=True, accumulates="elements")
_KnownAxes = Sequence[int | None] | None


def reduced_axes(axis: Sequence[int], rank: int, reduce_all: bool = False) -> tuple[int, ...]:
    """The axes that a reduction removes. Naming none means all."""
    if reduce_all or not axis:
        return tuple(range(rank))
    axes = sorted({normalize_axis(a, rank) for a in axis})
    return tuple(axes) if rank else ()


def reduced_type(
    x: TensorType, axis: _KnownAxes, keepdim: bool, reduce_all: bool = False
) -> TensorType:
    """The type rule of a reduction whose axes may be known only in part."""
    if reduce_all or not x.rank:
        axis = ()
    known = [a for a in axis or () if a is not None]
    if axis is not None and len(known) == len(axis):
        axes = reduced_axes(known, x.rank)
        sizes = (1 if i in axes else n for i, n in enumerate(x.shape) if keepdim or i not in axes)
        return x.with_shape(sizes)
    if keepdim:
        return x.with_shape(1 if size == 1 else DYNAMIC for size in x.shape)
    if axis is None:
        raise CannotInfer("the number of axes to reduce is not known")
    return x.with_shape([DYNAMIC] * (x.rank - len(axis)))


def _reduce(
    ufunc: np.ufunc, x: Tensor, axis: Sequence[int], keepdim: bool, reduce_all: bool = False
) -> Tensor:
    axes, wide = reduced_axes(axis, x.ndim, reduce_all), widened(x)
    return narrowed(reduce(ufunc, wide, axes, keepdim), x)


def _sum_dtype(operand: str, asked: str) -> str:
    if asked != UNDEFINED:
        return asked
    return "int64" if operand in ("bool", "int32") else operand


def infer_sum(x: TensorType, axis: _KnownAxes, dtype: str, keepdim: bool) -> TensorType:
    return reduced_type(x, axis, keepdim).with_dtype(_sum_dtype(x.dtype, dtype))


@define("sum", dtypes=NUMBERS | BOOL, infer=infer_sum, succeeds="any_sizes", device=True)
def reduce_sum(
    x: Tensor, axis: IntsOperand = (), *, dtype: DType = UNDEFINED, keepdim: bool = False
) -> Tensor:
    """The sum, after a cast to `dtype`. By default bool and int32 are summed as int64."""
    if dtype != UNDEFINED or x.dtype.kind != "f":
        x = convert(x, _sum_dtype(x.dtype.name, dtype))
    return narrowed(_total(x, reduced_axes(axis, x.ndim), keepdim), x)


def _total(x: Tensor, axes: tuple[int, ...], keepdim: bool) -> Any:
    """Across rows numpy adds term by term, which in float32 would round worse than Paddle does."""
    wide = widened(x)
    return wide.sum(axes, dtype=np.float64 if wide.dtype == np.float32 else None, keepdims=keepdim)


@define("mean", dtypes=WIDE_NUMBERS | BOOL, infer=reduced_type, succeeds="any_sizes", device=True)
def mean(x: Tensor, axis: IntsOperand = (), *, keepdim: bool = False) -> Tensor:
    """The mean; that of integers is cut off toward zero."""
    axes = reduced_axes(axis, x.ndim)
    total = _total(x, axes, keepdim)
    return narrowed(total / math.prod(x.shape[a] for a in axes), x)


@define("mean_all", dtypes=INEXACT, infer=lambda x: x.with_shape(()))
def mean_all(x: Tensor) -> Tensor:
    """The mean of all elements."""
    return mean(x)


@define("prod", dtypes=WIDE_NUMBERS, infer=reduced_type, succeeds="known_sizes")
def prod(
    x: Tensor, axis: IntsOperand = (), *, keepdim: bool = False, reduce_all: bool = False
) -> Tensor:
    """The product."""
    return _reduce(np.multiply, x, axis, keepdim, reduce_all)


@define("max", dtypes=WIDE_REALS, infer=reduced_type, succeeds="known_sizes", device=True)
def reduce_max(x: Tensor, axis: IntsOperand = (), *, keepdim: bool = False) -> Tensor:
    """The greatest element."""
    return _reduce(np.maximum, x, axis, keepdim)


@define("min", dtypes=WIDE_REALS, infer=reduced_type, succeeds="known_sizes", device=True)
def reduce_min(x: Tensor, axis: IntsOperand = (), *, keepdim: bool = False) -> Tensor:
    """The least element."""
    return _reduce(np.minimum, x, axis, keepdim)


@define("amax", dtypes=WIDE_REALS, infer=reduced_type)
def amax(x: Tensor, *, axis: Longs = (), keepdim: bool = False) -> Tensor:
    """As `max`, with the axes as an attribute."""
    return reduce_max(x, axis, keepdim=keepdim)


@define("amin", dtypes=WIDE_REALS, infer=reduced_type)
def amin(x: Tensor, *, axis: Longs = (), keepdim: bool = False) -> Tensor:
    """As `min`, with the axes as an attribute."""
    return reduce_min(x, axis, keepdim=keepdim)


def _infer_truth(x: TensorType, axis: Longs, keepdim: bool) -> TensorType:
    return reduced_type(x, axis, keepdim).with_dtype("bool")


@define("any", dtypes=WIDE_NUMBERS | BOOL, infer=_infer_truth, succeeds="known_sizes", device=True)
def reduce_any(x: Tensor, *, axis: Longs = (), keepdim: bool = False) -> Tensor:
    """Whether some element is nonzero."""
    return _reduce(np.logical_or, x.astype(bool, copy=False), axis, keepdim)


@define("all", dtypes=WIDE_NUMBERS | BOOL, infer=_infer_truth, succeeds="known_sizes", device=True)
def reduce_all_true(x: Tensor, *, axis: Longs = (), keepdim: bool = False) -> Tensor:
    """Whether every element is nonzero."""
    return _reduce(np.logical_and, x.astype(bool, copy=False), axis, keepdim)


@define("logsumexp", dtypes=FLOATS, infer=reduced_type)
def logsumexp(
    x: Tensor, *, axis: Ints = (), keepdim: bool = False, reduce_all: bool = False
) -> Tensor:
    """log(sum(exp(x))), without overflow."""
    axes, wide = reduced_axes(axis, x.ndim, reduce_all), widened(x)
    peak = wide.max(axes, keepdims=True, initial=-np.inf)
    peak = np.where(np.isfinite(peak), peak, 0)
    out = np.log(np.exp(wide - peak).sum(axes, keepdims=True)) + peak
    return narrowed(out if keepdim else out.squeeze(axes), x)


@define(
    "p_norm",
    dtypes=FLOATS,
    infer=lambda x, axis, keepdim, asvector: reduced_type(x, [axis], keepdim, asvector),
    accumulates="magnitudes",
)
def p_norm(
    x: Tensor,
    *,
    porder: float = 2.0,
    axis: int = -1,
    epsilon: float = 1e-12,
    keepdim: bool = False,
    asvector: bool = False,
) -> Tensor:
    """The vector norm of order `porder` along an axis or, with `asvector`, of all elements."""
    magnitudes = np.abs(widened(x))
    over: dict[str, Any] = {"axis": reduced_axes([axis], x.ndim, asvector), "keepdims": keepdim}
    if porder == 0:
        return narrowed((magnitudes != 0).sum(**over), x)
    if porder == math.inf:
        return narrowed(magnitudes.max(initial=0, **over), x)
    if porder == -math.inf:
        return narrowed(magnitudes.min(initial=math.inf, **over), x)
    return narrowed((magnitudes**porder).sum(**over) ** (1 / porder), x)


@define(
    "frobenius_norm",
    dtypes=FLOATS,
    infer=lambda x, axis, keep_dim, reduce_all: reduced_type(x, axis, keep_dim, reduce_all),
    accumulates="magnitudes",
)
def frobenius_norm(
    x: Tensor, axis: IntsOperand = (), *, keep_dim: bool = False, reduce_all: bool = False
) -> Tensor:
    """The root of the sum of squares."""
    return narrowed(np.sqrt(_reduce(np.add, np.square(widened(x)), axis, keep_dim, reduce_all)), x)


@define(
    "squared_l2_norm", dtypes=FLOATS, infer=lambda x: x.with_shape([1]), accumulates="magnitudes"
)
def squared_l2_norm(x: Tensor) -> Tensor:
    """The sum of all squares, in shape [1]."""
    return narrowed(np.square(widened(x)).sum(), x).reshape(1)


@define("dist", dtypes=FLOATS, infer=lambda x, y: broadcast_type(x, y).with_shape(()))
def dist(x: Tensor, y: Tensor, *, p: float = 2.0) -> Tensor:
    """The norm of order p of x - y."""
    difference = np.asarray(x - y)
    return p_norm(difference, porder=p, asvector=True) if difference.size else narrowed(0, x)


def _accumulate(ufunc: np.ufunc, x: Tensor, axis: int, exclusive: bool, reverse: bool) -> Tensor:
    axis, step = normalize_axis(axis, x.ndim), -1 if reverse else 1
    source = np.atleast_1d(widened(x))
    out = np.empty(source.shape, source.dtype, like=source)
    terms, totals = (array.swapaxes(axis, -1)[..., ::step] for array in (source, out))
    if exclusive:
        totals[..., :1] = ufunc.identity
        terms, totals = terms[..., :-1], totals[..., 1:]
    if is_on_device(x):
        totals[...] = ufunc.accumulate(terms, -1, out.dtype)
    else:
        ufunc.accumulate(terms, -1, out.dtype, totals)
    return narrowed(out.reshape(x.shape), x)


def _infer_running(x: TensorType, axis: int | None, flatten: bool = False) -> TensorType:
    if flatten:
        return x.with_shape([DYNAMIC if x.size is None else x.size])
    normalize_axis(axis or 0, x.rank)
    return x


@define(
    "cumsum", dtypes=NUMBERS, infer=_infer_running, inplace=True, succeeds="any_sizes", device=True
)
def cumsum(
    x: Tensor,
    axis: IntOperand = -1,
    *,
    flatten: bool = False,
    exclusive: bool = False,
    reverse: bool = False,
) -> Tensor:
    """Running sums. `exclusive` leaves each element out of its own sum."""
    exclusive = exclusive and x.size != 1  # Paddle copies a tensor of one element
    return _accumulate(np.add, x.ravel() if flatten else x, axis, exclusive, reverse)


@define("cumprod", dtypes=WIDE_NUMBERS, infer=lambda x, dim: _infer_running(x, dim), inplace=True)
def cumprod(x: Tensor, *, dim: int, exclusive: bool = False, reverse: bool = False) -> Tensor:
    """Running products. `exclusive` leaves each element out of its own product."""
    return _accumulate(np.multiply, x, dim, exclusive, reverse)


@define("logcumsumexp", dtypes=FLOATS, infer=_infer_running)
def logcumsumexp(
    x: Tensor,
    *,
    axis: int = -1,
    flatten: bool = False,
    exclusive: bool = False,
    reverse: bool = False,
) -> Tensor:
    """log(cumsum(exp(x))), without overflow. Paddle has the least finite number for log(0)."""
    if x.size == 1:  # Paddle copies it
        return x.ravel() if flatten else x
    if not (x < np.inf).all():
        raise NotImplementedError("logcumsumexp of NaN or infinity")
    sums = _accumulate(np.logaddexp, widened(x.ravel() if flatten else x), axis, exclusive, reverse)
    return narrowed(np.maximum(sums, np.finfo(sums.dtype).min), x)


def _infer_records(x: TensorType, axis: int, dtype: str) -> tuple[TensorType, TensorType]:
    if dtype not in INDICES:
        raise ValueError(f"dtype is {dtype}, but must be int32 or int64")
    return _infer_running(x, axis), x.with_dtype(dtype)


def _records(ufunc: np.ufunc, x: Tensor, axis: int, dtype: str) -> tuple[Tensor, Tensor]:
    """The extreme so far, and the last position that held it. A NaN beats any number."""
    values = _accumulate(ufunc, x, axis, exclusive=False, reverse=False)
    positions = np.indices(x.shape, dtype, sparse=True)[axis] if x.ndim else np.zeros((), dtype)
    holders = np.where((values == x) | np.isnan(x), positions, 0)
    return values, _accumulate(np.maximum, holders, axis, exclusive=False, reverse=False)


@define("cummax", dtypes=WIDE_REALS, infer=_infer_records, decides="rank")
def cummax(x: Tensor, *, axis: int = -1, dtype: DType = "int64") -> tuple[Tensor, Tensor]:
    """The greatest element so far, and its last position."""
    return _records(np.maximum, x, axis, dtype)


@define("cummin", dtypes=WIDE_REALS, infer=_infer_records, decides="rank")
def cummin(x: Tensor, *, axis: int = -1, dtype: DType = "int64") -> tuple[Tensor, Tensor]:
    """The least element so far, and its last position."""
    return _records(np.minimum, x, axis, dtype)
