"""Choosing among forms that compute the same: by a cost model, or by timing them."""
