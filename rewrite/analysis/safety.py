"""Whether an edit keeps a program's results. The driver and hand-written passes both ask here.

Each question returns True or an `Obstacle`, which is false and says why.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from rewrite.analysis.aliasing import EagerMemory, Memory, after, loops_around
from rewrite.analysis.effects import effects_of, is_pure
from rewrite.analysis.equivalence import equivalent_values
from rewrite.analysis.liveness import is_read_after
from rewrite.analysis.scheduling import is_fence
from rewrite.analysis.traversal import values_read
from rewrite.ir import (
    FETCH,
    IF,
    INPUTS,
    PARAMETER,
    WHILE,
    YIELD,
    Names,
    Op,
    Value,
    is_visible,
)
from rewrite.ops import DEFINITIONS, PURE


@dataclass(frozen=True)
class Obstacle:
    """Why an edit is unsafe. `text` may mention {op} and {value}."""

    text: str
    op: Op | None = None
    value: Value | None = None

    def __bool__(self) -> Literal[False]:
        return False

    def describe(self, names: Names) -> str:
        value = "the operand" if self.value is None else names[self.value]
        text = self.text.replace("{value}", value)
        return text.replace("{op}", self.op.short_name if self.op else "the op")


Verdict = Literal[True] | Obstacle

_VIEWED = "{op} writes memory that {value} shares in eager mode"
_WRITTEN = "{op} writes {value}"
_FREED = "{value} is a loop's initial value, which Paddle frees"
# Paddle's Executor reuses the buffer of a region's result once that is dead. It does not know when
# the result is also an outer value or another result, and then overwrites those too.
_LENT = "{value} would share a buffer with a region's result, which Paddle may overwrite"


def can_erase(op: Op) -> Verdict:
    """Whether nothing would notice if the op were gone."""
    for result in op.results:
        if result.use_count:
            return Obstacle("{value} is in use", op, result)
    definition = DEFINITIONS.get(op.name)
    if definition is not None and definition.effects is PURE and not op.regions:
        return True
    assert op.program is not None
    memory = Memory.of(op.program)
    if is_fence(op):
        return Obstacle("{op} tells Paddle of a deeper write to {value}", op, op.operand(0))
    for inner in op.walk():
        effects = effects_of(inner)
        if effects is None:
            return Obstacle("{op} is unknown, so it is kept", inner)
        if effects.random or (effects.interface and (inner is op or inner.name != YIELD)):
            return Obstacle("{op} has an effect of its own", inner)
        for value in memory.written_by(inner):
            if is_read_after(value, op):
                return Obstacle("{op} writes {value}, which is read later", inner, value)
    return True


def can_merge(old: Value, new: Value, at: Op | None = None) -> Verdict:
    """Whether the readers of `old` may read `new`, given that both hold the same after op `at`.

    `at` is by default the op that gives `old`. The caller checks that `new` is visible there.
    """
    memory = Memory.of(old.program)
    at = at or old.op
    for writer in memory.writers(old):
        return Obstacle(_WRITTEN, writer, old)
    if (later := _later_writer(memory, new, at)) is not None:
        return Obstacle(_WRITTEN, later, new)
    for value in (old, new):
        if (loop := memory.loop_freeing(value)) is not None:
            return Obstacle(_FREED, loop, value)
    if memory.is_fetched(old) and any(map(memory.is_fetched, equivalent_values(new, old.op))):
        return Obstacle("two outputs would be {value}, which paddle.inference rejects", None, new)
    if memory.has_regions and (_would_lend(old, new) or _is_borrowed(new)):
        return Obstacle(_LENT, None, new)
    return keeps_views(old, new, at)


def _would_lend(old: Value, new: Value) -> bool:
    """Whether a block yields `new` from outside, or would with it for `old`, or would twice."""
    memory = Memory.of(old.program)
    return any(end.block is not new.block for end in memory.yields(new)) or any(
        end.block is not new.block or end in memory.yields(new) for end in memory.yields(old)
    )


def _is_borrowed(value: Value) -> bool:
    """Whether `value` is a region's result that may be an outer value, or another result, too."""
    op = value.op
    if op is None or op.name not in (IF, WHILE):
        return False
    for block in op.blocks:
        handed_on = block.yielded[op.name == WHILE :]
        source = handed_on[value.index]
        if source.block is not block or handed_on.count(source) > 1 or _is_borrowed(source):
            return True
    return False


