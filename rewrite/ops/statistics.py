"""Medians, spreads and counts.

Among equal elements, positions follow the rule of `sorting`. Where `median` gives NaN, Paddle
leaves the position open, and ours is that of the first NaN.
"""

import math

import numpy as np

from rewrite.ir import DYNAMIC, UNDEFINED, TensorType
from rewrite.ops.common import BOOL, FLOATS, INDICES, NUMBERS
from rewrite.ops.definition import Family
from rewrite.ops.dimensions import check_rank, common_shape
from rewrite.ops.elementwise import WIDE_REALS, narrowed, widened
from rewrite.ops.images import require_choice
from rewrite.ops.reductions import infer_sum, reduce_sum, reduced_axes, reduced_type
from rewrite.ops.schema import Double, DType, IntArray, IntOperand, Long, Longs, Tensor

define = Family("statistics")


def _require_elements(x: Tensor) -> None:
    """Paddle's results for an empty tensor have other dtypes or shapes than it declares."""
    if not x.size:
        raise NotImplementedError("statistics of an empty tensor")


def _infer_median(
    x: TensorType, axis: IntArray, keepdim: bool, mode: str
) -> tuple[TensorType, TensorType]:
    require_choice(mode, "mode", "avg", "min")
    out = reduced_type(x, axis, keepdim)
    return out, TensorType("int64", (*out.shape, 2) if mode == "avg" else out.shape)


