"""Faults of oneDNN that come from its memory layouts.

A oneDNN kernel may leave a tensor in a layout of its own choosing, and the next such kernel keeps
that. An op without a oneDNN kernel, such as `assign`, gets the tensor in the plain layout again.
"""

import functools
from collections.abc import Collection, Iterator, Sequence

from rewrite import Builder, Op, Value, any_op, const, one_of, op, rule_pass, var
from rewrite.analysis import Memory
from rewrite.compat import copy_before
from rewrite.ir import COMBINE, UNPACK, WHILE, TensorType, full_name, short_name
from rewrite.ops import DEFINITIONS
from rewrite.patterns import fault
from rewrite.patterns.language import op_among

FLOATS = ("float32", "float16", "bfloat16")  # oneDNN takes no float64
CONVOLUTIONS = ("conv2d", "depthwise_conv2d", "conv2d_transpose", "conv3d")
# Those that the predictor can make part of the kernel before them.
ACTIVATIONS = (
    *("abs", "clip", "gelu", "hardsigmoid", "hardswish", "leaky_relu", "mish", "relu", "relu6"),
    *("sigmoid", "sqrt", "swish", "tanh"),
)
ARITHMETIC = ("add", "subtract", "multiply")  # Paddle 3.3 divides without oneDNN
KEEP_LAYOUT = {
    *ACTIVATIONS,
    *("elu", "exp", "round", "softplus", "prelu", "scale", "cast", "softmax", "log_softmax"),
    *("add", "subtract", "multiply", "divide", "add_n", "batch_norm", "layer_norm", "lrn"),
    *("mean", "sum", "max", "min", "pool2d", "pad3d", "expand", "slice", "squeeze"),
    "shuffle_channel",
    *("concat", "stack", "split", "split_with_num", "combine", UNPACK),
}
# The ops whose results are oneDNN tensors.
IN_ONEDNN = {*KEEP_LAYOUT, *CONVOLUTIONS, "matmul", "transpose", "reshape", "flatten"} - {"divide"}
TAKE_IN_UNSQUEEZE = ("multiply", "transpose")
# These read such a tensor as it is. A hardsigmoid is in oneDNN only as part of another kernel.
NO_COPY = {*map(full_name, IN_ONEDNN - {"hardsigmoid"}), "pd_op.batch_norm_"}
SHUFFLE = (0, 2, 1, 3, 4)  # the transpose that swaps groups and channels
_RESHAPES = ("reshape", "flatten", "squeeze")
_CHANNELS_FIRST = {"NHWC": "NCHW", "NDHWC": "NCDHW", "NLC": "NCL"}
REACH = 8  # ops; a layout is followed further, but a rule so far upstream is not refused


def made_by(value: Value | None) -> str:
    """The name of the op that gives a value, without the mark of an in-place op."""
    maker = None if value is None else value.owner
    return _plain_name(maker.name) if type(maker) is Op else ""


@functools.lru_cache(maxsize=4096)
def _plain_name(name: str) -> str:
    return short_name(name).removesuffix("_")


def holds_floats(x: Value) -> bool:
    return isinstance(x.type, TensorType) and x.type.dtype in FLOATS


def taken_in(value: Value, position: int = 0) -> Value | None:
    """An operand of the op that gives `value`, if only that op reads it, as a fusion requires."""
    operand = value.op.operands[position] if value.op else None
    return operand if operand is not None and operand.use_count == 1 else None


def before_run(value: Value | None, names: Collection[str]) -> Value | None:
    """Where a run of these ops that ends in `value` begins, if a fusion can take in all of it."""
    while value and made_by(value) in names:
        value = taken_in(value)
    return value


def _shuffled(y: Value) -> Sequence[Value | None]:
    """The operand of the `shuffle_channel`, if any, that the predictor makes of three ops."""
    turned = taken_in(y) if made_by(y) == "reshape" else None
    is_shuffle = turned and turned.op and turned.op.attrs.get("perm") == SHUFFLE
    grouped = taken_in(turned) if turned and is_shuffle else None
    maker = grouped.op if grouped and made_by(grouped) == "reshape" else None
    return maker.operands[:1] if maker else ()


