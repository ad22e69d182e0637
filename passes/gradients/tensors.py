"""Small pieces of arithmetic that the engine and the rules share."""

from collections.abc import Sequence

from passes.gradients.registry import NoGradient
from rewrite import Builder
from rewrite.analysis import known_ints
from rewrite.ir import DYNAMIC, Value


def zeros(b: Builder, shape: Sequence[int | Value], dtype: str) -> Value:
    sizes = [size for size in shape if isinstance(size, int)]
    if len(sizes) == len(shape):
        return b.full(shape=sizes, value=0, dtype=dtype)
    return b.full_with_tensor(b.full(shape=[1], value=0, dtype=dtype), shape, dtype=dtype)


def zeros_like(b: Builder, x: Value) -> Value:
    return b.full_like(x, 0, dtype=x.dtype)


def as_dtype(b: Builder, x: Value, dtype: str) -> Value:
    return x if x.dtype == dtype else b.cast(x, dtype=dtype)


def has_shape(x: Value, like: Value) -> bool:
    """Whether two tensors have the same shape on every run."""
    return x.shape == like.shape and DYNAMIC not in x.shape


def sum_to(b: Builder, grad: Value, operand: Value) -> Value:
    """Undo the broadcasting of an operand, even if that is known only at run time."""
    if has_shape(operand, grad):
        return grad
    # Paddle reads only the shape of the second operand, and frees it early: `grad` will not do.
    return b.add_grad(as_dtype(b, operand, grad.dtype), zeros_like(b, grad), grad)[0]


def known_axes(axes: Value, rank: int) -> list[int]:
    """The axes in an operand, counted from the first."""
    known = known_ints(axes)
    if known is None or None in known:
        raise NoGradient("its axes are known only at run time")
    return [axis % max(rank, 1) for axis in known if axis is not None]
