"""Random ops. With a nonzero `seed` they give Paddle's CPU numbers; else `generator` decides."""

from __future__ import annotations  # numpy.random is slow to import

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from rewrite.ir import DYNAMIC, Place, TensorType, numpy_dtype
from rewrite.ops.common import FLOATS, INDICES, same_as
from rewrite.ops.definition import CannotInfer, Family
from rewrite.ops.effects import RANDOM
from rewrite.ops.elementwise import narrowed
from rewrite.ops.schema import DType, FloatOperand, IntOperand, IntsOperand, Tensor
from rewrite.ops.structure import UNSET

define = Family("random")
_source: ContextVar[Iterator[np.random.Generator]] = ContextVar("source of random numbers")


@contextmanager
def seeded(seed: int | None) -> Iterator[None]:
    """Inside the `with`, the ops that have no seed of their own draw from this one."""

    def source() -> Iterator[np.random.Generator]:  # made on first use: most programs draw nothing
        yield from itertools.repeat(np.random.default_rng(seed))

    token = _source.set(source())
    try:
        yield
    finally:
        _source.reset(token)


def generator() -> np.random.Generator:
    """The generator of the innermost `seeded`; outside of any, an unpredictable one."""
    source = _source.get(None)
    return np.random.default_rng() if source is None else next(source)


def _mersenne_twister(seed: int) -> Iterator[Tensor]:
    """The output of C++'s `mt19937_64`, 312 words at a time."""
    words = [seed % 2**64]
    for i in range(1, 312):
        words.append((6364136223846793005 * (words[-1] ^ (words[-1] >> 62)) + i) % 2**64)
    state: Tensor = np.array(words, np.uint64)
    while True:
        for half in (slice(0, 156), slice(156, 312)):  # the second half needs the new first one
            joined = (state[half] >> 31 << 31) | (np.roll(state, -1)[half] & 0x7FFFFFFF)
            twisted = (joined >> 1) ^ ((joined & 1) * 0xB5026F5AA96619E9)
            state[half] = np.roll(state, 156)[half] ^ twisted
        out = state ^ ((state >> 29) & 0x5555555555555555)
        out ^= (out << 17) & 0x71D67FFFEDA60000
        out ^= (out << 37) & 0xFFF7EEE000000000
        yield out ^ (out >> 43)


def _fractions(seed: int, precision: Any) -> Iterator[Tensor]:
    """Batches of numbers from 0 up to but not including 1, as C++ makes them of those words."""
    below_one = np.nextafter(precision(1), precision(0))
    for words in _mersenne_twister(seed):
        yield np.minimum(words.astype(precision) / 2.0**64, below_one)


def _normals(seed: int, precision: Any) -> Iterator[Tensor]:
    """Batches of normal numbers, by the polar method as the GNU C++ library has it."""
    for fractions in _fractions(seed, precision):
        points = 2 * fractions.reshape(-1, 2) - 1
        squares = np.square(points).sum(1, keepdims=True)
        inside = ((squares > 0) & (squares <= 1)).ravel()
        yield (points[:, ::-1] * np.sqrt(-2 * np.log(squares) / squares))[inside].ravel()


def _gather(batches: Iterator[Tensor], shape: Sequence[int], precision: Any) -> Tensor:
    out = np.empty(shape, precision)
    rest = out.reshape(-1)
    while rest.size:
        batch = next(batches)[: rest.size]
        rest[: batch.size] = batch
        rest = rest[batch.size :]
    return out


def _precision(dtype: str) -> Any:
    if dtype not in FLOATS:
        raise ValueError(f"only real floats can be drawn, not {dtype}")
    return np.float64 if dtype == "float64" else np.float32


def _infer_drawn(shape: Sequence[int | None] | None, dtype: str) -> TensorType:
    if shape is None:
        raise CannotInfer("the length of the shape is not known")
    return TensorType(dtype, tuple(DYNAMIC if size is None else size for size in shape))


@define("uniform", infer=_infer_drawn, effects=RANDOM)
def uniform(
    shape: IntsOperand,
    min: FloatOperand = -1.0,
    max: FloatOperand = 1.0,
    *,
    dtype: DType = "float32",
    seed: int = 0,
    place: Place = UNSET,
) -> Tensor:
    """Numbers spread evenly from min up to max."""
    precision = _precision(dtype)
    if seed:
        fractions = _gather(_fractions(seed, precision), shape, precision)
    else:
        fractions = generator().random(shape, precision)
    low, high = precision(min), precision(max)
    return np.asarray(fractions * (high - low) + low, numpy_dtype(dtype))


@define("gaussian", infer=_infer_drawn, effects=RANDOM)
def gaussian(
    shape: IntsOperand,
    *,
    mean: float = 0.0,
    std: float = 1.0,
    seed: int = 0,
    dtype: DType = "float32",
    place: Place = UNSET,
) -> Tensor:
    """Normally distributed numbers."""
    precision = _precision(dtype)
    if seed:
        normals = _gather(_normals(seed, precision), shape, precision)
    else:
        normals = generator().standard_normal(shape, precision)
    return np.asarray(normals * std + mean, numpy_dtype(dtype))


def _infer_randint(
    shape: Sequence[int | None] | None, low: int, high: int, dtype: str
) -> TensorType:
    if dtype not in INDICES:
        raise ValueError(f"dtype is {dtype}, but must be int32 or int64")
    if low >= high:
        raise ValueError(f"low is {low}, but must be less than high, {high}")
    return _infer_drawn(shape, dtype)


@define("randint", infer=_infer_randint, effects=RANDOM)
def randint(
    shape: IntsOperand, *, low: int = 0, high: int, dtype: DType = "int64", place: Place = UNSET
) -> Tensor:
    """Integers from low up to but not including high."""
    return np.asarray(generator().integers(low, high, shape), dtype)


@define("randperm", infer=lambda n, dtype: TensorType(dtype, (n,)), effects=RANDOM)
def randperm(*, n: int, dtype: DType = "int64", place: Place = UNSET) -> Tensor:
    """The integers below n in random order."""
    return generator().permutation(n).astype(numpy_dtype(dtype))


@define("bernoulli", dtypes=FLOATS, infer=same_as("x"), effects=RANDOM)
def bernoulli(x: Tensor) -> Tensor:
    """1 with probability x, else 0."""
    if not ((x >= 0) & (x <= 1)).all():
        raise ValueError("a probability must lie between 0 and 1")
    return narrowed(generator().random(x.shape) < x, x)


def _infer_multinomial(x: TensorType, num_samples: int | None) -> TensorType:
    if x.rank not in (1, 2):
        raise ValueError("the weights must have rank 1 or 2")
    count = DYNAMIC if num_samples is None else int(num_samples)
    return TensorType("int64", (*x.shape[:-1], count))


@define("multinomial", dtypes=FLOATS, infer=_infer_multinomial, effects=RANDOM)
def multinomial(x: Tensor, num_samples: IntOperand = 1, *, replacement: bool = False) -> Tensor:
    """Positions in each row, drawn in proportion to the weights there."""
    out = np.empty((*x.shape[:-1], int(num_samples)), np.int64)
    for row in np.ndindex(x.shape[:-1]):
        weights = x[row].astype(np.float64)
        chances = weights / np.abs(weights).sum()
        out[row] = generator().choice(len(chances), out.shape[-1], replacement, chances)
    return out
