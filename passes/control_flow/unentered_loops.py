"""Loops that never run."""

from typing import Any

from passes.control_flow.conditions import known_outcome
from passes.control_flow.forwarding import forward_results
from passes.control_flow.stacks import can_drop_block
from rewrite import Builder, Op, op, rule, rule_pass


@rule(
    op("while"),
    example="""
        %x = data(name="x") : f32[2]
        %start = tanh(%x)
        %never = full(value=0.0) : bool[1]
        %y = while(%never, %start) {
            ^(%a)
            %b = sin(%a)
            %stop = full(value=0.0) : bool[1]
            yield(%stop, %b)
        }
        fetch(%y)
    """,
)
def drop_unentered_loop(b: Builder, root: Op) -> Any:
    """A loop whose first condition is false gives its initial values."""
    if known_outcome(root) is not False:
        return b.decline("the loop may be entered")
    if not (verdict := can_drop_block(root.blocks[0])):
        return b.decline(verdict)
    if (obstacle := forward_results(b, root, root, first=1)) is not None:
        return b.decline(obstacle)
    b.program.erase(root)
    return True


drop_unentered_loops = rule_pass("drop-unentered-loops", drop_unentered_loop)
