"""Asking for a program's hazards."""

import os

from rewrite.analysis.views.coarse import coarse_hazards
from rewrite.analysis.views.hazards import Hazard, exact_hazards
from rewrite.analysis.views.wording import Show, describe_hazard
from rewrite.errors import ViewHazardError
from rewrite.ir import Names, Program

OFF_SWITCH = "stride_in_no_check_dy2st_diff"  # Paddle's own spelling


def detection_is_off() -> bool:
    return os.environ.get(OFF_SWITCH) == "1"


def find_hazards(program: Program, *, like_paddle: bool = False) -> list[Hazard]:
    """The writes that a later read sees in eager mode, but not in the saved program.

    `like_paddle` gives Paddle's coarser verdict instead. As in Paddle, the environment variable
    `stride_in_no_check_dy2st_diff=1` turns both off.
    """
    if detection_is_off():
        return []
    return coarse_hazards(program) if like_paddle else exact_hazards(program)


def raise_on_hazards(
    program: Program, *, like_paddle: bool = False, show: Show | None = None
) -> None:
    """Raise a `ViewHazardError` that lists all hazards, if there is one."""
    if hazards := find_hazards(program, like_paddle=like_paddle):
        names = Names(program)
        raise ViewHazardError("\n".join(describe_hazard(h, names, show) for h in hazards))
