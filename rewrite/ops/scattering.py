"""Ops that write to the places that a tensor of indices names."""

from collections.abc import Sequence

import numpy as np

from rewrite.ir import TensorType
from rewrite.ops.common import ALL, BOOL, INDICES, common_dtype, normalize_axis
from rewrite.ops.definition import Family
from rewrite.ops.dimensions import check_rank, common_shape, forward_axis, replace_axis
from rewrite.ops.indexing import along_axis, coordinates, gathered_nd_shape, index_list_shape
from rewrite.ops.schema import Tensor, Tensors

define = Family("scattering", scatters=True)
_INDEXED = {"x": ALL, "index": INDICES}
_REDUCTIONS: dict[str, np.ufunc] = {
    "add": np.add,
    "mean": np.add,
    "mul": np.multiply,
    "multiply": np.multiply,
    "amax": np.maximum,
    "amin": np.minimum,
}


def _updated(x: TensorType, updates: TensorType) -> TensorType:
    common_dtype(x, updates)
    return x


@define("scatter", infer=_updated, dtypes=_INDEXED, inplace=True)
def scatter(x: Tensor, index: Tensor, updates: Tensor, *, overwrite: bool = True) -> Tensor:
    """Replace the listed rows: by the last update for each, or else by the sum of its updates."""
    out, rows = x.copy(), index.reshape(index_list_shape(index.shape))
    updates = updates[: len(rows)] if rows.ndim else updates
    common_shape(updates.shape, rows.shape + x.shape[1:])
    out[rows] = updates if overwrite else 0
    if not overwrite:
        np.add.at(out, rows, updates)
    return out


@define("scatter_nd_add", infer=_updated, dtypes=_INDEXED)
def scatter_nd_add(x: Tensor, index: Tensor, updates: Tensor) -> Tensor:
    """Add each update to the slice at its coordinates, which lie along the last axis of `index`."""
    common_shape(updates.shape, gathered_nd_shape(x.shape, index.shape))
    if index.shape[-1] == 0:
        return np.asarray(x + updates.sum(tuple(range(index.ndim - 1)), x.dtype))
    out = x.copy()
    np.add.at(out, coordinates(index), updates)
    return out


def _added(x: TensorType, index: TensorType, add_value: TensorType, axis: int) -> TensorType:
    check_rank(index.shape, 1)
    common_shape(replace_axis(x.shape, normalize_axis(axis, x.rank), *index.shape), add_value.shape)
    return _updated(x, add_value)


@define("index_add", infer=_added, dtypes=_INDEXED, inplace=True)
def index_add(x: Tensor, index: Tensor, add_value: Tensor, *, axis: int = 0) -> Tensor:
    """Add each slice of `add_value` along an axis to the slice of x that `index` names."""
    out = x.copy()
    np.add.at(out.swapaxes(0, axis), index, add_value.swapaxes(0, axis))
    return out


def _put(x: TensorType, indices: Sequence[TensorType], value: TensorType) -> TensorType:
    if len(indices) > x.rank:
        raise ValueError(f"{len(indices)} indices are too many for rank {x.rank}")
    return _updated(x, value)


@define("index_put", infer=_put, dtypes={"x": ALL, "indices": INDICES | BOOL}, inplace=True)
def index_put(x: Tensor, indices: Tensors, value: Tensor, *, accumulate: bool = False) -> Tensor:
    """`x[indices] = value` as in numpy; with `accumulate`, every value is added."""
    out = x.copy()
    if accumulate:
        np.add.at(out, tuple(indices), value)
    else:
        out[tuple(indices)] = value
    return out


def _put_along(
    arr: TensorType, indices: TensorType, values: TensorType, axis: int, reduce: str
) -> TensorType:
    if reduce != "assign" and reduce not in _REDUCTIONS:
        raise ValueError(f"reduce must be assign or one of {', '.join(_REDUCTIONS)}: {reduce!r}")
    check_rank(indices.shape, arr.rank)
    forward_axis(axis, arr.rank)
    return _updated(arr, values)


@define("put_along_axis", infer=_put_along, dtypes={"arr": ALL, "indices": INDICES}, inplace=True)
def put_along_axis(
    arr: Tensor,
    indices: Tensor,
    values: Tensor,
    *,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
) -> Tensor:
    """Write where `take_along_axis` reads, or reduce all the values that meet in a place."""
    out, places = arr.copy(), along_axis(indices, axis)
    values = values[tuple(map(slice, indices.shape))]
    if reduce == "assign":
        out[places] = values
        return out
    reduction = _REDUCTIONS[reduce]
    if not include_self:  # a maximum or minimum may start from any of its values
        out[places] = values if reduction.identity is None else reduction.identity
    reduction.at(out, places, values)
    if reduce == "mean":
        counts = np.full(arr.shape, int(include_self))
        np.add.at(counts, places, 1)
        divide = np.floor_divide if arr.dtype.kind in "iu" else np.divide
        out[places] = divide(out[places], counts[places])
    return out
