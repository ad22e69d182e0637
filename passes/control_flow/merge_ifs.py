"""Two `if`s on one condition become one."""

from typing import Any

from passes.control_flow.conditions import Condition, condition_of
from passes.control_flow.forwarding import copy_for, stand_in
from rewrite import Block, Builder, Op, Value, op, rule
from rewrite.analysis import (
    Obstacle,
    Verdict,
    can_read_after,
    can_read_later,
    can_swap,
    writer_inside,
)
from rewrite.builder import inline_block, one_edit, set_yielded
from rewrite.ir import ANNOTATIONS, IF, WHILE, YIELD

_FARTHEST_NEIGHBOUR = 256  # ops; without a bound, the searches of many ifs add up to a square


@rule(
    op("if"),
    example="""
        %x = data(name="x") : f32[2]
        %p = data(name="p") : bool[1]
        %y = if(%p) {
            %a = tanh(%x)
            yield(%a)
        } else {
            %b = sin(%x)
            yield(%b)
        }
        %q = logical_not(%p)
        %z = if(%q) {
            %c = exp(%y)
            yield(%c)
        } else {
            %d = cos(%y)
            yield(%d)
        }
        fetch(%z)
    """,
)
def merge_neighbouring_ifs(b: Builder, root: Op) -> Any:
    """An `if` on the condition of an earlier one, or on its negation, goes on where that ended."""
    condition = condition_of(root)
    first = _earlier_neighbour(root, condition.value)
    if first is None:
        return b.decline("no `if` shortly before it has the same condition")
    if (writer := writer_inside(condition.value, first)) is not None:
        return b.decline(Obstacle("{op} writes {value}", writer, condition.value))
    if not (verdict := can_read_later(condition.value, first, root)):
        return b.decline(verdict)
    if not (verdict := _make_adjacent(b, first, root)):
        return b.decline(verdict)
    if not condition_of(first).holds or first.operand(0) is not condition.value:
        with b.at(first):
            plain = b.create(IF, [condition.value], {}, [], [[Block()], [Block()]])
        _absorb(b, plain, first, condition_of(first))
        first = plain
    if not first.attrs.keys() <= set(ANNOTATIONS):  # `fake_false_branch` is no longer true
        b.program.set_attrs(first, {k: v for k, v in first.attrs.items() if k in ANNOTATIONS})
    verdict = _absorb(b, first, root, condition)
    return verdict or b.decline(verdict)


def _earlier_neighbour(branch: Op, condition: Value) -> Op | None:
    other = branch.previous if condition.use_count > 1 or branch.operand(0).use_count > 1 else None
    for _ in range(_FARTHEST_NEIGHBOUR):
        if other is None or other is condition.op:
            break
        if other.name == IF and condition_of(other).value is condition:
            return other
        other = other.previous
    return None


def _make_adjacent(b: Builder, first: Op, second: Op) -> Verdict:
    """Move the ops between the two before the first."""
    while (between := first.next) is not None and between is not second:
        if not (verdict := can_swap(first, between)):
            return verdict
        b.program.move(between, first)
    return True


def _absorb(b: Builder, host: Op, guest: Op, condition: Condition) -> Verdict:
    """Append the blocks of `guest` to those of `host`, which is just before it and not negated.

    The host stays where it is, so a long run of ifs costs each op one move.
    """
    program = b.program
    pairs = list(zip(host.blocks, guest.blocks[:: 1 if condition.holds else -1], strict=True))
    for own, other in pairs:
        if own.terminator is None:
            set_yielded(own, [])
        if not (verdict := _read_yields_directly(b, host, own, other)):
            return verdict
    kept = [result.index for result in host.results if result.use_count]
    outer = [v for own, _ in pairs for i in kept if (v := own.yielded[i]).block is not own]
    if outer and not (verdict := can_read_after(outer, guest)):  # they are now yielded after it
        return verdict
    added = [result for result in guest.results if result.use_count]
    with one_edit(program):
        for own, other in pairs:
            assert own.terminator is not None
            before, appended = own.yielded, inline_block(other, own.terminator)
            set_yielded(own, [*(before[i] for i in kept), *(appended[r.index] for r in added)])
        for result in reversed(host.results):
            if not result.use_count:
                program.erase_result(result)
        for old in added:
            new = program.add_result(host, old.type)
            program.mark(new, trusted=old.trusted, reshaped=old.reshaped)
            new.label = old.label
            program.replace_uses(old, new)
        program.erase(guest)
    return True


def _read_yields_directly(b: Builder, host: Op, own: Block, other: Block) -> Verdict:
    """Make the block `other` read what the block `own` yields, and not the host's results."""
    end = own.terminator
    assert end is not None
    readers: dict[Value, list[Op]] = {}
    for each in other.walk():
        for value in dict.fromkeys(each.operands):
            if value is not None and value.op is host:
                readers.setdefault(value, []).append(each)
    for result, users in readers.items():
        value = end.operand(result.index)
        is_handed_on = any(user.name in (YIELD, WHILE) for user in users)
        is_kept = not all(other.owner in list(user.ancestors()) for user in result.users)
        with b.at(end):
            if is_handed_on and is_kept:  # Paddle must not get one value twice
                new = copy_for(b, result, value)
            else:
                new = stand_in(b, result, end, result.index)
        if isinstance(new, Obstacle):
            return new
        b.program.replace_uses(result, new, users)
    return True
