"""Large kernels by Winograd, against mathematics and against Paddle."""

import numpy as np
import pytest

import passes
import rewrite
from passes.onednn.winograd import POINTS, TILE, convolve_by_winograd, transforms, winograd
from passes.tuning.choices import Chooser, choosing
from rewrite.pipeline import run_passes
from rewrite.pipeline.targets import CostModel
from rewrite.testing import assert_unchanged
from tests.support.oracle import needs_paddle
from tests.support.parity import distance

PRODUCTS_ONLY = CostModel(seconds_per_op=0, bytes_per_second=np.inf)


def layer(shape, kernel, scale=1.0, **attrs):
    b = rewrite.Builder(rewrite.Program())
    rng = np.random.default_rng(0)
    w = b.parameter(scale * rng.normal(size=kernel), "float32", name="w")
    bias = b.parameter(rng.normal(size=(1, kernel[0], 1, 1)), "float32", name="bias")
    return b.finish(b.relu(b.add(b.conv2d(b.input("x", shape), w, **attrs), bias)))


def is_rewritten(program):
    return "conv2d_transpose" in rewrite.format_program(program)


@pytest.mark.parametrize("taps", POINTS)
def test_the_transforms_give_a_correlation(taps):
    pixels, filter, results = transforms(taps)
    rng = np.random.default_rng(0)
    d, g = rng.normal(size=TILE + taps - 1), rng.normal(size=taps)
    assert results.T @ ((pixels @ d) * (filter @ g)) == pytest.approx(np.correlate(d, g))


@needs_paddle
@pytest.mark.parametrize(
    ("shape", "window", "paddings", "sizes"),
    [
        ([-1, 32, -1, -1], (9, 9), [4, 4], [(1, 1, 1), (2, 3, 13), (2, 3, 14), (1, 5, 16)]),
        ([-1, 32, -1, -1], (5, 7), [3, 1, 1, 5], [(1, 2, 7), (1, 9, 2), (0, 4, 6)]),
        ([-1, 32, -1, 10], (7, 7), [3, 3], [(2, 6, 10), (0, 6, 10)]),
    ],
)
def test_paddle_gives_the_same_at_every_size(shape, window, paddings, sizes, runtimes, tmp_path):
    original, result = (layer(shape, (8, 32, *window), paddings=paddings) for _ in range(2))
    with choosing(Chooser(PRODUCTS_ONLY)):
        run_passes(result, [winograd])
    assert is_rewritten(result)
    before, after = (tmp_path / name / "inference.json" for name in "ab")
    rewrite.save(original, before)
    rewrite.save(result, after)
    rng = np.random.default_rng(1)
    inputs = [{"x": rng.normal(size=(n, 32, h, w)).astype("float32")} for n, h, w in sizes]
    expected = runtimes.run(before, "executor", inputs, rounds=1)
    for runtime in ("executor", "predictor", "onednn"):
        if runtime == "onednn" and not sizes[-1][0]:  # its concat takes no empty batch; see below
            del inputs[-1], expected[-1]
        got = runtimes.run(after, runtime, inputs)[-len(inputs) :]
        assert max(distance(*pair) for pair in zip(got, expected, strict=True)) < 1e-5


def test_the_target_uses_it_and_optimizing_again_changes_nothing():
    program = layer([1, 128, 64, 62], (16, 128, 9, 9), paddings=[4, 4])
    passes.optimize(program, target="onednn", check=False)
    assert is_rewritten(program)
    assert not passes.optimize(program, target="onednn", check=False).rewrites


def test_a_program_that_takes_an_empty_batch_with_onednn_gains_no_concat():
    program = layer([-1, 128, 64, 62], (16, 128, 9, 9), paddings=[4, 4])
    passes.optimize(program, target="onednn", check=False)
    assert not is_rewritten(program)


def test_weights_that_would_lose_digits_stay():
    program = layer([1, 128, 48, 48], (16, 128, 9, 9), scale=1e-36, paddings=[4, 4])
    run_passes(program, [winograd])
    assert not is_rewritten(program)


@pytest.mark.parametrize(
    ("side", "kernel", "ops", "because"),
    [
        (48, "16,128,5,5", "%y = conv2d(%x, %w, paddings=[2,2])", "7 or 9 wide"),
        (48, "16,128,9,9", "%y = conv2d(%x, %w, paddings=[4,3])", "keep the size"),
        (48, "128,128,1,9", "%y = conv2d(%x, %w, paddings=[0,4])", "times as large"),
        (4, "16,128,9,9", "%y = conv2d(%x, %w, paddings=[4,4])", "cost more"),
        (48, "16,128,9,9", "%c = conv2d(%x, %w, paddings=[4,4]) %y = floor(%c)", "last digit"),
        (
            48,
            "16,128,9,9",
            "%c = conv2d(%x, %w, paddings=[4,4]) %d = conv2d(%x, %w, paddings=[4,4])"
            " %y = add(%c, %d)",
            "other readers",
        ),
    ],
)
def test_it_declines(side, kernel, ops, because):
    text = f"""
        %x = data(name="x") : f32[1,128,{side},{side}]
        %w = parameter(name="w") : f32[{kernel}]
        {ops}
        fetch(%y)
    """
    assert_unchanged(convolve_by_winograd, text, because=because)
