"""Ops that join tensors into one, and cut one into several."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from rewrite.ir import DYNAMIC, TensorType
from rewrite.ops.common import ALL, common_dtype, normalize_axis
from rewrite.ops.definition import CannotInfer, Family
from rewrite.ops.dimensions import (
    PartialInts,
    check_rank,
    common_shape,
    forward_axis,
    of_known_length,
    product,
    quotient,
    replace_axis,
    total,
)
from rewrite.ops.namespaces import is_on_device
from rewrite.ops.schema import IntOperand, IntsOperand, Tensor, Tensors

define = Family("joining", dtypes=ALL, passes_sizes=True)


def _of_unknown_sizes(x: TensorType) -> TensorType:
    return x.with_shape([DYNAMIC] * x.rank)


def _concatenated(x: Sequence[TensorType], axis: int | None) -> TensorType:
    common_dtype(*x)
    if axis is None:
        return _of_unknown_sizes(x[0])
    axis = normalize_axis(int(axis), x[0].rank)
    length = total(member.shape[axis] for member in x)
    shape = common_shape(*(replace_axis(member.shape, axis, DYNAMIC) for member in x))
    return x[0].with_shape(replace_axis(shape, axis, length))


@define("concat", infer=_concatenated, succeeds="known_sizes", device=True)
def concat(x: Tensors, axis: IntOperand = 0) -> Tensor:
    """Join along an existing axis."""
    return np.concatenate(x, int(axis))


def _stacked(x: Sequence[TensorType], axis: int) -> TensorType:
    shape = list(common_shape(*(member.shape for member in x)))
    shape.insert(normalize_axis(axis, len(shape) + 1), len(x))
    return TensorType(common_dtype(*x), tuple(shape))


@define("stack", infer=_stacked, succeeds="known_sizes", device=True)
def stack(x: Tensors, *, axis: int = 0) -> Tensor:
    """Join along a new axis."""
    if axis == 0 and x and not is_on_device(x[0]):
        return np.array(x)  # quicker on sizes
    return np.stack(x, axis)


def _section_sizes(size: int, sections: PartialInts) -> list[int]:
    sizes = [DYNAMIC if section is None else section for section in sections]
    if sections.count(-1) > 1 or min(sizes) < -1:
        raise ValueError(f"the sections {list(sections)} may have one -1 and no other negative")
    if size != DYNAMIC:
        rest = size - sum(section for section in sizes if section != DYNAMIC)
        if rest < 0 or (rest and DYNAMIC not in sizes):
            raise ValueError(f"the sections {list(sections)} do not add up to {size}")
        if sizes.count(DYNAMIC) == 1:
            sizes[sizes.index(DYNAMIC)] = rest
    return sizes


def _sections(x: TensorType, sections: PartialInts | None, axis: int | None) -> list[TensorType]:
    sections = of_known_length(sections, "sections")
    if axis is None:
        return [_of_unknown_sizes(x)] * len(sections)
    axis = forward_axis(int(axis), x.rank)
    sizes = _section_sizes(x.shape[axis], sections)
    return [x.with_shape(replace_axis(x.shape, axis, size)) for size in sizes]


def _cut(x: Tensor, sizes: Sequence[int], axis: int) -> list[Tensor]:
    before = (slice(None),) * forward_axis(axis, x.ndim)
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [x[(*before, slice(start, end))] for start, end in bounds]


@define("split", infer=_sections, succeeds="known_sizes", device=True)
def split(x: Tensor, sections: IntsOperand, axis: IntOperand) -> list[Tensor]:
    """Cut into pieces of these sizes, of which one -1 takes the rest."""
    return _cut(x, _section_sizes(x.shape[int(axis)], sections), int(axis))


def _equal_sections(x: TensorType, axis: int | None, num: int) -> list[TensorType]:
    size = quotient(DYNAMIC if axis is None else x.shape[forward_axis(int(axis), x.rank)], num)
    return _sections(x, (None if size == DYNAMIC else size,) * num, axis)


@define("split_with_num", infer=_equal_sections, succeeds="known_sizes", device=True)
def split_with_num(x: Tensor, axis: IntOperand, *, num: int) -> list[Tensor]:
    """Cut into `num` equal pieces."""
    return _cut(x, [quotient(x.shape[int(axis)], num)] * num, int(axis))


def _layer_types(x: TensorType, axis: int, num: int = 0) -> list[TensorType]:
    axis = normalize_axis(axis, x.rank)
    count = common_shape((x.shape[axis],), (num or DYNAMIC,))[0]
    if count == DYNAMIC:
        raise CannotInfer("the number of pieces is known only at run time")
    return [x.with_shape(replace_axis(x.shape, axis))] * count


@define(
    "unbind",
    infer=lambda input, axis: _layer_types(input, axis),
    view=True,
    succeeds="known_sizes",
    device=True,
)
def unbind(input: Tensor, *, axis: int = 0) -> list[Tensor]:
    """Each slice along an axis, without that axis."""
    before = (slice(None),) * normalize_axis(axis, input.ndim)
    indices: list[Any] = [(*before, i, ...) for i in range(input.shape[axis])]
    return [input[index] for index in indices]


@define("unstack", infer=_layer_types, device=True)
def unstack(x: Tensor, *, axis: int = 0, num: int = 0) -> list[Tensor]:
    """Like `unbind`, but never a view; `num` is the size of the axis."""
    if num and num != x.shape[axis]:
        raise ValueError(f"num is {num}, but axis {axis} has size {x.shape[axis]}")
    return unbind(x, axis=axis)


def _grids(inputs: Sequence[TensorType]) -> list[TensorType]:
    for member in inputs:
        check_rank(member.shape, 0, 1)
    shape = tuple(product(member.shape) for member in inputs)
    return [TensorType(common_dtype(*inputs), shape)] * len(inputs)


@define("meshgrid", infer=_grids, device=True)
def meshgrid(inputs: Tensors) -> list[Tensor]:
    """Result i repeats input i along all axes but axis i."""
    return list(np.meshgrid(*(x.ravel() for x in inputs), indexing="ij"))
