"""The ops that differ from their PIR counterparts only in names and defaults."""

from typing import Any

from rewrite.builder import Builder
from rewrite.formats.legacy.translation import LegacyOp, translates
from rewrite.ir import UNPACK, VectorType
from rewrite.ops import Kind, find_definition
from rewrite.ops.schema import REQUIRED

# Where the legacy default of an attribute is not PIR's, by PIR's names.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "batch_norm_": {"is_test": False},
    "channel_shuffle": {"groups": 1},
    "conv3d": {"data_format": "NCDHW"},
    "distribute_fpn_proposals": {"pixel_offset": True},
    "leaky_relu": {"negative_slope": 0.02},
    "hardsigmoid": {"slope": 0.2},
    "hardtanh": {"t_min": 0.0, "t_max": 24.0},
    "pool3d": {"data_format": "NCDHW", "pooling_type": REQUIRED},
}


def rename(
    types: str, inputs: str = "X", outputs: str = "", to: str | None = None, **attributes: str
) -> None:
    """Translate each of `types` to the PIR op `to`, by default the one of its own name.

    `inputs` and `outputs` list the slots in the order of PIR's operands and results, and
    `attributes` has the legacy name of each attribute that PIR calls otherwise.
    """

    @translates(*types.split(), outputs=outputs.split() or ["Out"])
    def renamed(b: Builder, op: LegacyOp) -> list[Any]:
        name = to or op.type
        definition, defaults = find_definition(name), _DEFAULTS.get(name, {})
        operands = [
            op.inputs(slot) if operand.kind is Kind.TENSORS else op.optional(slot)
            for slot, operand in zip(inputs.split(), definition.operands, strict=False)
        ]
        attrs = {}
        for key, attribute in definition.attributes.items():
            read = op.layout if key.startswith("data_") else op.attr
            read = op.dtype if attribute.tag == "dtype" else read
            attrs[key] = read(attributes.get(key, key), defaults.get(key, attribute.default))
        results = b.emit(name, *operands, **attrs).results
        return [
            b.create(UNPACK, [each]).results if isinstance(each.type, VectorType) else each
            for each in results
        ]


# Elementwise
rename("abs acos acosh asin asinh atan atanh ceil cos cosh erf erfinv exp expm1 floor lgamma log")
rename("log10 log1p log2 logit reciprocal rsqrt sign sin sinh sqrt square tan tanh trunc")
rename("angle as_complex as_real conj imag real bitwise_not logical_not is_empty")
rename("bitwise_and bitwise_or bitwise_xor logical_and logical_or logical_xor", "X Y")
rename("isfinite_v2", to="isfinite")
rename("isinf_v2", to="isinf")
rename("isnan_v2", to="isnan")
rename("atan2", "X1 X2")
rename("complex equal_all", "X Y")
rename("increment", value="step")
rename("lerp", "X Y Weight")
rename("where", "Condition X Y")

# Activations
rename("celu elu gelu log_softmax logsigmoid maxout relu selu sigmoid silu softmax softplus")
rename("softsign stanh tanh_shrink thresholded_relu")
rename("brelu", to="hardtanh")
rename("hard_shrink", to="hardshrink")
rename("hard_sigmoid", to="hardsigmoid")
rename("leaky_relu", negative_slope="alpha")
rename("mish", **{"lambda": "threshold"})
rename("prelu", "X Alpha")
rename("softshrink", threshold="lambda")

# Layers
rename("affine_channel", "X Scale Bias")
rename(
    "batch_norm sync_batch_norm",
    "X Mean Variance Scale Bias",
    "Y",
    to="batch_norm_",
    data_format="data_layout",
)
rename("conv3d conv3d_transpose", "Input Filter", "Output")
rename("deformable_conv", "Input Offset Filter Mask", "Output")
rename("deformable_conv_v1", "Input Offset Filter Mask", "Output", to="deformable_conv")
rename("grid_sampler", "X Grid", "Output", to="grid_sample")
rename("group_norm", "X Scale Bias", "Y", data_format="data_layout")
rename("instance_norm layer_norm", "X Scale Bias", "Y")
rename("max_pool2d_with_index max_pool3d_with_index", "X", "Out Mask", kernel_size="ksize")
rename("pool3d", kernel_size="ksize")
rename("channel_shuffle pixel_shuffle pixel_unshuffle temporal_shift")
rename("shuffle_channel", to="channel_shuffle", groups="group")
rename("fold unfold", outputs="Y")
rename("spectral_norm", "Weight U V")

# Linear algebra and statistics
rename("bmm dot kron dist", "X Y")
rename("addmm", "Input X Y", alpha="Alpha", beta="Beta")
rename("einsum", "Operands")
rename("inverse", "Input", "Output")
rename("mv", "X Vec")
rename("cumprod logsumexp p_norm")
rename("mean", to="mean_all")
rename("norm", outputs="Out Norm")
rename("argsort kthvalue", outputs="Out Indices")
rename("searchsorted", "SortedSequence Values")

# Shapes and indices
rename("broadcast_tensors flip meshgrid unbind")
rename("diag_v2", to="diag")
rename("diagonal trace shape", "Input")
rename("flatten_contiguous_range", to="flatten")
rename("gather_nd index_sample", "X Index")
rename("gather_tree", "Ids Parents")
rename("index_select", "X Index", axis="dim")
rename("masked_select", "X Mask", "Y")
rename(
    "put_along_axis",
    "Input Index Value",
    "Result",
    axis="Axis",
    reduce="Reduce",
    include_self="Include_self",
)
rename("scatter", "X Ids Updates")
rename("scatter_nd_add", "X Index Updates")
rename("size", "Input", to="numel")
rename("stack unstack", outputs="Y")
rename("take_along_axis", "Input Index", "Result", axis="Axis")
rename("transpose transpose2", to="transpose", perm="axis")
rename("where_index", "Condition", to="nonzero")

# Detection and decoding
rename("box_coder", "PriorBox PriorBoxVar TargetBox", "OutputBox")
rename("distribute_fpn_proposals", "FpnRois RoisNum", "MultiFpnRois MultiLevelRoIsNum RestoreIndex")
rename(
    "generate_proposals_v2",
    "Scores BboxDeltas ImShape Anchors Variances",
    "RpnRois RpnRoiProbs RpnRoisNum",
    to="generate_proposals",
    pre_nms_top_n="pre_nms_topN",
    post_nms_top_n="post_nms_topN",
)
rename("matrix_nms", "BBoxes Scores", "Out Index RoisNum")
rename(
    "multiclass_nms multiclass_nms2 multiclass_nms3",
    "BBoxes Scores RoisNum",
    "Out Index NmsRoisNum",
    to="multiclass_nms3",
)
rename("nms", "Boxes", "KeepBoxesIdxs", threshold="iou_threshold")
rename("prior_box", "Input Image", "Boxes Variances")
rename("viterbi_decode", "Input Transition Length", "Scores Path")
rename("yolo_box", "X ImgSize", "Boxes Scores")
