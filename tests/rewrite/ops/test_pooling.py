import numpy as np
import pytest

import rewrite
from rewrite.ops import find_definition
from tests.support.dice import Dice, rolls
from tests.support.op_cases import FLOAT, check, generated
from tests.support.oracle import assert_op_matches_paddle, needs_paddle


def draw_pooling(dice, rank):
    window = dice.ints(rank, 2, 4)
    attrs = {
        "strides": dice.ints(rank, 1, 3),
        "paddings": dice.pick([0] * rank, dice.ints(rank, 0, 1), dice.ints(2 * rank, 0, 1)),
        "ceil_mode": dice.flag(),
        "exclusive": dice.flag(),
        "data_format": dice.layout(rank),
        "pooling_type": dice.pick("max", "avg"),
        "global_pooling": dice.pick(*[False] * 5, True),
        "adaptive": dice.pick(False, False, False, True),
        "padding_algorithm": dice.pick("EXPLICIT", "EXPLICIT", "SAME", "VALID"),
    }
    return dice.image(2, 3, dice.ints(rank, 4, 9), attrs["data_format"]), window, attrs


@needs_paddle
@rolls(40)
def test_pool2d_matches_paddle(dice):
    x, window, attrs = draw_pooling(dice, 2)
    version = dice.pick(1, 4)
    assert_op_matches_paddle(
        "pool2d", x, window, version=version, tolerance=dice.tolerance, **attrs
    )


@needs_paddle
@rolls(15)
def test_pool3d_matches_paddle(dice):
    x, window, attrs = draw_pooling(dice, 3)
    assert_op_matches_paddle("pool3d", x, kernel_size=window, version=dice.pick(1, 4), **attrs)


@needs_paddle
@rolls(15)
def test_the_first_of_equal_maxima_gives_the_index(dice):
    _, window, attrs = draw_pooling(dice, 2)
    attrs = {name: attrs[name] for name in ("strides", "global_pooling", "adaptive", "ceil_mode")}
    x, paddings = dice.normal(2, 3, 7, 8).round(), dice.ints(2, 0, 1)
    assert_op_matches_paddle(
        "max_pool2d_with_index", x, kernel_size=window, paddings=paddings, **attrs
    )


@needs_paddle
@rolls(25)
def test_the_gradient_matches_paddle(dice):
    x, window, attrs = draw_pooling(dice, 2)
    x = x.round()
    (out,) = find_definition("pool2d").run([x, np.array(window)], attrs)
    operands = (x, out, dice.normal(*out.shape), window)
    # Paddle divides by a float32 area even in float64, so it is no oracle for the last digits.
    assert_op_matches_paddle("pool2d_grad", *operands, **attrs)


@needs_paddle
@pytest.mark.parametrize("pooling_type", ["max", "avg"])
@pytest.mark.parametrize(
    ("shape", "window", "attrs"),
    [
        ((0, 2, 4, 4), [2, 2], {}),
        ((1, 2, 5, 6), [1, 1], {"adaptive": True}),
        ((1, 2, 3, 2), [5, 5], {"adaptive": True}),
        ((1, 2, 2, 9), [3, 9], {"strides": [3, 2]}),
    ],
)
def test_unusual_sizes(pooling_type, shape, window, attrs):
    x = Dice(0).normal(*shape)
    assert_op_matches_paddle("pool2d", x, window, pooling_type=pooling_type, **attrs)


def test_a_window_that_is_known_only_at_run_time_gives_dynamic_sizes():
    b = rewrite.Builder()
    y = b.pool2d(b.input("x", [1, 2, 8, 8]), b.input("window", [2], "int64"))
    assert y.shape == (1, 2, -1, -1)


@needs_paddle
@rolls(8)
def test_max_pool3d_with_index(dice):
    attrs = {
        "kernel_size": dice.ints(3, 2, 3),
        "strides": dice.ints(3, 1, 2),
        "paddings": dice.ints(3, 0, 1),
        **dice.pick({}, {"ceil_mode": True}, {"adaptive": True}, {"global_pooling": True}),
    }
    check("max_pool3d_with_index", dice.normal(2, 2, *dice.ints(3, 3, 6)).round(), **attrs)


@needs_paddle
@rolls(8)
def test_lp_pool2d(dice):
    attrs = {
        "kernel_size": dice.ints(2, 2, 3),
        "strides": dice.ints(2, 1, 3),
        "paddings": dice.ints(dice.pick(2, 4), 0, 1),
        "ceil_mode": dice.flag(),
        "exclusive": dice.flag(),
        "data_format": dice.layout(2),
        "global_pooling": dice.pick(False, False, True),
        "padding_algorithm": dice.pick("EXPLICIT", "EXPLICIT", "SAME", "VALID"),
        "norm_type": dice.pick(1.0, 2.0, 3.0, 2.5, -2.0),
    }
    check("lp_pool2d", dice.image(2, 3, dice.ints(2, 4, 7), attrs["data_format"]), **attrs)


@generated
def test_maxout(draw):
    shape, groups, axis = draw.shape(4), draw.randint(2, 3), draw.choice([1, 3, -1])
    shape[axis] *= groups
    check("maxout", draw.with_nans(draw.tensor(shape, FLOAT)), groups=groups, axis=axis)


@generated
def test_unpool(draw):
    x = draw.tensor(draw.shape(5, 5, empty=False), (*FLOAT, "int64"))
    places = draw.indices(x.shape, 0, 12)
    check("unpool", x[0], places[0], [3, 4], ksize=[2, 2])
    check("unpool3d", x, places, ksize=[2, 2, 2], output_size=[3, 2, 2])
