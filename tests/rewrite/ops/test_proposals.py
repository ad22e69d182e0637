import numpy as np

from tests.support.op_cases import FLOAT, check, generated


def boxes(draw, count, dtype, scale=2):
    corners, sides = abs(draw.tensor([2, count, 2], dtype)) * scale
    return np.hstack([corners, corners + sides + 0.5])


@generated
def test_prior_box(draw):
    features = draw.tensor(draw.shape(4, empty=False), FLOAT)
    attrs = {
        "min_sizes": [2, 5],
        "max_sizes": draw.choice([[], [4, 9]]),
        "aspect_ratios": draw.choice([[1], [2, 1, 0.5, 3]]),
        "variances": [0.1, 0.1, 0.2, 0.3],
        "step_w": draw.choice([0, 3, 3]),
        "step_h": draw.choice([0, 2.5, 2.5]),
        "offset": draw.choice([0.5, 0.25]),
        **{name: draw.flag() for name in ("flip", "clip", "min_max_aspect_ratios_order")},
    }
    check("prior_box", features, draw.tensor([1, 3, 9, 14], features.dtype), **attrs)


@generated
def test_box_coder(draw):
    dtype, axis, variance = draw.choice(FLOAT), draw.randint(0, 1), [0.5, 0.25, 2, 1]
    priors, scales = boxes(draw, 3, dtype), draw.choice([None, boxes(draw, 3, dtype) / 20])
    attrs = {"box_normalized": draw.flag(), "variance": variance * (scales is None) * draw.flag()}
    check("box_coder", priors, scales, boxes(draw, 5, dtype), **attrs)
    attrs["variance"] *= dtype == "float32"
    deltas = draw.tensor([3, 5, 4] if axis else [5, 3, 4], dtype) / 10
    check("box_coder", priors, scales, deltas, code_type="decode_center_size", axis=axis, **attrs)


@generated
def test_generate_proposals(draw):
    dtype = draw.choice(FLOAT)
    scores, deltas = draw.tensor([2, 3, 4, 5], dtype), draw.tensor([2, 12, 4, 5], dtype) / 3
    anchors = boxes(draw, 60, dtype).reshape(4, 5, 3, 4)
    sizes, variances = np.array([[20, 30], [25, 12]], dtype), abs(draw.tensor(anchors.shape, dtype))
    before, threshold = draw.choice([(0, 0), (0, 0.7), (25, 0.3), (25, 0.7), (99, 0.5)])
    attrs = {
        "pre_nms_top_n": before,
        "post_nms_top_n": draw.choice([0, 6]),
        "nms_thresh": threshold,
        "min_size": draw.choice([0, 3, 15]),
        "eta": draw.choice([1, 0.75]),
        "pixel_offset": draw.flag(),
    }
    check("generate_proposals", scores, deltas, sizes, anchors, variances / 9, exact=False, **attrs)


@generated
def test_distribute_fpn_proposals(draw):
    counts = draw.indices([3], 0, 8, "int32")
    rois = boxes(draw, counts.sum(), draw.choice(FLOAT))
    attrs = {"min_level": 2, "max_level": draw.randint(2, 5), "refer_level": 4, "refer_scale": 9}
    check("distribute_fpn_proposals", rois, counts, pixel_offset=draw.flag(), exact=False, **attrs)
