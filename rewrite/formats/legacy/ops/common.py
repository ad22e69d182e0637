"""What several translations need. None puts an input's size into an op, as it is no promise."""

from collections.abc import Sequence

import numpy as np

from rewrite.builder import Builder
from rewrite.ir import Value, numpy_dtype

_TO_THE_END = 2**31 - 1


def cast_to(b: Builder, x: Value, dtype: str) -> Value:
    return x if x.dtype == dtype else b.cast(x, dtype=dtype)


def promoted(*dtypes: str) -> str:
    """The dtype in which mixed operands meet: floats beat integers, and then the wider wins."""
    return max(dtypes, key=lambda d: ("float" in d, d != "bool", numpy_dtype(d).itemsize))


def size_at(b: Builder, x: Value, axis: int) -> Value:
    """The size of an axis at run time, as a 0-d tensor."""
    axis %= x.rank
    return b.slice(b.shape(x), [axis], [axis + 1], axes=[0], infer_flags=[1], decrease_axis=[0])


def aligned(b: Builder, x: Value, axis: int, rank: int) -> Value:
    """Give `x` this rank, with its own axes starting at `axis`, to broadcast it from there."""
    if surplus := list(range(rank - axis, x.rank)):  # trailing 1s may stick out
        x = b.squeeze(x, surplus)
    if axis + x.rank == rank:
        return x
    return b.unsqueeze(x, [*range(axis), *range(axis + x.rank, rank)])


def squeezed(b: Builder, x: Value, axes: Sequence[int]) -> Value:
    """Drop axes that must have size 1. After a `squeeze`, an open size would hide the rank."""
    ones = sorted({axis % x.rank for axis in axes})
    starts, ends, flags = ([bound] * len(ones) for bound in (0, _TO_THE_END, 1))
    return b.slice(x, starts, ends, axes=ones, infer_flags=flags, decrease_axis=ones)


def round_half_away(b: Builder, x: Value) -> Value:
    """Round as C does. Adding a full half would send the number just below 0.5 up."""
    half = np.nextafter(np.asarray(0.5, numpy_dtype(x.dtype)), np.asarray(0, numpy_dtype(x.dtype)))
    return b.multiply(b.sign(x), b.floor(b.add(b.abs(x), b.constant(half))))
