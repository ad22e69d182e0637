"""Single legacy ops with their inputs. An optional attribute is in one case, and not in another."""

from dataclasses import dataclass

import numpy as np

from tests.support.legacy import Typed, longs

BY_EXECUTOR, BY_NUMPY = [], []
_rng = np.random.default_rng(0)


@dataclass
class Case:
    type: str
    inputs: dict
    outputs: dict  # how many variables each slot has; one that starts with _ is not fetched
    attrs: dict
    declared: tuple
    dtype: str
    expected: np.ndarray | None


def case(types, inputs, *variants, out="Out", declared=(), dtype_out="float32", gives=None, **attrs):
    """One case with `attrs`, and one more for each dictionary of further attributes."""
    inputs = inputs if isinstance(inputs, dict) else {"X": inputs}
    slots = {slot: out.split().count(slot) for slot in out.split()}
    for type in types.split():
        for more in ({}, *variants):
            made = Case(type, inputs, slots, attrs | more, declared, dtype_out, gives)
            (BY_EXECUTOR if gives is None else BY_NUMPY).append(made)


def each(**attrs):
    return [{name: value} for name, value in attrs.items()]


def f(*shape):
    return _rng.standard_normal(shape, np.float32) * 2


def unit(*shape):
    return _rng.uniform(0.1, 0.9, shape).astype(np.float32)


def ids(end, *shape):
    return _rng.integers(0, end, shape)


def i32(*values):
    return np.array(values, np.int32)


def i64(*values):
    return np.array(values, np.int64)


def f32(*values):
    return np.array(values, np.float32)


def ones(*values):
    return [i32(value) for value in values]


def xy(x, y):
    return {"X": x, "Y": y}


M, CUBE, IMAGE, VOLUME = f(3, 4), f(2, 3, 4), f(2, 4, 7, 6), f(1, 2, 4, 5, 4)
WIDE, FLAGS, COUNTS = M * 10, CUBE > 0, ids(9, 3, 4) + 1

# Elementwise
case("abs acos asin asinh atan atanh ceil cos cosh erf erfinv exp expm1 floor lgamma log", unit(5))
case("log10 log1p log2 reciprocal rsqrt sign sin sinh sqrt square tan tanh trunc", unit(5) * 1.5)
case("acosh", unit(5) + 1)
case("logit", f32(0, 0.3, 0.9), *each(eps=0.2))
case("angle conj imag real as_real", (M + 1j * f(3, 4)).astype(np.complex64))
case("as_complex", f(3, 2))
case("isfinite_v2 isinf_v2 isnan_v2 is_empty", f32(1, np.inf, np.nan))
case("bitwise_not logical_not", FLAGS)
case("bitwise_and bitwise_or bitwise_xor logical_and logical_or logical_xor", xy(FLAGS, M > 0))
case("atan2", {"X1": M, "X2": f(3, 4)})
case("complex equal_all elementwise_fmax elementwise_fmin", xy(M, f(3, 4)))
case("increment", f32(3), *each(step=2.5))
case("lerp", xy(M, f(3, 4)) | {"Weight": unit(4)})
case("where", xy(M, f(3, 4)) | {"Condition": M > 1})
ARITHMETIC = " ".join(f"elementwise_{n}" for n in ("add", "sub", "mul", "div", "max", "min", "pow"))
for _types in (ARITHMETIC, "equal not_equal less_than less_equal greater_than greater_equal"):
    case(_types, xy(unit(3, 3, 3), unit(3)), {"axis": 0}, {"axis": 1})
    case(_types, xy(unit(3, 3), unit(3, 3, 3)), {"axis": 0})
