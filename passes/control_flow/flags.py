"""Branches that only set a flag, as `break` and `continue` are saved."""

from rewrite import Builder, Op, Value, op, rule, rule_pass
from rewrite.analysis import can_copy, known_scalar
from rewrite.ir import YIELD, TensorType


@rule(
    op("if"),
    example="""
        %p = data(name="p") : bool[1]
        %flag = data(name="flag") : bool[1]
        %y = if(%p) {
            %true = full(value=1.0) : bool[1]
            yield(%true)
        } else {
            yield(%flag)
        }
        fetch(%y)
    """,
)
def set_flag_by_logic(b: Builder, root: Op) -> Value | None:
    """Choosing between a constant bool and a flag is logic, which costs far less than an `if`."""
    inside = {inner.name for inner in root.walk()[1:]}
    if len(root.results) != 1 or not inside <= {YIELD, "pd_op.full"}:
        return b.decline("it does more than choose one value")
    condition, sides = root.operand(0), [block.yielded[0] for block in root.blocks]
    is_bool = all(_is_one_bool(value) for value in (condition, *sides, root.result))
    if not is_bool or condition.rank > root.result.rank:
        return b.decline("it does not choose one bool")
    if not (verdict := can_copy(root.result)):
        return b.decline(verdict)
    for side, block in enumerate(root.blocks):
        constant, flag = known_scalar(sides[side], block.terminator), sides[1 - side]
        if constant is not None and flag.block.owner is not root:
            # True where this side is taken, for `or`; where it is not, for `and`.
            is_as_needed = bool(constant) == (side == 0)
            test = condition if is_as_needed else b.logical_not(condition)
            return b.logical_or(test, flag) if constant else b.logical_and(test, flag)
    return b.decline("it does not choose between a constant and an outer value")


def _is_one_bool(value: Value) -> bool:
    is_tensor = value.trusted and isinstance(value.type, TensorType)
    return is_tensor and value.dtype == "bool" and value.size == 1


flags_to_logic = rule_pass(
    "flags-to-logic",
    set_flag_by_logic,
    summary="Replace an `if` that only sets or clears a flag by `logical_or` or `logical_and`.",
)
