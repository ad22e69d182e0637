"""Finding the writes through views that a saved program loses, and the two repairs."""

from passes.views.detect import detect_views
from passes.views.isolate import isolate_views
from passes.views.propagate import propagate_view_writes

PASSES = (detect_views, propagate_view_writes, isolate_views)

__all__ = ["PASSES", "detect_views", "isolate_views", "propagate_view_writes"]
