"""Element types. A dtype is the string that Paddle and numpy both use, such as "float32"."""

import functools
from typing import Any, NamedTuple

import numpy as np

UNDEFINED = "undefined"


class DTypeFacts(NamedTuple):
    short: str  # in the text form
    json: str | None  # in a type's tag, after "0.t_"
    code: int | None  # in the header of a weight


DTYPES = {
    "bool": DTypeFacts("bool", "bool", 0),
    "uint8": DTypeFacts("u8", "ui8", 20),
    "uint16": DTypeFacts("u16", None, 36),
    "uint32": DTypeFacts("u32", None, 37),
    "uint64": DTypeFacts("u64", None, 38),
    "int8": DTypeFacts("i8", "i8", 21),
    "int16": DTypeFacts("i16", "i16", 1),
    "int32": DTypeFacts("i32", "i32", 2),
    "int64": DTypeFacts("i64", "i64", 3),
    "float8_e4m3fn": DTypeFacts("f8e4m3fn", "f8e4m3fn", 32),
    "float8_e5m2": DTypeFacts("f8e5m2", "f8e5m2", 33),
    "float16": DTypeFacts("f16", "f16", 4),
    "bfloat16": DTypeFacts("bf16", "bf16", 22),
    "float32": DTypeFacts("f32", "f32", 5),
    "float64": DTypeFacts("f64", "f64", 6),
    "complex64": DTypeFacts("c64", "c64", 23),
    "complex128": DTypeFacts("c128", "c128", 24),
    UNDEFINED: DTypeFacts("undefined", "undefined", None),
}


@functools.cache
def numpy_dtype(dtype: str) -> np.dtype[Any]:
    """Return numpy's dtype of this name; the other way is `array.dtype.name`."""
    if dtype.startswith(("bfloat", "float8")):
        import ml_dtypes  # slow to import, and few programs need it

        extended: np.dtype[Any] = np.dtype(getattr(ml_dtypes, dtype))
        return extended
    return np.dtype(dtype)
