"""Means that stay inside oneDNN, which has only a reference kernel for a reduction."""

import math

import numpy as np

from passes.fusion.affine import (
    IMPRECISE,
    emit_affine,
    fits_float32,
    is_plain,
    private_chain,
    same_axis,
    sole_user,
    step_of,
    weight,
)
from passes.fusion.layers import SHARED, layer_of
from passes.tuning.choices import is_faster, usual_shape
from rewrite import Builder, Op, Value, const, op, rule, rule_pass, var
from rewrite.analysis import known_ints
from rewrite.analysis.sensitivity import SENSITIVE, is_sensitive
from rewrite.analysis.symbolic_dims import may_be_cropped_away
from rewrite.ops import Ints

_IMAGE = var("x", rank=4, test=is_plain)
_VANISHES = "the image may be cropped to nothing, and only a mean takes that"


@rule(
    op("mean", _IMAGE, axis=const("axes"), keepdim=const("keeps")),
    example="""
        %x = data(name="x") : f32[-1,3,4,5]
        %y = mean(%x, axis=[2,3], keepdim=true)
        fetch(%y)
    """,
)
def mean_as_pool(b: Builder, root: Op, x: Value, axes: Ints, keeps: bool) -> Value | None:
    """The mean over an image is an average pool to one pixel."""
    if sorted(axis % 4 for axis in axes) != [2, 3]:
        return b.decline("it is not over the height and the width")
    if may_be_cropped_away(x):
        return b.decline(_VANISHES)
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    pooled = b.pool2d(x, [1, 1], pooling_type="avg", adaptive=True)
    return pooled if keeps else b.flatten(pooled, start_axis=1, stop_axis=3)


@rule(
    op("mean", _IMAGE, axis=const("axes"), keepdim=True),
    example="""
        %x = data(name="x") : f32[-1,3,4,5]
        %y = mean(%x, axis=[1], keepdim=true)
        fetch(%y)
    """,
)
def mean_as_convolution(b: Builder, root: Op, x: Value, axes: Ints) -> Value | None:
    """The mean over the channels is a 1x1 convolution with equal weights."""
    if [axis % 4 for axis in axes] != [1] or x.shape[1] < 1:
        return b.decline("it is not over a known number of channels")
    if may_be_cropped_away(x):
        return b.decline(_VANISHES)
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    return b.conv2d(x, weight(b, np.full((1, x.shape[1], 1, 1), 1 / x.shape[1]), "mean"))


def _is_global(pool: Op) -> bool:
    to_one_pixel = pool.attrs["adaptive"] and known_ints(pool.operand(1)) == (1, 1)
    return bool(to_one_pixel or pool.attrs["global_pooling"])


_GLOBAL_MEAN = op("pool2d", _IMAGE, pooling_type="avg", data_format="NCHW").when(_is_global)


@rule(
    op("conv2d", _GLOBAL_MEAN.where(uses=1).named("pool")),
    example="""
        %x = data(name="x") : f32[1,2,64,64]
        %widen = parameter(name="widen") : f32[32,2,1,1]
        %squeeze = parameter(name="squeeze") : f32[4,32,1,1]
        %wide = conv2d(%x, %widen)
        %pooled = pool2d(%wide, kernel_size=[1,1], pooling_type="avg", adaptive=true)
        %y = conv2d(%pooled, %squeeze)
        fetch(%y)
        fetch(%wide)
    """,
)
def pool_before_widening(b: Builder, root: Op, pool: Op, x: Value) -> Value | None:
    """A mean commutes with a 1x1 convolution, whose weights then join those after the pool."""
    step = step_of(x.op)
    first, second = layer_of(step.source.op if step else x.op), layer_of(root)
    if not (first and first.is_pointwise and second and second.is_pointwise):
        return b.decline("the pool is not between two 1x1 convolutions")
    if (
        first.axis != 1
        or not same_axis(step.axis if step else None, 1)
        or not second.may_change_weight
    ):
        return b.decline(f"the channels are not first, or {SHARED}")
    spared = math.prod(usual_shape(x)) - math.prod(usual_shape(first.input))
    if spared <= 0 or not is_faster(root, "pool-first", bytes=4 * spared):
        return b.decline("the pool would read no less")
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    terms = step.terms() if step else (np.ones(1), np.zeros(1))
    outer = second.kernel()[0, :, :, 0, 0]
    kernel = terms and (outer * terms[0]) @ first.kernel()[0, :, :, 0, 0]
    if terms is None or kernel is None or not fits_float32(kernel):
        return b.decline(IMPRECISE)
    mixed = second.emit(b, b.rebuild(pool, x=first.input), kernel[None, :, :, None, None])
    return emit_affine(b, mixed, np.ones(1), (outer * terms[1]).sum(axis=1), 1)


@rule(
    op("pool2d", _IMAGE, pooling_type="avg", data_format="NCHW", exclusive=True),
    example="""
        %x = data(name="x") : f32[2,3,4,4]
        %scaled = scale(%x, 2.0, bias=0.5)
        %y = pool2d(%scaled, kernel_size=[2,2], strides=[2,2], pooling_type="avg")
        fetch(%y)
    """,
)
def pool_before_scaling(b: Builder, root: Op, x: Value) -> Value | None:
    """A mean of pixels commutes with scaling them, which then has less to do, or is folded."""
    chain = private_chain(x)
    if not chain.ops or not same_axis(chain.axis, 1) or sole_user(x) is not root:
        return b.decline("it is not the one reader of an image that is scaled by channel")
    window = known_ints(root.operand(1)) or ()
    is_padded = root.attrs["padding_algorithm"] == "SAME" or any(root.attrs["paddings"])
    fits = all(k and k <= size for k, size in zip(window, x.shape[2:], strict=False))
    if not _is_global(root) and (is_padded or root.attrs["ceil_mode"] or not fits):
        return b.decline("a window may hang over the image")
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    terms = chain.terms()
    if terms is None:
        return b.decline(IMPRECISE)
    return emit_affine(b, b.rebuild(root, x=chain.source), *terms, chain.axis)


pool_forms = rule_pass(
    "pool-forms",
    *(mean_as_pool, mean_as_convolution, pool_before_widening, pool_before_scaling),
    summary="Write means as pools and convolutions, and pool where the tensor is smallest.",
)
