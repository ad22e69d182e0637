"""Ops that read the elements that a tensor of indices names."""

from typing import Any

import numpy as np

from rewrite.ir import DYNAMIC, Shape, TensorType
from rewrite.ops.common import ALL, INDICES, common_dtype, normalize_axis
from rewrite.ops.definition import CannotInfer, Family
from rewrite.ops.dimensions import as_sizes, check_rank, common_shape, forward_axis, replace_axis
from rewrite.ops.namespaces import as_tensor, is_on_device
from rewrite.ops.schema import IntOperand, Long, Tensor

define = Family("indexing")
_INDEXED = {"x": ALL, "index": INDICES}


def _check_indices(index: Tensor, size: int, least: int = 0) -> None:
    """Refuse indices outside an axis. By default, -1 is not the last element."""
    is_stray = (index < least) | (index >= size)
    if is_stray.any().item():
        stray = index.ravel()[is_stray.ravel()][0].item()
        raise IndexError(f"index {stray} is not in the range [{least}, {size})")


def _checked(index: Tensor, size: int) -> Tensor:
    """numpy refuses an index that is out of range, but CuPy would wrap it around."""
    if is_on_device(index):
        _check_indices(index, size, -size)
    return index


def index_list_shape(shape: Shape) -> Shape:
    """The shape of indices that are 0-d, a vector or a column, without the column's last axis."""
    if shape[1:] not in ((), (1,), (DYNAMIC,)):
        raise ValueError(f"the indices must be a list, but have the shape {list(shape)}")
    return shape[:1]


def _gathered(x: TensorType, index: TensorType, axis: int | None) -> TensorType:
    count = index_list_shape(index.shape)
    if axis is None:
        return x.with_shape([DYNAMIC] * (x.rank - 1 + len(count)))
    return x.with_shape(replace_axis(x.shape, normalize_axis(int(axis), x.rank), *count))


@define("gather", infer=_gathered, dtypes=_INDEXED, passes_sizes=True, device=True)
def gather(x: Tensor, index: Tensor, axis: IntOperand = 0) -> Tensor:
    """The slices along an axis that `index` lists; a 0-d index drops the axis."""
    listed = index.reshape(index_list_shape(index.shape))
    x = np.atleast_1d(x)
    return as_tensor(x.take(_checked(listed, x.shape[int(axis)]), int(axis)))


def _selected(x: TensorType, index: TensorType, axis: int) -> TensorType:
    check_rank(index.shape, 1, 2)
    return _gathered(x, index, axis)


@define("index_select", infer=_selected, dtypes=_INDEXED, passes_sizes=True, device=True)
def index_select(x: Tensor, index: Tensor, *, axis: int = 0) -> Tensor:
    """The slices along an axis that `index` lists."""
    return gather(x, index, axis)


def coordinates(index: Tensor) -> tuple[Tensor, ...]:
    """The numpy index for coordinates that lie along the last axis."""
    return tuple(index[..., i] for i in range(index.shape[-1]))


def gathered_nd_shape(shape: Shape, index: Shape) -> Shape:
    if not index or index[-1] > len(shape):
        raise ValueError(f"indices of shape {list(index)} are no coordinates in {list(shape)}")
    if index[-1] == DYNAMIC:
        raise CannotInfer("the number of coordinates is known only at run time")
    return index[:-1] + shape[index[-1] :]


@define(
    "gather_nd",
    infer=lambda x, index: x.with_shape(gathered_nd_shape(x.shape, index.shape)),
    dtypes=_INDEXED,
    device=True,
)
def gather_nd(x: Tensor, index: Tensor) -> Tensor:
    """The slices at the coordinates that lie along the last axis of `index`."""
    gathered_nd_shape(x.shape, index.shape)
    if index.shape[-1] == 0:
        return np.broadcast_to(x, index.shape[:-1] + x.shape).copy()
    return as_tensor(x[tuple(map(_checked, coordinates(index), x.shape))])


def _sampled(x: TensorType, index: TensorType) -> TensorType:
    check_rank(x.shape, 2)
    return x.with_shape(common_shape((x.shape[0], DYNAMIC), index.shape))


@define("index_sample", infer=_sampled, dtypes=_INDEXED)
def index_sample(x: Tensor, index: Tensor) -> Tensor:
    """From each row of a matrix, the elements that the same row of `index` lists."""
    common_shape(x.shape[:1], index.shape[:1])
    _check_indices(index, x.shape[1])
    return np.take_along_axis(x, index, 1)


def along_axis(indices: Tensor, axis: int) -> tuple[Any, ...]:
    """The numpy index that takes `axis` from `indices`, and the rest from each index's place."""
    places: list[Any] = list(np.indices(indices.shape, sparse=True))
    places[axis] = indices
    return tuple(places)


def _taken(arr: TensorType, indices: TensorType, axis: int) -> TensorType:
    check_rank(indices.shape, arr.rank)
    forward_axis(axis, arr.rank)
    return arr.with_shape(indices.shape)


@define("take_along_axis", infer=_taken, dtypes={"arr": ALL, "indices": INDICES})
def take_along_axis(arr: Tensor, indices: Tensor, *, axis: int) -> Tensor:
    """For each index, the element at the index's own place but for `axis`. Nothing broadcasts."""
    return np.asarray(arr[along_axis(indices, axis)])


def _embedded(x: TensorType, weight: TensorType) -> TensorType:
    check_rank(weight.shape, 2)
    return weight.with_shape((*x.shape, weight.shape[1]))


@define(
    "embedding",
    infer=_embedded,
    dtypes={"x": INDICES, "weight": ALL},
    passes_sizes=True,
    device=True,
)
def embedding(x: Tensor, weight: Tensor, *, padding_idx: Long = -1, sparse: bool = False) -> Tensor:
    """The row of `weight` for each id in x; zeros for the id `padding_idx`, unless that is -1."""
    if padding_idx == -1:
        _check_indices(x, len(weight))
        return weight.take(x, 0)
    is_padding = x == padding_idx
    rows = embedding(np.where(is_padding, 0, x), weight)
    rows[is_padding] = 0
    return rows


@define(
    "one_hot",
    infer=lambda x, num_classes: TensorType(
        "float32", x.shape + as_sizes((num_classes and int(num_classes),), "num_classes")
    ),
    dtypes=INDICES,
    device=True,
)
def one_hot(x: Tensor, num_classes: IntOperand) -> Tensor:
    """Along a new last axis, 1 at each index and 0 elsewhere."""
    _check_indices(x, int(num_classes))
    return np.equal(x[..., None], np.arange(int(num_classes), like=x)).astype(np.float32)


def _traced_back(ids: TensorType, parents: TensorType) -> TensorType:
    check_rank(ids.shape, 3)
    return TensorType(common_dtype(ids, parents), common_shape(ids.shape, parents.shape))


@define("gather_tree", infer=_traced_back, dtypes=INDICES)
def gather_tree(ids: Tensor, parents: Tensor) -> Tensor:
    """The whole sequences [time, batch, beam] of a beam search, traced back from its last step."""
    out, beams = np.empty(ids.shape, ids.dtype), np.indices(ids.shape[1:])[1]
    for step in reversed(range(len(ids))):
        if (beams < 0).any():
            raise ValueError("a parent must not be negative")
        out[step] = np.take_along_axis(ids[step], beams, 1)
        beams = np.take_along_axis(parents[step], beams, 1)
    return out