case("elementwise_mod elementwise_floordiv", xy(ids(50, 3, 3), ids(5, 3) + 1), {"axis": 0})
case("scale", M, *each(scale=3.0, bias=2.0), {"scale": 3.0, "bias": 2.0, "bias_after_scale": False})
case("scale", {"X": M, "ScaleTensor": f32(4)}, scale=-1.0)
case("scale", COUNTS, scale=2.0, bias=1.0)
case("clip", M, min=-1.0, max=0.5)
case("clip", {"X": M, "Min": f32(0), "Max": f32(1)}, min=-9.0, max=9.0)
case("pow", unit(4), *each(factor=2.5))
case("pow", {"X": unit(4), "FactorTensor": f32(3)})
case("cast", WIDE, *each(out_dtype=0), in_dtype=5, out_dtype=2)
case("sum", {"X": [M, f(3, 4), f(3, 4)]})
case("assign share_data", M)
case("memcpy memcpy_d2h memcpy_h2d", M, dst_place_type=0, gives=M)
case("print", {"In": M}, gives=M)
_halves = f32(-2.5, -0.5, 0.49999997, 0.5, 1.5, 2.5, 2.6, 8388609)
case("round", _halves, gives=f32(-3, -1, 0, 1, 2, 3, 3, 8388609))
case("round", M, decimals=1)

# Activations
case("logsigmoid relu sigmoid silu softsign tanh_shrink hard_swish swish relu6", WIDE / 3)
case("celu elu leaky_relu", M, *each(alpha=0.3))
case("gelu", M, *each(approximate=True))
case("log_softmax softmax", CUBE, *each(axis=1))
case("maxout", IMAGE, *each(axis=3), groups=2)
case("selu", M, *each(scale=1.5, alpha=0.4))
case("softplus", M, *each(beta=2.0, threshold=1.0))
case("stanh", M, *each(scale_a=0.3, scale_b=2.0))
case("thresholded_relu hard_shrink mish", M, *each(threshold=0.1))
case("softshrink", M, {"lambda": 1.5})
case("brelu", WIDE, *each(t_min=-1.0, t_max=3.0))
case("hard_sigmoid", M, *each(slope=1 / 6, offset=0.3))
case("prelu", {"X": IMAGE, "Alpha": f(1)})
case("prelu", {"X": IMAGE, "Alpha": f(4)}, mode="channel")
case("prelu", {"X": IMAGE, "Alpha": f(6)}, mode="channel", data_format="NHWC")
case("hard_swish", M, offset=1.0, threshold=2.0, scale=4.0, gives=M * np.clip(M + 1, 0, 2) / 4)
case("swish", M, beta=2.0, gives=M / (1 + np.exp(-2 * M)))
case("relu6", M, threshold=1.0, gives=np.clip(M, 0, 1))

