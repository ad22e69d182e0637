"""Biases and activations in the forms that the predictor makes part of a convolution."""

import numpy as np

from passes.fusion.affine import (
    AFFINE_OPS,
    IMPRECISE,
    emit_affine,
    emit_batch_norm,
    fits_float32,
    is_all,
    private_chain,
    same_axis,
    sole_user,
    step_of,
)
from passes.fusion.layers import SHARED, layer_of, private_layer
from rewrite import Builder, Op, Value, op, rule, rule_pass, var
from rewrite.analysis.sensitivity import SENSITIVE, is_sensitive

_MOST_TERMS = 8


def _terms_of(total: Value) -> list[Value]:
    """The terms of a sum of equal shapes whose partial sums nothing else reads."""
    terms, pending = list[Value](), [total]
    while pending and len(terms) <= _MOST_TERMS:
        value = pending.pop()
        is_sum = value.op is not None and value.op.short_name == "add" and sole_user(value)
        if value.op and is_sum and all(x and x.shape == value.shape for x in value.op.operands):
            pending += (value.op.operand(1), value.op.operand(0))
        else:
            terms.append(value)
    return [] if pending else terms


@rule(
    op(AFFINE_OPS),
    example="""
        %x = data(name="x") : f32[2,3,4,4]
        %z = data(name="z") : f32[2,3,2,2]
        %v = parameter(name="v") : f32[4,3,1,1]
        %w = parameter(name="w") : f32[3,4,2,2]
        %k = parameter(name="k") : f32[1,4,1,1]
        %a = conv2d(%x, %v)
        %b = conv2d_transpose(%z, %w, strides=[2,2])
        %sum = add(%a, %b)
        %y = multiply(%sum, %k)
        fetch(%y)
    """,
)
def fold_into_summed_layers(b: Builder, root: Op) -> Value | None:
    """A factor goes into each term's weights, and a shift into one term's bias.

    That term comes last, so that its convolution takes in the sum and the activation after it.
    """
    step = step_of(root)
    terms = _terms_of(step.source) if step and same_axis(step.axis, 1) else []
    chains = [private_chain(term) for term in terms]
    layers = [layer for chain in chains if (layer := private_layer(chain.source))]
    if step is None or not 1 < len(layers) == len(terms):
        return b.decline("it does not scale, by channel, a sum of layers that nothing else reads")
    if any(each.is_matmul or each.axis != 1 for each in layers):
        return b.decline("a term is no convolution with its channels first")
    if not all(same_axis(chain.axis, 1) for chain in chains):
        return b.decline("a term is not scaled by channel")
    if not all(each.may_change_weight for each in layers):
        return b.decline(SHARED)
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    outer, inner = step.terms(), [found for chain in chains if (found := chain.terms())]
    if outer is None or len(inner) < len(chains):
        return b.decline(IMPRECISE)
    results = []
    for layer, (factor, _) in sorted(
        zip(layers, inner, strict=True), key=lambda pair: not pair[0].is_transposed
    ):
        kernel = layer.kernel() * layer.by_channel(factor * outer[0], 1)
        if not fits_float32(kernel):
            return b.decline(IMPRECISE)
        results.append(layer.emit(b, layer.input, kernel))
    shift = sum(each for _, each in inner) * outer[0] + outer[1]
    results[-1] = emit_affine(b, results[-1], np.ones(1), shift, 1)
    total = results[0]
    for each in results[1:]:
        total = b.add(total, each)
    return total


@rule(
    op("scale", op(("conv2d", "conv2d_transpose"), groups=1, data_format="NCHW").where(uses=1)),
    example="""
        %x = data(name="x") : f32[2,3,4,4]
        %w = parameter(name="w") : f32[1,3,1,1]
        %c = conv2d(%x, %w)
        %y = scale(%c, 1.0, bias=0.5)
        fetch(%y)
    """,
)
def shift_as_batch_norm(b: Builder, root: Op) -> Value | None:
    """A convolution takes in a batch norm, and then an activation, but no `scale`."""
    step = step_of(root)
    terms = step and step.terms()
    if not (step and terms and is_all(terms[0], 1) and step.source.shape[1] > 0):
        return b.decline("it does more than shift float32 numbers")
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    return emit_batch_norm(b, step.source, *terms)


@rule(
    op(
        "matmul",
        op("flatten", op("scale").where(uses=1).named("scale")).where(uses=1).named("flat"),
    ),
    example="""
        %x = data(name="x") : f32[2,3,1,1]
        %w = parameter(name="w") : f32[3,4]
        %kept = scale(%x, 0.8)
        %rows = flatten(%kept, start_axis=1, stop_axis=3)
        %y = matmul(%rows, %w)
        fetch(%y)
    """,
)
def fold_through_flatten(b: Builder, root: Op, scale: Op, flat: Op) -> Value | None:
    """The factor that a dropout leaves in a classifier's head belongs in the layer after it."""
    layer, step = layer_of(root), step_of(scale)
    terms = step and step.terms()
    if not (layer and layer.may_change_weight and step and terms and is_all(terms[1], 0)):
        return b.decline("it is no factor before a layer with a weight of its own")
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    if not fits_float32(kernel := layer.kernel() * terms[0]):
        return b.decline(IMPRECISE)
    return layer.emit(b, b.rebuild(flat, x=step.source), kernel)


@rule(
    op(("silu", "silu_"), var("x", dtype="float32")),
    example="""
        %x = data(name="x") : f32[2,3]
        %y = silu(%x)
        fetch(%y)
    """,
)
def silu_as_swish(b: Builder, x: Value) -> Value:
    """They are one function, which oneDNN knows only as swish."""
    return b.swish(x)


fold_into_sums = rule_pass("fold-into-sums", fold_into_summed_layers)
bias_forms = rule_pass(
    "bias-forms",
    shift_as_batch_norm,
    fold_through_flatten,
    silu_as_swish,
    summary="Write factors, shifts and activations so that a layer takes them in.",
)
