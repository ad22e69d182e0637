"""The pass that reports view hazards."""

import functools

from rewrite import PassContext, Program, program_pass
from rewrite.analysis.views import describe_hazard, find_hazards
from rewrite.errors import ViewHazardError
from rewrite.formats import format_op
from rewrite.ir import Names


@program_pass("detect-views")
def detect_views(program: Program, context: PassContext, *, like_paddle: bool = False) -> None:
    """Warn of writes that eager Paddle shows through a view, and the saved program does not."""
    hazards = find_hazards(program, like_paddle=like_paddle)
    if not hazards:
        return
    names = Names(program)
    show = functools.partial(format_op, names=names)
    findings = [describe_hazard(hazard, names, show) for hazard in hazards]
    if context.strict:
        raise ViewHazardError("\n".join(findings))
    for finding in findings:
        context.warn(finding, kind="hazard")
