"""The windows, shifts and patches of a vision transformer, each as one gather of rows.

They only reorder the tokens, whose features lie along the last axis. oneDNN copies the whole tensor
for each reshape and transpose on the way.
"""

import math

import numpy as np
from numpy.typing import NDArray

from passes.fusion.affine import is_plain, sole_user
from passes.tuning.choices import is_faster, usual_shape
from passes.weight_growth import OVER_BUDGET, folded_name, may_grow
from rewrite import Builder, Op, Value, const, op, rule, rule_pass
from rewrite.analysis import constant_value
from rewrite.ir import COMBINE

_MOVES = ("reshape", "transpose", "roll")
_LONGEST_RUN = 8  # ops
_MOST_ROWS = 1 << 17
_SHORTEST_ROW = 16  # elements; a gather copies row by row


def _has_rows(x: Value) -> bool:
    """Whether this is a batch of equally many rows, which are long enough to copy one by one."""
    return is_plain(x) and x.rank > 2 and min(x.shape[1:]) > 0 and x.shape[-1] >= _SHORTEST_ROW


def _moves_rows(step: Op | None) -> bool:
    """Whether an op keeps each row whole, and reorders all items of its batch alike."""
    if step is None or step.short_name not in _MOVES or not _has_rows(step.result):
        return False
    x, rank = step.operand(0), step.result.rank
    if not is_plain(x) or x.shape[-1:] != step.result.shape[-1:]:
        return False
    if step.short_name == "transpose":
        return (step.attrs["perm"][0] % rank, step.attrs["perm"][-1] % rank) == (0, rank - 1)
    if step.short_name == "roll":
        is_inner = all(0 < axis % rank < rank - 1 for axis in step.attrs["axis"] or (0,))
        return is_inner and constant_value(step.operand(1)) is not None
    return True


def _moved(rows: NDArray[np.int32], step: Op) -> NDArray[np.int32]:
    """What a step makes of the rows' numbers. Their last axis has the size 1."""
    if step.short_name == "reshape":
        return rows
    rows = rows.reshape(-1, *step.operand(0).shape[1:-1], 1)
    if step.short_name == "transpose":
        return rows.transpose(step.attrs["perm"])
    return np.roll(rows, np.asarray(constant_value(step.operand(1))), step.attrs["axis"])


def _gather(b: Builder, x: Value, count: int, rows: NDArray[np.int32], like: Value) -> Value | None:
    """These of every `count` rows of x, in the shape of `like`."""
    if not may_grow(b.program, rows.nbytes):
        return b.decline(OVER_BUDGET)
    if x.shape[1:-1] != (count,):
        x = b.reshape(x, [-1, count, x.shape[-1]])
    index = b.constant(rows.ravel(), name=folded_name(growth=rows.nbytes))
    picked = b.index_select(x, index, axis=1)  # Paddle's `gather` fails on an empty batch
    return picked if picked.shape == like.shape else b.reshape(picked, like.shape)


@rule(
    op(_MOVES),
    example="""
        %x = data(name="x") : f32[-1,24,16]
        %image = reshape(%x, shape=[-1,4,6,16])
        %shifted = roll(%image, shifts=[-1,-2], axis=[1,2])
        %grid = reshape(%shifted, shape=[-1,2,2,2,3,16])
        %windows = transpose(%grid, perm=[0,1,3,2,4,5])
        %y = reshape(%windows, shape=[-1,6,16])
        fetch(%y)
    """,
)
def gather_windows(b: Builder, root: Op) -> Value | None:
    """A run of ops that reorder rows is one permutation, found by running it on their numbers."""
    if not _moves_rows(root) or _moves_rows(sole_user(root.result)):
        return b.decline("it is not the last of a run of ops that reorder rows")
    run, x = [root], root.operand(0)
    while len(run) < _LONGEST_RUN and x.op and sole_user(x) and _moves_rows(x.op):
        run.insert(0, x.op)
        x = x.op.operand(0)
    # All the rows are a whole number of items for each op, so also of this many.
    count = math.lcm(*(math.prod(step.result.shape[1:-1]) for step in run))
    reshapes = sum(each.shape[1:-1] != (count,) for each in (x, root.result))
    spared = len(run) - 1 - reshapes
    if spared < 1 or count > _MOST_ROWS or all(step.short_name == "reshape" for step in run):
        return b.decline("a gather would spare no op, or need too long an index")
    if not is_faster(root, "gather", ops=spared, bytes=spared * 8 * math.prod(usual_shape(x))):
        return b.decline("the ops are faster")
    rows = np.arange(count, dtype=np.int32)
    for step in run:
        rows = _moved(rows, step)
    return _gather(b, x, count, rows, root.result)


def _subgrid(part: Value | None, x: Value) -> tuple[slice, ...] | None:
    """The slices by which `part` takes rows of each item of x."""
    cut = part.op if part and sole_user(part) else None
    if cut is None or cut.short_name != "strided_slice" or cut.operand(0) is not x:
        return None
    bounds = [found for i in (1, 2, 3) if (found := constant_value(cut.operand(i))) is not None]
    if len(bounds) < 3 or not all(0 < axis < x.rank - 1 for axis in cut.attrs["axes"]):
        return None
    if min(each.min(initial=0) for each in bounds) < 0:
        return None
    slices = dict(zip(cut.attrs["axes"], map(slice, *bounds), strict=True))
    return tuple(slices.get(axis, slice(None)) for axis in range(1, x.rank - 1))


@rule(
    op("concat", axis=const("axis")),
    example="""
        %x = data(name="x") : f32[-1,4,6,16]
        %even = strided_slice(%x, starts=[0,0], ends=[9,9], strides=[2,2], axes=[1,2])
        %odd = strided_slice(%x, starts=[1,0], ends=[9,9], strides=[2,2], axes=[1,2])
        %y = concat([%even, %odd], axis=-1)
        fetch(%y)
    """,
)
def gather_patches(b: Builder, root: Op, axis: int) -> Value | None:
    """Rows that are joined end to end lie in memory as if one came after the other."""
    pack = root.operand(0).op
    first = pack.operand(0).op if pack and pack.name == COMBINE else None
    if not (pack and first and first.short_name == "strided_slice" and _has_rows(root.result)):
        return b.decline("it does not join strided slices of rows")
    x = first.operand(0)
    if not _has_rows(x) or axis not in (-1, x.rank - 1) or math.prod(x.shape[1:-1]) > _MOST_ROWS:
        return b.decline("it does not join rows end to end, or there are too many")
    grids = [grid for part in pack.operands if (grid := _subgrid(part, x))]
    if len(grids) < len(pack.operands):
        return b.decline("a part is not a fixed choice of the rows of the same tensor")
    moved = 8 * math.prod(usual_shape(root.result))
    if not is_faster(root, "gather", ops=len(grids) - 2, bytes=moved):
        return b.decline("the slices are faster")
    numbers = np.arange(math.prod(x.shape[1:-1]), dtype=np.int32).reshape(x.shape[1:-1])
    rows = np.stack([numbers[grid] for grid in grids], axis=-1)
    return _gather(b, x, numbers.size, rows, root.result)


window_forms = rule_pass(
    "window-forms",
    *(gather_windows, gather_patches),
    summary="Make one gather of the reshapes, transposes, rolls and slices that reorder tokens.",
)
