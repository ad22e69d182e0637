"""Ops that multiply by constants and add constants: reading them, and writing them again."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rewrite import Builder, Op, Value
from rewrite.analysis import Memory, constant_value, is_constant, is_pure
from rewrite.ir import TensorType

Numbers = NDArray[np.float64]

ARITHMETIC = ("add", "subtract", "multiply", "divide")
AFFINE_OPS = (*ARITHMETIC, "scale", "batch_norm")

# A fold changes where a sum is rounded. Against activations near 1, a larger shift would bring
# that error near the check's tolerance: a batch norm with a tiny variance is the usual case.
_LARGEST_SHIFT = 256.0
_SHORT_CHAIN = 4
_EPSILON = 2.0**-16  # a number this much smaller than a shift would lose most of its digits to it
_FLOAT32 = np.finfo(np.float32)

IMPRECISE = "the folded constants would overflow, vanish or cancel in float32"


@dataclass(frozen=True)
class Chain:
    """A run of ops that computes `source * factor + shift`, perhaps none.

    The constants vary along `axis` alone; None stands for single numbers.
    """

    source: Value
    ops: tuple[Op, ...] = ()
    axis: int | None = None

    def terms(self) -> tuple[Numbers, Numbers] | None:
        """The factor and the shift as vectors, or None where float32 could not do them justice."""
        factor, shift = np.ones(1), np.zeros(1)
        with np.errstate(all="ignore"):
            for op in self.ops:
                times, plus = _terms(op)
                factor, shift = factor * times, shift * times
                if np.size(plus) == 1 and 0 < np.abs(plus) < _EPSILON * np.abs(shift).max():
                    return None
                shift = shift + plus
                if not np.abs(shift).max() <= _LARGEST_SHIFT:
                    return None
        return (factor, shift) if fits_float32(factor) else None


def is_plain(value: Value) -> bool:
    """Whether this is a float32 tensor that holds the same from its making to the end."""
    if not (isinstance(value.type, TensorType) and value.trusted and value.dtype == "float32"):
        return False
    memory = Memory.of(value.program)
    return not memory.is_written(value) and memory.loop_freeing(value) is None


def sole_user(value: Value) -> Op | None:
    """The one op that reads a value, if it runs as often as the value is made."""
    if value.use_count != 1 or not is_plain(value):
        return None
    user = value.users[0]
    return user if user.block is value.block else None


def step_of(op: Op | None) -> Chain | None:
    """The op as a chain of one, if it is affine. No weight is read."""
    if op is None or not op.results or any(extra.use_count for extra in op.results[1:]):
        return None
    name = op.short_name
    if name in ARITHMETIC:
        return _arithmetic_step(op)
    if name not in ("scale", "batch_norm", "batch_norm_") or not is_pure(op):
        return None
    x = op.operand(0)
    if not is_plain(x) or not all(is_constant(v) for v in op.operands[1:] if v is not None):
        return None
    if name == "scale":
        return Chain(x, (op,))
    axis = 1 if op.attrs["data_format"].startswith("NC") else x.rank - 1
    return Chain(x, (op,), axis) if x.shape[axis] > 0 else None


def chain_ending_in(value: Value, longest: float = _SHORT_CHAIN) -> Chain:
    """The last ops of the chain that gives `value`, and whose inner results nothing else reads.

    A rule that is tried on every op of a chain must not walk all of it. Long ones get merged.
    """
    ops: list[Op] = []
    axis = None
    while len(ops) < longest and (step := step_of(value.op)) and same_axis(axis, step.axis):
        if ops and sole_user(value) is None:
            break
        ops += step.ops
        value, axis = step.source, axis if step.axis is None else step.axis
    return Chain(value, tuple(reversed(ops)), axis)


def private_chain(value: Value) -> Chain:
    """The chain that would go with the one reader of `value`; empty if there are more readers."""
    return chain_ending_in(value) if sole_user(value) else Chain(value)


def same_axis(first: int | None, second: int | None) -> bool:
    return first is None or second is None or first == second


def fits_float32(numbers: NDArray[Any]) -> bool:
    """Whether the largest of these numbers keeps all its digits."""
    largest = max(float(numbers.max(initial=0)), -float(numbers.min(initial=0)))
    return largest == 0 or float(_FLOAT32.tiny / _FLOAT32.eps) < largest < float(_FLOAT32.max)


def is_all(numbers: Numbers, value: float) -> bool:
    """Whether all these numbers round to `value` in float32."""
    return bool((numbers.astype(np.float32) == value).all())


def along(numbers: Numbers, axis: int, rank: int) -> Numbers:
    """Shape a vector so that it broadcasts along one axis of a tensor."""
    return numbers.reshape((-1,) + (1,) * (rank - axis - 1))


def emit_affine(b: Builder, x: Value, factor: Numbers, shift: Numbers, axis: int | None) -> Value:
    """Write `x * factor + shift` in the fewest ops."""
    scales, shifts = not is_all(factor, 1), not is_all(shift, 0)
    if not (scales or shifts):
        return x
    if axis is None or (factor.size == 1 and shift.size == 1):
        return b.scale(x, float(np.float32(factor[0])), bias=float(np.float32(shift[0])))
    if scales and shifts and axis == 1 and x.rank in (3, 4, 5):
        return emit_batch_norm(b, x, factor, shift)
    if scales:
        x = b.multiply(x, _per_channel(b, x, factor, axis, "factor"))
    return b.add(x, _per_channel(b, x, shift, axis, "bias")) if shifts else x


def emit_batch_norm(b: Builder, x: Value, factor: Numbers, shift: Numbers) -> Value:
    """Write `x * factor + shift` along axis 1 as a batch norm that normalizes nothing."""
    epsilon = 2.0**-20  # with 0, oneDNN may get NaNs from its own padding; the sum is exactly 1
    vectors: dict[str, Numbers | float] = {
        "mean": 0.0,
        "variance": 1 - epsilon,
        "factor": factor,
        "bias": shift,
    }
    operands = [weight(b, np.broadcast_to(v, x.shape[1]), name) for name, v in vectors.items()]
    return b.emit("batch_norm_", x, *operands, epsilon=epsilon, use_global_stats=True).result


def weight(b: Builder, numbers: NDArray[Any], name: str) -> Value:
    """Always a parameter: it costs no op, and Paddle's own fusions look for one."""
    return b.parameter(numbers, "float32", name=name, stop_gradient=True)


