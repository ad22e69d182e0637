"""Decoding boxes, and suppressing those that overlap. A box is (left, top, right, bottom)."""

import functools
from collections.abc import Callable

import numpy as np

from rewrite.ir import DYNAMIC, TensorType
from rewrite.ops.common import FLOATS
from rewrite.ops.definition import Family
from rewrite.ops.elementwise import widened
from rewrite.ops.images import require_equal, require_rank
from rewrite.ops.schema import Ints, Tensor

define = Family("detection", dtypes=FLOATS)
Overlap = Callable[[Tensor, Tensor], Tensor]  # intersection over union

_BOXES_AT_ONCE = 64
_DENSE = 0.2  # if this share of the pairs touch, picking them out costs more than it saves
_BITS = 1 << np.arange(_BOXES_AT_ONCE, dtype=np.uint64)


def box_sides(boxes: Tensor) -> Tensor:
    return boxes[..., 2:] - boxes[..., :2]


def box_areas(boxes: Tensor, pixel: int) -> Tensor:
    """0 for a box that is inside out. `pixel` is 1 where both ends belong to a box, else 0."""
    width, height = boxes[..., 2] - boxes[..., 0], boxes[..., 3] - boxes[..., 1]
    return np.where((width < 0) | (height < 0), 0, (width + pixel) * (height + pixel))


def _common_side(a: Tensor, b: Tensor, axis: int) -> Tensor:
    """The width (axis 0) or the height that two boxes share; negative where they are apart."""
    side: Tensor = np.minimum(a[..., axis + 2], b[..., axis + 2])
    side -= np.maximum(a[..., axis], b[..., axis])
    return side


def _overlaps(boxes: Tensor, others: Tensor, of_pairs: Overlap) -> Tensor:
    """Each box with each other. Those that lie apart get 0, and the rest `of_pairs`."""
    left, top, right, bottom = boxes.T[..., None]
    theirs = np.ascontiguousarray(others.T)
    near = ~((theirs[0] > right) | (theirs[1] > bottom) | (theirs[2] < left) | (theirs[3] < top))
    if np.count_nonzero(near) >= near.size * _DENSE:
        overlaps = of_pairs(boxes[:, None], theirs.T)
        overlaps.view(f"i{overlaps.itemsize}")[...] *= near  # zeroes NaN too, and never branches
        return overlaps
    places = np.flatnonzero(near)
    rows = places // len(others)
    columns = places - rows * len(others)
    overlaps = np.zeros(near.size, boxes.dtype)
    overlaps[places] = of_pairs(boxes.T.take(rows, 1).T, theirs.take(columns, 1).T)
    return overlaps.reshape(near.shape)


def _plain_overlap(boxes: Tensor, others: Tensor) -> Tensor:
    """As `nms` measures it: boxes without area overlap nothing."""

    def of_pairs(a: Tensor, b: Tensor) -> Tensor:
        shared = _common_side(a, b, 0).clip(0) * _common_side(a, b, 1).clip(0)
        both = box_sides(a).prod(-1) + box_sides(b).prod(-1)
        return np.asarray(np.fmax(shared / (both - shared), 0))

    return _overlaps(boxes, others, of_pairs)


def jaccard_overlap(boxes: Tensor, others: Tensor, pixel: int) -> Tensor:
    """As `multiclass_nms3` measures it.

    Two boxes that touch and have no area give NaN, which suppresses the second.
    """

    def of_pairs(a: Tensor, b: Tensor) -> Tensor:
        shared, height = _common_side(a, b, 0), _common_side(a, b, 1)
        if pixel:
            shared += pixel
            height += pixel
        shared *= height  # in place, to spare fresh memory
        union = np.add(box_areas(a, pixel), box_areas(b, pixel), out=height)
        union -= shared
        shared /= union
        return shared

    return _overlaps(boxes, others, of_pairs)


def suppress(
    boxes: Tensor, overlap: Overlap, threshold: float, eta: float = 1.0, most: int = -1
) -> Tensor:
    """Keep each box in turn unless it overlaps a kept one; `eta` tightens the threshold.

    Only the first `most` that are kept are found, unless that is negative.
    """
    most = len(boxes) if most < 0 else most
    kept, waiting = list[int](), np.arange(len(boxes))
    worst, limit = np.zeros(len(boxes), boxes.dtype), np.float32(threshold)
    while len(waiting):
        count = _BOXES_AT_ONCE
        if eta < 1 and limit > 0.5:
            limit, count = limit * np.float32(eta), 1
        overlaps = overlap(boxes[waiting[:count]], boxes.take(waiting, 0))
        survivors = _survivors(~(overlaps[:, :count] <= limit))
        kept += waiting[survivors].tolist()
        if len(kept) >= most:
            break
        worst = np.maximum(worst[count:], overlaps[survivors, count:].max(0))
        waiting, worst = waiting[count:][worst <= limit], worst[worst <= limit]
    return np.array(kept[:most], np.int64)