def upstream(value: Value, through: Collection[str]) -> Iterator[Value]:
    """This value, and those from which it is made by these ops alone, also across regions."""
    found, seen = [value], {value}
    for each in found:
        yield each
        sources: Sequence[Value | None] = ()
        if each.op is not None and each.op.regions:
            i = each.index + (each.op.name == WHILE)  # a loop yields its condition first
            sources = [x for block in each.op.blocks for x in block.yielded[i : i + 1]]
        elif each.op is not None:
            sources = each.op.operands if made_by(each) in through else _shuffled(each)
        elif (loop := each.block.owner) is not None and loop.name == WHILE:
            sources = loop.operands[each.index + 1 : each.index + 2]
        for source in sources:
            if source is not None and source not in seen:
                seen.add(source)
                found.append(source)


def read_copy(b: Builder, reader: Op, position: int = 0) -> bool:
    """Give an op a copy of its operand, which ends both a layout and a fusion."""
    b.program.set_operand(reader, position, copy_before(reader, reader.operand(position)))
    return True


def in_own_layout(value: Value) -> bool:
    """Whether oneDNN may hold this tensor in a layout that is not the plain one."""
    if made_by(value) == "transpose" and value.use_count == 1:  # the product takes it in
        reshaped = taken_in(value)
        if reshaped and reshaped.op and made_by(reshaped) == "reshape" and reshaped.rank <= 4:
            value = reshaped.op.operand(0)
    sources = upstream(value, KEEP_LAYOUT)
    return any(made_by(each) in CONVOLUTIONS or _is_turned_table(each) for each in sources)


def _is_turned_table(y: Value) -> bool:
    """Arithmetic that broadcasts both operands lays out its result as the first was transposed."""
    if y.op is None or made_by(y) not in ARITHMETIC:
        return False
    first, second = y.op.operand(0), y.op.operand(1)
    is_table = y.shape not in (first.shape, second.shape)
    return is_table and "transpose" in map(made_by, upstream(first, KEEP_LAYOUT))


@fault(
    "onednn-matmul-layout",
    one_of(
        op("matmul", var("x", dtype=FLOATS, test=in_own_layout)),
        op("matmul", y=var(dtype=FLOATS, test=in_own_layout)),
    ),
    "with oneDNN on, a matmul reads this result of a convolution or a broadcast in a wrong layout",
    needs=(*CONVOLUTIONS, "transpose"),
    reach=REACH,
    example=[
        f"""
        %x = data(name="x") : f32[2,3,4,4]
        %w = parameter(name="w") : f32[4,3,1,1]
        %z = data(name="z") : f32[2,4,4,4]
        %features = conv2d(%x, %w)
        {rest}
        fetch(%y)
        """
        for rest in (
            "%r = relu(%features) %y = matmul(%z, %r, transpose_y=true)",
            """%groups = reshape(%features, [0,2,2,4,4]) %t = transpose(%groups, perm=[0,2,1,3,4])
            %shuffled = reshape(%t, [0,4,4,4]) %y = matmul(%shuffled, %z)""",
            """%column = data(name="c") : f32[2,4,1] %row = transpose(%column, perm=[0,2,1])
            %m = parameter(name="m") : f32[4,4] %p = multiply(%row, %column) %y = matmul(%p, %m)""",
            """%rows = reshape(%features, shape=[2,2,8,4]) %t = transpose(%rows, perm=[0,1,3,2])
            %v = slice(%z, [0], [2], axes=[1]) %y = matmul(%v, %t)""",
        )
    ],
)
def multiply_plain_layout(b: Builder, root: Op, x: Value | None) -> bool:
    """A copy is in the plain layout."""
    return read_copy(b, root, 0 if x else 1)


_READ_BLOCKS = ("split", "split_with_num", "slice", "batch_norm_", *ARITHMETIC)


