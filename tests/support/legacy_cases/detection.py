"""Detection and decoding."""

import numpy as np

from tests.support.legacy_cases.common import (
    CUBE,
    IMAGE,
    case,
    each,
    f,
    f32,
    i32,
    i64,
    unit,
)

_corner = unit(2, 8, 2) * 10
BOXES = np.concatenate([_corner, _corner + unit(2, 8, 2) * 30], -1)
_found, _limits = (
    {"BBoxes": BOXES, "Scores": unit(2, 3, 8)},
    {"score_threshold": 0.3, "nms_top_k": 6, "keep_top_k": 9},
)
_fewer = each(score_threshold=0.6, nms_top_k=2, keep_top_k=3)
_nms = [*_fewer, *each(nms_threshold=0.6, normalized=False, background_label=-1)]
_nms += [{"nms_threshold": 0.9, "nms_eta": 0.5}]
case("multiclass_nms", _found, *_nms, **_limits)
case("multiclass_nms3", _found, *_nms, **_limits, out="Out Index NmsRoisNum")
case("multiclass_nms2", _found, *_nms, **_limits, out="Out Index", like="multiclass_nms3")
_per_class = {"BBoxes": BOXES.transpose(1, 0, 2).copy(), "Scores": unit(8, 2), "RoisNum": i32(5, 3)}
case("multiclass_nms3", _per_class, **_limits, out="Out Index NmsRoisNum")
_one_box = {"BBoxes": f32([[0, 0, 1, 1]]), "Scores": f32([[0.1], [0.5]])}
case("multiclass_nms2", _one_box, **_limits, out="Out _Index", gives=f32([1, 0.5, 0, 0, 1, 1]))
case(
    "matrix_nms",
    _found,
    *each(post_threshold=0.4, use_gaussian=True, background_label=-1, normalized=False),
    *_fewer,
    {"use_gaussian": True, "gaussian_sigma": 0.5},
    **_limits,
    out="Out Index RoisNum",
)
case("nms", {"Boxes": BOXES[0]}, *each(iou_threshold=0.3), out="KeepBoxesIdxs")
_yolo = each(conf_thresh=0.5, downsample_ratio=8, clip_bbox=False, scale_x_y=1.2)
case(
    "yolo_box",
    {"X": f(1, 14, 3, 3), "ImgSize": i32([9, 8])},
    *_yolo,
    anchors=[4, 5, 9, 7],
    class_num=2,
    out="Boxes Scores",
)
case(
    "yolo_box",
    {"X": f(1, 7, 3, 3), "ImgSize": i32([9, 8])},
    *each(iou_aware_factor=0.2),
    anchors=[4, 5],
    iou_aware=True,
    out="Boxes Scores",
)
_priors = each(
    max_sizes=[5.0],
    flip=False,
    clip=False,
    offset=0.2,
    min_sizes=[2.0, 4.0],
)
_priors += [
    {"step_w": 2.0, "step_h": 3.0},
    {"max_sizes": [5.0], "min_max_aspect_ratios_order": True},
]
case(
    "prior_box",
    {"Input": f(1, 1, 2, 2), "Image": IMAGE},
    *_priors,
    min_sizes=[3.0],
    aspect_ratios=[2.0],
    variances=[0.1] * 4,
    out="Boxes Variances",
)
case(
    "box_coder",
    {"PriorBox": BOXES[0], "TargetBox": BOXES[1]},
    *each(box_normalized=False, variance=[0.5] * 4),
    out="OutputBox",
)
case(
    "box_coder",
    {"PriorBox": BOXES[0], "PriorBoxVar": unit(8, 4), "TargetBox": unit(2, 8, 4)},
    code_type="decode_center_size",
    out="OutputBox",
)
case(
    "box_coder",
    {"PriorBox": BOXES[0], "TargetBox": unit(8, 2, 4)},
    code_type="decode_center_size",
    axis=1,
    out="OutputBox",
)
_rois = {"X": IMAGE, "ROIs": BOXES[0] / 6, "RoisNum": i32(5, 3)}
case(
    "roi_align",
    _rois,
    *each(pooled_height=2, pooled_width=3, spatial_scale=0.5, sampling_ratio=1, aligned=True),
)
case(
    "roi_pool", _rois, *each(pooled_height=2, pooled_width=3, spatial_scale=0.5), out="Out _Argmax"
)
_anchors = {
    "Anchors": BOXES[0].reshape(2, 2, 2, 4),
    "Variances": unit(2, 2, 2, 4),
    "ImShape": f32([40, 40]),
}
case(
    "generate_proposals_v2",
    _anchors | {"Scores": unit(1, 2, 2, 2), "BboxDeltas": unit(1, 8, 2, 2)},
    *each(
        pixel_offset=False, pre_nms_topN=2, post_nms_topN=1, nms_thresh=0.1, min_size=20.0, eta=0.5
    ),
    pre_nms_topN=6,
    post_nms_topN=4,
    nms_thresh=0.7,
    min_size=1.0,
    eta=1.0,
    out="RpnRois RpnRoiProbs RpnRoisNum",
)
case(
    "distribute_fpn_proposals",
    {"FpnRois": f32(*([0, 0, side, side] for side in (20, 13.5, 3, 40, 9))), "RoisNum": i32(5)},
    *each(pixel_offset=False, refer_level=2, refer_scale=30),
    {"min_level": 3, "max_level": 4},
    min_level=2,
    max_level=3,
    refer_level=3,
    refer_scale=14,
    out="MultiFpnRois MultiFpnRois RestoreIndex MultiLevelRoIsNum MultiLevelRoIsNum",
)
case(
    "viterbi_decode",
    {"Input": CUBE, "Transition": f(4, 4), "Length": i64(3, 2)},
    *each(include_bos_eos_tag=False),
    out="Scores Path",
)
