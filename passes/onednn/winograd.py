"""Convolutions with large kernels in fewer products, by Winograd's minimal filtering.

Four neighbouring results of a filter with nine taps take 36 products. They are part of a product
of two polynomials, which Toom and Cook find from its values at a few points, here in 13 products.

Only the width is treated so, and each step is a convolution, which keeps oneDNN's layout. Treating
the height too needs reshapes, and their copies cost more than the products that they save.
"""

import math
from functools import cache

import numpy as np

from passes.fusion.affine import IMPRECISE, Numbers, fits_float32, weight
from passes.fusion.layers import SHARED, Layer, layer_of
from passes.tuning.choices import is_faster, usual_shape
from passes.weight_growth import folded_name
from rewrite import Builder, Op, Value, op, rule, rule_pass
from rewrite.analysis.sensitivity import SENSITIVE, is_sensitive

TILE = 4  # results that are computed together
_MOST_GROWTH = 2.5  # times the layer's own weights

# For each number of taps. Real points alone would need one product less, but nine taps would then
# round five times worse. A complex point stands for its conjugate too, and takes three products.
POINTS: dict[int, tuple[complex, ...]] = {
    7: (0, math.inf, 1j, 1, -1, 2, -2, 0.5, -0.5),
    9: (0, math.inf, 1j, 1.25, -1.25, 0.8, -0.8, 2.2, -2.2, 0.45, -0.45),
}


@cache
def transforms(taps: int) -> tuple[Numbers, Numbers, Numbers]:
    """The matrices for pixels, filter and results, each with a row for each product.

    A tile of the correlation of `d` with `g` is `results.T @ ((pixels @ d) * (filter @ g))`.
    """
    filter, results = (_evaluation(POINTS[taps], size) for size in (taps, TILE))
    # Result i must multiply tap j by pixel i + j, and by no other.
    products = np.einsum("pi,pj->ijp", results, filter).reshape(TILE * taps, -1)
    wanted = np.eye(TILE + taps - 1)[np.add.outer(range(TILE), range(taps)).ravel()]
    return np.linalg.pinv(products) @ wanted, filter, results


def _evaluation(points: tuple[complex, ...], size: int) -> Numbers:
    """Rows that evaluate a polynomial at the points, each up to a factor."""
    rows = []
    for point in points:
        powers = np.eye(size)[-1] if point == math.inf else complex(point) ** np.arange(size)
        turns = np.exp(1j * np.pi / 3 * np.arange(3 if point.imag else 1))
        rows.append(np.outer(turns, powers / np.linalg.norm(powers)).real)
    return np.concatenate(rows)


@rule(
    op("conv2d", groups=1, data_format="NCHW", strides=[1, 1], dilations=[1, 1]),
    example="""
        %x = data(name="x") : f32[1,128,28,32]
        %w = parameter(name="w") : f32[48,128,9,9]
        %y = conv2d(%x, %w, paddings=[4,4])
        fetch(%y)
    """,
)
def convolve_by_winograd(b: Builder, root: Op) -> Value | None:
    """A wide filter is a few filters of one column, between two fixed linear transforms."""
    conv = layer_of(root)
    if conv is None or conv.window[1] not in POINTS:
        return b.decline("it has no constant float32 filter that is 7 or 9 wide")
    height, taps = conv.window
    if conv.margins is None or [sum(pair) for pair in conv.margins] != [height - 1, taps - 1]:
        return b.decline("its margins do not keep the size of the image")
    if not conv.may_change_weight:
        return b.decline(SHARED)
    pixels, filter, results = transforms(taps)
    old = conv.inputs * conv.outputs * height * taps
    new = old // taps * len(filter) + pixels.size * conv.inputs + results.size * conv.outputs**2
    if new > _MOST_GROWTH * old:
        return b.decline(f"its weights would be over {_MOST_GROWTH} times as large")
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    growth = 4 * (new - old)
    if not _pays(conv, len(filter), growth):
        return b.decline("at the usual size, the transforms cost more than they save")
    columns = np.einsum("pj,ochj->poch", filter, conv.kernel()[0], optimize=True)
    if not fits_float32(columns):
        return b.decline(IMPRECISE)

    name = folded_name(conv.weight, growth=growth)
    (top, bottom), (left, right) = conv.margins
    products = []
    for row, column in zip(pixels, columns, strict=True):
        tiles = b.conv2d(
            conv.input,
            weight(b, np.tile(row, (conv.inputs, 1, 1, 1)), name),
            strides=[1, TILE],
            paddings=[0, 0, left, right + TILE - 1],  # the last tile may reach past the image
            groups=conv.inputs,
        )
        kernel = weight(b, column[..., None], name)
        products.append(b.conv2d(tiles, kernel, paddings=[top, bottom, 0, 0]))
    spread = np.kron(results, np.eye(conv.outputs).reshape(-1, 1))
    spread = spread.reshape(-1, conv.outputs, 1, TILE)
    return _untile(b, b.concat(products, 1), weight(b, spread, name), conv.input)


def _untile(b: Builder, products: Value, kernel: Value, image: Value) -> Value:
    """Make each tile's results of its products, and leave out those past the image's width."""
    if image.shape[3] >= 0:
        crop = [0, 0, 0, -image.shape[3] % TILE]
        return b.conv2d_transpose(products, kernel, strides=[1, TILE], paddings=crop)
    # A size can only add to what the paddings leave. A `slice` would lose oneDNN's layout.
    size = b.slice(b.shape64(image), starts=[2], ends=[4], axes=[0])
    crop = [0, 0, 0, TILE - 1]
    return b.conv2d_transpose(products, kernel, size, strides=[1, TILE], paddings=crop)


def _pays(conv: Layer, products: int, growth: int) -> bool:
    batch, _, *image = usual_shape(conv.input)
    pixels = batch * math.prod(image)
    height, taps = conv.window
    saved = conv.inputs * conv.outputs * height * (taps - products / TILE)
    untiling = 2 * products * conv.outputs**2  # a transposed convolution runs at half the speed
    moved = 4 * products * (conv.inputs + 2 * conv.outputs / TILE)
    return is_faster(
        conv.op,
        "winograd",
        ops=-(2 * products + 4),
        multiply_adds=pixels * (saved - untiling),
        bytes=-(pixels * moved + growth),
    )


winograd = rule_pass(
    "winograd",
    convolve_by_winograd,
    summary="Do convolutions that are 7 or 9 wide in fewer products, where that is faster.",
)