def _median(
    x: Tensor, axis: IntArray, keepdim: bool, mode: str, skips_nan: bool
) -> tuple[Tensor, Tensor]:
    _require_elements(x)
    out, places = _infer_median(TensorType(x.dtype.name, x.shape), axis, keepdim, mode)
    axes = reduced_axes(axis, x.ndim)
    rows = np.moveaxis(widened(x), axes, range(-len(axes), 0)).reshape(math.prod(out.shape), -1)
    is_nan = np.isnan(rows)
    counts = (~is_nan).sum(1, keepdims=True)
    middle = np.hstack([(counts - 1) // 2, counts // 2])
    positions = np.take_along_axis(np.argsort(rows, kind="stable"), middle, 1)
    if not skips_nan:
        positions = np.where(counts < rows.shape[1], is_nan.argmax(1, keepdims=True), positions)
    values, upper = np.take_along_axis(rows, positions, 1).T
    if mode == "avg":
        values = np.where(counts[:, 0] % 2, values, _halved(values + upper))
    if skips_nan:  # Paddle marks a row of NaN with -1, unless all rows are such
        positions = np.where(counts, positions, -1 if counts.any() else [0, 1])
    positions = positions if mode == "avg" else positions[:, 0]
    return narrowed(values, x).reshape(out.shape), positions.reshape(places.shape)


def _halved(x: Tensor) -> Tensor:
    """Half of an integer is cut off toward zero."""
    return (x + (x < 0)) // 2 if x.dtype.kind == "i" else x / 2


@define("median", dtypes=WIDE_REALS, infer=_infer_median, since=3, decides="unstable_rank")
def median(
    x: Tensor, *, axis: IntArray = (), keepdim: bool = True, mode: str = "avg"
) -> tuple[Tensor, Tensor]:
    """The mean of the two middle elements or the lesser one, and their positions. NaN spreads."""
    return _median(x, axis, keepdim, mode, skips_nan=False)


@define("nanmedian", dtypes=WIDE_REALS, infer=_infer_median, decides="unstable_rank")
def nanmedian(
    x: Tensor, *, axis: IntArray = (), keepdim: bool = True, mode: str = "avg"
) -> tuple[Tensor, Tensor]:
    """As `median`, of the elements that are not NaN."""
    return _median(x, axis, keepdim, mode, skips_nan=True)


def _infer_mode(x: TensorType, axis: int, keepdim: bool) -> tuple[TensorType, TensorType]:
    out = reduced_type(x, [axis], keepdim)
    return out, out.with_dtype("int64")


@define("mode", dtypes=WIDE_REALS, infer=_infer_mode, decides="unstable_rank")
def most_frequent(x: Tensor, *, axis: int = -1, keepdim: bool = False) -> tuple[Tensor, Tensor]:
    """The least of the most frequent elements, and its last position."""
    if not x.ndim:
        return x, np.zeros((), np.int64)
    rows = x.swapaxes(axis, -1)
    order, ranks = np.argsort(widened(rows), kind="stable"), np.arange(rows.shape[-1])
    ordered = np.take_along_axis(rows, order, -1)
    run_starts = np.where(ordered != np.roll(ordered, 1, -1), ranks, 0)
    run_lengths = ranks - np.maximum.accumulate(run_starts, -1)
    last = np.take_along_axis(order, run_lengths.argmax(-1, keepdims=True), -1).swapaxes(axis, -1)
    values = np.take_along_axis(x, last, axis)
    return (values, last) if keepdim else (values.squeeze(axis), last.squeeze(axis))


@define("nansum", dtypes=NUMBERS | BOOL, infer=infer_sum, since=4)
def nansum(
    x: Tensor, *, axis: IntArray = (), dtype: DType = UNDEFINED, keepdim: bool = False
) -> Tensor:
    """As `sum`, with NaN taken for 0."""
    _require_elements(x)
    return reduce_sum(narrowed(np.where(np.isnan(x), 0, x), x), axis, dtype=dtype, keepdim=keepdim)


@define("var", dtypes=FLOATS, infer=reduced_type, since=4)
def var(
    x: Tensor,
    *,
    axis: Longs = (),
    keepdim: bool = False,
    unbiased: bool = True,
    correction: Double = 1.0,
) -> Tensor:
    """The sum of squared deviations from the mean, over their number less `correction`."""
    axes, wide = reduced_axes(axis, x.ndim), widened(x)
    count = math.prod(x.shape[a] for a in axes)
    if count <= max(correction, 0):
        raise NotImplementedError("a variance with no degrees of freedom")
    deviations = wide - wide.sum(axes, keepdims=True) / count
    squares = np.square(deviations).sum(axes, keepdims=keepdim)
    return narrowed(squares / (count - correction), x)


@define("std", dtypes=FLOATS, infer=reduced_type, since=4)
def std(
    x: Tensor,
    *,
    axis: Longs = (),
    keepdim: bool = False,
    unbiased: bool = True,
    correction: Double = 1.0,
) -> Tensor:
    """The root of `var`."""
    return narrowed(np.sqrt(var(widened(x), axis=axis, keepdim=keepdim, correction=correction)), x)


def _infer_bincount(x: TensorType, weights: TensorType | None) -> TensorType:
    check_rank(x.shape, 1)
    if weights is None:
        return TensorType("int64", (DYNAMIC,))
    common_shape(x.shape, weights.shape)
    return TensorType("float32" if weights.dtype == "float32" else "float64", (DYNAMIC,))


@define("bincount", dtypes={"x": INDICES, "weights": WIDE_REALS}, infer=_infer_bincount)
def bincount(x: Tensor, weights: Tensor | None = None, minlength: IntOperand = 0) -> Tensor:
    """How often each number from 0 up occurs, or the sum of its weights."""
    _require_elements(x)
    counts = np.bincount(x, weights, int(minlength))
    if weights is None:
        return counts.astype(np.int64)
    return counts.astype(np.float32 if weights.dtype == np.float32 else np.float64)


def _infer_histogram(weight: TensorType | None, bins: int, density: bool) -> TensorType:
    if bins < 1:
        raise ValueError(f"bins is {bins}, but must be at least 1")
    return TensorType("float32" if density or weight is not None else "int64", (bins,))


@define("histogram", dtypes=WIDE_REALS, infer=_infer_histogram)
def histogram(
    input: Tensor,
    weight: Tensor | None = None,
    *,
    bins: Long = 100,
    min: float = 0.0,
    max: float = 0.0,
    density: bool = False,
) -> Tensor:
    """Counts in equal bins from min to max or, if those are equal, over all the elements."""
    dtype = np.float32 if density or weight is not None else np.int64
    _require_elements(input)
    low, high = np.array([min, max], np.float32).astype(input.dtype)
    if low == high:
        low, high = input.min(), input.max()
    if low == high:
        low, high = low - 1, high + 1
    if not -np.inf < low < high < np.inf:
        raise ValueError(f"the range from {low} to {high} cannot be cut into bins")
    inside = (input >= low) & (input <= high)
    scaled = (input[inside].astype(np.int64 if input.dtype.kind == "i" else low.dtype) - low) * bins
    places = scaled // (high - low) if input.dtype.kind == "i" else scaled / (high - low)
    weights = None if weight is None else weight[inside]
    counts = np.bincount(places.astype(np.intp).clip(max=bins - 1), weights, bins)
    return (counts / (counts.sum() * (high - low) / bins) if density else counts).astype(dtype)
