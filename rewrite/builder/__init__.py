"""Making ops and control flow from Python, and the loop and branch edits that rules share."""

from rewrite.builder.branches import (
    add_branch_result,
    erase_branch_result,
    inline_block,
    one_edit,
    set_yielded,
)
from rewrite.builder.builder import Builder
from rewrite.builder.control_flow import ConditionalBlock, If, cond, while_loop
from rewrite.builder.fences import order_readers_after
from rewrite.builder.layers import fc
from rewrite.builder.loops import add_carried, drop_unchanged_arguments, erase_carried

__all__ = [
    "Builder",
    "ConditionalBlock",
    "If",
    "add_branch_result",
    "add_carried",
    "cond",
    "drop_unchanged_arguments",
    "erase_branch_result",
    "erase_carried",
    "fc",
    "inline_block",
    "one_edit",
    "order_readers_after",
    "set_yielded",
    "while_loop",
]
