"""Simulated quantization, spelled out in float ops.

PIR's own ops are of no use here: in Paddle 3.3 its `dequantize_linear` quantizes. The arithmetic is
in the order of the legacy kernels, since a last digit can decide a whole step.
"""

from rewrite.builder import Builder
from rewrite.formats.legacy.ops.common import aligned, cast_to, round_half_away
from rewrite.formats.legacy.translation import LegacyOp, Untranslatable, translates
from rewrite.ir import Value

_HALF_TO_EVEN, _HALF_AWAY = 0, 1
_SMALLEST_SCALE = 1e-30  # so that a channel of zeros stays zeros
_TRAINING_STATE = ("InAccum", "InState", "Iter")


def _steps(op: LegacyOp) -> int:
    """The largest quantized number."""
    bits = op.attr("bit_length", 8)
    if not 1 < bits <= 32:
        raise Untranslatable(f"it quantizes to {bits} bits")
    return int(op.attr("qmax", 2 ** (bits - 1) - 1))


def _quantized(b: Builder, op: LegacyOp, x: Value, scale: Value, usual_rounding: int) -> Value:
    steps = _steps(op)
    factor = b.scale(b.reciprocal(b.maximum(scale, _SMALLEST_SCALE)), steps)
    rounding = op.attr("round_type", usual_rounding)
    if rounding not in (_HALF_TO_EVEN, _HALF_AWAY):
        raise Untranslatable("it rounds to float8")
    if rounding == _HALF_TO_EVEN:  # Paddle ignores `qmin`
        return b.clip(b.round(b.multiply(x, factor)), -steps - 1, steps)
    return b.clip(round_half_away(b, b.multiply(x, factor)), -steps, steps)


def _dequantized(b: Builder, x: Value, scale: Value, steps: float) -> Value:
    return b.divide(b.multiply(cast_to(b, x, scale.dtype), scale), float(steps))


def _per_channel(b: Builder, scale: Value, axis: int, x: Value) -> Value:
    return scale if axis < 0 or not scale.rank else aligned(b, scale, axis, x.rank)


def _require_inference(op: LegacyOp, default: bool) -> None:
    op.ignore(*_TRAINING_STATE)
    if not op.attr("is_test", default):
        raise Untranslatable("it was saved for training, and would update its scale")


@translates("quantize_linear", "dequantize_linear")
def linear(b: Builder, op: LegacyOp) -> Value:
    op.ignore("ZeroPoint", *_TRAINING_STATE)  # Paddle does
    x, scale = op.input(), op.input("Scale")
    if op.attr("only_observer", False):
        return x
    scale = _per_channel(b, scale, op.attr("quant_axis", 0), x)
    if op.type == "dequantize_linear":
        return _dequantized(b, x, scale, _steps(op))
    _require_inference(op, default=True)
    return _quantized(b, op, x, scale, _HALF_TO_EVEN)


def _simulated(b: Builder, op: LegacyOp, scale: Value) -> Value:
    """Quantize, and dequantize again if the op's name says so."""
    quantized = _quantized(b, op, op.input(), scale, _HALF_AWAY)
    return _dequantized(b, quantized, scale, _steps(op)) if "dequantize" in op.type else quantized


@translates(
    "fake_quantize_dequantize_moving_average_abs_max",
    "fake_quantize_moving_average_abs_max",
    "fake_quantize_range_abs_max",
)
def by_stored_scale(b: Builder, op: LegacyOp) -> Value:
    _require_inference(op, default=False)
    return _simulated(b, op, op.input("InScale"))


@translates(
    "fake_quantize_abs_max", "fake_quantize_dequantize_abs_max", outputs=["Out", "OutScale"]
)
def by_largest_element(b: Builder, op: LegacyOp) -> tuple[Value, Value]:
    scale = b.max(b.abs(op.input()), [])
    return _simulated(b, op, scale), b.reshape(scale, [1])


@translates(
    "fake_channel_wise_quantize_abs_max",
    "fake_channel_wise_quantize_dequantize_abs_max",
    outputs=["Out", "OutScale"],
)
def by_largest_in_channel(b: Builder, op: LegacyOp) -> tuple[Value, Value]:
    x, channels = op.input(), op.attr("quant_axis", 0)
    others = [axis for axis in range(x.rank) if axis != channels]
    scale = b.max(b.abs(x), others, keepdim=True) if others else b.abs(x)
    return _simulated(b, op, scale), b.reshape(scale, [-1])


@translates("fake_dequantize_max_abs")
def dequantize(b: Builder, op: LegacyOp) -> Value:
    return _dequantized(b, op.input(), op.input("Scale"), op.attr("max_range"))


@translates("fake_channel_wise_dequantize_max_abs")
def dequantize_channels(b: Builder, op: LegacyOp) -> Value:
    """With two scales, `x` is a layer's output: one is its weights', and one its input's."""
    x, (scale, *others) = op.input(), op.inputs("Scales")
    steps = [2.0 ** (bits - 1) - 1 for bits in op.attr("quant_bits", (8,))]
    if not others:
        return _dequantized(b, x, _per_channel(b, scale, op.attr("quant_axis", 0), x), steps[0])
    scale = _per_channel(b, b.multiply(scale, others[0]), op.attr("x_num_col_dims", 1), x)
    return _dequantized(b, x, scale, steps[0] * steps[1])


@translates("moving_average_abs_max_scale")
def observe(b: Builder, op: LegacyOp) -> Value:
    op.ignore(*_TRAINING_STATE)
    return op.input()
