import numpy as np
import pytest

from tests.support.dice import Dice, rolls
from tests.support.op_cases import check, kernel
from tests.support.oracle import assert_op_matches_paddle, needs_paddle


@needs_paddle
@pytest.mark.parametrize("mode", ["bilinear", "nearest"])
@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("align_corners", [False, True])
@rolls(3)
def test_grid_sample_matches_paddle(mode, padding_mode, align_corners, dice):
    rank = dice.pick(2, 2, 3)
    x = dice.normal(2, 3, *dice.ints(rank, 1, 6))
    grid = dice.normal(2, *dice.ints(rank, 3, 5), rank) * 1.5
    grid = dice.pick(grid, (grid * 2).round() / 2)  # the second lands between pixels and on edges
    attrs = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
    assert_op_matches_paddle("grid_sample", x, grid, tolerance=dice.tolerance, **attrs)


@needs_paddle
@rolls(10)
def test_affine_grid_matches_paddle(dice):
    rank = dice.pick(2, 3)
    matrices, shape = dice.normal(2, rank, rank + 1), [2, 3, *dice.ints(rank, 2, 5)]
    assert_op_matches_paddle("affine_grid", matrices, shape, align_corners=dice.flag())


@needs_paddle
@rolls(12)
def test_roi_align_matches_paddle(dice):
    corners = dice.normal(5, 2) * 4 + 3
    boxes = np.hstack([corners, corners + np.abs(dice.normal(5, 2)) * 6])
    attrs = {
        "pooled_height": dice.pick(1, 3),
        "pooled_width": dice.pick(2, 4),
        "spatial_scale": dice.pick(0.5, 1.0),
        "sampling_ratio": dice.pick(-1, 2),
        "aligned": dice.flag(),
    }
    counts = np.array([2, 0, 3], "int32")
    assert_op_matches_paddle("roi_align", dice.normal(3, 2, 9, 11), boxes, counts, **attrs)


@needs_paddle
def test_nothing_to_sample():
    dice = Dice(0)
    assert_op_matches_paddle("grid_sample", dice.normal(0, 2, 3, 3), dice.normal(0, 4, 4, 2))
    counts = np.array([0], "int32")
    assert_op_matches_paddle("roi_align", dice.normal(1, 2, 3, 3), dice.normal(0, 4), counts)


@needs_paddle
@rolls(8)
def test_roi_pool(dice):
    x, corners = dice.normal(2, 3, 9, 11).round(1), (dice.normal(6, 2) * 8 + 6).round() / 2
    boxes = np.hstack([corners, corners + (dice.normal(6, 2) * 8 + 12).round() / 2])
    height, width = dice.ints(2, 1, 7)
    attrs = {"pooled_height": height, "pooled_width": width, "spatial_scale": dice.pick(1.0, 0.5)}
    check("roi_pool", x, boxes, np.array([2, 4], "int32"), results=[0, 1], **attrs)


@needs_paddle
@rolls(8)
def test_deformable_conv(dice):
    (groups, sets, batch), window = dice.ints(3, 1, 2), dice.ints(2, 1, 3)
    attrs = {
        "strides": dice.ints(2, 1, 2),
        "paddings": dice.ints(2, 0, 2),
        "dilations": dice.ints(2, 1, 2),
        "groups": groups,
    }
    x, filter = dice.normal(batch, 4, 6, 7), dice.normal(6, 4 // groups, *window)
    area, taps = kernel("conv2d")(x, filter, **attrs).shape[2:], sets * window[0] * window[1]
    offset, mask = dice.normal(batch, 2 * taps, *area) * 2, dice.normal(batch, taps, *area)
    attrs |= {"deformable_groups": sets, "im2col_step": dice.pick(1, 64) if batch == 1 else 1}
    check("deformable_conv", x, offset, filter, dice.pick(None, mask), **attrs)
