"""Folding runs of constant factors and shifts into the layers around them."""

import math

import numpy as np

from passes.fusion.affine import (
    AFFINE_OPS,
    IMPRECISE,
    Chain,
    Numbers,
    chain_ending_in,
    emit_affine,
    fits_float32,
    is_all,
    is_plain,
    numbers_of,
    private_chain,
    same_axis,
    sole_user,
    step_of,
    weight,
)
from passes.fusion.layers import LAYERS, SHARED, Layer, layer_of, private_layer
from passes.weight_growth import folded_name
from rewrite import Builder, Op, Value, op, rule, rule_pass
from rewrite.analysis import is_constant
from rewrite.analysis.sensitivity import SENSITIVE, is_sensitive
from rewrite.ops import PURE
from rewrite.ops.definition import ops_where
from rewrite.patterns.language import op_among

_NO_CHAIN = "it does not end a run of float32 ops with one constant for each channel"
_MOVES = ops_where(lambda d: (d.reshapes or d.permutes) and d.effects == PURE)
_MOST_MOVES = 4

_ONE = np.ones(1)


def _whole_chain(root: Op) -> Chain | None:
    """The chain that ends at `root`, unless it goes on: a chain is folded once, from its end."""
    step = step_of(root)
    if step is None:
        return None
    following = step_of(sole_user(root.result))
    # Single numbers go with what is before them, where they cannot also go with what follows.
    if following and following.axis in (None, step.axis):
        return None
    if following and same_axis(chain_ending_in(root.result).axis, following.axis):
        return None
    return chain_ending_in(root.result, math.inf)


@rule(
    op(AFFINE_OPS),
    example="""
        %x = data(name="x") : f32[2,3,5,5]
        %w = parameter(name="w") : f32[4,3,3,3]
        %k = parameter(name="k") : f32[4,1,1]
        %c = conv2d(%x, %w)
        %y = multiply(%c, %k)
        fetch(%y)
    """,
)
def fold_into_layer_before(b: Builder, root: Op) -> Value | None:
    """A factor for each channel of a layer's result is a factor for each of its filters."""
    if (chain := _whole_chain(root)) is None:
        return b.decline(_NO_CHAIN)
    layer = private_layer(chain.source)
    if layer is None or not same_axis(chain.axis, layer.axis):
        return b.decline("it does not scale the channels of a layer that nothing else reads")
    if not layer.may_change_weight:
        return b.decline(SHARED)
    if (terms := chain.terms()) is None:
        return b.decline(IMPRECISE)
    factor, shift = terms
    if is_all(factor, 1):
        return b.decline("there is no factor")
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    kernel = layer.kernel()
    kernel *= layer.by_channel(factor, 1)
    if not fits_float32(kernel):
        return b.decline(IMPRECISE)
    return _with_bias(b, layer, layer.emit(b, layer.input, kernel), shift)


@rule(
    op(LAYERS),
    example="""
        %x = data(name="x") : f32[2,3,5,5]
        %w = parameter(name="w") : f32[2,3,3,3]
        %s = scale(%x, scale=2.0, bias=0.5)
        %y = conv2d(%s, %w)
        fetch(%y)
    """,
)
def fold_into_layer_after(b: Builder, root: Op) -> Value | None:
    """A layer is linear: its input's factor goes into its weight, and the shift becomes a bias."""
    if (layer := layer_of(root)) is None:
        return b.decline("it is no float32 layer with a constant weight")
    chain = private_chain(layer.input)
    if not chain.ops or not same_axis(chain.axis, layer.axis):
        return b.decline("its input is not scaled or shifted by channel for it alone")
    if (terms := chain.terms()) is None:
        return b.decline(IMPRECISE)
    factor, shift = terms
    scales, shifts = not is_all(factor, 1), not is_all(shift, 0)
    if shifts and not layer.is_unpadded:
        return b.decline("the zeros of its padding, or beyond a small image, are not shifted")
    if shifts and layer.outputs > layer.inputs and not _has_bias(layer):
        return b.decline("a new bias would cost more than the shift does")
    if scales and not layer.may_change_weight:
        return b.decline(SHARED)
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    kernel = layer.kernel()
    bias = layer.response(kernel, shift)
    kernel *= layer.by_channel(factor, 2)
    if not (fits_float32(kernel) and fits_float32(bias)):
        return b.decline(IMPRECISE)
    return _with_bias(b, layer, layer.emit(b, chain.source, kernel if scales else None), bias)


