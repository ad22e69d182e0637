"""Finding the output elements that depend on a near tie.

Another runtime does not show us the operands of its decisions, so `ties.py` cannot replay them.
Instead the original runs with noise on those operands, and again with the opposite noise. One of
the two runs flips each near tie, and the elements that then change prove nothing.
"""

from typing import Any

import numpy as np

from rewrite.checker.comparison import scale_of
from rewrite.checker.ties import is_decision
from rewrite.evaluator.failures import show_type
from rewrite.evaluator.probes import Probe, is_float, widened
from rewrite.evaluator.steps import Kernel
from rewrite.ir import Op
from rewrite.ops.namespaces import is_tensor, moved_to, on_host

_NOISE = 0.1  # in tolerances
_PAIRS = 2  # a pair misses a tie if it happens to move both sides alike
_MOST_EXCUSED = 0.5  # of an output; with more, too little would be left to compare


class Jitter(Probe):
    """Adds noise of this share of their scale to the float operands of each decision."""

    def __init__(self, amount: float, seed: int) -> None:
        self._amount, self._rng = amount, np.random.default_rng(seed)

    def wrap(self, op: Op, kernel: Kernel) -> Kernel:
        return (
            (lambda *operands: kernel(*map(self._noisy, operands))) if is_decision(op) else kernel
        )

    def _noisy(self, x: Any) -> Any:
        """Whole numbers stay: they are sizes and masks, which no rounding has touched."""
        if not is_tensor(x) or x.dtype.kind != "f":
            return x
        operand, x = x, on_host(x)
        noise = self._amount * scale_of(x) * self._rng.uniform(-1, 1, x.shape)
        return moved_to(operand, np.where(x == np.round(x), x, x + noise).astype(x.dtype))


def jitters(tolerance: float) -> list[Jitter]:
    return [Jitter(sign * _NOISE * tolerance, seed) for seed in range(_PAIRS) for sign in (1, -1)]


def without_near_ties(got: Any, expected: Any, own: Any, *jittered: Any, tolerance: float) -> Any:
    """`got`, with `expected` in place of each element of `own` that a jittered run has changed."""
    alike = [x for x in jittered if show_type(x) == show_type(own)]
    if show_type(got) != show_type(expected):  # such as one more box, at the threshold of scores
        is_explained = len(alike) < len(jittered) and show_type(got) in map(show_type, jittered)
        return expected if is_explained else got
    if not isinstance(own, np.ndarray) or show_type(got) != show_type(own):
        return got
    changed = np.zeros(own.shape, bool)
    for x in alike:
        if is_float(own):
            changed |= ~np.isclose(widened(x), widened(own), 0, tolerance * scale_of(own), True)
        else:
            changed |= x != own
    is_telling = np.count_nonzero(changed) <= max(1, _MOST_EXCUSED * own.size)
    return np.where(changed, expected, got) if is_telling else got
