"""The gradients of products, reductions and the ops that broadcast.

Each kernel gives every gradient; a program declares those that it does not need as absent.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rewrite.ir import Shape
from rewrite.ops.activations import slope_shape
from rewrite.ops.arithmetic import elementwise_pow
from rewrite.ops.common import FLOATS, same_as
from rewrite.ops.definition import Family
from rewrite.ops.effects import Effects
from rewrite.ops.elementwise import INEXACT, WIDE_NUMBERS, WIDE_REALS, narrowed, widened
from rewrite.ops.linalg import matmul
from rewrite.ops.reductions import cumsum, reduced_axes
from rewrite.ops.schema import IntOperand, Ints, IntsOperand, Longs, Tensor

define = Family("gradients")
Pair = tuple[Tensor, Tensor]

_AS_X: dict[str, Any] = {"infer": same_as("x"), "dtypes": FLOATS}
_AS_X_AND_Y: dict[str, Any] = {"infer": lambda x, y: (x, y), "dtypes": WIDE_NUMBERS}
_SHAPE_OF_X = Effects(shape_only=("x",))


def _sum_to(gradient: Any, operand: Tensor, shape: Shape | None = None) -> Tensor:
    """Undo the broadcasting of an operand, which took part in `shape` or else in its own."""
    shape = operand.shape if shape is None else shape
    padded = (1,) * (gradient.ndim - len(shape)) + shape
    axes = tuple(i for i, size in enumerate(padded) if size != gradient.shape[i])
    total = widened(gradient).sum(axes) if axes else gradient
    return narrowed(total, operand).reshape(operand.shape)


def _through(x: Tensor, y: Tensor, axis: int, gradients: Callable[[Tensor, Tensor], Any]) -> Pair:
    """Apply `gradients` with the shorter operand lined up at `axis`, and undo the broadcasting."""
    rank = max(x.ndim, y.ndim)
    a, b = (
        operand
        if axis == -1
        else operand.reshape(operand.shape + (1,) * (rank - operand.ndim - axis))
        for operand in (x, y)
    )
    for_x, for_y = gradients(a, b)
    return _sum_to(for_x, x, a.shape), _sum_to(for_y, y, b.shape)


@define("add_grad", effects=Effects(shape_only=("x", "y")), **_AS_X_AND_Y)
def add_grad(x: Tensor, y: Tensor, out_grad: Tensor, *, axis: int = -1) -> Pair:
    """The gradients of `add`."""
    return _through(x, y, axis, lambda x, y: (out_grad, out_grad))


@define("subtract_grad", effects=Effects(shape_only=("x", "y")), **_AS_X_AND_Y)
def subtract_grad(x: Tensor, y: Tensor, out_grad: Tensor, *, axis: int = -1) -> Pair:
    """The gradients of `subtract`."""
    return _through(x, y, axis, lambda x, y: (out_grad, -out_grad))


@define("multiply_grad", **_AS_X_AND_Y)
def multiply_grad(x: Tensor, y: Tensor, out_grad: Tensor, *, axis: int = -1) -> Pair:
    """The gradients of `multiply`."""
    return _through(x, y, axis, lambda x, y: (out_grad * y.conj(), out_grad * x.conj()))


@define("divide_grad", infer=lambda x, y: (x, y), dtypes=INEXACT)
def divide_grad(x: Tensor, y: Tensor, out: Tensor, out_grad: Tensor, *, axis: int = -1) -> Pair:
    """The gradients of `divide`."""
    return _through(x, y, axis, lambda x, y: (out_grad / y.conj(), -out_grad * (out / y).conj()))


def _define_binary(name: str, partials: Callable[[Tensor, Tensor], tuple[Any, Any]]) -> None:
    """Define the gradient of a broadcasting op by its two partial derivatives."""

    def kernel(x: Tensor, y: Tensor, out_grad: Tensor) -> Pair:
        by_x, by_y = partials(widened(x), widened(y))
        return _sum_to(out_grad * by_x, x), _sum_to(out_grad * by_y, y)

    kernel.__name__, kernel.__doc__ = f"{name}_grad", f"The gradients of `{name}`."
    define(f"{name}_grad", infer=lambda x, y: (x, y), dtypes=WIDE_REALS)(kernel)


def _maximum_partials(x: Tensor, y: Tensor) -> Pair:
    tie = (x == y) * np.float32(0.5)
    return (x > y) + tie, (x < y) + tie


def _power_partials(x: Tensor, y: Tensor) -> Pair:
    by_x = np.where(y == 0, 0, y * elementwise_pow(x, y - 1))
    return by_x, np.where((x == 0) & (y >= 0), 0, np.log(x) * elementwise_pow(x, y))


_define_binary("maximum", _maximum_partials)
_define_binary("minimum", lambda x, y: _maximum_partials(y, x))
_define_binary("fmax", lambda x, y: ((x >= y) | np.isnan(y), ~((x >= y) | np.isnan(y))))
_define_binary("fmin", lambda x, y: ((x <= y) | np.isnan(y), ~((x <= y) | np.isnan(y))))
_define_binary("elementwise_pow", _power_partials)
_define_binary("remainder", lambda x, y: (1, -(x // y)))
_define_binary("atan2", lambda x, y: (y / (x * x + y * y), -x / (x * x + y * y)))
_define_binary("heaviside", lambda x, y: (0, x == 0))


@define("lerp_grad", infer=lambda x, y: (x, y), dtypes=FLOATS)
def lerp_grad(x: Tensor, y: Tensor, weight: Tensor, out: Tensor, out_grad: Tensor) -> Pair:
    """The gradients of `lerp` for its two ends."""
    return _sum_to(out_grad * (1 - weight), x), _sum_to(out_grad * weight, y)


@define("prelu_grad", infer=lambda x, alpha: (x, alpha), dtypes=FLOATS)
def prelu_grad(
    x: Tensor, alpha: Tensor, out_grad: Tensor, *, data_format: str = "NCHW", mode: str = "all"
) -> Pair:
    """The gradients of `prelu`."""
    shape = slope_shape(x.shape, data_format, mode)
    for_x = np.where(x > 0, out_grad, out_grad * alpha.reshape(shape))
    return for_x, _sum_to(np.where(x > 0, 0, out_grad * x), alpha, shape)


@define("matmul_grad", **_AS_X_AND_Y)
def matmul_grad(
    x: Tensor, y: Tensor, out_grad: Tensor, *, transpose_x: bool = False, transpose_y: bool = False
) -> Pair:
    """The gradients of `matmul`."""
    a, b, gradient = x.conj(), y.conj(), out_grad
    if y.ndim == 1:
        b, gradient, transpose_y = b[:, None], gradient[..., None], False
    if x.ndim == 1:
        a, gradient, transpose_x = a[None], gradient[..., None, :], False
    for_a = matmul(gradient, b, transpose_y=not transpose_y)
    for_b = matmul(a, gradient, transpose_x=not transpose_x)
    return (
        _sum_to(for_a.mT if transpose_x else for_a, x, a.shape),
        _sum_to(for_b.mT if transpose_y else for_b, y, b.shape),
    )


@define("bmm_grad", **_AS_X_AND_Y)
def bmm_grad(x: Tensor, y: Tensor, out_grad: Tensor) -> Pair:
    """The gradients of `bmm`."""
    return matmul_grad(x, y, out_grad)


@define("mv_grad", infer=lambda x, vec: (x, vec), dtypes=FLOATS)
def mv_grad(x: Tensor, vec: Tensor, out_grad: Tensor) -> Pair:
    """The gradients of `mv`."""
    return matmul_grad(x, vec, out_grad)


@define("dot_grad", **_AS_X_AND_Y)
def dot_grad(x: Tensor, y: Tensor, out_grad: Tensor) -> Pair:
    """The gradients of `dot`."""
    return multiply_grad(x, y, out_grad[..., None])


@define("addmm_grad", infer=lambda input, x, y: (input, x, y), dtypes=FLOATS)
def addmm_grad(
    input: Tensor, x: Tensor, y: Tensor, out_grad: Tensor, *, alpha: float = 1.0, beta: float = 1.0
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of `addmm`."""
    return _sum_to(beta * out_grad, input), *matmul_grad(x, y, alpha * out_grad)


