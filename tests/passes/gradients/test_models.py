"""Real models in float64. Set PIRW_MODELS to a folder of them; `-s` shows the errors."""

import os
from pathlib import Path

import numpy as np
import pytest

import rewrite
from tests.support.gradients import differentiated, feeds_in_float64, in_float64, with_loss
from tests.support.oracle import needs_paddle, run_in_paddle

MODELS = os.environ.get("PIRW_MODELS")
NAMES = ["resnet18", "PP-LCNet_x0_25_textline_ori", "PP-OCRv5_mobile_det", "gru_cell_loop"]
STEP = 1e-7  # few of the millions of ReLUs switch within it


@needs_paddle
@pytest.mark.skipif(not MODELS, reason="PIRW_MODELS names no folder of models")
@pytest.mark.parametrize("name", NAMES)
def test_the_input_gradient_agrees_with_finite_differences_and_paddle(name):
    folder = Path(MODELS) / name
    program = with_loss(in_float64(rewrite.load(folder)))
    x = feeds_in_float64(np.load(folder / "inputs.npz"))["x"][:1]
    result = differentiated(program, ["x"])
    gradient = rewrite.evaluate(result, {"x": x})[-1]

    direction = np.random.default_rng(0).standard_normal(x.shape)
    ahead, behind = (rewrite.evaluate(program, {"x": x + h * direction})[0] for h in (STEP, -STEP))
    slope_error = abs((ahead - behind) / (2 * STEP) / (gradient * direction).sum() - 1)
    paddles = run_in_paddle(result, {"x": x})[-1]
    paddle_error = np.abs(paddles - gradient).max() / np.abs(gradient).max()
    print(f"\n{name}: finite differences {slope_error:.1e}, Paddle {paddle_error:.1e}")
    assert slope_error < 1e-5
    assert paddle_error < 1e-6
