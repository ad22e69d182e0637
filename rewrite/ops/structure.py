"""Inputs, outputs, parameters, constants and lists: the ops that every program is made with."""

from typing import Any

import numpy as np

from rewrite.errors import EvaluationError
from rewrite.ir import Place, TensorType, numpy_dtype
from rewrite.ops.common import same_as
from rewrite.ops.definition import Family
from rewrite.ops.effects import INTERFACE, overwrites
from rewrite.ops.namespaces import filled, is_on_device, moved_to, namespace
from rewrite.ops.schema import (
    AnyOperand,
    DType,
    IntArray,
    Ints,
    Longs,
    Scalar,
    Scalars,
    Tensor,
    Tensors,
)

define = Family("structure")
UNSET = Place()
CPU = Place(1)


def _of_shape_and_dtype(shape: Ints, dtype: str) -> TensorType:
    return TensorType(dtype, shape)


@define("data", infer=_of_shape_and_dtype, effects=INTERFACE)
def data(*, name: str, shape: IntArray, dtype: DType = "float32", place: Place = UNSET) -> Tensor:
    """An input of the program."""
    raise EvaluationError(f"input {name!r} was not fed")


@define("feed", infer=None, effects=INTERFACE)
def feed(*, name: str, col: int = 0) -> Tensor:
    """An input of a program that was translated from the old IR."""
    raise EvaluationError(f"input {name!r} was not fed")


@define("fetch", infer=same_as("x"), effects=INTERFACE)
def fetch(x: AnyOperand, *, name: str, col: int) -> Any:
    """Output number `col` of the program."""
    return x


@define("builtin.parameter", infer=None)
def parameter(
    *,
    parameter_name: str,
    is_distributed: bool = False,
    is_parameter: bool = True,
    need_clip: bool = True,
) -> Tensor:
    """A tensor from the weights file."""
    raise EvaluationError(f"parameter {parameter_name!r} has no weights")


@define("builtin.combine", infer=same_as("members"), succeeds="always", device=True)
def combine(*members: AnyOperand) -> list[Any]:
    """Pack values into a list, without copying them."""
    return list(members)


@define("builtin.split", infer=lambda members: tuple(members), succeeds="always", device=True)
def unpack(members: Tensors) -> tuple[Tensor, ...]:
    """Unpack a list, without copying its members."""
    return tuple(members)


def convert(values: Any, dtype: str) -> Tensor:
    """Convert numbers as C++ does: fractions are cut off, and imaginary parts dropped."""
    array: Tensor = values if is_on_device(values) else np.asarray(values)
    target = numpy_dtype(dtype)
    with np.errstate(all="ignore"):
        return (array if target.kind in "cb" else array.real).astype(target)


def listed(values: Scalars, dtype: str, shape: Ints, like: Any) -> Tensor:
    """The elements that an attribute lists, at the place of `like`."""
    tensor = convert(values, dtype).reshape(shape)
    if tensor.size == 1 and namespace(like) is not np:
        return filled(shape, tensor.reshape(()), like)  # needs no transfer
    return moved_to(like, tensor)


@define("full", infer=_of_shape_and_dtype, succeeds="always", device=True)
def full(
    *, shape: IntArray, value: Scalar, dtype: DType = "float32", place: Place = UNSET
) -> Tensor:
    """One value, repeated."""
    return filled(shape, convert(value, dtype), place)


@define(
    "full_int_array", infer=lambda value, dtype: TensorType(dtype, (len(value),)), succeeds="always"
)
def full_int_array(*, value: Longs, dtype: DType = "int64", place: Place = CPU) -> Tensor:
    """A list of integers, as the sizes and axes that other ops take."""
    return convert(value, dtype)


@define("assign_value", infer=_of_shape_and_dtype, succeeds="always", device=True)
def assign_value(
    *, shape: Ints, dtype: DType = "float32", values: Scalars, place: Place = UNSET
) -> Tensor:
    """A tensor whose elements are listed in the program."""
    return listed(values, dtype, shape, place)


@define("assign_value_", infer=_of_shape_and_dtype, effects=overwrites("output"), device=True)
def assign_value_(
    output: Tensor,
    *,
    shape: Ints,
    dtype: DType = "float32",
    values: Scalars,
    place: Place = UNSET,
) -> Tensor:
    """Overwrite a tensor with elements that are listed in the program."""
    return listed(values, dtype, shape, output)


@define("assign", infer=same_as("x"), elementwise=True, inplace=True, device=True)
def assign(x: AnyOperand) -> Any:
    """A copy."""
    return (
        [item if item is None else item.copy() for item in x] if isinstance(x, list) else x.copy()
    )


@define("assign_out_", infer=same_as("x"), effects=overwrites("output"), device=True)
def assign_out_(x: Tensor, output: Tensor) -> Tensor:
    """Copy `x` into `output`, whose shape may change."""
    return x
