"""Whether an edit keeps a program's results. The driver and hand-written passes both ask here.

Each question returns True or an `Obstacle`, which is false and says why.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from rewrite.analysis.memory import EagerMemory, Memory, after, loops_around
from rewrite.ir import (
    FETCH,
    INPUTS,
    PARAMETER,
    WHILE,
    YIELD,
    Names,
    Op,
    Value,
    is_visible,
)
from rewrite.ops import DEFINITIONS, PURE, Effects


@dataclass(frozen=True)
class Obstacle:
    """Why an edit is unsafe. `text` may mention {op} and {value}."""

    text: str
    op: Op | None = None
    value: Value | None = None

    def __bool__(self) -> Literal[False]:
        return False

    def describe(self, names: Names) -> str:
        text = self.text.replace("{value}", names[self.value] if self.value else "the operand")
        return text.replace("{op}", self.op.short_name if self.op else "the op")


Verdict = Literal[True] | Obstacle

_VIEWED = "{op} writes memory that {value} shares in eager mode"
_WRITTEN = "{op} writes {value}"
_FREED = "{value} is a loop's initial value, which Paddle frees"


def effects_of(op: Op) -> Effects | None:
    """The effects of the op itself, not of those nested in it; None for an unknown op."""
    definition = DEFINITIONS.get(op.name)
    if definition is None or not definition.accepts_count(len(op.operands)):
        return None
    return definition.effects_for(op.attrs)


def is_pure(op: Op) -> bool:
    """Whether the op, and all that is nested in it, does nothing but give results."""
    for inner in op.walk() if op.regions else (op,):
        effects = effects_of(inner)
        if effects is None or not (effects.pure or (inner.name == YIELD and inner is not op)):
            return False
    return True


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


def is_read_after(value: Value, op: Op) -> bool:
    """Whether the memory of `value` may be seen once `op` has run, by another op or the caller."""
    loops = list(loops_around(op))
    start, end = op.position(), after(op)
    for alias in reversed(Memory.of(value.program).aliases(value)):
        if alias.owner.program is None:
            continue
        if alias.op is not None and alias.op.name in (PARAMETER, *INPUTS):
            return True
        # A value that is made anew in each iteration is not read again by the next.
        carried = [loop for loop in loops if not _is_made_inside(alias, loop)]
        horizon = carried[-1].position() if carried else end
        for user in alias.users:
            position = user.position()
            if not start <= position < end and (position > horizon or user.name == FETCH):
                return True
        if carried and op.regions:  # its own next iteration may read what it wrote
            return True
    return False


def _is_made_inside(value: Value, loop: Op) -> bool:
    return value.op is not None and loop in value.op.ancestors()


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
    if memory.is_fetched(old) and memory.is_fetched(new):
        return Obstacle("two outputs would be {value}, which paddle.inference rejects", None, new)
    return keeps_views(old, new, at)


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


def is_private(value: Value, user: Op) -> bool:
    """Whether `value` is made afresh each time for `user` alone, so that none else sees a write."""
    producer = value.op
    if producer is None or producer.block is not user.block or value.use_count != 1:
        return False
    return producer.name != PARAMETER and Memory.of(value.program).is_plain(producer)


def can_read_later(value: Value, first: Op, second: Op) -> Verdict:
    """Whether `second` would see in `value` what the earlier op `first` leaves there."""
    memory = Memory.of(value.program)
    if (writer := _writer_between(value, first, second)) is not None:
        return Obstacle(_WRITTEN, writer, value)
    loop = memory.loop_freeing(value)
    if loop is not None and first.comes_before(loop) and after(loop) < second.position():
        return Obstacle(_FREED, loop, value)
    return True


def can_move(op: Op, before: Op, *, along: Iterable[Op] = ()) -> Verdict:
    """Whether a pure op may run just before another op instead; `along` will move there too.

    Whether the op might fail in a place where it did not run before is the caller's to judge.
    """
    if not is_pure(op) or (op.name == PARAMETER and before.parent is not None):
        return Obstacle("{op} must keep its place", op)
    company = {op, *along}
    read = [value for value in (*op.operands, *op.captures()) if value is not None]
    for value in read:
        if value.owner not in company and not is_visible(value, before):
            return Obstacle("{value} is not defined there", op, value)
    for result in op.results:
        for user in result.users:
            if user not in company and not _reaches(before, user):
                return Obstacle("{op} could not see {value}", user, result)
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
        elif writer := memory.writer_inside(value, before) or _writer_between(value, before, op):
            return Obstacle(_WRITTEN, writer, value)
    if list(loops_around(op)) != list(loops_around(before)):
        for result in op.results:  # each iteration needs a fresh one
            for writer in memory.writers(result):
                return Obstacle(_WRITTEN, writer, result)
            if loop := memory.loop_freeing(result):
                return Obstacle(_FREED, loop, result)
    for loop in op.walk():
        if loop.name == WHILE and not op.comes_before(before):
            for init in loop.operands[1:]:
                if init is not None and init.use_count > 1:
                    return Obstacle("{op} would free {value} too early", loop, init)
    return True
