"""The sizes that a model runs at, for its inputs and for every value that follows from them."""

import dataclasses
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Self

from rewrite import Program, Value
from rewrite.analysis.constants import known_literals
from rewrite.analysis.type_flow import MALFORMED
from rewrite.ir import Shape, TensorType
from rewrite.ops import DEFINITIONS, CannotInfer

Shapes = Mapping[str, Sequence[int]]

_PAGE_SIDE, _LINE_WIDTH, _SEQUENCE_LENGTH = 640, 320, 128


def input_shapes(program: Program, given: Shapes) -> dict[str, Shape]:
    """A shape for each input: the given one, or else a guess."""
    return {
        name: tuple(given[name]) if name in given else _guess(value.shape)
        for name, value in program.inputs.items()
        if isinstance(value.type, TensorType)
    }


def _guess(declared: Shape) -> Shape:
    """One sample: a page, a line of text if the height is fixed, or a sequence."""
    size = _SEQUENCE_LENGTH
    if len(declared) == 4:
        size = _PAGE_SIDE if sum(n < 0 for n in declared[1:]) > 1 else _LINE_WIDTH
    return tuple(n if n >= 0 else size if axis else 1 for axis, n in enumerate(declared))


class UsualShapes:
    """The shape of each value of a program. A rewrite keeps shapes, so each is found only once."""

    def __init__(self, program: Program, given: Shapes) -> None:
        self.given = given
        inputs = program.inputs
        self._known = {inputs[name]: shape for name, shape in input_shapes(program, given).items()}

    @classmethod
    def of(cls, program: Program, given: Shapes) -> Self:
        shapes: Self | None = program.analyses.get(cls)
        if shapes is None or shapes.given != given:
            shapes = program.analyses[cls] = cls(program, given)
        return shapes

    def __getitem__(self, value: Value) -> Shape:
        pending = [value]
        while pending:
            last = pending[-1]
            if self._is_known(last):
                pending.pop()
            elif missing := [each for each in _sources(last) if not self._is_known(each)]:
                pending += missing
            else:
                self._known[last] = self._infer(last)
        return self._known.get(value, value.shape)

    def _is_known(self, value: Value) -> bool:
        return value in self._known or value.size is not None

    def _infer(self, value: Value) -> Shape:
        shape, op = value.shape, value.op
        if op is not None and (definition := DEFINITIONS.get(op.name)) and definition.infer:
            types = tuple(
                None
                if each is None
                else dataclasses.replace(each.type, shape=self._known[each])
                if each in self._known and isinstance(each.type, TensorType)
                else each.type
                for each in op.operands
            )
            with suppress(CannotInfer, *MALFORMED):
                literals = known_literals(definition, op.operands)
                type = definition.infer_types(types, op.attrs, literals)[value.index]
                shape = type.shape if isinstance(type, TensorType) else shape
        alike = (self[each] for each in _sources(value) if each.rank == len(shape))
        fallback = next(alike, _guess(shape))
        return tuple(n if n >= 0 else other for n, other in zip(shape, fallback, strict=True))


def _sources(value: Value) -> list[Value]:
    operands = value.op.operands if value.op else ()
    return [each for each in operands if each is not None and isinstance(each.type, TensorType)]
