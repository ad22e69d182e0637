"""Writes that Paddle's scheduler would miss."""

from rewrite import PassContext, Program, program_pass
from rewrite.compat import announce_writes, unordered_writes


def order_deep_writes(program: Program, context: PassContext) -> None:
    """Keep in order the writes two regions deep, which Paddle's scheduler does not see."""
    # Any rewrite may have removed the use that held a reader of that memory back.
    writes = unordered_writes(program)
    announce_writes(program, writes)
    context.count("announced write", len(writes))


announce_deep_writes = program_pass("announce-deep-writes")(order_deep_writes)