def _survivors(suppresses: Tensor) -> list[int]:
    """The boxes that no earlier survivor suppresses. Each row of the matrix becomes a bit mask."""
    survivors, suppressed = [], 0
    for i, mask in enumerate((suppresses @ _BITS[: len(suppresses)]).tolist()):
        if not suppressed >> i & 1:
            survivors.append(i)
            suppressed |= mask
    return survivors


def _infer_nms(x: TensorType) -> TensorType:
    require_rank(x, 2)
    require_equal(x.shape[1], 4, "the number of coordinates of a box")
    return TensorType("int64", (DYNAMIC,))


@define("nms", infer=_infer_nms, decides="unstable_rank")
def nms(x: Tensor, *, threshold: float = 1.0) -> Tensor:
    """The indices of the boxes that overlap no earlier, kept box by more than `threshold`."""
    return suppress(widened(x), _plain_overlap, threshold)


def _infer_multiclass_nms(bboxes: TensorType, scores: TensorType) -> tuple[TensorType, ...]:
    require_rank(bboxes, 3)
    require_equal(bboxes.shape[2], 4, "the number of coordinates of a box")
    if scores.rank not in (2, 3):
        raise ValueError("scores must have 2 or 3 dimensions")
    found = bboxes.with_shape((DYNAMIC, 6))
    return found, TensorType("int32", (DYNAMIC, 1)), TensorType("int32", (DYNAMIC,))


def best_first(scores: Tensor, limit: int) -> Tensor:
    """The indices of the highest scores, the highest first; all of them if `limit` is -1."""
    if not 0 < limit < len(scores):
        return np.argsort(-scores, kind="stable")[: limit if limit >= 0 else None]
    # Sorting is the cost, so first drop those that cannot be among the highest.
    rows = np.flatnonzero(~(-scores > np.partition(-scores, limit - 1)[limit - 1]))
    return rows[np.argsort(-scores[rows], kind="stable")[:limit]]


@define("multiclass_nms3", infer=_infer_multiclass_nms, decides="unstable_rank")
def multiclass_nms3(
    bboxes: Tensor,
    scores: Tensor,
    rois_num: Tensor | None = None,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int = 0,
) -> tuple[Tensor, Tensor, Tensor]:
    """Suppress boxes class by class. Gives rows (class, score, *box), their indices in the input,
    and their number in each image.

    Classes share boxes [images, boxes, 4] with scores [images, classes, boxes], or have their own
    [boxes, classes, 4] with scores [boxes, classes], of which `rois_num` counts each image's.
    """
    shared, classes = scores.ndim == 3, scores.shape[1]
    if shared:
        sizes = [bboxes.shape[1]] * len(bboxes)
        table = scores.swapaxes(1, 2).reshape(sum(sizes), classes)
        boxes = np.broadcast_to(bboxes.reshape(len(table), 1, 4), (len(table), classes, 4))
    else:
        sizes = [len(scores)] if rois_num is None else rois_num.tolist()
        table, boxes = scores, bboxes

    overlap = functools.partial(jaccard_overlap, pixel=int(not normalized))

    def survivors(start: int, size: int, label: int) -> Tensor:
        rows = start + np.flatnonzero(table[start : start + size, label] > score_threshold)
        rows = rows[best_first(table[rows, label], nms_top_k)]
        candidates = widened(boxes[rows, label])
        rows = rows[suppress(candidates, overlap, nms_threshold, nms_eta, keep_top_k)]
        return np.column_stack([rows if shared else np.sort(rows), np.full(len(rows), label)])

    nothing = np.empty((0, 2), np.intp)
    picks = []  # for each image, its pairs of row and class
    for start, size in zip(np.cumsum([0, *sizes]).tolist(), sizes, strict=False):
        labels = (label for label in range(classes) if label != background_label)
        pairs = np.concatenate([nothing, *(survivors(start, size, label) for label in labels)])
        picks.append(pairs[np.sort(best_first(table[*pairs.T], keep_top_k))])
    rows, labels_kept = np.concatenate([nothing, *picks]).T
    found = np.column_stack([labels_kept, table[rows, labels_kept], boxes[rows, labels_kept]])
    indices = rows if shared else rows * classes + labels_kept
    counts = np.array([len(pairs) for pairs in picks], np.int32)
    return found.astype(bboxes.dtype), indices.astype(np.int32)[:, None], counts


