"""The order of ops in a block: a linked list with sort keys, so "comes before" is O(1)."""

from rewrite.ir.nodes import Block, Op

_GAP = 1 << 10


def link(op: Op, block: Block, following: Op | None) -> None:
    """Put `op` into `block` before `following`, or last."""
    previous = block.last if following is None else following.previous
    op.block, op.previous, op.next = block, previous, following
    if following is None:
        block.last = op
    else:
        following.previous = op
    if previous is None:
        block.first = op
        op._order = 0 if following is None else following._order - _GAP
        return
    previous.next = op
    if following is None:
        op._order = previous._order + _GAP
    else:
        op._order = (previous._order + following._order) >> 1
        if op._order == previous._order:
            _spread(op, previous._order)


def unlink(op: Op) -> None:
    previous, following = op.previous, op.next
    if previous is None:
        op.block.first = following
    else:
        previous.next = following
    if following is None:
        op.block.last = previous
    else:
        following.previous = previous


def _spread(first: Op, floor: int) -> None:
    """Renumber the shortest run from `first` that has room to spare (Dietz and Sleator, 1987)."""
    crowded = [first]
    end = first.next
    while end is not None and end._order - floor <= (len(crowded) + 1) ** 2:
        crowded.append(end)
        end = end.next
    step = _GAP * len(crowded) if end is None else (end._order - floor) // (len(crowded) + 1)
    for count, op in enumerate(crowded, 1):
        op._order = floor + count * step
