"""Every rule against finite differences and Paddle."""

import os

import numpy as np
import pytest

import rewrite
from passes.gradients import registry
from rewrite.ir import VectorType, short_name
from tests.support.gradients import HAS_PADDLE, assert_gradients, weighed_sum
from tests.support.oracle import as_inputs

rng = np.random.default_rng(0)


def x(*shape):
    return np.asarray(rng.standard_normal(shape))


def unit(*shape):
    return np.asarray(rng.uniform(0.1, 0.9, shape))


def ints(*values):
    return np.array(values, np.int64)


def case(name, *operands, **attrs):
    """Arrays are fed, and the builder encodes the other operands."""
    return name, operands, attrs


MASK = np.array([[True, False, True], [False, False, True]])
BROADCASTS = [((2, 3), (2, 3)), ((2, 1, 3), (4, 1)), ((), (2, 3)), ((1, 3), (2, 3)), ((3,), (1,))]
UNARY = """abs asinh atan celu cos cosh elu erf exp expm1 gelu hardshrink hardsigmoid hardswish
    logsigmoid mish relu relu6 selu sigmoid silu sin sinh softplus softshrink softsign square stanh
    swish tanh tanh_shrink thresholded_relu leaky_relu ceil floor rint round sign trunc assign conj
    share_data_ mean_all squared_l2_norm softmax log_softmax tril triu relu_ tanh_ exp_"""
ON_UNIT = "acos asin atanh log log10 log1p log2 logit reciprocal rsqrt sqrt tan"
BINARY = "add subtract multiply divide maximum minimum fmax fmin remainder floor_divide"
AXES = [([], False), ([1], False), ([0, -1], True), ([-1], False)]
IMAGE, LAST = x(2, 4, 5, 6), x(2, 5, 6, 4)
VOLUME = x(1, 2, 3, 4, 5)
RESIZED = {"linear": x(2, 2, 5), "bilinear": IMAGE, "bicubic": IMAGE, "trilinear": VOLUME}
STATISTICS = x(4), unit(4), x(4), x(4)

