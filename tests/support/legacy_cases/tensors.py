"""Arithmetic, and the ops that make and rearrange tensors."""

import numpy as np

from tests.support.legacy import Typed, longs
from tests.support.legacy_cases.common import (
    COUNTS,
    CUBE,
    FLAGS,
    IMAGE,
    WIDE,
    M,
    case,
    each,
    f,
    f32,
    i32,
    i64,
    ids,
    ones,
    refused,
    unit,
    xy,
)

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
case("equal not_equal", xy(ids(2, 3, 3, 3), i64(0, 1, 1)), {"axis": 0}, {"axis": 1})
case("elementwise_mod elementwise_floordiv", xy(ids(50, 3, 3), ids(5, 3) + 1), {"axis": 0})
case("scale", M, *each(scale=3.0, bias=2.0), {"scale": 3.0, "bias": 2.0, "bias_after_scale": False})
case("scale", {"X": M, "ScaleTensor": f32(4)}, scale=-1.0)
case("scale", {"X": M, "BiasTensor": f32(4)}, *each(bias_after_scale=False), scale=2.0)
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
case("thresholded_relu", M, value=2.0)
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
refused("matmul", _square, "several heads", head_number=2)
refused("fc", {"Input": M, "W": M.T}, "padded", padding_weights=True)
refused("fc", {"Input": M, "W": M.T}, "activation tanh", activation_type="tanh")
case("mul", xy(CUBE, f(12, 5)))
case("mul", xy(CUBE, f(2, 2, 5, 2)), x_num_col_dims=2, y_num_col_dims=2)
case("fc", {"Input": CUBE, "W": f(12, 5)})
case(
    "fc",
    {"Input": CUBE, "W": f(4, 5), "Bias": f(5)},
    *each(activation_type="relu"),
    in_num_col_dims=2,
)
case("bmm", xy(CUBE, f(2, 4, 2)))
case("dot kron", xy(M, f(3, 4)))
case("dist", xy(M, f(3, 4)), *each(p=1.0))
case("addmm", xy(M, f(4, 2)) | {"Input": f(3, 2)}, *each(Alpha=2.0, Beta=3.0))
case(
    "einsum",
    {"Operands": [M, M]},
    equation="ij,kj->ik",
    out="Out _InnerCache _InnerCache _XShape _XShape",
)
case("inverse", {"Input": f(3, 3)}, out="Output")
case("mv", {"X": M, "Vec": f(4)})
_reductions = [*each(keep_dim=True, reduce_all=True), {"dim": [1, -1]}, {"dim": []}]
case("reduce_sum reduce_mean reduce_max reduce_min reduce_prod", CUBE / 2, *_reductions)
case("reduce_amax reduce_amin", CUBE, *_reductions[2:], {"keep_dim": True})
case("reduce_amax", CUBE, reduce_all=True, gives=CUBE.max())
case("reduce_amin", CUBE, reduce_all=True, gives=CUBE.min())
case(
    "reduce_sum reduce_mean reduce_max reduce_min reduce_prod",
    CUBE / 2,
    {"dim": ones(2, 0)},
    dim=i64(1, 2),
)
case("reduce_all reduce_any", FLAGS, *_reductions)
case("reduce_sum", FLAGS, *each(out_dtype=5), in_dtype=0, dtype_out="int64")
case("reduce_sum", i32(1, 2), reduce_all=True, declared=(1,), dtype_out="int32", gives=i32(3))
case("mean", M)
case("mean", M, declared=(1,), gives=f32(M.mean()))
case("arg_max arg_min", CUBE, *each(keepdims=True, flatten=True, dtype=2), axis=Typed("i64", 1))
case("arg_max", M, axis=Typed("i64", -1), dtype=-1, gives=M.argmax(-1))
case("cumsum", CUBE, *each(axis=1, flatten=True, exclusive=True, reverse=True))
case("arg_max arg_min cumsum", CUBE, axis=i64(2))
case("cumprod", M, *each(dim=0, exclusive=True, reverse=True), dim=1)
case("logsumexp", CUBE, *each(keepdim=True, reduce_all=True), axis=[1])
case("logsumexp", CUBE)
case("p_norm", CUBE, *each(porder=1.0, axis=1, keepdim=True, asvector=True, epsilon=0.5))
case("norm", CUBE, *each(epsilon=0.5, axis=-1, is_test=True), axis=1, out="Out _Norm")
case("top_k", CUBE, *each(k=2), out="Out Indices")
case("top_k_v2", CUBE, *each(k=2, axis=1, largest=False, sorted=False), out="Out Indices")
case("top_k top_k_v2", {"X": CUBE, "K": i32(3)}, out="Out Indices")
case("argsort", CUBE, *each(axis=1, descending=True, stable=True), out="Out Indices")
case("kthvalue", CUBE, *each(k=2, axis=1, keepdim=True), out="Out Indices")
case(
    "searchsorted",
    {"SortedSequence": f32(1, 2, 3), "Values": f32(2, 0)},
    *each(right=True, out_int32=True),
)

