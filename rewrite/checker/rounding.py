"""Telling a wrong rewrite from rounding that the original program amplifies.

The original runs again in Monte Carlo arithmetic: each float that was probably rounded moves by a
unit in the last place, at random. How far the outputs then move is the original's own rounding
error. Unlike a run in float64, this also shows terms that cancelled exactly only by luck.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rewrite.checker.comparison import distances, scale_of
from rewrite.evaluator.failures import show_type
from rewrite.evaluator.probes import Probe, is_float, tensors_in, widened
from rewrite.evaluator.steps import Kernel
from rewrite.ir import INPUTS, Op
from rewrite.ops import DEFINITIONS
from rewrite.ops.namespaces import as_tensor, is_tensor, moved_to

# The candidate has its own rounding error, and the greatest of many errors varies from run to run.
MARGIN = 5
# In tolerances. Outputs that move more show a flipped decision or chaos, which would hide a fault.
GREATEST_ROUNDING_ERROR = 100

_EXACT_SOURCES = (*INPUTS, "pd_op.full")
_FEW = 0.01  # of an output's elements
_UNSTEADY = 0.1  # an element that moves by this share of itself is little but rounding error


class RandomRounding(Probe):
    """Perturbs the operands of each op; every run draws anew."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def wrap(self, op: Op, kernel: Kernel) -> Kernel:
        definition = DEFINITIONS[op.name]
        if definition.view or op.name.startswith(("builtin.", "cf.")):
            return kernel  # these compute nothing, and their results may have to share memory
        exact = [v is None or (v.op and v.op.name in _EXACT_SOURCES) for v in op.operands]

        def perturbing(*operands: Any) -> Any:
            pairs = zip(operands, exact, strict=True)
            return kernel(*(x if is_exact else self._perturbed(x) for x, is_exact in pairs))

        return perturbing

    def _perturbed(self, x: Any) -> Any:
        """A number whose last byte is all 0 or all 1, like 0.5 or the greatest float, stays."""
        if not is_tensor(x) or x.dtype.char not in "fd":
            return x
        bits = x.view(f"i{x.itemsize}")
        steps = moved_to(x, self._rng.integers(-1, 2, x.shape, np.int8))
        steps *= (bits + 1).astype(np.uint8) > 1
        return as_tensor(bits + steps).view(x.dtype)


def within_rounding(got: Any, expected: Any, perturbed: Any, own: Any, tolerance: float) -> Any:
    """`got`, with `expected` in place of each element that rounding explains.

    `own` and `perturbed` are the original's output in a plain run and under `RandomRounding`.
    """
    if not _are_alike(got, expected, perturbed, own) or not is_float(own):
        return got
    moves, limit = distances(perturbed, own), tolerance * scale_of(own)
    if (error := moves.max(initial=0)) > GREATEST_ROUNDING_ERROR * limit:
        if (moves > limit).mean() > _FEW or not np.isfinite(error):
            return got
        error = moves  # a few elements lie at a pole, as of a log, and excuse only themselves
    return np.where(distances(got, expected) <= MARGIN * error, expected, got)


def where_defined(got: Any, expected: Any, usual: Any, tolerance: float) -> Any:
    """For an edge case: `got`, with `expected` in place of each element that proves nothing.

    The original has failed where it is not finite, though an infinity must keep its sign. An
    output that all but vanishes is judged by the scale of the `usual` one.
    """
    if not _are_alike(got, expected) or not is_float(expected):
        return got
    scale = max(map(scale_of, tensors_in(usual)), default=0)
    has_failed = ~np.isfinite(expected) & (got != -expected)
    return np.where(has_failed | (distances(got, expected) <= tolerance * scale), expected, got)


def where_steady(got: Any, expected: Any, perturbed: Any, own: Any) -> Any:
    """For an edge case: as `within_rounding`, however ill-conditioned the original is."""
    if not _are_alike(perturbed, own):
        return expected if isinstance(own, np.ndarray) else got
    if not _are_alike(got, expected, own):
        return got
    if not is_float(own):
        return got if np.array_equal(perturbed, own) else expected
    moves = distances(perturbed, own)
    error = moves.max(initial=0, where=np.isfinite(moves))
    is_unsteady = (moves > _UNSTEADY * np.abs(widened(own))) | np.isinf(moves)
    return np.where(is_unsteady | (distances(got, expected) <= MARGIN * error), expected, got)


def rounding_error(perturbed: Sequence[Any], own: Sequence[Any]) -> float:
    """How far the float outputs have moved, as a share of their scale."""
    pairs = (pair for pair in zip(perturbed, own, strict=True) if _are_alike(*pair))
    errors = (distances(a, b).max(initial=0) / scale_of(b) for a, b in pairs if is_float(b))
    return float(max(errors, default=0))


def _are_alike(*outputs: Any) -> bool:
    return isinstance(outputs[0], np.ndarray) and len(set(map(show_type, outputs))) == 1
