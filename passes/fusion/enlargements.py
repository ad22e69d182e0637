"""Convolutions of an enlarged image, done on the small one."""

import itertools

import numpy as np

from passes.fusion.affine import IMPRECISE, Numbers, fits_float32, is_plain, sole_user, weight
from passes.fusion.layers import SHARED, Layer, layer_of
from passes.nearest import whole_factors
from passes.weight_growth import OVER_BUDGET, folded_name, may_grow
from rewrite import Builder, Op, Value, op, rule, rule_pass
from rewrite.analysis import known_scalar
from rewrite.analysis.sensitivity import SENSITIVE, is_sensitive
from rewrite.ir import COMBINE

_LARGEST_KERNEL = 1 << 20  # weights; their number grows with the square of the factor


@rule(
    op("conv2d", op(("nearest_interp", "concat")), groups=1, data_format="NCHW"),
    example="""
        %x = data(name="x") : f32[2,3,4,5]
        %w = parameter(name="w") : f32[6,3,3,3]
        %large = nearest_interp(%x, scale=[2.0,2.0], align_corners=false)
        %y = conv2d(%large, %w, paddings=[1,1])
        fetch(%y)
    """,
)
def convolve_before_enlarging(b: Builder, root: Op) -> Value | None:
    """A window over repeated pixels meets each of them several times: those weights add up.

    That is a transposed convolution of the small image. Joined images give one term each.
    """
    if (conv := layer_of(root)) is None or not conv.may_change_weight:
        return b.decline(f"its weight is not a float32 constant, or {SHARED}")
    if (crop := _crop(conv)) is None:
        return b.decline("it has one tap, strides, dilations, or uneven or wide margins")
    parts = _channel_parts(conv.input)
    factors = [_factors(part, conv) for part in parts]
    if not any(factors):
        return b.decline("no image is enlarged by small whole factors for it alone")
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)

    ends = list(itertools.accumulate(part.shape[1] for part in parts))
    kernels = np.split(conv.kernel()[0], ends[:-1], axis=1)
    terms, others = list[Value](), list[tuple[Value, Numbers]]()
    for part, kernel, strides in zip(parts, kernels, factors, strict=True):
        if strides is None or part.op is None:
            others.append((part, kernel))
            continue
        if not fits_float32(spread := _spread(kernel, strides)):
            return b.decline(IMPRECISE)
        if not may_grow(b.program, growth := 4 * (spread.size - kernel.size)):
            return b.decline(OVER_BUDGET)
        small, taps = part.op.operand(0), weight(b, spread, folded_name(conv.weight, growth=growth))
        terms.append(b.conv2d_transpose(small, taps, strides=strides, paddings=crop))
    if others:
        images, slices = zip(*others, strict=True)
        joined = b.concat(images, 1) if len(images) > 1 else images[0]
        terms.append(conv.emit(b, joined, np.concatenate(slices, axis=1)[None]))
    total = terms[0]
    for term in terms[1:]:
        total = b.add(total, term)
    return total


def _crop(conv: Layer) -> list[int] | None:
    """The `paddings` of the transposed convolution, which cut its result down."""
    steps = {*conv.op.attrs["strides"], *conv.op.attrs["dilations"]}
    if conv.margins is None or steps != {1} or max(conv.window) == 1:
        return None
    sides = zip(conv.window, conv.margins, strict=True)
    crop = [size - 1 - before if before == after else -1 for size, (before, after) in sides]
    return crop if min(crop) >= 0 else None


def _channel_parts(image: Value) -> list[Value]:
    """The images that are joined by channel to give this one; else itself."""
    join = image.op
    if join is None or join.short_name != "concat" or sole_user(image) is None:
        return [image]
    packing = join.operand(0).op
    if packing is None or packing.name != COMBINE or packing.result.use_count > 1:
        return [image]
    parts = [packing.operand(i) for i in range(len(packing.operands))]
    are_fixed = all(is_plain(part) and part.rank == 4 and part.shape[1] > 0 for part in parts)
    return parts if are_fixed and known_scalar(join.operand(1)) in (1, -3) else [image]


def _factors(image: Value, conv: Layer) -> tuple[int, int] | None:
    """How often the rows and the columns of `image` repeat those of a smaller one."""
    resize = image.op
    if resize is None or resize.short_name != "nearest_interp" or sole_user(image) is None:
        return None
    is_nearest = resize.attrs["interp_method"] == "nearest" and resize.operands[3] is None
    factors = whole_factors(resize) if is_nearest and is_plain(resize.operand(0)) else None
    if factors is None or list(factors) != [2, 3] or min(factors.values()) < 2:
        return None
    taps = (factors[2] + conv.window[0] - 1) * (factors[3] + conv.window[1] - 1)
    is_small = taps * image.shape[1] * conv.outputs <= _LARGEST_KERNEL
    return (factors[2], factors[3]) if is_small else None


def _spread(kernel: Numbers, factors: tuple[int, int]) -> Numbers:
    """What one small pixel adds to the result: the turned kernel, once for each of its copies."""
    turned = kernel.swapaxes(0, 1)[:, :, ::-1, ::-1]
    inputs, outputs, height, width = turned.shape
    spread = np.zeros((inputs, outputs, height + factors[0] - 1, width + factors[1] - 1))
    for row, column in np.ndindex(factors):
        spread[:, :, row : row + height, column : column + width] += turned
    return spread


absorb_enlargements = rule_pass(
    "absorb-enlargements",
    convolve_before_enlarging,
    summary="Do the convolution after a nearest-neighbour enlargement on the small image.",
)
