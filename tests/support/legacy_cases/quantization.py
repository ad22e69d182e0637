"""Simulated quantization."""

import numpy as np

from tests.support.legacy_cases.common import (
    CUBE,
    WIDE,
    M,
    case,
    each,
    f,
    f32,
    refused,
    unit,
)

_steps = (
    np.arange(-260, 260, dtype=np.float32).reshape(2, 4, 65) / 2
)  # every half, and past both ends
_linear = {"X": _steps, "Scale": f32(127), "ZeroPoint": f32(0)}
case(
    "quantize_linear dequantize_linear",
    _linear,
    *each(round_type=1, only_observer=True),
    quant_axis=-1,
    out="Y",
)
case(
    "quantize_linear dequantize_linear",
    {"X": f(3, 3), "Scale": unit(3) * 4, "ZeroPoint": f32(0, 0, 0)},
    *each(quant_axis=1, only_observer=True),
    out="Y",
)
case("quantize_linear dequantize_linear", _linear, qmin=-7, qmax=7, quant_axis=-1, out="Y")
refused("quantize_linear", _linear, "float8", round_type=2)
refused("quantize_linear", _linear, "for training", is_test=False)
_small = {"X": f32(-9, 0.5, 1.5, 9), "Scale": f32(7), "ZeroPoint": f32(0)}
case("quantize_linear", _small, bit_length=4, quant_axis=-1, out="Y", gives=f32(-8, 0, 2, 7))
case("dequantize_linear", _small, bit_length=4, quant_axis=-1, out="Y", gives=_small["X"])
_rounding = each(round_type=0, bit_length=4)
_stored = "fake_quantize_dequantize_moving_average_abs_max fake_quantize_moving_average_abs_max"
_stored += " fake_quantize_range_abs_max"
case(_stored, {"X": _steps, "InScale": f32(127)}, *_rounding, is_test=True, out="Out _OutScale")
refused(_stored, {"X": M, "InScale": f32(1)}, "for training")
case("fake_quantize_abs_max fake_quantize_dequantize_abs_max", CUBE, *_rounding, out="Out OutScale")
_channels = "fake_channel_wise_quantize_abs_max fake_channel_wise_quantize_dequantize_abs_max"
case(_channels, CUBE * f32(0, 1)[:, None, None], *_rounding, {"quant_axis": 1}, out="Out OutScale")
_halves = f32([127, 0.5, 2.5, -4.5])
case(
    f"{_channels} fake_quantize_abs_max fake_quantize_dequantize_abs_max",
    _halves,
    *each(round_type=0),
    out="Out OutScale",
)
case("fake_dequantize_max_abs", {"X": WIDE, "Scale": f32(3)}, *each(max_range=7.0), max_range=127.0)
case(
    "fake_channel_wise_dequantize_max_abs",
    {"X": f(3, 3), "Scales": [unit(3)]},
    *each(quant_axis=1, quant_bits=[4]),
)
case(
    "fake_channel_wise_dequantize_max_abs",
    {"X": CUBE * 999, "Scales": [unit(3), f32(5)]},
    quant_bits=[8, 4],
)
case(
    "fake_channel_wise_dequantize_max_abs",
    {"X": CUBE * 999, "Scales": [unit(4), f32(5)]},
    quant_bits=[8, 8],
    x_num_col_dims=2,
)
case("moving_average_abs_max_scale", M, is_test=True, out="Out _OutScale")
