"""The tensors of a saved program, and where in eager mode each of them may lie."""

from collections import defaultdict, deque
from typing import NamedTuple

from rewrite.analysis.views import geometry, roles
from rewrite.analysis.views.layout import Layout
from rewrite.ir import COMBINE, IF, UNPACK, WHILE, YIELD, Op, Value

_MOST_LOCATIONS = 16


class Location(NamedTuple):
    """A part of an eager buffer, and the copy of it that the saved program works on.

    `buffer` is the value that allocates it; None, with no layout, is any buffer of the family.
    `view` is the op that made the copy, or None for the buffer itself.
    `old_buffer` and `old_view` say that an earlier iteration of a loop made them.
    """

    buffer: Value | None
    layout: Layout | None
    view: Op | None = None
    old_buffer: bool = False
    old_view: bool = False


class Link(NamedTuple):
    """When `op` runs, `target` becomes a view of `source`, or another name for its memory."""

    source: Value
    target: Value
    op: Op


class Aliases:
    """Groups values twice, in time linear in the number of ops.

    A *tensor* is a value with its other names in the saved program, such as in-place results.
    A *family* is the tensors that may share a buffer in eager mode. Each is named by one value.
    `joins` holds the values that take one of several: results of control flow, and lists.
    """

    def __init__(self, ops: list[Op]) -> None:
        self.links: list[Link] = []
        self.writes: list[tuple[Op, int]] = []  # with the position of the target
        self.joins: set[Value] = set()
        self._tensors: dict[Value, Value] = {}
        self._families: dict[Value, Value] = {}
        viewed = []
        for op in ops:
            if op.name == YIELD or op.regions:
                self._note_control_flow(op)
            elif op.name in (COMBINE, UNPACK):
                self._note_list(op)
            elif roles.is_view(op):
                self._link(op.operand(0), op.result, op)
                viewed.append(op.result)
            elif roles.is_rename(op):
                self._rename(op.operand(0), op.result, op)
            else:
                self.writes += ((op, i) for i in roles.written_positions(op))
                for result, operand in roles.shared_results(op):
                    self._rename(operand, result, op)
        written = [(op, self.family(op.operand(i))) for op, i in self.writes]
        self._at_risk = set(map(self.family, viewed)) & {family for _, family in written}
        self.sources: dict[Value, list[Link]] = defaultdict(list)
        for link in self.links:
            self.sources[link.target].append(link)
        self.reshaped_in_place = {family: op for op, family in written if _reshapes(op)}
        self._locations: dict[Value, dict[Location, None]] = {}
        self._locate()

    def tensor(self, value: Value) -> Value:
        """The first name of the storage that `value` has in the saved program."""
        return self._tensors.get(value, value)

    def family(self, value: Value) -> Value:
        parents = self._families
        while (parent := parents.get(value)) is not None:
            parents[value] = parents.get(parent, parent)  # halve the path
            value = parents[value]
        return value

    def at_risk(self, value: Value) -> bool:
        """Whether the value's family has both a view and a writer."""
        return self.family(value) in self._at_risk

    def locations(self, value: Value) -> tuple[Location, ...]:
        """Where a value that is `at_risk` may lie."""
        return tuple(self._locations.get(value, ()))

    def copies(self, view: Op) -> list[bool | None]:
        """For each location of a view op's operand, whether the op copies; None if unknown."""
        return [geometry.copies(view, each.layout) for each in self.locations(view.operand(0))]

    def _link(self, source: Value, target: Value, op: Op) -> None:
        self.links.append(Link(source, target, op))
        first, second = self.family(source), self.family(target)
        if first is not second:
            self._families[second] = first

    def _rename(self, source: Value, target: Value, op: Op) -> None:
        self._tensors[target] = self.tensor(source)
        self._link(source, target, op)

    def _join(self, sources: tuple[Value | None, ...], targets: tuple[Value, ...], op: Op) -> None:
        for source, target in zip(sources, targets, strict=False):
            if source is not None:
                self.joins.add(target)
                self._link(source, target, op)

    def _note_control_flow(self, op: Op) -> None:
        owner = op.parent if op.name == YIELD else op
        if owner is not None and owner.name == WHILE:
            for targets in (owner.results, *(body.arguments for body in owner.blocks)):
                self._join(op.operands[1:], targets, op)
        elif owner is not None and owner is not op:
            self._join(op.operands, owner.results, op)

    def _note_list(self, op: Op) -> None:
        maker = op.operands[0].op if op.name == UNPACK and op.operands[0] else None
        if op.name == COMBINE:
            self._join(op.operands, op.results * len(op.operands), op)
        elif maker is not None and maker.name == COMBINE:
            for i, result in enumerate(op.results[: len(maker.operands)]):
                self._rename(maker.operand(i), result, op)
        elif maker is not None and roles.is_view(maker):
            for result in op.results:
                self._rename(maker.result, result, op)
        elif maker is not None and not maker.regions:
            # Fresh pieces. Only the first split of a list can stand for their buffers.
            first = next(user for user in op.operand(0).users if user.name == UNPACK)
            if first is not op and first.comes_before(op):
                for piece, result in zip(first.results, op.results, strict=False):
                    self._rename(piece, result, op)
        else:
            self._join(op.operands * len(op.results), op.results, op)

    def _locate(self) -> None:
        """Spread locations along the links. A value takes few, so each link is run few times."""
        onward: dict[Value, list[Link]] = defaultdict(list)
        for link in self.links:
            if self.at_risk(link.source):
                onward[link.source].append(link)
        work = deque((v, self._fresh(v)) for v in onward if v not in self.sources)
        while work:
            value, location = work.popleft()
            for added in self._add(value, location):
                work += (
                    (link.target, self._through(link, added)) for link in onward.get(value, ())
                )

    def _fresh(self, value: Value) -> Location:
        layout = geometry.fresh_layout(value)
        if self.family(value) in self.reshaped_in_place:
            layout = Layout.contiguous((-1,), 1).lost()
        return Location(value, layout)

    def _add(self, value: Value, location: Location) -> list[Location]:
        """Note a location, or give up on telling them apart; return what is new."""
        known = self._locations.setdefault(value, {})
        first = next(iter(known), location)
        if location in known:
            return []
        if len(known) >= _MOST_LOCATIONS or first.buffer is None or location.buffer is None:
            view = next((each.view for each in (*known, location) if each.view), None)
            location = Location(None, None, view)
            if location in known:
                return []
            known.clear()
        known[location] = None
        return [location]

    def _through(self, link: Link, location: Location) -> Location:
        op, (buffer, layout, view, old_buffer, old_view) = link.op, location
        if op.name == YIELD and link.target.op is None and buffer is not None:
            old_buffer = old_buffer or (buffer.op is not None and op.block.contains(buffer.op))
            old_view = old_view or (view is not None and op.block.contains(view))
            return Location(buffer, layout, view, old_buffer, old_view)
        if roles.is_view(op):
            if buffer is not None and op.short_name == "as_strided":
                layout = self._fresh(buffer).layout  # it may reach past its operand
            if layout is not None and (layout := geometry.view_layout(op, layout)) is None:
                return self._fresh(link.target)
            return Location(buffer, layout, op, old_buffer)
        if layout is not None and roles.is_rename(op):
            return location._replace(layout=geometry.view_layout(op, layout) or layout.lost())
        if layout is not None and op.name == UNPACK and view and link.source is view.result:
            return location._replace(layout=geometry.piece_layout(view, link.target.index, layout))
        return location


def repeats(op: Op) -> bool:
    """Whether an op may run its regions more than once."""
    return op.name not in (IF, "pd_op.pylayer")


def _reshapes(write: Op) -> bool:
    """Whether a write may leave its target with another layout."""
    if write.short_name == "assign_out_":
        return write.operand(0).type is not write.operand(1).type
    return write.short_name in ("transpose_", "cast_")