# Products and reductions
_square = xy(f(2, 4, 4), f(4, 4))
case("matmul_v2", _square, *each(trans_x=True, trans_y=True))
case("matmul", _square, *each(transpose_X=True, transpose_Y=True, alpha=0.5))
case("matmul matmul_v2", xy(M[0], M[1]), declared=(1,), gives=f32(M[0] @ M[1]))
case("mul", xy(CUBE, f(12, 5)))
case("mul", xy(CUBE, f(2, 2, 5, 2)), x_num_col_dims=2, y_num_col_dims=2)
case("fc", {"Input": CUBE, "W": f(12, 5)})
case("fc", {"Input": CUBE, "W": f(4, 5), "Bias": f(5)}, *each(activation_type="relu"), in_num_col_dims=2)
case("bmm", xy(CUBE, f(2, 4, 2)))
case("dot kron", xy(M, f(3, 4)))
case("dist", xy(M, f(3, 4)), *each(p=1.0))
case("addmm", xy(M, f(4, 2)) | {"Input": f(3, 2)}, *each(Alpha=2.0, Beta=3.0))
case("einsum", {"Operands": [M, M]}, equation="ij,kj->ik", out="Out _InnerCache _InnerCache _XShape _XShape")
case("inverse", {"Input": f(3, 3)}, out="Output")
case("mv", {"X": M, "Vec": f(4)})
_reductions = [*each(keep_dim=True, reduce_all=True), {"dim": [1, -1]}, {"dim": []}]
case("reduce_sum reduce_mean reduce_max reduce_min reduce_prod", CUBE / 2, *_reductions)
case("reduce_amax reduce_amin", CUBE, *_reductions[2:], {"keep_dim": True})
case("reduce_all reduce_any", FLAGS, *_reductions)
case("reduce_sum", FLAGS, *each(out_dtype=5), in_dtype=0, dtype_out="int64")
case("reduce_sum", i32(1, 2), reduce_all=True, declared=(1,), dtype_out="int32", gives=i32(3))
case("mean", M)
case("mean", M, declared=(1,), gives=f32(M.mean()))
case("arg_max arg_min", CUBE, *each(keepdims=True, flatten=True, dtype=2), axis=Typed("i64", 1))
case("arg_max", M, axis=Typed("i64", -1), dtype=-1, gives=M.argmax(-1))
case("cumsum", CUBE, *each(axis=1, flatten=True, exclusive=True, reverse=True))
case("cumprod", M, dim=1)
case("logsumexp", CUBE, *each(keepdim=True, reduce_all=True), axis=[1])
case("p_norm", CUBE, *each(porder=1.0, axis=1, keepdim=True, asvector=True))
case("norm", CUBE, *each(epsilon=0.5), axis=1, out="Out _Norm")
case("top_k", CUBE, *each(k=2), out="Out Indices")
case("top_k_v2", CUBE, *each(k=2, axis=1, largest=False), out="Out Indices")
case("top_k top_k_v2", {"X": CUBE, "K": i32(3)}, out="Out Indices")
case("argsort", CUBE, *each(axis=1, descending=True), out="Out Indices")
case("kthvalue", CUBE, *each(k=2, axis=1, keepdim=True), out="Out Indices")
case("searchsorted", {"SortedSequence": f32(1, 2, 3), "Values": f32(2, 0)}, *each(right=True, out_int32=True))

# Making tensors
case("fill_constant", {}, *each(value=2.5, dtype=3, str_value="inf"), shape=longs(2, 3))
case("fill_constant", {}, shape=longs(1), dtype=3, value=16777216.0, str_value="16777217", gives=i64(16777217))
case("fill_constant", {}, shape=longs(1), str_value="nan", gives=f32(np.nan))
case("fill_constant", {"ShapeTensor": i32(2, 1)}, value=2.0, shape=longs(9))
case("fill_constant", {"ShapeTensorList": [i32(2), i64(3)], "ValueTensor": f32(7)}, shape=longs(-1, -1))
_like = each(input_dim_idx=1, output_dim_idx=1, dtype=3, value=2.0, str_value="3")
case("fill_constant_batch_size_like", {"Input": M}, *_like, shape=[5, 2])
case("fill_any_like", COUNTS, *each(value=2.0, dtype=5))
case("fill_zeros_like", M, gives=M * 0)
case("empty", {}, shape=longs(2), gives=f32(0, 0))
case("assign_value", {}, shape=[2], dtype=5, values=Typed("scalars", [1.5, 2]))
case("assign_value", {}, shape=[2], dtype=5, fp32_values=[1.5, 2.0], int32_values=[], gives=f32(1.5, 2))
case("assign_value", {}, shape=[1, 2], dtype=3, int64_values=longs(2**40 + 1, 2), gives=i64([2**40 + 1, 2]))
case("range", {"Start": i64(1), "End": i64(9), "Step": i64(3)})
case("range", {"Start": f32(1), "End": f32(2), "Step": f32(0.25)})
case("linspace", {"Start": f32(1), "Stop": f32(2), "Num": i32(5)}, dtype=5)
case("eye", {}, *each(num_columns=Typed("i64", 2), dtype=3), num_rows=Typed("i64", 3))
case("one_hot_v2", COUNTS, depth=11)
case("one_hot_v2", {"X": COUNTS, "depth_tensor": i32(12)})
case("one_hot", i64([2], [0]), depth=3, gives=f32([0, 0, 1], [1, 0, 0]))
case("sequence_mask", i64(1, 3), *each(maxlen=5), out_dtype=3, out="Y")

