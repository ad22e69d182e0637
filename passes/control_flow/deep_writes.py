"""Writes that Paddle's scheduler would miss."""

from rewrite import PassContext, Program, program_pass
from rewrite.builder.fences import fence_unordered_writes


def fence_deep_writes(program: Program, context: PassContext) -> None:
    """Keep in order the writes two regions deep, which Paddle's scheduler does not see."""
    # Any rewrite may have removed the use that held a reader of that memory back.
    context.count("fenced write", fence_unordered_writes(program))


deep_write_fences = program_pass("announce-deep-writes")(fence_deep_writes)  # a released name
