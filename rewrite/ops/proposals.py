"""Anchor boxes, and the regions that a detector proposes by shifting them."""

import functools
import math

import numpy as np

from rewrite.ir import DYNAMIC, TensorType
from rewrite.ops.common import FLOATS
from rewrite.ops.definition import Family
from rewrite.ops.detection import best_first, box_areas, box_sides, jaccard_overlap, suppress
from rewrite.ops.effects import Effects
from rewrite.ops.elementwise import narrowed, widened
from rewrite.ops.images import require_choice, require_equal, require_rank
from rewrite.ops.schema import Floats, Tensor

define = Family("proposals", dtypes=FLOATS)
_MOST_LOG_GROWTH = math.log(1000 / 16)


def _prior_sides(
    min_sizes: Floats,
    max_sizes: Floats,
    aspect_ratios: Floats,
    flip: bool,
    min_max_aspect_ratios_order: bool,
) -> list[tuple[float, float]]:
    """The width and height of each box of a cell."""
    ratios = [1.0]
    for ratio in aspect_ratios:
        if all(abs(ratio - seen) >= 1e-6 for seen in ratios):
            ratios += [ratio, 1 / ratio] if flip else [ratio]
    if max_sizes:
        require_equal(len(max_sizes), len(min_sizes), "the number of max_sizes")
    sides = []
    for i, size in enumerate(min_sizes):
        boxes = [(size * math.sqrt(ratio), size / math.sqrt(ratio)) for ratio in ratios]
        if max_sizes:
            side = math.sqrt(size * max_sizes[i])
            boxes.insert(1 if min_max_aspect_ratios_order else len(boxes), (side, side))
        sides += boxes
    return sides


def _infer_prior_box(
    input: TensorType,
    image: TensorType,
    min_sizes: Floats,
    max_sizes: Floats,
    aspect_ratios: Floats,
    flip: bool,
) -> tuple[TensorType, TensorType]:
    require_rank(input, 4)
    require_rank(image, 4)
    count = len(_prior_sides(min_sizes, max_sizes, aspect_ratios, flip, False))
    boxes = input.with_shape((*input.shape[2:], count, 4))
    return boxes, boxes


@define("prior_box", infer=_infer_prior_box, effects=Effects(shape_only=("input", "image")))
def prior_box(
    input: Tensor,
    image: Tensor,
    *,
    min_sizes: Floats,
    max_sizes: Floats = (),
    aspect_ratios: Floats = (),
    variances: Floats = (),
    flip: bool = True,
    clip: bool = True,
    step_w: float = 0.0,
    step_h: float = 0.0,
    offset: float = 0.5,
    min_max_aspect_ratios_order: bool = False,
) -> tuple[Tensor, Tensor]:
    """SSD's boxes around each cell of a feature map, as shares of the image, and variances."""
    require_equal(len(variances), 4, "the number of variances")
    sides = _prior_sides(min_sizes, max_sizes, aspect_ratios, flip, min_max_aspect_ratios_order)
    grid, extent = np.array(input.shape[:1:-1]), np.array(image.shape[:1:-1])
    steps = np.array([step_w, step_h]) if step_w and step_h else extent / grid
    cells = np.stack(np.meshgrid(*map(np.arange, grid)), axis=-1)
    centres, halves = (cells[:, :, None] + offset) * steps, np.array(sides) / 2
    boxes = np.concatenate([(centres - halves) / extent, (centres + halves) / extent], axis=-1)
    boxes = narrowed(boxes.clip(0, 1) if clip else boxes, input)
    return boxes, np.full(boxes.shape, variances, input.dtype)


def _shifted(anchors: Tensor, deltas: Tensor, pixel: int) -> Tensor:
    """Move each centre by the first two deltas, in sides, and grow by the exp of the others."""
    sides = box_sides(anchors) + pixel
    centres = deltas[..., :2] * sides + (anchors[..., :2] + sides / 2)
    halves = np.exp(deltas[..., 2:]) * sides / 2
    return np.concatenate([centres - halves, centres + halves - pixel], axis=-1)


def _infer_box_coder(prior_box: TensorType, target_box: TensorType, code_type: str) -> TensorType:
    require_choice(code_type, "code_type", "encode_center_size", "decode_center_size")
    encodes = code_type == "encode_center_size"
    require_rank(prior_box, 2)
    require_rank(target_box, 2 if encodes else 3)
    if encodes:
        return target_box.with_shape((target_box.shape[0], prior_box.shape[0], 4))
    return target_box


@define("box_coder", infer=_infer_box_coder)
def box_coder(
    prior_box: Tensor,
    prior_box_var: Tensor | None,
    target_box: Tensor,
    *,
    code_type: str = "encode_center_size",
    box_normalized: bool = True,
    axis: int = 0,
    variance: Floats = (),
) -> Tensor:
    """Describe each target by how it differs from each prior box, or turn that back into boxes."""
    priors, targets, pixel = widened(prior_box), widened(target_box), int(not box_normalized)
    scales = narrowed(
        [variance or (1, 1, 1, 1)] if prior_box_var is None else prior_box_var, priors
    )
    if code_type == "decode_center_size":
        if variance and prior_box_var is None and priors.dtype == np.float64:
            raise NotImplementedError("Paddle misreads the variance when it decodes float64")
        priors, scales = np.expand_dims(priors, axis), np.expand_dims(scales, axis)
        return narrowed(_shifted(priors, scales * targets, pixel), target_box)
    sides, targets = box_sides(priors) + pixel, targets[:, None]
    moves = ((targets[..., :2] + targets[..., 2:]) / 2 - (priors[:, :2] + sides / 2)) / sides
    growths = np.log(np.abs((box_sides(targets) + pixel) / sides))
    return narrowed(np.concatenate([moves, growths], axis=-1) / scales, target_box)


