"""Resizes and transposed convolutions, in the forms that run fastest beside oneDNN's layers."""

import math

import numpy as np

from passes.fusion.affine import (
    IMPRECISE,
    Numbers,
    emit_affine,
    is_plain,
    private_chain,
    same_axis,
    sole_user,
    weight,
)
from passes.fusion.layers import SHARED, Layer, layer_of, private_layer
from passes.nearest import resized_sizes, whole_factors
from passes.tuning.choices import is_faster, usual_shape
from passes.weight_growth import OVER_BUDGET, folded_name, may_grow
from rewrite import Builder, Op, Value, any_op, op, rule, rule_pass, var
from rewrite.analysis import is_constant, is_pure
from rewrite.analysis.sensitivity import SENSITIVE, is_sensitive
from rewrite.ops import DEFINITIONS

_IMAGE = var("x", rank=4, test=is_plain)
# Channels in a group. With one, oneDNN gives a blocked layout, and adds that by a reference kernel.
_VECTOR = 16
_MOST_SHUFFLED = 64  # channels; `pixel_shuffle` is slow, so it must move little
_BILINEAR_BYTES = 40  # what can be moved in the time that Paddle takes for one resized element


@rule(
    op("nearest_interp", _IMAGE, scale_tensor=None, interp_method="nearest", data_format="NCHW"),
    example="""
        %x = data(name="x") : f32[-1,16,-1,-1]
        %y = nearest_interp(%x, scale=[2.0,2.0], align_corners=false)
        fetch(%y)
    """,
)
def enlarge_by_convolution(b: Builder, root: Op, x: Value) -> Value | None:
    """Repeating each pixel is a transposed convolution by unit matrices, and keeps the layout."""
    factors, channels = whole_factors(root), x.shape[1]
    if factors is None or channels < 1 or channels % _VECTOR:
        return b.decline("it does not enlarge whole vectors of channels by whole factors")
    strides = list(factors.values())
    elements = math.prod(usual_shape(root.result))
    if not is_faster(root, "enlarge", ops=2, bytes=8 * elements, multiply_adds=-_VECTOR * elements):
        return b.decline("copying is faster")
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    if not may_grow(b.program, growth := 4 * channels * _VECTOR * math.prod(strides)):
        return b.decline(OVER_BUDGET)
    groups = channels // _VECTOR
    units = np.tile(np.eye(_VECTOR)[:, :, None, None], (groups, 1, *strides))
    taps = weight(b, units, folded_name(growth=growth))
    return b.conv2d_transpose(x, taps, strides=strides, groups=groups)


@rule(
    op("bilinear_interp", _IMAGE, scale_tensor=None, interp_method="bilinear", data_format="NCHW"),
    example="""
        %x = data(name="x") : f32[1,32,24,32]
        %y = bilinear_interp(%x, scale=[2.0,4.0], align_corners=false, align_mode=0)
        fetch(%y)
    """,
)
def resize_by_products(b: Builder, root: Op, x: Value) -> Value | None:
    """A bilinear resize is linear along each axis, and its matrices are resized unit matrices."""
    *_, height, width = before = usual_shape(x)
    after = usual_shape(root.result)
    products = math.prod(before) * after[3] + math.prod(after) * height
    moved = _BILINEAR_BYTES * (math.prod(after) - height * after[2] - width * after[3])
    if not is_faster(root, "resize", ops=-8, multiply_adds=-products, bytes=moved):
        return b.decline("at this size Paddle's own kernel is faster")
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    sizes = resized_sizes(b, root)
    if sizes is None:
        return b.decline("a scale that is no whole number does not resize each axis by itself")
    rows, columns = (_resized_identity(b, root, *pair) for pair in sizes)
    # The copy is in the plain layout, which a product needs.
    wide = b.matmul(b.assign(x), b.transpose(columns, perm=[1, 0]))
    return b.matmul(rows, wide)


def _resized_identity(b: Builder, resize: Op, size: int | Value, count: int | Value) -> Value:
    """The `count` by `size` matrix of the weights that a resize gives along one axis."""
    unit = b.unsqueeze(b.eye(size, size, dtype="float32"), [0, 1])
    attrs = {name: resize.attrs[name] for name in ("interp_method", "align_corners", "align_mode")}
    if isinstance(size, int) and isinstance(count, int):
        attrs |= {"out_h": count, "out_w": size}
    else:
        wanted = [n if isinstance(n, Value) else b.constant(n, "int64") for n in (count, size)]
        attrs["out_size"] = b.cast(b.stack(wanted), dtype="int32")
    # Under this name the resize runs with oneDNN on, and no rule takes it up again.
    return b.squeeze(b.trilinear_interp(unit, **attrs), [0, 1])


def _block_size(layer: Layer | None) -> int | None:
    """The stride of a transposed convolution whose square windows tile its result."""
    if layer is None or layer.op.short_name != "conv2d_transpose" or layer.axis != 1:
        return None
    attrs = layer.op.attrs
    sizes, extras = (
        {*layer.window, *attrs["strides"]},
        (*attrs["paddings"], *attrs["output_padding"]),
    )
    is_plain_layer = layer.groups == 1 and set(attrs["dilations"]) == {1} and not any(extras)
    has_no_size = layer.op.operands[2] is None or layer.op.operand(2).size == 0
    is_explicit = attrs["padding_algorithm"] != "SAME"
    return (
        sizes.pop() if len(sizes) == 1 and is_plain_layer and has_no_size and is_explicit else None
    )


