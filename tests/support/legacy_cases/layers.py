"""Layers, resizes, detection and quantization."""

import numpy as np

from tests.support.legacy import Typed
from tests.support.legacy_cases.common import (
    CUBE,
    IMAGE,
    VOLUME,
    WIDE,
    M,
    case,
    each,
    f,
    f32,
    i32,
    i64,
    ones,
    unit,
)

# Layers
_windows = each(strides=[2, 1], paddings=[1, 2], padding_algorithm="SAME", data_format="AnyLayout")
_filters = [*_windows, {"dilations": [2, 1]}]
case(
    "conv2d",
    {"Input": IMAGE, "Filter": f(2, 4, 3, 3) / 9},
    *_filters,
    {"paddings": [0, 1, 2, 0]},
    out="Output",
)
case(
    "conv2d",
    {"Input": IMAGE, "Filter": f(2, 3, 3, 3) / 9},
    groups=2,
    data_format="NHWC",
    out="Output",
)
_depthwise = {"Input": IMAGE, "Filter": f(4, 1, 3, 3) / 9}
case(
    "depthwise_conv2d conv2d_transpose depthwise_conv2d_transpose",
    _depthwise,
    *_filters,
    groups=4,
    out="Output",
)
case(
    "conv2d_transpose",
    _depthwise,
    *each(output_padding=[1, 0], output_size=[16, 13]),
    strides=[2, 2],
    out="Output",
)
_fused = {"Input": IMAGE, "Filter": np.eye(4, dtype="f")[..., None, None], "Bias": M[0]}
case(
    "conv2d",
    _fused,
    fuse_activation="relu",
    out="Output",
    gives=np.maximum(IMAGE + M[0, :, None, None], 0),
)
case(
    "conv3d conv3d_transpose",
    {"Input": VOLUME, "Filter": f(2, 2, 2, 2, 2) / 9},
    *each(strides=[2, 1, 1], paddings=[1, 0, 1]),
    out="Output",
)
_deformed = {"Input": IMAGE, "Offset": f(2, 8, 6, 5), "Filter": f(2, 4, 2, 2) / 9}
case("deformable_conv", _deformed | {"Mask": unit(2, 4, 6, 5)}, *each(im2col_step=1), out="Output")
case("deformable_conv_v1", _deformed, im2col_step=1, out="Output")
_pools = each(ceil_mode=True, adaptive=True, global_pooling=True, data_format="NHWC")
for _kind in ("max", "avg"):
    case("pool2d", IMAGE, *_windows, pooling_type=_kind, ksize=[3, 3])
    case(
        "pool2d",
        IMAGE,
        *_pools,
        {"exclusive": False},
        pooling_type=_kind,
        ksize=[3, 3],
        strides=[2, 2],
        paddings=[1, 1],
    )
    case(
        "pool3d",
        VOLUME,
        *each(paddings=[1, 1, 0], adaptive=True),
        pooling_type=_kind,
        ksize=[2, 2, 2],
    )
