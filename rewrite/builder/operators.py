"""The ops behind Python's arithmetic, logic and comparisons on values."""

from typing import Any

import numpy as np

from rewrite.builder.core import CoreBuilder
from rewrite.errors import TypeCheckError
from rewrite.ir import Value, numpy_dtype
from rewrite.ops import COMPLEX, FLOATS

_OPS = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "elementwise_pow",
    "matmul": "matmul",
    "lt": "less_than",
    "le": "less_equal",
    "gt": "greater_than",
    "ge": "greater_equal",
    "abs": "abs",
}
_LOGIC = {"and_": "and", "or_": "or", "xor": "xor", "invert": "not"}
_FRACTIONAL = FLOATS | COMPLEX


def emit_operator(b: CoreBuilder, name: str, *operands: Any) -> Value:
    """Emit the ops for an operator, named as in the `operator` module."""
    if name == "neg":
        return b.emit("scale", operands[0], -1.0).result
    dtype = _promoted_dtype(operands)
    if name == "truediv" and dtype not in _FRACTIONAL:
        dtype = "float32"
    if name in _LOGIC:
        op_name = f"{'logical' if dtype == 'bool' else 'bitwise'}_{_LOGIC[name]}"
    else:
        op_name = _OPS[name]
    with b.program.transaction():  # an op that rejects its operands leaves no casts behind
        return b.emit(op_name, *[_converted(b, operand, dtype) for operand in operands]).result


def _promoted_dtype(operands: tuple[Any, ...]) -> str:
    """As in Paddle: the wider of two floats, and a number changes only the kind of a dtype."""
    dtypes = list(dict.fromkeys(x.dtype for x in operands if isinstance(x, Value)))
    dtype: str = dtypes[0]
    if len(dtypes) > 1:
        if not _FRACTIONAL.issuperset(dtypes):
            raise TypeCheckError(f"the operands are {' and '.join(dtypes)}; cast one of them first")
        halves = set(dtypes) == {"float16", "bfloat16"}
        return "float32" if halves else np.result_type(*map(numpy_dtype, dtypes)).name
    for operand in operands:
        if isinstance(operand, Value):
            continue
        kind = np.asarray(operand).dtype.kind
        if kind in "OUS":
            raise TypeError(f"an operand is a value, a number or an array, not {operand!r}")
        if kind == "c" and dtype not in COMPLEX:
            dtype = "complex128" if dtype == "float64" else "complex64"
        elif kind == "f" and dtype not in _FRACTIONAL:
            dtype = "float32"
        elif kind in "iu" and dtype == "bool":
            dtype = "int64"
    return dtype


def _converted(b: CoreBuilder, operand: Any, dtype: str) -> Value:
    if isinstance(operand, Value):
        return operand if operand.dtype == dtype else b.emit("cast", operand, dtype=dtype).result
    if dtype not in _FRACTIONAL and np.any(np.asarray(operand).astype(dtype) != operand):
        raise TypeCheckError(f"{operand!r} does not fit {dtype}; cast the other operand first")
    return b.constant(operand, dtype)
