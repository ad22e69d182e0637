"""What each view op makes of its operand's layout, and which part an in-place op writes."""

import math
import sys
from collections.abc import Callable

from rewrite.analysis.constants import known_ints
from rewrite.analysis.views.layout import Axis, Layout
from rewrite.ir import UNDEFINED, Op, Shape, TensorType, Value, numpy_dtype
from rewrite.ops import DEFINITIONS

RESHAPES = frozenset({"reshape", "flatten", "view_shape"})
SET_VALUES = frozenset({"set_value", "set_value_with_tensor"})
# The scatters that only eager Paddle has, and that so have no definition.
_EAGER_SCATTERS = ("index_elementwise_put", "index_elementwise_put_with_tensor")


def stem(op: Op) -> str:
    """The name that an op has in common with its in-place variant."""
    return op.short_name.removesuffix("_")


def is_scatter(op: Op) -> bool:
    return DEFINITIONS[op.name].scatters if op.name in DEFINITIONS else stem(op) in _EAGER_SCATTERS


def fresh_layout(value: Value) -> Layout:
    """The layout of a value that has a buffer of its own."""
    type = value.type
    if isinstance(type, TensorType) and value.trusted and type.dtype != UNDEFINED:
        return Layout.contiguous(type.shape, numpy_dtype(type.dtype).itemsize)
    return Layout.contiguous((-1,), 1).lost(packed=True)


def view_layout(op: Op, source: Layout) -> Layout | None:
    """The layout of a view op's result, or None if the op copies such an operand."""
    name = stem(op)
    if name in RESHAPES:
        return _reshape(op, source)
    if name == "share_data":
        return source
    if name == "as_complex" and copies(op, source):
        return None
    packed = source.packed and _keeps_packed(op)
    view = _follow(_VIEWS.get(name), op, source)
    return view._replace(packed=packed)


def piece_layout(unbind: Op, index: int, source: Layout) -> Layout:
    """The layout of one piece of an `unbind`."""

    def piece(op: Op, layout: Layout) -> Layout:
        axis = op.attrs.get("axis", 0)
        return layout.cut(axis, slice(index, index + 1)).without([axis])

    packed = source.packed and unbind.attrs.get("axis", 0) == 0
    return _follow(piece, unbind, source)._replace(packed=packed)


def written_layout(op: Op, target: Layout) -> Layout:
    """The part of its target that an in-place op writes."""
    return _follow(_WRITES.get(stem(op)), op, target) if is_scatter(op) else target


def copies(op: Op, source: Layout | None) -> bool | None:
    """Whether a view op copies such an operand in eager mode too; None if that is unknown."""
    if stem(op) not in (*RESHAPES, "as_complex") or (source is not None and source.packed):
        return False
    if source is None or not source.axes:
        return False if source and source.axes == () else None
    if stem(op) == "as_complex":
        return source.axes[-1].stride != source.itemsize
    view = _reshape(op, source)
    return True if view is None else None if view.axes is None else False


def _follow(rule: Callable[[Op, Layout], Layout] | None, op: Op, layout: Layout) -> Layout:
    if rule is not None and layout.axes is not None:
        try:
            return rule(op, layout)
        except (LookupError, ValueError, TypeError, ZeroDivisionError):
            pass  # the op is ill-formed, which is for the type check to say
    return layout.lost()


def _keeps_packed(op: Op) -> bool:
    if stem(op) == "slice":
        return tuple(op.attrs.get("axes", ())) == (0,)
    return stem(op) in ("squeeze", "unsqueeze", "as_real", "as_complex")


def _result_shape(op: Op) -> Shape | None:
    result = op.result
    return result.shape if isinstance(result.type, TensorType) and result.trusted else None