def numbers_of(value: Value) -> Numbers:
    """The contents of a constant."""
    return np.asarray(constant_value(value), np.float64)


def _per_channel(b: Builder, x: Value, numbers: Numbers, axis: int, name: str) -> Value:
    shaped = along(np.broadcast_to(numbers, x.shape[axis]), axis, x.rank)
    # Converters and Paddle's own passes know the bias of a convolution by its leading 1.
    return weight(b, shaped[None] if axis == 1 and x.rank > 2 else shaped, name)


def _arithmetic_step(op: Op) -> Chain | None:
    x, constant = op.operand(0), op.operand(1)
    if not is_constant(constant):
        x, constant = constant, x
        if op.short_name == "divide" or not is_constant(constant):
            return None
    if not is_plain(x) or constant.dtype != x.dtype or constant.rank > x.rank or not constant.size:
        return None
    axes = [i for i, size in enumerate(constant.shape, x.rank - constant.rank) if size != 1]
    if not axes:
        return Chain(x, (op,))
    return (
        Chain(x, (op,), axes[0]) if len(axes) == 1 and x.shape[axes[0]] == constant.size else None
    )


def _terms(op: Op) -> tuple[Any, Any]:
    name = op.short_name
    if name in ARITHMETIC:
        is_second = is_constant(op.operand(1))
        constant = numbers_of(op.operand(is_second)).ravel()
        if name == "add":
            return 1, constant
        if name == "subtract":
            return (1, -constant) if is_second else (-1, constant)
        return (constant if name == "multiply" else 1 / constant), 0
    if name == "scale":
        times, bias = numbers_of(op.operand(1)).ravel(), op.attrs["bias"]
        return times, bias if op.attrs["bias_after_scale"] else bias * times
    mean, variance, scale, bias = (None if v is None else numbers_of(v) for v in op.operands[1:])
    times = (1 if scale is None else scale) / np.sqrt(variance + op.attrs["epsilon"])
    return times, (0 if bias is None else bias) - mean * times
