"""Weights in the text form: seeded by their name, listed, or left out."""

import hashlib
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rewrite.formats.text.lexer import quote
from rewrite.formats.text.literals import spell_literal
from rewrite.formats.text.syntax import OMITTED
from rewrite.ir import PARAMETER, UNDEFINED, ArrayWeight, Op, Shape, TensorType, Weight, numpy_dtype

MOST_PRINTED = 64  # elements
MOST_MADE = 1 << 26  # elements: a short text must not ask for all memory


class SeededWeight(Weight):
    """Noise from a hash of the name and type: unlike numpy's generators, a hash never changes."""

    def __init__(self, name: str, dtype: str, shape: Shape) -> None:
        super().__init__(dtype, shape)
        self.name = name

    def array(self) -> NDArray[Any]:
        dtype, size = numpy_dtype(self.dtype), math.prod(self.shape)
        seed = f"{TensorType(self.dtype, self.shape)} {self.name}".encode(errors="surrogatepass")
        noise = np.frombuffer(hashlib.shake_128(seed).digest(4 * size), "<i4")
        numbers: NDArray[Any]
        if dtype.kind in "biu":
            numbers = noise % (2 if dtype.kind == "b" else 4)
        elif dtype.kind == "c":
            numbers = ((noise >> 16) + 1j * noise.astype(np.int16)) / 2**15
        else:
            numbers = noise / 2**31
        array: NDArray[Any] = numbers.astype(dtype).reshape(self.shape)
        array.flags.writeable = False
        return array


def read_weight(op: Op, values: Any) -> Weight | None:
    """The weight that `values=` stands for; None is for a text that does not mention them."""
    if values is OMITTED:
        return None
    type = op.result.type
    if not _can_be_made(type):
        raise ValueError(
            f"weights need a tensor type of known size, up to {MOST_MADE} elements, not {type}; "
            "say values=omitted for a parameter without them"
        )
    assert isinstance(type, TensorType)
    if values is None:
        return SeededWeight(_stored_name(op), type.dtype, type.shape)
    return ArrayWeight(_as_array(values, type))


def spell_weight(op: Op) -> str | None:
    """What to print after `values=`; None for the weights that a silent text gets."""
    weight, type = op.weight, op.result.type
    if weight is None or not isinstance(type, TensorType) or not _can_be_made(type):
        return "omitted"
    if (weight.dtype, weight.shape) != (type.dtype, type.shape):
        return "omitted"
    if isinstance(weight, SeededWeight) and weight.name == _stored_name(op):
        return None
    if math.prod(weight.shape) > MOST_PRINTED:
        return "omitted"
    array = weight.array()
    with np.errstate(all="ignore"):
        numbers = (array if array.dtype.kind in "biuc" else array.astype(float)).ravel().tolist()
    listed = [_as_read(number) for number in numbers]
    if _as_array(listed, type).tobytes() != array.tobytes():  # such as a NaN with a payload
        return quote(array.tobytes().hex())
    return spell_literal(numbers, single=type.dtype not in ("float64", "complex128"))


def _as_read(number: Any) -> Any:
    if isinstance(number, complex):
        return complex(_as_read(number.real), _as_read(number.imag))
    return math.nan if math.isnan(number) else number


def _can_be_made(type: object) -> bool:
    if not isinstance(type, TensorType) or type.size is None or type.dtype == UNDEFINED:
        return False
    return math.prod(filter(None, type.shape)) <= MOST_MADE


def _stored_name(op: Op) -> str:
    return str(op.attrs.get("parameter_name" if op.name == PARAMETER else "name"))


def _as_array(values: Any, type: TensorType) -> NDArray[Any]:
    dtype = numpy_dtype(type.dtype)
    if isinstance(values, str):
        return np.frombuffer(bytes.fromhex(values), dtype).reshape(type.shape)
    given = np.asarray(values)
    if given.dtype.kind not in ("biufc" if dtype.kind == "c" else "biuf"):
        raise ValueError(f"the values are no numbers of type {type.dtype}")
    with np.errstate(all="ignore"):
        array = given.astype(dtype)
    if dtype.kind in "biu" and (array != given).any():
        raise ValueError(f"the values do not fit {type.dtype}")
    if array.ndim == 0:
        return np.broadcast_to(array, type.shape)
    if array.shape not in ((type.size,), type.shape):
        raise ValueError(f"values of shape {list(array.shape)} do not fill {type}")
    return array.reshape(type.shape)
