"""Stacks that are filled for a backward pass that is gone."""

from typing import Any

from rewrite import Builder, Op, op, rule, rule_pass


@rule(
    op("stack_create"),
    example="""
        %stack, %inlet, %outlet = stack_create()
        %x = data(name="x") : f32[2]
        %y = tanh(%x)
        tuple_push(%inlet, %x, %y)
        fetch(%y)
    """,
)
def drop_unread_stack(b: Builder, root: Op) -> Any:
    """What is pushed on a stack that nobody pops or tests is never seen."""
    stack, inlet, outlet = root.results
    uses = inlet.uses
    if stack.use_count or outlet.use_count:
        return b.decline("the stack is read")
    if any(user.name != "cf.tuple_push" or position for user, position in uses):
        return b.decline("the inlet is handed on")
    for user, _ in uses:
        b.program.erase(user)
    b.program.erase(root)
    return True


drop_unread_stacks = rule_pass("drop-unread-stacks", drop_unread_stack)
