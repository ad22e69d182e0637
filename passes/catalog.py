"""The passes and targets that can be named. The registry finds them through an entry point."""

from passes import targets, views

TARGETS = targets.TARGETS
PASSES = (*(each for target in TARGETS for each in target.pipeline), *views.PASSES)
