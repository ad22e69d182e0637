"""Loop-invariant code motion (LICM): work in a loop that is the same in every iteration."""

from typing import Any

from passes.control_flow.conditions import known_outcome
from passes.control_flow.failure import may_fail
from passes.cse import gives_list
from rewrite import Builder, Op, op, rule, rule_pass
from rewrite.analysis import Obstacle, can_move
from rewrite.analysis.traversal import values_read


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
    staying: set[Op] = set()
    while True:
        movable, obstacle = _invariant_ops(root, staying)
        lists = (each for each in movable if gives_list(each))
        parted = {
            each for each in lists if any(u not in movable for r in each.results for u in r.users)
        }
        if not parted:
            break
        staying |= parted
    for each in movable:
        b.program.move(each, root)
    return bool(movable) or b.decline(obstacle)


def _invariant_ops(loop: Op, staying: set[Op]) -> tuple[dict[Op, None], Obstacle]:
    """The ops that may run before the loop, in order, and why the first that may not stays."""
    (body,) = loop.blocks
    is_entered = known_outcome(loop) is True
    movable: dict[Op, None] = {}
    obstacles = []
    for each in body.ops:
        if each is body.terminator or each in staying:
            continue
        makers = [value.op for value in values_read(each) if value.block is body]
        if any(maker not in movable for maker in makers) or _lends(each):
            continue
        verdict = can_move(each, loop, along=filter(None, makers))
        if verdict and not is_entered and may_fail(each):
            verdict = Obstacle("{op} may fail, and the loop may not run at all", each)
        if isinstance(verdict, Obstacle):
            obstacles.append(verdict)
        else:
            movable[each] = None
    return movable, obstacles[0] if obstacles else Obstacle("no op is invariant")


def _lends(branch: Op) -> bool:
    """Whether it yields an outer value, whose buffer Paddle may reuse once the result is dead."""
    blocks = (block for inner in branch.walk() for block in inner.blocks)
    return any(value.block is not block for block in blocks for value in block.yielded)


hoist_invariants = rule_pass(
    "licm",
    hoist_invariant_ops,
    summary="Move before a loop the work that is the same in every iteration.",
    aliases=("hoist-invariants",),
)
