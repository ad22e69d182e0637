"""How the format versions differ. Op definitions describe the newest; these tables, the older."""

from rewrite.ir import short_name

NEWEST_VERSION = 4
RELEASES = {1: "3.0", 2: "3.1", 3: "3.2", 4: "3.3"}

_POOLS = ("pool2d", "lp_pool2d", "pool3d")
_INTERPOLATIONS = ("nearest", "linear", "bilinear", "bicubic", "trilinear")

# (op, attribute) -> (the version that widened it, its tag before, its tag since)
WIDENED = {
    **{(op, name): (2, "i32[]", "i64[]") for op in _POOLS for name in ("strides", "paddings")},
    ("pool3d", "kernel_size"): (2, "i32[]", "i64[]"),
    ("expand_as", "target_shape"): (2, "i32[]", "i64[]"),
    ("kthvalue", "k"): (2, "i32", "i64"),
    ("leaky_relu", "negative_slope"): (4, "f32", "f64"),
    ("softplus", "beta"): (4, "f32", "f64"),
    ("softplus", "threshold"): (4, "f32", "f64"),
    ("logit", "eps"): (4, "f32", "f64"),
    ("pad3d", "pad_value"): (4, "f32", "f64"),
    ("group_norm", "epsilon"): (4, "f32", "f64"),
    ("add_group_norm_silu", "epsilon"): (4, "f32", "f64"),
    ("group_norm_silu_xpu", "epsilon"): (4, "f32", "f64"),
    **{(f"{mode}_interp", "scale"): (4, "f32[]", "f64[]") for mode in _INTERPOLATIONS},
    ("top_p_sampling", "seed"): (4, "i32", "i64"),
}

# (op, attribute) -> (the version that added it, the value that means what older ones did)
ADDED = {
    ("repeat_interleave", "output_size"): (3, -1),
    ("repeat_interleave_with_tensor_index", "output_size"): (3, -1),
    ("moe_unpermute", "using_weighted_combine"): (4, False),
}


def tag_in_version(op_name: str, attribute: str, newest_tag: str, version: int) -> str | None:
    """The tag that this version stores an attribute with; None if it has no such attribute."""
    key = (short_name(op_name).removesuffix("_"), attribute)
    if key in ADDED and version < ADDED[key][0]:
        return None
    since, older_tag, _ = WIDENED.get(key, (0, newest_tag, newest_tag))
    return older_tag if version < since else newest_tag


# The rest is about the releases themselves, each under the version that it writes. It comes from
# the op headers and the kernel registries of 3.0.0, 3.1.1, 3.2.2 and 3.3.1. A name stands for the
# op's in-place variant and its gradients too.

_NEW_OPS = {
    2: """ap_facade ap_trivial_fusion_begin ap_trivial_fusion_end ap_variadic
        build_src_rank_and_local_expert_id c_softmax_with_cross_entropy_grad_ cal_aux_loss
        cuda_graph expand_modality_expert_id flash_attn_v3 flash_attn_v3_varlen fp8_gemm_blockwise
        fp8_quant_blockwise fused_act_dequant fused_rms_norm_ext fused_stack_quant
        fused_stack_transpose_quant fused_swiglu_weighted_bwd fused_transpose_split_quant
        fused_transpose_wlch_split_quant fused_weighted_swiglu_act_quant gather_double_grad
        index_elementwise_get index_elementwise_put index_elementwise_put_with_tensor int_bincount
        masked_fill masked_select_double_grad moe_combine moe_combine_no_weight moe_gate_dispatch
        moe_gate_dispatch_and_quant moe_gate_dispatch_partial_nosoftmaxtopk
        moe_gate_dispatch_permute moe_permute moe_unpermute put_along_axis_double_grad
        repeat_interleave_double_grad repeat_interleave_with_tensor_index_double_grad
        restrict_nonzero rint""",
    3: """cross_entropy_with_softmax_bwd_w_downcast embedding_grad_add_to flash_attn_v3_varlen_grad
        flashmask_attention_v2 fused_partial_rope max_with_index median min_with_index
        moe_combine_auto moe_gate_dispatch_auto range_v2 silu_""",
    4: """batched_gemm depthwise_conv2d_bias depthwise_conv3d_bias dropout_ fast_ln fast_rms_norm
        fused_rms_norm_quant index_elementwise_put_double_grad
        index_elementwise_put_with_tensor_double_grad interp_antialias linear_v2 nansum random
        slogdet_v2 std trunc_divide var view_shape""",
}
_REMOVED_OPS = {
    2: """distributed_lookup_table distributed_push_sparse fused_moe moe_dispatch moe_ffn moe_reduce
        pull_box_sparse pull_gpups_sparse pull_sparse_v2 push_box_sparse push_dense
        push_gpups_sparse push_sparse_v2 send_and_recv weight_only_linear_xpu"""
}
ARRIVED = {op: version for version, ops in _NEW_OPS.items() for op in ops.split()}
REMOVED = {op: version for version, ops in _REMOVED_OPS.items() for op in ops.split()}

# op -> the versions that gave it other operands, results or attributes, with no way across
REDEFINED = {
    "flash_attn_v3_varlen": (3, 4),
    "flashmask_attention_v2": (4,),
    "fp8_quant_blockwise": (4,),
    "fused_transpose_split_quant": (3,),
    "index_elementwise_get": (3,),
    "instance_norm_grad": (2,),
    "moe_permute": (3, 4),
    "nanmedian_grad": (3,),
    "rms_norm": (4,),
    "weight_dequantize": (2,),
}

_COMPLEX = ("complex64", "complex128")
_SMALL_INTS = ("int8", "uint8", "int16")
_NEW_KERNELS = (
    (2, "greater_equal greater_than less_equal less_than elementwise_pow remainder", _COMPLEX),
    (2, "cumsum frobenius_norm nonzero round where", _COMPLEX),
    (2, "lu lu_solve lu_unpack matrix_power matrix_rank svd", _COMPLEX),
    (2, "assign_value", ("float16", "bfloat16")),
    (2, "index_select", ("bool",)),
    (2, "round", ("int32", "int64")),
    (2, "tile", _SMALL_INTS),
    (3, "ceil floor", (*_SMALL_INTS, "int32", "int64")),
    (3, "argsort", ("uint8", "int16")),
    (3, "cumsum", ("int8", "uint8")),
    (3, "full_like", ("int8",)),
    (3, "put_along_axis take_along_axis", ("int16",)),
    (4, "cast transpose", ("uint16", "uint32", "uint64")),
)
# (op, dtype) -> the version from which there is a CPU kernel
KERNELS = {
    (op, dtype): version
    for version, ops, dtypes in _NEW_KERNELS
    for op in ops.split()
    for dtype in dtypes
}
