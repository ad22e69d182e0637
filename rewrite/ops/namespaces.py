"""What lets one kernel serve numpy's arrays and CuPy's.

numpy hands a call such as `np.exp(x)` to the library of `x`, and `np.zeros(..., like=x)` too. This
module has the few things that it does not hand over, or that CuPy spells otherwise.
"""

import sys
from typing import Any

import numpy as np

from rewrite.ir import Shape
from rewrite.ops.schema import Tensor

DEVICE: Any = object()
"""The `place` that the evaluator gives a kernel which is to create its result on the device."""

_REDUCTIONS: dict[np.ufunc, str] = {
    np.add: "sum",
    np.multiply: "prod",
    np.maximum: "max",
    np.minimum: "min",
    np.logical_or: "any",
    np.logical_and: "all",
}


def is_on_device(x: Any) -> bool:
    return type(x) is not np.ndarray and type(x).__module__ == "cupy"


def is_tensor(x: Any) -> bool:
    """Whether this is an array, at either place."""
    return isinstance(x, np.ndarray) or is_on_device(x)


def namespace(like: Any) -> Any:
    """CuPy for an array on the device and for `DEVICE`; numpy for all else."""
    return sys.modules["cupy"] if like is DEVICE or is_on_device(like) else np


def as_tensor(result: Any) -> Tensor:
    """A 0-d array in place of the scalar that numpy gives for one."""
    return np.asarray(result) if isinstance(result, np.generic) else result


def filled(shape: Shape | list[int], value: Any, like: Any) -> Tensor:
    """A numpy scalar or 0-d array, repeated in its own dtype at the place of `like`."""
    xp = namespace(like)
    out: Tensor = xp.full(shape, value if xp is np else value[()])
    return out


def moved_to(like: Any, x: Tensor) -> Tensor:
    """An array of the host, at the place of `like`."""
    moved: Tensor = namespace(like).asarray(x)
    return moved


def on_host(x: Any) -> Any:
    """A copy of an array that is on the device, or of a list of such; anything else as it is."""
    if isinstance(x, list | tuple):
        return type(x)(map(on_host, x))
    return x.get() if is_on_device(x) else x


def reduce(
    ufunc: np.ufunc, x: Tensor, axes: tuple[int, ...], keepdims: bool, **initial: Any
) -> Tensor:
    """`ufunc.reduce`. CuPy has that only for sums and products, and without `initial`."""
    out: Tensor
    if not is_on_device(x):
        out = ufunc.reduce(x, axes, x.dtype, keepdims=keepdims, **initial)
    elif initial and not x.size:
        out = filled(x.sum(axes, keepdims=keepdims).shape, x.dtype.type(initial["initial"]), x)
    else:
        out = getattr(x, _REDUCTIONS[ufunc])(axes or None, keepdims=keepdims)
        if initial and initial["initial"] != ufunc.identity:
            out = ufunc(out, initial["initial"])
    return out
