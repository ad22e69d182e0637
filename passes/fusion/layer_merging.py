"""Making one layer of several: side by side and summed, in a row, or on one input."""

import math
from dataclasses import dataclass

import numpy as np

from passes.fusion.affine import (
    IMPRECISE,
    Chain,
    Numbers,
    emit_affine,
    fits_float32,
    is_plain,
    private_chain,
    same_axis,
    sole_user,
    step_of,
)
from passes.fusion.layers import (
    SHARED,
    Layer,
    Margins,
    explicit_padding,
    layer_of,
    private_layer,
)
from rewrite import Builder, Op, Value, op, rule, rule_pass, var
from rewrite.analysis import is_constant
from rewrite.analysis.sensitivity import SENSITIVE, is_sensitive

_DENSE = ("conv2d", "conv3d", "matmul")
_ONE = np.ones(1)
_LARGEST_PRODUCT = 1 << 18  # weights; the work of multiplying two grows faster than their size
_LARGEST_SIBLING = 1 << 16  # weights; beyond it, splitting the result costs what merging saves
_MOST_SIBLINGS = 16
_MOST_ROWS = 64


@dataclass(frozen=True)
class _Branch:
    """A term of a sum: a layer, or else the input itself, and then a chain."""

    layer: Layer | None
    chain: Chain

    @property
    def input(self) -> Value:
        return self.layer.input if self.layer else self.chain.source


def _readings(term: Value) -> list[_Branch]:
    chain = private_chain(term)
    layer = private_layer(chain.source)
    return [*([_Branch(layer, chain)] if layer else []), _Branch(None, chain)]


