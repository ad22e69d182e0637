"""View hazards: writes that eager Paddle shows through a view, and the saved program does not.

`aliases` finds where each value may lie in eager memory, `readers` which parts of it are still to
be read, and `hazards` meets those with the writes.
"""

from rewrite.analysis.views.aliases import Aliases
from rewrite.analysis.views.detection import find_hazards, raise_on_hazards
from rewrite.analysis.views.hazards import Hazard, exact_hazards
from rewrite.analysis.views.wording import describe_hazard, hazard_record

__all__ = [
    "Aliases",
    "Hazard",
    "describe_hazard",
    "exact_hazards",
    "find_hazards",
    "hazard_record",
    "raise_on_hazards",
]
