"""Elementwise arithmetic, rounding, and the parts of complex numbers."""

import functools
from collections.abc import Mapping
from functools import partial
from typing import Any, cast

import numpy as np

from rewrite.ir import DYNAMIC, TensorType
from rewrite.ops.common import BOOL, FLOATS, INTEGERS, NUMBERS, REALS, common_dtype, same_as
from rewrite.ops.elementwise import (
    INEXACT,
    REAL_PARTS,
    WIDE_NUMBERS,
    WIDE_REALS,
    ElementwiseFamily,
    broadcast_type,
    converting_type,
    matched,
    narrowed,
    number_like,
    real_type,
    widened,
)
from rewrite.ops.schema import FloatOperand, FloatScalar, Tensor, Tensors

define = ElementwiseFamily("arithmetic")
unary, binary = define.unary, define.binary
_converting = partial(binary, infer=converting_type)
_COMPLEX_OF = {real: whole for whole, real in REAL_PARTS.items()}


@binary("add", NUMBERS | BOOL, inplace=True, commutative=True, device=True)
def add(x: Tensor, y: Tensor) -> Tensor:
    """x + y."""
    return x + y


@_converting("subtract", NUMBERS, inplace=True, device=True)
def subtract(x: Tensor, y: Tensor) -> Tensor:
    """x - y."""
    return matched(x, y) - y


@_converting("multiply", NUMBERS | BOOL, inplace=True, commutative=True, device=True)
def multiply(x: Tensor, y: Tensor) -> Tensor:
    """x * y."""
    return matched(x, y) * y


def _divisor(y: Tensor) -> Tensor:
    if y.dtype.kind in "biu" and not y.all().item():
        raise ValueError("integer division by zero")
    return y


