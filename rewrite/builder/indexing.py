"""The ops behind `value[index]`, which means what it means in numpy."""

import operator
from typing import Any

import numpy as np

from rewrite.builder.core import CoreBuilder
from rewrite.ir import TensorArrayType, Value

_END = 2**31 - 1  # what Paddle writes for an open end


def emit_getitem(b: CoreBuilder, x: Value, index: Any) -> Value:
    """Index a tensor array by a position or a slice, or a tensor as `_index_tensor` describes."""
    with b.program.transaction():
        if not isinstance(x.type, TensorArrayType):
            return _index_tensor(b, x, index if isinstance(index, tuple) else (index,))
        if not isinstance(index, slice):
            return b.emit("slice_array_dense", x, [_position(index)]).result
        start, end, step = _bounds(index)
        if step != 1:
            raise IndexError("a slice of a tensor array has no step")
        return b.emit("slice_array", x, [start], [end]).result


def _index_tensor(b: CoreBuilder, x: Value, index: tuple[Any, ...]) -> Value:
    """Integers, slices, None, `...`, and at most one list of positions or one mask."""
    items = [b.constant(i) if isinstance(i, list | np.ndarray) else i for i in index]
    if len(items) == 1 and isinstance(items[0], Value) and items[0].dtype == "bool":
        return b.emit("gather_nd", x, b.emit("nonzero", items[0]).result).result
    _check_lists(items)
    new_axes: list[int] = []
    picked: dict[int, int | Value] = {}
    ranges: dict[int, tuple[Any, Any, int]] = {}
    listed: tuple[int, Value] | None = None
    axis = 0
    for item in _without_ellipsis(items, x.rank):
        if item is None:
            new_axes.append(axis - len(picked) + len(new_axes))
            continue
        if isinstance(item, slice):
            if (bounds := _bounds(item)) != (0, _END, 1):
                ranges[axis] = bounds
        elif _is_list(item):
            listed = axis - len(picked), item
        else:
            picked[axis] = _position(item, x.shape[axis])
        axis += 1
    result = _pick(b, _slice(b, x, ranges), picked)
    if listed is not None:
        result = b.emit("index_select", result, listed[1], axis=listed[0]).result
    if new_axes:
        result = b.emit("unsqueeze", result, new_axes).result
    return result


def _slice(b: CoreBuilder, x: Value, ranges: dict[int, tuple[Any, Any, int]]) -> Value:
    if not ranges:
        return x
    axes, (starts, ends, steps) = list(ranges), zip(*ranges.values(), strict=True)
    if set(steps) == {1}:
        return b.emit("slice", x, starts, ends, axes=axes, infer_flags=[1] * len(axes)).result
    return b.emit("strided_slice", x, starts, ends, steps, axes=axes).result


def _pick(b: CoreBuilder, x: Value, picked: dict[int, int | Value]) -> Value:
    if not picked:
        return x
    axes, starts = list(picked), list(picked.values())
    ends = [b.emit("add", i, 1).result if isinstance(i, Value) else i + 1 or _END for i in starts]
    # With -1 here, Paddle reads the bounds -1:0 as the last element.
    flags = [-1 if isinstance(i, Value) else 1 for i in starts]
    return b.emit("slice", x, starts, ends, axes=axes, infer_flags=flags, decrease_axis=axes).result


def _is_list(item: Any) -> bool:
    return isinstance(item, Value) and item.rank > 0


def _check_lists(items: list[Any]) -> None:
    lists = [item for item in items if _is_list(item)]
    if not lists:
        return
    if len(lists) > 1 or lists[0].rank > 1 or lists[0].dtype == "bool":
        raise IndexError("an index is one mask, or has one flat list at most; use gather_nd")
    # numpy moves the list's axis to the front when a slice parts it from an integer.
    parts = [i is None or i is Ellipsis or isinstance(i, slice) for i in items]
    others = [place for place, is_part in enumerate(parts) if not is_part]
    if any(parts[others[0] : others[-1]]):
        raise IndexError("a list and an integer must be neighbours in an index; index twice")


def _without_ellipsis(items: list[Any], rank: int) -> list[Any]:
    ellipses = [place for place, item in enumerate(items) if item is Ellipsis]
    count = sum(item is not None for item in items) - len(ellipses)
    if len(ellipses) > 1 or count > rank:
        raise IndexError(f"too many indices for a tensor of rank {rank}")
    if not ellipses:
        return items
    return [*items[: ellipses[0]], *[slice(None)] * (rank - count), *items[ellipses[0] + 1 :]]


def _position(item: Any, size: int = -1) -> int | Value:
    if isinstance(item, bool) or (isinstance(item, Value) and not item.dtype.startswith("int")):
        raise TypeError(f"a position is an integer, not {item!r}")
    if isinstance(item, Value):
        return item
    position = operator.index(item)
    if size >= 0 and not -size <= position < size:
        raise IndexError(f"index {position} is out of range for an axis of size {size}")
    return position


def _bounds(part: slice) -> tuple[int | Value, int | Value, int]:
    step = 1 if part.step is None else operator.index(part.step)
    if step == 0:
        raise ValueError("the step of a slice cannot be zero")
    first, last = (0, _END) if step > 0 else (-1, -_END)
    start = first if part.start is None else _position(part.start)
    return start, last if part.stop is None else _position(part.stop), step
