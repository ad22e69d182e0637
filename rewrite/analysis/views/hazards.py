"""One sweep that meets each write with the tensors that are still to be read at that moment."""

import itertools
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from rewrite.analysis.effects import effects_of
from rewrite.analysis.views import geometry, roles
from rewrite.analysis.views.aliases import Aliases, Location
from rewrite.analysis.views.grid import Grid
from rewrite.analysis.views.layout import Layout
from rewrite.analysis.views.readers import Part, find_parts
from rewrite.analysis.views.timeline import Timeline
from rewrite.ir import Op, Program, Value
from rewrite.ir.collector import paused_collector

_MOST_REPEATS = 8  # so that n writes past n views give O(n) findings, and name all of both
_OVERWRITES_TRIED = 8


@dataclass(frozen=True)
class Hazard:
    """In eager mode `read` sees what `write` does, because of `view`; in the saved program not.

    `written` is the write's target, and `stale` the value that misses the write.
    `certain` is False when it depends on sizes, indices or ops that are unknown.
    Paddle's coarse verdict has no `read` and no `stale`, and is never certain.
    """

    view: Op
    write: Op
    read: Op | None
    certain: bool
    written: Value
    stale: Value | None = None


def exact_hazards(program: Program) -> list[Hazard]:
    """The hazards of a program, in the order of the writes, whatever the environment says."""
    ops = program.walk()
    writing = {name for name in {op.name for op in ops} if not roles.never_writes(name)}
    if not any(roles.written_positions(op) for op in ops if op.name in writing):
        return []
    with paused_collector():
        aliases = Aliases(ops)
        targets = ((op, op.operand(position)) for op, position in aliases.writes)
        writes = [(op, target) for op, target in targets if aliases.at_risk(target)]
        return list(_Sweep(aliases, Timeline(program), writes).run()) if writes else []