# Making tensors
case("fill_constant", {}, *each(value=2.5, dtype=3, str_value="inf"), shape=longs(2, 3))
case(
    "fill_constant",
    {},
    shape=longs(1),
    dtype=3,
    value=16777216.0,
    str_value="16777217",
    gives=i64(16777217),
)
case("fill_constant", {}, shape=longs(1), str_value="nan", gives=f32(np.nan))
case("fill_constant", {"ShapeTensor": i32(2, 1)}, *each(shape=longs(9)), value=2.0)
case(
    "fill_constant",
    {"ShapeTensorList": [i32(2), i64(3)], "ValueTensor": f32(7)},
    shape=longs(-1, -1),
)
_like = each(input_dim_idx=1, output_dim_idx=1, dtype=3, value=2.0, str_value="3")
case("fill_constant_batch_size_like", {"Input": M}, *_like, shape=[5, 2])
case("fill_any_like", COUNTS, *each(value=2.0, dtype=5))
case("fill_zeros_like", M, gives=M * 0)
case("empty", {}, shape=longs(2), gives=f32(0, 0))
case("empty", {"ShapeTensor": i32(2, 1)}, dtype=2, gives=i32([0], [0]))
case("empty", {"ShapeTensorList": ones(1, 2)}, gives=f32([0, 0]))
case("assign_value", {}, shape=[2], dtype=2, int32_values=[1, -2], gives=i32(1, -2))
case("assign_value", {}, shape=[2], dtype=0, bool_values=[1, 0], gives=i32(1, 0) > 0)
case(
    "assign_value", {}, shape=[1], dtype=6, fp64_values=Typed("f64s", [0.1]), gives=np.array([0.1])
)
case("assign_value", {}, shape=[2], dtype=5, values=Typed("scalars", [1.5, 2]))
case(
    "assign_value",
    {},
    shape=[2],
    dtype=5,
    fp32_values=[1.5, 2.0],
    int32_values=[],
    gives=f32(1.5, 2),
)
case(
    "assign_value",
    {},
    shape=[1, 2],
    dtype=3,
    int64_values=longs(2**40 + 1, 2),
    gives=i64([2**40 + 1, 2]),
)
case("range", {"Start": i64(1), "End": i64(9), "Step": i64(3)})
case("range", {"Start": f32(1), "End": f32(2), "Step": f32(0.25)})
case("linspace", {"Start": f32(1), "Stop": f32(2), "Num": i32(5)}, *each(dtype=6), dtype=5)
case("eye", {}, *each(num_columns=Typed("i64", 2), dtype=3), num_rows=Typed("i64", 3))
case("eye", {}, num_rows=i64(2), num_columns=i64(3))
case("one_hot_v2", COUNTS, *each(dtype=3), depth=11)
refused("one_hot one_hot_v2", COUNTS, "out of range", depth=3, allow_out_of_range=True)
refused("uniform_random", {}, "diagonal", shape=[2, 2], diag_num=2)
case("one_hot_v2", {"X": COUNTS, "depth_tensor": i32(12)})
case("one_hot", i64([2], [0]), depth=3, gives=f32([0, 0, 1], [1, 0, 0]))
case("one_hot", {"X": i64([1]), "depth_tensor": i32(2)}, dtype=3, gives=i64([0, 1]))
case("sequence_mask", i64(1, 3), *each(maxlen=5, out_dtype=5), out_dtype=3, out="Y")
case("sequence_mask", {"X": i64(1, 3), "MaxLenTensor": i32(4)}, out_dtype=3, out="Y")

