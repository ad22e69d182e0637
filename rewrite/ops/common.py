"""The dtype sets and type rules that many ops share."""

from collections.abc import Callable
from typing import Any

from rewrite.ir import DYNAMIC, Shape, TensorType

BOOL = frozenset({"bool"})
INDICES = frozenset({"int32", "int64"})
INTEGERS = INDICES | {"uint8", "int8", "int16"}
FLOATS = frozenset({"float16", "bfloat16", "float32", "float64"})
COMPLEX = frozenset({"complex64", "complex128"})
REALS = INTEGERS | FLOATS
NUMBERS = REALS | COMPLEX
ALL = NUMBERS | BOOL | {"float8_e4m3fn", "float8_e5m2"}


def same_as(operand: str) -> Callable[..., Any]:
    """The type rule of an op whose result has the type of one operand."""
    return lambda **arguments: arguments[operand]


def broadcast_shapes(*shapes: Shape) -> Shape:
    """numpy's broadcasting, with dynamic dimensions."""
    rank = max(map(len, shapes))
    result = []
    for sizes in zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True):
        fixed = set(sizes) - {1, DYNAMIC}
        if len(fixed) > 1:
            raise ValueError(
                f"the shapes {', '.join(str(list(s)) for s in shapes)} do not broadcast"
            )
        result.append(fixed.pop() if fixed else min(sizes))
    return tuple(result)


def common_dtype(*types: TensorType) -> str:
    """The dtype of operands that must all have the same one."""
    dtypes = list(dict.fromkeys(type.dtype for type in types))
    if len(dtypes) > 1:
        raise ValueError(f"the inputs must have one dtype, but have {' and '.join(dtypes)}")
    return dtypes[0]


def normalize_axis(axis: int, rank: int) -> int:
    """Count a negative axis from the end. As in Paddle, a 0-d tensor accepts 0 and -1."""
    bound = max(rank, 1)
    if not -bound <= axis < bound:
        raise ValueError(f"axis {axis} is out of range for rank {rank}")
    return axis % bound
