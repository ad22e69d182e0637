"""Dead code elimination (DCE)."""

from rewrite import PassContext, Program, program_pass
from rewrite.analysis import Memory, can_erase


@program_pass("dce", aliases=("dead-code",))
def dead_code(program: Program, context: PassContext) -> None:
    """Erase the ops, and the weights, on which no output depends."""
    # An erased op may have been all that tied a write to its reader, or a reader in a later round.
    while _sweep(program, context) and Memory.of(program).has_writers:
        Memory.forget(program)


def _sweep(program: Program, context: PassContext) -> bool:
    count = program.op_count
    for op in reversed(program.walk()):  # users first, so one sweep finds whole dead chains
        if op.program is not None and can_erase(op):
            context.count("unused weight" if op.weight else "unused op")
            program.erase(op)
    return program.op_count < count
