"""The passes that can be named. The registry finds this module through an entry point."""

from passes import views
from passes.pipelines import TARGETS

PASSES = (*(each for pipeline in TARGETS.values() for each in pipeline), *views.PASSES)