# Shapes
_SHAPED = "Out _XShape"
case("reshape2", CUBE, shape=[0, -1], out=_SHAPED)
case("reshape2", {"X": CUBE, "Shape": i32(4, 6)}, shape=[-1], out=_SHAPED)
case("reshape2", {"X": CUBE, "Shape": i32(4, 6), "ShapeTensor": ones(0, 12)}, shape=[-1, -1], out=_SHAPED)
case("reshape", CUBE, shape=[-1, 4], gives=CUBE.reshape(-1, 4))
case("transpose2", CUBE, axis=[2, 0, 1], out=_SHAPED)
case("transpose", M, axis=[1, 0], gives=M.T)
case("squeeze2", f(1, 5, 1), {"axes": [-1]}, {"axes": [0, 1]}, out=_SHAPED)
case("squeeze", M[None], axes=[0], gives=M)
case("unsqueeze2", M, axes=[0, -1], out=_SHAPED)
case("unsqueeze", M, axes=[0], gives=M[None])
case("flatten_contiguous_range", IMAGE, start_axis=1, stop_axis=-2, out=_SHAPED)
case("flatten2", IMAGE, {"axis": 0}, {"axis": 2}, out=_SHAPED)
case("flatten", CUBE, axis=2, gives=CUBE.reshape(6, 4))
case("expand_v2", f(3, 1), shape=[2, -1, 4])
case("expand_v2", {"X": f(3, 1), "Shape": i32(3, 2)})
case("expand_v2", {"X": f(3, 1), "expand_shapes_tensor": ones(3, 2)}, shape=[-1, -1])
case("expand_as_v2", f(3, 1), target_shape=[2, 3, 4])
case("expand_as_v2", xy(f(3, 1), CUBE), target_shape=[2, 3, 4])
case("expand_as", {"X": M, "target_tensor": f(6, 4)}, gives=np.tile(M, (2, 1)))
case("expand", M, expand_times=[2, 3])
case("expand", {"X": M, "ExpandTimes": i32(1, 2)})
case("tile", M, repeat_times=[2, 1, 2])
case("tile", {"X": M, "RepeatTimes": i32(1, 2)})
case("tile", {"X": M, "repeat_times_tensor": ones(2, 1)}, repeat_times=[-1, -1])
case("expand", {"X": M, "expand_times_tensor": ones(2, 1)}, expand_times=[-1, -1])
case("roll", M, *each(axis=longs(1)), shifts=longs(1))
case("flip reverse", CUBE, axis=[0, 2])
case("tril_triu", M, *each(lower=True, diagonal=1))
case("repeat_interleave", M, *each(dim=1), Repeats=2)
case("repeat_interleave", {"X": M, "RepeatsTensor": i32(1, 0, 2)})
case("shape size", {"Input": CUBE})
case("diag_v2", f(3), *each(offset=1, padding_value=2.0))
case("diagonal trace", {"Input": CUBE}, *each(offset=1, axis1=2, axis2=2))
case("broadcast_tensors", {"X": [f(3, 1), f(4)]}, out="Out Out")
case("meshgrid", {"X": [f(3), f(4)]}, out="Out Out")

