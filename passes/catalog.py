"""The passes and targets that can be named. The registry finds them through an entry point."""

from passes import compression, targets, views
from passes.control_flow import unrolling

TARGETS = targets.TARGETS
PASSES = (
    *(each for target in TARGETS for each in target.pipeline),
    *views.PASSES,
    *unrolling.PASSES,
    *compression.PASSES,
)
