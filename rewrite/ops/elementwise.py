"""What the families of elementwise ops share: how they are defined, and how they stay fast."""

import functools
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from rewrite.ir import TensorType
from rewrite.ops.common import COMPLEX, FLOATS, INDICES, broadcast_shapes, common_dtype, same_as
from rewrite.ops.definition import Family, Kernel
from rewrite.ops.namespaces import is_on_device
from rewrite.ops.schema import Tensor
from rewrite.ops.structure import convert

INEXACT = FLOATS | COMPLEX
SHORT_FLOATS = frozenset({"float16", "float32"})
WIDE_REALS = INDICES | FLOATS
WIDE_NUMBERS = INDICES | INEXACT
REAL_PARTS = {"complex64": "float32", "complex128": "float64"}

_BLOCK = 1 << 15  # elements: a block and a few temporaries fit in the processor's cache


def broadcast_type(*types: TensorType) -> TensorType:
    """The type of an elementwise result whose operands must have one dtype."""
    return TensorType(common_dtype(*types), broadcast_shapes(*(type.shape for type in types)))


def real_type(x: TensorType) -> TensorType:
    return x.with_dtype(REAL_PARTS.get(x.dtype, x.dtype))


class ElementwiseFamily(Family):
    def unary(
        self, name: str, dtypes: Collection[str] = FLOATS, **traits: Any
    ) -> Callable[[Kernel], Kernel]:
        """Define an elementwise op whose result has, by default, the type of its operand `x`."""
        traits.setdefault("infer", same_as("x"))
        return self(name, dtypes=dtypes, elementwise=True, **traits)

    def binary(
        self, name: str, dtypes: Collection[str], **traits: Any
    ) -> Callable[[Kernel], Kernel]:
        """Define an elementwise op that broadcasts its operands `x` and `y`."""
        traits.setdefault("infer", lambda x, y: broadcast_type(x, y))
        return self(name, dtypes={"x": dtypes, "y": dtypes}, elementwise=True, **traits)


def converting_type(x: TensorType, y: TensorType) -> TensorType:
    """The type of an elementwise result whose operands pass through `matched`."""
    dtype = x.dtype if x.dtype in COMPLEX else y.dtype
    return TensorType(dtype, broadcast_shapes(x.shape, y.shape))


def matched(x: Tensor, y: Tensor) -> Tensor:
    """`x` in the dtype of `y`, unless it is complex.

    Paddle's Executor does this, even at a loss, for the ops that take mixed dtypes at all.
    """
    if x.dtype is y.dtype or x.dtype.kind == "c":
        return x
    return x.astype(y.dtype, copy=False)


def widened(x: Tensor) -> Tensor:
    """Half-precision floats as float32, in which Paddle computes with them; all else as it is."""
    return x.astype(np.float32) if x.itemsize == 2 and x.dtype.kind not in "iu" else x


def narrowed(result: Any, like: Tensor) -> Tensor:
    """A result in the dtype of an operand."""
    if type(like) is not np.ndarray and is_on_device(result):
        on_device: Tensor = result.astype(like.dtype, copy=False)
        return on_device
    return np.asarray(result, like.dtype)


def number_like(number: Any, x: Tensor) -> Any:
    """A number operand or attribute as Paddle applies it to `x`: converted to its dtype first."""
    if x.dtype.kind == "f" and type(number) is not complex:
        return number  # numpy does the same with a Python number
    converted = _converted(number, x.dtype)
    return converted if type(x) is np.ndarray else converted[()]  # CuPy takes only a scalar


@functools.lru_cache(maxsize=256, typed=True)
def _converted(number: Any, dtype: np.dtype[Any]) -> Any:
    shared = convert(number, dtype.name)
    shared.flags.writeable = False
    return shared


def blockwise(fill: Callable[[Tensor, Tensor], object], x: Tensor) -> Tensor:
    """Compute a function of several steps by calling `fill(part of x, part of the result)`.

    Each part stays in the cache between the steps, and the result is laid out as `x` is.
    """
    source = widened(x)
    out = np.empty_like(source)
    if (x.ndim and x.size <= _BLOCK) or is_on_device(x):
        fill(source, out)
        return narrowed(out, x)
    with np.nditer(
        [source, out],
        ["external_loop", "buffered"],
        [["readonly"], ["writeonly"]],
        buffersize=_BLOCK,
    ) as parts:
        for part, result in parts:
            fill(part, result)
    return narrowed(out, x)