def _spread(
    x: Tensor, axis: Sequence[int], reduce_all: bool, *reduced: Tensor
) -> tuple[tuple[int, ...], list[Tensor]]:
    """The axes of a reduction of `x`, and its results repeated along them."""
    axes = reduced_axes(axis, x.ndim, reduce_all)
    kept = [1 if i in axes else size for i, size in enumerate(x.shape)]
    return axes, [np.broadcast_to(result.reshape(kept), x.shape) for result in reduced]


@define("sum_grad", infer=same_as("x"), effects=_SHAPE_OF_X)
def sum_grad(
    x: Tensor,
    out_grad: Tensor,
    axis: IntsOperand = (),
    *,
    keepdim: bool = False,
    reduce_all: bool = False,
) -> Tensor:
    """The gradient of `sum`."""
    _, [gradient] = _spread(x, axis, reduce_all, out_grad)
    return gradient.astype(x.dtype, order="C")


@define("mean_grad", infer=same_as("x"), dtypes=INEXACT, effects=_SHAPE_OF_X)
def mean_grad(
    x: Tensor,
    out_grad: Tensor,
    axis: IntsOperand = (),
    *,
    keepdim: bool = False,
    reduce_all: bool = False,
) -> Tensor:
    """The gradient of `mean`."""
    count = math.prod(x.shape[a] for a in reduced_axes(axis, x.ndim, reduce_all))
    return sum_grad(x, widened(out_grad) / count, axis, reduce_all=reduce_all)


