"""Work in a loop that is the same in every iteration."""

from typing import Any

from passes.control_flow.conditions import known_outcome
from passes.control_flow.failure import may_fail
from rewrite import Builder, Op, op, rule, rule_pass
from rewrite.analysis import Obstacle, can_move


@rule(
    op("while"),
    example="""
        %x = data(name="x") : f32[2]
        %p = data(name="p") : bool[1]
        %start = tanh(%x)
        %once = logical_not(%p)
        %y = while(%once, %start) {
            ^(%a)
            %step = sin(%x)
            %b = add(%a, %step)
            %stop = full(value=0.0) : bool[1]
            yield(%stop, %b)
        }
        fetch(%y)
    """,
)
def hoist_invariant_ops(b: Builder, root: Op) -> Any:
    """An op on outer values that the loop does not write can run once, before the loop."""
    (body,) = root.blocks
    is_entered = known_outcome(root) is True
    hoisted, obstacle = False, None
    for each in body.ops:
        reads_body = any(value and value.block is body for value in each.operands)
        if reads_body or each is body.terminator or _lends(each):
            continue
        verdict = can_move(each, root)
        if verdict and not is_entered and may_fail(each):
            verdict = Obstacle("{op} may fail, and the loop may not run at all", each)
        if verdict is True:
            b.program.move(each, root)
            hoisted = True
        else:
            obstacle = obstacle if obstacle is not None else verdict
    return hoisted or b.decline(obstacle if obstacle is not None else "no op is invariant")


def _lends(branch: Op) -> bool:
    """Whether it yields an outer value, whose buffer Paddle may reuse once the result is dead."""
    blocks = (block for inner in branch.walk() for block in inner.blocks)
    return any(value.block is not block for block in blocks for value in block.yielded)


hoist_invariants = rule_pass(
    "hoist-invariants",
    hoist_invariant_ops,
    summary="Move before a loop the work that is the same in every iteration.",
)