CASES = [
    *(case(name, 2 * x(2, 3)) for name in UNARY.split()),
    *(case(name, unit(2, 3)) for name in ON_UNIT.split()),
    *(case(name, x(*a), x(*b)) for name in BINARY.split() for a, b in BROADCASTS),
    *(case("elementwise_pow", unit(*a), x(*b)) for a, b in BROADCASTS),
    case("acosh", 1 + unit(3)),
    case("atan2", x(2, 3), x(2, 3)),
    case("add_", x(2, 3), x(3)),
    case("multiply_", x(2, 3), x(2, 3)),
    case("gelu", x(5), approximate=True),
    case("elu", x(9), alpha=0.5),
    case("celu", x(9), alpha=2.0),
    case("hardsigmoid", 4 * x(9), slope=0.25, offset=0.25),
    case("hardtanh", x(9), t_min=-0.5, t_max=0.5),
    case("leaky_relu", x(9), negative_slope=0.25),
    case("softplus", x(9), beta=2.0, threshold=1.0),
    case("logit", unit(9), eps=0.25),
    case("pow", unit(4), y=2.5),
    case("pow", x(4), y=3),
    case("increment", x(1), value=2.0),
    case("print", x(1), first_n=0),
    case("cast", x(3), dtype="float64"),
    *(case(name, x(3), dst_place_type=0) for name in ("memcpy", "memcpy_d2h", "memcpy_h2d")),
    case("scale", x(2, 3), 2.0, bias=1.0),
    case("scale", x(2, 3), x(1), bias=0.5, bias_after_scale=False),
    case("clip", x(9), -0.5, 0.5),
    case("clip", x(9), -unit(1), unit(1)),
    case("lerp", x(2, 3), x(3), unit(2, 1)),
    case("add_n", [x(2, 3), x(2, 3), x(2, 3)]),
    case("prelu", IMAGE, x(4), mode="channel"),
    case("prelu", IMAGE, x(1)),
    case("where", MASK, x(2, 3), x(2, 3)),
    case("masked_fill", x(2, 3), MASK[0], x()),
    case("masked_select", x(2, 3), MASK),
    case("full_like", x(2, 3), x(1)),
    case("fill", x(2, 3), x(1)),
    case("full_with_tensor", x(1), [2, 3], dtype="float64"),
    case("assign_out_", x(2, 3), x(1, 3)),
    *(case("select_input", np.int32([i]), x(2, 3), x(1, 2)) for i in (0, 1)),
    # Products
    *(
        case("matmul", x(*a), x(*b))
        for a, b in [((3,), (3,)), ((2, 3), (3,)), ((3,), (2, 3, 4)), ((2, 1, 2, 3), (4, 3, 2))]
    ),
    *(
        case("matmul", x(*a), x(*b))
        for a, b in [((4, 2, 3), (2, 1, 3, 2)), ((2, 3), (2, 4, 3, 2)), ((2, 1, 2, 3), (3, 2))]
    ),
    case("matmul", x(2, 1, 2, 3), x(1, 4, 3, 2)),
    case("matmul", x(2, 3, 2), x(4, 3), transpose_x=True, transpose_y=True),
    case("matmul", x(1, 2, 3), x(4, 5, 3), transpose_y=True),
    case("bmm", x(2, 3, 4), x(2, 4, 2)),
    case("mv", x(2, 3), x(3)),
    case("dot", x(2, 3), x(2, 3)),
    case("addmm", x(1, 4), x(2, 3), x(3, 4), alpha=2.0, beta=0.5),
    case("einsum", [x(2, 3, 4), x(2, 4, 5)], equation="bij,bjk->bik"),
    case("einsum", [x(2, 3, 4), x(2, 4, 5)], equation="...ij,...jk->...i"),
    case("einsum", [x(2, 3)], equation="ij->j"),
    # Reductions
    *(
        case(name, x(2, 3, 4), axis, keepdim=keepdim)
        for name in ("sum", "mean", "max", "min")
        for axis, keepdim in AXES
    ),
    *(
        case(name, x(2, 3, 4), axis=axis, keepdim=keepdim)
        for name in ("amax", "amin", "logsumexp")
        for axis, keepdim in AXES[1:]
    ),
    *(case("prod", x(2, 3, 2), axis, keepdim=k, reduce_all=not axis) for axis, k in AXES),
    case("prod", np.array([[2.0, 0, 3], [0, 4, 0]]), [1]),
    case("sum", x(), []),
    case("frobenius_norm", x(2, 3, 4), [1, 2]),
    *(case("p_norm", x(2, 3), porder=p, axis=1) for p in (1.0, 2.0, 3.0, np.inf)),
    case("p_norm", x(2, 3), asvector=True),
    case("cumsum", x(2, 3), 1, exclusive=True, reverse=True),
    case("cumsum", x(2, 3), -1, flatten=True),
    case("topk", x(3, 4), 2, axis=0, largest=False),
    case("argsort", x(3, 4), axis=-1),
    case("kthvalue", x(3, 4), k=2, axis=1),
    # Shapes
    case("reshape", x(2, 3, 4), [0, -1]),
    case("reshape_", x(2, 3), [-1]),
    case("reshape", x(), [1]),
    case("view_shape", x(2, 3), dims=[3, 2]),
    case("flatten", x(2, 3, 4), start_axis=1, stop_axis=2),
    case("squeeze", x(2, 1, 3), [1]),
    case("unsqueeze", x(2, 3), [0, -1]),
    case("transpose", x(2, 3, 4), perm=[1, -1, 0]),
    case("expand", x(3, 1), [2, -1, 4]),
    case("expand_as", x(1, 3), x(2, 3), target_shape=[2, 3]),
    case("flip", x(2, 3), axis=[-1]),
    case("tril", x(3, 4), diagonal=1),
    case("concat", [x(2, 1), x(2, 3), x(2, 2)], -1),
    case("stack", [x(2, 3), x(2, 3)], axis=-1),
    case("split", x(2, 6), [1, -1, 2], 1),
    case("split_with_num", x(4, 3), 0, num=2),
    case("unstack", x(2, 3), axis=-1, num=3),
    case("unbind", x(2, 3), axis=1),
    case("meshgrid", [x(2), x(3)]),
    # Selections
    case("slice", x(4, 5), [1, -3], [3, 100], axes=[0, 1], infer_flags=[1, 1]),
    case("slice", x(4, 5), ints(-1), ints(0), axes=[1], infer_flags=[-1], decrease_axis=[1]),
    case("slice", x(4), [2], [3], axes=[0], infer_flags=[1], decrease_axis=[0]),
    case("strided_slice", x(4, 5), [3, 0], [0, 5], [-2, 2], axes=[0, 1]),
    case("diagonal", x(3, 4), offset=1),
    case("diag_embed", x(2, 3), offset=-1),
    case("diag", x(3), offset=1, padding_value=2.0),
    case("fill_diagonal", x(3, 3), value=2.0),
    case("fill_diagonal_tensor", x(3, 3), x(3)),
    case("gather", x(3, 4), ints(1, 3, 1), 1),
    case("gather", x(3, 4), np.array(2), 0),
    case("gather_nd", x(3, 4, 2), ints([0, 1], [2, 3], [0, 1])),
    case("index_select", x(3, 4), ints(0, 0, 2), axis=-1),
    case("index_sample", x(2, 4), ints([0, 0], [3, 1])),
    case("take_along_axis", x(2, 4), ints([0, 0], [3, 1]), axis=1),
    case("embedding", ints([0, 2], [2, 1]), x(4, 3)),
    case("embedding", ints([0, 2], [2, 1]), x(4, 3), padding_idx=1),
    case("tile", x(2, 3), [2, 1, 2]),
    case("roll", x(2, 3), [1, -1], axis=[0, 1]),
    case("repeat_interleave", x(2, 3), repeats=2, axis=1),
    case("repeat_interleave_with_tensor_index", x(2, 3), ints(2, 1, 3), axis=1),
    case("unfold", IMAGE, kernel_sizes=[2, 3], strides=[1, 2], paddings=[1] * 4, dilations=[1, 1]),
    case("pixel_shuffle", IMAGE, upscale_factor=2),
    case("pixel_unshuffle", x(1, 2, 4, 4), downscale_factor=2),
    case("channel_shuffle", IMAGE, groups=2),
    case("pad", x(2, 3), 5.0, paddings=[1, 0, 2, 1]),
    *(
        case("pad3d", x(1, 2, 2, 3, 3), [1, 2, 0, 1, 1, 0], mode=mode, pad_value=3.0)
        for mode in ("constant", "reflect", "replicate", "circular")
    ),
    case("set_value_", x(3, 4), [1], [4], [2], axes=[1], values=[7.0]),
    case("set_value_with_tensor_", x(3, 4), x(4), [1], [2], [1], axes=[0], decrease_axes=[0]),
    case("set_value_with_tensor", x(3, 4), x(1, 2), [0], [4], [2], axes=[1]),
    *(case("scatter", x(4, 2), ints(1, 3, 1), x(3, 2), overwrite=o) for o in (True, False)),
    case("scatter_nd_add", x(3, 2), ints([1], [1]), x(2, 2)),
    case("index_add", x(3, 2), ints(1, 1, 0), x(3, 3), axis=1),
    case("index_put", x(3, 4), [ints(0, 2), ints(1, 3)], x(2)),
    *(
        case("put_along_axis", x(2, 4), ints([0, 2], [3, 1]), x(2, 2), axis=1, **attrs)
        for attrs in ({}, {"reduce": "add"}, {"reduce": "add", "include_self": False})
    ),
    # Networks
    case("softmax", x(2, 3, 4), axis=1),
    case("log_softmax", x(2, 3, 4), axis=0),
    case("dropout", x(2, 3), None, 0.25, is_test=True),
    case("dropout", x(9), None, 0.25, is_test=True, mode="upscale_in_train"),
    case("batch_norm_", IMAGE, *STATISTICS),
    case("batch_norm", LAST, *STATISTICS[:2], None, None, data_format="NHWC"),
    case("batch_norm_", IMAGE, *STATISTICS, is_test=False),
    case("batch_norm_", x(1, 4), *STATISTICS, is_test=False),
    case("layer_norm", x(2, 3, 4), x(12), x(12), begin_norm_axis=1),
    case("layer_norm", x(2, 3, 4), None, None, begin_norm_axis=2),
    case("instance_norm", IMAGE, x(4), x(4)),
    case("group_norm", IMAGE, x(4), x(4), groups=2),
    case("group_norm", LAST, x(4), x(4), groups=2, data_format="NHWC"),
    case("conv2d", IMAGE, x(6, 2, 3, 2), groups=2, strides=[2, 1], paddings=[1, 0, 2, 1]),
    case("conv2d", LAST, x(3, 4, 2, 2), padding_algorithm="SAME", data_format="NHWC"),
    case("depthwise_conv2d", IMAGE, x(4, 1, 3, 3), groups=4, dilations=[1, 2]),
    case("conv2d_transpose", IMAGE, x(4, 3, 2, 2), [], strides=[2, 2], output_padding=[1, 0]),
    case("depthwise_conv2d_transpose", IMAGE, x(4, 1, 3, 3), [], groups=4, paddings=[1, 1]),
    *(
        case("pool2d", IMAGE, [2, 3], pooling_type=kind, **attrs)
        for kind in ("max", "avg")
        for attrs in (
            {"strides": [2, 2], "paddings": [0, 0], "ceil_mode": True},
            {"strides": [1, 2], "paddings": [1, 1], "exclusive": False},
            {"adaptive": True},
            {"global_pooling": True},
        )
    ),
    case("nearest_interp", IMAGE, scale=[1.5, 2.0], align_corners=False),
    case("max_pool2d_with_index", IMAGE, kernel_size=[3, 2], paddings=[1, 0]),
    case("max_pool2d_with_index", IMAGE, kernel_size=[3, 4], adaptive=True),
    case("conv3d", VOLUME, x(4, 1, 2, 2, 2), groups=2, strides=[1, 2, 1], paddings=[1, 0, 0]),
    case("conv3d_transpose", VOLUME, x(2, 3, 2, 2, 2), strides=[1, 2, 1]),
    *(case("pool3d", VOLUME, kernel_size=[2, 2, 3], pooling_type=kind) for kind in ("max", "avg")),
    *(
        case(f"{method}_interp", image, align_corners=corners, align_mode=mode, **target)
        for method, image in RESIZED.items()
        for corners, mode, target in [
            (True, 1, {"out_d": 2, "out_h": 7, "out_w": 4}),
            (False, 0, {"scale": [1.3, 0.7, 2.0][: image.ndim - 2]}),
            (False, 1, {"out_d": 5, "out_h": 3, "out_w": 9}),
            (False, 0, {"out_d": 1, "out_h": 1, "out_w": 3}),
        ]
    ),
    case("bilinear_interp", LAST, np.int32([7, 3]), data_format="NHWC"),
    case("bilinear_interp", IMAGE, None, [np.int32([7]), np.int32([3])]),
    *(
        case("grid_sample", image, grid, padding_mode=padding, align_corners=corners)
        for image, grid in [(IMAGE, x(2, 3, 4, 2)), (VOLUME, x(1, 2, 3, 4, 3))]
        for padding in ("zeros", "border", "reflection")
        for corners in (False, True)
    ),
    case("grid_sample", IMAGE, x(2, 3, 4, 2), mode="nearest"),
    case("affine_grid", x(2, 2, 3), [2, 1, 3, 4], align_corners=False),
    case("affine_grid", x(2, 3, 4), [2, 1, 2, 3, 4]),
    case("copysign", x(2, 3), x(3)),
    case("heaviside", x(2, 3), x(3)),
    *(
        case("cumprod", np.array([[2, 0, 3, 0, 5], x(5)]), dim=1, exclusive=e, reverse=r)
        for e in (False, True)
        for r in (False, True)
    ),
]


