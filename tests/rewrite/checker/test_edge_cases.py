"""The check on edge values, empty and tiny sizes, second runs, and amplified rounding."""

import numpy as np
import pytest

import rewrite
from rewrite import op, parse, rule, var
from rewrite.checker import Checker
from rewrite.checker.rounding import within_rounding
from rewrite.evaluator import Evaluator
from rewrite.pipeline import WrongRewriteError, rule_pass, run_checked
from tests.support.oracle import assert_op_matches_paddle, needs_paddle


def program(body, type="f32[-1,4]"):
    return parse(f'%x = data(name="x") : {type}\n' + body.replace("; ", "\n") + "\nfetch(%y)")


def check(before, after, type="f32[-1,4]", **options):
    return Checker(program(before, type), **options).check(program(after, type))


ZERO = "%zero = full(value=0.0) : f32[]"
ONE_MINUS = "%q = scale(%p, scale=-1.0, bias=1.0)"
LENGTH = "%sq = multiply(%x, %x); %s = sum(%sq, axis=[1], keepdim=true)"
WRONG_AT_AN_EDGE = {
    "epsilon under a log": (
        f"%p = abs(%x); {ONE_MINUS}; %e = scale(%q, bias=1e-8); %y = log(%e)",
        f"%p = abs(%x); {ONE_MINUS}; %y = log(%q)",
    ),
    "epsilon after a saturated sigmoid": (
        f"%p = sigmoid(%x); {ONE_MINUS}; %e = scale(%q, bias=1e-10); %y = log(%e)",
        f"%p = sigmoid(%x); {ONE_MINUS}; %y = log(%q)",
    ),
    "epsilon under a norm": (
        f"{LENGTH}; %e = scale(%s, bias=1e-12); %n = sqrt(%e); %y = divide(%x, %n)",
        f"{LENGTH}; %n = sqrt(%s); %y = divide(%x, %n)",
    ),
    "out of the domain": ("%y = asin(%x)", "%s = scale(%x, scale=1.0000002); %y = asin(%s)"),
    "sign of zero": (f"{ZERO}; %s = add(%x, %zero); %y = reciprocal(%s)", "%y = reciprocal(%x)"),
    "tie with a constant": (
        "%c = full(value=0.3) : f32[]; %y = greater_than(%x, %c)",
        "%c = full(value=0.3) : f32[]; %y = greater_equal(%x, %c)",
    ),
    "tie between elements": (
        "%y = argmax(%x, axis=1)",
        "%f = flip(%x, axis=[1]); %i = argmax(%f, axis=1); %y = scale(%i, scale=-1.0, bias=3.0)",
    ),
    "overflow": ("%y = softplus(%x)", "%e = exp(%x); %y = log1p(%e)"),
    "empty batch": (
        "%y = flatten(%x, start_axis=1, stop_axis=1)",
        "%y = reshape(%x, shape=[-1,0])",
    ),
}


@pytest.mark.parametrize("case", WRONG_AT_AN_EDGE)
def test_a_rewrite_that_is_wrong_only_at_an_edge_differs(case):
    result = check(*WRONG_AT_AN_EDGE[case])
    assert result.status == "differs" and "an edge case" in result.summary


def test_an_empty_sequence_is_tried():
    result = check("%y = assign(%x)", "%y = reshape(%x, shape=[0,-1,4])", "f32[3,-1,4]")
    assert result.status == "differs" and "x=[3,0,4]" in result.summary


@pytest.mark.parametrize("channels", [2, 64], ids=["small program", "large program"])
def test_a_window_larger_than_the_image_is_tried(channels):
    """A shift before a convolution is no bias after it, where some taps see nothing."""
    filter = f"%w = full(value=0.5) : f32[2,{channels},3,3]"
    conv = "conv2d(%s, %w, strides=[2,2])"
    before = f"{filter}; %s = scale(%x, bias=1.0); %y = {conv}"
    after = f"{filter}; %s = assign(%x); %c = {conv}; %y = scale(%c, bias={4.5 * channels})"
    result = check(before, after, f"f32[-1,{channels},-1,-1]")
    assert result.status == "differs" and result.feeds["x"].shape == (1, channels, 2, 2)


@needs_paddle
@pytest.mark.parametrize("shape", [(1, 2, 2, 2), (0, 2, 3, 3)])
def test_windows_on_a_tiny_image_or_an_empty_batch_are_as_in_paddle(shape):
    x = np.arange(np.prod(shape), dtype="float32").reshape(shape)
    assert_op_matches_paddle("conv2d", x, np.ones((3, 2, 3, 3), "float32"), strides=[2, 2])
    assert_op_matches_paddle("pool2d", x, [3, 3], strides=[2, 2], pooling_type="avg")


