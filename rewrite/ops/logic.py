"""Comparisons, tests of floats, and the logical and bitwise ops."""

from collections.abc import Callable, Collection
from typing import Annotated, Any

import numpy as np

from rewrite.ir import TensorType
from rewrite.ops.common import BOOL, INTEGERS, NUMBERS, common_dtype
from rewrite.ops.elementwise import (
    INEXACT,
    WIDE_REALS,
    ElementwiseFamily,
    broadcast_type,
    converting_type,
    matched,
    narrowed,
)
from rewrite.ops.schema import Kind, Passed, Tensor

define = ElementwiseFamily("logic")
unary, binary = define.unary, define.binary
DoubleOperand = Annotated[float, Passed(Kind.SCALAR, "float64")]

_COMPARABLE = NUMBERS | BOOL
_BITS = INTEGERS | BOOL
_ORDERING: dict[str, Any] = {"sensitive": ("x", "y"), "decides": "threshold"}


def _infer_test(x: TensorType) -> TensorType:
    return x.with_dtype("bool")


def _infer_comparison(x: TensorType, y: TensorType) -> TensorType:
    return broadcast_type(x, y).with_dtype("bool")


def _infer_converting_comparison(x: TensorType, y: TensorType) -> TensorType:
    return converting_type(x, y).with_dtype("bool")


def _infer_verdict(x: TensorType, y: TensorType) -> TensorType:
    common_dtype(x, y)
    return TensorType("bool", ())


def _define_operator(
    name: str,
    ufunc: Callable[[Tensor, Tensor], Tensor],
    summary: str,
    dtypes: Collection[str] = _COMPARABLE,
    **traits: Any,
) -> None:
    """Define an op that is one numpy function of two tensors."""

    def kernel(x: Tensor, y: Tensor) -> Tensor:
        return ufunc(x if x.dtype is y.dtype else matched(x, y), y)  # in a loop, calls count

    kernel.__name__, kernel.__doc__ = name, summary
    if dtypes is _COMPARABLE:
        is_logical = name.startswith("logical")  # those take no mixed dtypes
        traits["infer"] = _infer_comparison if is_logical else _infer_converting_comparison
    binary(name, dtypes, inplace=True, device=True, **traits)(kernel)


_define_operator("equal", np.equal, "x == y.", commutative=True, sensitive=("x", "y"))
_define_operator("not_equal", np.not_equal, "x != y.", commutative=True, sensitive=("x", "y"))
_define_operator("less_than", np.less, "x < y.", **_ORDERING)
_define_operator("less_equal", np.less_equal, "x <= y.", **_ORDERING)
_define_operator("greater_than", np.greater, "x > y.", **_ORDERING)
_define_operator("greater_equal", np.greater_equal, "x >= y.", **_ORDERING)
_define_operator("logical_and", np.logical_and, "Whether both are nonzero.", commutative=True)
_define_operator("logical_or", np.logical_or, "Whether either is nonzero.", commutative=True)
_define_operator("logical_xor", np.logical_xor, "Whether just one is nonzero.", commutative=True)
_define_operator("bitwise_and", np.bitwise_and, "x & y.", _BITS, commutative=True)
_define_operator("bitwise_or", np.bitwise_or, "x | y.", _BITS, commutative=True)
_define_operator("bitwise_xor", np.bitwise_xor, "x ^ y.", _BITS, commutative=True)


@unary("logical_not", _COMPARABLE, infer=_infer_test, inplace=True, device=True)
def logical_not(x: Tensor) -> Tensor:
    """Whether x is zero."""
    return np.logical_not(x)


@unary("bitwise_not", _BITS, inplace=True, device=True)
def bitwise_not(x: Tensor) -> Tensor:
    """~x."""
    return np.invert(x)


@binary("bitwise_left_shift", INTEGERS, inplace=True, succeeds="some_values")
def bitwise_left_shift(x: Tensor, y: Tensor, *, is_arithmetic: bool = True) -> Tensor:
    """x << y. A negative or too large y shifts all bits out."""
    return np.left_shift(x, y)


@binary("bitwise_right_shift", INTEGERS, inplace=True, succeeds="some_values")
def bitwise_right_shift(x: Tensor, y: Tensor, *, is_arithmetic: bool = True) -> Tensor:
    """x >> y, filling with the sign bit if arithmetic and else with zeros."""
    if is_arithmetic:
        return np.right_shift(x, y)
    unsigned = f"u{x.itemsize}"
    return narrowed(np.right_shift(x.astype(unsigned), y.astype(unsigned)).view(x.dtype), x)


@unary("isnan", NUMBERS, infer=_infer_test)
def isnan(x: Tensor) -> Tensor:
    """Whether x is NaN."""
    return np.isnan(x)


@unary("isinf", NUMBERS, infer=_infer_test)
def isinf(x: Tensor) -> Tensor:
    """Whether x is infinite."""
    return np.isinf(x)


@unary("isfinite", NUMBERS, infer=_infer_test)
def isfinite(x: Tensor) -> Tensor:
    """Whether x is neither infinite nor NaN."""
    return np.isfinite(x)


@binary("isclose", INEXACT, infer=_infer_comparison)
def isclose(
    x: Tensor,
    y: Tensor,
    rtol: DoubleOperand = 1e-5,
    atol: DoubleOperand = 1e-8,
    *,
    equal_nan: bool = False,
) -> Tensor:
    """Whether |x - y| <= atol + rtol * |y|."""
    close = (x == y) | (np.abs(x - 1.0 * y) <= atol + rtol * np.abs(y))
    return np.asarray(close | (np.isnan(x) & np.isnan(y) & equal_nan))


@define("allclose", dtypes=WIDE_REALS | BOOL, infer=_infer_verdict)
def allclose(
    x: Tensor,
    y: Tensor,
    rtol: DoubleOperand = 1e-5,
    atol: DoubleOperand = 1e-8,
    *,
    equal_nan: bool = False,
) -> Tensor:
    """Whether `isclose` holds everywhere."""
    return np.asarray(isclose(x, y, rtol, atol, equal_nan=equal_nan).all())


@define(
    "equal_all",
    dtypes=WIDE_REALS | BOOL,
    infer=_infer_verdict,
    commutative=True,
    sensitive=("x", "y"),
)
def equal_all(x: Tensor, y: Tensor) -> Tensor:
    """Whether two tensors have the same shape and elements."""
    return np.asarray(np.array_equal(x, y))
