"""What to show of a program: all of it or a part, its hazards, or how another one differs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rewrite.analysis import Memory, settle_types
from rewrite.errors import UsageError, counted, suggestion
from rewrite.ir import Names, Op, Program
from viz.levels import NEVER_COLLAPSED, READABLE, collapse
from viz.picture import Finding, Mark, Node, Picture
from viz.sketch import Sketch

_MOST_HAZARDS = 5  # told in the caption and kept in sight; all are marked
_MOST_KINDS = 4  # of ops, in the caption of a diff


@dataclass(frozen=True, kw_only=True)
class View:
    """The options of `pirw draw` that choose what is drawn."""

    depth: int | None = None
    around: str | None = None
    radius: int = 3
    inside: str | None = None
    hazards: bool = False
    shapes: Mapping[str, Sequence[int]] = field(default_factory=dict)  # at which costs are counted


def program_panels(program: Program, view: View, other: Program | None = None) -> list[Picture]:
    """One picture, or with `other` two that are marked where they differ."""
    return [panel.collapsed() for panel in marked_panels(program, view, other)]


def marked_panels(program: Program, view: View, other: Program | None = None) -> list["Panel"]:
    """The same, before anything is cropped or collapsed."""
    if min(view.depth or 0, view.radius) < 0:
        raise UsageError("the depth and the radius cannot be negative")
    if view.hazards and other is None and Memory.of(program).has_writers:
        program = program.clone()
        settle_types(program)  # as `pirw check` does: a size may hold for a first iteration only
    if other is None:
        return [Panel(program, view)]
    if view.hazards:
        raise UsageError("hazards and a diff need a picture each")
    from viz.diff import mark_changes

    before, after = Panel(program, view), Panel(other, View(depth=view.depth))
    pairs = mark_changes(before.picture, after.picture)
    after.follow(before, pairs)
    for word, panel, shown in (("before", before, program), ("after", after, other)):
        panel.picture.title = f"{word}: {counted(shown.op_count, 'op')}"
        panel.room = panel.room * 2 // 3  # there are two to read
    if not any(panel.picture.marked() for panel in (before, after)):
        after.picture.caption.append("The two programs have the same ops and edges.")
    elif max(program.op_count, other.op_count) > NEVER_COLLAPSED:
        after.picture.caption += _balance(program, other)
    return [before, after]


def _balance(before: Program, after: Program) -> list[str]:
    """Which ops became fewer and which more, since collapsed boxes do not say."""
    old, new = (Counter(op.short_name for op in side.walk()) for side in (before, after))
    lines = []
    for word, counts in (("Fewer", old - new), ("More", new - old)):
        listed = ", ".join(f"{n} {name}" for name, n in counts.most_common(_MOST_KINDS))
        if counts:
            lines.append(f"{word} in all: {listed}{', …' if len(counts) > _MOST_KINDS else '.'}")
    return lines


class Panel:
    """A program's full picture, the part of it to keep, and the nodes to keep in sight."""

    def __init__(self, program: Program, view: View) -> None:
        self.program, self.depth, self.room = program, view.depth, READABLE
        self.kept: set[str] | None = None
        self.pinned: set[str] = set()
        centre = None if view.around is None else Names(program).find(view.around)
        sketch = Sketch.of(program, [centre.op] if centre and centre.op else ())
        self.picture = sketch.picture
        if not self.picture.nodes:
            self.picture.caption.append("The program has no ops.")
        if view.inside is not None:
            self.kept = self.picture.near(_inside(self.picture, program, view.inside), 1)
            self.room = 2 * READABLE  # this part was asked for
        if centre is not None:
            node = sketch.node_of[centre]
            node.flag("focus", "the centre")
            near = self.picture.near([node.key], view.radius)
            self.kept = near if self.kept is None else near & self.kept
            self.pinned = set(self.kept) if view.depth is None else {node.key}
        if view.hazards:
            self._mark_hazards(program, sketch)

    def follow(self, before: "Panel", pairs: dict[str, str]) -> None:
        """Keep what corresponds to the part of `before`, and the new nodes that hang on it."""
        if before.kept is None:
            return
        self.room = before.room
        self.kept = {pairs[key] for key in before.kept if key in pairs}
        outside = {pairs[key] for key in before.picture.near(before.kept, 1) if key in pairs}
        added = {key for key, node in self.picture.nodes.items() if node.mark == "added"}
        while more := (self.picture.near(self.kept or outside, 1) & added) - self.kept:
            self.kept |= more
        self.kept = self.kept or outside
        self.pinned = set(self.kept) if before.pinned == before.kept else set()

    def cropped(self) -> Picture:
        return self.picture if self.kept is None else self.picture.cropped(self.kept)

    def collapsed(self) -> Picture:
        picture = self.cropped()
        if self.depth is None and self.pinned >= picture.nodes.keys():
            return picture
        return collapse(picture, self.depth, self.pinned, self.room)

    def _mark_hazards(self, program: Program, sketch: Sketch) -> None:
        from rewrite.analysis.views import find_hazards, hazard_record

        hazards, names, caption = find_hazards(program), Names(program), self.picture.caption
        self.picture.muted = bool(hazards)
        for number, hazard in enumerate(hazards, 1):
            which = f" of hazard {number}" if len(hazards) > 1 else ""
            steps: Sequence[tuple[Mark, Op | None]]
            steps = (("read", hazard.read), ("view", hazard.view), ("write", hazard.write))
            keys: dict[str, str] = {}
            for mark, op in steps:
                if op is not None:
                    sketch.node_of[op].flag(mark, f"the {mark}{which} (op {names.number(op)})")
                    keys[mark] = sketch.node_of[op].key
            record = hazard_record(hazard, names)
            finding = Finding(
                f"{f'Hazard {number}' if which else 'Hazard'}: {record['message']}.",
                [(mark, keys[mark]) for mark in ("view", "write", "read") if mark in keys],
                [record["consequence"], record["remedy"]],
            )
            self.picture.findings.append(finding)
            if number <= _MOST_HAZARDS:
                self.pinned.update(keys.values())
                caption += [finding.headline, *finding.explanation]
        if len(hazards) > _MOST_HAZARDS:
            caption.append(f"`pirw check` lists all {len(hazards)} hazards.")
        if not hazards:
            caption.append("No view hazard was found.")


def _inside(picture: Picture, program: Program, wanted: str) -> set[str]:
    """The nodes in the op with this number, or in the layers whose path has this part."""
    nodes = picture.nodes.values()
    if wanted.isdecimal():
        ops = program.walk()
        owners = {str(number): op for number, op in enumerate(ops) if op.regions}
        if wanted not in owners:
            hint = f"; these have: {', '.join(list(owners)[:20])}" if owners else ", nor has any"
            raise UsageError(f"op {wanted} has no regions{hint}")
        nested = set(owners[wanted].walk())
        return {node.key for node in nodes if node.op in nested}

    def is_in_layer(node: Node) -> bool:
        return f"/{wanted.strip('/')}/" in f"/{'/'.join(node.layer or ())}/"

    found = {node.key for node in nodes if node.layer and is_in_layer(node)}
    if not found:
        layers = dict.fromkeys(name for node in nodes for name in node.layer or ())
        raise UsageError(f"the program has no layer {wanted!r}{suggestion(wanted, layers)}")
    return found | {node.key for node in nodes if any(f.key in found for f in node.frames)}
