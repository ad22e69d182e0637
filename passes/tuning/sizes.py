"""The sizes that a model runs at, for its inputs and for every value that follows from them."""

from contextlib import suppress
from typing import Self

from rewrite import Program, Value
from rewrite.analysis.concrete_shapes import InputShapes, types_at
from rewrite.analysis.constants import known_literals
from rewrite.analysis.type_flow import MALFORMED
from rewrite.errors import UsageError
from rewrite.ir import Shape, TensorType, Type, VectorType, compatible
from rewrite.ops import DEFINITIONS, CannotInfer

_PAGE_SIDE, _LINE_WIDTH, _SEQUENCE_LENGTH = 640, 320, 128


def usual_input_shapes(program: Program, given: InputShapes) -> dict[str, Shape]:
    """A shape for each input: the given one if it fits, and otherwise a guess."""
    shapes = {name: _guess(type.shape) for name, type in _input_types(program).items()}
    return shapes | fitting(program, given)


def fitting(program: Program, shapes: InputShapes) -> dict[str, Shape]:
    """Those of the shapes that the program's inputs can have."""
    return {
        name: tuple(shapes[name])
        for name, type in _input_types(program).items()
        if name in shapes
        and min(shapes[name], default=0) >= 0
        and compatible(type, type.with_shape(shapes[name]))
    }


def _input_types(program: Program) -> dict[str, TensorType]:
    return {n: v.type for n, v in program.inputs.items() if isinstance(v.type, TensorType)}


def _guess(declared: Shape) -> Shape:
    """One sample: a page, a line of text if the height is fixed, or a sequence."""
    size = _SEQUENCE_LENGTH
    if len(declared) == 4:
        size = _PAGE_SIDE if sum(n < 0 for n in declared[1:]) > 1 else _LINE_WIDTH
    return tuple(n if n >= 0 else size if axis else 1 for axis, n in enumerate(declared))


class UsualShapes:
    """The shape of each value of a program that is being rewritten.

    A rewrite keeps the shapes of the values that stay, so the whole program is walked again only
    for a new value whose shape does not follow from those of its operands.
    """

    def __init__(self, program: Program, given: InputShapes) -> None:
        self._program, self._given = program, given
        # With the declared type in the key, a value that a rule changes in place counts as new.
        self._known: dict[tuple[Value, Type], Type] = {}
        # Some programs reject our guess, but take the smaller one that stands for no shapes.
        self._attempts: list[InputShapes] = [usual_input_shapes(program, given), {}]

    @classmethod
    def of(cls, program: Program, given: InputShapes) -> Self:
        shapes: Self | None = program.analyses.get(cls)
        if shapes is None or shapes._given != given:
            shapes = program.analyses[cls] = cls(program, given)
        return shapes

    def __getitem__(self, value: Value) -> Shape:
        if self._type(value) is None and not (self._known and self._derive(value)):
            self._walk()
        type = self._type(value)
        return type.shape if isinstance(type, TensorType) else _guess(value.shape)

    def _type(self, value: Value) -> Type | None:
        if value.trusted and _is_concrete(value.type):
            return value.type
        return self._known.get((value, value.type))

    def _walk(self) -> None:
        while self._attempts:
            with suppress(UsageError):
                types = types_at(self._program, self._attempts[0])
                self._known = {(value, value.type): type for value, type in types.items()}
                return
            del self._attempts[0]

    def _derive(self, value: Value) -> bool:
        """Apply the type rules of the new ops that lead to this value; say if they sufficed."""
        pending = [value]
        while pending:
            last = pending[-1]
            op = last.op
            if op is None or (definition := DEFINITIONS.get(op.name)) is None:
                return False
            if missing := [each for each in op.operands if each and self._type(each) is None]:
                pending.append(missing[0])
                continue
            try:
                operands = [self._type(each) if each else None for each in op.operands]
                literals = known_literals(definition, op.operands)
                type = definition.infer_types(operands, op.attrs, literals)[last.index]
            except (CannotInfer, *MALFORMED):
                return False
            if not _is_concrete(type):
                return False
            self._known[pending.pop(), last.type] = type
        return True


def _is_concrete(type: Type) -> bool:
    if isinstance(type, VectorType):
        return all(map(_is_concrete, type.members))
    return isinstance(type, TensorType) and type.size is not None
