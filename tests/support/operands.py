"""Seeded operands for the tests of ops."""

import numpy as np


def sample(shape, dtype="float32", low=-4, high=4, seed=0):
    """Numbers between `low` and `high`. Integers are never 0, so that they can divide."""
    rng = np.random.default_rng([seed, *shape])
    values = rng.uniform(low, high, shape)
    if "complex" in dtype:
        values = values + 1j * rng.uniform(low, high, shape)
    elif "int" in dtype:
        values = np.where(abs(values) < 1, 3, 2 * values).astype(np.int64)
    elif dtype == "bool":
        values = values > 0
    return np.asarray(values).astype(dtype)
