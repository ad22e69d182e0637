"""Of the ways to write one computation, the one that Paddle runs fastest on a CPU.

Paddle's elementwise kernels have a quick loop for an operand whose shape, less trailing ones, is a
run of the other's dimensions. Any other broadcast, a leading 1 too, works out an index for each
element, and takes ten times as long.
"""

import math

import numpy as np

from passes.fusion.affine import (
    ARITHMETIC,
    IMPRECISE,
    emit_affine,
    emit_batch_norm,
    is_all,
    is_plain,
    numbers_of,
    step_of,
    weight,
)
from passes.fusion.layers import CONVS, SHARED, TRANSPOSED_CONVS, layer_of
from passes.weight_growth import NEGLIGIBLE_BYTES, OVER_BUDGET, folded_name, has_grown, may_grow
from rewrite import Builder, Op, Value, op, rule, rule_pass, var
from rewrite.analysis import constant_value, is_constant
from rewrite.analysis.sensitivity import SENSITIVE, is_sensitive

_LARGEST_SPREAD = 1 << 19  # elements
_LARGEST_TURNED = 1 << 20  # weights

x = var("x")


def _follows_conv(value: Value) -> bool:
    return value.op is not None and value.op.short_name in (*CONVS, *TRANSPOSED_CONVS)


@rule(
    op("add"),
    example="""
        %x = data(name="x") : f32[2,3,5,5]
        %w = parameter(name="w") : f32[4,3,3,3]
        %bias = parameter(name="bias") : f32[1,4,1,1]
        %c = conv2d(%x, %w)
        %y = add(%c, %bias)
        fetch(%y)
    """,
)
def bias_as_batch_norm(b: Builder, root: Op) -> Value | None:
    """A batch norm is the one form of a bias that is quick, and that oneDNN fuses as well."""
    step = step_of(root)
    if not (step and step.axis == 1 and step.source.rank == 4 and _follows_conv(step.source)):
        return b.decline("it is not the bias of a convolution with its channels first")
    if step.source.shape[0] == 1 or step.source.shape[2:] == (1, 1):
        return b.decline("on one image or one pixel, adding is as quick")
    terms = step.terms()
    return emit_batch_norm(b, step.source, *terms) if terms else b.decline(IMPRECISE)


@rule(
    op(ARITHMETIC),
    example="""
        %x = data(name="x") : f32[2,3]
        %k = parameter(name="k") : f32[1]
        %y = multiply(%k, %x)
        fetch(%y)
    """,
)
def number_as_scale(b: Builder, root: Op) -> Value | None:
    """`scale` applies a single number without broadcasting it."""
    step = step_of(root)
    if step is None or step.axis is not None or step.source.size == 1:
        return b.decline("it does not apply one float32 number to many")
    if root.short_name == "divide":  # by a reciprocal, 49 / 49 would be just under 1
        return b.decline("multiplying would round otherwise than dividing")
    if (terms := step.terms()) is None:
        return b.decline(IMPRECISE)
    if is_all(terms[1], 0) and is_sensitive(root.result):  # scale adds 0, so it never gives -0.0
        return b.decline(SENSITIVE)
    return emit_affine(b, step.source, *terms, None)


@rule(
    op(ARITHMETIC),
    example="""
        %x = data(name="x") : f32[2,3,4]
        %k = parameter(name="k") : f32[1,3,1]
        %y = multiply(%x, %k)
        fetch(%y)
    """,
)
def align_constant(b: Builder, root: Op) -> Value | None:
    """A constant broadcasts the same without its leading ones, and with inner ones spread out."""
    position = int(is_constant(root.operand(1)))
    constant, other = root.operand(position), root.operand(1 - position)
    if not (is_constant(constant) and is_plain(other)) or constant.rank > other.rank:
        return b.decline("it does not broadcast a constant over a float32 tensor")
    varying = [i for i, size in enumerate(constant.shape) if size != 1]
    if not varying or _follows_conv(other):
        return b.decline("the constant is one number, or a bias that oneDNN knows by its shape")
    first, end = varying[0], varying[-1] + 1
    sizes = other.shape[other.rank - constant.rank :]
    if any(sizes[i] != constant.shape[i] for i in varying) or min(sizes[first:end]) < 1:
        return b.decline("the other operand is broadcast too, or has dynamic dimensions there")
    shape = (*sizes[first:end], *constant.shape[end:])
    if constant.shape[first:end] == sizes[first:end] and set(sizes[:first]) <= {1}:
        return b.decline("it takes the quick loop already")
    if math.prod(shape) > _LARGEST_SPREAD or constant.use_count > 16:
        return b.decline("the constant is too large, or has too many readers, to copy")
    contents = np.asarray(constant_value(constant)).reshape(constant.shape[first:])
    growth = (math.prod(shape) - contents.size * (constant.use_count == 1)) * contents.itemsize
    if constant.use_count > 1 and contents.nbytes > NEGLIGIBLE_BYTES and not has_grown(constant):
        return b.decline(SHARED)
    if not may_grow(b.program, growth):
        return b.decline(OVER_BUDGET)
    name = folded_name(constant, growth=growth)
    aligned = b.parameter(np.broadcast_to(contents, shape), name=name, stop_gradient=True)
    result: Value = b.rebuild(root, **{"xy"[position]: aligned})
    return result