def _is_blocked(x: Value | None) -> bool:
    return x is not None and any(map(_makes_blocks, upstream(x, KEEP_LAYOUT)))


def _makes_blocks(y: Value) -> bool:
    """A transposed or a dilated depthwise convolution leaves its channels in blocks of 8 or 16."""
    if y.op is None or made_by(y) not in CONVOLUTIONS:
        return False
    is_dilated = max(y.op.attrs["dilations"]) > 1 and y.op.attrs["groups"] == y.shape[1]
    return is_dilated or made_by(y) == "conv2d_transpose"


def _misread_blocks(reader: Op) -> list[int]:
    """The positions of the operands whose blocks the op cannot read."""
    name, positions = _plain_name(reader.name), [*range(len(reader.operands))]
    if name == "combine":
        is_misfit = any(user.short_name == "stack" for user in reader.result.users)
    elif name in ARITHMETIC:
        first, second = ((1, 1, 1, *reader.operand(i).shape)[-3:] for i in positions)
        differ = [(a == 1) != (b == 1) for a, b in zip(first, second, strict=True)]
        is_misfit = differ == [False, True, False]  # only a broadcast along the rows alone fails
    elif name == "batch_norm":  # 0 / 0 fills the rest of a block, and the next layer reads that
        is_misfit, positions = not reader.attrs["epsilon"], [0]
    else:
        is_misfit, positions = name != "slice" or 1 in reader.attrs["axes"], [0]
    return [i for i in positions if _is_blocked(reader.operands[i])] if is_misfit else []


@fault(
    "onednn-blocked-layout",
    op_among({COMBINE, *map(full_name, _READ_BLOCKS)}, "an op of oneDNN").when(_misread_blocks),
    "with oneDNN on, this op fails or is wrong on the blocked layout of a convolution",
    needs=CONVOLUTIONS,
    reach=REACH,
    example=[
        f"""
        %x = data(name="x") : f32[2,16,4,6]
        %w = parameter(name="w") : f32[16,16,1,1]
        %c = conv2d_transpose(%x, %w)
        {rest}
        fetch(%y)
        """
        for rest in (
            "%r = tanh(%c) %halves = split_with_num(%r, 1, num=2) %a, %y = builtin.split(%halves)",
            "%y = slice(%c, [1], [2], axes=[1])",
            "%y = stack([%c, %x], axis=1)",
            """%taps = parameter(name="taps") : f32[16,1,2,2]
            %d = depthwise_conv2d(%x, %taps, groups=16, dilations=[2,2])
            %parts = split(%d, [4,12], 1) %a, %y = builtin.split(%parts)""",
            """%in = parameter(name="in") : f32[16,2,1,1]
            %out = parameter(name="out") : f32[2,2,1,1]
            %v = parameter(name="v", values=[1.0,2.0]) : f32[2] %two = conv2d_transpose(%c, %in)
            %n = batch_norm_(%two, %v, %v, %v, %v, epsilon=0.0) %y = conv2d_transpose(%n, %out)""",
            "%columns = max(%x, axis=[2], keepdim=true) %y = multiply(%columns, %c)",
        )
    ],
)
def read_plain_layout(b: Builder, root: Op) -> bool | None:
    """A copy is in the plain layout."""
    position = _misread_blocks(root)[0]
    if root.name == COMBINE and Memory.of(b.program).is_written(root.operand(position)):
        return b.decline("the list would miss a write that comes before its reader")
    return read_copy(b, root, position)


def _drops_axes(y: Value) -> bool:
    name = made_by(y)
    is_reshaped = y.op and name in (*_RESHAPES, "slice") and y.rank < y.op.operand(0).rank
    return bool(is_reshaped) or (name == "matmul" and y.rank < 3)


def _has_lost_axes(x: Value) -> bool:
    return any(map(_drops_axes, upstream(x, {*KEEP_LAYOUT, *_RESHAPES, "transpose"})))