def can_forward(result: Value, holder: Op, position: int) -> Verdict:
    """Whether the readers of a region's result may read the value that it is given instead.

    That is operand `position` of `holder`, a yield or a loop, which the caller is to remove. The
    two share memory, but each has a shape and a lifetime of its own.
    """
    value, memory = holder.operand(position), Memory.of(result.program)
    if _is_given_up(value, holder):
        return True
    if not (verdict := can_copy(result)):
        return verdict
    if (loop := memory.loop_freeing(result)) is not None:
        return Obstacle(_FREED, loop, result)
    if memory.loop_freeing(value) is not None:
        for user, at in value.uses:
            if user.name == WHILE and (user, at) != (holder, position):
                return Obstacle(_FREED, user, value)
    if memory.is_fetched(result) and memory.is_fetched(value):
        return Obstacle("two outputs would be {value}, which paddle.inference rejects", None, value)
    return True


def can_copy(result: Value) -> Verdict:
    """Whether the readers of a result may read a copy of it: nothing writes its memory later."""
    if Memory.of(result.program).has_writers:
        writer = _later_writer(EagerMemory.of(result.program), result, result.op)
        if writer is not None:
            return Obstacle(_WRITTEN, writer, result)
    return True


def _is_given_up(value: Value, holder: Op) -> bool:
    """Whether `value` is made afresh for `holder`, and has no other name and no later reader."""
    producer, memory = value.op, Memory.of(value.program)
    if producer is None or producer.block is not holder.block or producer.name == PARAMETER:
        return False
    if not memory.is_plain(producer) or holder.operands.count(value) > 1:
        return False
    return value.use_count == 1 or all(
        user is holder or (memory.is_plain(user) and user.comes_before(holder))
        for user in value.users
    )


def keeps_views(old: Value, new: Value, at: Op | None) -> Verdict:
    """Whether, in eager Paddle, nothing writes `old` or `new` through a view after op `at`.

    The saved program would not notice, but one in place of the other could add a view hazard.
    """
    if not Memory.of(old.program).has_writers:
        return True
    eager = EagerMemory.of(old.program)
    for value in (old, new):
        if eager.has_views(value) and (writer := _later_writer(eager, value, at)) is not None:
            return Obstacle(_VIEWED, writer, value)
    return True


def _later_writer(memory: Memory, value: Value, at: Op | None) -> Op | None:
    return memory.writer_after(value, at) if at else next(iter(memory.writers(value)), None)


def _writer_between(value: Value, first: Op, second: Op) -> Op | None:
    if not Memory.of(value.program).has_writers:
        return None
    return EagerMemory.of(value.program).writer_between(value, first, second)


def is_private(value: Value, user: Op, along: Collection[Op] = ()) -> bool:
    """Whether `value` is made afresh each time for `user` and the ops `along` with it alone."""
    producer = value.op
    if producer is None or producer.block is not user.block or producer.name == PARAMETER:
        return False
    has_other_reader = any(other is not user and other not in along for other in value.users)
    return not has_other_reader and Memory.of(value.program).is_plain(producer)


