"""The data of a parameter."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rewrite.errors import UsageError
from rewrite.ir.dtypes import numpy_dtype
from rewrite.ir.types import Shape, ShapedType


class Weight:
    """An immutable tensor. Subclasses read it only when asked."""

    def __init__(self, dtype: str, shape: Shape) -> None:
        self.dtype = dtype
        self.shape = shape

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * numpy_dtype(self.dtype).itemsize

    def array(self) -> NDArray[Any]:
        """Return the contents, read-only."""
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        return ArrayWeight, (self.array(),)


class ArrayWeight(Weight):
    """A weight in memory. It keeps a copy, so that the caller cannot change it later."""

    def __init__(self, array: NDArray[Any]) -> None:
        super().__init__(array.dtype.name, array.shape)
        self._array = np.array(array, dtype=numpy_dtype(self.dtype), order="C")
        self._array.flags.writeable = False

    def array(self) -> NDArray[Any]:
        return self._array


def weight_for(name: str, type: ShapedType, array: NDArray[Any]) -> Weight:
    """The array as a weight of this type. Nothing is converted, so nothing is rounded unasked."""
    if not isinstance(array, np.ndarray | np.generic):
        raise UsageError(f"weight {name!r} must be a numpy array, not a {array.__class__.__name__}")
    dtype = numpy_dtype(type.dtype)
    if dtype.isbuiltin == 2 and array.dtype == np.dtype(f"u{dtype.itemsize}"):
        array = array.view(dtype)  # an .npz file holds bfloat16 and float8 as their bits
    fits = len(array.shape) == type.rank and all(
        size in (found, -1) for size, found in zip(type.shape, array.shape, strict=True)
    )
    if array.dtype.name != dtype.name or not fits:
        raise UsageError(
            f"weight {name!r} is {type.dtype} of shape {list(type.shape)}, "
            f"but the array is {array.dtype.name} of shape {list(array.shape)}"
        )
    return ArrayWeight(np.asarray(array))
