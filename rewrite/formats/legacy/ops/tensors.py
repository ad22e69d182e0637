"""Making, reshaping, slicing and joining tensors, and tensor arrays."""

import math
from typing import Any

import numpy as np

from rewrite.builder import Builder
from rewrite.builder.copies import copy_of
from rewrite.formats.legacy.ops.common import cast_to, size_at, squeezed
from rewrite.formats.legacy.translation import LegacyOp, Untranslatable, translates
from rewrite.ir import TensorArrayType, TensorType, Value
from rewrite.ops import CannotInfer
from rewrite.ops.structure import convert

_VALUE_LISTS = ("", "fp32_", "fp64_", "fp16_", "int32_", "int64_", "int8_", "bool_")

# Making tensors


@translates("assign", "share_data", "memcpy", "memcpy_d2h", "memcpy_h2d")
def assign(b: Builder, op: LegacyOp) -> Value:
    """No translated op changes a tensor in place, so only an array needs a copy."""
    x = op.input()
    is_copied = isinstance(x.type, TensorArrayType) and x is not op.previous()
    return copy_of(b, x) if is_copied else x


@translates("print")
def print_(b: Builder, op: LegacyOp) -> Value:
    return b.print(op.input("In"), message=op.attr("message", ""), first_n=op.attr("first_n", -1))


@translates("assert")
def assert_(b: Builder, op: LegacyOp) -> None:
    b.emit("assert", op.input("Cond"), op.inputs("Data"), summarize=op.attr("summarize", -1))


def _shape(op: LegacyOp) -> Any:
    return op.ints("ShapeTensor", "ShapeTensorList", attr="shape", length=op.declared().rank)


def _fill_value(op: LegacyOp) -> Any:
    """`value` is a float32, so the text in `str_value` is the more exact."""
    text = op.attr("str_value", "")
    if not text:
        return op.attr("value", 0.0)
    return int(text) if text.lstrip("-").isdigit() else float(text)


def _filled(b: Builder, shape: Any, value: Any, dtype: str) -> Value:
    if not isinstance(value, Value):
        is_static = isinstance(shape, list) and not any(isinstance(s, Value) for s in shape)
        if is_static and value == value:  # Paddle cannot read a NaN attribute
            return b.full(shape=shape, value=value, dtype=dtype)
        value = b.constant(convert([value], dtype))
    return b.full_with_tensor(cast_to(b, value, dtype), shape, dtype=dtype)


@translates("fill_constant")
def fill_constant(b: Builder, op: LegacyOp) -> Value:
    return _filled(b, _shape(op), op.optional("ValueTensor") or _fill_value(op), op.dtype())


@translates("fill_constant_batch_size_like")
def fill_with_batch_size(b: Builder, op: LegacyOp) -> Value:
    shape = list(op.attr("shape"))
    shape[op.attr("output_dim_idx", 0)] = size_at(b, op.input("Input"), op.attr("input_dim_idx", 0))
    return _filled(b, shape, _fill_value(op), op.dtype())


@translates("fill_any_like", "fill_zeros_like")
def fill_like(b: Builder, op: LegacyOp) -> Value:
    x, value = op.input(), op.attr("value", 0.0)
    value = value if value == value else b.constant([math.nan])
    return b.full_like(x, value, dtype=op.dtype(default=x.dtype))


@translates("empty")
def empty(b: Builder, op: LegacyOp) -> Value:
    return _filled(b, _shape(op), 0, op.dtype())


def _listed(op: LegacyOp, dtype: str) -> np.ndarray[Any, Any]:
    """The tensor whose elements are in `values`, or in the attribute for their dtype."""
    values = next(filter(None, (op.attr(f"{prefix}values", ()) for prefix in _VALUE_LISTS)), ())
    return convert(values, dtype).reshape(op.attr("shape", ()))


@translates("assign_value")
def assign_value(b: Builder, op: LegacyOp) -> Value:
    return b.constant(_listed(op, op.dtype()))


@translates("range")
def arange(b: Builder, op: LegacyOp) -> Value:
    start = op.input("Start")
    return b.arange(start, op.input("End"), op.input("Step"), dtype=start.dtype)


@translates("linspace")
def linspace(b: Builder, op: LegacyOp) -> Value:
    return b.linspace(op.input("Start"), op.input("Stop"), op.input("Num"), dtype=op.dtype())


