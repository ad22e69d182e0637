"""Making ops and control flow from Python, and the loop and branch edits that rules share."""

from rewrite.builder.branches import (
    add_branch_result,
    erase_branch_result,
    inline_block,
    set_yielded,
)
from rewrite.builder.builder import Builder
from rewrite.builder.loops import add_carried, drop_unchanged_arguments, erase_carried

__all__ = [
    "Builder",
    "add_branch_result",
    "add_carried",
    "drop_unchanged_arguments",
    "erase_branch_result",
    "erase_carried",
    "inline_block",
    "set_yielded",
]
