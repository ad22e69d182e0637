"""Ops that choose or find elements by a mask or by their values."""

import numpy as np

from rewrite.ir import DYNAMIC, TensorType
from rewrite.ops.common import ALL, BOOL, REALS, broadcast_shapes, common_dtype, normalize_axis
from rewrite.ops.definition import Family
from rewrite.ops.dimensions import common_shape, replace_axis
from rewrite.ops.effects import overwrites
from rewrite.ops.schema import DType, Ints, Tensor

define = Family("selection")


def _chosen(condition: TensorType, x: TensorType, y: TensorType) -> TensorType:
    common_dtype(x, y)
    return x.with_shape(common_shape(condition.shape, x.shape, y.shape))


@define("where", infer=_chosen, dtypes={"condition": BOOL, "x": ALL}, elementwise=True, device=True)
def where(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """x where the condition holds, y elsewhere. Nothing broadcasts."""
    if not condition.shape == x.shape == y.shape:
        common_shape(condition.shape, x.shape, y.shape)
    return np.where(condition, x, y)


# Unlike other in-place ops, this one overwrites its second operand.
define(
    "where_",
    infer=_chosen,
    dtypes={"condition": BOOL, "x": ALL},
    effects=overwrites("x"),
    elementwise=True,
    device=True,
)(where)


def _filled(x: TensorType, mask: TensorType, value: TensorType) -> TensorType:
    common_dtype(x, value)
    return x.with_shape(broadcast_shapes(x.shape, mask.shape))


@define(
    "masked_fill",
    infer=_filled,
    dtypes={"x": ALL, "mask": BOOL},
    inplace=True,
    since=2,
    scatters=True,
)
def masked_fill(x: Tensor, mask: Tensor, value: Tensor) -> Tensor:
    """`value` where the mask holds, x elsewhere."""
    shape = np.broadcast_shapes(x.shape, mask.shape)
    filling = value.reshape(()) if value.size == 1 else np.broadcast_to(value, shape)
    return np.where(mask, filling, x)


def _masked(x: TensorType, mask: TensorType) -> TensorType:
    broadcast_shapes(x.shape, mask.shape)
    return x.with_shape((DYNAMIC,))


@define("masked_select", infer=_masked, dtypes={"x": ALL, "mask": BOOL})
def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    """The elements where the mask holds, as a vector."""
    x, mask = np.broadcast_arrays(x, mask)
    return np.asarray(x[mask])


@define(
    "nonzero", infer=lambda condition: TensorType("int64", (DYNAMIC, condition.rank)), dtypes=ALL
)
def nonzero(condition: Tensor) -> Tensor:
    """The coordinates of each element that is not zero, one in a row."""
    return np.argwhere(condition).astype(np.int64, order="C")


def _distinct(x: TensorType, axis: Ints, dtype: str) -> tuple[TensorType, ...]:
    shape = replace_axis(x.shape, normalize_axis(axis[0], x.rank), DYNAMIC) if axis else (DYNAMIC,)
    return x.with_shape(shape), *[TensorType(dtype, (DYNAMIC,))] * 3


@define("unique", infer=_distinct, dtypes=REALS)
def unique(
    x: Tensor,
    *,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: Ints = (),
    dtype: DType = "int64",
    is_sorted: bool = True,  # Paddle accepts False only for a vector
) -> tuple[Tensor, ...]:
    """The distinct elements or slices, where each first occurs, which each input is, and counts.

    Paddle sorts them whatever `is_sorted` says.
    """
    rows = x.swapaxes(0, axis[0]) if axis else x.ravel()  # slices are compared in this order
    out, first, inverse, counts = np.unique(rows, True, True, True, 0, equal_nan=False)
    lists = (each.ravel().astype(dtype) for each in (first, inverse, counts))
    return out.swapaxes(0, axis[0]) if axis else out, *lists


def _runs(x: TensorType, axis: Ints, dtype: str) -> tuple[TensorType, ...]:
    return _distinct(x, axis, dtype)[:3]


@define("unique_consecutive", infer=_runs, dtypes=REALS)
def unique_consecutive(
    x: Tensor,
    *,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: Ints = (),
    dtype: DType = "int64",
) -> tuple[Tensor, Tensor, Tensor]:
    """One of each run of equal elements or slices, the run of each input, and their lengths."""
    if not x.size or np.isnan(x).any():
        raise NotImplementedError("the runs of a tensor that is empty or holds NaN")
    rows = x.swapaxes(0, axis[0]) if axis else x.ravel()
    starts = np.ones(len(rows), bool)
    starts[1:] = (rows[1:] != rows[:-1]).any(tuple(range(1, rows.ndim)))
    out = rows[starts].swapaxes(0, axis[0]) if axis else rows[starts]
    counts = np.diff(np.flatnonzero(starts), append=len(rows))
    return out, (starts.cumsum() - 1).astype(dtype), counts.astype(dtype)