case(
    "max_pool2d_with_index",
    IMAGE,
    *each(strides=[2, 2], adaptive=True),
    ksize=[2, 2],
    out="Out Mask",
)
case("max_pool3d_with_index", VOLUME, ksize=[2, 2, 2], out="Out Mask")
_affine = {"X": f(2, 4, 3, 4), "Scale": f(4), "Bias": f(4)}
_statistics = _affine | {"Mean": f(4), "Variance": unit(4)}
_NORMED = "Y _SavedMean _SavedVariance _ReserveSpace"
case("batch_norm", _statistics, *each(epsilon=0.001, data_layout="NHWC"), is_test=True, out=_NORMED)
case("batch_norm", _statistics, *each(use_global_stats=True), out=_NORMED)
_plain = {"X": M, "Scale": M[0], "Bias": M[1], "Mean": M[2], "Variance": f32(3, 3, 3, 3)}
case(
    "sync_batch_norm",
    _plain,
    is_test=True,
    epsilon=1.0,
    out="Y",
    gives=(M - M[2]) / 2 * M[0] + M[1],
)
case("affine_channel", _affine, {"data_layout": "NHWC"}, data_layout="NCHW")
case(
    "group_norm",
    _affine,
    *each(epsilon=0.001, data_layout="NHWC"),
    groups=2,
    out="Y _Mean _Variance",
)
case("instance_norm", _affine, *each(epsilon=0.001), out="Y _SavedMean _SavedVariance")
case("layer_norm", CUBE / 9, *each(epsilon=0.001), out="Y _Mean _Variance")
case("layer_norm", _affine, begin_norm_axis=3, out="Y _Mean _Variance")
case("spectral_norm", {"Weight": M, "U": f(3), "V": f(4)}, *each(power_iters=2))
case(
    "dropout",
    M,
    *each(dropout_prob=0.2, dropout_implementation="upscale_in_train"),
    is_test=True,
    out="Out _Mask",
)
case("lookup_table_v2", {"Ids": i64([0, 2], [1, 2]), "W": M}, *each(padding_idx=Typed("i64", 2)))
case("lookup_table", {"Ids": i64([0], [2]), "W": M}, *each(padding_idx=Typed("i64", 2)))
case(
    "grid_sampler",
    {"X": IMAGE, "Grid": f(2, 3, 3, 2) / 2},
    *each(mode="nearest", padding_mode="border", align_corners=False),
    out="Output",
)
case(
    "affine_grid",
    {"Theta": f(2, 2, 3)},
    *each(align_corners=False),
    output_shape=[2, 1, 3, 4],
    out="Output",
)
case("shuffle_channel", IMAGE, *each(group=2))
case("channel_shuffle", IMAGE, *each(data_format="NHWC"), groups=2)
case("pixel_shuffle", IMAGE, *each(upscale_factor=2))
case("pixel_unshuffle", f(1, 2, 4, 4), *each(downscale_factor=2))
case("temporal_shift", IMAGE, *each(shift_ratio=0.4), seg_num=2)
_patches = {
    "kernel_sizes": [2, 2],
    "strides": [1, 1],
    "paddings": [0, 0, 0, 0],
    "dilations": [1, 1],
}
case("unfold", IMAGE, out="Y", **_patches)
case("fold", f(1, 4, 4), output_sizes=[3, 3], out="Y", **_patches)
case("pad", M, *each(pad_value=2.0), paddings=[1, 0, 0, 2])
case(
    "pad3d",
    VOLUME,
    *each(mode="reflect", value=2.0, data_format="NDHWC"),
    paddings=[1, 2, 0, 1, 1, 0],
)
case("pad3d", {"X": VOLUME, "Paddings": i32(1, 2, 0, 1, 1, 0)}, paddings=[])
_padding = [(0, 0), (0, 0), (1, 2), (0, 3)]
case(
    "pad2d",
    IMAGE,
    paddings=[1, 2, 0, 3],
    pad_value=2.0,
    gives=np.pad(IMAGE, _padding, constant_values=2),
)
case(
    "pad2d",
    {"X": IMAGE, "Paddings": i32(1, 2, 0, 3)},
    mode="edge",
    gives=np.pad(IMAGE, _padding, "edge"),
)
case(
    "pad2d",
    IMAGE,
    paddings=[1, 2, 0, 3],
    mode="reflect",
    data_format="NHWC",
    gives=np.pad(IMAGE, [*_padding[1:], (0, 0)], "reflect"),
)
for _mode, _rows, _states in (("LSTM", 12, 2), ("GRU", 9, 1)):
    _weights = [f(_rows, width) / 4 for width in (4, 3, 4, 3)] + [f(_rows) for _ in range(4)]
    _cell = {"Input": CUBE, "PreState": [f(2, 3, 3)] * _states, "WeightList": _weights}
    for _more in ({}, {"SequenceLength": i32(2, 1, 2)}):
        case(
            "rnn",
            _cell | _more,
            mode=_mode,
            is_bidirec=True,
            input_size=4,
            hidden_size=3,
            is_test=True,
            out="Out _DropoutState _Reserve" + " State" * _states,
        )

# Resizing
_corners = [{"align_corners": False}, {"align_corners": False, "align_mode": 0}]
for _how in ("nearest", "bilinear"):
    _both = f"{_how}_interp {_how}_interp_v2"
    case(_both, IMAGE, *_corners, {"data_layout": "NHWC"}, out_h=9, out_w=4, interp_method=_how)
    case(_both, {"X": IMAGE, "OutSize": i32(5, 9)}, out_h=-1, out_w=-1, interp_method=_how)
    case(_both, {"X": IMAGE, "OutSize": i32(5, 9), "SizeTensor": ones(3, 8)}, interp_method=_how)
    case(f"{_how}_interp", IMAGE, *_corners, scale=2.0, out_h=3, out_w=3, interp_method=_how)
    case(f"{_how}_interp_v2", IMAGE, *_corners, scale=[1.5, 0.7], interp_method=_how)
    case(f"{_how}_interp_v2", {"X": IMAGE, "Scale": f32(1.5)}, *_corners, interp_method=_how)