THIRD = "%a = scale(%x, scale=0.1); %b = scale(%a, scale=0.7, bias=0.3)"
RIGHT_WHERE_DEFINED = {
    "the original gives NaN": ("%y = divide(%x, %x)", "%y = scale(%x, scale=0.0, bias=1.0)"),
    "the original overflows": ("%e = exp(%x); %y = log1p(%e)", "%y = softplus(%x)"),
    "the original fails": (
        "%y = argmax(%x, axis=0)",
        "%n = scale(%x, scale=-1.0); %y = argmin(%n, axis=0)",
    ),
    "the output vanishes": (
        "%y = scale(%x, bias=1e-12)",
        "%y = assign(%x)",
    ),
    "terms cancel by luck": (
        f"{THIRD}; %c = scale(%b, bias=-0.37); %d = abs(%c); %e = scale(%d, bias=1e-12)"
        "; %y = divide(%c, %e)",
        "%c = scale(%x, scale=0.07, bias=-0.0700001); %d = abs(%c); %e = scale(%d, bias=1e-12)"
        "; %y = divide(%c, %e)",
    ),
    "a rounded value is on a threshold": (
        "%c = full(value=0.37) : f32[]; %a = scale(%x, scale=0.37); %y = less_than(%a, %c)",
        "%c = full(value=1.0000001) : f32[]; %y = less_equal(%x, %c)",
    ),
}


@pytest.mark.parametrize("case", RIGHT_WHERE_DEFINED)
def test_an_edge_at_which_the_original_is_unreliable_refuses_nothing(case):
    result = check(*RIGHT_WHERE_DEFINED[case])
    assert result.status == "checked" and result.edge_cases > 5


def test_what_the_user_fixes_holds_in_the_edge_cases():
    assert check(*WRONG_AT_AN_EDGE["empty batch"], shapes={"x": [2, 4]}).status == "checked"
    inputs = {"x": np.full((2, 4), 0.5, "float32")}
    assert check(*WRONG_AT_AN_EDGE["overflow"], inputs=inputs).status == "checked"


def test_the_rule_that_drops_an_epsilon_is_named():
    @rule(op("scale", var("x"), bias=var("bias")))
    def drop_tiny_bias(b, x, bias):
        return x if abs(bias) < 1e-7 else None

    before, _ = WRONG_AT_AN_EDGE["epsilon under a log"]
    with pytest.raises(WrongRewriteError, match="NaN or infinity") as caught:
        run_checked(program(before), [rule_pass("drop", drop_tiny_bias)])
    assert caught.value.culprit == "drop_tiny_bias"
    assert caught.value.reproducer.program.op_count


# Second runs

TOTAL = '%total = parameter(name="total", values=[0,0,0,0]) : f32[4]; %s = sum(%x, axis=[0])'
FRESH, KEPT = f"{TOTAL}; %y = add(%total, %s)", f"{TOTAL}; %y = add_(%total, %s)"


@pytest.mark.parametrize(("before", "after"), [(FRESH, KEPT), (KEPT, FRESH)])
def test_state_that_a_rewrite_adds_or_loses_shows_on_a_second_run(before, after):
    assert check(before, after).summary.startswith("on a second run, output 0 differs")
    assert check(before, before).status == "checked"


def test_only_keep_state_carries_a_write_to_the_next_run():
    counter, feeds = program(KEPT), {"x": np.ones((1, 4), "float32")}
    run = Evaluator(counter, keep_state=True)
    assert [run(feeds)[0][0] for _ in range(3)] == [1, 2, 3]
    assert rewrite.evaluate(counter, feeds)[0][0] == 1


# Amplified rounding: a small signal rides on a large offset, which is then taken off again.


def riding(factor):
    return (
        f"%a = scale(%x, scale={factor}); %b = scale(%a, bias=3000.0)"
        "; %c = scale(%b, scale=0.7); %y = scale(%c, bias=-2100.0)"
    )


def test_a_difference_within_the_originals_own_rounding_error_is_no_refusal():
    result = check(riding(1.0), "%y = scale(%x, scale=0.7)", "f32[-1,64]")
    assert result.status == "checked" and result.error > 1e-4
    assert any("its own rounding error" in note for note in result.notes)


def test_a_wrong_rewrite_is_still_found_where_rounding_is_amplified():
    assert check(riding(1.0), riding(1.005), "f32[-1,64]").status == "differs"


@pytest.mark.parametrize(
    ("poles", "wrong", "is_excused"), [(1, 0, True), (1, 500, False), (20, 0, False)]
)
def test_a_few_elements_at_a_pole_excuse_only_themselves(poles, wrong, is_excused):
    own = np.ones(1000, "float32")
    perturbed, got = own + 0.5 * (np.arange(1000) < poles), own.copy()
    got[wrong] += 0.25
    judged = within_rounding(got, own, perturbed.astype("float32"), own, 1e-4)
    assert np.array_equal(judged, own) == is_excused


def test_a_right_rewrite_costs_one_run_of_each_program_for_each_input_set(monkeypatch):
    runs, run = [], Evaluator.__call__
    monkeypatch.setattr(Evaluator, "__call__", lambda *given: runs.append(1) or run(*given))
    result = check("%y = sin(%x)", "%y = sin(%x)")
    assert len(runs) == 2 * (result.input_sets + result.edge_cases)
