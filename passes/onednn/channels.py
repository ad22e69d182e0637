"""Shuffles and splits of channels, as the weights of convolutions."""

import math

import numpy as np
from numpy.typing import NDArray

from passes.fusion.affine import is_plain, weight
from passes.fusion.layers import SHARED, layer_of
from passes.tuning.choices import is_faster, usual_shape
from passes.weight_growth import OVER_BUDGET, folded_name, may_grow
from rewrite import Builder, Op, Value, const, maybe, op, rule, rule_pass, var
from rewrite.analysis.sensitivity import SENSITIVE, is_sensitive
from rewrite.ir import UNPACK

_IMAGE = var("x", rank=4, test=lambda x: is_plain(x) and x.shape[1] > 0)
_SHUFFLE = {"groups": const("groups"), "data_format": "NCHW"}
_READERS = ("conv2d", "depthwise_conv2d", "combine")


def _shuffled(channels: int, groups: int | None) -> NDArray[np.int64]:
    """For each channel after a shuffle, the channel that it was."""
    return np.arange(channels).reshape(groups or 1, -1).T.ravel()


@rule(
    op("conv2d", op("channel_shuffle", _IMAGE, **_SHUFFLE), groups=1, data_format="NCHW"),
    example="""
        %x = data(name="x") : f32[2,6,4,4]
        %w = parameter(name="w") : f32[4,6,3,3]
        %shuffled = channel_shuffle(%x, groups=2)
        %y = conv2d(%shuffled, %w)
        fetch(%y)
    """,
)
def shuffle_weights(b: Builder, root: Op, x: Value, groups: int) -> Value | None:
    """A convolution sums over all channels, so its weights can be put in their order."""
    conv = layer_of(root)
    if conv is None or not conv.may_change_weight:
        return b.decline(f"its weight is not a float32 constant, or {SHARED}")
    return conv.emit(b, x, conv.kernel()[:, :, np.argsort(_shuffled(x.shape[1], groups))])


@rule(
    op(
        "conv2d",
        op(("conv2d", "depthwise_conv2d"), op("channel_shuffle", _IMAGE, **_SHUFFLE))
        .where(uses=1)
        .named("inner"),
        groups=1,
        data_format="NCHW",
    ),
    example="""
        %x = data(name="x") : f32[2,6,4,4]
        %each = parameter(name="each") : f32[6,1,3,3]
        %w = parameter(name="w") : f32[4,6,1,1]
        %shuffled = channel_shuffle(%x, groups=2)
        %filtered = depthwise_conv2d(%shuffled, %each, groups=6)
        %y = conv2d(%filtered, %w)
        fetch(%y)
    """,
)
def shuffle_depthwise_weights(
    b: Builder, root: Op, inner: Op, x: Value, groups: int
) -> Value | None:
    """A depthwise convolution filters each channel alone, so the shuffle can wait."""
    first, second = layer_of(inner), layer_of(root)
    if not (first and second and first.axis == 1 and first.groups == first.outputs == x.shape[1]):
        return b.decline("the shuffle is not read by a depthwise convolution")
    if not (first.may_change_weight and second.may_change_weight):
        return b.decline(SHARED)
    order = np.argsort(_shuffled(x.shape[1], groups))
    return second.emit(b, first.emit(b, x, first.kernel()[order]), second.kernel()[:, :, order])


@rule(
    op(
        ("split", "split_with_num"),
        maybe("channel_shuffle", _IMAGE, **_SHUFFLE),
        axis=const(test=lambda axis: axis in (1, -3)),
    ),
    example="""
        %x = data(name="x") : f32[2,6,4,4]
        %w = parameter(name="w") : f32[3,3,1,1]
        %shuffled = channel_shuffle(%x, groups=2)
        %halves = split(%shuffled, sections=[3,3], axis=1)
        %kept, %other = builtin.split(%halves)
        %mixed = conv2d(%other, %w)
        %y = concat([%kept, %mixed], axis=1)
        fetch(%y)
    """,
)
def split_by_convolutions(b: Builder, root: Op, x: Value, groups: int | None) -> list[Value] | None:
    """A 1x1 convolution of zeros and ones picks channels, and merges with a layer after it."""
    unpacking = root.result.users
    if len(unpacking) != 1 or unpacking[0].name != UNPACK:
        return b.decline("its parts are not taken one by one")
    parts = unpacking[0].results
    if not all(p.shape[1] > 0 and all(u.short_name in _READERS for u in p.users) for p in parts):
        return b.decline("a part is empty, or is not only convolved or joined")
    channels, elements = x.shape[1], math.prod(usual_shape(x))
    saved = {"ops": bool(groups), "bytes": 8 * elements, "multiply_adds": -elements * channels}
    if not is_faster(root, "split", **saved):
        return b.decline("with so many channels, the products cost more than the copies")
    if any(map(is_sensitive, parts)):
        return b.decline(SENSITIVE)
    if not may_grow(b.program, 4 * channels**2):
        return b.decline(OVER_BUDGET)
    picks = np.eye(channels)[_shuffled(channels, groups), :, None, None]
    kernels = np.split(picks, np.cumsum([part.shape[1] for part in parts[:-1]], dtype=int))
    return [b.conv2d(x, weight(b, k, folded_name(growth=4 * k.size))) for k in kernels]


channel_forms = rule_pass(
    "channel-forms",
    *(shuffle_weights, shuffle_depthwise_weights, split_by_convolutions),
    summary="Move shuffles and splits of channels into the weights of convolutions.",
)


@rule(
    op("channel_shuffle", _IMAGE, **_SHUFFLE),
    example="""
        %x = data(name="x") : f32[2,6,4,4]
        %y = channel_shuffle(%x, groups=2)
        fetch(%y)
    """,
)
def shuffle_in_onednn(b: Builder, x: Value, groups: int) -> Value:
    """Only the op's older name has a oneDNN kernel."""
    return b.shuffle_channel(x, group=groups)


shuffle_forms = rule_pass("shuffle-forms", shuffle_in_onednn)
