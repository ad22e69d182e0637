import numpy as np
import pytest

import rewrite
from rewrite.errors import TypeCheckError
from tests.support.dice import Dice, rolls
from tests.support.oracle import assert_op_matches_paddle, needs_paddle

METHODS = [("nearest", 2), ("nearest", 3), ("linear", 1), ("bilinear", 2), ("bicubic", 2)]


@needs_paddle
@rolls(20)
@pytest.mark.parametrize(("method", "rank"), [*METHODS, ("trilinear", 3)])
def test_resizing_matches_paddle(method, rank, dice):
    data_format = dice.layout(2)
    x = dice.image(2, 3, dice.ints(rank, 2, 10), data_format)
    sizes = dice.ints(rank, 1, 14)
    scales = dice.rng.choice(np.float32([0.5, 0.7, 1, 1.05, 1.3, 2, 3]), rank).tolist()
    out_size = {"out_size": np.array(sizes, "int32")}
    target = dice.pick(
        dict(zip(("out_d", "out_h", "out_w")[-rank:], sizes, strict=True)),
        {"scale": scales},
        {"scale": scales},
        out_size,
        out_size | {"scale": [7.5] * rank},  # with a smaller one, Paddle reads past the image
        {"size_tensor": [np.array([size], "int32") for size in sizes]},
        {"scale_tensor": np.array(scales[: dice.pick(1, rank)], "float32")},
    )
    operands = [target.pop(name, None) for name in ("out_size", "size_tensor", "scale_tensor")]
    attrs = {"align_corners": dice.flag(), "align_mode": dice.pick(0, 1), **target}
    assert_op_matches_paddle(
        f"{method}_interp", x, *operands, data_format=data_format, version=dice.pick(1, 4), **attrs
    )


@needs_paddle
@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "uint8"])
def test_nearest_rounds_positions_as_paddle_does(align_corners, dtype):
    x = (np.arange(26 * 14) % 251).reshape(1, 1, 26, 14).astype(dtype)
    assert_op_matches_paddle("nearest_interp", x, out_h=22, out_w=46, align_corners=align_corners)


@needs_paddle
@pytest.mark.parametrize(("method", "rank"), [*METHODS, ("trilinear", 3)])
@pytest.mark.parametrize("width", [1, 7013])
def test_one_pixel_and_rows_so_long_that_rounding_shows(method, rank, width):
    x = Dice(0).normal(1, 1, *[2] * (rank - 1), 3001)
    attrs = {"out_d": 3, "out_h": 3, "out_w": width, "align_corners": False, "align_mode": 0}
    assert_op_matches_paddle(f"{method}_interp", x, **attrs)


@needs_paddle
def test_only_nchw_means_channels_first():
    x = Dice(0).normal(1, 2, 3, 4, 5)
    assert_op_matches_paddle("trilinear_interp", x, scale=[2, 2, 2], data_format="NCDHW")


def test_out_size_must_be_int32_as_in_paddle():
    b = rewrite.Builder()
    with pytest.raises(TypeCheckError, match="out_size is int64"):
        b.bilinear_interp(b.input("x", [1, 1, 2, 2]), b.input("size", [2], "int64"))


@needs_paddle
def test_an_empty_batch():
    assert_op_matches_paddle("bilinear_interp", Dice(0).normal(0, 2, 3, 4), scale=[2, 2])


def test_a_resize_needs_a_size_or_a_scale():
    b = rewrite.Builder()
    with pytest.raises(TypeCheckError, match="neither a size nor a scale"):
        b.bilinear_interp(b.input("x", [1, 1, 2, 2]))
    with pytest.raises(TypeCheckError, match="scale must have 2 elements"):
        b.bilinear_interp(b.input("y", [1, 1, 2, 2]), scale=[2])
