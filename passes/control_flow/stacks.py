"""Stacks that are filled for a backward pass that is gone, and those that Paddle needs filled."""

from typing import Any

from rewrite import Block, Builder, Op, op, rule, rule_pass
from rewrite.analysis import Obstacle, Verdict

_PUSH = "cf.tuple_push"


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
    if any(user.name != _PUSH or position for user, position in uses):
        return b.decline("the inlet is handed on")
    for user, _ in uses:
        b.program.erase(user)
    b.program.erase(root)
    return True


drop_unread_stacks = rule_pass("drop-unread-stacks", drop_unread_stack)


def can_drop_block(block: Block) -> Verdict:
    """Whether a block that never runs may go: Paddle loads no stack that is read but not pushed."""
    for push in block.walk():
        stack = push.operand(0).op if push.name == _PUSH else None
        if stack is None or stack.name != "cf.stack_create":
            continue
        readers = (user for end in stack.results[::2] for user in end.users)
        if not all(map(block.contains, readers)):
            return Obstacle("{op} is on a stack that is read elsewhere", push)
    return True
