"""One budget for all the rules that make the weights larger.

A weight that grew says so in its name. So the budget is saved with the program, and optimizing the
result again does not renew it.
"""

from typing import Self

from rewrite import Op, Program, Value
from rewrite.ir import PARAMETER

MAX_GROWTH = 1 << 20
NEGLIGIBLE_BYTES = 512  # about what an op takes in the program's file
OVER_BUDGET = "the weights have grown by as much as they may"

_SHARE = 0.1  # of the other weights, on top of `max_growth`
_GROWN, _FOLDED = ".grown", ".folded"


def has_grown(value: Value) -> bool:
    return _GROWN in _name_of(value)


def folded_name(*sources: Value, growth: int = 0) -> str:
    """The name for a weight that is made of these values, and adds `growth` bytes."""
    name = next(filter(None, map(_name_of, sources)), "constant")
    is_grown = growth > NEGLIGIBLE_BYTES or any(map(has_grown, sources))
    return name.partition(_FOLDED)[0].partition(_GROWN)[0] + _GROWN * is_grown + _FOLDED


def may_grow(program: Program, growth: int, max_growth: int = MAX_GROWTH) -> bool:
    """Whether the program's weights may take `growth` more bytes."""
    if growth <= NEGLIGIBLE_BYTES:
        return True
    totals = _Totals.of(program)
    return totals.grown + growth <= max_growth + _SHARE * totals.others


def _name_of(value: Value) -> str:
    return str(value.op.attrs["parameter_name"]) if value.op and value.op.name == PARAMETER else ""


class _Totals:
    """The bytes in the weights that grew, and in the others. It follows the program's edits."""

    def __init__(self, program: Program) -> None:
        self.grown = self.others = 0
        self._counted: dict[Op, tuple[int, int]] = {}
        for op in program.named_ops:
            self._note(op)
        program.listeners.append(self._note)

    @classmethod
    def of(cls, program: Program) -> Self:
        if cls not in program.analyses:
            program.analyses[cls] = cls(program)
        totals: Self = program.analyses[cls]
        return totals

    def _note(self, op: Op) -> None:
        if op.name != PARAMETER or op.weight is None:
            return
        size = 0 if op.program is None else op.weight.nbytes
        old, new = self._counted.pop(op, (0, 0)), (size, 0) if has_grown(op.result) else (0, size)
        if size:
            self._counted[op] = new
        self.grown += new[0] - old[0]
        self.others += new[1] - old[1]
