"""Dead code."""

from rewrite import PassContext, Program, program_pass
from rewrite.analysis import can_erase


@program_pass("dead-code")
def dead_code(program: Program, context: PassContext) -> None:
    """Erase the ops, and the weights, on which no output depends."""
    for op in reversed(program.walk()):  # users first, so one sweep finds whole dead chains
        if op.program is not None and can_erase(op):
            context.count("unused weight" if op.weight else "unused op")
            program.erase(op)
