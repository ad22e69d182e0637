"""Storing weights in fewer bits. Ops restore float32 at run time, so only the files shrink."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rewrite import Builder, PassContext, Program, Value, program_pass
from rewrite.analysis import constant_value

_MIN_ELEMENTS = 256  # below this, the ops that restore a weight take what it saves
_MIN_CHANNEL = 32  # a scale for so few elements costs much of what is saved, and of the accuracy
_INT8_MAX = 127

_Encode = Callable[[Builder, Value, NDArray[Any], str], Value | None]


@program_pass("store-float16", tolerance=0.01)
def store_float16(
    program: Program, context: PassContext, *, min_elements: int = _MIN_ELEMENTS
) -> None:
    """Store the matrices and filters as float16, in half the bytes."""
    _store(program, context, min_elements, _as_float16)


@program_pass("store-int8", tolerance=0.1)
def store_int8(
    program: Program, context: PassContext, *, min_elements: int = _MIN_ELEMENTS
) -> None:
    """Store the matrices and filters as int8 with a scale for each channel, in a quarter."""
    _store(program, context, min_elements, _as_int8)


def _store(program: Program, context: PassContext, min_elements: int, encode: _Encode) -> None:
    """Vectors stay as they are: biases and variances are few, and need their digits."""
    for name, value in program.parameters.items():
        if value.op is None or value.op.next is None or not value.use_count:
            continue
        array = constant_value(value)
        if array is None or array.dtype != np.float32 or array.size < max(min_elements, 1):
            continue
        if array.size == max(array.shape, default=1) or not np.isfinite(array).all():
            continue
        if (restored := encode(Builder(program, value.op.next), value, array, name)) is not None:
            program.replace_uses(value, restored)
            program.erase(value.op)
            context.count("weights")


def _as_float16(b: Builder, value: Value, array: NDArray[Any], name: str) -> Value | None:
    limits = np.finfo(np.float16)
    if not limits.smallest_normal <= np.abs(array).max() <= limits.max:
        return None
    stored = b.parameter(array.astype(np.float16), name=f"{name}.float16", stop_gradient=True)
    return b.cast(stored, dtype="float32")


def _as_int8(b: Builder, value: Value, array: NDArray[Any], name: str) -> Value | None:
    axis = _channel_axis(value) % array.ndim
    if array.size < _MIN_CHANNEL * array.shape[axis]:
        return _as_float16(b, value, array, name)
    others = tuple(i for i in range(array.ndim) if i != axis)
    scales = np.abs(array).max(others, keepdims=True) / np.float32(_INT8_MAX)
    scales[scales < np.finfo(np.float32).smallest_normal] = 1
    steps = np.rint(array / scales).astype(np.int8)
    stored = b.parameter(steps, name=f"{name}.int8", stop_gradient=True)
    factors = b.parameter(scales, name=f"{name}.scales", stop_gradient=True)
    return b.multiply(b.cast(stored, dtype="float32"), factors)


def _channel_axis(weight: Value) -> int:
    """The axis of the output channels, or of an embedding's rows."""
    reader, position = weight.uses[0]
    if "conv" in reader.name and reader.name.endswith("_transpose"):
        return 1 if reader.attrs["groups"] == 1 else 0
    if reader.short_name in ("matmul", "linear_v2") and position == 1:
        return -2 if reader.attrs.get("transpose_y") or reader.attrs.get("transpose_weight") else -1
    return 0


PASSES = (store_float16, store_int8)
