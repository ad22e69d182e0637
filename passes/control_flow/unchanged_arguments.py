"""Values that a loop carries but never replaces."""

from typing import Any

from rewrite import Builder, Op, op, rule, rule_pass
from rewrite.builder import drop_unchanged_arguments


@rule(
    op("while"),
    example="""
        %x = data(name="x") : f32[2]
        %p = data(name="p") : bool[1]
        %step = sin(%x)
        %start = tanh(%x)
        %once = logical_not(%p)
        %y, %same = while(%once, %start, %step) {
            ^(%a, %s)
            %b = add(%a, %s)
            %stop = full(value=0.0) : bool[1]
            yield(%stop, %b, %s)
        }
        fetch(%y, %same)
    """,
)
def stop_carrying_unchanged(b: Builder, root: Op) -> Any:
    """An argument that is yielded as it came is the outer value, in every iteration and after."""
    if not drop_unchanged_arguments(root):
        return b.decline("each argument changes, or a write tells it from its initial value")
    return True


optimize_update = rule_pass(
    "optimize-update",
    stop_carrying_unchanged,
    summary="Stop carrying the values that a loop yields unchanged.",
)
