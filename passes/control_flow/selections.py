"""`select_input`, with which a translated program joins two one-sided `if`s."""

from typing import Any

from passes.control_flow.forwarding import copy_of
from rewrite import Block, Builder, Op, Value, op, rule, var
from rewrite.analysis import can_move
from rewrite.ir import IF, YIELD


@rule(
    op("select_input", op("cast", var("condition", dtype="bool")), var("no"), var("yes")),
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
def select_with_if(b: Builder, root: Op, condition: Value, no: Value, yes: Value) -> Any:
    """Choosing by a bool is an `if`, which can then merge with the two that gave the choices."""
    if condition.rank > 1:
        condition = b.reshape(condition, [1])
    branch = b.create(IF, [condition], {}, [root.result.type], [[Block()], [Block()]])
    for block, chosen in zip(branch.blocks, (yes, no), strict=True):
        with b.at(block):
            if (copy := copy_of(b, chosen)) is None:
                return b.decline("it chooses neither tensors nor arrays")
            b.create(YIELD, [copy])
    # Next to its sources, no reader of theirs can come between and keep the three apart.
    sources = [v.op for v in (yes, no) if v.op and v.op.name == IF and v.block is root.block]
    following = max(sources, key=Op.position).next if sources else None
    if following is not None and following is not branch and can_move(branch, following):
        b.program.move(branch, following)
    b.program.replace_uses(root.result, branch.result)
    b.program.erase(root)
    return True