def can_read_later(value: Value, first: Op, second: Op) -> Verdict:
    """Whether `second` would see in `value` what the earlier op `first` leaves there."""
    memory = Memory.of(value.program)
    if (writer := _writer_between(value, first, second)) is not None:
        return Obstacle(_WRITTEN, writer, value)
    loop = memory.loop_freeing(value)
    if loop is not None and first.comes_before(loop) and after(loop) < second.position():
        return Obstacle(_FREED, loop, value)
    for end in memory.yields(value):
        if end.block is not value.block and first.comes_before(end) and end.comes_before(second):
            return Obstacle(_LENT, end, value)
    return True


def can_swap(first: Op, second: Op) -> Verdict:
    """Whether two neighbours in a block may change places. Either may write, and have regions."""
    assert first.program is not None
    for value in values_read(second):
        if value.op is first:
            return Obstacle("{op} reads {value}", second, value)
        if (writer := writer_inside(value, first)) is not None:
            return Obstacle(_WRITTEN, writer, value)
    if is_pure(second):
        return True
    if _is_seen_outside(second) and _is_seen_outside(first):
        return Obstacle("{op} has an effect of its own", second)
    return can_read_after(values_read(first), second)


def can_read_after(values: Iterable[Value], op: Op) -> Verdict:
    """Whether `op`, with all that is nested in it, neither writes nor frees these values."""
    freed = {init for inner in op.walk() if inner.name == WHILE for init in inner.operands[1:]}
    for value in values:
        if (writer := writer_inside(value, op)) is not None:
            return Obstacle(_WRITTEN, writer, value)
        if value in freed:
            return Obstacle(_FREED, op, value)
    return True


def writer_inside(value: Value, op: Op) -> Op | None:
    """An op that is `op` or nested in it, and may write `value`, through an eager view too."""
    if not Memory.of(value.program).has_writers:
        return None
    return EagerMemory.of(value.program).writer_inside(value, op)


def _is_seen_outside(op: Op) -> bool:
    """Whether the op draws random numbers, prints or asserts, which all keep their order."""
    for inner in op.walk():
        effects = effects_of(inner)
        if effects is None or effects.random:
            return True
        if effects.interface and inner.name not in (YIELD, FETCH, *INPUTS):
            return True
    return False


def can_move(op: Op, before: Op, *, along: Iterable[Op] = ()) -> Verdict:
    """Whether a pure op may run just before another op instead; `along` will move there too.

    Whether the op might fail in a place where it did not run before is the caller's to judge.
    """
    if not is_pure(op) or (op.name == PARAMETER and before.parent is not None):
        return Obstacle("{op} must keep its place", op)
    company = {op, *along}
    read = values_read(op)
    for value in read:
        if value.owner not in company and not is_visible(value, before):
            return Obstacle("{value} is not defined there", op, value)
    for result in op.results:
        for user in result.users:
            if user not in company and not _reaches(before, user):
                return Obstacle("{op} could not see {value}", user, result)
        if before.block is not op.block:
            for end in Memory.of(result.program).yields(result):
                if end.block is op.block:
                    return Obstacle(_LENT, end, result)
    return _keeps_contents(op, before, read)


def _reaches(before: Op, user: Op) -> bool:
    """Whether a value defined just before the op `before` is visible to `user`."""
    return before.block.contains(user) and not user.comes_before(before)


def _keeps_contents(op: Op, before: Op, read: list[Value]) -> Verdict:
    assert op.program is not None
    memory = Memory.of(op.program)
    for value in read:
        if op.comes_before(before):
            if not (verdict := can_read_later(value, op, before)):
                return verdict
        elif writer := writer_inside(value, before) or _writer_between(value, before, op):
            return Obstacle(_WRITTEN, writer, value)
    if list(loops_around(op)) != list(loops_around(before)):
        for result in op.results:  # each iteration needs a fresh one
            for writer in memory.writers(result):
                return Obstacle(_WRITTEN, writer, result)
            if loop := memory.loop_freeing(result):
                return Obstacle(_FREED, loop, result)
    for result in op.results:
        if not (verdict := keeps_views(result, result, min(op, before, key=Op.position))):
            return verdict
    return True
