"""Comparing outputs: floats within a tolerance of their scale, all else exactly."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rewrite.evaluator.failures import show_shape, show_type
from rewrite.evaluator.probes import is_float, widened
from rewrite.ops import Tensor


class Comparison(NamedTuple):
    """`error` is the worst among the floats, as a share of their scale."""

    error: float = 0.0
    difference: str | None = None


def compare(got: Sequence[Any], expected: Sequence[Any], tolerance: float) -> Comparison:
    """Compare the leading outputs in `got` with those in `expected`."""
    return _compare_members(got, expected, tolerance, "output")


def scale_of(tensor: Tensor) -> float:
    """The greatest finite magnitude; 1 when there is none but 0."""
    magnitudes = np.abs(tensor)
    return float(magnitudes.max(initial=0, where=np.isfinite(magnitudes))) or 1.0


def _compare_members(
    got: Sequence[Any], expected: Sequence[Any], tolerance: float, noun: str
) -> Comparison:
    worst = 0.0
    for position, (a, b) in enumerate(zip(got, expected, strict=False)):
        if (shown := show_type(a)) != show_type(b):
            found = Comparison(np.inf, f"is {shown}, but was {show_type(b)}")
        elif isinstance(b, list):
            found = _compare_members(a, b, tolerance, "element")
        else:
            found = Comparison() if b is None else _compare_tensors(a, b, tolerance)
        if found.difference is not None:
            return Comparison(found.error, f"{noun} {position} {found.difference}")
        worst = max(worst, found.error)
    return Comparison(worst)


def _compare_tensors(a: Tensor, b: Tensor, tolerance: float) -> Comparison:
    if np.array_equal(a, b):
        return Comparison()
    if not is_float(b):
        return Comparison(np.inf, f"differs {_where(a != b, a, b)}")
    a, b = widened(a), widened(b)
    finite = np.isfinite(a) & np.isfinite(b)
    if (misplaced := ~(finite | (a == b) | (np.isnan(a) & np.isnan(b)))).any():
        return Comparison(np.inf, f"differs in NaN or infinity {_where(misplaced, a, b)}")
    with np.errstate(all="ignore"):
        errors = np.where(finite, np.abs(a - b), 0) / scale_of(b)
    error = float(errors.max())
    if error <= tolerance:
        return Comparison(error)
    where = _where(np.where(errors > tolerance, errors, 0), a, b)
    amount = f"{error:.1e} of its scale (the tolerance is {tolerance:g})"
    return Comparison(error, f"differs by {amount} {where}")


def _where(badness: Tensor, a: Tensor, b: Tensor) -> str:
    worst = tuple(map(int, np.unravel_index(np.argmax(badness), b.shape)))
    got, expected = (f"{x[worst]:.8g}" if is_float(x) else f"{x[worst]}" for x in (a, b))
    return (
        f"in {np.count_nonzero(badness)} of {b.size} elements; "
        f"[{show_shape(worst)}] is {got}, but was {expected}"
    )


def distances(a: Tensor, b: Tensor) -> Tensor:
    """Element by element; infinite between a NaN and anything else."""
    a, b = widened(a), widened(b)
    with np.errstate(all="ignore"):
        gaps = np.abs(a - b)
    same = (a == b) | (np.isnan(a) & np.isnan(b))
    return np.where(same, 0, np.where(np.isnan(gaps), np.inf, gaps))