def _is_activation(candidate: Op | None) -> bool:
    """Whether an op does the same to each element of its first operand."""
    if candidate is None or not is_pure(candidate) or not DEFINITIONS[candidate.name].elementwise:
        return False
    x, *others = candidate.operands
    are_numbers = all(v and is_constant(v) and v.size == 1 and v.rank < 2 for v in others)
    return bool(x and is_plain(x) and are_numbers and candidate.result.type == x.type)


@rule(
    op("conv2d_transpose"),
    example="""
        %x = data(name="x") : f32[2,4,3,5]
        %v = parameter(name="v") : f32[4,3,2,2]
        %bias = parameter(name="bias") : f32[1,3,1,1]
        %w = parameter(name="w") : f32[3,1,2,2]
        %doubled = conv2d_transpose(%x, %v, strides=[2,2])
        %shifted = add(%doubled, %bias)
        %active = relu(%shifted)
        %y = conv2d_transpose(%active, %w, strides=[2,2])
        fetch(%y)
    """,
)
def convolve_before_shuffling(b: Builder, root: Op) -> Value | None:
    """Where windows do not overlap, each pixel makes a block: a 1x1 convolution gives its numbers.

    Two such layers, as in a DB head, need only one `pixel_shuffle` at the end.
    """
    second = layer_of(root)
    inner_size = _block_size(second)
    if second is None or inner_size is None or inner_size == 1:
        return b.decline("its windows overlap, or leave gaps")
    between = second.input.op if sole_user(second.input) else None
    chain = private_chain(between.operand(0)) if between and _is_activation(between) else None
    first = private_layer(chain.source) if chain and same_axis(chain.axis, 1) else None
    outer_size = _block_size(first) or 1
    size = outer_size * inner_size
    if second.outputs * size**2 > _MOST_SHUFFLED:
        return b.decline("it has so many channels that shuffling them would be slow")
    if not second.may_change_weight:
        return b.decline(SHARED)
    if not is_faster(root, "shuffle", bytes=4 * math.prod(usual_shape(second.input))):
        return b.decline("the transposed convolution is faster")
    # By output channel, the row and the column in the outer and the inner block, and input channel.
    kernel = np.einsum("ocij,pr,qs->opiqjcrs", second.kernel()[0], *[np.eye(outer_size)] * 2)
    if not may_grow(b.program, growth := 4 * (kernel.size - (second.weight.size or 0))):
        return b.decline(OVER_BUDGET)
    x = second.input
    if between and chain and first and outer_size > 1:
        if not first.may_change_weight or (terms := chain.terms()) is None:
            return b.decline(f"{SHARED}, or {IMPRECISE}")
        x = _pointwise(b, first.input, first.kernel()[0].transpose(0, 2, 3, 1), first, 1, 0)
        factor, shift = (np.broadcast_to(t, first.outputs).repeat(outer_size**2) for t in terms)
        x = emit_affine(b, x, factor, shift, 1)
        x = b.create(between.name, [x, *between.operands[1:]], between.attrs).result
    return b.pixel_shuffle(
        _pointwise(b, x, kernel, second, outer_size, growth), upscale_factor=size
    )


def _pointwise(
    b: Builder, x: Value, kernel: Numbers, source: Layer, block: int, growth: int
) -> Value:
    """The 1x1 convolution for a layer whose input has a `block` by `block` square in each pixel."""
    name = folded_name(source.weight, growth=growth)
    return b.conv2d(x, weight(b, kernel.reshape(-1, source.inputs * block**2, 1, 1), name))


def _follows_shuffle(candidate: Op) -> bool:
    x = candidate.operands[0] if candidate.operands else None
    is_shuffled = x and x.op and x.op.name == "pd_op.pixel_shuffle" and sole_user(x)
    return bool(is_shuffled) and _is_activation(candidate)


@rule(
    any_op().when(_follows_shuffle),
    example="""
        %x = data(name="x") : f32[2,4,3,5]
        %image = pixel_shuffle(%x, upscale_factor=2)
        %y = sigmoid(%image)
        fetch(%y)
    """,
)
def activate_before_shuffling(b: Builder, root: Op) -> Value | None:
    """An activation does not mind where an element is, and the layer before can take it in."""
    shuffle = root.operand(0).op
    if shuffle is None or not is_plain(shuffle.operand(0)):
        return b.decline("what is shuffled is written")
    active = b.create(root.name, [shuffle.operand(0), *root.operands[1:]], root.attrs).result
    result: Value = b.rebuild(shuffle, x=active)
    return result


upsampling_forms = rule_pass(
    "upsampling-forms",
    *(enlarge_by_convolution, resize_by_products),
    *(convolve_before_shuffling, activate_before_shuffling),
    summary="Write resizes and transposed convolutions in the forms that oneDNN runs fastest.",
)
