"""Rewrites keep what a program gives at the edges: poles, ends of domains, zeros, empty sizes."""

import numpy as np
import pytest

import passes
import rewrite
from passes import fusion
from passes.constant_folding import fold_constants
from passes.identities import remove_identities
from rewrite.formats import parse
from tests.passes.fusion.support import fed, rewrites, stays, stored, text
from tests.passes.test_shape_arithmetic import reshaped, size
from tests.support.oracle import needs_paddle, run_in_paddle
from tests.support.regions import INPUTS, branch, loop

X = fed("x", [2, 3])
COUNTS = "the last digit counts"
SCALED = "%a = scale(%x, 3.0); %v = scale(%a, 0.1, bias=1.0)"


def same_after_optimizing(x, *lines, run=rewrite.evaluate):
    """Assert that no bit changes, and return the first output."""
    before, after = parse(text(*lines)), parse(text(*lines))
    passes.optimize(after, check=False)
    feeds = {"x": np.asarray(x, np.float32)}
    expected, got = run(before, feeds), run(after, feeds)
    for a, b in zip(got, expected, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-6, strict=True)
    return got[0]


@pytest.mark.parametrize(
    "use",
    [
        *(f"%y = {name}(%v)" for name in ("log", "sqrt", "rsqrt", "acos", "atanh", "reciprocal")),
        "%y = divide(%x, %v)",
        "%y = pow(%v, y=0.5)",
        "%y = pow(%v, y=-2.0)",
        "%y = assign(%v); %w = log_(%y)",
        "%s = square(%v); %d = scale(%s, -1.0, bias=1.0); %y = sqrt(%d)",
        "%c = concat([%v, %x], axis=0); %m = mean(%c, axis=[0]); %y = log(%m)",
        stored("w", [3, 3], 0.5) + "; %m = matmul(%v, %w); %y = log(%m)",
        "%z = tanh(%x); %w = assign_out_(%v, %z); %y = log(%z)",
    ],
)
def test_what_goes_on_to_a_sensitive_op_is_rounded_as_before(use):
    stays(fusion.fold_affine, X, SCALED, use)


@pytest.mark.parametrize(
    "region",
    [
        branch("%r", "%p", "%t = relu(%v); yield(%t)", "yield(%x)"),
        loop("%r", "%v", "%in", "%out = relu(%in)", "%out").replace("%v", "%t"),
    ],
)
def test_it_is_followed_through_regions(region):
    start = "%t = tanh(%v)" if "while" in region else ""
    stays(fusion.fold_affine, INPUTS, SCALED, start, region, "%y = log(%r)", because=COUNTS)


@pytest.mark.parametrize(
    ("use", "left"),
    [
        ("%y = divide(%v, %x)", "divide"),
        ("%y = pow(%v, y=3.0)", "pow"),
        ('%y = cast(%v, dtype="float64")', "cast"),
        ("%f = full_like(%v, 2.0); %y = log(%f)", "full_like log"),
        ("%i = argmax(%v); %y = equal(%i, %i)", "argmax equal"),
        ("%s = square(%v); %m = mean(%s, axis=[1]); %y = rsqrt(%m)", "square mean rsqrt"),
        (
            stored("w", [3, 1], [1.0, -2.0, 0.5])
            + "; %r = abs(%v); %m = matmul(%r, %w); %y = floor(%m)",
            "abs matmul floor",
        ),
    ],
    ids=["dividend", "whole power", "cast", "shape", "index", "sum of squares", "layer"],
)
def test_what_cannot_tell_does_not_stop_a_fold(use, left):
    rewrites(fusion.fold_affine, X, SCALED, use, into=f"scale {left}", in_paddle=False)


LAYER = stored("w", [3, 3]), stored("u", [3, 3])
IMAGE = fed("i", [1, 2, 3, 3]), stored("k", [2, 2, 3, 3])


@pytest.mark.parametrize(
    ("fold", "lines"),
    [
        (fusion.fold_affine, "%m = matmul(%x, %w); %v = scale(%m, 0.1)"),
        (fusion.fold_affine, "%s = scale(%x, -1.0, bias=1.0); %v = matmul(%s, %w)"),
        (fusion.fold_affine, "%n = layer_norm(%x, _, _); %v = scale(%n, 0.1)"),
        (
            fusion.fold_affine,
            "%m = matmul(%x, %w); %t = transpose(%m, perm=[1,0]); %v = scale(%t, 0.1)",
        ),
        (fusion.merge_layers, "%m = matmul(%x, %w); %v = matmul(%m, %u)"),
        (fusion.merge_layers, "%m = matmul(%x, %w); %v = add(%m, %x)"),
        (fusion.fuse_activations, "%s = sigmoid(%x); %v = multiply(%x, %s)"),
        (fusion.fast_forms, fed("g", [2, 1]) + "; %m = multiply(%x, %g); %v = add(%x, %m)"),
        (fusion.fast_forms, stored("n", [1], -1.0) + "; %v = multiply(%x, %n)"),
        (
            fusion.absorb_enlargements,
            "%l = nearest_interp(%i, scale=[2.0,2.0], align_corners=false); %v = conv2d(%l, %k)",
        ),
        (remove_identities, "%v = scale(%x, 1.0)"),
        (remove_identities, stored("z", [1], 0.0) + "; %v = add(%x, %z)"),
        (remove_identities, "%v = dropout(%x, _, p=0.5, is_test=true)"),
    ],
)
def test_each_rule_that_changes_a_digit_or_a_sign_asks(fold, lines):
    stays(fold, X, *LAYER, *IMAGE, lines, "%y = reciprocal(%v)", because=COUNTS)