@rule(
    op("add", x, op("multiply", x, var("gate")).where(uses=1)),
    example="""
        %x = data(name="x") : f32[2,3,4,4]
        %gate = data(name="gate") : f32[2,3,1,1]
        %gated = multiply(%x, %gate)
        %y = add(%x, %gated)
        fetch(%y)
    """,
)
def add_to_gate(b: Builder, root: Op, x: Value, gate: Value) -> Value | None:
    """x + x * gate is x * (gate + 1), which passes once over the large tensor."""
    if not (is_plain(x) and is_plain(gate)) or gate.shape.count(1) <= x.shape.count(1):
        return b.decline("the gate is not a smaller float32 tensor")
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    return b.multiply(x, b.scale(gate, 1.0, bias=1.0))


@rule(
    op("matmul", transpose_y=True),
    example="""
        %x = data(name="x") : f32[2,3]
        %w = parameter(name="w") : f32[4,3]
        %y = matmul(%x, %w, transpose_y=true)
        fetch(%y)
    """,
)
def store_weight_transposed(b: Builder, root: Op) -> bool | None:
    """With few rows, as in a recurrent cell, much of the time goes into turning the weight."""
    layer = layer_of(root)
    if layer is None or layer.inputs * layer.outputs > _LARGEST_TURNED:
        return b.decline("it is no float32 layer with a small constant weight")
    old, uses = layer.weight, list(layer.weight.uses)
    if not all(at == 1 and user.attrs.get("transpose_y") and layer_of(user) for user, at in uses):
        return b.decline("another op reads the weight as it is, so it would be stored twice")
    new = weight(b, numbers_of(old).T, folded_name(old))
    for user, at in uses:
        b.program.set_operand(user, at, new)
        b.program.set_attrs(user, {**user.attrs, "transpose_y": False})
    return True


@rule(
    op("reshape", op("transpose", op("reshape", x).bind("grouped"), perm=[0, 2, 1, 3, 4])),
    example="""
        %x = data(name="x") : f32[2,6,4,5]
        %grouped = reshape(%x, shape=[-1,2,3,4,5])
        %swapped = transpose(%grouped, perm=[0,2,1,3,4])
        %y = reshape(%swapped, shape=[-1,6,4,5])
        fetch(%y)
    """,
)
def fuse_channel_shuffle(b: Builder, root: Op, x: Value, grouped: Value) -> Value | None:
    """oneDNN copies for each reshape, and knows a shuffle only by sizes that are not yet folded."""
    if not (is_plain(x) and x.rank == 4 and min(x.shape[1:]) > 0 and grouped.trusted):
        return b.decline("it is no float32 image of a fixed size")
    groups, members, *image = grouped.shape[1:]
    keeps_images = root.result.shape[1:] == x.shape[1:] == (groups * members, *image)
    if groups < 1 or not keeps_images:
        return b.decline("it moves more than channels")
    return b.channel_shuffle(x, groups=groups)


@rule(
    op("batch_norm"),
    example="""
        %x = data(name="x") : f32[2,3,4,4]
        %zeros = full(shape=[3], value=0)
        %ones = full(shape=[3], value=1)
        %bias = parameter(name="bias") : f32[3]
        %y = batch_norm(%x, %zeros, %ones, %ones, %bias, epsilon=0.0)
        fetch(%y)
    """,
)
def bias_as_add(b: Builder, root: Op) -> Value | None:
    """A batch norm that only shifts is an addition, which converters merge with a convolution."""
    step = step_of(root)
    terms = step and step.terms()
    if not (step and terms and is_all(terms[0], 1)):
        return b.decline("it does more than shift")
    return emit_affine(b, step.source, *terms, step.axis)


fast_forms = rule_pass(
    "fast-forms",
    *(bias_as_batch_norm, number_as_scale, align_constant, add_to_gate),
    *(store_weight_transposed, fuse_channel_shuffle),
    summary="Write biases, single numbers and broadcasts in the form that Paddle runs fastest.",
)

plain_forms = rule_pass("plain-forms", bias_as_add)
