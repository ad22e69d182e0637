"""Branches of which only one side can run."""

from typing import Any

from passes.control_flow.conditions import condition_of, known_outcome
from passes.control_flow.forwarding import forward_results
from passes.control_flow.stacks import can_drop_block
from rewrite import Block, Builder, Op, op, rule, rule_pass
from rewrite.analysis import Obstacle, writer_inside
from rewrite.builder import inline_block
from rewrite.ir import IF


@rule(
    op("if"),
    example="""
        %x = data(name="x") : f32[2]
        %p = full(value=1.0) : bool[1]
        %y = if(%p) {
            %a = tanh(%x)
            yield(%a)
        } else {
            %b = sin(%x)
            yield(%b)
        }
        fetch(%y)
    """,
)
def inline_constant_if(b: Builder, root: Op) -> Any:
    """An `if` on a constant is the block that the constant picks."""
    outcome = known_outcome(root)
    if outcome is None:
        return b.decline("the condition is no constant")
    return _inline(b, root, root.blocks[not outcome])


@rule(
    op("if"),
    example="""
        %x = data(name="x") : f32[2]
        %p = data(name="p") : bool[1]
        %y = if(%p) {
            %z = if(%p) {
                %a = tanh(%x)
                yield(%a)
            } else {
                %b = sin(%x)
                yield(%b)
            }
            yield(%z)
        } else {
            %c = cos(%x)
            yield(%c)
        }
        fetch(%y)
    """,
)
def inline_decided_if(b: Builder, root: Op) -> Any:
    """Inside a branch, its condition is known for as long as nothing writes it."""
    value, holds = condition_of(root)
    inner = root
    for outer in root.ancestors():
        if outer.name == IF and (known := condition_of(outer)).value is value:
            if (writer := writer_inside(value, outer)) is not None:
                return b.decline(Obstacle("{op} writes {value}", writer, value))
            is_true = known.holds == (inner.block is outer.blocks[0])
            return _inline(b, root, root.blocks[is_true != holds])
        inner = outer
    return b.decline("no `if` around it has the same condition")


def _inline(b: Builder, branch: Op, block: Block) -> Any:
    (dropped,) = (other for other in branch.blocks if other is not block)
    if not (verdict := can_drop_block(dropped)):
        return b.decline(verdict)
    with b.at(block.terminator or block):
        if (obstacle := forward_results(b, branch, block.terminator)) is not None:
            return b.decline(obstacle)
    inline_block(block, branch)
    b.program.erase(branch)
    return True


inline_known_branches = rule_pass(
    "inline-known-branches",
    *(inline_constant_if, inline_decided_if),
    summary="Replace an `if` whose outcome is known by the block that runs.",
)
