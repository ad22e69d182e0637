"""The gradients of the elementwise ops of one operand: `out_grad` times a derivative.

Paddle hands a gradient op the operand `x`, the result `out`, both or neither, so each derivative
here is a function of just those, followed by the attributes. Its signature makes the op's.
"""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rewrite.ops.activations import (
    GELU_CUBIC,
    GELU_LINEAR,
    SELU_ALPHA,
    SELU_SCALE,
    sigmoid,
    softplus,
    takes_lambda,
)
from rewrite.ops.common import FLOATS, same_as
from rewrite.ops.definition import Family
from rewrite.ops.elementwise import INEXACT, narrowed, widened
from rewrite.ops.schema import Double, FloatOperand, FloatScalar, Tensor
from rewrite.ops.transcendental import erf

define = Family("derivatives")
_Derivative = Callable[..., Any]
_POSITIONAL = inspect.Parameter.POSITIONAL_OR_KEYWORD


def _define(name: str, derivative: _Derivative, holomorphic: bool = False) -> None:
    """Define `name_grad`. Only a holomorphic function's derivative serves complex numbers too."""
    parameters = list(inspect.signature(derivative).parameters.values())
    tensors = [parameter.name for parameter in parameters if parameter.kind is _POSITIONAL]

    @functools.wraps(derivative)
    def kernel(*operands: Tensor, **attrs: Any) -> Tensor:
        *forward, out_grad = operands
        slope = derivative(*map(widened, forward), **attrs)
        return narrowed(out_grad * slope.conjugate(), out_grad)

    operands = [
        inspect.Parameter(n, _POSITIONAL, annotation=Tensor) for n in (*tensors, "out_grad")
    ]
    attributes = parameters[len(tensors) :]
    vars(kernel)["__signature__"] = inspect.Signature(operands + attributes)
    kernel.__name__, kernel.__doc__ = f"{name}_grad", f"The gradient of `{name}`."
    dtypes = INEXACT if holomorphic else FLOATS
    define(f"{name}_grad", infer=same_as("out_grad"), dtypes=dtypes, elementwise=True)(kernel)


def _derivative_of(name: str, holomorphic: bool = False) -> Callable[[_Derivative], None]:
    return lambda derivative: _define(name, derivative, holomorphic)


_HOLOMORPHIC: dict[str, _Derivative] = {
    "square": lambda x: 2 * x,
    "reciprocal": lambda out: -out * out,
    "sqrt": lambda out: 0.5 / out,
    "exp": lambda out: out,
    "expm1": lambda out: out + 1,
    "log": lambda x: 1 / x,
    "log2": lambda x: 1 / (x * math.log(2)),
    "log10": lambda x: 1 / (x * math.log(10)),
    "log1p": lambda x: 1 / (x + 1),
    "sin": lambda x: np.cos(x),
    "cos": lambda x: -np.sin(x),
    "tan": lambda x: 1 / np.cos(x) ** 2,
    "asin": lambda x: 1 / np.sqrt(1 - x * x),
    "acos": lambda x: -1 / np.sqrt(1 - x * x),
    "atan": lambda x: 1 / (1 + x * x),
    "sinh": lambda x: np.cosh(x),
    "cosh": lambda x: np.sinh(x),
    "tanh": lambda out: 1 - out * out,
    "asinh": lambda x: 1 / np.sqrt(x * x + 1),
    "acosh": lambda x: 1 / np.sqrt(x * x - 1),
    "atanh": lambda x: 1 / (1 - x * x),
    "sigmoid": lambda out: out * (1 - out),
    "silu": lambda x, out: _swish(x),
}
_REAL: dict[str, _Derivative] = {
    "abs": lambda x: np.sign(x),
    "rsqrt": lambda out: -0.5 * out * out * out,
    "erf": lambda x: 2 / math.sqrt(math.pi) * np.exp(-x * x),
    "relu": lambda out: out > 0,
    "relu6": lambda out: (out > 0) & (out < 6),
    "swish": lambda x: _swish(x),
    "logsigmoid": lambda x: sigmoid(-x),
    "hardswish": lambda x: np.where(x < 3, (x > -3) * (x / 3 + 0.5), 1),
    "softsign": lambda x: 1 / (1 + np.abs(x)) ** 2,
    "tanh_shrink": lambda x: np.tanh(x) ** 2,
    "floor": lambda: 0,
    "ceil": lambda: 0,
    "round": lambda: 0,
    "rint": lambda: 0,
    "trunc": lambda: 0,
}
for _name, _derivative in (_HOLOMORPHIC | _REAL).items():
    _define(_name, _derivative, holomorphic=_name in _HOLOMORPHIC)


