"""Making programs run where they otherwise would not: under oneDNN, and in other releases."""

from passes.compat.nearest import copy_nearest
from passes.compat.onednn import avoid_onednn_crashes, restore_resizes

__all__ = ["PASSES", "avoid_onednn_crashes", "copy_nearest", "restore_resizes"]

PASSES = (copy_nearest, avoid_onednn_crashes, restore_resizes)
