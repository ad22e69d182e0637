"""The activation functions that work on each element alone."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rewrite.ir import Shape, TensorType
from rewrite.ops.common import FLOATS, common_dtype
from rewrite.ops.dimensions import common_shape, quotient
from rewrite.ops.effects import PURE, RANDOM
from rewrite.ops.elementwise import (
    INEXACT,
    SHORT_FLOATS,
    ElementwiseFamily,
    blockwise,
    narrowed,
    widened,
)
from rewrite.ops.random import generator
from rewrite.ops.schema import Double, Tensor
from rewrite.ops.transcendental import fill_erf

define = ElementwiseFamily("activations")
unary = define.unary
SELU_SCALE = 1.0507009873554805
SELU_ALPHA = 1.6732632423543772
GELU_LINEAR = math.sqrt(2 / math.pi)
GELU_CUBIC = 0.044715 * GELU_LINEAR


@unary("relu", inplace=True, device=True)
def relu(x: Tensor) -> Tensor:
    """x where it is positive, else 0; as in Paddle, that goes for NaN too."""

    def fill(x: Tensor, out: Tensor) -> None:
        out.fill(0)  # numpy is twice as fast with two arrays as with an array and a number
        np.fmax(x, out, out=out)

    return blockwise(fill, x)


@unary("relu6", device=True)
def relu6(x: Tensor) -> Tensor:
    """x, limited to the range from 0 to 6."""
    return narrowed(x.clip(0.0, 6.0), x)


@unary("hardtanh", inplace=True, device=True)
def hardtanh(x: Tensor, *, t_min: float = 0.0, t_max: float = 24.0) -> Tensor:
    """x, limited to the range from t_min to t_max."""
    return narrowed(x.clip(t_min, t_max), x)


@unary("leaky_relu", inplace=True, device=True)
def leaky_relu(x: Tensor, *, negative_slope: Double = 0.02) -> Tensor:
    """x where it is positive, else x * negative_slope."""
    choose = np.fmax if negative_slope < 1 else np.fmin

    def fill(x: Tensor, out: Tensor) -> None:
        np.multiply(x, negative_slope, out=out)
        choose(x, out, out=out)

    return blockwise(fill, x)


def slope_shape(shape: Shape, data_format: str, mode: str) -> Shape:
    """The shape in which the slopes of `prelu` broadcast against an input of this shape."""
    if mode == "all":
        return ()
    if mode == "element":
        return shape[1:]
    if mode != "channel":
        raise ValueError(f"mode is {mode!r}, but must be 'all', 'channel' or 'element'")
    if len(shape) < 2:
        raise ValueError("a slope for each channel needs an input of rank 2 or more")
    return shape[1:2] + (1,) * (len(shape) - 2) if data_format == "NCHW" else shape[-1:]


def _infer_prelu(x: TensorType, alpha: TensorType, data_format: str, mode: str) -> TensorType:
    slopes = TensorType(common_dtype(x, alpha), slope_shape(x.shape, data_format, mode))
    if None not in (slopes.size, alpha.size) and slopes.size != alpha.size:
        raise ValueError(f"mode {mode!r} needs {slopes.size} slopes, not {alpha.size}")
    return x


@define("prelu", dtypes=FLOATS, infer=_infer_prelu, passes_sizes=True, device=True)
def prelu(x: Tensor, alpha: Tensor, *, data_format: str = "NCHW", mode: str = "all") -> Tensor:
    """`leaky_relu` with learned slopes: one in all, or one for each channel or element."""
    out = x.clip(-math.inf, 0.0) * alpha.reshape(slope_shape(x.shape, data_format, mode))
    out += relu(x)
    return narrowed(out, x)


@unary("thresholded_relu", inplace=True, device=True)
def thresholded_relu(x: Tensor, *, threshold: float = 1.0, value: float = 0.0) -> Tensor:
    """x where it is above the threshold, else `value`."""
    return narrowed(np.where(x <= threshold, value, x), x)


@unary("elu", inplace=True, device=True)
def elu(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    """x where it is positive, else alpha * (exp(x) - 1)."""
    return narrowed(np.where(x > 0, x, alpha * np.expm1(x)), x)


@unary("selu")
def selu(x: Tensor, *, scale: float = SELU_SCALE, alpha: float = SELU_ALPHA) -> Tensor:
    """scale * elu(x)."""
    return narrowed(scale * elu(widened(x), alpha=alpha), x)


@unary("celu")
def celu(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    """x where it is positive, else alpha * (exp(x / alpha) - 1)."""
    return narrowed(np.where(x > 0, x, alpha * np.expm1(widened(x) / alpha)), x)


@unary("gelu", device=SHORT_FLOATS)
def gelu(x: Tensor, *, approximate: bool = False) -> Tensor:
    """x times the normal distribution function of x, or times its usual estimate with tanh."""

    def fill(x: Tensor, out: Tensor) -> None:
        if approximate:
            np.square(x, out=out)
            out *= GELU_CUBIC
            out += GELU_LINEAR
            out *= x
            np.tanh(out, out=out)
        else:
            fill_erf(np.multiply(x, math.sqrt(0.5), out=out), out)
        out += 1.0
        out *= 0.5
        out *= x

    return blockwise(fill, x)


def _over_one_plus_exp(numerator: Tensor | float, x: Tensor, out: Tensor) -> None:
    """Write numerator / (1 + exp(-x))."""
    np.negative(x, out=out)
    np.exp(out, out=out)
    out += 1.0
    np.divide(numerator, out, out=out)


@unary("sigmoid", INEXACT, inplace=True, device=True)
def sigmoid(x: Tensor) -> Tensor:
    """1 / (1 + exp(-x))."""
    return blockwise(lambda x, out: _over_one_plus_exp(1.0, x, out), x)


@unary("silu", INEXACT, inplace=True, device=True)
def silu(x: Tensor) -> Tensor:
    """x * sigmoid(x)."""
    return blockwise(lambda x, out: _over_one_plus_exp(x, x, out), x)


@unary("swish", device=True)
def swish(x: Tensor) -> Tensor:
    """x * sigmoid(x), as `silu`."""
    return silu(x)


@unary("logsigmoid")
def logsigmoid(x: Tensor) -> Tensor:
    """log(sigmoid(x))."""
    return narrowed(np.minimum(x, 0) - np.log1p(np.exp(-np.abs(widened(x)))), x)


@unary("hardsigmoid", device=True)
def hardsigmoid(x: Tensor, *, slope: float = 0.2, offset: float = 0.5) -> Tensor:
    """x * slope + offset, limited to the range from 0 to 1."""

    def fill(x: Tensor, out: Tensor) -> None:
        np.multiply(x, slope, out=out)
        out += offset
        out.clip(0.0, 1.0, out=out)

    return blockwise(fill, x)


@unary("hardswish", device=True)
def hardswish(x: Tensor) -> Tensor:
    """x * relu6(x + 3) / 6."""

    def fill(x: Tensor, out: Tensor) -> None:
        np.add(x, 3.0, out=out)
        out.clip(0.0, 6.0, out=out)
        out *= 1 / 6
        out *= x

    return blockwise(fill, x)


@unary("softplus", device=True)
def softplus(x: Tensor, *, beta: Double = 1.0, threshold: Double = 20.0) -> Tensor:
    """log(1 + exp(beta * x)) / beta, or x itself where beta * x is above the threshold."""
    scaled = beta * widened(x)
    return narrowed(np.where(scaled > threshold, x, np.log1p(np.exp(scaled)) / beta), x)


class _Lambda(inspect.Parameter):
    @property
    def name(self) -> str:
        return "lambda"


def takes_lambda(function: Callable[..., Any]) -> Callable[..., Any]:
    """Show `**reserved` as the attribute "lambda", a name that no Python parameter can have."""
    *operands, _ = inspect.signature(function).parameters.values()
    attribute = _Lambda("reserved", _Lambda.KEYWORD_ONLY, default=20.0, annotation=float)

    @functools.wraps(function)
    def kernel(*tensors: Tensor, **attrs: float) -> Any:
        return function(*tensors, **attrs)

    vars(kernel)["__signature__"] = inspect.Signature([*operands, attribute])
    return kernel


@unary("mish", device=True)
@takes_lambda
def mish(x: Tensor, **reserved: float) -> Tensor:
    """x * tanh(softplus(x)), where `lambda` is the threshold of softplus."""
    return narrowed(x * np.tanh(softplus(widened(x), threshold=reserved["lambda"])), x)


@unary("softsign")
def softsign(x: Tensor) -> Tensor:
    """x / (1 + |x|)."""
    return narrowed(x / (1 + np.abs(widened(x))), x)


@unary("hardshrink")
def hardshrink(x: Tensor, *, threshold: float = 0.5) -> Tensor:
    """x where its magnitude reaches the threshold, else 0."""
    return narrowed(x * (np.abs(x) >= threshold), x)


@unary("softshrink")
def softshrink(x: Tensor, *, threshold: float = 0.5) -> Tensor:
    """x moved toward 0 by the threshold, and no further."""
    return narrowed(x - x.clip(-threshold, threshold), x)


@unary("tanh_shrink")
def tanh_shrink(x: Tensor) -> Tensor:
    """x - tanh(x)."""
    return narrowed(x - np.tanh(widened(x)), x)


@unary("stanh", INEXACT)
def stanh(x: Tensor, *, scale_a: float = 0.67, scale_b: float = 1.7159) -> Tensor:
    """scale_b * tanh(scale_a * x)."""
    return narrowed(scale_b * np.tanh(scale_a * widened(x)), x)


def _infer_swiglu(x: TensorType, y: TensorType | None) -> TensorType:
    if y is None:
        return x.with_shape((*x.shape[:-1], quotient(x.shape[-1], 2)))
    return TensorType(common_dtype(x, y), common_shape(x.shape, y.shape))


@define("swiglu", dtypes=FLOATS, infer=_infer_swiglu)
def swiglu(x: Tensor, y: Tensor | None = None) -> Tensor:
    """silu(x) * y. Without y, they are the halves of the last axis of x."""
    gate, value = np.split(x, 2, -1) if y is None else (x, y)
    return narrowed(silu(widened(gate)) * widened(value), x)


@define(
    "rrelu",
    dtypes=FLOATS,
    infer=lambda x: (x, x),
    effects=lambda attrs: PURE if attrs["is_test"] else RANDOM,
    auxiliary_results=True,
)
def rrelu(
    x: Tensor, *, lower: float = 1 / 8, upper: float = 1 / 3, is_test: bool = False
) -> tuple[Tensor, Tensor]:
    """`leaky_relu` with slopes drawn between two bounds, or their mean. Also gives the slopes."""
    drawn = (lower + upper) / 2 if is_test else generator().uniform(lower, upper, x.shape)
    slopes = narrowed(np.where(x < 0, drawn, 1), x)
    return narrowed(x * slopes, x), slopes
