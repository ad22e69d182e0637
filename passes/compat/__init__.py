"""Making programs run in Paddle 3.3's predictor with oneDNN, as it is by default."""

from passes.compat.nearest import copy_nearest, whole_factors
from passes.compat.onednn import hide_bilinear, restore_resizes, suit_onednn

__all__ = ["copy_nearest", "hide_bilinear", "restore_resizes", "suit_onednn", "whole_factors"]