@pytest.mark.parametrize("shape", [(2, 3, 0, 4), (2, 3, 4, 0), (0, 3, 4, 4)])
def test_an_empty_image_is_still_enlarged(shape):
    lines = "%y = nearest_interp(%x, scale=[2.0,2.0], align_corners=false)"
    y = same_after_optimizing(np.ones(shape), fed("x", [-1, 3, -1, -1]), lines)
    assert y.shape == (*shape[:2], 2 * shape[2], 2 * shape[3])


def test_an_epsilon_keeps_a_logarithm_finite():
    lines = "%a = scale(%x, -1.0, bias=1.0); %b = scale(%a, 1.0, bias=1e-8); %y = log(%b)"
    assert same_after_optimizing([1], fed("x", [1]), lines) == pytest.approx(np.log(1e-8))


def test_an_epsilon_is_kept_wherever_it_goes():
    lines = "%a = scale(%x, -1.0, bias=1.0); %y = scale(%a, 1.0, bias=1e-8)"
    assert same_after_optimizing([1], fed("x", [1]), lines) == np.float32(1e-8)


@needs_paddle
@pytest.mark.parametrize("run", [rewrite.evaluate, run_in_paddle])
@pytest.mark.parametrize(
    ("line", "signs"),
    [("scale(%x, 1.0)", [1, 1]), ("multiply(%x, %n)", [-1, 1]), ("scale(%x, -1.0)", [1, 1])],
)
def test_a_divisor_keeps_the_sign_of_its_zero(line, signs, run):
    lines = fed("x", [2]), stored("n", [1], -1.0), f"%v = {line}; %y = reciprocal(%v)"
    assert np.sign(same_after_optimizing([0.0, -0.0], *lines, run=run)).tolist() == signs


@pytest.mark.parametrize("shape", [(0, 5, 6), (3, 0, 6)])
@pytest.mark.parametrize("sizes", [("b", "n", 2, 3), ("b", -1, 3), (0, "n", 6)])
def test_an_empty_tensor_keeps_its_shape(shape, sizes):
    lines = fed("x", [-1, -1, 6]), size("b", "x", 0), size("n", "x", 1), reshaped("x", *sizes)
    assert same_after_optimizing(np.zeros(shape), *lines).size == 0


def test_a_zero_in_a_shape_is_just_zero_for_an_empty_batch():
    lines = "%r = flatten(%x, start_axis=1, stop_axis=2); %y = reshape(%r, shape=[-1,0,1])"
    same_after_optimizing(np.zeros((0, 3, 4)), fed("x", [-1, 3, 4]), lines)


@pytest.mark.parametrize(
    ("shape", "attrs"),
    [
        ([1, 1, -1, -1], "strides=[2,2]"),
        ([1, 1, 2, 2], "strides=[2,2]"),
        ([1, 1, 4, 4], "strides=[2,2], dilations=[2,2]"),
        ([1, 2, 5, 1], 'strides=[2,1], data_format="NHWC"'),
    ],
)
def test_a_window_larger_than_the_image_sees_no_shift_outside_it(shape, attrs):
    lines = fed("x", shape), stored("w", [1, 1, 3, 3], 1.0), "%s = scale(%x, 1.0, bias=1.0)"
    image = np.zeros([2 if size < 0 else size for size in shape])
    assert same_after_optimizing(image, *lines, f"%y = conv2d(%s, %w, {attrs})").max() < 9


@pytest.mark.parametrize(
    "ranking", ["topk(%w, k=3, sorted=false)", "topk(%rooted, k=3)"], ids=["unsorted", "NaN"]
)
def test_an_order_that_paddle_chooses_is_not_folded(ranking):
    lines = stored("w", [5], [2.0, -1.0, 5.0, 3.0, 4.0]), "%rooted = sqrt(%w)"
    program = parse(text(*lines, f"%values, %y = {ranking}"))
    passes.optimize(program, [fold_constants], check=False)
    assert program.outputs[0].op.short_name == "topk"


def test_a_shift_stays_before_a_stride_that_makes_a_pixel_of_an_empty_image():
    lines = """%c = slice(%x, [1], [99], axes=[2]); %s = scale(%c, 1.0, bias=2.0)
        %y = conv2d(%s, %w, strides=[2,2])"""
    weight = stored("w", [1, 1, 1, 1], 3.0)
    passes.optimize(program := parse(text(fed("x", [1, 1, -1, 2]), weight, lines)), check=False)
    (conv,) = (op for op in program.walk() if op.short_name == "conv2d")
    assert conv.operand(0).op.short_name == "scale"
