"""Choosing among forms that compute the same: by a cost model, or by timing them."""

from passes.tuning.choices import is_faster, usual_shape
from passes.tuning.saved import Choices

__all__ = ["Choices", "is_faster", "usual_shape"]