@define("mean_all_grad", infer=same_as("x"), dtypes=INEXACT, effects=_SHAPE_OF_X)
def mean_all_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    """The gradient of `mean_all`."""
    return mean_grad(x, out_grad)


def _define_reduction(
    name: str, derivative: Callable[[Tensor, Tensor, Ints], Any], axis_type: Any = None
) -> None:
    """Define the gradient of a reduction by a function of its input, its result and its axes.

    The axes are an operand, unless `axis_type` gives their type as an attribute.
    """

    def by_operand(
        x: Tensor,
        out: Tensor,
        out_grad: Tensor,
        axis: IntsOperand = (),
        *,
        keepdim: bool = False,
        reduce_all: bool = False,
    ) -> Tensor:
        axes, [result, gradient] = _spread(x, axis, reduce_all, out, out_grad)
        return narrowed(gradient * derivative(x, result, axes), x)

    def by_attribute(
        x: Tensor,
        out: Tensor,
        out_grad: Tensor,
        *,
        axis: axis_type = (),
        keepdim: bool = False,
        reduce_all: bool = False,
    ) -> Tensor:
        return by_operand(x, out, out_grad, axis, reduce_all=reduce_all)

    kernel: Any = by_operand if axis_type is None else by_attribute
    kernel.__name__, kernel.__doc__ = f"{name}_grad", f"The gradient of `{name}`."
    define(f"{name}_grad", infer=same_as("x"), dtypes=WIDE_REALS)(kernel)


def _share_of_ties(x: Tensor, out: Tensor, axes: Ints) -> Any:
    return (x == out) / (x == out).sum(axes, keepdims=True)


_define_reduction("max", _share_of_ties)
_define_reduction("min", _share_of_ties)
_define_reduction("prod", lambda x, out, axes: out / x)
_define_reduction("amax", _share_of_ties, Longs)
_define_reduction("amin", _share_of_ties, Longs)
_define_reduction("logsumexp", lambda x, out, axes: np.exp(x - out), Ints)


@define("p_norm_grad", **_AS_X)
def p_norm_grad(
    x: Tensor,
    out: Tensor,
    out_grad: Tensor,
    *,
    porder: float = 2.0,
    axis: int = -1,
    epsilon: float = 1e-12,
    keepdim: bool = False,
    asvector: bool = False,
) -> Tensor:
    """The gradient of `p_norm`."""
    if porder == 0:
        return np.zeros_like(x)
    _, [norm, gradient] = _spread(x, [axis], asvector, out, out_grad)
    if math.isinf(porder):
        return narrowed(gradient * np.sign(x) * (np.abs(x) == norm), x)
    steepness = np.abs(x) ** (porder - 1) * (norm + epsilon) ** (1 - porder)
    return narrowed(gradient * np.sign(x) * steepness, x)


@define("frobenius_norm_grad", **_AS_X)
def frobenius_norm_grad(
    x: Tensor,
    out: Tensor,
    out_grad: Tensor,
    axis: IntsOperand = (),
    *,
    keep_dim: bool = False,
    reduce_all: bool = False,
) -> Tensor:
    """The gradient of `frobenius_norm`."""
    _, [norm, gradient] = _spread(x, axis, reduce_all, out, out_grad)
    return narrowed(gradient * x / (norm + 1e-12), x)


@define("squared_l2_norm_grad", **_AS_X)
def squared_l2_norm_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    """The gradient of `squared_l2_norm`."""
    return narrowed(2 * x * out_grad.reshape(()), x)


@define("cumsum_grad", infer=same_as("x"), effects=_SHAPE_OF_X)
def cumsum_grad(
    x: Tensor,
    out_grad: Tensor,
    axis: IntOperand = -1,
    *,
    flatten: bool = False,
    exclusive: bool = False,
    reverse: bool = False,
) -> Tensor:
    """The gradient of `cumsum`."""
    sums = cumsum(out_grad, axis, flatten=flatten, exclusive=exclusive, reverse=not reverse)
    return sums.reshape(x.shape)
