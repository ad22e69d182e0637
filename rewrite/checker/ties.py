"""Telling rounding that flips a near tie from a wrong rewrite.

No difference in the outputs is ever excused. Instead the original runs again, and each of its ops
that makes a decision is handed the operands that the candidate's matching op had, provided that
those are its own but for rounding. It decides with its own kernel and attributes, and the outputs
of that run must match the candidate's as strictly as ever.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from rewrite.checker.comparison import distances
from rewrite.evaluator.probes import Probe, is_float, tensors_in, widened
from rewrite.evaluator.steps import Kernel, Slots, private_copy
from rewrite.ir import Op
from rewrite.ops import DEFINITIONS, Tensor
from rewrite.ops.namespaces import is_tensor, moved_to, on_host

_CALLS_SEARCHED = 16
_ULPS_OF_ROUNDING = 16

# Chance puts very few elements on a threshold. Where more flip, as when a size is computed in
# floats and then cut off, the rewrite changes results for good.
_FLIPS_AT_MOST_ONE_IN = 100


def is_decision(op: Op) -> bool:
    """Whether the least change in a float operand can change a result by much."""
    if op.short_name == "cast" and "int" not in op.attrs.get("dtype", ""):
        return False
    return op.name in DEFINITIONS and DEFINITIONS[op.name].decides is not None


class Recording(Probe):
    """Keeps the operands of every decision of the latest run."""

    def __init__(self) -> None:
        self.calls: dict[Hashable, list[list[Any]]] = {}

    def start(self, slots: Slots) -> None:
        self.calls = {}

    def wrap(self, op: Op, kernel: Kernel) -> Kernel:
        def recording(*operands: Any) -> Any:
            if any(map(_is_float_tensor, operands)):
                kept = [private_copy(on_host(x)) if _is_float_tensor(x) else None for x in operands]
                self.calls.setdefault(_signature(op, operands), []).append(kept)
            return kernel(*operands)

        return recording if is_decision(op) else kernel


class Replay(Probe):
    """Decides on the recorded operands where they are near enough; `flipped` lists the ops."""

    def __init__(self, recording: Recording, tolerance: float) -> None:
        self.flipped: dict[Op, None] = {}
        self._calls = recording.calls
        self._tolerance = tolerance
        self._next: dict[Hashable, int] = {}

    def wrap(self, op: Op, kernel: Kernel) -> Kernel:
        def replaying(*operands: Any) -> Any:
            own = kernel(*operands)
            recorded = self._nearest_call(_signature(op, operands), on_host(operands))
            if recorded is None:
                return own
            other = kernel(
                *(
                    x if y is None else moved_to(x, y)
                    for x, y in zip(operands, recorded, strict=True)
                )
            )
            if not _is_flip(op, on_host(own), on_host(other)):
                return own
            self.flipped[op] = None
            return other

        return replaying if is_decision(op) else kernel

    def _nearest_call(self, signature: Hashable, operands: Sequence[Any]) -> list[Any] | None:
        """Rewrites mostly keep the order, so look around the place of the last match."""
        calls = self._calls.get(signature)
        if not calls:
            return None
        allowed = [self._rounding(x) if _is_float_tensor(x) else None for x in operands]
        start = self._next.get(signature, 0)
        offsets = (*range(_CALLS_SEARCHED), *range(-1, -_CALLS_SEARCHED, -1))
        distances = {
            at: max(
                _distance(x, y, bound)
                for x, y, bound in zip(operands, calls[at], allowed, strict=True)
                if bound is not None
            )
            for at in dict.fromkeys((start + offset) % len(calls) for offset in offsets)
        }
        nearest = min(distances, key=distances.__getitem__)
        if distances[nearest] > 1:
            return None
        self._next[signature] = nearest + 1
        return calls[nearest]

    def _rounding(self, tensor: Tensor) -> Tensor:
        """How far each element may be off. A mask of -1e9, or a large offset, earns no slack."""
        values = widened(tensor)
        finite = values[np.isfinite(values)].real
        magnitudes = np.abs(values)
        if not finite.size:
            return np.zeros(values.shape)
        typical = np.maximum(magnitudes, np.median(np.abs(finite)))
        precision = np.finfo(tensor.dtype).eps if tensor.dtype.char in "efd" else 2**-7
        least = _ULPS_OF_ROUNDING * precision * magnitudes
        bound: Tensor = np.minimum(
            self._tolerance * typical, self._tolerance * np.ptp(finite) + least
        )
        return bound


def _distance(own: Tensor, other: Tensor, allowed: Tensor) -> float:
    """The greatest difference, in units of what rounding explains."""
    gaps = distances(own, other)
    return float(np.nan_to_num(np.where(gaps, gaps / allowed, 0), nan=np.inf).max(initial=0))


def _is_flip(op: Op, own: Any, other: Any) -> bool:
    if DEFINITIONS[op.name].decides == "threshold":
        flips = np.count_nonzero((own != other) & (own == own))
        return bool(0 < flips * _FLIPS_AT_MOST_ONE_IN <= np.size(own))
    pairs = zip(_indices(own), _indices(other), strict=True)
    return not all(np.array_equal(a, b) for a, b in pairs)


def _indices(results: Any) -> list[Tensor]:
    listed = results if isinstance(results, tuple) else (np.asarray(results),)
    return [tensor for tensor in tensors_in(listed) if not is_float(tensor)]


def _is_float_tensor(value: Any) -> bool:
    return is_tensor(value) and is_float(value)


def _signature(op: Op, operands: Sequence[Any]) -> Hashable:
    return op.name, *((x.dtype, x.shape) if _is_float_tensor(x) else None for x in operands)
