import numpy as np
import pytest

from tests.support.dice import Dice, rolls
from tests.support.oracle import assert_op_matches_paddle, needs_paddle


def draw_boxes(dice, *shape):
    corners = dice.normal(*shape, 2)
    return np.concatenate([corners, corners + np.abs(dice.normal(*shape, 2)) * 4], axis=-1)


@needs_paddle
@rolls(6)
def test_nms_matches_paddle(dice):
    assert_op_matches_paddle("nms", draw_boxes(dice, 40), threshold=dice.pick(0.1, 0.4, 1.0))


@needs_paddle
@rolls(30)
def test_multiclass_nms_matches_paddle(dice):
    shared = (draw_boxes(dice, 2, 30), dice.normal(2, 3, 30).round(1), None)
    own = (draw_boxes(dice, 30, 3), dice.normal(30, 3).round(1), np.array([12, 0, 18], "int32"))
    attrs = {
        "score_threshold": dice.pick(-1.0, 0.3, 0.3, 9.0),
        "nms_top_k": dice.pick(-1, 8),
        "keep_top_k": dice.pick(-1, 6, 100),
        "nms_threshold": dice.pick(0.2, 0.7),
        "normalized": dice.flag(),
        "nms_eta": dice.pick(1.0, 0.8),
        "background_label": dice.pick(-1, 0),
    }
    assert_op_matches_paddle("multiclass_nms3", *dice.pick(shared, own), **attrs)


@needs_paddle
@rolls(6)
def test_more_boxes_than_are_compared_at_once(dice):
    boxes, scores = draw_boxes(dice, 1, 300), dice.normal(1, 2, 300)
    attrs = {
        "score_threshold": -2.0,
        "nms_top_k": dice.pick(-1, 200),
        "keep_top_k": dice.pick(-1, 70),
        "background_label": -1,
    }
    limits = {"nms_threshold": dice.pick(0.3, 0.8), "nms_eta": dice.pick(1.0, 0.99)}
    assert_op_matches_paddle("multiclass_nms3", boxes, scores.round(1), **attrs, **limits)
    assert_op_matches_paddle("matrix_nms", boxes, scores, **attrs, use_gaussian=dice.flag())
    assert_op_matches_paddle("nms", boxes[0], threshold=0.5)


@needs_paddle
@rolls(3)
def test_boxes_of_which_few_touch(dice):
    boxes = draw_boxes(dice, 1, 200) + np.tile(dice.normal(1, 200, 2) * 6, 2)
    boxes[0, ::20] = 0
    scores = dice.normal(1, 2, 200)
    attrs = {"score_threshold": -2.0, "nms_top_k": -1, "keep_top_k": -1, "normalized": dice.flag()}
    assert_op_matches_paddle("multiclass_nms3", boxes, scores, **attrs, nms_threshold=0.1)
    assert_op_matches_paddle("nms", boxes[0], threshold=0.1)


@needs_paddle
@pytest.mark.parametrize("spread", [0, 1])
@pytest.mark.parametrize("normalized", [False, True])
def test_boxes_that_are_empty_or_inside_out(spread, normalized):
    dice = Dice(0)
    boxes, scores = dice.normal(1, 40, 4) * spread, dice.normal(1, 3, 40)
    attrs = {"score_threshold": 0.0, "nms_top_k": -1, "keep_top_k": -1, "normalized": normalized}
    assert_op_matches_paddle("multiclass_nms3", boxes, scores, **attrs)
    assert_op_matches_paddle("nms", boxes[0], threshold=0.1)


@needs_paddle
@rolls(8)
def test_yolo_box_matches_paddle(dice):
    iou_aware = dice.flag()
    attrs = {
        "anchors": [10, 13, 16, 30],
        "class_num": 3,
        "conf_thresh": 0.4,
        "downsample_ratio": dice.pick(8, 32),
        "clip_bbox": dice.flag(),
        "scale_x_y": dice.pick(1.0, 1.25),
        "iou_aware": iou_aware,
        "iou_aware_factor": 0.25,
    }
    x, sizes = dice.normal(2, 2 * (8 + iou_aware), 3, 4), np.array([[60, 90], [80, 50]], "int32")
    assert_op_matches_paddle("yolo_box", x, sizes, **attrs)


@needs_paddle
@rolls(12)
def test_matrix_nms_matches_paddle(dice):
    attrs = {
        "score_threshold": dice.pick(0.0, 0.3, 0.3, 9.0),
        "nms_top_k": dice.pick(-1, 8),
        "keep_top_k": dice.pick(-1, 6, 100),
        "post_threshold": dice.pick(0.0, 0.4),
        "use_gaussian": dice.flag(),
        "gaussian_sigma": dice.pick(2.0, 0.5),
        "background_label": dice.pick(-1, 0),
        "normalized": dice.flag(),
    }
    boxes, scores = draw_boxes(dice, 2, 30), dice.normal(2, 3, 30)
    assert_op_matches_paddle("matrix_nms", boxes, scores, **attrs)
