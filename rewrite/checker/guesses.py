"""Guessing sizes and contents that a program accepts, the likeliest first."""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rewrite.analysis import known_ints, known_scalar
from rewrite.analysis.traversal import reachable, values_read
from rewrite.ir import Op, Program, Shape, TensorType, Value, numpy_dtype
from rewrite.ops import Tensor

Shapes = dict[str, Shape]

# For the dynamic dimensions after the first. Networks halve images up to five or six times.
_IMAGE_SIZES = (
    (64, 96),
    (96, 128),
    (32, 64),
    (64,),
    (128,),
    (224,),
    (256,),
    (320,),
    (512,),
    (640,),
)
_OTHER_SIZES = ((5, 7), (8, 4), (6,), (4,), (16,), (12,), (32,), (64,), (128,), (1024,), (16000,))
_OPS_NEAR_AN_INPUT = 40
_MOST_HINTS = 12
_SMALL_SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 32, 48)

KINDS = (0, 1, 2)


class Range(NamedTuple):
    """Where an input's elements are drawn from, both ends included."""

    low: float
    high: float


SIGNED, POSITIVE, NEGATIVE, WIDE = Range(-1, 1), Range(0.5, 1.5), Range(-1.5, -0.5), Range(-8, 8)


def ranges_for(name: str, type: TensorType, shapes: Shapes) -> list[Range]:
    """The ranges to try for an input, each when the one before made the program fail."""
    is_lone = math.prod(shapes[name]) == 1
    if type.dtype == "bool":
        return [Range(1, 1), Range(0, 0)] if is_lone else [Range(0, 1), Range(1, 1)]
    if "int" in type.dtype and is_lone:
        return [Range(n, n) for n in (3, 2, 1, 0)]
    if "int" in type.dtype:
        longest = min((n for shape in shapes.values() for n in shape[1:2]), default=3)
        lengths = Range(1, max(longest, 1))
        indices = [Range(0, 9), Range(0, 3), Range(1, 2), Range(0, 1), Range(1, 1), Range(0, 0)]
        return [lengths, *indices] if "len" in name.lower() else indices
    if is_size(name, type):
        return [POSITIVE, SIGNED] if "scale" in name.lower() else [Range(32, 64), POSITIVE, SIGNED]
    return [SIGNED, POSITIVE, Range(0.1, 0.9), Range(2, 4)]


def is_size(name: str, type: TensorType) -> bool:
    """Detectors take each image's size and scale beside it, and divide by them."""
    return type.rank <= 2 and any(word in name.lower() for word in ("shape", "size", "scale"))


def draw(rng: np.random.Generator, shape: Shape, dtype: str, range: Range) -> Tensor:
    if dtype == "bool" or "int" in dtype:
        whole = rng.integers(int(range.low), int(range.high), shape, endpoint=True)
        return np.asarray(whole).astype(dtype)
    numbers: Tensor = np.asarray(rng.uniform(*range, shape))
    if dtype.startswith("complex"):
        numbers = np.asarray(numbers + 1j * rng.uniform(*range, shape))
    return numbers.astype(numpy_dtype(dtype))


def edge_values(compared: Sequence[float]) -> list[Sequence[float]]:
    """The floats that each edge case is made of, the most telling first."""
    return [
        (-1, -0.0, 0, 0.5, 1, *compared),
        (0,),
        (1,),
        (-100, -20, 0, 20, 100),  # a sigmoid is exactly 1 at 20, and exp overflows at 100
        (0, 1),
        (-0.0,),
        (-1,),
    ]


def draw_among(
    rng: np.random.Generator, shape: Shape, dtype: str, values: Sequence[float]
) -> Tensor:
    """Half of the rows hold one value throughout, so that a norm or a variance can vanish."""
    rows = (*shape[:-1], 1) if len(shape) > 1 else shape
    drawn = np.where(rng.random(rows) < 0.5, rng.choice(values, rows), rng.choice(values, shape))
    with np.errstate(over="ignore"):
        return drawn.astype(numpy_dtype(dtype))


