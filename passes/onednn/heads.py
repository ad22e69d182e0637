"""Queries, keys and values, each from a linear layer of its own.

A matrix product reads a layer's result as heads at no cost: the predictor fuses the reshape and the
transpose between them. Cutting one wide result in three takes up to five copies, and prevents that.
"""

import math

import numpy as np

from passes.fusion.affine import emit_affine, is_plain, private_chain, same_axis, sole_user
from passes.fusion.layers import SHARED, private_layer
from passes.tuning.choices import is_faster, usual_shape
from rewrite import Builder, Op, Value, const, op, rule, rule_pass, var
from rewrite.analysis import constant_value
from rewrite.analysis.sensitivity import SENSITIVE, is_sensitive
from rewrite.ir import UNPACK
from rewrite.ops import Ints

_HEADS_FIRST = (0, 2, 1, 3)


def _narrow_layers(
    b: Builder, wide: Value, widths: list[int], any_rows: bool = False
) -> list[Value] | None:
    """The runs of columns of a linear layer's result, each made by a layer of its own.

    With `any_rows`, the caller reshapes them, so their other axes do not matter.
    """
    chain = private_chain(wide)
    layer = private_layer(chain.source)
    if not (layer and layer.is_matmul and same_axis(chain.axis, layer.axis)):
        return b.decline("it does not cut up a linear layer that nothing else reads")
    if not layer.may_change_weight:
        return b.decline(SHARED)
    if (terms := chain.terms()) is None or is_sensitive(wide):
        return b.decline(SENSITIVE)
    x = layer.input
    if any_rows and x.op and x.op.short_name == "reshape":
        source = x.op.operand(0)
        if is_plain(source) and source.rank == x.rank and source.shape[-1] == layer.inputs:
            x = source
    cuts = np.cumsum(widths[:-1], dtype=int)
    factors, shifts = (np.split(np.broadcast_to(each, layer.outputs), cuts) for each in terms)
    return [
        emit_affine(b, layer.emit(b, x, kernel), factor, shift, layer.axis)
        for kernel, factor, shift in zip(
            np.split(layer.kernel(), cuts, axis=1), factors, shifts, strict=True
        )
    ]


def _index_taken(cut: Op, count: int) -> int | None:
    """The `i` of an op that is `x[i]`, where x has `count` items."""
    if cut.short_name != "slice" or not cut.attrs["axes"] == cut.attrs["decrease_axis"] == (0,):
        return None
    start, end = (constant_value(value) for value in cut.operands[1:] if value)
    if start is None or end is None or not is_plain(cut.result):
        return None
    taken = range(count)[start.item() : end.item()]
    return taken[0] if len(taken) == 1 else None


@rule(
    op(
        "transpose",
        op("reshape", var("wide", rank=3), shape=const("shape")).where(uses=1),
        perm=[2, 0, 3, 1, 4],
    ),
    example="""
        %x = data(name="x") : f32[-1,5,8]
        %w = parameter(name="w") : f32[8,24]
        %bias = parameter(name="bias") : f32[24]
        %product = matmul(%x, %w)
        %wide = add(%product, %bias)
        %packed = reshape(%wide, shape=[-1,5,3,2,4])
        %qkv = transpose(%packed, perm=[2,0,3,1,4])
        %q = slice(%qkv, starts=[0], ends=[1], axes=[0], decrease_axis=[0])
        %k = slice(%qkv, starts=[1], ends=[2], axes=[0], decrease_axis=[0])
        %v = slice(%qkv, starts=[2], ends=[3], axes=[0], decrease_axis=[0])
        %scores = matmul(%q, %k, transpose_y=true)
        %weights = softmax(%scores)
        %y = matmul(%weights, %v)
        fetch(%y)
    """,
)
def unpack_heads(b: Builder, root: Op, wide: Value, shape: Ints) -> bool | None:
    """Each item of the packed tensor comes from one run of the layer's columns."""
    count, *head = shape[2:]
    if min(count, *head) < 1 or count * math.prod(head) != wide.shape[-1]:
        return b.decline("the reshape does not divide the layer's columns into parts and heads")
    cuts = {cut: _index_taken(cut, count) for cut in root.result.users}
    if not is_plain(root.result) or None in cuts.values():
        return b.decline("its items are not taken one by one")
    parts = _narrow_layers(b, wide, [math.prod(head)] * count, any_rows=0 not in shape)
    if parts is None:
        return None
    if not is_faster(root, "unpack-heads", ops=3, bytes=6 * 4 * math.prod(usual_shape(wide))):
        return b.decline("one wide layer is faster")
    for cut, index in cuts.items():
        heads = b.reshape(parts[index or 0], [*shape[:2], *head])
        b.program.replace_uses(cut.result, b.transpose(heads, perm=_HEADS_FIRST))
    return True


def _becomes_heads(part: Value) -> bool:
    reshape = sole_user(part)
    reader = reshape and reshape.short_name == "reshape" and sole_user(reshape.result)
    return isinstance(reader, Op) and reader.short_name == "transpose" and part.shape[-1] > 0


@rule(
    op(("split", "split_with_num"), var("wide"), axis=const("axis")),
    example="""
        %x = data(name="x") : f32[-1,5,8]
        %w = parameter(name="w") : f32[8,16]
        %bias = parameter(name="bias") : f32[16]
        %product = matmul(%x, %w)
        %wide = add(%product, %bias)
        %parts = split(%wide, sections=[8,8], axis=2)
        %first, %second = builtin.split(%parts)
        %a = reshape(%first, shape=[0,0,2,4])
        %b = reshape(%second, shape=[0,0,2,4])
        %q = transpose(%a, perm=[0,2,1,3])
        %k = transpose(%b, perm=[0,2,3,1])
        %y = matmul(%q, %k)
        fetch(%y)
    """,
)
def split_layer(b: Builder, root: Op, wide: Value, axis: int) -> bool | None:
    """The columns of a product are the products with the columns of the weight."""
    unpacking = root.result.users
    if len(unpacking) != 1 or unpacking[0].name != UNPACK or axis not in (-1, wide.rank - 1):
        return b.decline("it does not cut the last axis into parts that are taken one by one")
    olds = unpacking[0].results
    if not all(map(_becomes_heads, olds)):
        return b.decline("a part is not read as heads")
    if (parts := _narrow_layers(b, wide, [old.shape[-1] for old in olds])) is None:
        return None
    # A split runs one oneDNN kernel for each part, as the layers do.
    if not is_faster(root, "split-layer", bytes=2 * 4 * math.prod(usual_shape(wide))):
        return b.decline("one wide layer is faster")
    for old, new in zip(olds, parts, strict=True):
        b.program.replace_uses(old, new)
    return True


head_forms = rule_pass(
    "head-forms",
    *(unpack_heads, split_layer),
    summary="Give queries, keys and values a linear layer each.",
)