def _reshape(op: Op, source: Layout) -> Layout | None:
    shape, axes = _result_shape(op), source.axes
    if shape is None or axes is None or not all(axis.known for axis in axes):
        return source.lost(packed=source.packed)
    count = math.prod(axis.size for axis in axes)
    if shape.count(-1) == 1 and 0 not in shape:
        shape = tuple(count // -math.prod(shape) if size < 0 else size for size in shape)
    if min(shape, default=0) < 0 or math.prod(shape) != count:
        return source.lost(packed=source.packed)
    view = source.reshaped(shape)
    return view and view._replace(packed=source.packed)


def _change_unit_axes(op: Op, source: Layout) -> Layout:
    shape = _result_shape(op)
    kept = [axis for axis in source.axes or () if axis.size != 1 or not axis.known]
    if shape is None or [a.size if a.known else -1 for a in kept] != [n for n in shape if n != 1]:
        return source.lost()
    remaining = iter(kept)
    return source.with_axes(Axis(1, 0) if size == 1 else next(remaining) for size in shape)


def _transpose(op: Op, source: Layout) -> Layout:
    axes = source.axes or ()
    if sorted(i % len(axes) for i in op.attrs["perm"]) != list(range(len(axes))):
        return source.lost()
    return source.with_axes(axes[i] for i in op.attrs["perm"])


def _cut(op: Op, layout: Layout, first: int, *, stepped: bool) -> Layout:
    """Cut the op's `axes`; its starts, ends and steps are the operands from `first` on."""
    axes = op.attrs["axes"]
    lists = [known_ints(op.operand(first + i)) or (None,) * len(axes) for i in range(2 + stepped)]
    for axis, *bounds in zip(axes, *lists, strict=True):
        if bounds == [-1, 0] and axis in op.attrs.get("decrease_axis", ()):
            bounds[1] = sys.maxsize  # `x[i]` is saved as i:i+1, also when i is -1
        layout = layout.cut(axis, None if None in bounds else slice(*bounds))
    return layout


def _slice(op: Op, source: Layout) -> Layout:
    return _cut(op, source, 1, stepped=False).without(op.attrs.get("decrease_axis", ()))


def _diagonal(layout: Layout, offset: int, first: int, second: int) -> Layout:
    axes = layout.axes or ()
    rows, columns = axes[first], axes[second]
    if not (rows.known and columns.known):
        return layout.lost()
    down, right = max(-offset, 0), max(offset, 0)
    size = max(min(rows.size - down, columns.size - right), 0)
    others = (a for i, a in enumerate(axes) if i not in (first % len(axes), second % len(axes)))
    start = layout.offset + down * rows.stride + right * columns.stride
    diagonal = layout.with_axes((*others, Axis(size, rows.stride + columns.stride)))
    return diagonal._replace(offset=start)


def _part(op: Op, source: Layout) -> Layout:
    half = source.itemsize // 2
    return source._replace(offset=source.offset + half * (stem(op) == "imag"), itemsize=half)


def _as_real(op: Op, source: Layout) -> Layout:
    half = source.itemsize // 2
    return source.with_axes((*(source.axes or ()), Axis(2, half)))._replace(itemsize=half)


def _as_complex(op: Op, source: Layout) -> Layout:
    *axes, pair = source.axes or ()
    if pair.size != 2:
        return source.lost()
    return source.with_axes(axes)._replace(itemsize=2 * source.itemsize)


def _diagonal_by(first: str, second: str) -> Callable[[Op, Layout], Layout]:
    return lambda op, x: _diagonal(x, op.attrs["offset"], op.attrs[first], op.attrs[second])


_VIEWS: dict[str, Callable[[Op, Layout], Layout]] = {
    "transpose": _transpose,
    "slice": _slice,
    "strided_slice": lambda op, source: _cut(op, source, 1, stepped=True),
    "squeeze": _change_unit_axes,
    "unsqueeze": _change_unit_axes,
    "diagonal": _diagonal_by("axis1", "axis2"),
    "unbind": lambda op, source: source,  # all pieces together
    "real": _part,
    "imag": _part,
    "as_real": _as_real,
    "as_complex": _as_complex,
}
_WRITES: dict[str, Callable[[Op, Layout], Layout]] = {
    "set_value": lambda op, target: _cut(op, target, 1, stepped=True),
    "set_value_with_tensor": lambda op, target: _cut(op, target, 2, stepped=True),
    "fill_diagonal_tensor": _diagonal_by("dim1", "dim2"),
}