@translates("eye")
def eye(b: Builder, op: LegacyOp) -> Value:
    rows, columns = op.attr("num_rows"), op.attr("num_columns", -1)
    return b.eye(rows, rows if columns == -1 else columns, dtype=op.dtype())


@translates("gaussian_random")
def gaussian(b: Builder, op: LegacyOp) -> Value:
    mean, std, seed = op.attr("mean", 0.0), op.attr("std", 1.0), op.attr("seed", 0)
    return b.gaussian(_shape(op), mean=mean, std=std, seed=seed, dtype=op.dtype())


@translates("uniform_random")
def uniform(b: Builder, op: LegacyOp) -> Value:
    if op.attr("diag_num", 0):
        raise Untranslatable("it sets a diagonal")
    low, high, seed = op.attr("min", -1.0), op.attr("max", 1.0), op.attr("seed", 0)
    return b.uniform(_shape(op), low, high, seed=seed, dtype=op.dtype())


@translates("one_hot", "one_hot_v2")
def one_hot(b: Builder, op: LegacyOp) -> Value:
    """The first version replaces the last axis of the indices, which has size 1."""
    if op.attr("allow_out_of_range", False):
        raise Untranslatable("it allows indices that are out of range")
    x = op.input() if op.type == "one_hot_v2" else squeezed(b, op.input(), [-1])
    return cast_to(b, b.one_hot(x, op.number("depth_tensor", "depth")), op.dtype())


@translates("sequence_mask")
def sequence_mask(b: Builder, op: LegacyOp) -> Value:
    length = op.number("MaxLenTensor", "maxlen", -1)
    return b.sequence_mask(op.input(), length, out_dtype=op.dtype("out_dtype"))


# Shapes


@translates("reshape", "reshape2")
def reshape(b: Builder, op: LegacyOp) -> Value:
    shape = op.ints("ShapeTensor", "Shape", attr="shape", length=op.declared().rank)
    return b.reshape(op.input(), shape)


@translates("squeeze", "squeeze2")
def squeeze(b: Builder, op: LegacyOp) -> Value:
    """An axis whose size is not 1 stays. That is decided here, before any size is opened."""
    x, axes = op.input(), op.ints(attr="axes")
    if isinstance(axes, Value) or any(isinstance(axis, Value) for axis in axes):
        return b.squeeze(x, axes)
    if axes:
        axes = [axis for axis in axes if x.shape[axis] in (1, -1)]
    else:
        axes = [axis for axis, size in enumerate(x.shape) if size == 1]
    if len(axes) != x.rank - op.declared().rank and -1 in (x.shape[axis] for axis in axes):
        return b.squeeze(x, axes)  # only the run can tell
    return squeezed(b, x, axes) if axes else x


@translates("unsqueeze", "unsqueeze2")
def unsqueeze(b: Builder, op: LegacyOp) -> Value:
    return b.unsqueeze(op.input(), op.ints("AxesTensor", "AxesTensorList", attr="axes"))


@translates("expand_v2")
def expand(b: Builder, op: LegacyOp) -> Value:
    shape = op.ints("Shape", "expand_shapes_tensor", attr="shape", length=op.declared().rank)
    return b.expand(op.input(), shape)


@translates("expand_as_v2")
def expand_as(b: Builder, op: LegacyOp) -> Value:
    x, y = op.input(), op.optional("Y") or op.optional("target_tensor")
    return b.expand(x, op.attr("target_shape") if y is None else b.shape(y))


@translates("expand_as")
def tile_as(b: Builder, op: LegacyOp) -> Value:
    x, target = op.input(), op.input("target_tensor")
    return b.tile(x, b.floor_divide(b.shape(target), b.shape(x)))


@translates("expand")
def tile_v1(b: Builder, op: LegacyOp) -> Value:
    x = op.input()
    times = op.ints("ExpandTimes", "expand_times_tensor", attr="expand_times", length=x.rank)
    return b.tile(x, times)


@translates("tile")
def tile(b: Builder, op: LegacyOp) -> Value:
    return b.tile(op.input(), op.ints("RepeatTimes", "repeat_times_tensor", attr="repeat_times"))


@translates("roll")
def roll(b: Builder, op: LegacyOp) -> Value:
    return b.roll(op.input(), op.ints("ShiftsTensor", attr="shifts"), axis=op.attr("axis", ()))


@translates("reverse")
def reverse(b: Builder, op: LegacyOp) -> Value:
    return b.flip(op.input(), axis=op.attr("axis"))