class _Sweep:
    def __init__(self, aliases: Aliases, timeline: Timeline, writes: list[tuple[Op, Value]]):
        self._aliases, self._timeline, self._writes = aliases, timeline, writes
        self._parts = find_parts(aliases, timeline)
        self._part_grids: dict[Value, Grid[Part]] = {}
        # The live tensors of each family: those in no finding yet, and the others.
        self._unreported: dict[Value, Grid[Value]] = defaultdict(Grid)
        self._reported: dict[Value, Grid[Value]] = defaultdict(Grid)
        self._overwrites: dict[Value, list[tuple[Op, Value]]] = defaultdict(list)
        for op, target in writes:
            if geometry.stem(op) in roles.OVERWRITES:
                self._overwrites[aliases.tensor(target)].append((op, target))

    def run(self) -> Iterator[Hazard]:
        aliases, timeline = self._aliases, self._timeline
        expiry = {tensor: max(p.expiry for p in parts) for tensor, parts in self._parts.items()}
        unborn = sorted(expiry, key=timeline.birth)[::-1]
        mortal = sorted(expiry, key=expiry.__getitem__, reverse=True)
        for write, target in self._writes:
            now = timeline.start[write]
            while unborn and timeline.birth(unborn[-1]) < now:
                if expiry[tensor := unborn.pop()] > now:
                    self._unreported[aliases.family(tensor)].add(tensor, aliases.locations(tensor))
            while mortal and expiry[mortal[-1]] <= now:
                tensor = mortal.pop()
                self._unreported[aliases.family(tensor)].discard(tensor)
                self._reported[aliases.family(tensor)].discard(tensor)
            yield from self._hazards_of(write, target)

    def _hazards_of(self, write: Op, target: Value) -> list[Hazard]:
        aliases = self._aliases
        written = self._written(write, target)
        if self._stores_what_is_there(write, written):
            return []

        def hazards_in(live: Grid[Value]) -> Iterator[Hazard]:
            for tensor in live.near(written):
                if tensor is not own and (hazard := self._meet(write, target, written, tensor)):
                    yield hazard

        own, family = aliases.tensor(target), aliases.family(target)
        repeated = list(itertools.islice(hazards_in(self._reported[family]), _MOST_REPEATS))
        new = list(hazards_in(self._unreported[family]))
        for hazard in new:
            assert hazard.stale is not None
            self._unreported[family].discard(hazard.stale)
            self._reported[family].add(hazard.stale, aliases.locations(hazard.stale))
        return sorted(repeated + new, key=lambda hazard: self._timeline.start[hazard.view])

    def _written(self, write: Op, target: Value) -> tuple[Location, ...]:
        return tuple(
            location._replace(layout=geometry.written_layout(write, location.layout))
            if location.layout
            else location
            for location in self._aliases.locations(target)
        )

    def _stores_what_is_there(self, write: Op, written: tuple[Location, ...]) -> bool:
        """Whether this is `x[i] = x[i]`, as `x[i] += 1` ends, which changes no eager memory."""
        if write.short_name == "assign_":  # its one operand is both source and target
            return True
        position = {"set_value_with_tensor_": 1, "assign_out_": 0}.get(write.short_name)
        if position is None:
            return False
        pair = _in_one_buffer(written, self._aliases.locations(write.operand(position)))
        return pair is not None and pair[0].same_elements(pair[1])

    def _meet(
        self, write: Op, target: Value, written: tuple[Location, ...], tensor: Value
    ) -> Hazard | None:
        """The hazard of one write and one live tensor, if there is one."""
        timeline = self._timeline
        if not any(self._clashes(written, self._aliases.locations(tensor))):
            return None
        if (parts := self._part_grids.get(tensor)) is None:
            parts = self._part_grids[tensor] = Grid()
            for part in self._parts[tensor]:
                parts.add(part, part.wanted)
        until = self._next_overwrite(write, written, tensor)
        found, expired = None, []
        for part in parts.near(written):
            if part.expiry <= timeline.start[write]:
                expired.append(part)
                continue
            at = timeline.next_of(part.moments, write, timeline.birth(tensor), until)
            if at is None:
                continue
            for location, view, sure in self._clashes(written, part.held):
                overlaps = {_overlap(location, wanted) for wanted in part.wanted}
                if overlaps != {False} and not (found and found.certain):
                    sure = sure and True in overlaps and part.reads[at].sure
                    certain = sure and effects_of(write) is not None
                    found = Hazard(view, write, part.reads[at].op, certain, target, tensor)
            if found:
                break
        for part in expired:
            parts.discard(part)
        return found

    def _clashes(
        self, written: tuple[Location, ...], held: tuple[Location, ...]
    ) -> Iterator[tuple[Location, Op, bool]]:
        """Each written location that is eager memory of `held` but another copy of it.

        With it come the view that parts the two, and whether they surely overlap.
        """
        for one, other in itertools.product(written, held):
            views = [view for view in (one.view, other.view) if view is not None]
            sure = one.buffer is not None and other.buffer is not None
            if not views or (sure and one.old_buffer != other.old_buffer):
                continue
            if sure and one.view is other.view and one.old_view == other.old_view:
                if not one.old_view:
                    continue
                sure = False  # they may come from the same iteration
            if (overlap := _overlap(one, other)) is not False:
                view = max(views, key=self._timeline.start.__getitem__)
                yield one, view, sure and overlap is True and not one.old_buffer

    def _next_overwrite(self, write: Op, written: tuple[Location, ...], tensor: Value) -> Op | None:
        """An op that surely follows `write`, and replaces all that `tensor` missed of it."""
        start, overwrites = self._timeline.start, self._overwrites.get(tensor, [])
        at = bisect_right(overwrites, start[write], key=lambda overwrite: start[overwrite[0]])
        for op, target in overwrites[at : at + _OVERWRITES_TRIED]:
            if not op.block.contains(write):
                continue
            is_piece = target.type is not tensor.type
            if geometry.stem(op) not in geometry.SET_VALUES and not is_piece:
                return op
            replaced = self._written(op, target)
            for missed in (written, self._aliases.locations(tensor)):
                pair, buffer = _in_one_buffer(replaced, missed), replaced[0].buffer
                if pair and buffer and pair[0].covers(pair[1], geometry.fresh_layout(buffer)):
                    return op
        return None


def _overlap(one: Location, other: Location) -> bool | None:
    if one.layout is None or other.layout is None:
        return None
    return one.buffer is other.buffer and one.layout.overlaps(other.layout)


def _in_one_buffer(
    first: tuple[Location, ...], second: tuple[Location, ...]
) -> tuple[Layout, Layout] | None:
    """The layouts of two values that surely lie in the same buffer."""
    if len(first) != 1 or len(second) != 1:
        return None
    (one,), (other,) = first, second
    if one.buffer is not other.buffer or one.old_buffer or other.old_buffer:
        return None
    return (one.layout, other.layout) if one.layout and other.layout else None