# Slicing and joining
_in = {"Input": CUBE}
case("slice", _in, *each(decrease_axis=[1], infer_flags=[1, 1]), axes=[1, 2], starts=[1, -3], ends=[2, 99])
case("slice", _in | {"StartsTensor": i32(1, 0), "EndsTensorList": ones(3, 2)}, axes=[1, 2], ends=[-1, -1], infer_flags=[-1, -1])
case("slice", _in | {"StartsTensorList": ones(1), "EndsTensor": i64(3)}, axes=[2], starts=[-1], infer_flags=[-1])
case("slice", {"Input": M[0]}, axes=[0], starts=[1], ends=[2], decrease_axis=[0], declared=(1,), gives=M[0, 1:2])
_strided = {"axes": [1, 2], "starts": [1, 3], "ends": [2, 0], "strides": [1, -2], "infer_flags": [1, 1]}
case("strided_slice", _in, *each(decrease_axis=[1]), **_strided)
case("strided_slice", _in | {"StartsTensorList": ones(0, 2), "StridesTensor": i32(2, -1)}, **_strided)
_region = {"axes": longs(1), "starts": longs(1), "ends": longs(2), "steps": longs(1)}
case("set_value", _in, shape=longs(1), fp32_values=[7.0], **_region)
case("set_value", _in | {"ValueTensor": f(2, 4)}, decrease_axes=longs(1), **_region)
case("set_value", _in | {"ValueTensor": f(4), "StartsTensorList": [i64(0)]}, *each(none_axes=longs(0)), **_region)
case("set_value", {"Input": f32(1, 2, 3)}, shape=longs(1), values=Typed("scalars", [7]), **_region | {"axes": longs(0)}, gives=f32(1, 7, 3))
case("gather", {"X": CUBE, "Index": i64(1, 0, 1)}, *each(axis=2))
case("gather", {"X": CUBE, "Index": i64([1], [0]), "Axis": i32(1)})
case("gather_nd index_sample", {"X": M, "Index": ids(3, 3, 2)})
case("gather_tree", {"Ids": ids(9, 3, 2, 2), "Parents": ids(2, 3, 2, 2)})
case("index_select", {"X": M, "Index": i64(2, 0)}, *each(dim=1))
case("masked_select", {"X": CUBE, "Mask": FLAGS}, out="Y")
_along = {"Input": M, "Index": ids(4, 3, 1)}
case("take_along_axis", _along, Axis=1, out="Result")
case("put_along_axis", _along | {"Value": f(3, 1)}, *each(Reduce="add"), Axis=1, out="Result")
case("scatter", {"X": M, "Ids": i64(2, 0), "Updates": f(2, 4)}, *each(overwrite=False))
case("scatter_nd_add", {"X": M, "Index": i64([2], [2]), "Updates": f(2, 4)})
case("where_index", {"Condition": FLAGS})
case("concat", {"X": [M, f(3, 4)]}, *each(axis=-1))
case("concat", {"X": [M, f(3, 4)], "AxisTensor": i32(1)})
case("stack", {"X": [M, f(3, 4)]}, *each(axis=-1), out="Y")
case("unstack", f(2, 2), *each(axis=1), num=2, out="Y Y")
case("unbind", f(2, 2), *each(axis=1), out="Out Out")
case("split", CUBE, *each(axis=2), num=2, out="Out Out")
case("split", CUBE, sections=[1, -1], axis=1, out="Out Out")
case("split", {"X": CUBE, "SectionsTensorList": ones(1, 3)}, sections=[-1, -1], axis=2, out="Out Out")
case("split", {"X": CUBE, "AxisTensor": i32(2)}, num=2, out="Out Out")

