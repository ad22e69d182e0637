"""The deformable attention of DETR decoders as a lookup of rows and one product.

Exported, it turns each level of the values into images, samples them with `grid_sample`, and sums
the weighted samples. That kernel finds the four pixels anew for each channel. Before the turn, the
channels of a pixel are one row, which `embedding` copies whole.
"""

import math
from typing import NamedTuple

import numpy as np

from passes.fusion.affine import is_plain, sole_user, weight
from passes.tuning.choices import is_faster, usual_shape
from passes.weight_growth import OVER_BUDGET, folded_name, may_grow
from rewrite import Builder, Op, Value, const, op, rule, rule_pass, var
from rewrite.analysis import constant_value
from rewrite.analysis.sensitivity import SENSITIVE, is_sensitive
from rewrite.ir import UNPACK

_CORNERS = np.array([[0, 1, 0, 1], [0, 0, 1, 1]])  # their x, and their y
_EXACT_INTEGERS = 1 << 24  # in float32
_MOST_POINTS = 64
_OPS_ADDED = 8
_BYTES_OF_SAMPLE = 256  # as many as are copied while `grid_sample` works out one number


class _Level(NamedTuple):
    """An image that is the rows of `values` from `start` on, and where it is sampled."""

    values: Value  # [batch, pixels of all levels, heads, channels]
    start: int
    size: tuple[int, int]  # width, height
    grid: Value  # [batch * heads, queries, points, 2]
    aligns_corners: bool


def _source(value: Value | None, *names: str) -> Value | None:
    """The first operand of the op that gives `value`, if it has one of these names."""
    is_named = value and value.op and value.op.short_name in names and is_plain(value)
    return value.op.operand(0) if value and value.op and is_named else None


def _level(samples: Value) -> _Level | None:
    image = _source(samples, "grid_sample")
    turned = _source(image, "reshape")
    rows = _source(turned, "transpose")
    part = _source(rows, "flatten", "reshape")
    if not (samples.op and image and turned and turned.op and rows and part):
        return None
    attrs, grid = samples.op.attrs, samples.op.operand(1)
    if (attrs["mode"], attrs["padding_mode"]) != ("bilinear", "zeros") or not sole_user(samples):
        return None
    split = part.op.operand(0).op if part.op and part.op.name == UNPACK else None
    if not (part.op and split and split.short_name == "split" and is_plain(part)):
        return None
    values = split.operand(0)
    if not (is_plain(values) and is_plain(grid) and values.rank == image.rank == 4):
        return None
    sizes = [each.shape[1] for each in part.op.results]
    (_, pixels, heads, channels), (_, depth, height, width) = part.shape, image.shape
    is_image = (
        np.array_equal(np.ravel(np.asarray(constant_value(split.operand(2)))), [1])
        and turned.op.attrs["perm"] == (0, 2, 1)
        and rows.shape[1:] == (pixels, heads * channels)
        and (depth, height * width) == (channels, pixels)
        and min(*sizes, *values.shape[1:], *grid.shape[1:], height - 1, width - 1) > 0
    )
    level = _Level(values, sum(sizes[: part.index]), (width, height), grid, attrs["align_corners"])
    return level if is_image else None


def _corners(b: Builder, levels: list[_Level]) -> tuple[Value, Value]:
    """For the four pixels around each point: which they are, and their share of the sample."""

    def constant(numbers: np.ndarray) -> Value:
        return weight(b, numbers, folded_name(growth=4 * numbers.size))

    _, queries, points, _ = levels[0].grid.shape
    count = len(levels) * points
    # These have a column for the x of each corner of each point, and then one for each y.
    size = np.repeat([level.size for level in levels], 4 * points, axis=0).T.ravel()
    span = size - np.tile(np.repeat([level.aligns_corners for level in levels], 4 * points), 2)
    spread = np.hstack([np.repeat(np.eye(2 * count)[:, i::2], 4, axis=1) for i in (0, 1)])
    grid = b.reshape(b.concat([level.grid for level in levels], 2), [-1, queries, 2 * count])
    place = b.add(b.matmul(grid, constant(spread * span / 2)), constant((size - 1) / 2))
    # The corners are kept inside the image, also for NaN. One that is too far off gets no share.
    inside = b.fmin(b.fmax(place, constant(np.zeros(size.shape))), constant(size - 2))
    corner = b.add(b.floor(inside), constant(np.tile(_CORNERS, count).ravel()))
    nearness = b.relu(b.scale(b.abs(b.subtract(place, corner)), -1.0, bias=1.0))
    strides = np.vstack([np.eye(4 * count), np.diag(size[: 4 * count])])
    starts = np.repeat([level.start for level in levels], 4 * points)
    heads = levels[0].values.shape[2]
    row = b.add(b.matmul(corner, constant(strides * heads)), constant(starts * heads))
    return b.cast(row, dtype="int64"), b.multiply(*b.split(nearness, [4 * count] * 2, 2))


