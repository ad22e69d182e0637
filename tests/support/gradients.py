"""Checking gradients against finite differences, and against Paddle's run of the saved file."""

import importlib.util
import warnings

import numpy as np

import rewrite
from passes.gradients import UnusedValueWarning, append_backward
from rewrite.analysis.types import check_types
from tests.support.oracle import assert_close, run_in_paddle

HAS_PADDLE = importlib.util.find_spec("paddle") is not None


def differentiated(program, names):
    """A copy that also gives the gradients of its first output by these inputs."""
    copy = program.clone()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UnusedValueWarning)
        append_backward(copy, copy.outputs[0], [copy.inputs[name] for name in names])
    assert [problem.message for problem in check_types(copy) if problem.is_error] == []
    return copy


def assert_slopes(program, feeds, gradients, step=1e-6, tolerance=1e-6):
    """Each gradient, by name, gives the slope of the summed first output in random directions."""
    run, rng = rewrite.Evaluator(program), np.random.default_rng(0)
    for name, gradient in gradients.items():
        x = feeds[name]
        assert (gradient.dtype, gradient.shape) == (x.dtype, x.shape), name
        for _ in range(2):
            direction = rng.standard_normal(x.shape)
            ahead, behind = (
                run(feeds | {name: np.asarray(x + h * direction)})[0] for h in (step, -step)
            )
            slope = (ahead - behind).sum() / (2 * step)
            scale = 1 + np.abs(gradient * direction).sum() + 1e-3 * np.abs(ahead).sum()
            assert abs((gradient * direction).sum() - slope) <= tolerance * scale, (name, slope)


def assert_gradients(program, *feed_sets, in_paddle=HAS_PADDLE):
    """Check the gradients by all float64 inputs, and return the program that computes them."""
    names = [name for name, value in program.inputs.items() if value.dtype == "float64"]
    result, count = differentiated(program, names), len(program.outputs)
    for feeds in feed_sets:
        outputs = rewrite.evaluate(result, feeds)
        assert_close(outputs[:count], rewrite.evaluate(program, feeds), 0)
        assert_slopes(program, feeds, dict(zip(names, outputs[count:], strict=True)))
        if in_paddle:
            assert_alike(run_in_paddle(result, feeds), outputs)
    return result


def assert_alike(got, expected):
    """Paddle holds some constants of its kernels in float32, so this is the accuracy of those."""
    assert [(a.dtype, a.shape) for a in got] == [(a.dtype, a.shape) for a in expected]
    for a, b in zip(got, expected, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-6, atol=1e-6 * (1 + np.abs(b).max(initial=0)))