# Shapes
_SHAPED = "Out _XShape"
case("reshape2", CUBE, shape=[0, -1], out=_SHAPED)
case("reshape2", {"X": CUBE, "Shape": i32(4, 6)}, *each(shape=[-1]), out=_SHAPED)
case("reshape", {"X": CUBE, "Shape": i32(4, 6)}, gives=CUBE.reshape(4, 6))
case("reshape", {"X": CUBE, "ShapeTensor": ones(0, 12)}, gives=CUBE.reshape(2, 12))
case(
    "reshape2",
    {"X": CUBE, "Shape": i32(4, 6), "ShapeTensor": ones(0, 12)},
    shape=[-1, -1],
    out=_SHAPED,
)
case("reshape", CUBE, shape=[-1, 4], gives=CUBE.reshape(-1, 4))
case("transpose2", CUBE, *each(axis=[0, 2, 1]), axis=[2, 0, 1], out=_SHAPED)
case("transpose", M, axis=[1, 0], gives=M.T)
case("squeeze2", f(1, 5, 1), {"axes": [-1]}, {"axes": [0, 1]}, out=_SHAPED)
case("squeeze2", f(0, 1, 6), axes=[1], out=_SHAPED)
refused("squeeze2", f(1, 5, 1), "only at run time", axes=i64(2))
case("squeeze", M[None], *each(axes=[0]), gives=M)
for _axes in ({"AxesTensor": i32(0, 3)}, {"AxesTensorList": ones(0, 3)}):
    case("unsqueeze2", {"X": M} | _axes, *each(axes=[1, 1]), out=_SHAPED)
    case("unsqueeze", {"X": M} | _axes, gives=M[None, ..., None])
case("unsqueeze2", M, axes=[0, -1], out=_SHAPED)
case("unsqueeze", M, axes=[0], gives=M[None])
case(
    "flatten_contiguous_range",
    IMAGE,
    *each(start_axis=0, stop_axis=3),
    start_axis=1,
    stop_axis=-2,
    out=_SHAPED,
)
case("flatten2", IMAGE, {"axis": 0}, {"axis": 2}, out=_SHAPED)
case("flatten", CUBE, axis=2, gives=CUBE.reshape(6, 4))
case("flatten", CUBE, gives=CUBE.reshape(2, 12))
case("expand_v2", f(3, 1), shape=[2, -1, 4])
case("expand_v2", {"X": f(3, 1), "Shape": i32(3, 2)})
case("expand_v2", {"X": f(3, 1), "expand_shapes_tensor": ones(3, 2)}, shape=[-1, -1])
case("expand_as_v2", f(3, 1), target_shape=[2, 3, 4])
case("expand_as_v2", xy(f(3, 1), CUBE), target_shape=[2, 3, 4])
for _slot in ("Y", "target_tensor"):
    case("expand_as_v2", {"X": M, _slot: CUBE}, gives=np.stack([M, M]))
