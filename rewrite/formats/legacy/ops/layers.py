"""Convolutions, pools, resizes, padding, embeddings and recurrent layers."""

from typing import Any

from rewrite.builder import Builder
from rewrite.formats.legacy.ops.common import aligned, cast_to, squeezed
from rewrite.formats.legacy.translation import LegacyOp, Untranslatable, translates
from rewrite.ir import UNPACK, Value


def _window(op: LegacyOp) -> dict[str, Any]:
    return {
        "strides": op.attr("strides", (1, 1)),
        "paddings": op.attr("paddings", (0, 0)),
        "padding_algorithm": op.attr("padding_algorithm", "EXPLICIT"),
        "data_format": op.layout(),
    }


@translates("conv2d", "depthwise_conv2d", "conv2d_transpose", "depthwise_conv2d_transpose")
def convolution(b: Builder, op: LegacyOp) -> Value:
    """A model that was prepared for oneDNN has a bias and an activation in the op itself."""
    attrs = _window(op) | {
        "groups": op.attr("groups", 1),
        "dilations": op.attr("dilations", (1, 1)),
    }
    if op.type.endswith("transpose"):
        attrs["output_size"] = op.ints(attr="output_size")
        attrs["output_padding"] = op.attr("output_padding", ())
    y = b.emit(op.type, op.input("Input"), op.input("Filter"), **attrs).result
    if (bias := op.optional("Bias")) is not None:
        y = b.add(y, aligned(b, bias, op.layout().index("C"), y.rank))
    activation = op.attr("fuse_activation", "")
    if activation not in ("", "relu"):
        raise Untranslatable(f"its fused activation {activation} is not supported")
    return b.relu(y) if activation else y


@translates("pool2d")
def pool2d(b: Builder, op: LegacyOp) -> Value:
    x, kind = op.input(), op.attr("pooling_type")
    if op.attr("global_pooling", False):  # it overrides the size and the padding
        how: dict[str, Any] = {"adaptive" if kind == "avg" else "global_pooling": True}
        return b.pool2d(x, [1, 1], pooling_type=kind, data_format=op.layout(), **how)
    return b.pool2d(
        x,
        op.ints(attr="ksize"),
        pooling_type=kind,
        ceil_mode=op.attr("ceil_mode", False),
        exclusive=op.attr("exclusive", True),
        adaptive=op.attr("adaptive", False),
        **_window(op),
    )


@translates("dropout")
def dropout(b: Builder, op: LegacyOp) -> Value:
    x, rate = op.input(), op.attr("dropout_prob", 0.5)
    mode, seed = op.attr("dropout_implementation", "downgrade_in_infer"), op.optional("Seed")
    if not op.attr("is_test", False):
        fixed = {"seed": op.attr("seed", 0), "fix_seed": op.attr("fix_seed", False)}
        return b.emit("dropout", x, seed, rate, mode=mode, **fixed).results[0]
    return x if mode == "upscale_in_train" else b.scale(x, 1 - rate)


@translates("lookup_table", "lookup_table_v2")
def embedding(b: Builder, op: LegacyOp) -> Value:
    """In the first version, the ids have a last axis of size 1."""
    ids = op.input("Ids") if op.type == "lookup_table_v2" else squeezed(b, op.input("Ids"), [-1])
    return b.embedding(ids, op.input("W"), padding_idx=op.attr("padding_idx", -1))


@translates("rnn", outputs=["Out", "State"])
def rnn(b: Builder, op: LegacyOp) -> tuple[Value, tuple[Value, ...]]:
    defaults = {"dropout_prob": 0.0, "is_bidirec": False, "input_size": 10, "hidden_size": 100}
    defaults |= {"num_layers": 1, "seed": 0, "is_test": False}
    attrs = {name: op.attr(name, default) for name, default in defaults.items()}
    operands = op.input("Input"), op.inputs("PreState"), op.inputs("WeightList")
    lengths, workspace = op.optional("SequenceLength"), b.full(shape=[1], value=0, dtype="uint8")
    made = b.emit("rnn", *operands, lengths, workspace, mode=op.attr("mode", "RNN_TANH"), **attrs)
    return made.results[0], b.create(UNPACK, [made.results[2]]).results


