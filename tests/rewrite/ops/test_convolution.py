import numpy as np
import pytest

import rewrite
from rewrite.errors import TypeCheckError
from rewrite.ir import TensorType
from rewrite.ops import find_definition
from tests.support.dice import Dice, rolls
from tests.support.oracle import assert_op_matches_paddle, needs_paddle


def draw_convolution(dice, rank, depthwise=False, transposed=False):
    groups = dice.pick(2, 5, 150) if depthwise else dice.pick(1, 1, 2, 3)
    channels = groups * (1 if depthwise else dice.pick(1, 2, 3))
    outputs = groups * dice.pick(1, 1, 2)
    window = dice.pick([1] * rank, dice.ints(rank, 1, 3), dice.ints(rank, 2, 3))
    attrs = {
        "strides": dice.pick([1] * rank, dice.ints(rank, 1, 3)),
        "paddings": dice.pick([0] * rank, dice.ints(rank, 0, 2), dice.ints(2 * rank, 0, 2)),
        "padding_algorithm": dice.pick("EXPLICIT", "EXPLICIT", "SAME", "VALID"),
        "dilations": dice.ints(rank, 1, 2),
        "groups": groups,
        "data_format": dice.layout(2 if transposed else rank),
    }
    x = dice.image(dice.pick(1, 2), channels, dice.ints(rank, 5, 9), attrs["data_format"])
    leading = (channels, outputs // groups) if transposed else (outputs, channels // groups)
    if transposed and dice.flag():
        attrs["output_padding"] = [dice.pick(*range(stride)) for stride in attrs["strides"]]
    return x, dice.normal(*leading, *window), attrs


def run(name, *operands, **attrs):
    return find_definition(name).run(operands, attrs)[0]


@needs_paddle
@rolls(14)
@pytest.mark.parametrize(
    "name",
    [
        *("conv2d", "depthwise_conv2d", "conv3d"),
        *("conv2d_transpose", "depthwise_conv2d_transpose", "conv3d_transpose"),
    ],
)
def test_convolutions_match_paddle(name, dice):
    rank = 3 if "3d" in name else 2
    x, filter, attrs = draw_convolution(dice, rank, "depthwise" in name, "transpose" in name)
    assert_op_matches_paddle(name, x, filter, tolerance=dice.tolerance, **attrs)


@needs_paddle
@rolls(10)
@pytest.mark.parametrize("name", ["conv2d", "depthwise_conv2d", "conv2d_transpose"])
def test_gradients_match_paddle(name, dice):
    x, filter, attrs = draw_convolution(dice, 2, "depthwise" in name, "transpose" in name)
    no_size = [np.array([], "int64")] if "transpose" in name else []
    out_grad = dice.normal(*run(name, x, filter, *no_size, **attrs).shape)
    assert_op_matches_paddle(f"{name}_grad", x, filter, out_grad, tolerance=dice.tolerance, **attrs)


@needs_paddle
@pytest.mark.parametrize(
    ("image", "filter", "stride"),
    [
        ((1, 16, 75, 61), (8, 16, 3, 3), 1),
        ((2, 16, 75, 61), (8, 8, 3, 3), 2),
        ((2, 70, 23, 29), (70, 1, 5, 5), 1),
        ((2, 70, 23, 29), (70, 1, 5, 5), 2),
        ((1, 3, 150, 131), (3, 1, 3, 3), 1),
        ((1, 3, 150, 131), (3, 1, 3, 3), 2),
    ],
)
def test_images_that_are_multiplied_in_pieces(image, filter, stride):
    dice = Dice(0)
    attrs = {"groups": image[1] // filter[1], "strides": [stride] * 2, "paddings": [1, 2]}
    assert_op_matches_paddle("conv2d", dice.normal(*image), dice.normal(*filter), **attrs)


@needs_paddle
def test_output_size_picks_among_the_possible_sizes():
    dice = Dice(0)
    x, filter = dice.normal(1, 2, 4, 4), dice.normal(2, 3, 3, 3)
    assert_op_matches_paddle("conv2d_transpose", x, filter, [10, 9], strides=[2, 2])
    x, filter = dice.normal(1, 2, 2, 2, 2), dice.normal(2, 3, 3, 3, 3)
    assert_op_matches_paddle("conv3d_transpose", x, filter, output_size=[5, 6, 6], strides=[2] * 3)


@needs_paddle
@pytest.mark.parametrize("name", ["conv2d", "conv2d_transpose"])
def test_an_empty_batch(name):
    assert_op_matches_paddle(name, Dice(0).normal(0, 2, 4, 4), Dice(1).normal(2, 2, 3, 3))


@pytest.mark.parametrize("groups", [1, 4])
def test_an_infinity_reaches_only_the_windows_that_hold_it(groups):
    x = np.zeros((1, 4, 8, 8), "float32")
    x[:, :, 3, 7] = np.inf
    y = run("conv2d", x, np.ones((4, 4 // groups, 3, 3), "float32"), groups=groups, paddings=(1, 1))
    expected = np.zeros_like(x)
    expected[:, :, 2:5, 6:] = np.inf
    np.testing.assert_array_equal(y, expected)


def test_half_precision_is_summed_in_float32():
    y = run("conv2d", np.ones((1, 4096, 1, 1), "float16"), np.ones((1, 4096, 1, 1), "float16"))
    assert (y.dtype, y.item()) == ("float16", 4096)


@pytest.mark.parametrize(
    ("filter", "attrs", "message"),
    [
        ((4, 3, 1, 1), {}, "input channels"),
        ((3, 2, 1, 1), {"groups": 2}, "do not make 2 groups"),
        ((4, 4, 9, 9), {}, "does not fit"),
        ((4, 4, 1, 1), {"strides": (0, 1)}, "strides must be positive"),
        ((4, 4, 1, 1), {"paddings": (1, 1, 1)}, "paddings"),
    ],
)
def test_impossible_convolutions_are_rejected(filter, attrs, message):
    types = [TensorType("float32", (1, 4, 5, 5)), TensorType("float32", filter)]
    with pytest.raises(TypeCheckError, match=message):
        find_definition("conv2d").infer_types(types, attrs)


def test_an_image_without_pixels_gives_no_result():
    program = rewrite.parse("""
        %x = data(name="x") : f32[1,2,1,-1]
        %w = parameter(name="w") : f32[2,2,1,1]
        %y = conv2d(%x, %w, strides=[2,2], padding_algorithm="SAME")
        fetch(%y)
    """)
    with pytest.raises(rewrite.PirwError, match="no pixels"):
        rewrite.evaluate(program, {"x": np.zeros((1, 2, 1, 0), "float32")})
