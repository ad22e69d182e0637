"""Seeded choices of shapes and attributes, for ops whose arguments depend on one another."""

import os

import numpy as np
import pytest


class Dice:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.dtype = "float64" if seed % 3 == 2 else "float32"
        self.tolerance = 1e-12 if self.dtype == "float64" else 1e-5

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def flag(self):
        return self.pick(False, True)

    def ints(self, count, low, high):
        """Integers from `low` to `high`, both included."""
        return self.rng.integers(low, high + 1, count).tolist()

    def normal(self, *shape):
        return self.rng.standard_normal(shape).astype(self.dtype)

    def image(self, batch, channels, sizes, data_format):
        last = data_format.endswith("C")
        return self.normal(batch, *((*sizes, channels) if last else (channels, *sizes)))

    def layout(self, rank):
        axes = "DHW"[-rank:]
        return self.pick(f"NC{axes}", f"N{axes}C")


def rolls(count):
    """Run a test with `count` different `dice`. Set ROLLS to a factor for a longer search."""
    seeds = range(count * int(os.environ.get("ROLLS", "1")))
    return pytest.mark.parametrize("dice", list(map(Dice, seeds)), ids=list(map(str, seeds)))
