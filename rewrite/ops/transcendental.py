"""Roots, exponentials, logarithms, the trigonometric functions and the error function."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rewrite.ir import TensorType, compatible
from rewrite.ops.common import INDICES
from rewrite.ops.elementwise import (
    INEXACT,
    SHORT_FLOATS,
    WIDE_NUMBERS,
    WIDE_REALS,
    ElementwiseFamily,
    blockwise,
    broadcast_type,
    narrowed,
    widened,
)
from rewrite.ops.schema import Double, Tensor

define = ElementwiseFamily("transcendental")
unary, binary = define.unary, define.binary
# erf(x) = tanh(x * P(x * x)). P, highest power first, is a minimax fit for |x| <= 4, where its
# relative error is about one float32 rounding; beyond, erf rounds to 1.
_ERF_POLYNOMIAL = (
    1.418526223e-07,
    -5.668483145e-06,
    8.763737745e-05,
    -6.197848039e-04,
    -1.918306188e-04,
    1.027690557e-01,
    1.128379274e00,
)
_ERF_SATURATION = 4.5  # far enough for tanh to give exactly 1
_NEWTON_STEPS = 6  # enough for float64


def _infer_float(x: TensorType) -> TensorType:
    return x.with_dtype("float32") if x.dtype in INDICES else x


def _define_function(
    name: str, ufunc: np.ufunc, summary: str, integers: bool = False, **traits: Any
) -> None:
    """Define an op that is one numpy function. With `integers`, it takes those as float32."""

    def kernel(x: Tensor) -> Tensor:
        out: Tensor = ufunc(x.astype(np.float32) if integers and x.dtype.kind == "i" else x)
        return out

    kernel.__name__, kernel.__doc__ = name, summary
    dtypes = WIDE_NUMBERS if integers else INEXACT
    unary(name, dtypes, infer=_infer_float, inplace=True, device=True, **traits)(kernel)


_define_function("sqrt", np.sqrt, "The square root.", sensitive=("x",))
_define_function("exp", np.exp, "e to the power x.", integers=True)
_define_function("expm1", np.expm1, "exp(x) - 1, accurate for small x.", integers=True)
_define_function("log", np.log, "The natural logarithm.", integers=True, sensitive=("x",))
_define_function("log2", np.log2, "The logarithm to base 2.", integers=True, sensitive=("x",))
_define_function("log10", np.log10, "The logarithm to base 10.", integers=True, sensitive=("x",))
_define_function(
    "log1p", np.log1p, "log(1 + x), accurate for small x.", integers=True, sensitive=("x",)
)
_define_function("sin", np.sin, "The sine.")
_define_function("cos", np.cos, "The cosine.")
_define_function("tan", np.tan, "The tangent.", sensitive=("x",))
_define_function("asin", np.arcsin, "The inverse sine.", sensitive=("x",))
_define_function("acos", np.arccos, "The inverse cosine.", sensitive=("x",))
_define_function("atan", np.arctan, "The inverse tangent.")
_define_function("sinh", np.sinh, "The hyperbolic sine.")
_define_function("cosh", np.cosh, "The hyperbolic cosine.")
_define_function("tanh", np.tanh, "The hyperbolic tangent.")
_define_function("asinh", np.arcsinh, "The inverse hyperbolic sine.")
_define_function("acosh", np.arccosh, "The inverse hyperbolic cosine.", sensitive=("x",))
_define_function("atanh", np.arctanh, "The inverse hyperbolic tangent.", sensitive=("x",))


@unary("rsqrt", inplace=True, sensitive=("x",), device=True)
def rsqrt(x: Tensor) -> Tensor:
    """1 / sqrt(x)."""
    return narrowed(1 / np.sqrt(widened(x)), x)


def _infer_atan2(x: TensorType, y: TensorType) -> TensorType:
    if not compatible(x, y):
        raise ValueError("the inputs must have one dtype and one shape")
    out = broadcast_type(x, y)
    return out.with_dtype("float64") if out.dtype in INDICES else out


@binary("atan2", WIDE_REALS, infer=_infer_atan2, sensitive=("x", "y"))
def atan2(x: Tensor, y: Tensor) -> Tensor:
    """The angle whose sine and cosine are as x to y."""
    return np.arctan2(x, y)


@unary("logit", inplace=True, sensitive=("x",))
def logit(x: Tensor, *, eps: Double = 1e-6) -> Tensor:
    """log(x / (1 - x)), with x kept at least `eps` away from 0 and 1 unless that is 0."""
    p = widened(x)
    if eps:
        p = np.maximum(np.minimum(p, 1 - p.dtype.type(eps)), eps)
    return narrowed(np.log(p / (1 - p)), x)


def _each(function: Callable[[float], float], x: Tensor) -> Tensor:
    return np.fromiter(map(function, x.ravel().tolist()), np.float64, x.size).reshape(x.shape)


def fill_erf(x: Tensor, out: Tensor) -> None:
    """Write erf(x), which numpy lacks, to `out`; that may be `x` itself."""
    if x.dtype == np.float64:
        out[...] = _each(math.erf, x)
        return
    bounded = x.clip(-_ERF_SATURATION, _ERF_SATURATION)
    squared = np.square(bounded)
    np.multiply(squared, _ERF_POLYNOMIAL[0], out=out)
    for coefficient in _ERF_POLYNOMIAL[1:-1]:
        out += coefficient
        out *= squared
    out += _ERF_POLYNOMIAL[-1]
    out *= bounded
    np.tanh(out, out=out)


@unary("erf", inplace=True, device=SHORT_FLOATS)
def erf(x: Tensor) -> Tensor:
    """The error function."""
    return blockwise(fill_erf, x)


@unary("erfinv", inplace=True, sensitive=("x",))
def erfinv(x: Tensor) -> Tensor:
    """The inverse of the error function; as in Paddle, it stays infinite beyond 1 and -1."""
    return narrowed(_each(_inverse_erf, x), x)


def _inverse_erf(y: float) -> float:
    size = abs(y)
    if not size < 1:
        return math.copysign(math.inf, y) if size >= 1 else math.nan
    # Newton's method on log(erfc), which is concave, falls to the root from this upper bound.
    target = math.log1p(-size)
    x = math.sqrt(-target)
    for _ in range(_NEWTON_STEPS):
        tail = math.erfc(x)
        reached = math.log(tail) if tail < 0.5 else math.log1p(-math.erf(x))
        x += (reached - target) * tail * math.exp(x * x) * math.sqrt(math.pi) / 2
    return math.copysign(x, y)


def _log_gamma(x: float) -> float:
    try:
        return math.lgamma(x)
    except (ValueError, OverflowError):  # at a pole, or too large
        return math.inf


@unary("lgamma", inplace=True, sensitive=("x",))
def lgamma(x: Tensor) -> Tensor:
    """The logarithm of the magnitude of the gamma function."""
    return narrowed(_each(_log_gamma, x), x)