# Layers
_windows = each(strides=[2, 1], paddings=[1, 2], padding_algorithm="SAME", data_format="AnyLayout")
_filters = [*_windows, {"dilations": [2, 1]}]
case("conv2d", {"Input": IMAGE, "Filter": f(2, 4, 3, 3) / 9}, *_filters, {"paddings": [0, 1, 2, 0]}, out="Output")
case("conv2d", {"Input": IMAGE, "Filter": f(2, 3, 3, 3) / 9}, groups=2, data_format="NHWC", out="Output")
_depthwise = {"Input": IMAGE, "Filter": f(4, 1, 3, 3) / 9}
case("depthwise_conv2d conv2d_transpose depthwise_conv2d_transpose", _depthwise, *_filters, groups=4, out="Output")
case("conv2d_transpose", _depthwise, *each(output_padding=[1, 0], output_size=[16, 13]), strides=[2, 2], out="Output")
_fused = {"Input": IMAGE, "Filter": np.eye(4, dtype="f")[..., None, None], "Bias": M[0]}
case("conv2d", _fused, fuse_activation="relu", out="Output", gives=np.maximum(IMAGE + M[0, :, None, None], 0))
case("conv3d conv3d_transpose", {"Input": VOLUME, "Filter": f(2, 2, 2, 2, 2) / 9}, *each(strides=[2, 1, 1], paddings=[1, 0, 1]), out="Output")
_deformed = {"Input": IMAGE, "Offset": f(2, 8, 6, 5), "Filter": f(2, 4, 2, 2) / 9}
case("deformable_conv", _deformed | {"Mask": unit(2, 4, 6, 5)}, *each(im2col_step=1), out="Output")
case("deformable_conv_v1", _deformed, im2col_step=1, out="Output")
_pools = each(ceil_mode=True, adaptive=True, global_pooling=True, data_format="NHWC")
for _kind in ("max", "avg"):
    case("pool2d", IMAGE, *_windows, pooling_type=_kind, ksize=[3, 3])
    case("pool2d", IMAGE, *_pools, {"exclusive": False}, pooling_type=_kind, ksize=[3, 3], strides=[2, 2], paddings=[1, 1])
    case("pool3d", VOLUME, *each(paddings=[1, 1, 0], adaptive=True), pooling_type=_kind, ksize=[2, 2, 2])
case("max_pool2d_with_index", IMAGE, *each(strides=[2, 2], adaptive=True), ksize=[2, 2], out="Out Mask")
case("max_pool3d_with_index", VOLUME, ksize=[2, 2, 2], out="Out Mask")
_affine = {"X": f(2, 4, 3, 4), "Scale": f(4), "Bias": f(4)}
_statistics = _affine | {"Mean": f(4), "Variance": unit(4)}
_NORMED = "Y _SavedMean _SavedVariance _ReserveSpace"
case("batch_norm", _statistics, *each(epsilon=0.001, data_layout="NHWC"), is_test=True, out=_NORMED)
case("batch_norm", _statistics, *each(use_global_stats=True), out=_NORMED)
_plain = {"X": M, "Scale": M[0], "Bias": M[1], "Mean": M[2], "Variance": f32(3, 3, 3, 3)}
case("sync_batch_norm", _plain, is_test=True, epsilon=1.0, out="Y", gives=(M - M[2]) / 2 * M[0] + M[1])
case("affine_channel", _affine, {"data_layout": "NHWC"}, data_layout="NCHW")
case("group_norm", _affine, *each(epsilon=0.001, data_layout="NHWC"), groups=2, out="Y _Mean _Variance")
case("instance_norm", _affine, *each(epsilon=0.001), out="Y _SavedMean _SavedVariance")
case("layer_norm", CUBE / 9, *each(epsilon=0.001), out="Y _Mean _Variance")
case("layer_norm", _affine, begin_norm_axis=3, out="Y _Mean _Variance")
case("spectral_norm", {"Weight": M, "U": f(3), "V": f(4)}, *each(power_iters=2))
case("dropout", M, *each(dropout_prob=0.2, dropout_implementation="upscale_in_train"), is_test=True, out="Out _Mask")
case("lookup_table_v2", {"Ids": i64([0, 2], [1, 2]), "W": M}, *each(padding_idx=Typed("i64", 2)))
case("lookup_table", {"Ids": i64([0], [2]), "W": M}, *each(padding_idx=Typed("i64", 2)))
case("grid_sampler", {"X": IMAGE, "Grid": f(2, 3, 3, 2) / 2}, *each(mode="nearest", padding_mode="border", align_corners=False), out="Output")
case("affine_grid", {"Theta": f(2, 2, 3)}, *each(align_corners=False), output_shape=[2, 1, 3, 4], out="Output")
case("shuffle_channel", IMAGE, *each(group=2))
case("channel_shuffle", IMAGE, *each(data_format="NHWC"), groups=2)
case("pixel_shuffle", IMAGE, *each(upscale_factor=2))
case("pixel_unshuffle", f(1, 2, 4, 4), *each(downscale_factor=2))
case("temporal_shift", IMAGE, *each(shift_ratio=0.4), seg_num=2)
_patches = {"kernel_sizes": [2, 2], "strides": [1, 1], "paddings": [0, 0, 0, 0], "dilations": [1, 1]}
case("unfold", IMAGE, out="Y", **_patches)
case("fold", f(1, 4, 4), output_sizes=[3, 3], out="Y", **_patches)
case("pad", M, *each(pad_value=2.0), paddings=[1, 0, 0, 2])
case("pad3d", VOLUME, *each(mode="reflect", value=2.0, data_format="NDHWC"), paddings=[1, 2, 0, 1, 1, 0])
case("pad3d", {"X": VOLUME, "Paddings": i32(1, 2, 0, 1, 1, 0)}, paddings=[])
_padding = [(0, 0), (0, 0), (1, 2), (0, 3)]
case("pad2d", IMAGE, paddings=[1, 2, 0, 3], pad_value=2.0, gives=np.pad(IMAGE, _padding, constant_values=2))
case("pad2d", {"X": IMAGE, "Paddings": i32(1, 2, 0, 3)}, mode="edge", gives=np.pad(IMAGE, _padding, "edge"))
case("pad2d", IMAGE, paddings=[1, 2, 0, 3], mode="reflect", data_format="NHWC", gives=np.pad(IMAGE, [*_padding[1:], (0, 0)], "reflect"))
for _mode, _rows, _states in (("LSTM", 12, 2), ("GRU", 9, 1)):
    _weights = [f(_rows, width) / 4 for width in (4, 3, 4, 3)] + [f(_rows) for _ in range(4)]
    _cell = {"Input": CUBE, "PreState": [f(2, 3, 3)] * _states, "WeightList": _weights}
    for _more in ({}, {"SequenceLength": i32(2, 1, 2)}):
        case("rnn", _cell | _more, mode=_mode, is_bidirec=True, input_size=4, hidden_size=3, is_test=True, out="Out _DropoutState _Reserve" + " State" * _states)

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
case("trilinear_interp", f32([[[[0, 2]]]]), out_d=1, out_h=1, out_w=3, interp_method="trilinear", gives=f32([[[[0, 1, 2]]]]))