def _swish(x: Tensor) -> Any:
    gate = sigmoid(x)
    return gate * (1 + x * (1 - gate))


@_derivative_of("pow", holomorphic=True)
def _pow(x: Tensor, *, y: FloatScalar = 1.0) -> Any:
    return y * x ** (y - 1) if y else 0


@_derivative_of("logit")
def _logit(x: Tensor, *, eps: Double = 1e-6) -> Any:
    return np.where((x < eps) | (x > 1 - eps), 0 if eps else np.nan, 1 / (x * (1 - x)))


@_derivative_of("leaky_relu")
def _leaky_relu(x: Tensor, *, negative_slope: Double = 0.02) -> Any:
    return np.where(x < 0, negative_slope, 1)


@_derivative_of("hardtanh")
def _hardtanh(x: Tensor, *, t_min: float = 0.0, t_max: float = 24.0) -> Any:
    return (x > t_min) & (x < t_max)


@_derivative_of("thresholded_relu")
def _thresholded_relu(x: Tensor, *, threshold: float = 1.0, value: float = 0.0) -> Any:
    return x > threshold


@_derivative_of("elu")
def _elu(x: Tensor, out: Tensor, *, alpha: float = 1.0) -> Any:
    return np.where((out if alpha > 0 else x) > 0, 1, out + alpha)


@_derivative_of("selu")
def _selu(out: Tensor, *, scale: float = SELU_SCALE, alpha: float = SELU_ALPHA) -> Any:
    return np.where(out > 0, scale, out + scale * alpha)


@_derivative_of("celu")
def _celu(x: Tensor, *, alpha: float = 1.0) -> Any:
    return np.where(x > 0, 1, np.exp(x / alpha))


@_derivative_of("gelu")
def _gelu(x: Tensor, *, approximate: bool = False) -> Any:
    if not approximate:
        return 0.5 * (1 + erf(x * math.sqrt(0.5))) + 0.5 * GELU_LINEAR * x * np.exp(-0.5 * x * x)
    gate = np.tanh(x * (GELU_LINEAR + GELU_CUBIC * x * x))
    return 0.5 * (1 + gate + x * (1 - gate * gate) * (GELU_LINEAR + 3 * GELU_CUBIC * x * x))


@_derivative_of("hardsigmoid")
def _hardsigmoid(out: Tensor, *, slope: float = 0.2, offset: float = 0.5) -> Any:
    return slope * ((out > 0) & (out < 1))


@_derivative_of("softplus")
def _softplus(x: Tensor, *, beta: Double = 1.0, threshold: Double = 20.0) -> Any:
    return np.where(beta * x > threshold, 1, sigmoid(beta * x))


@_derivative_of("mish")
@takes_lambda
def _mish(x: Tensor, **reserved: float) -> Any:
    smooth = softplus(x, threshold=reserved["lambda"])
    gate = np.tanh(smooth)
    return gate - x * (1 - gate * gate) * np.expm1(-smooth)


@_derivative_of("hardshrink")
def _hardshrink(x: Tensor, *, threshold: float = 0.5) -> Any:
    return np.abs(x) >= threshold


@_derivative_of("softshrink")
def _softshrink(x: Tensor, *, threshold: float = 0.5) -> Any:
    return np.abs(x) > threshold


@_derivative_of("stanh", holomorphic=True)
def _stanh(x: Tensor, *, scale_a: float = 0.67, scale_b: float = 1.7159) -> Any:
    return scale_a * scale_b * (1 - np.tanh(scale_a * x) ** 2)


@define("clip_grad", infer=same_as("x"), elementwise=True)
def clip_grad(x: Tensor, out_grad: Tensor, min: FloatOperand, max: FloatOperand) -> Tensor:
    """The gradient of `clip`."""
    return narrowed(np.where((x >= min) & (x <= max), out_grad, 0), x)
