"""The data of a parameter."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rewrite.ir.dtypes import numpy_dtype
from rewrite.ir.types import Shape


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