# Detection and decoding
_corner = unit(2, 8, 2) * 10
BOXES = np.concatenate([_corner, _corner + unit(2, 8, 2) * 30], -1)
_found, _limits = {"BBoxes": BOXES, "Scores": unit(2, 3, 8)}, {"score_threshold": 0.3, "nms_top_k": 6, "keep_top_k": 9}
_nms = each(nms_threshold=0.6, normalized=False, background_label=-1, nms_eta=0.5)
case("multiclass_nms", _found, *_nms, **_limits)
case("multiclass_nms3", _found, *_nms, **_limits, out="Out Index NmsRoisNum")
_one_box = {"BBoxes": f32([[0, 0, 1, 1]]), "Scores": f32([[0.1], [0.5]])}
case("multiclass_nms2", _one_box, **_limits, out="Out _Index", gives=f32([1, 0.5, 0, 0, 1, 1]))
case("matrix_nms", _found, *each(post_threshold=0.4, use_gaussian=True, background_label=-1, normalized=False), **_limits, out="Out Index RoisNum")
case("nms", {"Boxes": BOXES[0]}, *each(iou_threshold=0.3), out="KeepBoxesIdxs")
_yolo = each(conf_thresh=0.5, downsample_ratio=8, clip_bbox=False, scale_x_y=1.2)
case("yolo_box", {"X": f(1, 14, 3, 3), "ImgSize": i32([9, 8])}, *_yolo, anchors=[4, 5, 9, 7], class_num=2, out="Boxes Scores")
_priors = each(max_sizes=[5.0], flip=False, clip=False, step_w=2.0, offset=0.2, min_max_aspect_ratios_order=True)
case("prior_box", {"Input": f(1, 1, 2, 2), "Image": IMAGE}, *_priors, min_sizes=[3.0], aspect_ratios=[2.0], variances=[0.1] * 4, out="Boxes Variances")
case("box_coder", {"PriorBox": BOXES[0], "TargetBox": BOXES[1]}, *each(box_normalized=False, variance=[0.5] * 4), out="OutputBox")
case("box_coder", {"PriorBox": BOXES[0], "PriorBoxVar": unit(8, 4), "TargetBox": unit(2, 8, 4)}, code_type="decode_center_size", out="OutputBox")
_rois = {"X": IMAGE, "ROIs": BOXES[0] / 6, "RoisNum": i32(5, 3)}
case("roi_align", _rois, *each(pooled_height=2, pooled_width=3, spatial_scale=0.5, sampling_ratio=1, aligned=True))
case("roi_pool", _rois, *each(pooled_height=2, spatial_scale=0.5), out="Out _Argmax")
_anchors = {"Anchors": BOXES[0].reshape(2, 2, 2, 4), "Variances": unit(2, 2, 2, 4), "ImShape": f32([40, 40])}
case("generate_proposals_v2", _anchors | {"Scores": unit(1, 2, 2, 2), "BboxDeltas": unit(1, 8, 2, 2)}, *each(pixel_offset=False), pre_nms_topN=6, post_nms_topN=4, nms_thresh=0.7, min_size=1.0, eta=1.0, out="RpnRois RpnRoiProbs RpnRoisNum")
case("distribute_fpn_proposals", {"FpnRois": BOXES[0], "RoisNum": i32(8)}, min_level=2, max_level=3, refer_level=3, refer_scale=14, out="MultiFpnRois MultiFpnRois RestoreIndex MultiLevelRoIsNum MultiLevelRoIsNum")
case("viterbi_decode", {"Input": CUBE, "Transition": f(4, 4), "Length": i64(3, 2)}, *each(include_bos_eos_tag=False), out="Scores Path")

