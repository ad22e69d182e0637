"""Approximate passes, and the two that store weights in fewer bits."""

import numpy as np
import pytest

import passes
import rewrite
from rewrite import op, rule, var
from rewrite.errors import ResultsDifferError, UsageError
from rewrite.testing import assert_rewrites, assert_unchanged
from tests.support.oracle import run_in_paddle

RNG = np.random.default_rng(0)
W = (RNG.normal(size=(128, 16)) * np.logspace(-3, 0, 16)).astype(np.float32)
TEXT = '%x = data(name="x") : f32[8] %s = sin(%x) %y = tanh(%s) fetch(%y)'


def linear(weight):
    b = rewrite.Builder()
    return b.finish(b.matmul(b.input("x", [2, 128]), b.parameter(weight)))


@pytest.mark.parametrize(("name", "share", "error"), [("float16", 0.5, 1e-3), ("int8", 0.26, 0.03)])
def test_each_channel_keeps_its_digits_and_the_file_stays_small(name, share, error):
    program = assert_rewrites(f"store-{name}", linear(W))
    assert passes.optimize(program).weight_bytes_after <= share * W.nbytes
    x = RNG.normal(size=(2, 128)).astype(np.float32)
    (y,) = run_in_paddle(program, {"x": x})
    assert (np.abs(y - x @ W) <= error * np.linalg.norm(W, axis=0)).all()


@pytest.mark.parametrize("factor", [1e6, 1e-7, np.inf])
def test_what_float16_cannot_hold_stays(factor):
    assert_unchanged("store-float16", linear(W * np.float32(factor)))


def scaling(name, factor, tolerance=0.0):
    def off(b, root, x):
        return None if root.origin else b.rebuild(root) * factor

    off.__name__ = f"scale_{name}"
    return rule(op(name, var("x")), tolerance=tolerance)(off)


def test_the_report_has_the_error_that_a_pass_added():
    report = passes.optimize(rewrite.parse(TEXT), [scaling("tanh", 1.02, tolerance=0.05)])
    assert report.added_errors == {"scale_tanh": pytest.approx(0.02, rel=1e-3)}
    assert "scale_tanh added an error of 2.0e-02" in str(report)


@pytest.mark.parametrize("order", [1, -1])
def test_an_exact_rule_beside_it_is_checked_exactly(order):
    program, rules = rewrite.parse(TEXT), [scaling("sin", 1.002), scaling("tanh", 1.02, 0.05)]
    with pytest.raises(ResultsDifferError, match="rule scale_sin"):
        passes.optimize(program, rules[::order])
    assert program.op_count == 4
    with pytest.raises(UsageError, match="two passes"):
        rewrite.rule_pass("both", *rules)


def test_an_approximate_rule_is_held_to_its_tolerance():
    with pytest.raises(ResultsDifferError, match=r"tolerance is 0\.01"):
        passes.optimize(rewrite.parse(TEXT), [scaling("tanh", 1.02, tolerance=0.01)])