class ShapeGuesser:
    """Proposes shapes for all inputs; those in `given` are fixed."""

    def __init__(self, program: Program, given: Mapping[str, Shape]) -> None:
        self._program = program
        declared = {name: value.shape for name, value in program.inputs.items()}
        self._shapes = declared | dict(given)
        # A dimension that the user has sized tells the size of its like in the other inputs.
        self._pinned = {
            axis: size
            for name, shape in given.items()
            for axis, size in enumerate(shape)
            if declared[name][axis] < 0
        }

    def small(self) -> Iterator[Shapes]:
        """Batches of one, from the least size up."""
        return (self._filled(1, sizes=[size]) for size in _SMALL_SIZES)

    def with_batch(self, shapes: Shapes, batch: int) -> Shapes:
        """The same shapes with another first dimension, where that is free."""
        return {
            name: (batch, *shape[1:])
            if self._shapes[name][:1] == (-1,) and 0 not in self._pinned
            else shape
            for name, shape in shapes.items()
        }

    def empty_sequences(self) -> Shapes:
        """No elements along the dynamic dimensions after the first. An image always has pixels."""
        is_image = any(len(shape) > 3 for shape in self._shapes.values())
        return self._filled(2, sizes=() if is_image else [0])

    def likely(self) -> Iterator[Shapes]:
        """Shapes in which like dimensions agree. Neighbours differ in batch and in size."""
        for batch, step in ((2, 0), (3, 1), (1, 2), (2, 3), (1, 0)):
            yield self._filled(batch, step)
        for size in self._hints:
            yield self._filled(2, sizes=[size])
            yield self._filled(size, sizes=[size])
            yield self._filled(size)
        for step, batch in itertools.product(range(3, len(_OTHER_SIZES)), (2, 1)):
            yield self._filled(batch, step)
        for size in (1, 2, 3, 4, 6, 8, 16, 32):
            yield self._filled(size, sizes=[size])

    def wild(self, rng: np.random.Generator) -> Iterator[Shapes]:
        """Each dimension drawn on its own, without end."""
        pool = [1, 2, 3, 4, *self._hints]
        while True:
            yield {
                name: tuple(n if n >= 0 else int(rng.choice(pool)) for n in shape)
                for name, shape in self._shapes.items()
            }

    @functools.cached_property
    def _hints(self) -> list[int]:
        return _size_hints(self._program)

    def _filled(self, batch: int, step: int = 0, sizes: Sequence[int] = ()) -> Shapes:
        def fill(shape: Shape) -> Shape:
            ladder = _IMAGE_SIZES if len(shape) == 4 else _OTHER_SIZES
            rest = itertools.cycle(sizes or ladder[step % len(ladder)])
            return tuple(
                n if n >= 0 else self._pinned.get(axis, next(rest) if axis else batch)
                for axis, n in enumerate(shape)
            )

        return {name: fill(shape) for name, shape in self._shapes.items()}


def _size_hints(program: Program) -> list[int]:
    """The sizes that the first ops to read the inputs mention: a weight's rows, a new shape."""
    near: dict[Op, None] = {}
    values = list(program.inputs.values())
    for value in values:
        for user in value.users:
            if user not in near and len(near) < _OPS_NEAR_AN_INPUT:
                near[user] = None
                values += user.results
    sizes: list[int | None] = []
    for op in near:
        for mentioned in (*op.operands, *op.results):
            if mentioned is not None and isinstance(mentioned.type, TensorType):
                listed = known_ints(mentioned) if "int" in mentioned.dtype else None
                sizes += listed or mentioned.shape
                if listed and len(listed) > 1:
                    sizes.append(math.prod(n for n in listed if n and n > 0))
    return [n for n in dict.fromkeys(sizes) if n and 1 < n < 1 << 20][:_MOST_HINTS]


def thresholds(program: Program) -> list[float]:
    """The constants that the program compares something with."""
    found = (
        known_scalar(value)
        for op in program.walk()
        if op.short_name.startswith(("less_", "greater_", "equal", "not_equal"))
        for value in op.operands
        if value is not None
    )
    numbers = (n for n in found if isinstance(n, int | float) and abs(n) < 2**31)
    return list(dict.fromkeys(numbers))[:_MOST_HINTS]


def lone_values(dtype: str, compared: Sequence[float]) -> list[float]:
    """What to feed a one-element input, so as to come down on each side of each comparison."""
    if dtype == "bool":
        return [0, 1]
    near = [n + offset for offset in (0, 1, -1) for n in compared]
    if "int" not in dtype:
        return list(dict.fromkeys([-0.7, 0.6, 2.5, *near, 0, -2.5, 20, -20]))
    bounds = np.iinfo(dtype)
    whole = dict.fromkeys([0, 1, *map(int, near), 2, 4, 7, -1])
    return [n for n in whole if bounds.min <= n <= bounds.max]


def kind_of_number(lone: Tensor) -> int:
    """Which of `KINDS` a one-element input is of: up to 0, up to 1, or above."""
    number = lone.item().real
    return int(number > 0) + int(number > 1)


def other_ranges(compared: Sequence[float]) -> list[Range]:
    """Where to draw floats from, so that sums and means come down on each side of a comparison."""
    above = [Range(n + 0.5, n + 1) for n in compared[:4]]
    below = [Range(n - 1, n - 0.5) for n in compared[:4] if n < 0]
    return [POSITIVE, NEGATIVE, Range(-0.01, 0.01), Range(2, 4), Range(-4, -2), *above, *below]


def other_sizes(compared: Sequence[float]) -> list[int]:
    near = (int(n) + offset for n in compared if 0 < n <= 4096 for offset in (0, 1))
    return list(dict.fromkeys([*near, 1, 16, 0]))


def inputs_behind(op: Op) -> set[Value]:
    """The values from which an op's operands are computed, or which decide whether it runs."""
    ops = reachable([op, *op.ancestors()], _makers)
    return {value for user in ops for value in values_read(user)}


def _makers(op: Op) -> Iterator[Op]:
    return filter(None, (value.op or value.block.owner for value in values_read(op)))
