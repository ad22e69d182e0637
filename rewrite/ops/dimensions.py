"""Arithmetic on dimensions that may be dynamic, for type rules."""

import math
from collections.abc import Iterable, Sequence

from rewrite.ir import DYNAMIC, Shape
from rewrite.ops.definition import CannotInfer

PartialInts = tuple[int | None, ...]
"""What a type rule sees of a list operand: None stands for each unknown element."""


def product(sizes: Iterable[int]) -> int:
    sizes = tuple(sizes)
    return DYNAMIC if DYNAMIC in sizes and 0 not in sizes else math.prod(sizes)


def total(sizes: Iterable[int]) -> int:
    sizes = tuple(sizes)
    return DYNAMIC if DYNAMIC in sizes else sum(sizes)


def quotient(size: int, parts: int) -> int:
    """The size of each of so many equal parts."""
    if parts <= 0 or (size != DYNAMIC and size % parts):
        raise ValueError(f"a size of {size} does not divide into {parts} equal parts")
    return DYNAMIC if size == DYNAMIC else size // parts


def common_shape(*shapes: Shape) -> Shape:
    """All that is known of tensors that must have one shape."""
    same_rank = len(set(map(len, shapes))) == 1
    if not same_rank or any(len({*sizes} - {DYNAMIC}) > 1 for sizes in zip(*shapes, strict=True)):
        raise ValueError(f"the shapes {' and '.join(str(list(s)) for s in shapes)} must be equal")
    return tuple(map(max, zip(*shapes, strict=True)))


def check_broadcasts_to(shape: Shape, target: Shape) -> None:
    pairs = zip(reversed(shape), reversed(target), strict=False)
    if len(shape) > len(target) or any(m not in (1, n, DYNAMIC) and n >= 0 for m, n in pairs):
        raise ValueError(f"the shape {list(shape)} does not broadcast to {list(target)}")


def check_rank(shape: Shape, *ranks: int) -> None:
    if len(shape) not in ranks:
        raise ValueError(f"the rank must be {' or '.join(map(str, ranks))}, not {len(shape)}")


def forward_axis(axis: int, rank: int) -> int:
    """The axis of an op whose kernel in Paddle gives wrong elements for a negative one."""
    if not 0 <= axis < rank:
        raise ValueError(f"axis must be in the range [0, {rank}) for this op, but is {axis}")
    return axis


def replace_axis(shape: Shape, axis: int, *sizes: int) -> Shape:
    """Put any number of dimensions in the place of the one at `axis`, which is not negative."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def without_axes(shape: Shape, axes: Sequence[int]) -> Shape:
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


def of_known_length(values: PartialInts | None, name: str) -> PartialInts:
    """A list operand whose length decides the rank of the result."""
    if values is None:
        raise CannotInfer(f"the length of {name} is known only at run time")
    return values


def as_sizes(values: PartialInts | None, name: str) -> Shape:
    """A list operand that holds sizes, as a shape."""
    values = of_known_length(values, name)
    if any(size is not None and size < 0 for size in values):
        raise ValueError(f"{name} must not be negative, but is {list(values)}")
    return tuple(DYNAMIC if size is None else size for size in values)
