"""What each op of a program costs at given input shapes: arithmetic, parameters and memory."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rewrite.analysis.concrete_shapes import (
    InputShapes,
    complete_input_shapes,
    shapes_at,
    types_at,
)
from rewrite.analysis.constants import CONSTANT_OPS
from rewrite.analysis.effects import effects_of
from rewrite.ir import (
    COMBINE,
    INPUTS,
    UNPACK,
    Op,
    Program,
    TensorType,
    Type,
    Value,
    VectorType,
    numpy_dtype,
)
from rewrite.ops import DEFINITIONS

__all__ = ["Cost", "complete_input_shapes", "cost_of", "layer_of", "shapes_at", "total_cost"]


class Cost(NamedTuple):
    """Multiply-adds, elements of parameters, and bytes of results, of one op or of several."""

    multiply_adds: int = 0
    parameters: int = 0
    activation_bytes: int = 0


def cost_of(program: Program, input_shapes: InputShapes | None = None) -> dict[Op, Cost]:
    """The cost of running each op once, in program order, at the shapes that `shapes_at` finds.

    An op in a loop counts once, and both branches of an `if` count. Only convolutions, matrix
    products and their like have multiply-adds. A parameter counts for the first op that reads it.
    """
    types = types_at(program, input_shapes)
    parameters: dict[Op, int] = {}
    for value in program.parameters.values():
        reader = _first_reader(value)
        parameters[reader] = parameters.get(reader, 0) + (value.size or 0)
    return {
        op: Cost(_multiply_adds(op, types), parameters.get(op, 0), _activation_bytes(op, types))
        for op in program.walk()
    }


def total_cost(costs: Iterable[Cost]) -> Cost:
    """The sum of several costs."""
    return Cost(*map(sum, zip(*costs, strict=True)))


def layer_of(op: Op) -> str:
    """The path of the layer from which Paddle exported the op, such as "ResNet/Conv2D"; or ""."""
    path = op.attrs.get("struct_name")
    return path.strip("/") if isinstance(path, str) else ""


def _first_reader(value: Value) -> Op:
    assert value.op is not None
    reader = min(value.users, key=Op.position, default=value.op)
    return _first_reader(reader.result) if reader.name == COMBINE else reader


def _multiply_adds(op: Op, types: Mapping[Value, Type]) -> int:
    if effects_of(op) is None or not op.results:
        return 0
    operands = [None if value is None else types[value] for value in op.operands]
    return DEFINITIONS[op.name].count_multiply_adds(operands, op.attrs, types[op.result])


def _activation_bytes(op: Op, types: Mapping[Value, Type]) -> int:
    """The bytes of the results that are read and take memory of their own."""
    if op.name in (*CONSTANT_OPS, *INPUTS, COMBINE, UNPACK) or op.regions:
        return 0
    effects = effects_of(op)
    shared = {i for i, name in enumerate(effects.shares if effects else ()) if name}
    return sum(_bytes(types[r]) for r in op.results if r.use_count and r.index not in shared)


def _bytes(type: Type) -> int:
    if isinstance(type, VectorType):
        return sum(map(_bytes, type.members))
    if not isinstance(type, TensorType):
        return 0
    return math.prod(type.shape) * numpy_dtype(type.dtype).itemsize