# Quantization
_steps = np.arange(-260, 260, dtype=np.float32).reshape(2, 4, 65) / 2  # every half, and past both ends
_linear = {"X": _steps, "Scale": f32(127), "ZeroPoint": f32(0)}
case("quantize_linear dequantize_linear", _linear, *each(round_type=1, only_observer=True), quant_axis=-1, out="Y")
case("quantize_linear dequantize_linear", {"X": f(3, 3), "Scale": unit(3) * 4, "ZeroPoint": f32(0, 0, 0)}, *each(quant_axis=1), out="Y")
_small = {"X": f32(-9, 0.5, 1.5, 9), "Scale": f32(7), "ZeroPoint": f32(0)}
case("quantize_linear", _small, bit_length=4, quant_axis=-1, out="Y", gives=f32(-8, 0, 2, 7))
case("dequantize_linear", _small, bit_length=4, quant_axis=-1, out="Y", gives=_small["X"])
_rounding = each(round_type=0, bit_length=4)
_stored = "fake_quantize_dequantize_moving_average_abs_max fake_quantize_moving_average_abs_max fake_quantize_range_abs_max"
case(_stored, {"X": _steps, "InScale": f32(127)}, *_rounding, is_test=True, out="Out _OutScale")
case("fake_quantize_abs_max fake_quantize_dequantize_abs_max", CUBE, *_rounding, out="Out OutScale")
_channels = "fake_channel_wise_quantize_abs_max fake_channel_wise_quantize_dequantize_abs_max"
case(_channels, CUBE * f32(0, 1)[:, None, None], *_rounding, {"quant_axis": 1}, out="Out OutScale")
case("fake_dequantize_max_abs", {"X": WIDE, "Scale": f32(3)}, max_range=127.0)
case("fake_channel_wise_dequantize_max_abs", {"X": f(3, 3), "Scales": [unit(3)]}, *each(quant_axis=1, quant_bits=[4]))
case("fake_channel_wise_dequantize_max_abs", {"X": CUBE * 999, "Scales": [unit(3), f32(5)]}, quant_bits=[8, 4])
case("moving_average_abs_max_scale", M, is_test=True, out="Out _OutScale")
