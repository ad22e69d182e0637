import numpy as np
import pytest

import rewrite
from rewrite.errors import TypeCheckError
from rewrite.ops import find_definition
from rewrite.ops.random import seeded
from tests.support.dice import Dice, rolls
from tests.support.op_cases import FLOAT, check, generated
from tests.support.oracle import assert_op_matches_paddle, needs_paddle, run_in_paddle

TRAINING = {"is_test": False}


def draw_features(dice, channels):
    data_format = dice.pick("NCHW", "NHWC")
    x = dice.image(3, channels, dice.ints(dice.pick(0, 1, 2, 2, 3), 2, 4), data_format)
    scale, bias = (dice.pick(None, dice.normal(channels), dice.normal(channels)) for _ in range(2))
    return x + 2, scale, bias, data_format


@needs_paddle
@rolls(12)
@pytest.mark.parametrize("name", ["batch_norm", "batch_norm_"])
def test_batch_norm_matches_paddle(name, dice):
    x, scale, bias, data_format = draw_features(dice, 4)
    operands = (x, dice.normal(4), np.exp(dice.normal(4)), scale, bias)
    attrs = {name: dice.flag() for name in ("is_test", "use_global_stats", "trainable_statistics")}
    learns = not find_definition(name).effects_for(attrs).pure
    attrs |= {"data_format": data_format, "momentum": 0.75, "epsilon": 0.125}
    results = range(5) if learns else [0]
    assert_op_matches_paddle(name, *operands, results=results, tolerance=dice.tolerance, **attrs)


@needs_paddle
@pytest.mark.parametrize("name", ["batch_norm", "batch_norm_"])
@pytest.mark.parametrize("is_test", [False, True])
def test_batch_norm_writes_its_statistics_when_paddle_does(name, is_test):
    b = rewrite.Builder()
    mean = b.parameter(np.zeros(2, "float32"))
    op = b.emit(name, b.input("x", [3, 2]), mean, b.parameter([1.0, 1.0]), is_test=is_test)
    b.output(op.results[0])
    b.output(b.add(mean, op.results[0]))
    y, shifted = run_in_paddle(b.program, {"x": np.ones((3, 2), "float32")})
    assert ("mean" in find_definition(name).effects_for(op.attrs).writes) == (y != shifted).any()


@needs_paddle
@rolls(10)
def test_layer_norm_matches_paddle(dice):
    x = dice.normal(*dice.ints(dice.pick(2, 3, 4), 2, 5)) + 2
    axis = dice.pick(*range(1, x.ndim))
    size = np.prod(x.shape[axis:])
    scale, bias = (dice.pick(None, dice.normal(size)) for _ in range(2))
    attrs = {"begin_norm_axis": axis, "epsilon": 2**-10, "tolerance": dice.tolerance}
    assert_op_matches_paddle("layer_norm", x, scale, bias, results=range(3), **attrs)


@needs_paddle
@rolls(12)
def test_group_norm_matches_paddle(dice):
    x, scale, bias, data_format = draw_features(dice, 6)
    attrs = {"groups": dice.pick(1, 2, 6), "data_format": data_format, "version": dice.pick(1, 4)}
    assert_op_matches_paddle("group_norm", x, scale, bias, results=range(3), epsilon=0.125, **attrs)


@needs_paddle
@rolls(6)
def test_instance_norm_matches_paddle(dice):
    x = dice.normal(2, 3, *dice.ints(dice.pick(1, 2, 3), 2, 5))
    scale, bias = dice.pick((None, None), (dice.normal(3), dice.normal(3)))
    assert_op_matches_paddle("instance_norm", x, scale, bias, results=range(3))


@needs_paddle
@pytest.mark.parametrize(
    ("name", "operands", "attrs"),
    [
        ("batch_norm_", [np.ones(2, "float32")] * 4, {}),
        ("layer_norm", [], {}),
        ("group_norm", [], {"groups": 2}),
        ("instance_norm", [], {}),
        ("dropout", [], {"is_test": True}),
    ],
)
def test_an_empty_batch(name, operands, attrs):
    assert_op_matches_paddle(name, np.ones((0, 2, 3, 3), "float32"), *operands, **attrs)


