"""What paddle2onnx 2.1 gets wrong. It goes by op names and attribute tags."""

import math
from collections.abc import Callable

from passes.nearest import size_along
from passes.targets import scalars
from passes.targets.onednn_layouts import read_copy
from passes.targets.resizes import STAND_IN
from rewrite import Builder, Op, Value, any_op, const, one_of, op, var
from rewrite.analysis import Memory, constant_value
from rewrite.formats.pir.writer import attribute_tag
from rewrite.ir import TensorType
from rewrite.ops.padding import volume_borders
from rewrite.patterns import Fault, fault

# The ops that it has a mapper for, found by giving it each name.
_CONVERTED_NAMES = """
    abs acos add add_n all any arange argmax argmin argsort array_length array_read array_to_tensor
    array_write_ asin assign assign_out_ assign_value assign_value_ atan atan2 batch_norm
    batch_norm_ bicubic_interp bilinear_interp bitwise_and bitwise_not bitwise_or bitwise_xor bmm
    cast ceil clip concat conv2d conv2d_transpose conv3d conv3d_transpose cos cosh
    create_array cross_entropy_with_softmax cumsum data deformable_conv depthwise_conv2d
    depthwise_conv2d_transpose dequantize_linear dist divide dot dropout einsum elementwise_pow elu
    embedding empty equal erf exp expand expand_as eye feed fetch fft_r2c flatten flip floor
    floor_divide full full_int_array full_like full_with_tensor gather gather_nd gaussian gelu
    greater_equal greater_than grid_sample group_norm hardshrink hardsigmoid hardswish hardtanh if
    index_put index_sample index_select instance_norm isfinite isinf isnan layer_norm leaky_relu
    less_equal less_than linear_interp linspace log log10 log1p log2 log_softmax logical_and
    logical_not logical_or logical_xor logsigmoid logsumexp masked_select matmul max
    max_pool2d_with_index max_pool3d_with_index maximum mean meshgrid min minimum mish
    multiclass_nms3 multinomial multiply mv nearest_interp nonzero not_equal numel one_hot p_norm
    pad pad3d partial_concat partial_sum pixel_shuffle pool2d pool3d pow prelu print prod
    put_along_axis quantize_linear reciprocal relu relu6 remainder repeat_interleave
    repeat_interleave_with_tensor_index reshape rnn roi_align roll round rsqrt scale scatter
    scatter_nd_add select_input selu set_value set_value_ set_value_with_tensor
    set_value_with_tensor_ shape shape64 share_data share_data_ sigmoid sign silu sin sinh slice
    softmax softplus softshrink softsign split split_with_num sqrt square squeeze stack
    strided_slice subtract sum swish take_along_axis tan tanh tanh_shrink temporal_shift
    thresholded_relu tile topk transpose tril trilinear_interp triu unbind unfold uniform unique
    unsqueeze unstack where while yolo_box
"""
CONVERTED = frozenset(f"pd_op.{name}" for name in _CONVERTED_NAMES.split())

_LONGEST_SCALAR_CHAIN = 4  # ops


def _stored_as_f64(attribute: str) -> Callable[[Op], bool]:
    return lambda each: attribute_tag(each, attribute, each.result.program.version) == "f64"


# Wrong numbers, with no message

# paddle2onnx 2.1 goes by `interp_method` here, but its earlier versions went by the name.
nearest_stand_in = Fault(
    "onnx-stand-in",
    op(STAND_IN, interp_method="nearest"),
    "a converter that goes by the op's name reads this nearest resize as a linear one",
)


@fault(
    "onnx-approximate-gelu",
    op("gelu", var("x"), approximate=True),
    "paddle2onnx writes the exact gelu for the approximate one",
    example="""
        %x = data(name="x") : f32[8,16]
        %y = gelu(%x, approximate=true)
        fetch(%y)
    """,
)
def spell_out_gelu(b: Builder, x: Value) -> Value:
    """The approximate gelu is x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2."""
    cube = b.multiply(b.multiply(x, x), x)  # under oneDNN, a `square` or `pow` may overwrite x
    cubic = b.add(x, b.multiply(cube, 0.044715))
    gate = b.add(b.tanh(b.multiply(cubic, math.sqrt(2 / math.pi))), 1.0)
    return b.multiply(b.multiply(x, 0.5), gate)


