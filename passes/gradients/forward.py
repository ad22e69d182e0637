"""What a gradient rule can know of the op that it reverses."""

from typing import Any

from passes.gradients.lists import members
from passes.gradients.tape import Sizes, Tape, after
from rewrite.ir import Op, Value
from rewrite.ops import DEFINITIONS


class Forward:
    """One run of `op`, seen from the backward pass. Only what a rule uses is kept for it.

    The op's own values tell their types, but must not become operands: they may be out of sight
    or overwritten by now. An operand goes by its name or its position.
    """

    def __init__(self, op: Op, tape: Tape) -> None:
        self.op = op
        self._tape = tape
        definition = DEFINITIONS.get(op.name)
        self.positions = definition.positions if definition else {}
        self.attrs: dict[str, Any] = definition.keywords(op.attrs) if definition else {**op.attrs}

    def operand(self, which: str | int) -> Value | None:
        """What an operand held when the op ran; None if it is absent."""
        value = self._find(which)
        return value and self._tape.recall(value, self.op)

    def result(self, index: int = 0) -> Value:
        """What the op gave."""
        return self._tape.recall(self.op.results[index], after(self.op))

    def shape(self, which: str | int = 0) -> Sizes:
        """An operand's dimensions: a number for each static one, and a value for the others."""
        return self.shapes(which)[0]

    def shapes(self, which: str | int = 0) -> list[Sizes]:
        """The same for each member of a list."""
        return [self._tape.shape(member, self.op) for member in members(self._find(which))]

    def _find(self, which: str | int) -> Value | None:
        return self.op.operands[self.positions[which] if isinstance(which, str) else which]