def _infer_proposals(scores: TensorType, bbox_deltas: TensorType) -> tuple[TensorType, ...]:
    require_rank(scores, 4)
    require_rank(bbox_deltas, 4)
    counts = TensorType("int32", scores.shape[:1])
    return scores.with_shape((DYNAMIC, 4)), scores.with_shape((DYNAMIC, 1)), counts


@define("generate_proposals", infer=_infer_proposals, decides="unstable_rank")
def generate_proposals(
    scores: Tensor,
    bbox_deltas: Tensor,
    im_shape: Tensor,
    anchors: Tensor,
    variances: Tensor,
    *,
    pre_nms_top_n: int,
    post_nms_top_n: int,
    nms_thresh: float,
    min_size: float,
    eta: float = 1.0,
    pixel_offset: bool = True,
) -> tuple[Tensor, Tensor, Tensor]:
    """Shift the best anchors, clip them to the image, and drop those that are small or overlap.

    Gives the boxes, their scores and their number in each image, which has at least a box of zeros.
    """
    if nms_thresh <= 0 < pre_nms_top_n < math.prod(scores.shape[1:]):
        raise NotImplementedError("without suppression, Paddle leaves the best boxes unordered")
    pixel = int(pixel_offset)
    overlap = functools.partial(jaccard_overlap, pixel=pixel)

    def propose(chances: Tensor, deltas: Tensor, extent: Tensor) -> Tensor:
        rows = best_first(chances, pre_nms_top_n or -1)
        deltas = deltas[rows] * variances.reshape(-1, 4)[rows]
        deltas[:, 2:] = deltas[:, 2:].clip(max=_MOST_LOG_GROWTH)
        boxes = _shifted(anchors.reshape(-1, 4)[rows], deltas, pixel)
        boxes = np.maximum(np.minimum(boxes, np.tile(extent, 2) - pixel), 0)
        sides = box_sides(boxes) + pixel
        fits = (sides >= max(min_size, 1)) & ((boxes[:, :2] + sides / 2 <= extent) | (not pixel))
        found = np.column_stack([boxes, chances[rows]])[fits.all(1)]
        if nms_thresh > 0:
            found = found[suppress(found[:, :4], overlap, nms_thresh, eta, post_nms_top_n or -1)]
        return found if len(found) else np.zeros((1, 5), found.dtype)

    by_cell = (np.moveaxis(widened(each), 1, -1) for each in (scores, bbox_deltas))
    images = [
        propose(chances.ravel(), deltas.reshape(-1, 4), size[1::-1])
        for chances, deltas, size in zip(*by_cell, im_shape, strict=True)
    ]
    found = narrowed(np.concatenate([np.empty((0, 5)), *images]), scores)
    return found[:, :4], found[:, 4:], np.array([len(image) for image in images], np.int32)


def _infer_distribution(
    fpn_rois: TensorType, min_level: int, max_level: int
) -> tuple[list[TensorType], list[TensorType], TensorType]:
    require_rank(fpn_rois, 2)
    if max_level < min_level:
        raise ValueError(f"max_level is {max_level}, but must be at least min_level, {min_level}")
    count = max_level - min_level + 1
    boxes, counts = fpn_rois.with_shape((DYNAMIC, 4)), TensorType("int32", (DYNAMIC,))
    return [boxes] * count, [counts] * count, TensorType("int32", (DYNAMIC, 1))


@define("distribute_fpn_proposals", infer=_infer_distribution)
def distribute_fpn_proposals(
    fpn_rois: Tensor,
    rois_num: Tensor | None,
    *,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool = False,
) -> tuple[list[Tensor], list[Tensor], Tensor]:
    """Sort boxes by size into the levels of a feature pyramid.

    Gives each level's boxes, their number in each image, and where each box went among them all.
    """
    if rois_num is None:
        raise NotImplementedError("without rois_num, Paddle counts the boxes by a LoD")
    owners = np.repeat(np.arange(len(rois_num)), rois_num)
    require_equal(len(owners), len(fpn_rois), "the sum of rois_num")
    scales = np.sqrt(box_areas(widened(fpn_rois), int(pixel_offset)))
    levels = np.floor(np.log2(scales / refer_scale + 1e-6) + refer_level).clip(min_level, max_level)
    masks = [levels == level for level in range(min_level, max_level + 1)]
    counts = [np.bincount(owners[mask], minlength=len(rois_num)).astype(np.int32) for mask in masks]
    places = np.argsort(np.argsort(levels, kind="stable")).astype(np.int32)
    return [fpn_rois[mask] for mask in masks], counts, places[:, None]