@needs_paddle
@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
@pytest.mark.parametrize("spread", [1, 100])
@pytest.mark.parametrize(
    ("shape", "axis"), [((), -1), ((5,), 0), ((2, 3, 4), 1), ((2, 3, 9), -1), ((2, 0), 1)]
)
def test_softmax_matches_paddle(name, spread, shape, axis):
    dice = Dice(len(shape))
    x = np.asarray(dice.normal(*shape) * spread)
    assert_op_matches_paddle(name, x, axis=axis, tolerance=dice.tolerance)


@needs_paddle
@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax_of_masked_rows(name):
    x = np.array([[0, -np.inf, 1], [-np.inf] * 3, [-1e30] * 3], "float32")
    assert_op_matches_paddle(name, x)


@needs_paddle
@pytest.mark.parametrize("mode", ["downgrade_in_infer", "upscale_in_train"])
@pytest.mark.parametrize(
    ("p", "attrs"),
    [
        (0.25, {"is_test": True}),
        (0.0, TRAINING),
        (1.0, TRAINING),
        (0.25, {"fix_seed": True, "seed": 7}),
    ],
)
def test_dropout_matches_paddle_where_that_is_determined(mode, p, attrs):
    results = [0] if attrs.get("is_test") else [0, 1]
    x = Dice(0).normal(4, 9)
    assert_op_matches_paddle("dropout", x, None, p, mode=mode, results=results, **attrs)


def test_dropout_in_training_is_random_and_keeps_the_mean():
    dropout, attrs = find_definition("dropout"), {"mode": "upscale_in_train"}
    with seeded(0):
        y, mask = dropout.run([np.ones(10_000), None, np.array(0.2)], attrs)
    np.testing.assert_allclose(y, mask * 1.25)
    assert y.mean() == pytest.approx(1, abs=0.02)
    assert dropout.effects_for(attrs).random
    assert dropout.effects_for({"is_test": True}).pure


@needs_paddle
def test_training_on_one_sample_changes_nothing():
    dice = Dice(0)
    operands = (dice.normal(1, 3), *np.exp(dice.normal(4, 3)))
    assert_op_matches_paddle("batch_norm_", *operands, results=range(3), **TRAINING)


@pytest.mark.parametrize("axis", [-1, 0, 2])
def test_layer_norm_rejects_the_axes_that_paddle_rejects(axis):
    b = rewrite.Builder()
    with pytest.raises(TypeCheckError, match="begin_norm_axis must be from 1 to 1"):
        b.layer_norm(b.input("x", [2, 3]), begin_norm_axis=axis)


def test_batch_norm_in_place_has_a_pure_twin():
    assert find_definition("batch_norm_").pure_twin is find_definition("batch_norm")


@generated
def test_norm(draw):
    x, is_test = draw.tensor(draw.shape(1), FLOAT), draw.flag()
    attrs = {"axis": draw.axis(x.ndim), "epsilon": 0.5, "is_test": is_test}
    check("norm", x, **attrs, results=[0] if is_test else [0, 1])


@generated
def test_spectral_norm(draw):
    weight, dim = draw.tensor(draw.shape(2, empty=False), FLOAT), draw.randint(0, 1)
    u, v = (draw.tensor([n], weight.dtype) for n in (weight.shape[dim], weight.take(0, dim).size))
    check("spectral_norm", weight, u, v, dim=dim, power_iters=draw.randint(0, 3), eps=0.25)


@generated
def test_affine_channel(draw):
    x = draw.tensor(draw.shape(2, empty=False), FLOAT)
    layout = draw.choice(["NCHW", "NHWC", "AnyLayout"])
    scale, bias = draw.tensor([2, x.shape[1 if layout == "NCHW" else -1]], x.dtype)
    check("affine_channel" + "_" * draw.flag(), x, scale, bias, data_layout=layout)