case("expand_as", {"X": M, "target_tensor": f(6, 4)}, gives=np.tile(M, (2, 1)))
case("expand", M, expand_times=[2, 3])
case("expand", {"X": M, "ExpandTimes": i32(1, 2)})
case("tile", M, repeat_times=[2, 1, 2])
case("tile", {"X": M, "RepeatTimes": i32(1, 2)})
case("tile", {"X": M, "repeat_times_tensor": ones(2, 1)}, repeat_times=[-1, -1])
case("expand", {"X": M, "expand_times_tensor": ones(2, 1)}, expand_times=[-1, -1])
case("roll", M, *each(axis=longs(1)), shifts=longs(1))
case("roll", {"X": M, "ShiftsTensor": i64(1, -1)}, axis=longs(0, 1))
case("flip reverse", CUBE, *each(axis=[-2]), axis=[0, 2])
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
case(
    "slice",
    _in,
    *each(decrease_axis=[1], infer_flags=[1, 1]),
    axes=[1, 2],
    starts=[1, -3],
    ends=[2, 99],
)
case(
    "slice",
    _in | {"StartsTensor": i32(1, 0), "EndsTensorList": ones(3, 2)},
    axes=[1, 2],
    ends=[-1, -1],
    infer_flags=[-1, -1],
)
case(
    "slice",
    _in | {"StartsTensorList": ones(1), "EndsTensor": i64(3)},
    axes=[2],
    starts=[-1],
    infer_flags=[-1],
)
case(
    "slice",
    {"Input": M[0]},
    axes=[0],
    starts=[1],
    ends=[2],
    decrease_axis=[0],
    declared=(1,),
    gives=M[0, 1:2],
)
_strided = {
    "axes": [1, 2],
    "starts": [1, 3],
    "ends": [2, 0],
    "strides": [1, -2],
    "infer_flags": [1, 1],
}
case("strided_slice", _in, *each(decrease_axis=[1]), **_strided)
case(
    "strided_slice", _in | {"StartsTensorList": ones(0, 2), "StridesTensor": i32(2, -1)}, **_strided
)
_region = {"axes": longs(1), "starts": longs(1), "ends": longs(2), "steps": longs(1)}
case("set_value", _in, shape=longs(1), fp32_values=[7.0], **_region)
_lists = {"StartsTensorList": ones(0), "EndsTensorList": ones(3), "StepsTensorList": ones(2)}
case("set_value", _in | _lists | {"ValueTensor": f(4)}, axes=longs(1))
case("set_value", _in | {"ValueTensor": f(1)}, **_region | {"ends": longs(-9), "steps": longs(-1)})
case("slice", _in | {"StartsTensor": i32(1), "EndsTensor": i32(3)}, axes=[2], infer_flags=[-1])
case(
    "strided_slice",
    _in | {"StartsTensor": i32(0), "EndsTensor": i32(4), "StridesTensorList": ones(3)},
    axes=[2],
    infer_flags=[-1],
)
case("strided_slice", _in | {"EndsTensorList": ones(3, 1)}, **_strided)
case("set_value", _in | {"ValueTensor": f(2, 4)}, decrease_axes=longs(1), **_region)
case(
    "set_value",
    _in | {"ValueTensor": f(4), "StartsTensorList": [i64(0)]},
    *each(none_axes=longs(0)),
    **_region,
)
case(
    "set_value",
    {"Input": f32(1, 2, 3)},
    shape=longs(1),
    values=Typed("scalars", [7]),
    **_region | {"axes": longs(0)},
    gives=f32(1, 7, 3),
)
case("gather", {"X": CUBE, "Index": i64(1, 0, 1)}, *each(axis=2))
case("gather", {"X": CUBE, "Index": i64([1], [0]), "Axis": i32(1)})
case("gather_nd index_sample", {"X": M, "Index": ids(3, 3, 2)})
case("gather_tree", {"Ids": ids(9, 3, 2, 2), "Parents": ids(2, 3, 2, 2)})
case("index_select", {"X": M, "Index": i64(2, 0)}, *each(dim=1))
case("masked_select", {"X": CUBE, "Mask": FLAGS}, out="Y")
_along = {"Input": M, "Index": ids(4, 3, 1)}
case("take_along_axis", _along, Axis=1, out="Result")
case(
    "put_along_axis",
    _along | {"Value": f(3, 1)},
    *each(Reduce="add"),
    {"Reduce": "add", "Include_self": False},
    Axis=1,
    out="Result",
)
case("scatter", {"X": M, "Ids": i64(2, 0, 2), "Updates": f(3, 4)}, *each(overwrite=False))
case("scatter_nd_add", {"X": M, "Index": i64([2], [2]), "Updates": f(2, 4)})
case("where_index", {"Condition": FLAGS})
case("concat", {"X": [M, f(3, 4)]}, *each(axis=-1))
case("concat", {"X": [M, f(3, 4)], "AxisTensor": i32(1)})
case("stack", {"X": [M, f(3, 4)]}, *each(axis=-1), out="Y")
case("unstack", f(2, 2), *each(axis=1), num=2, out="Y Y")
case("unbind", f(2, 2), *each(axis=1), out="Out Out")
case("split", CUBE, *each(axis=2), num=2, out="Out Out")
case("split", CUBE, sections=[1, -1], axis=1, out="Out Out")
case(
    "split", {"X": CUBE, "SectionsTensorList": ones(1, 3)}, sections=[-1, -1], axis=2, out="Out Out"
)
case("split", {"X": CUBE, "AxisTensor": i32(2)}, num=2, out="Out Out")
