"""Alias analysis: which values may share memory in Paddle's Executor, and which ops write it."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import Self

from rewrite.ir import COMBINE, FETCH, IF, UNPACK, WHILE, YIELD, Op, Program, Value
from rewrite.ops import DEFINITIONS, PURE

Position = tuple[float, ...]
END: Position = (float("inf"),)

_STRUCTURAL = {COMBINE, UNPACK, IF, WHILE, YIELD, "cf.stack_create"}


class Group:
    """Values that may share memory, and the ops that may write it."""

    __slots__ = ("_in_order", "values", "writers")

    def __init__(self, value: Value) -> None:
        self.values = [value]
        self.writers: dict[Op, None] = {}
        self._in_order: list[Op] | None = None

    def first_writer(self, start: Position, end: Position) -> Op | None:
        """The first writer at or after `start` and before `end`; O(log writers)."""
        if self._in_order is None:
            self._in_order = sorted(self.writers, key=Op.position)
        at = bisect_left(self._in_order, start, key=Op.position)
        found = self._in_order[at] if at < len(self._in_order) else None
        return found if found is not None and found.position() < end else None


class Memory:
    """The groups of a program, found in one walk and then kept up with its edits.

    Edits only ever join groups, so an answer may grow too careful but never wrong; `forget` starts
    afresh. A value that shares nothing and is never written has no group and costs nothing.
    """

    def __init__(self, program: Program) -> None:
        self.groups: dict[Value, Group] = {}
        self._written: dict[Op, list[Value]] = {}
        self._consumers: dict[Value, dict[Op, None]] = {}  # loops, yields, fetches; some stale
        self._plain: set[str] = set()
        self.has_loops = self.has_regions = self.has_writers = False
        for op in program.walk():
            if op.name not in self._plain:
                self._note(op)
        program.listeners.append(self._note)

    @classmethod
    def of(cls, program: Program) -> Self:
        """The program's own instance."""
        memory: Self | None = program.analyses.get(cls)
        if memory is None:
            memory = program.analyses[cls] = cls(program)
        return memory

    @staticmethod
    def forget(program: Program) -> None:
        for kind in (Memory, EagerMemory):
            if (memory := program.analyses.pop(kind, None)) is not None:
                program.listeners.remove(memory._note)

    def is_plain(self, op: Op) -> bool:
        """Whether ops of this name are known to be pure and to share nothing."""
        return op.name in self._plain

    def aliases(self, value: Value) -> list[Value]:
        """The values that may share memory with this one, itself included."""
        group = self.groups.get(value)
        return [value] if group is None else group.values

    def writers(self, value: Value) -> Iterable[Op]:
        """The ops that may write this value's memory, in no particular order."""
        group = self.groups.get(value)
        return () if group is None else group.writers

    def is_written(self, value: Value) -> bool:
        group = self.groups.get(value)
        return group is not None and bool(group.writers)

    def written_by(self, op: Op) -> list[Value]:
        """The values that this op itself may write, not counting its nested ops."""
        return self._written.get(op, [])

    def writer_between(self, value: Value, first: Op, second: Op) -> Op | None:
        """An op that may write `value` after `first` has run and before `second` does.

        `second` comes later. When it is in a loop that `first` is outside of, all that loop counts.
        """
        if not self.is_written(value):
            return None
        end: Position = second.position()
        for loop in loops_around(second):
            if loop not in first.ancestors():
                end = after(loop)
        return self.groups[value].first_writer(after(first), end)

    def writer_after(self, value: Value, op: Op) -> Op | None:
        """An op that may write `value` once `op` has run, in a later iteration too."""
        if not self.is_written(value):
            return None
        loops = list(loops_around(op))
        return self.groups[value].first_writer(loops[-1].position() if loops else after(op), END)

    def writer_inside(self, value: Value, op: Op) -> Op | None:
        """An op that may write `value`, and is `op` or nested in it."""
        if not self.is_written(value):
            return None
        return self.groups[value].first_writer(op.position(), after(op))

    def loop_freeing(self, value: Value) -> Op | None:
        """A loop with this initial value. Paddle frees it, so it must get no reader after that."""
        for op in self._consumers.get(value, ()):
            if op.name == WHILE and op.program is not None and value in op.operands[1:]:
                return op
        return None

    def yields(self, value: Value) -> list[Op]:
        """The yields that hand this value to a result or to an argument."""
        return [
            op
            for op in self._consumers.get(value, ())
            if op.name == YIELD and op.program is not None and value in _handed_on(op)
        ]

    def is_fetched(self, value: Value) -> bool:
        return value in self._consumers and any(
            op.name == FETCH and op.program is not None and value in op.operands
            for op in self._consumers[value]
        )

    def _note(self, op: Op) -> None:
        """Take in an op that is new, changed, moved or erased."""
        if op.name in self._plain:
            return
        for value in self._written.pop(op, ()):
            group = self.groups[value]
            group.writers.pop(op, None)
            group._in_order = None
            self.has_writers = bool(self._written)
        if op.program is None:
            return
        if op.regions:
            self.has_regions = True
        if op.name in (WHILE, YIELD, FETCH):
            self.has_loops |= op.name == WHILE
            for consumed in op.operands:
                if consumed is not None:
                    self._consumers.setdefault(consumed, {})[op] = None
        definition = DEFINITIONS.get(op.name)
        if op.name in _STRUCTURAL:
            self._note_structure(op)
        elif definition is None or not definition.accepts_count(len(op.operands)):
            self._note_unknown(op)
        elif definition.effects is PURE:
            self._plain.add(op.name)
        else:
            effects, positions = definition.effects_for(op.attrs), definition.positions
            for result, shared in zip(op.results, effects.shares, strict=False):
                if shared is not None:
                    self._join(result, op.operands[positions[shared]])
            self._note_writes(op, (op.operands[positions[name]] for name in effects.writes))

    def _note_structure(self, op: Op) -> None:
        if op.name == YIELD:
            if op.parent is not None:
                self._note(op.parent)
        elif op.name == IF:
            for block in op.blocks:
                for pair in zip(op.results, block.yielded, strict=False):
                    self._join(*pair)
        elif op.name == WHILE:
            # A rule may be half-way through its edits, so the lengths can differ for a moment.
            for body in op.blocks:
                for others in (op.operands[1:], op.results, body.yielded[1:]):
                    for carried in zip(body.arguments, others, strict=False):
                        self._join(*carried)
                self._join(*op.operands[:1], *body.yielded[:1])
            self._note_writes(op, op.operands[:1])  # Paddle leaves each next condition in it
        else:
            self._join(*op.results, *op.operands)

    def _note_unknown(self, op: Op) -> None:
        touched = (*op.operands, *op.captures()) if op.regions else op.operands
        inner = (value for block in op.blocks for value in (*block.arguments, *block.yielded))
        self._join(*touched, *op.results, *inner)
        self._note_writes(op, touched)

    def _note_writes(self, op: Op, values: Iterable[Value | None]) -> None:
        for value in values:
            if value is not None:
                self._written.setdefault(op, []).append(value)
                self.has_writers = True
                group = self._group(value)
                group.writers[op] = None
                group._in_order = None

    def _group(self, value: Value) -> Group:
        group = self.groups.get(value)
        if group is None:
            group = self.groups[value] = Group(value)
        return group

    def _join(self, *values: Value | None) -> None:
        kept = None
        for value in values:
            if value is None:
                continue
            other = self._group(value)
            if kept is None or other is kept:
                kept = other
                continue
            if len(other.values) > len(kept.values):
                kept, other = other, kept
            kept.values += other.values
            self.groups.update(dict.fromkeys(other.values, kept))
            if other.writers:
                kept.writers |= other.writers
                kept._in_order = None


class EagerMemory(Memory):
    """The coarser groups of eager Paddle, where a view shares memory with its base."""

    def has_views(self, value: Value) -> bool:
        return len(self.aliases(value)) > len(Memory.of(value.program).aliases(value))

    def _note(self, op: Op) -> None:
        super()._note(op)
        definition = DEFINITIONS.get(op.name)
        if definition is not None and definition.view and op.program is not None:
            self._plain.discard(op.name)
            self._join(*op.results[:1], *op.operands[:1])


def _handed_on(end: Op) -> tuple[Value | None, ...]:
    is_of_loop = end.parent is not None and end.parent.name == WHILE
    return end.operands[1:] if is_of_loop else end.operands


def after(op: Op) -> Position:
    """A position after `op` and all that is nested in it, and before the next op."""
    return (*op.position(), *END)


def loops_around(op: Op) -> Iterator[Op]:
    """The ops around this one that may run their regions more than once, innermost first."""
    return (outer for outer in op.ancestors() if outer.name != IF)