@fault(
    "onednn-prelu-layout",
    op("prelu", var(dtype=FLOATS, test=_has_lost_axes), mode="all"),
    "with oneDNN on, a prelu with one slope is wrong after a 2-d matmul, or if axes were dropped",
    reach=REACH,
    example=[
        f"""
        %slope = parameter(name="slope", values=[0.3]) : f32[1]
        {start}
        %y = prelu(%h, %slope, mode="all")
        fetch(%y)
        """
        for start in (
            '%x = data(name="x") : f32[4,4] %h = matmul(%x, %x)',
            '%x = data(name="x") : f32[2,4,1,4,4] %h = squeeze(%x, axis=[2])',
            '%x = data(name="x") : f32[2,4,4,4] %h = reshape(%x, shape=[0,4,16])',
            """%x = data(name="x") : f32[4,4] %s = sum(%x, axis=[]) %yes = equal(%s, %s)
            %h = if(%yes) { %p = matmul(%x, %x) yield(%p) } else { yield(%x) }""",
        )
    ],
)
def prelu_of_plain_layout(b: Builder, root: Op) -> bool:
    """A copy is in the plain layout."""
    return read_copy(b, root)


def _counts_from_end(transpose: Op) -> bool:
    return bool(min(transpose.attrs.get("perm") or (0,)) < 0)


@fault(
    "onednn-negative-perm",
    op("transpose", var("x", dtype=FLOATS), perm=const("perm")).when(_counts_from_end),
    "with oneDNN on, paddle.inference crashes on a transpose that counts an axis from the end",
    example="""
        %x = data(name="x") : f32[2,3,4]
        %y = transpose(%x, perm=[0,-1,1])
        fetch(%y)
    """,
)
def count_axes_from_front(b: Builder, x: Value, perm: tuple[int, ...]) -> Value:
    """Axis -1 is the last."""
    return b.transpose(x, perm=[axis % len(perm) for axis in perm])


def has_channels_last(layer: Op) -> bool:
    return layer.attrs.get("data_format") in _CHANNELS_FIRST and not layer.name.endswith("_grad")


@fault(
    "onednn-channels-last",
    any_op().when(has_channels_last),
    "after an op with channels last, oneDNN may turn the axes of any tensor, even of an output",
    needs=lambda _, names: any(
        "data_format" in DEFINITIONS[name].attributes for name in names & DEFINITIONS.keys()
    ),
    example="""
        %x = data(name="x") : f32[2,4,4,4]
        %w = parameter(name="w") : f32[4,4,1,1]
        %m = data(name="m") : f32[4,4]
        %features = conv2d(%x, %w, data_format="NHWC")
        %mixed = matmul(%features, %m)
        %y = conv2d(%mixed, %w, data_format="NHWC")
        fetch(%y)
    """,
)
def move_channels_first(b: Builder, root: Op) -> list[Value] | None:
    """The same op between two transposes, most of which cancel with those of its neighbours."""
    x, *others = root.operands
    if (
        x is None
        or not x.trusted
        or not isinstance(x.type, TensorType)
        or root.attrs.get("mode") == "element"
    ):
        return b.decline("its rank is unknown, or its weights have the channels last too")
    attrs = {**root.attrs, "data_format": _CHANNELS_FIRST[root.attrs["data_format"]]}
    last = x.rank - 1
    first = b.transpose(x, perm=[0, last, *range(1, last)]) if last > 1 else x
    y, *rest = b.create(root.name, [first, *others], attrs).results
    return [b.transpose(y, perm=[0, *range(2, last + 1), 1]) if last > 1 else y, *rest]


assert move_channels_first.remedy is not None
# It runs first as well as last, so that the transposes are simplified away.
channels_first = rule_pass(
    "channels-first",
    move_channels_first.remedy,
    summary="Run NHWC layers as NCHW, since oneDNN and paddle2onnx mix up their axes.",
)

FAULTS = (
    move_channels_first,
    count_axes_from_front,
    multiply_plain_layout,
    read_plain_layout,
    prelu_of_plain_layout,
)
