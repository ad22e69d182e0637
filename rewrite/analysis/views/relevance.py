"""Which reads matter: those whose outcome can reach an output or another effect."""

from collections import defaultdict

from rewrite.analysis.safety import effects_of
from rewrite.analysis.views import roles
from rewrite.analysis.views.aliases import Aliases
from rewrite.analysis.views.timeline import Timeline
from rewrite.ir import IF, WHILE, YIELD, Op, ShapedType, TensorType, Value
from rewrite.ops import DEFINITIONS, Kind


def find_reads(aliases: Aliases, timeline: Timeline) -> list[tuple[Op, Value]]:
    """Each op that matters, with each value whose contents it reads.

    Taking a view, or passing a value on to a loop or out of a branch, reads nothing.
    """
    return _Marker(aliases, timeline).run()


class _Marker:
    """Marks backwards from the effects, visiting each op and each value at most twice."""

    def __init__(self, aliases: Aliases, timeline: Timeline) -> None:
        self._aliases, self._timeline = aliases, timeline
        self._reads: list[tuple[Op, Value]] = []
        self._ops: set[Op] = set()
        self._needed: set[tuple[Value, bool]] = set()
        self._work: list[tuple[Value, bool]] = []  # a value, and whether its contents are needed
        self._due: list[Op] = []
        self._unmarked_writers: dict[Value, list[Op]] = defaultdict(list)  # the last one first
        for op, position in reversed(aliases.writes):
            target = op.operand(position)
            if isinstance(target.type, TensorType):
                self._unmarked_writers[aliases.family(target)].append(op)
            else:
                self._due.append(op)

    def run(self) -> list[tuple[Op, Value]]:
        self._due += filter(_has_effect, self._timeline.ops)
        while self._due or self._work:
            if self._due:
                if (op := self._due.pop()) not in self._ops:
                    self._ops.add(op)
                    self._mark(op)
            elif (need := self._work.pop()) not in self._needed:
                self._needed.add(need)
                self._trace(*need)
        return self._reads

    def _mark(self, op: Op) -> None:
        if op.parent is not None:
            self._due.append(op.parent)
        if op.name in (IF, WHILE):
            self._read(op, op.operands[0])
            for block in op.blocks if op.name == WHILE else ():
                if block.terminator is not None:
                    self._read(block.terminator, block.terminator.operands[0])
            return
        self._due += (block.terminator for block in op.blocks if block.terminator)
        unread = roles.unread_positions(op)
        if roles.is_view(op) or roles.is_rename(op):
            at_risk = self._aliases.at_risk(op.result)
            unread = [] if at_risk and any(self._aliases.copies(op)) else [0]
        for position, value in enumerate(op.operands):
            if position not in unread:
                self._read(op, value)
            elif value is not None:
                self._work.append((value, False))

    def _read(self, op: Op, value: Value | None) -> None:
        if value is None:
            return
        self._reads.append((op, value))
        self._work.append((value, True))
        if writers := self._unmarked_writers.get(self._aliases.family(value)):
            timeline = self._timeline
            while writers and timeline.start[writers[-1]] <= timeline.last_run(op):
                self._due.append(writers.pop())

    def _trace(self, value: Value, contents: bool) -> None:
        if not contents and _has_fixed_shape(value):
            return
        if links := self._aliases.sources.get(value):
            for source, _, op in links:
                self._work.append((source, contents))
                if op.name == YIELD and op.parent is not None:
                    self._due.append(op.parent)
                elif op.regions or roles.is_view(op) or roles.is_rename(op):
                    self._due.append(op)
        elif value.op is None:
            return
        elif contents or not _shape_follows_shapes(value.op):
            self._due.append(value.op)
        else:
            self._work += ((operand, False) for operand in value.op.operands if operand)


def _has_effect(op: Op) -> bool:
    effects = effects_of(op)
    return effects is None or (effects.interface and op.name != YIELD)


def _has_fixed_shape(value: Value) -> bool:
    return isinstance(value.type, ShapedType) and value.trusted and value.size is not None


def _shape_follows_shapes(op: Op) -> bool:
    """Whether the contents of its operands surely leave the result's shape alone."""
    definition = DEFINITIONS.get(op.name)
    if definition is None:
        return False
    return definition.elementwise and all(o.kind is not Kind.INTS for o in definition.operands)
