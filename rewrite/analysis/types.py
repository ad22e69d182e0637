"""Re-inferring every type of a program: to rely on them, or to report those that are wrong."""

import math
from dataclasses import dataclass

from rewrite.analysis.array_contents import ARRAY_WRITE
from rewrite.analysis.constants import known_ints
from rewrite.analysis.inference import infer_results
from rewrite.analysis.type_flow import MALFORMED, TUPLE_POP, infer_program
from rewrite.ir import (
    COMBINE,
    DYNAMIC,
    IF,
    WHILE,
    Op,
    Program,
    TensorArrayType,
    TensorType,
    Type,
    Value,
    VectorType,
    compatible,
    join,
)
from rewrite.ops import DEFINITIONS
from rewrite.ops.arrays import UNKNOWN_DIMS

_RESHAPES = ("pd_op.reshape", "pd_op.reshape_")


@dataclass(frozen=True)
class TypeProblem:
    """What `check_types` found at one op. A warning is a wrong type that Paddle itself writes."""

    op: Op
    message: str
    is_error: bool


def settle_types(program: Program) -> None:
    """Replace the declared types by those that hold on every run, so that passes can trust them.

    A value of which not even the rank can be proved keeps its type, and has `trusted` False.
    """
    found, _ = infer_program(program)
    for value, type in found.items():
        if value.trusted is (type is None):
            program.mark(value, trusted=type is not None)
        if type is not None and type is not value.type:
            program.set_type(value, type)


def declare_copied_sizes(program: Program) -> None:
    """Declare the sizes that a 0 in a reshape copies, as Paddle does, and all that follows.

    They do not hold for an empty tensor, so no pass may see them. But paddle2onnx needs them.
    """
    if any(op.name in _RESHAPES and _copied_axes(op) for op in program.walk()):
        found, _ = infer_program(program, dict.fromkeys(_RESHAPES, _with_copied_sizes))
        for value, type in found.items():
            if type is not None and value.trusted and join(value.type, type) is value.type:
                program.set_type(value, type)


def _copied_axes(reshape: Op) -> list[int]:
    x = reshape.operand(0)
    wanted = known_ints(reshape.operand(1)) if x.trusted and DYNAMIC in x.shape else None
    return [axis for axis, size in enumerate((wanted or ())[: x.rank]) if size == 0]


def _with_copied_sizes(reshape: Op, proved: TensorType) -> TensorType:
    old, copied = reshape.operand(0).shape, _copied_axes(reshape)
    if not copied or 0 in (*old, *proved.shape):
        return proved
    new = [old[axis] if axis in copied else size for axis, size in enumerate(proved.shape)]
    whole, parts = ([n for axis, n in enumerate(each) if axis not in copied] for each in (old, new))
    if DYNAMIC not in whole and parts.count(DYNAMIC) == 1:
        rest = next(axis for axis, n in enumerate(new) if n == DYNAMIC and axis not in copied)
        new[rest] = math.prod(whole) // -math.prod(parts)
    return proved.with_shape(tuple(new))


def check_types(program: Program) -> list[TypeProblem]:
    """Return the ops that reject their operands, and the wrong declared types, in op order."""
    found, errors = infer_program(program)
    wrong = {v: type for v, type in found.items() if type and not compatible(v.type, type)}
    problems = []
    for op in program.walk():
        if op in errors and not _may_be_skipped(op):
            problems.append(TypeProblem(op, errors[op], is_error=True))
        arguments = (argument for block in op.blocks for argument in block.arguments)
        for value in (*arguments, *op.results):
            if value in wrong:
                role = "result" if value.op else "argument"
                message = (
                    f"{op.short_name}: {role} {value.index} is declared {value.type}, "
                    f"but is {wrong[value]}"
                )
                problems.append(TypeProblem(op, message, not _paddle_misjudges(op, wrong)))
        if not any(result in wrong for result in op.results) and (stale := _stale_type(op)):
            problems.append(TypeProblem(op, f"{op.short_name}: {stale}", is_error=False))
    return problems


def _may_be_skipped(op: Op) -> bool:
    """Whether the op fits its declared types, and a branch may keep a loop's first ones from it."""
    around = [outer.name for outer in op.ancestors()]
    if IF not in around or WHILE not in around[around.index(IF) :]:
        return False
    try:
        infer_results(DEFINITIONS[op.name], op.operands, op.attrs)
    except MALFORMED:
        return False
    return True


def _paddle_misjudges(op: Op, wrong: dict[Value, Type]) -> bool:
    """Whether Paddle declares wrong types here: around arrays, and after another wrong type."""
    if op.name == "pd_op.full":  # a placeholder for a variable that a region is first to set
        return op.attrs["shape"] == () and wrong[op.result] is TensorType(op.result.dtype, ())
    if op.name == TUPLE_POP:
        return any(value.owner is not op for value in wrong)
    ends = (block.terminator for block in op.blocks)
    read = [value for reader in (op, *ends) if reader for value in reader.operands if value]
    return op.name == COMBINE or any(
        value in wrong or isinstance(value.type, TensorArrayType) for value in read
    )


def _stale_type(op: Op) -> str | None:
    """Describe a list or an array whose declared type does not cover what is put into it."""
    types = [value.type for value in op.operands if value is not None]
    if op.name == COMBINE and op.results:
        declared, packed = op.result.type, VectorType(tuple(types))
        if join(declared, packed) is not declared:
            return f"the list is declared {declared}, but its members are {packed}"
    if op.name == ARRAY_WRITE and len(types) > 1:
        array, x = types[:2]
        if not (isinstance(array, TensorArrayType) and isinstance(x, TensorType)):
            return None
        if array.shape != UNKNOWN_DIMS and not compatible(x.with_shape(array.shape), x):
            return f"the array is declared {array}, but is given {x}"
    return None
