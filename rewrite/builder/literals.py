"""Turning the Python values that people pass into the forms that ops hold."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from rewrite.ir import DTYPES, Place

_SHORT_DTYPES = {facts.short: dtype for dtype, facts in DTYPES.items()}


def dtype_name(dtype: Any) -> str:
    """Accept "float32", "f32" or a numpy dtype."""
    return _SHORT_DTYPES.get(dtype, dtype) if isinstance(dtype, str) else np.dtype(dtype).name


def scalar(value: Any) -> Any:
    """A number as a file gives it back: a float, unless that would round it."""
    number = value.item() if isinstance(value, np.generic | np.ndarray) else value
    exact = isinstance(number, complex) or (isinstance(number, int) and abs(number) > 2**53)
    return number if exact else float(number)


def round_to_float32(value: Any) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(value))


def fits_float32(number: Any, dtype: str | None) -> bool:
    """Whether an op on tensors of `dtype` computes the same when `number` is stored as float32."""
    is_rounded_anyway = dtype in ("float16", "bfloat16", "float32", "complex64")
    if isinstance(number, complex):
        return False
    return is_rounded_anyway or round_to_float32(number) == number or number != number


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{value!r} is not a string")
    return value


def _bool(value: Any) -> bool:
    if value not in (False, True):
        raise TypeError(f"{value!r} is not a bool")
    return bool(value)


def _each(convert: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    return lambda values: tuple(map(convert, values))


# For each attribute tag, what makes a value immutable, plain, and just what a file would hold.
CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "bool": _bool,
    "str": _text,
    "i32": operator.index,
    "i64": operator.index,
    "f32": round_to_float32,
    "f64": float,
    "scalar": scalar,
    "scalar32": scalar,
    "dtype": dtype_name,
    "place": lambda place: Place(*place),
}
CONVERTERS |= {f"{tag}[]": _each(convert) for tag, convert in CONVERTERS.items()}
CONVERTERS["intarray"] = CONVERTERS["i64[]"]
