"""Type inference as a pass, since a rewrite can make more known of the values after it."""

from rewrite import Program, program_pass
from rewrite.analysis import settle_types


@program_pass("infer-types")
def infer_types(program: Program) -> None:
    """Give each value the most exact type that can be proved."""
    settle_types(program)
