"""What the driver checks of every rewrite, so that rules need guard only their mathematics."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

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
    writer_inside,
)
from rewrite.analysis.traversal import values_read
from rewrite.ir import COMBINE, PARAMETER, UNPACK, Op, Value
from rewrite.ir.program import Edit

_LONGEST_SEARCH = 256  # values; it keeps the cost of a rewrite from growing with the program


def can_match(matched: Collection[Op], roots: Sequence[Op], last: Op, memory: Memory) -> Verdict:
    """Whether new ops at the root `last` would see what the matched ops saw."""
    for op in matched:
        if op is last:
            continue
        if op not in roots and memory.written_by(op):
            return Obstacle("{op} writes {value}", op, memory.written_by(op)[0])
        if last.comes_before(op):  # a reader, from `read_by`
            first, second, values = last, op, op.operands
        else:
            first, second, values = op, last, (*op.operands, *op.results)
        for value in values:
            if value is not None and not (verdict := can_read_later(value, first, second)):
                return verdict
    return True


def can_read_unmatched(
    edits: Sequence[Edit], pairs: Iterable[tuple[Value, Value]], matched: Collection[Op], last: Op
) -> Verdict:
    """Whether the values that a rule reached by hand, as `v.op.operand(0)`, are still intact.

    Those are what its new ops read and what it gave as a replacement, beyond the matched ops' own
    values. Nothing may have written them, or the values on the way to them, since they were made.
    """
    assert last.program is not None
    erase = last.program.erase
    new = {op: None for op, _, undo, _ in edits if undo == erase and type(op) is Op and op.program}
    known = {value for op in matched for value in (*values_read(op), *op.results)}
    reads = [(value, op) for op in new for value in op.operands if value is not None]
    reads += [(value, old.op or last) for old, value in pairs]
    for value, op in reads:  # the replacement of a reader may read them later than the root did
        is_late = value in known and last.comes_before(op)
        if is_late and not (verdict := can_read_later(value, last, op)):
            return verdict
    unmatched = [
        (value, op)
        for value, op in reads
        if value not in known and value.owner not in new and value.block.owner not in new
    ]
    reads = unmatched + [(v, last) for v in _on_the_way({v for v, _ in unmatched}, matched)]
    for value, reader in reads:
        start = value.op or value.block.first
        if start is None or not start.comes_before(reader):
            continue
        if value.op is None and (writer := writer_inside(value, start)) is not None:
            return Obstacle("{op} writes {value}", writer, value)
        if not (verdict := can_read_later(value, start, reader)):
            return verdict
    return True


def _on_the_way(targets: set[Value], matched: Collection[Op]) -> Iterator[Value]:
    """The values on the shortest paths from the matched ops back to the targets."""
    reached_from: dict[Value, Value | None] = {
        value: None for op in matched for value in op.operands if value is not None
    }
    queue = list(reached_from)
    for value in islice(queue, _LONGEST_SEARCH if targets else 0):
        for operand in value.op.operands if value.op else ():
            if operand is not None and operand not in reached_from:
                reached_from[operand] = value
                queue.append(operand)
    for target in filter(targets.__contains__, queue):
        step = reached_from[target]
        while step is not None:
            yield step
            step = reached_from[step]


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