case("bilinear_interp_v2", IMAGE, out_h=9, out_w=4)
case("bicubic_interp_v2", IMAGE, *_corners, out_h=9, out_w=4, interp_method="bicubic")
case("linear_interp_v2", CUBE, *_corners, out_w=7, interp_method="linear")
case("trilinear_interp_v2", VOLUME, *_corners, out_d=3, out_h=6, out_w=7, interp_method="trilinear")
_nearest = {"align_corners": False, "interp_method": "nearest"}
_stretched = IMAGE[:, :, np.arange(10) * 7 // 10][..., np.arange(9) * 6 // 9]
case("nearest_interp", IMAGE, scale=1.5, **_nearest, gives=_stretched)
case("nearest_interp", {"X": IMAGE, "Scale": f32(1.5)}, **_nearest, gives=_stretched)
case("linear_interp", f32([[0, 2]]), out_w=3, interp_method="linear", gives=f32([[0, 1, 2]]))
case("bicubic_interp", IMAGE, out_h=7, out_w=6, interp_method="bicubic", gives=IMAGE)
case(
    "trilinear_interp",
    f32([[[[0, 2]]]]),
    out_d=1,
    out_h=1,
    out_w=3,
    interp_method="trilinear",
    gives=f32([[[[0, 1, 2]]]]),
)

# Detection and decoding
_corner = unit(2, 8, 2) * 10
BOXES = np.concatenate([_corner, _corner + unit(2, 8, 2) * 30], -1)
_found, _limits = (
    {"BBoxes": BOXES, "Scores": unit(2, 3, 8)},
    {"score_threshold": 0.3, "nms_top_k": 6, "keep_top_k": 9},
)
_nms = each(nms_threshold=0.6, normalized=False, background_label=-1, nms_eta=0.5)
case("multiclass_nms", _found, *_nms, **_limits)
case("multiclass_nms3", _found, *_nms, **_limits, out="Out Index NmsRoisNum")
_one_box = {"BBoxes": f32([[0, 0, 1, 1]]), "Scores": f32([[0.1], [0.5]])}
case("multiclass_nms2", _one_box, **_limits, out="Out _Index", gives=f32([1, 0.5, 0, 0, 1, 1]))
case(
    "matrix_nms",
    _found,
    *each(post_threshold=0.4, use_gaussian=True, background_label=-1, normalized=False),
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
_priors = each(
    max_sizes=[5.0],
    flip=False,
    clip=False,
    step_w=2.0,
    offset=0.2,
    min_max_aspect_ratios_order=True,
)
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
_rois = {"X": IMAGE, "ROIs": BOXES[0] / 6, "RoisNum": i32(5, 3)}
case(
    "roi_align",
    _rois,
    *each(pooled_height=2, pooled_width=3, spatial_scale=0.5, sampling_ratio=1, aligned=True),
)
case("roi_pool", _rois, *each(pooled_height=2, spatial_scale=0.5), out="Out _Argmax")
_anchors = {
    "Anchors": BOXES[0].reshape(2, 2, 2, 4),
    "Variances": unit(2, 2, 2, 4),
    "ImShape": f32([40, 40]),
}
case(
    "generate_proposals_v2",
    _anchors | {"Scores": unit(1, 2, 2, 2), "BboxDeltas": unit(1, 8, 2, 2)},
    *each(pixel_offset=False),
    pre_nms_topN=6,
    post_nms_topN=4,
    nms_thresh=0.7,
    min_size=1.0,
    eta=1.0,
    out="RpnRois RpnRoiProbs RpnRoisNum",
)
case(
    "distribute_fpn_proposals",
    {"FpnRois": BOXES[0], "RoisNum": i32(8)},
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

# Quantization
_steps = (
    np.arange(-260, 260, dtype=np.float32).reshape(2, 4, 65) / 2
)  # every half, and past both ends
_linear = {"X": _steps, "Scale": f32(127), "ZeroPoint": f32(0)}
case(
    "quantize_linear dequantize_linear",
    _linear,
    *each(round_type=1, only_observer=True),
    quant_axis=-1,
    out="Y",
)
case(
    "quantize_linear dequantize_linear",
    {"X": f(3, 3), "Scale": unit(3) * 4, "ZeroPoint": f32(0, 0, 0)},
    *each(quant_axis=1),
    out="Y",
)
_small = {"X": f32(-9, 0.5, 1.5, 9), "Scale": f32(7), "ZeroPoint": f32(0)}
case("quantize_linear", _small, bit_length=4, quant_axis=-1, out="Y", gives=f32(-8, 0, 2, 7))
case("dequantize_linear", _small, bit_length=4, quant_axis=-1, out="Y", gives=_small["X"])
_rounding = each(round_type=0, bit_length=4)
_stored = "fake_quantize_dequantize_moving_average_abs_max fake_quantize_moving_average_abs_max"
_stored += " fake_quantize_range_abs_max"
case(_stored, {"X": _steps, "InScale": f32(127)}, *_rounding, is_test=True, out="Out _OutScale")
case("fake_quantize_abs_max fake_quantize_dequantize_abs_max", CUBE, *_rounding, out="Out OutScale")
_channels = "fake_channel_wise_quantize_abs_max fake_channel_wise_quantize_dequantize_abs_max"
case(_channels, CUBE * f32(0, 1)[:, None, None], *_rounding, {"quant_axis": 1}, out="Out OutScale")
case("fake_dequantize_max_abs", {"X": WIDE, "Scale": f32(3)}, max_range=127.0)
case(
    "fake_channel_wise_dequantize_max_abs",
    {"X": f(3, 3), "Scales": [unit(3)]},
    *each(quant_axis=1, quant_bits=[4]),
)
case(
    "fake_channel_wise_dequantize_max_abs",
    {"X": CUBE * 999, "Scales": [unit(3), f32(5)]},
    quant_bits=[8, 4],
)
case("moving_average_abs_max_scale", M, is_test=True, out="Out _OutScale")