def _has_bias(layer: Layer) -> bool:
    following = step_of(sole_user(layer.op.result))
    return following is not None and following.axis == layer.axis


def _with_bias(b: Builder, layer: Layer, result: Value, bias: Numbers) -> Value:
    return emit_affine(b, result, _ONE, np.broadcast_to(bias, layer.outputs), layer.axis)


@rule(
    op(AFFINE_OPS),
    example="""
        %x = data(name="x") : f32[2,3]
        %k = parameter(name="k") : f32[3]
        %n = layer_norm(%x, _, _)
        %y = multiply(%n, %k)
        fetch(%y)
    """,
)
def fold_into_layer_norm(b: Builder, root: Op) -> Value | None:
    """A layer norm ends with a factor and a shift of its own."""
    if (chain := _whole_chain(root)) is None:
        return b.decline(_NO_CHAIN)
    norm = chain.source.op
    if not (norm and norm.short_name == "layer_norm" and sole_user(chain.source)):
        return b.decline("it does not follow a layer norm that nothing else reads")
    x, own = norm.operand(0), norm.operands[1:]
    last = x.rank - 1
    if chain.source is not norm.result or any(extra.use_count for extra in norm.results[1:]):
        return b.decline("the norm's statistics are read")
    if norm.attrs["begin_norm_axis"] != last or not same_axis(chain.axis, last) or x.shape[-1] < 1:
        return b.decline("the norm and the constants are not both along a fixed last axis")
    if not is_plain(x) or not all(v is None or is_constant(v) for v in own):
        return b.decline("the norm's operands may change")
    if (terms := chain.terms()) is None:
        return b.decline(IMPRECISE)
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    factor, shift = (np.broadcast_to(term, x.shape[-1]) for term in terms)
    scale = factor if own[0] is None else factor * numbers_of(own[0])
    bias = shift if own[1] is None else factor * numbers_of(own[1]) + shift
    name = folded_name(*filter(None, own))
    result: Value = b.rebuild(norm, scale=weight(b, scale, name), bias=weight(b, bias, name))
    return result


@rule(
    op(AFFINE_OPS),
    example="""
        %x = data(name="x") : f32[2,3]
        %s = scale(%x, scale=2.0, bias=0.5)
        %y = scale(%s, scale=3.0, bias=1.0)
        fetch(%y)
    """,
)
def merge_affine_ops(b: Builder, root: Op) -> Value | None:
    """Factors and shifts in a row are one factor and one shift."""
    if (chain := _whole_chain(root)) is None or len(chain.ops) == 1:
        return b.decline(_NO_CHAIN)
    if (terms := chain.terms()) is None:
        return b.decline(IMPRECISE)
    result = emit_affine(b, chain.source, *terms, chain.axis)
    if len(chain_ending_in(result).ops) >= len(chain.ops) and result is not chain.source:
        return b.decline("it is as short as it can be")
    return b.decline(SENSITIVE) if is_sensitive(root.result) else result


@rule(
    op("scale", op_among(_MOVES, "an op that moves elements")),
    example="""
        %x = data(name="x") : f32[2,3]
        %w = parameter(name="w") : f32[3,4]
        %p = matmul(%x, %w)
        %t = transpose(%p, perm=[1,0])
        %y = scale(%t, scale=0.5)
        fetch(%y)
    """,
)
def scale_before_moving(b: Builder, root: Op) -> Value | None:
    """One factor for all elements can come before they are moved, where a layer takes it in."""
    if step_of(root) is None:
        return b.decline(_NO_CHAIN)
    value, moves = root.operand(0), list[Op]()
    while value.op and value.op.name in _MOVES and len(moves) < _MOST_MOVES:
        others = filter(None, value.op.operands[1:])
        if not (sole_user(value) and all(map(is_constant, others))):
            break
        moves.append(value.op)
        value = value.op.operand(0)
    chain = private_chain(value)
    layer = private_layer(chain.source)
    if not (moves and layer and layer.may_change_weight and same_axis(chain.axis, layer.axis)):
        return b.decline("no layer before it could take it in")
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    value = b.create(root.name, [value, root.operand(1)], root.attrs).result
    for move in reversed(moves):
        value = b.create(move.name, [value, *move.operands[1:]], move.attrs).result
    return value


fold_affine = rule_pass(
    "fold-affine",
    *(fold_into_layer_before, fold_into_layer_norm, merge_affine_ops),
    *(fold_into_layer_after, scale_before_moving),
    summary="Fold constant factors, shifts and batch norms into convolutions and matrix products.",
)