def _decays(boxes: Tensor, pixel: int, sigma: float | None) -> Tensor:
    """The share of its score that each box keeps, given those before it."""
    decays, worst = np.ones(len(boxes), boxes.dtype), np.zeros(len(boxes), boxes.dtype)
    for start in range(0, len(boxes), _BOXES_AT_ONCE):
        rows, later = slice(start, start + _BOXES_AT_ONCE), slice(start, None)
        overlaps = jaccard_overlap(boxes[rows], boxes[later], pixel)
        overlaps[np.tril_indices(len(overlaps))] = np.nan  # fmax and fmin skip these
        worst[later] = np.fmax(worst[later], np.fmax.reduce(overlaps))
        if sigma is None:
            shares = (1 - overlaps) / (1 - worst[rows, None])
        else:
            shares = np.exp((worst[rows, None] ** 2 - overlaps**2) * sigma)
        decays[later] = np.fmin(decays[later], np.fmin.reduce(shares))
    return decays


@define("matrix_nms", infer=_infer_multiclass_nms, decides="unstable_rank")
def matrix_nms(
    bboxes: Tensor,
    scores: Tensor,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    post_threshold: float = 0.0,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2.0,
    background_label: int = 0,
    normalized: bool = True,
) -> tuple[Tensor, Tensor, Tensor]:
    """As `multiclass_nms3` with shared boxes, but an overlap lowers a score; the best lead."""
    sigma = gaussian_sigma if use_gaussian else None

    def survivors(image: int, label: int) -> Tensor:
        """Rows (class, score, *box, index), in float64, which holds any index."""
        chances = widened(scores[image, label])
        rows = np.flatnonzero(chances > score_threshold)
        rows = rows[best_first(chances[rows], nms_top_k)]
        boxes = widened(bboxes[image, rows])
        lowered = chances[rows] * _decays(boxes, int(not normalized), sigma)
        columns = [np.full(len(rows), label), lowered, boxes, rows + image * len(chances)]
        return np.column_stack(columns)[lowered > post_threshold]

    nothing, picks = np.empty((0, 7)), []
    labels = [label for label in range(scores.shape[1]) if label != background_label]
    for image in range(len(scores)):
        rows = np.concatenate([nothing, *(survivors(image, label) for label in labels)])
        picks.append(rows[best_first(rows[:, 1], keep_top_k)])
    found, counts = np.concatenate([nothing, *picks]), np.array(list(map(len, picks)), np.int32)
    return found[:, :6].astype(bboxes.dtype), found[:, 6:].astype(np.int32), counts


def _infer_yolo_box(
    x: TensorType, anchors: Ints, class_num: int, iou_aware: bool
) -> tuple[TensorType, TensorType]:
    require_rank(x, 4)
    per_cell = len(anchors) // 2
    require_equal(x.shape[1], per_cell * (5 + iou_aware + class_num), "the number of channels")
    cells = x.with_shape(x.shape[2:]).size
    count = DYNAMIC if cells is None else cells * per_cell
    return x.with_shape((x.shape[0], count, 4)), x.with_shape((x.shape[0], count, class_num))


@define("yolo_box", infer=_infer_yolo_box)
def yolo_box(
    x: Tensor,
    img_size: Tensor,
    *,
    anchors: Ints = (),
    class_num: int = 1,
    conf_thresh: float = 0.01,
    downsample_ratio: int = 32,
    clip_bbox: bool = True,
    scale_x_y: float = 1.0,
    iou_aware: bool = False,
    iou_aware_factor: float = 0.5,
) -> tuple[Tensor, Tensor]:
    """Decode a YOLOv3 head into boxes and class scores; both are 0 below `conf_thresh`."""
    batch, _, height, width = x.shape
    per_cell, wide = len(anchors) // 2, widened(x)
    fields = wide[:, per_cell * iou_aware :].reshape(batch, per_cell, 5 + class_num, height, width)
    fields = np.moveaxis(fields, 2, -1)
    chances = 1 / (1 + np.exp(-fields))
    confidence = chances[..., 4:5]
    if iou_aware:
        overlap = 1 / (1 + np.exp(-wide[:, :per_cell, ..., None]))
        confidence = confidence ** (1 - iou_aware_factor) * overlap**iou_aware_factor
    grid = np.array([width, height])
    image = img_size[:, None, None, None, ::-1]
    cells = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1)
    centres = (cells + (chances[..., :2] - 0.5) * scale_x_y + 0.5) * image / grid
    priors = np.reshape(anchors, (per_cell, 1, 1, 2))
    halves = np.exp(fields[..., 2:4]) * priors * image / (2 * downsample_ratio * grid)
    low, high = centres - halves, centres + halves
    if clip_bbox:
        low, high = np.maximum(low, 0), np.minimum(high, image - 1)
    boxes, scores = (
        np.where(confidence < conf_thresh, 0, part)
        .reshape(batch, per_cell * height * width, part.shape[-1])
        .astype(x.dtype)
        for part in (np.concatenate([low, high], axis=-1), confidence * chances[..., 5:])
    )
    return boxes, scores
