"""What is known of a value's contents before the program runs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rewrite.analysis.aliasing import Memory
from rewrite.ir import COMBINE, PARAMETER, Op, ShapedType, TensorType, Value, VectorType
from rewrite.ops import DEFINITIONS, Kind, OpDefinition
from rewrite.ops.structure import convert

PartialInts = tuple[int | None, ...]

CONSTANT_OPS = frozenset({PARAMETER, "pd_op.full", "pd_op.full_int_array", "pd_op.assign_value"})
_LONGEST_LIST = 64  # sizes and axes are short; anything longer is data
_DEEPEST_SEARCH = 8


def is_constant(value: Value, at: Op | None = None) -> bool:
    """Whether `value` is a parameter or a literal that is never written, or not before `at`."""
    op = value.owner
    if not isinstance(op, Op) or op.name not in CONSTANT_OPS:
        return False
    if not isinstance(value.type, TensorType) or value.type.size is None or not value.trusted:
        return False
    if op.name == PARAMETER and op.weight is None:
        return False
    memory = Memory.of(value.program)
    if at is None or op.name == PARAMETER:  # a parameter keeps a write for the next run
        return not memory.is_written(value)
    return memory.writer_between(value, op, at) is None


def constant_value(value: Value, at: Op | None = None) -> NDArray[Any] | None:
    """The read-only contents of a value that `is_constant`, else None."""
    if not is_constant(value, at):
        return None
    op = value.op
    assert op is not None
    if op.weight is not None:
        return op.weight.array()
    if op.name == "pd_op.full":  # costs no memory, whatever its shape
        return np.broadcast_to(convert(op.attrs["value"], op.attrs["dtype"]), op.attrs["shape"])
    array: NDArray[Any] = DEFINITIONS[op.name].run((), op.attrs)[0]
    array.flags.writeable = False
    return array


def known_scalar(value: Value, at: Op | None = None) -> Any:
    """The number in a one-element constant, else None."""
    if not isinstance(value.type, TensorType) or value.size != 1:
        return None
    array = constant_value(value, at)
    return None if array is None else array.item()


def known_ints(value: Value, depth: int = _DEEPEST_SEARCH) -> PartialInts | None:
    """The elements of a list of sizes, None for each unknown one; None if its length is unknown."""
    type = value.type
    length = type.size if isinstance(type, ShapedType) else None
    if isinstance(type, VectorType):
        length = len(type.members)
    if length is None or length > _LONGEST_LIST or not value.trusted:
        return None
    op = value.op
    if op is not None and depth and not Memory.of(value.program).is_written(value):
        found = _elements(op, depth - 1)
        if found is not None and len(found) == length:
            return found
    return (None,) * length


def _elements(op: Op, depth: int) -> PartialInts | None:
    if op.name == "pd_op.full_int_array" and op.attrs.get("dtype") == "int64":
        return tuple(op.attrs["value"])
    if op.name in CONSTANT_OPS:
        array = constant_value(op.result)
        is_integer = array is not None and array.dtype.kind in "iu"
        return tuple(array.ravel().tolist()) if array is not None and is_integer else None
    if not op.operands or (x := op.operands[0]) is None:
        return None
    if op.name in ("pd_op.shape", "pd_op.shape64"):
        if not (x.trusted and isinstance(x.type, TensorType)):
            return None
        return tuple(None if size < 0 else size for size in x.shape)
    if op.name == COMBINE:
        parts = [known_ints(op.operand(i), depth) for i in range(len(op.operands))]
        return None if None in parts else tuple(n for part in parts for n in part or ())
    if op.name in ("pd_op.stack", "pd_op.concat") and op.result.rank == 1:
        is_plain = x.op is not None and x.op.name == COMBINE
        written = Memory.of(x.program).is_written(x)
        return _elements(x.op, depth) if x.op and is_plain and not written else None
    if op.name == "pd_op.cast" and op.result.dtype in ("int32", "int64"):
        sizes = known_ints(x, depth)
        return sizes and tuple(n if n is None or abs(n) < 2**31 else None for n in sizes)
    if op.name == "pd_op.slice" and isinstance(x.type, TensorType) and x.rank == 1:
        whole, starts, ends = (known_ints(op.operand(i), depth) for i in range(3))
        if whole and starts and ends and starts[0] is not None and ends[0] is not None:
            return whole[starts[0] : ends[0]]
    return None


def known_literals(definition: OpDefinition, operands: tuple[Value | None, ...]) -> dict[int, Any]:
    """What is known of an op's list and number operands, by position, for type inference."""
    known = {}
    for i in definition.literal_positions:
        if i < len(operands) and (value := operands[i]) is not None:
            is_list = definition.operands[i].kind is Kind.INTS
            known[i] = known_ints(value) if is_list else known_scalar(value)
    return known
