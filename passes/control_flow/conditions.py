"""What an `if` tests, seen through negations."""

from typing import NamedTuple

from rewrite import Op, Value
from rewrite.analysis import Memory, can_read_later, known_scalar
from rewrite.ir import COMBINE, TensorType


class Condition(NamedTuple):
    """The first block of an `if` runs when `value` is `holds`."""

    value: Value
    holds: bool


def condition_of(branch: Op) -> Condition:
    value, holds = branch.operand(0), True
    while (negation := value.op) is not None and negation.name == "pd_op.logical_not":
        source = negation.operand(0)
        is_stale = Memory.of(value.program).is_written(value)
        if source.dtype != "bool" or is_stale or not can_read_later(source, negation, branch):
            break
        value, holds = source, not holds
    return Condition(value, holds)


def known_outcome(region: Op) -> bool | None:
    """Whether the condition of an `if` or a `while` holds at its start, if that is certain."""
    value = region.operand(0)
    if value.op is not None and value.op.name == COMBINE:  # it holds when no member is empty
        sizes = [_known_size(member) for member in value.op.operands]
        return None if None in sizes else all(sizes)
    outcome = known_scalar(value, region)
    return None if outcome is None else bool(outcome)


def _known_size(value: Value | None) -> int | None:
    return value.size if value and value.trusted and isinstance(value.type, TensorType) else None