@fault(
    "onnx-leaky-relu",
    op("leaky_relu", var("x"), negative_slope=const("slope")).when(
        _stored_as_f64("negative_slope")
    ),
    "paddle2onnx takes stray memory for the slope of a leaky_relu that Paddle 3.3 saved",
    example="""
        pirw_text 1 (version=4)
        %x = data(name="x") : f32[3,4]
        %y = leaky_relu(%x, negative_slope=0.2)
        fetch(%y)
    """,
)
def slope_as_parameter(b: Builder, x: Value, slope: float) -> Value | None:
    """A prelu with one slope is the same, and has that slope in a tensor."""
    if x.rank < 1 or x.dtype != "float32":
        return b.decline("Paddle or the converter has no exact prelu for this type")
    return b.prelu(x, b.parameter([slope], name="slope", stop_gradient=True), mode="all")


@fault(
    "onnx-group-norm",
    op("group_norm", var("x")).when(_stored_as_f64("epsilon")),
    "paddle2onnx takes stray memory for the epsilon of a group_norm that Paddle 3.3.1 saved",
    example="""
        pirw_text 1 (version=4)
        %x = data(name="x") : f32[-1,4,3,3]
        %w = parameter(name="w", values=[1.0,2.0,-1.0,0.5]) : f32[4]
        %y = group_norm(%x, %w, %w, groups=2, epsilon=0.1)
        fetch(%y)
    """,
)
def spell_out_group_norm(b: Builder, root: Op, x: Value) -> Value | None:
    """The mean of a group is the mean of its channels' means, whatever the size of the image."""
    if x.rank != 4 or x.dtype != "float32" or root.attrs["data_format"] != "NCHW" or x.shape[1] < 1:
        return b.decline("it is no float32 image with a known number of channels, first")
    channels, groups = x.shape[1], root.attrs["groups"]

    def group_mean(image: Value) -> Value:
        table = b.reshape(b.mean(image, [2, 3]), [0, groups, channels // groups])
        means = b.tile(b.mean(table, [2], keepdim=True), [1, 1, channels // groups])
        return b.reshape(means, [0, channels, 1, 1])

    centred = b.subtract(x, group_mean(x))
    variance = group_mean(b.multiply(centred, centred))
    y: Value = b.divide(centred, b.sqrt(b.scale(variance, 1.0, bias=root.attrs["epsilon"])))
    for apply, weight in zip((b.multiply, b.add), root.operands[1:], strict=True):
        y = y if weight is None else apply(y, b.reshape(weight, [1, channels, 1, 1]))
    return y


@fault(
    "onnx-pad-value",
    op("pad3d", var("x"), var("sides"), mode="constant").when(_stored_as_f64("pad_value")),
    "paddle2onnx takes stray memory for the value of a pad3d that Paddle 3.3 saved",
    example="""
        pirw_text 1 (version=4)
        %x = data(name="x") : f32[-1,2,1,4,3]
        %y = pad3d(%x, paddings=[1,2,0,3,0,0], pad_value=1.5)
        fetch(%y)
    """,
)
def concatenate_borders(b: Builder, root: Op, x: Value, sides: Value) -> Value | None:
    """Each border is a tensor of its own. That is no slower in any runtime."""
    known = constant_value(sides)
    if known is None or known.min() < 0 or not x.trusted:
        return b.decline("it crops, or its paddings are not known")
    for axis, widths in enumerate(volume_borders(known.tolist(), root.attrs["data_format"])):
        before, after = (_border(b, x, axis, n, root.attrs["pad_value"]) for n in widths)
        x = b.concat([*before, x, *after], axis) if before or after else x
    return x


def _border(b: Builder, x: Value, axis: int, width: int, value: float) -> list[Value]:
    """A tensor like `x`, but of this width along an axis; none for the width 0."""
    if not width:
        return []
    sizes = [width if each == axis else size_along(b, x, each) for each in range(x.rank)]
    return [b.full_with_tensor(b.full(shape=[1], value=value, dtype=x.dtype), sizes, dtype=x.dtype)]


channels_last = Fault(
    "onnx-channels-last",
    one_of(
        op(("batch_norm", "batch_norm_", "group_norm", "pixel_shuffle"), data_format="NHWC"),
        op("prelu", mode="channel", data_format="NHWC"),
    ).where(lambda y: y.rank > 2),
    "paddle2onnx takes axis 1 for the channels, though they are last",
    example="""
        %x = data(name="x") : f32[2,3,3,3]
        %slopes = parameter(name="slopes", values=[0.1,0.5,2.0]) : f32[3]
        %y = prelu(%x, %slopes, mode="channel", data_format="NHWC")
        fetch(%y)
    """,
)


def _is_scaled_number(value: Value, depth: int = _LONGEST_SCALAR_CHAIN) -> bool:
    maker = value.op
    if maker is None or not depth or not isinstance(value.type, TensorType) or value.rank:
        return False
    if maker.short_name == "scale" and maker.operand(1).rank:
        return True
    return any(each and _is_scaled_number(each, depth - 1) for each in maker.operands)


scaled_number = Fault(
    "onnx-scaled-number",
    op("fetch", var(test=_is_scaled_number)),
    "paddle2onnx gives this output the shape [1] instead of [], since it comes from a scale",
    needs=("scale",),
    reach=_LONGEST_SCALAR_CHAIN + 1,
    warns=False,
    example="""
        %x = data(name="x") : f32[]
        %y = scale(%x, scale=2.0)
        fetch(%y)
    """,
)


def _read_in_body(loop: Op) -> list[int]:
    """The positions of the loop's first values that its body also reads from outside."""
    return [
        position
        for position, first in enumerate(loop.operands)
        if position and first and isinstance(first.type, TensorType) and first.use_count > 1
        if any(map(loop.blocks[0].contains, first.users))
    ]


@fault(
    "onnx-loop-start",
    op("while").when(lambda loop: bool(_read_in_body(loop))),
    "paddle2onnx gives a loop variable the name of its first value, which hides that in the body",
    example="""
        %x = data(name="x") : f32[3]
        %first = tanh(%x)
        %zero = full(value=0) : i64[]
        %limit = full(value=3) : i64[]
        %go = less_than(%zero, %limit)
        %n, %y = while(%go, %zero, %first) { ^(%i, %sum)
            %one = full(value=1) : i64[]
            %j = add(%i, %one)
            %more = less_than(%j, %limit)
            %next = add(%sum, %first)
            yield(%more, %j, %next)
        }
        fetch(%y)
    """,
)
def start_from_copy(b: Builder, root: Op) -> bool | None:
    """A copy has a name of its own."""
    positions = _read_in_body(root)
    if any(Memory.of(b.program).is_written(root.operand(i)) for i in positions):
        return b.decline("a first value is written in place, and a copy would not see that")
    for i in positions:
        read_copy(b, root, i)
    return True


# These can be right by luck, and a rewrite changes the luck.
READ_STRAY_MEMORY = (slope_as_parameter, spell_out_group_norm, concatenate_borders)


def _stacks_single_numbers(y: Value) -> bool:
    """A list of sizes does not count, as ONNX needs that to have one axis."""
    is_tensor = any(position == 0 for _, position in y.uses)
    return is_tensor and y.op is not None and y.shape[1 - y.op.attrs["axis"] % 2] == 1


@fault(
    "onnx-stacked-numbers",
    op("stack").where(_stacks_single_numbers, rank=2),
    "paddle2onnx takes tensors of the shape [1] for 0-d ones, and stacks them into one axis",
    warns=False,
    example='%x = data(name="x") : f32[1] %s = sin(%x) %y = stack([%x, %s]) fetch(%y)',
)
def concat_and_reshape(b: Builder, root: Op) -> Value:
    """The numbers are in the same order."""
    return b.reshape(b.concat(root.operand(0), 0), root.result.shape)


MISREAD = (
    *(nearest_stand_in, spell_out_gelu, scalars.in_onnx, channels_last),
    *(*READ_STRAY_MEMORY, scaled_number, start_from_copy, concat_and_reshape),
)

# A failure of the converter, or of ONNX Runtime on what it writes


def _lacks_mapper(each: Op) -> bool:
    return bool(each.results) and each.name not in CONVERTED and "builtin" not in each.name


unknown_op = Fault(
    "onnx-unknown-op",
    any_op().when(_lacks_mapper),
    "paddle2onnx has no mapper for this op, and aborts",
    warns=False,
    example="""
        %x = data(name="x") : f32[3]
        %y = expm1(%x)
        fetch(%y)
    """,
)


@fault(
    "onnx-channel-shuffle",
    one_of(
        op("channel_shuffle", var("x", rank=4), groups=const("groups"), data_format="NCHW"),
        op("shuffle_channel", var("x", rank=4), group=const("groups")),
    ),
    "paddle2onnx has no channel_shuffle, and aborts",
    example=[
        f'%x = data(name="x") : f32[-1,6,4,5] %y = {shuffle} fetch(%y)'
        for shuffle in ("channel_shuffle(%x, groups=2)", "shuffle_channel(%x, group=2)")
    ],
)
def spell_out_shuffle(b: Builder, x: Value, groups: int) -> Value | None:
    """The channels, as a table with a row for each group, are read by column."""
    _, channels, *image = x.shape
    if min(x.shape[1:]) < 1 or not x.trusted:
        return b.decline("the size of the image is not known")
    table = b.reshape(x, [0, groups, channels // groups, *image])
    return b.reshape(b.transpose(table, perm=[0, 2, 1, 3, 4]), [0, channels, *image])


wide_layer_norm = Fault(
    "onnx-layer-norm",
    op("layer_norm").when(lambda norm: (norm.attrs["begin_norm_axis"] + 1) % norm.result.rank > 0),
    "ONNX Runtime fails on the flat weights that paddle2onnx gives a layer_norm over several axes",
    example="""
        %x = data(name="x") : f32[2,2,2]
        %w = parameter(name="w", values=[1.0,2.0,3.0,4.0]) : f32[4]
        %y = layer_norm(%x, %w, %w, begin_norm_axis=1)
        fetch(%y)
    """,
)

narrow_literal = Fault(
    "onnx-literal",
    one_of(op("full").where(dtype=("float16", "bfloat16")), op("assign_value").where(dtype="bool")),
    "paddle2onnx aborts on a literal of this dtype",
    example="""
        %x = data(name="x") : f32[3]
        %half = full(shape=[3], value=2.0) : f16[3]
        %k = cast(%half, dtype="float32")
        %y = add(%x, %k)
        fetch(%y)
    """,
)

_repeated = op("full").where(lambda sizes: sizes.size != 1)
repeated_sizes = Fault(
    "onnx-repeated-sizes",
    op(("split", "pad3d", "pool2d"), var(), _repeated),
    "paddle2onnx crashes on a list of sizes that is one number repeated by a full",
    example="""
        %x = data(name="x") : f32[1,2,3,3,3]
        %sides = full(shape=[6], value=1) : i32[6]
        %y = pad3d(%x, %sides)
        fetch(%y)
    """,
)


def _has_other_name(output: Value) -> bool:
    is_named = output.op is not None and output.op.short_name in ("data", "feed", "parameter")
    return is_named or sum(use.op.short_name == "fetch" for use in output.uses) > 1


@fault(
    "onnx-output-name",
    op("fetch", var(test=_has_other_name)),
    "paddle2onnx writes no node for an output that is an input, a weight or another output",
    warns=False,
    example="""
        %x = data(name="x") : f32[3]
        fetch(%x)
    """,
)
def fetch_copy(b: Builder, root: Op) -> bool:
    """A copy can take the output's name."""
    return read_copy(b, root)


def _passes_on_unchanged(loop: Op) -> bool:
    yields_argument = bool(loop.results) and any(not y.op for y in loop.blocks[0].yielded)
    return yields_argument or loop.operands[0] in loop.operands[1:]


passed_on = Fault(
    "onnx-loop-variable",
    op("while").when(_passes_on_unchanged),
    "paddle2onnx fails on a loop that yields a variable as it is, or starts one as its condition",
    warns=False,
    example="""
        %x = data(name="x") : f32[3]
        %first = tanh(%x)
        %go = full(value=1) : bool[]
        %y = while(%go, %first) { ^(%v)
            %stop = full(value=0) : bool[]
            yield(%stop, %v)
        }
        fetch(%y)
    """,
)

UNSUPPORTED = (
    *(unknown_op, spell_out_shuffle, wide_layer_norm, narrow_literal, repeated_sizes, fetch_copy),
    passed_on,
)