@translates("roi_align", "roi_pool")
def pool_regions(b: Builder, op: LegacyOp) -> Value:
    if (counts := op.optional("RoisNum")) is None:
        raise Untranslatable("without RoisNum, only LoD says which image a box belongs to")
    defaults = {"pooled_height": 1, "pooled_width": 1, "spatial_scale": 1.0}
    if op.type == "roi_align":
        defaults |= {"sampling_ratio": -1, "aligned": False}
    attrs = {name: op.attr(name, default) for name, default in defaults.items()}
    return b.emit(op.type, op.input(), op.input("ROIs"), counts, **attrs).results[0]


@translates("affine_grid")
def affine_grid(b: Builder, op: LegacyOp) -> Value:
    shape = op.ints("OutputShape", attr="output_shape")
    return b.affine_grid(op.input("Theta"), shape, align_corners=op.attr("align_corners", True))


# Resizing


@translates(
    *(f"{how}_interp_v2" for how in ("nearest", "linear", "bilinear", "bicubic", "trilinear"))
)
def resize(b: Builder, op: LegacyOp) -> Value:
    """The second version steps through the source by 1 / scale."""
    scales = op.attr("scale", ())
    scales = scales * (op.input().rank - 2) if len(scales) == 1 else scales
    scales = scales if min(scales, default=0) > 0 else ()
    return _resized(b, op, op.optional("OutSize"), op.optional("Scale"), scales)


@translates(*(f"{how}_interp" for how in ("nearest", "linear", "bilinear", "bicubic", "trilinear")))
def resize_v1(b: Builder, op: LegacyOp) -> Value:
    """The first version steps by the ratio of the sizes, so a scale only decides the size."""
    x, size, scale = op.input(), op.optional("OutSize"), op.number("Scale", "scale", 0.0)
    if size is not None or (not isinstance(scale, Value) and scale <= 0):
        return _resized(b, op, size, None, ())
    if not isinstance(scale, Value) and scale == int(scale):  # then the two steps are the same
        return _resized(b, op, None, None, [scale] * (x.rank - 2))
    first = 2 if op.layout("data_layout") == "NCHW" else 1
    sizes = b.slice(b.shape(x), [first], [first + x.rank - 2], axes=[0], infer_flags=[1])
    return _resized(b, op, b.scale(b.cast(sizes, dtype="float32"), scale), None, ())


def _resized(
    b: Builder, op: LegacyOp, size: Value | None, scale: Value | None, scales: Any
) -> Value:
    attrs = {name: op.attr(name, 0) for name in ("out_d", "out_h", "out_w")}
    listed = [cast_to(b, each, "int32") for each in op.inputs("SizeTensor")]
    if listed:
        size, scale, scales = None, None, ()
    method = op.attr("interp_method", "bilinear")  # it decides, and not the name of the op
    return b.emit(
        f"{method}_interp",
        *(op.input(), size and cast_to(b, size, "int32"), listed or None, scale),
        scale=scales,
        interp_method=method,
        data_format=op.layout("data_layout"),
        align_corners=op.attr("align_corners", True),
        align_mode=op.attr("align_mode", 1),
        **attrs,
    ).result


# Padding


@translates("pad")
def pad(b: Builder, op: LegacyOp) -> Value:
    return b.pad(op.input(), op.attr("pad_value", 0.0), paddings=op.attr("paddings"))


@translates("pad3d")
def pad3d(b: Builder, op: LegacyOp) -> Value:
    return b.pad3d(
        op.input(),
        op.ints("Paddings", attr="paddings", length=6),
        mode=op.attr("mode", "constant"),
        pad_value=op.attr("value", 0.0),
        data_format=op.layout(default="NCDHW"),
    )


@translates("pad2d")
def pad2d(b: Builder, op: LegacyOp) -> Value:
    """Its order is top, bottom, left, right, where that of `pad3d` starts with left and right."""
    given = op.ints("Paddings", attr="paddings", default=(0, 0, 0, 0), length=4)
    mode, layout = op.attr("mode", "constant"), op.layout()
    depth = [layout.index("H")]
    padded = b.pad3d(
        b.unsqueeze(op.input(), depth),
        [given[2], given[3], given[0], given[1], 0, 0],
        mode="replicate" if mode == "edge" else mode,
        pad_value=op.attr("pad_value", 0.0),
        data_format=layout.replace("H", "DH"),
    )
    return b.squeeze(padded, depth)
