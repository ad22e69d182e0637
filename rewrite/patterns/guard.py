"""What the driver checks of every rewrite, so that rules need guard only their mathematics."""

from collections.abc import Collection, Sequence

from rewrite.analysis import (
    Memory,
    Obstacle,
    Verdict,
    can_merge,
    can_move,
    can_read_later,
    effects_of,
    is_private,
    keeps_views,
)
from rewrite.ir import COMBINE, PARAMETER, UNPACK, Op, Value


def can_match(matched: Collection[Op], roots: Sequence[Op], last: Op, memory: Memory) -> Verdict:
    """Whether new ops at the root `last` would see what the matched ops saw."""
    for op in matched:
        if op is last:
            continue
        if op not in roots and memory.written_by(op):
            return Obstacle("{op} writes {value}", op, memory.written_by(op)[0])
        for value in (*op.operands, *op.results):
            if value is not None and not (verdict := can_read_later(value, op, last)):
                return verdict
    return True


def can_replace(root: Op, new_ops: Collection[Op], memory: Memory) -> Verdict:
    """Whether the root's own effects may go, or are taken over by the new ops."""
    for op in root.walk():
        effects = effects_of(op)
        if effects is None or effects.random or (effects.interface and op is root):
            return Obstacle("{op} is unknown, random, an input or an output, so it is kept", op)
        if op is not root and memory.written_by(op):
            return Obstacle("{op} writes {value}", op, memory.written_by(op)[0])
    taken_over = [value for op in new_ops for value in memory.written_by(op)]
    for operand in root.operands:
        if operand is None or not memory.is_written(operand) or operand in taken_over:
            continue
        group = memory.groups[operand]
        is_tied = root in group.writers or any(memory.groups.get(r) is group for r in root.results)
        if is_tied and (root.name in (COMBINE, UNPACK) or not is_private(operand, root, new_ops)):
            return Obstacle("{op} shares or writes {value}, which others may see", root, operand)
    return True


def can_substitute(old: Value, new: Value, root: Op, is_new: bool, memory: Memory) -> Verdict:
    """Whether the readers of `old` may read `new`; `is_new` if nothing else has it yet."""
    if is_new and new.op is not None and new.op.name != PARAMETER:
        takes_over = any(value in memory.written_by(root) for value in memory.written_by(new.op))
        if takes_over or len(memory.aliases(new)) == 1 or not memory.has_writers:
            return keeps_views(old, new, root)
    return can_merge(old, new, root)


def place_for_all(new_ops: Sequence[Op], roots: Sequence[Op], last: Op) -> Verdict:
    """With several roots, move the new ops up if a root has a reader before the last root."""
    assert last.program is not None
    if not _has_early_reader(roots, last):
        return True
    first = min(roots, key=Op.position)
    for op in new_ops:
        if op.name != PARAMETER and op.block is last.block:
            if not (verdict := can_move(op, first)):
                return verdict
            last.program.move(op, first)
    return True


def _has_early_reader(roots: Sequence[Op], last: Op) -> bool:
    for root in roots:
        for user in root._succ if root is not last else ():
            if type(user) is not Op or last.comes_before(user):
                continue
            if user.name != UNPACK or user not in roots:
                return True
    return False