def _first_rows(b: Builder, rows: Value, pixels: int, heads: int) -> Value:
    """For each head of each item of the batch, the row of its first pixel."""
    ones = b.full_like(b.slice(rows, starts=[0, 0], ends=[1, 1], axes=[1, 2]), 1)
    head = b.subtract(b.cumsum(ones, 0), ones)
    item = b.floor_divide(head, b.constant(heads, "int64"))
    return b.add(head, b.multiply(item, b.constant((pixels - 1) * heads, "int64")))


_STACKED = op("stack", var("samples"), axis=const(test=lambda axis: axis in (3, -2)))
_SIDE_BY_SIDE = op("flatten", _STACKED.where(uses=1), start_axis=3, stop_axis=4).where(uses=1)


@rule(
    op(
        "sum",
        op("multiply", _SIDE_BY_SIDE, var("attention", rank=4, test=is_plain)).where(uses=1),
        axis=const(test=lambda axis: tuple(axis) in ((3,), (-1,))),
        keepdim=False,
    ).where(dtype="float32"),
    example="""
        %values = data(name="values") : f32[1,18,2,32]
        %near = data(name="near") : f32[2,160,4,2]
        %far = data(name="far") : f32[2,160,4,2]
        %attention = data(name="attention") : f32[2,1,160,8]
        %levels = split(%values, sections=[12,6], axis=1)
        %fine, %coarse = builtin.split(%levels)
        %rows = flatten(%fine, start_axis=2, stop_axis=3)
        %turned = transpose(%rows, perm=[0,2,1])
        %image = reshape(%turned, shape=[-1,32,3,4])
        %first = grid_sample(%image, %near, align_corners=false)
        %rows2 = flatten(%coarse, start_axis=2, stop_axis=3)
        %turned2 = transpose(%rows2, perm=[0,2,1])
        %image2 = reshape(%turned2, shape=[-1,32,3,2])
        %second = grid_sample(%image2, %far, align_corners=true)
        %stacked = stack([%first, %second], axis=-2)
        %samples = flatten(%stacked, start_axis=3, stop_axis=4)
        %weighted = multiply(%samples, %attention)
        %y = sum(%weighted, axis=[-1])
        fetch(%y)
    """,
)
def look_up_samples(
    b: Builder, root: Op, samples: tuple[Value, ...], attention: Value
) -> Value | None:
    """A weighted sum of bilinear samples is a weighted sum of the pixels around them."""
    levels = [level for each in samples if (level := _level(each))]
    if not levels or len(levels) < len(samples) or len({each.values for each in levels}) > 1:
        return b.decline("it does not sum bilinear samples of the levels of one tensor")
    values, (_, queries, points, _) = levels[0].values, levels[0].grid.shape
    count, (_, pixels, heads, channels) = len(levels) * points, values.shape
    if attention.shape[1:] != (1, queries, count):
        return b.decline("the weights are not one for each point")
    if count > _MOST_POINTS or pixels * heads > _EXACT_INTEGERS:
        return b.decline("there are too many points or pixels")
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    if not may_grow(b.program, 4 * 56 * count**2):
        return b.decline(OVER_BUDGET)
    sampled = count * math.prod(usual_shape(root.result))
    if not is_faster(root, "look-up", ops=-_OPS_ADDED, bytes=_BYTES_OF_SAMPLE * sampled):
        return b.decline("there are too few samples to pay for the added ops")
    rows, shares = _corners(b, levels)
    rows = b.add(rows, _first_rows(b, rows, pixels, heads))
    found = b.embedding(rows, b.reshape(values, [-1, channels]))
    fourfold = weight(b, np.repeat(np.eye(count), 4, axis=1), folded_name(growth=16 * count**2))
    shares = b.multiply(shares, b.matmul(b.reshape(attention, [-1, queries, count]), fourfold))
    total = b.matmul(b.reshape(shares, [-1, queries, 1, 4 * count]), found)
    return b.transpose(b.reshape(total, [-1, queries, channels]), perm=[0, 2, 1])


sampling_forms = rule_pass("look-up-samples", look_up_samples)