@rule(
    op("add", var("left"), var("right")),
    example="""
        %x = data(name="x") : f32[2,3,5,5]
        %wide = parameter(name="wide") : f32[4,3,3,3]
        %narrow = parameter(name="narrow") : f32[4,3,1,1]
        %a = conv2d(%x, %wide, paddings=[1,1])
        %b = conv2d(%x, %narrow)
        %y = add(%a, %b)
        fetch(%y)
    """,
)
def merge_summed_layers(b: Builder, root: Op, left: Value, right: Value) -> Value | None:
    """The sum of two layers on one input is one layer with the sum of their weights."""
    if is_constant(left) or is_constant(right):
        return b.decline("it adds a constant")
    first = _readings(left)[0]
    main = first.layer
    second = next((r for r in _readings(right) if r.input is first.input), None)
    if main is None or second is None:
        return b.decline("its terms are not layers on one input that nothing else reads")
    other = second.layer
    if not all(same_axis(each.chain.axis, main.axis) for each in (first, second)):
        return b.decline("a term is not scaled by channel")
    if not (main.may_change_weight and (other is None or other.may_change_weight)):
        return b.decline(SHARED)
    if not (_are_alike(main, other) if other else _can_hold_identity(main)):
        return b.decline("the layers differ in their kind, channels, strides or groups")
    if (layout := _common_window(main, other)) is None:
        return b.decline("their windows do not line up within one that is no more work")
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    window, margins, corners = layout

    shape = (main.groups, main.outputs // main.groups, main.inputs // main.groups)
    kernel, bias = np.zeros((*shape, *window)), np.zeros(main.outputs)
    for branch, corner in zip((first, second), corners, strict=True):
        if (terms := branch.chain.terms()) is None:
            return b.decline(IMPRECISE)
        own = branch.layer.kernel() if branch.layer else _identity_kernel(main)
        place = [slice(at, at + size) for at, size in zip(corner, own.shape[3:], strict=True)]
        kernel[:, :, :, *place] += own * main.by_channel(terms[0], 1)
        bias += terms[1]
    if not fits_float32(kernel):
        return b.decline(IMPRECISE)
    padding = explicit_padding(margins) if window else {}
    merged = main.emit(b, main.input, kernel, other or main, **padding)
    return emit_affine(b, merged, _ONE, bias, main.axis)


def _are_alike(first: Layer, second: Layer) -> bool:
    def facts(layer: Layer) -> tuple[object, ...]:
        strides = layer.op.attrs.get("strides")
        return layer.is_matmul, layer.axis, layer.groups, layer.outputs, strides

    return facts(first) == facts(second)


def _can_hold_identity(layer: Layer) -> bool:
    return layer.inputs == layer.outputs and set(layer.op.attrs.get("strides", ())) <= {1}


def _identity_kernel(layer: Layer) -> Numbers:
    size = layer.outputs // layer.groups
    return np.eye(size).reshape(1, size, size, *(1 for _ in layer.window))


def _common_window(
    main: Layer, other: Layer | None
) -> tuple[list[int], Margins, list[list[int]]] | None:
    """The window and the margins that cover both layers, and where in it each one's starts."""
    rank = len(main.window)
    windows = (main.window, other.window if other else (1,) * rank)
    margins = (main.margins, other.margins if other else [(0, 0)] * rank)
    dilations = [d for each in (main, other) if each for d in each.op.attrs.get("dilations", ())]
    if margins[0] is None or margins[1] is None or set(dilations) - {1}:
        return None
    window, common, corners = [], [], [list[int](), list[int]()]
    for axis, pairs in enumerate(zip(margins[0], margins[1], strict=True)):
        shrinkage = {each[axis] - sum(pair) for each, pair in zip(windows, pairs, strict=True)}
        if len(shrinkage) > 1:
            return None
        before, after = map(max, zip(*pairs, strict=True))
        window.append(shrinkage.pop() + before + after)
        common.append((before, after))
        for corner, pair in zip(corners, pairs, strict=True):
            corner.append(before - pair[0])
    return (window, common, corners) if math.prod(window) <= sum(map(math.prod, windows)) else None


@rule(
    op(_DENSE, op(_DENSE)),
    example="""
        %x = data(name="x") : f32[2,6]
        %wide = parameter(name="wide") : f32[6,8]
        %narrow = parameter(name="narrow") : f32[8,3]
        %h = matmul(%x, %wide)
        %y = matmul(%h, %narrow)
        fetch(%y)
    """,
)
def merge_layers_in_a_row(b: Builder, root: Op) -> Value | None:
    """Two layers with nothing between them are one, if one of them only mixes channels."""
    second = layer_of(root)
    first = private_layer(root.operand(0))
    if first is None or second is None:
        return b.decline("they are not two float32 layers whose inner result nothing else reads")
    both = (first, second)
    if (first.is_matmul, first.axis) != (second.is_matmul, second.axis):
        return b.decline("they mix different axes")
    if first.groups * second.groups != 1 or not (first.is_pointwise or second.is_pointwise):
        return b.decline("they have groups, or both have a window")
    spatial = first if second.is_pointwise else second
    sizes = [layer.weight.size or 0 for layer in both]
    strides = math.prod(second.op.attrs.get("strides", ()))  # the first runs that much more often
    if first.inputs * second.outputs * math.prod(spatial.window) > sizes[0] * strides + sizes[1]:
        return b.decline("one layer would be more work than the two")
    if max(sizes) > _LARGEST_PRODUCT or not all(layer.may_change_weight for layer in both):
        return b.decline("the weights are too large to multiply, or to copy")
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    inner, outer = (np.moveaxis(layer.kernel()[0], (0, 1), (-2, -1)) for layer in both)
    kernel = np.moveaxis(outer @ inner, (-2, -1), (0, 1))[None]
    if not fits_float32(kernel):
        return b.decline(IMPRECISE)
    return spatial.emit(b, first.input, kernel, *both)


@rule(
    op("matmul"),
    example="""
        %x = data(name="x") : f32[2,6]
        %wq = parameter(name="wq") : f32[6,4]
        %wk = parameter(name="wk") : f32[6,4]
        %wv = parameter(name="wv") : f32[6,4]
        %bq = parameter(name="bq") : f32[4]
        %bk = parameter(name="bk") : f32[4]
        %bv = parameter(name="bv") : f32[4]
        %pq = matmul(%x, %wq)
        %q = add(%pq, %bq)
        %pk = matmul(%x, %wk)
        %k = add(%pk, %bk)
        %pv = matmul(%x, %wv)
        %v = add(%pv, %bv)
        %qk = multiply(%q, %k)
        %y = multiply(%qk, %v)
        fetch(%y)
    """,
)
def merge_sibling_matmuls(b: Builder, root: Op) -> bool | None:
    """Small linear layers on one input are one wider layer, whose result is split."""
    x = root.operand(0)
    if not 3 <= x.use_count <= _MOST_SIBLINGS:
        return b.decline("its input has too few readers, or too many")
    if not is_plain(x) or math.prod(map(abs, x.shape[:-1])) > _MOST_ROWS:
        return b.decline("with so many rows, splitting the result costs more than merging saves")
    found = (_biased_layer(user) for user in x.users if user.block is root.block)
    siblings = sorted(filter(None, found), key=lambda sibling: sibling[0].op.position())
    if len(siblings) < 3 or siblings[0][0].op is not root:
        return b.decline("it is not the first of three small layers with a bias on one input")
    layers, results, biases = zip(*siblings, strict=True)
    kernel = np.concatenate([layer.kernel() for layer in layers], axis=1)
    axis, widths = x.rank - 1, [layer.outputs for layer in layers]
    wide = emit_affine(b, layers[0].emit(b, x, kernel, *layers), _ONE, np.concatenate(biases), axis)
    for old, new in zip(results, b.split(wide, widths, axis), strict=True):
        b.program.replace_uses(old, new)
    return True


def _biased_layer(matmul: Op) -> tuple[Layer, Value, Numbers] | None:
    """A small matrix product, its result once a bias is added, and that bias."""
    layer = layer_of(matmul)
    if not (layer and layer.is_matmul and layer.weight.use_count == 1):
        return None
    step = step_of(sole_user(matmul.result))
    if step is None or step.ops[0].short_name != "add" or not same_axis(step.axis, layer.axis):
        return None
    result, terms = step.ops[0].result, step.terms()
    if terms is None or not is_plain(result) or (layer.weight.size or 0) > _LARGEST_SIBLING:
        return None
    return layer, result, np.broadcast_to(terms[1], layer.outputs)


merge_layers = rule_pass(
    "merge-layers",
    *(merge_summed_layers, merge_layers_in_a_row),
    summary="Make one convolution or matrix product of those that are summed, or in a row.",
)

merge_siblings = rule_pass("merge-siblings", merge_sibling_matmuls)