@translates("tril_triu")
def triangle(b: Builder, op: LegacyOp) -> Value:
    name = "tril" if op.attr("lower", False) else "triu"
    return b.emit(name, op.input(), diagonal=op.attr("diagonal", 0)).result


@translates("repeat_interleave")
def repeat_interleave(b: Builder, op: LegacyOp) -> Value:
    x, axis = op.input(), op.attr("dim", 0)
    if (repeats := op.optional("RepeatsTensor")) is not None:
        return b.repeat_interleave_with_tensor_index(x, repeats, axis=axis)
    return b.repeat_interleave(x, repeats=op.attr("Repeats"), axis=axis)


# Slicing and joining


def _bounds(op: LegacyOp, *names: str) -> list[Any]:
    count = len(op.attr("axes"))
    return [
        op.ints(f"{name}Tensor", f"{name}TensorList", attr=name.lower(), length=count)
        for name in names
    ]


@translates("slice")
def slice_(b: Builder, op: LegacyOp) -> Value:
    x, axes, dropped = op.input("Input"), op.attr("axes"), op.attr("decrease_axis", ())
    starts, ends = _bounds(op, "Starts", "Ends")
    if not isinstance(x.type, TensorArrayType):
        flags = op.attr("infer_flags", ()) or [1] * len(axes)
        return b.slice(x, starts, ends, axes=axes, infer_flags=flags, decrease_axis=dropped)
    if isinstance(op.declared(), TensorArrayType):
        return b.slice_array(x, starts, ends)
    return b.slice_array_dense(x, starts)


@translates("strided_slice")
def strided_slice(b: Builder, op: LegacyOp) -> Value:
    bounds, dropped = _bounds(op, "Starts", "Ends", "Strides"), op.attr("decrease_axis", ())
    part = b.strided_slice(op.input("Input"), *bounds, axes=op.attr("axes"))
    return squeezed(b, part, dropped) if dropped else part


@translates("set_value")
def set_value(b: Builder, op: LegacyOp) -> Value:
    x, axes = op.input("Input"), op.attr("axes")
    starts, ends, steps = _bounds(op, "Starts", "Ends", "Steps")
    values = op.optional("ValueTensor") or b.constant(_listed(op, x.dtype))
    return b.set_value_with_tensor(
        *(x, cast_to(b, values, x.dtype), starts, ends, steps or [1] * len(axes)),
        axes=axes,
        decrease_axes=op.attr("decrease_axes", ()),
        none_axes=op.attr("none_axes", ()),
    )


@translates("gather")
def gather(b: Builder, op: LegacyOp) -> Value:
    return b.gather(op.input(), op.input("Index"), op.number("Axis", "axis", 0))


@translates("concat")
def concat(b: Builder, op: LegacyOp) -> Value:
    return b.concat(op.inputs("X"), op.number("AxisTensor", "axis", 0))


@translates("split")
def split(b: Builder, op: LegacyOp) -> Any:
    x, axis = op.input(), op.number("AxisTensor", "axis", 0)
    sections = op.ints("SectionsTensorList", attr="sections")
    if (count := op.attr("num", 0)) > 0:
        return b.split_with_num(x, axis, num=count)
    return b.split(x, sections, axis)


# Tensor arrays


@translates("write_to_array")
def write_to_array(b: Builder, op: LegacyOp) -> Value:
    return b.array_write(op.input(), op.input("I"), op.previous())


@translates("read_from_array")
def read_from_array(b: Builder, op: LegacyOp) -> Value:
    array, index = op.input(), op.input("I")
    try:
        return b.array_read(array, index)
    except CannotInfer:  # a loop writes the array only further down
        return b.create("array_read", [array, index], {}, [op.declared()]).result


@translates("lod_array_length")
def array_length(b: Builder, op: LegacyOp) -> Value:
    return b.array_length(op.input())


@translates("tensor_array_to_tensor", outputs=["Out", "OutIndex"])
def array_to_tensor(b: Builder, op: LegacyOp) -> tuple[Value, ...]:
    array, axis, use_stack = op.input(), op.attr("axis", 0), op.attr("use_stack", False)
    attrs = {"axis": axis + (array.rank + use_stack) * (axis < 0), "use_stack": use_stack}
    try:
        return b.emit("array_to_tensor", array, **attrs).results
    except CannotInfer:
        types = [op.declared(), TensorType("int32", (-1,))]
        return b.create("array_to_tensor", [array], attrs, types).results