@_converting(
    "divide", NUMBERS | BOOL, inplace=True, sensitive=("y",), succeeds="floats", device=True
)
def divide(x: Tensor, y: Tensor) -> Tensor:
    """x / y; a quotient of integers is cut off toward zero."""
    x = matched(x, y)
    if x.dtype.kind not in "biu":
        return x / y
    return narrowed((x - np.fmod(x, _divisor(y))) // y, x)


# CuPy rounds a quotient of floats before it takes the floor, so those stay on the host.
@_converting(
    "floor_divide",
    REALS,
    inplace=True,
    sensitive=("x", "y"),
    succeeds="floats",
    decides="threshold",
    device=INTEGERS,
)
def floor_divide(x: Tensor, y: Tensor) -> Tensor:
    """x / y, rounded down."""
    return matched(x, y) // _divisor(y)


@_converting(
    "remainder", WIDE_REALS, inplace=True, sensitive=("x", "y"), succeeds="floats", device=INTEGERS
)
def remainder(x: Tensor, y: Tensor) -> Tensor:
    """What `floor_divide` leaves over; it has the sign of y."""
    return matched(x, y) % _divisor(y)


@_converting("maximum", WIDE_REALS, commutative=True, device=True)
def maximum(x: Tensor, y: Tensor) -> Tensor:
    """The greater of two elements, or NaN if either is."""
    return np.maximum(matched(x, y), y)


@_converting("minimum", WIDE_REALS, commutative=True, device=True)
def minimum(x: Tensor, y: Tensor) -> Tensor:
    """The lesser of two elements, or NaN if either is."""
    return np.minimum(matched(x, y), y)


@binary("fmax", WIDE_REALS, commutative=True)
def fmax(x: Tensor, y: Tensor) -> Tensor:
    """The greater of two elements, ignoring a NaN."""
    return np.fmax(x, y)


@binary("fmin", WIDE_REALS, commutative=True)
def fmin(x: Tensor, y: Tensor) -> Tensor:
    """The lesser of two elements, ignoring a NaN."""
    return np.fmin(x, y)


@_converting(
    "elementwise_pow", WIDE_NUMBERS, sensitive=("x", "y"), succeeds="floats", device=FLOATS
)
def elementwise_pow(x: Tensor, y: Tensor) -> Tensor:
    """x to the power y; for integers, a fraction is cut off."""
    x = matched(x, y)
    if x.dtype.kind != "i":
        return np.power(x, y)
    # Only 1 and -1 have a whole reciprocal, which is the number itself.
    return narrowed(np.where((y < 0) & (np.abs(x) != 1), 0, np.power(x, np.abs(y))), x)


def _sensitive_base(attrs: Mapping[str, Any]) -> tuple[str, ...]:
    """Only the powers 0, 1, 2 and so on are defined for every base."""
    return () if attrs["y"].real >= 0 and attrs["y"].real % 1 == 0 else ("x",)


@unary(
    "pow", WIDE_NUMBERS, inplace=True, sensitive=_sensitive_base, succeeds="floats", device=FLOATS
)
def power(x: Tensor, *, y: FloatScalar = 1.0) -> Tensor:
    """x to a fixed power."""
    if x.dtype.kind == "i":
        return elementwise_pow(x, number_like(y, x))
    return narrowed(widened(x) ** y, x)


@binary("heaviside", WIDE_REALS, sensitive=("x",))
def heaviside(x: Tensor, y: Tensor) -> Tensor:
    """0 where x is negative, y where it is zero, and 1 where it is positive."""
    return narrowed(np.where(x == 0, y, x > 0), x)


@binary("copysign", FLOATS, inplace=True, sensitive=("y",))
def copysign(x: Tensor, y: Tensor) -> Tensor:
    """The magnitude of x with the sign of y."""
    return np.copysign(x, y)


@binary("nextafter", FLOATS)
def nextafter(x: Tensor, y: Tensor) -> Tensor:
    """The float next to x in the direction of y."""
    return np.nextafter(x, y)


@unary("scale", NUMBERS | BOOL, inplace=True, device=True)
def scale(
    x: Tensor, scale: FloatOperand = 1.0, *, bias: FloatScalar = 0.0, bias_after_scale: bool = True
) -> Tensor:
    """x * scale + bias, or (x + bias) * scale. Both numbers first take the dtype of x."""
    out: Tensor
    if scale == 1:  # a bias of 0 is not skipped likewise: it turns -0.0 into 0.0
        out = x + number_like(bias, x)
    elif bias_after_scale:
        out = x * number_like(scale, x)
        out += number_like(bias, x)
    else:
        out = x + number_like(bias, x)
        out *= number_like(scale, x)
    return cast(Tensor, out)


def _infer_increment(x: TensorType) -> TensorType:
    if x.size not in (1, None):
        raise ValueError("the input must have one element")
    return x


@unary("increment", WIDE_REALS, infer=_infer_increment, inplace=True, device=True)
def increment(x: Tensor, *, value: float = 1.0) -> Tensor:
    """Add a number to a tensor of one element."""
    out: Tensor = x + number_like(value, x)
    return out


@unary("clip", WIDE_REALS, inplace=True, succeeds="some_values", device=True)
def clip(x: Tensor, min: FloatOperand, max: FloatOperand) -> Tensor:
    """Limit each element to the range from min to max."""
    low, high = number_like(min, x), number_like(max, x)
    if low > high:
        raise ValueError(f"min is {low}, which is greater than max, {high}")
    return narrowed(x.clip(low, high), x)


def _infer_add_n(inputs: list[TensorType]) -> TensorType:
    shapes = [type.shape for type in inputs]
    if len({len(shape) for shape in shapes}) != 1 or any(
        len(set(sizes) - {DYNAMIC}) > 1 for sizes in zip(*shapes, strict=True)
    ):
        raise ValueError("the inputs must have one shape")
    return TensorType(common_dtype(*inputs), tuple(map(max, zip(*shapes, strict=True))))


@define("add_n", dtypes=WIDE_NUMBERS, infer=_infer_add_n, succeeds="known_sizes", device=True)
def add_n(inputs: Tensors) -> Tensor:
    """The sum of several tensors of one shape."""
    return functools.reduce(add, inputs)


@unary("lerp", infer=lambda x, y, weight: broadcast_type(x, y, weight), inplace=True)
def lerp(x: Tensor, y: Tensor, weight: Tensor) -> Tensor:
    """Go from x toward y by the fraction `weight`."""
    return narrowed(x + weight * (y - x), x)


@unary("abs", WIDE_NUMBERS, infer=real_type, inplace=True, device=True)
def absolute(x: Tensor) -> Tensor:
    """The magnitude."""
    return np.abs(x)


@unary("sign", NUMBERS, sensitive=("x",), decides="threshold")
def sign(x: Tensor) -> Tensor:
    """x divided by its magnitude, and 0 for 0."""
    return np.sign(x)


@unary("square", WIDE_NUMBERS, inplace=True, device=True)
def square(x: Tensor) -> Tensor:
    """x * x."""
    return np.square(x)


@unary("reciprocal", INEXACT, inplace=True, sensitive=("x",), device=True)
def reciprocal(x: Tensor) -> Tensor:
    """1 / x."""
    return np.reciprocal(x)


def _rounded(rounding: np.ufunc, x: Tensor) -> Tensor:
    return x if x.dtype.kind in "iu" else narrowed(rounding(x), x)


@unary("floor", REALS, inplace=True, sensitive=("x",), decides="threshold", device=True)
def floor(x: Tensor) -> Tensor:
    """Round down."""
    return _rounded(np.floor, x)


@unary("ceil", REALS, inplace=True, sensitive=("x",), decides="threshold", device=True)
def ceil(x: Tensor) -> Tensor:
    """Round up."""
    return _rounded(np.ceil, x)


@unary(
    "trunc",
    WIDE_REALS,
    infer=same_as("input"),
    inplace=True,
    sensitive=("input",),
    decides="threshold",
)
def trunc(input: Tensor) -> Tensor:
    """Round toward zero."""
    return _rounded(np.trunc, input)


@unary("rint", WIDE_REALS, inplace=True, since=2, sensitive=("x",), decides="threshold")
def rint(x: Tensor) -> Tensor:
    """Round to the nearest whole number, and a half to the even one."""
    return _rounded(np.rint, x)


@unary("round", WIDE_NUMBERS, inplace=True, sensitive=("x",), decides="threshold")
def round_to_decimals(x: Tensor, *, decimals: int = 0) -> Tensor:
    """Round to some decimal places, and a half to the even neighbour. Integers stay as they are."""
    return x if x.dtype.kind == "i" else narrowed(np.round(widened(x), decimals), x)


@unary("conj", WIDE_NUMBERS)
def conj(x: Tensor) -> Tensor:
    """The complex conjugate."""
    return narrowed(np.conj(x), x)


@unary("angle", INEXACT, infer=real_type, sensitive=("x",))
def angle(x: Tensor) -> Tensor:
    """The angle to the positive real axis."""
    if x.dtype.kind == "c":
        return np.asarray(np.angle(x))
    return narrowed(np.where(np.isnan(x), np.nan, np.pi * (x < 0)), x)


def _infer_complex(real: TensorType, imag: TensorType) -> TensorType:
    return broadcast_type(real, imag).with_dtype(_COMPLEX_OF[real.dtype])


@define("complex", dtypes=frozenset(_COMPLEX_OF), infer=_infer_complex, elementwise=True)
def make_complex(real: Tensor, imag: Tensor) -> Tensor:
    """Complex numbers from their two parts."""
    out = np.empty(np.broadcast_shapes(real.shape, imag.shape), _COMPLEX_OF[real.dtype.name])
    out.real, out.imag = real, imag
    return out
