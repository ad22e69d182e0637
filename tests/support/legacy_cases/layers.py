"""Convolutions, pools, norms, padding and recurrent layers."""

import numpy as np

from tests.support.legacy import Typed
from tests.support.legacy_cases.common import (
    CUBE,
    IMAGE,
    VOLUME,
    M,
    case,
    each,
    f,
    f32,
    i32,
    i64,
    refused,
    unit,
)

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
    {"output_size": i32(16, 13)},
    strides=[2, 2],
    out="Output",
)
case(
    "depthwise_conv2d_transpose",
    _depthwise,
    *each(output_padding=[1, 0], output_size=[16, 13]),
    strides=[2, 2],
    groups=4,
    out="Output",
)
case(
    "depthwise_conv2d depthwise_conv2d_transpose",
    {"Input": f(1, 1, 4, 4), "Filter": f(1, 1, 3, 3)},
    out="Output",
)
case(
    "depthwise_conv2d conv2d_transpose depthwise_conv2d_transpose",
    _depthwise | {"Input": f(1, 5, 6, 4)},
    groups=4,
    data_format="NHWC",
    out="Output",
)
refused("conv2d", _depthwise, "activation swish", groups=4, fuse_activation="swish")
_fused = {"Input": IMAGE, "Filter": np.eye(4, dtype="f")[..., None, None], "Bias": M[0]}
case(
    "conv2d depthwise_conv2d conv2d_transpose depthwise_conv2d_transpose",
    _fused,
    fuse_activation="relu",
    out="Output",
    gives=np.maximum(IMAGE + M[0, :, None, None], 0),
)
case(
    "conv3d conv3d_transpose",
    {"Input": VOLUME, "Filter": f(2, 2, 2, 2, 2) / 9},
    *each(strides=[2, 1, 1], paddings=[1, 0, 1], dilations=[1, 2, 1], padding_algorithm="SAME"),
    out="Output",
)
_grouped = {"Input": f(1, 2, 3, 4, 2), "Filter": f(2, 1, 2, 2, 2) / 9}
case("conv3d conv3d_transpose", _grouped, *each(data_format="NDHWC"), groups=2, out="Output")
case("conv3d_transpose", _grouped, groups=2, data_format="NHWC", out="Output")
case(
    "conv3d_transpose",
    _grouped,
    *each(output_padding=[1, 0, 1], output_size=[7, 8, 5]),
    strides=[2, 2, 2],
    out="Output",
)
_deformed = {"Input": IMAGE, "Offset": f(2, 8, 6, 5), "Filter": f(2, 4, 2, 2) / 9}
case("deformable_conv", _deformed | {"Mask": unit(2, 4, 6, 5)}, *each(im2col_step=1), out="Output")
case("deformable_conv_v1", _deformed, *each(im2col_step=1), out="Output")
_deformed = {"Input": IMAGE, "Offset": f(2, 16, 4, 4), "Filter": f(2, 2, 2, 2) / 9}
_spread = {"strides": [2, 1], "paddings": [1, 0], "dilations": [1, 2], "groups": 2}
_spread |= {"deformable_groups": 2, "out": "Output"}
case("deformable_conv", _deformed | {"Mask": unit(2, 8, 4, 4)}, **_spread)
case("deformable_conv_v1", _deformed, **_spread)
_single = {"Input": IMAGE[:1], "Offset": f(1, 8, 6, 5), "Filter": f(2, 4, 2, 2) / 9}
case("deformable_conv", _single | {"Mask": unit(1, 4, 6, 5)}, im2col_step=2, out="Output")
case("deformable_conv_v1", _single, im2col_step=2, out="Output")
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
        *each(paddings=[1, 1, 0], adaptive=True, ceil_mode=True, global_pooling=True),
        *each(padding_algorithm="SAME", data_format="NDHWC"),
        {"paddings": [1, 1, 0], "exclusive": False},
        pooling_type=_kind,
        ksize=[2, 2, 2],
        strides=[2, 2, 2],
    )
    case("pool3d", VOLUME, pooling_type=_kind, ksize=[1, 2, 3])
    case("pool2d", IMAGE, pooling_type=_kind, ksize=i32(2, 3))
