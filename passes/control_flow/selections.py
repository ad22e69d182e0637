"""`select_input`, with which a translated program joins two one-sided `if`s."""

from typing import Any

from rewrite import Block, Builder, Op, Value, op, rule, var
from rewrite.analysis import Obstacle, Verdict, can_move, can_read_later
from rewrite.builder.copies import copy_of
from rewrite.ir import IF, YIELD, TensorArrayType, TensorType


# The root is the mask: a choice between two ranks has no sure type, so no rule is tried on it.
@rule(
    op("cast", var("condition", dtype="bool")),
    example="""
        %x = data(name="x") : f32[2]
        %p = data(name="p") : bool[1]
        %a = tanh(%x)
        %b = sin(%x)
        %mask = cast(%p, dtype="int32")
        %y = select_input(%mask, %b, %a)
        fetch(%y)
    """,
)
def select_with_if(b: Builder, root: Op, condition: Value) -> Any:
    """Choosing by a bool is an `if`, which can then merge with the two that gave the choices."""
    selects = [
        user for user, at in root.result.uses if (user.short_name, at) == ("select_input", 0)
    ]
    obstacle = Obstacle("no select_input has it as its mask")
    replaced = False
    for select in selects:
        if isinstance(verdict := _can_replace(select, root), Obstacle):
            obstacle = verdict
        else:
            _replace(b, select, condition)
            replaced = True
    return replaced or b.decline(obstacle)


def _can_replace(select: Op, cast: Op) -> Verdict:
    kinds = [
        v is not None and isinstance(v.type, TensorType | TensorArrayType) for v in select.operands
    ]
    if kinds != [True] * 3:
        return Obstacle("{op} does not choose between two tensors or two arrays", select)
    return can_read_later(cast.result, cast, select) and can_read_later(
        cast.operand(0), cast, select
    )


def _replace(b: Builder, select: Op, condition: Value) -> None:
    choices = select.operand(2), select.operand(1)
    with b.at(select):
        branch = b.create(IF, [condition], {}, [select.result.type], [[Block()], [Block()]])
    b.program.mark(branch.result, trusted=select.result.trusted)
    for block, chosen in zip(branch.blocks, choices, strict=True):
        with b.at(block):
            b.create(YIELD, [copy_of(b, chosen)])
    # Next to its sources, no reader of theirs can come between and keep the three apart.
    sources = [v.op for v in choices if v.op and v.op.name == IF and v.block is select.block]
    following = max(sources, key=Op.position).next if sources else None
    if following is not None and following is not branch and can_move(branch, following):
        b.program.move(branch, following)
    b.program.replace_uses(select.result, branch.result)
    b.program.erase(select)
