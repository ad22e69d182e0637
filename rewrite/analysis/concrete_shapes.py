"""The shape of every value at given input shapes, found without running the large ops.

Type rules give the shapes. The small tensors from which a program computes sizes are worked out
with their kernels, so that a reshape or a resize that reads them is known too.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from rewrite.analysis.aliasing import Memory
from rewrite.analysis.array_contents import ARRAY_WRITE
from rewrite.analysis.effects import effects_of
from rewrite.analysis.type_flow import MALFORMED
from rewrite.errors import EvaluationError, TypeCheckError, UsageError, suggestion
from rewrite.ir import (
    IF,
    WHILE,
    Block,
    Op,
    Program,
    Shape,
    TensorArrayType,
    TensorType,
    Type,
    Value,
    VectorType,
    compatible,
    numpy_dtype,
)
from rewrite.ops import DEFINITIONS, CannotInfer, OpDefinition
from rewrite.ops.definition import as_literal

InputShapes = Mapping[str, Sequence[int]]

_SMALL = 64  # the most elements of a tensor whose contents are worked out
_IMAGE_SIDE, _SEQUENCE_LENGTH = 224, 128
_KERNEL_FAILURES = (*MALFORMED, ArithmeticError, NotImplementedError)


def complete_input_shapes(program: Program, given: InputShapes | None = None) -> dict[str, Shape]:
    """A shape for each input: the one given, or else the declared one with a guess for each -1.

    The guess is 1 for the first dimension. For the others it is 224 if the input has four
    dimensions or more, as an image has, and 128 if it has fewer.
    """
    inputs = {name: v for name, v in program.inputs.items() if isinstance(v.type, TensorType)}
    shapes = {}
    for name, value in inputs.items():
        rest = _IMAGE_SIDE if value.rank >= 4 else _SEQUENCE_LENGTH
        shapes[name] = tuple(n if n >= 0 else rest if i else 1 for i, n in enumerate(value.shape))
    for name, shape in (given or {}).items():
        if name not in inputs:
            hint = suggestion(name, inputs) or f"; it has {', '.join(inputs) or 'none'}"
            raise UsageError(f"the program has no input {name!r}{hint}")
        declared = inputs[name].type
        if min(shape, default=0) < 0 or not compatible(declared, _sized(declared, shape)):
            raise UsageError(f"{name!r} is {declared}, and cannot have the shape {list(shape)}")
        shapes[name] = tuple(shape)
    return shapes


def shapes_at(program: Program, input_shapes: InputShapes | None = None) -> dict[Value, Shape]:
    """The shape, without any -1, of each tensor when the inputs have these shapes.

    An input that is left out gets the guess of `complete_input_shapes`. The program is not changed.
    Where a size depends on the data, the answer is an estimate: a loop is taken at its first
    iteration, an op such as `nonzero` at operands that are all ones, and any other size as 1.
    Raises `UsageError` if an op that always runs rejects the shapes.
    """
    types = types_at(program, input_shapes)
    return {value: type.shape for value, type in types.items() if isinstance(type, TensorType)}


def types_at(program: Program, input_shapes: InputShapes | None = None) -> dict[Value, Type]:
    """As `shapes_at`, but the whole type of every value."""
    walk, inputs = _Walk(program), program.inputs
    for name, shape in complete_input_shapes(program, input_shapes).items():
        walk.types[inputs[name]] = _sized(inputs[name].type, shape)
    walk.block(program.block)
    return walk.types


class _Walk:
    def __init__(self, program: Program) -> None:
        self.memory = Memory.of(program)
        self.types: dict[Value, Type] = {}
        self.contents: dict[Value | None, Any] = {None: None}
        self.estimated = False  # from here on, an op that rejects its operands proves nothing

    def block(self, block: Block) -> None:
        for argument in block.arguments:
            self.types.setdefault(argument, _without_unknowns(argument.type))
        for op in block.ops:
            if op.regions:
                self._regions(op)
            elif op.weight is not None:
                if math.prod(op.weight.shape) <= _SMALL:
                    with suppress(EvaluationError):  # the weights may be absent
                        self.contents[op.result] = op.weight.array()
            elif op.name == ARRAY_WRITE:
                self._array_write(op)
            elif (effects := effects_of(op)) is not None and not effects.interface:
                self._op(op, DEFINITIONS[op.name])
            for result in op.results:
                if result not in self.types:
                    self.types[result] = _without_unknowns(result.type)
                    self.estimated |= result.use_count > 0 and not _is_concrete(result.type)

    def _regions(self, op: Op) -> None:
        self.estimated = True
        blocks = op.blocks
        if op.name == WHILE:
            self._forward(op.operands[1:], blocks[0].arguments)
        for block in blocks:
            self.block(block)
        if op.name == WHILE:
            self._forward(blocks[0].yielded[1:], op.results)
        elif op.name == IF:
            taken = np.all(self.contents.get(op.operand(0), True))
            self._forward(blocks[0 if taken else 1].yielded, op.results)

    def _forward(self, sources: Sequence[Value | None], targets: Sequence[Value]) -> None:
        for source, target in zip(sources, targets, strict=False):
            if source is not None:
                self.types[target] = self.types[source]
                if source in self.contents:
                    self.contents[target] = self.contents[source]

    def _array_write(self, op: Op) -> None:
        self.estimated = True
        if isinstance(x := self.types[op.operand(1)], TensorType):
            for name in self.memory.aliases(op.operand(0)):
                if isinstance(name.type, TensorArrayType):
                    self.types[name] = TensorArrayType(x.dtype, x.shape)

    def _op(self, op: Op, definition: OpDefinition) -> None:
        types = self._infer(op, definition)
        used = [type for result, type in zip(op.results, types, strict=False) if result.use_count]
        is_open = not types or not all(map(_is_concrete, used))
        unread = definition.effects_for(op.attrs).shape_only
        is_known = all(
            value in self.contents or definition.operand_at(i).name in unread
            for i, value in enumerate(op.operands)
        )
        if is_open and types and op.name.endswith("_interp"):
            types = (self._resized(op, definition, types[0]),)
        elif is_open or (is_known and all(map(_is_small, used))):
            with suppress(*_KERNEL_FAILURES):
                found = definition.run([self._stand_in(v) for v in op.operands], op.attrs)
                types = tuple(_type_of(x, r.type) for x, r in zip(found, op.results, strict=False))
                for result, x, type in zip(op.results, found, types, strict=False):
                    if is_known and _is_small(type):
                        self.contents[result] = x
            self.estimated |= not is_known
        self.types.update(zip(op.results, map(_without_unknowns, types), strict=False))
        for target in self.memory.written_by(op):
            self.contents.pop(target, None)
            self._forward(
                op.results[:1] if op.results and op.result in self.types else (), [target]
            )

    def _resized(self, op: Op, definition: OpDefinition, inferred: Type) -> Type:
        """A resize reads its sizes from tensors, which its type rule cannot look into."""
        x = self.types[op.operand(0)]
        assert isinstance(x, TensorType) and isinstance(inferred, TensorType)
        self.estimated |= any(value not in self.contents for value in op.operands[1:])
        kept = {0, 1 if op.attrs.get("data_format") == "NCHW" else x.rank - 1}
        plane = _ones(x.with_shape(1 if i in kept else n for i, n in enumerate(x.shape)))
        with suppress(*_KERNEL_FAILURES):
            (y,) = definition.run([plane, *map(self._stand_in, op.operands[1:])], op.attrs)
            return inferred.with_shape(
                x.shape[i] if i in kept else n for i, n in enumerate(y.shape)
            )
        return inferred

    def _infer(self, op: Op, definition: OpDefinition) -> tuple[Type, ...]:
        literals = {
            i: as_literal(definition.operands[i].kind, self.contents.get(op.operands[i]))
            for i in definition.literal_positions
        }
        types = [None if value is None else self.types[value] for value in op.operands]
        try:
            return definition.infer_types(types, op.attrs, literals)
        except CannotInfer:
            return ()
        except TypeCheckError as error:
            if self.estimated:
                return ()
            raise UsageError(
                f"the program cannot take these input shapes: {error}; give others with --shape"
            ) from error

    def _stand_in(self, value: Value | None) -> Any:
        if value is None or value in self.contents:
            return self.contents[value]
        return _ones(self.types[value])


def _ones(type: Type) -> Any:
    if isinstance(type, VectorType):
        return [_ones(member) for member in type.members]
    if not isinstance(type, TensorType):
        raise TypeError(f"nothing stands in for a value of type {type}")
    return np.broadcast_to(np.ones((), numpy_dtype(type.dtype)), type.shape)  # takes no memory


def _type_of(x: Any, declared: Type) -> Type:
    if isinstance(declared, VectorType) and isinstance(x, list):
        return VectorType(tuple(map(_type_of, x, declared.members)))
    return _sized(declared, x.shape) if isinstance(x, np.ndarray) else declared


def _sized(type: Type, shape: Sequence[int]) -> Type:
    return type.with_shape(shape) if isinstance(type, TensorType) else type


def _without_unknowns(type: Type) -> Type:
    if isinstance(type, VectorType):
        return VectorType(tuple(map(_without_unknowns, type.members)))
    if isinstance(type, TensorType) and type.size is None:
        return type.with_shape(1 if n < 0 else n for n in type.shape)
    return type


def _is_concrete(type: Type) -> bool:
    return _without_unknowns(type) is type


def _is_small(type: Type) -> bool:
    if isinstance(type, VectorType):
        return all(map(_is_small, type.members))
    return isinstance(type, TensorType) and type.size is not None and type.size <= _SMALL