case(
    "max_pool2d_with_index",
    IMAGE,
    *each(strides=[2, 2], adaptive=True, paddings=[1, 0], global_pooling=True),
    {"strides": [2, 2], "ceil_mode": True},
    ksize=[2, 2],
    out="Out Mask",
)
case(
    "max_pool3d_with_index",
    VOLUME,
    *each(adaptive=True, paddings=[1, 0, 1], global_pooling=True),
    {"strides": [2, 2, 2], "ceil_mode": True},
    ksize=[2, 2, 2],
    out="Out Mask",
)
_affine = {"X": f(2, 4, 3, 4), "Scale": f(4), "Bias": f(4)}
_statistics = _affine | {"Mean": f(4), "Variance": unit(4)}
_NORMED = "Y _SavedMean _SavedVariance _ReserveSpace"
case(
    "batch_norm",
    _statistics,
    *each(epsilon=0.001, data_layout="NHWC", momentum=0.5, trainable_statistics=True),
    is_test=True,
    out=_NORMED,
)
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
case(
    "sync_batch_norm",
    _plain | {"X": CUBE},
    *each(momentum=0.5, trainable_statistics=True),
    use_global_stats=True,
    data_layout="NHWC",
    out="Y",
    gives=(CUBE - M[2]) / np.float32(3 + 1e-5) ** 0.5 * M[0] + M[1],
)
case("affine_channel", _affine, *each(data_layout="NHWC"), {"data_layout": "NCHW"})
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
case("spectral_norm", {"Weight": M, "U": f(3), "V": f(4)}, *each(power_iters=2, eps=0.5))
case("spectral_norm", {"Weight": M, "U": f(4), "V": f(3)}, dim=1)
case("dropout", {"X": M, "Seed": i32(1)}, dropout_prob=0.0, out="Out _Mask")
case("dropout", M, dropout_prob=f32(0.25), is_test=True, out="Out _Mask")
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
    {"padding_mode": "reflection"},
    out="Output",
)
case(
    "affine_grid",
    {"Theta": f(2, 2, 3)},
    *each(align_corners=False),
    output_shape=[2, 1, 3, 4],
    out="Output",
)
case("affine_grid", {"Theta": f(2, 2, 3), "OutputShape": i32(2, 1, 3, 4)}, out="Output")
case("shuffle_channel", IMAGE, *each(group=2))
case("channel_shuffle", IMAGE, *each(data_format="NHWC"), groups=2)
case("pixel_shuffle", IMAGE, *each(upscale_factor=2))
case("pixel_shuffle", f(1, 2, 3, 8), upscale_factor=2, data_format="NHWC")
case(
    "pixel_unshuffle",
    f(1, 2, 4, 4),
    *each(downscale_factor=2),
    {"downscale_factor": 2, "data_format": "NHWC"},
)
case("temporal_shift", IMAGE, *each(shift_ratio=0.4, data_format="NHWC", seg_num=1), seg_num=2)
_patches = {
    "kernel_sizes": [2, 2],
    "strides": [1, 1],
    "paddings": [0, 0, 0, 0],
    "dilations": [1, 1],
}
case("unfold", IMAGE, out="Y", **_patches)
case("fold", f(1, 4, 4), output_sizes=[3, 3], out="Y", **_patches)
_patches = {
    "kernel_sizes": [2, 3],
    "strides": [2, 1],
    "paddings": [1, 0, 1, 0],
    "dilations": [1, 2],
}
case("unfold", IMAGE, out="Y", **_patches)
case("fold", f(1, 6, 6), output_sizes=[4, 6], out="Y", **_patches)
case(
    "pad",
    M,
    *each(pad_value=2.0, paddings=[0, 1, 1, 0]),
    {"pad_value": f32(3)},
    paddings=[1, 0, 0, 2],
)
case(
    "pad3d",
    VOLUME,
    *each(mode="reflect", value=2.0, data_format="NDHWC"),
    {"mode": "replicate"},
    {"mode": "circular"},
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
_layers = [f(100, width) / 20 for width in (10, 100, 100, 100)] + [f(100) for _ in range(4)]
_cell = {"Input": f(2, 1, 10), "PreState": [f(2, 1, 100)], "WeightList": _layers}
_STEPPED = "Out _DropoutState _Reserve State"
case(
    "rnn",
    _cell,
    *each(mode="RNN_RELU", dropout_prob=0.5, seed=1),
    num_layers=2,
    is_test=True,
    out=_STEPPED,
)
case("rnn", _cell, num_layers=2, out=_STEPPED)
