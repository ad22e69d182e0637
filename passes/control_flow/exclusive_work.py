"""Which ops only one of two values needs."""

from collections import Counter
from collections.abc import Iterable

from passes.cse import gives_list
from rewrite import Op, Value
from rewrite.analysis import Memory, can_read_later, is_pure
from rewrite.analysis.traversal import values_read
from rewrite.ir import PARAMETER

DEEPEST_NESTING = 6  # without a bound, a long chain of choices would nest as deep as it is long

_OUTSIDE = -1


def exclusive_work(root: Op, sides: Iterable[Value], kept: Iterable[Value]) -> dict[Op, int | None]:
    """Suppose that `root` read `sides` and `kept`, and not its operands: what could go or move?

    Gives the ops of its block that would be unused (None) or that one side alone needs (its
    number), each before the ops that it reads. Costs the size of the answer.
    """
    wanted: dict[Op | None, set[int]] = {}
    for side, value in (*enumerate(sides), *((_OUTSIDE, value) for value in kept)):
        wanted.setdefault(value.op, set()).add(side)
    found: dict[Op, int | None] = {}
    accounted: Counter[Op] = Counter()
    pending: list[tuple[Op, set[int]]] = [(root, set())]
    while pending:
        reader, reasons = pending.pop()
        for op in (value.op for inner in reader.walk() for value in inner.operands if value):
            if op is None or op.block is not root.block:
                continue
            own = wanted.setdefault(op, set())
            own |= reasons
            accounted[op] += 1
            if accounted[op] < sum(result.use_count for result in op.results):
                continue
            if len(own) < 2 and _OUTSIDE not in own and _can_wait_for(op, root):
                found[op] = next(iter(own), None)
                pending.append((op, own))
    return found


def _height(op: Op) -> int:
    nested = (inner for block in op.blocks for inner in block.ops if inner.regions)
    return 1 + max(map(_height, nested), default=0) if op.regions else 0


def _can_wait_for(op: Op, root: Op) -> bool:
    if op.name == PARAMETER or _height(op) >= DEEPEST_NESTING or not is_pure(op):
        return False
    makers = (value.op for value in op.operands if value and value.op and value.block is op.block)
    for maker in filter(gives_list, makers):  # it must come along
        if sum(each.use_count for each in maker.results) > 1 or not _can_wait_for(maker, root):
            return False
    memory = Memory.of(root.result.program)
    is_written = any(map(memory.is_written, op.results))
    return not is_written and all(can_read_later(value, op, root) for value in values_read(op))
