"""The walks that analyses share: to a fixed point, and out through nested regions."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from rewrite.ir import WHILE, YIELD, Block, Op, Value

_T = TypeVar("_T")


def reachable(roots: Iterable[_T], following: Callable[[_T], Iterable[_T]]) -> set[_T]:
    """The roots and all that follows from them. `following` is called once for each."""
    found: set[_T] = set()
    pending = list(roots)
    while pending:
        if (item := pending.pop()) not in found:
            found.add(item)
            pending += following(item)
    return found


def values_read(op: Op) -> list[Value]:
    """The operands that are present, and the outer values that the op's regions read."""
    read = (*op.operands, *op.captures()) if op.regions else op.operands
    return [value for value in read if value is not None]


def receivers(giver: Op, position: int) -> list[Value]:
    """The results and loop variables that get this operand, if it is a yield's or a loop's."""
    owner = giver.parent if giver.name == YIELD else giver
    if owner is None or not owner.regions:
        return []
    i = position - (owner.name == WHILE)  # the condition comes before them
    return [*owner.results[i : i + 1], *owner.blocks[0].arguments[i : i + 1]]


def is_inside(value: Value, op: Op) -> bool:
    """Whether a value is defined in a region of the op, at any depth."""
    owner = value.block.owner
    return owner is not None and op in (owner, *owner.ancestors())


def ancestor_in(block: Block, op: Op) -> Op | None:
    """The op of this block that is `op` or holds it."""
    return next((outer for outer in (op, *op.ancestors()) if outer.block is block), None)