def one_op_program(name, operands, attrs, version, dynamic):
    """The op on inputs, and a loss that weighs each element of its results differently."""
    b = rewrite.Builder(rewrite.Program(version))

    def copied_input(feed, operand):
        is_loose = dynamic and operand.dtype == np.float64 and name not in ("unbind", "squeeze")
        value = b.input(feed, [-1] * operand.ndim if is_loose else operand.shape, operand.dtype)
        return b.assign(value)

    inputs, feeds = as_inputs(operands, copied_input)
    results = [b.emit(name, *inputs, **attrs).result]
    if isinstance(results[0].type, VectorType):
        results = b.create("builtin.split", results).results
    b.output(weighed_sum(b, results))
    return b.program, feeds


@pytest.mark.parametrize("roll", range(min(int(os.environ.get("ROLLS", "1")), 2)))
@pytest.mark.parametrize("index", range(len(CASES)), ids=[name for name, _, _ in CASES])
def test_a_rule_agrees_with_finite_differences_and_paddle(index, roll):
    """Every other case has dynamic dimensions; with ROLLS=2, each runs both ways."""
    (name, operands, attrs), dynamic = CASES[index], (index + roll) % 2 == 1
    version = max(1 if dynamic else 2 + index % 3, rewrite.ops.find_definition(name).since)
    program, feeds = one_op_program(name, operands, attrs, version, dynamic)
    in_paddle = HAS_PADDLE and is_run_by_paddle(name, attrs)
    assert_gradients(program, feeds, in_paddle=in_paddle)


def is_run_by_paddle(name, attrs):
    """One op needs a device, and Paddle's einsum counts on Python to have spelt out "..."."""
    return name != "memcpy_h2d" and "..." not in attrs.get("equation", "")


def test_every_rule_has_a_case():
    registry.load_rules()
    tested = {name.removesuffix("_") for name, _, _ in CASES}
    in_other_tests = {"assign_array", "assign_value", "create_array_like"}
    ruled = {short_name(name).removesuffix("_") for name in registry._built_in}
    assert ruled - tested == in_other_tests
