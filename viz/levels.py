"""Collapsing layers and regions, so that a large program gives a picture that can be read."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from rewrite.errors import counted
from rewrite.ir import MAX_NESTING
from viz.picture import WIDEST_LINE, Edge, Frame, Mark, Node, Picture

NEVER_COLLAPSED = 60  # ops
READABLE = 70  # nodes
# When the level is ours to pick, long rows of members are split into runs, which collapse too.
_SHORTEST_RUN, _LONGEST_RUN, _LONGEST_ROW = 4, 24, 48
_LARGE_LAYER = 10  # nodes; it joins a run only when the row is too long otherwise
_MOST_RESULTS = 3  # on a collapsed box
_DIFF_MARKS: tuple[Mark, ...] = ("removed", "added", "changed")


@dataclass(eq=False)
class Group:
    """A frame and what is in it. A layer is a stretch of ops, so groups never form a cycle."""

    frame: Frame
    members: list[Member] = field(default_factory=list)

    def nodes(self) -> Iterator[Node]:
        for member in self.members:
            yield from member.nodes() if isinstance(member, Group) else (member,)

    @cached_property
    def size(self) -> int:
        return sum(member.size if isinstance(member, Group) else 1 for member in self.members)

    @cached_property
    def interest(self) -> int:
        """Marks count for more than regions, and those for more than plain ops."""
        nodes = list(self.nodes())
        has_region = any(node.form == "gate" for node in nodes)
        return 2 * any(node.mark or node.rewired for node in nodes) + has_region

    def groups(self) -> list[Group]:
        return [member for member in self.members if isinstance(member, Group)]


Member = Group | Node


def collapse(
    picture: Picture, depth: int | None = None, pinned: Collection[str] = (), room: int = READABLE
) -> Picture:
    """Open `depth` levels of layers and regions, or as many as give at most `room` nodes.

    The nodes in `pinned` stay visible in any case.
    """
    if depth is None and is_small(picture, room):
        return picture
    root = tree_of(picture)
    if depth is None:
        gather_idle(root, picture)
        split_rows(root, itertools.count())
    result, shown_as = partly_open(picture, root, groups_to_open(root, depth, pinned, room))
    for key, box in shown_as.items():
        if box.form == "group":
            node = picture.nodes[key]
            box.folded += [*node.folded, *([node.details] if node.details else [])]
    if any(node.form == "group" for node in result.nodes.values()):
        result.caption.append("Stacked boxes are collapsed: open them with --depth or --inside.")
    return result


def groups_to_open(
    root: Group, depth: int | None, pinned: Collection[str], room: int
) -> set[Group]:
    """Those that hold a pinned node, and `depth` levels or else as many as there is room for."""
    opened = (_holding(root, pinned) if pinned else set()) | {root}
    return opened | (_readable(root, opened, room) if depth is None else set(_down_to(root, depth)))


def partly_open(
    picture: Picture, root: Group, opened: Collection[Group]
) -> tuple[Picture, dict[str, Node]]:
    """The picture of `root` with one box for each closed group, and the box of each node."""
    result = dataclasses.replace(picture, nodes={}, edges=[], caption=list(picture.caption))
    shown_as: dict[str, Node] = {}

    def place(group: Group, frames: tuple[Frame, ...]) -> None:
        for member in group.members:
            if isinstance(member, Node):
                shown_as[member.key] = result.add(dataclasses.replace(member, frames=frames))
            elif member in opened or member.frame.kind == "block":
                place(member, frames if member.frame.kind == "run" else (*frames, member.frame))
            else:
                box = result.add(_summary(member, frames))
                shown_as.update((node.key, box) for node in member.nodes())

    place(root, ())
    result.edges = _rerouted(picture, shown_as)
    _list_results(picture, shown_as)
    return result, shown_as


def is_small(picture: Picture, room: int) -> bool:
    nodes = picture.nodes.values()
    return len(nodes) <= room or sum(node.op_count for node in nodes) <= NEVER_COLLAPSED


# The tree of groups


def tree_of(picture: Picture) -> Group:
    root = Group(Frame("", "block", ""))
    groups: dict[Frame, Group] = {}
    for node in picture.nodes.values():
        group = root
        for frame in node.frames:
            if frame not in groups:
                groups[frame] = Group(frame)
                group.members.append(groups[frame])
            group = groups[frame]
        group.members.append(node)
    keys = itertools.count()
    layers = {group: _layers(group) for group in (root, *groups.values())}
    for group, paths in layers.items():
        shared = len(_common(paths)) if group is not root else 0
        group.members = _nest(list(zip(group.members, paths, strict=True)), shared, keys)
    return root


def _layers(group: Group) -> list[tuple[str, ...]]:
    """Each member's layer. One that names none takes what its two neighbours have in common."""
    known = [_own_layer(member) for member in group.members]
    before, after = _filled(known), _filled(known[::-1])[::-1]
    edge = _common([path for path in known if path is not None]) if group.frame.key else ()
    paths = [_common([a or edge, b or edge]) for a, b in zip(before, after, strict=True)]
    return [
        edge if isinstance(member, Node) and member.form in ("port", "gate", "value") else path
        for member, path in zip(group.members, paths, strict=True)
    ]


def _filled(layers: list[tuple[str, ...] | None]) -> list[tuple[str, ...] | None]:
    """Each gap takes the last layer before it."""
    filled = list(layers)
    for index in range(1, len(filled)):
        if filled[index] is None:
            filled[index] = filled[index - 1]
    return filled


def _own_layer(member: Member) -> tuple[str, ...] | None:
    if isinstance(member, Node):
        return member.layer if member.form == "op" else None
    named = [node.layer for node in member.nodes() if node.layer]
    return _common(named) if named else None


def _common(paths: list[tuple[str, ...]]) -> tuple[str, ...]:
    columns = itertools.takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))
    return tuple(names[0] for names in columns)


def _nest(
    placed: list[tuple[Member, tuple[str, ...]]], level: int, keys: Iterator[int]
) -> list[Member]:
    members: list[Member] = []
    for name, stretch in itertools.groupby(placed, lambda pair: pair[1][level : level + 1]):
        pairs = list(stretch)
        if not name or len(pairs) == 1 or level >= MAX_NESTING:
            members += [member for member, _ in pairs]
            continue
        shared = _common([path for _, path in pairs])  # a layer that only holds one is one level
        frame = Frame(f"layer{next(keys)}", "layer", "/".join(shared[level:]))
        members.append(Group(frame, _nest(pairs, len(shared), keys)))
    return members


def split_rows(group: Group, keys: Iterator[int]) -> None:
    """Give long stretches of ops and small layers something to collapse into."""
    for inner in group.groups():
        split_rows(inner, keys)
    if len(group.members) > _LONGEST_RUN:
        group.members = list(_in_runs(group.members, True, keys))
    while len(group.members) > _LONGEST_ROW:
        members = list(_in_runs(group.members, False, keys))
        if len(members) == len(group.members):
            return
        group.members = members


def _in_runs(row: list[Member], spare_large: bool, keys: Iterator[int]) -> Iterator[Member]:
    def stays(member: Member) -> bool:
        if isinstance(member, Node):
            return member.form != "op"
        if member.frame.kind in ("block", "idle"):
            return True
        return spare_large and (member.frame.kind == "owner" or member.size >= _LARGE_LAYER)

    for staying, members in itertools.groupby(row, stays):
        stretch = list(members)
        if staying or len(stretch) < _SHORTEST_RUN:
            yield from stretch
            continue
        yield from runs_of(stretch, keys)


def runs_of(row: list[Member], keys: Iterator[int]) -> Iterator[Group]:
    """Cut a row into runs of about the same length."""
    size = math.ceil(len(row) / math.ceil(len(row) / _LONGEST_RUN))
    for start in range(0, len(row), size):
        yield Group(Frame(f"run{next(keys)}", "run", ""), row[start : start + size])


def gather_idle(root: Group, picture: Picture) -> None:
    """Put together the nodes without an edge, such as unused weights: they would fill a row."""
    linked = {key for edge in picture.edges for key in (edge.source, edge.target)}
    idle = {m: None for m in root.members if isinstance(m, Node) and m.key not in linked}
    if len(idle) >= _SHORTEST_RUN:
        rest = [member for member in root.members if member not in idle]
        root.members = [*rest, Group(Frame("idle", "idle", "unused"), list(idle))]


# Which groups to open


def _inner(group: Group) -> list[Member]:
    """What opening a group shows: the blocks of an op open with it."""
    shown: list[Member] = []
    for member in group.members:
        is_block = isinstance(member, Group) and member.frame.kind == "block"
        shown += member.members if isinstance(member, Group) and is_block else [member]
    return shown


def _down_to(group: Group, depth: int) -> Iterator[Group]:
    for member in _inner(group) if depth > 0 else ():
        if isinstance(member, Group):
            yield member
            yield from _down_to(member, depth - 1)


def _holding(group: Group, keys: Collection[str]) -> set[Group]:
    inner = {found for member in group.groups() for found in _holding(member, keys)}
    holds = inner or any(isinstance(m, Node) and m.key in keys for m in group.members)
    return inner | {group} if holds else set()


def _readable(root: Group, forced: set[Group], room: int) -> set[Group]:
    """Open one level after another while the whole level fits, so that like layers look alike.

    Where it does not, what is marked or holds a region may still open; and so may any group while
    the picture says too little.
    """
    opened: set[Group] = set()
    closed, size = [root], 1
    while True:
        due = [group for group in closed if group in forced]
        for is_last in (False, True):  # runs hold the details of a level, so they wait
            tier = [g for g in closed if (g.frame.kind == "run") is is_last]
            tier = [group for group in tier if group.frame.kind != "idle"]
            if not due and size + sum(map(_growth, tier)) <= room:
                due = tier
        if not due:
            fitting = [g for g in closed if size + _growth(g) <= room and g.frame.kind != "idle"]
            wanted = [g for g in fitting if g.interest or size < room // 4]
            due = sorted(wanted, key=lambda g: (-g.interest, -g.size))[:1]
        if not due:
            return opened
        opened.update(due)
        size += sum(map(_growth, due))
        closed = [group for group in closed if group not in opened]
        closed += [member for group in due for member in _inner(group) if isinstance(member, Group)]


def _growth(group: Group) -> int:
    return len(_inner(group)) - 1


# Drawing what is closed


def _summary(group: Group, frames: tuple[Frame, ...]) -> Node:
    nodes = list(group.nodes())
    ops = [node for node in nodes if node.op_count]
    total = sum(node.op_count for node in nodes)
    families = Counter(node.family for node in nodes)
    box = Node(group.frame.key, group.frame.title or _run_title(group), "group", frames=frames)
    box.op_count, box.facts = total, [_census(ops, total)]
    box.family = "network" if "network" in families else families.most_common(1)[0][0]
    if group.frame.kind == "owner":
        box.family = nodes[0].family
    elif held := Counter(n.title for n in ops if _is_head(n)):
        box.facts.append("holds " + ", ".join(f"{n} {title}" for title, n in held.items()))
    _pass_on_marks(nodes, box)
    return box


def _census(ops: list[Node], total: int) -> str:
    """How many ops, constants included, and as many of the commonest as fit in a line."""
    kinds = [f"{n} {title}" for title, n in Counter(node.title for node in ops).most_common()]
    lines = [
        f"{counted(total, 'op')}: {', '.join(kinds[:shown])}{', …' * (shown < len(kinds))}"
        for shown in (3, 2, 1)
    ]
    return next((line for line in lines if len(line) <= WIDEST_LINE), lines[-1])


def _pass_on_marks(nodes: list[Node], box: Node) -> None:
    """Nothing that is marked may hide in a box that looks untouched."""
    marks = Counter(node.mark for node in nodes if node.mark)
    if changes := [mark for mark in _DIFF_MARKS if marks[mark]]:
        mark = changes[0] if marks[changes[0]] == len(nodes) else "changed"
        box.flag(mark, ", ".join(f"{marks[change]} {change}" for change in changes))
    elif marks:
        box.flag(next(iter(marks)), f"holds {counted(marks.total(), 'marked op')}")
    elif rewired := sum(node.rewired for node in nodes):
        box.flag("changed", f"{rewired} with other operands")


def _list_results(picture: Picture, shown_as: dict[str, Node]) -> None:
    """A box gives the values that are read outside it."""
    leaving = {e.value for e in picture.edges if shown_as[e.source] is not shown_as[e.target]}
    for key, box in shown_as.items():
        if box.form == "group":
            box.gives += [result for result in picture.nodes[key].gives if result[0] in leaving]
    for box in set(shown_as.values()):
        if box.form == "group" and len(box.gives) > _MOST_RESULTS:
            rest = len(box.gives) - _MOST_RESULTS + 1
            box.gives[_MOST_RESULTS - 1 :] = [("", f"… and {rest} more")]


def _run_title(group: Group) -> str:
    ends = (group.members[0], group.members[-1])
    first, last = (m.title if isinstance(m, Node) else m.frame.title or _run_title(m) for m in ends)
    return f"{first.partition(' … ')[0]} … {last.rpartition(' … ')[2]}"


def _rerouted(picture: Picture, shown_as: dict[str, Node]) -> list[Edge]:
    rerouted: dict[Edge, None] = {}
    for edge in picture.edges:
        source, target = shown_as[edge.source], shown_as[edge.target]
        is_head = source.form == "gate" and _is_head(picture.nodes[edge.source])
        if "group" not in (source.form, target.form):
            rerouted[edge] = None
        elif source is not target and (edge.flow != "order" or is_head):
            is_inner = edge.flow == "view" and target.form == "group"
            flow = "data" if is_inner else edge.flow
            mark = None if target.form == "group" else edge.mark
            rerouted[Edge(source.key, target.key, flow, mark=mark)] = None
    return list(rerouted)


def _is_head(node: Node) -> bool:
    """Whether this is the first node of an op with regions."""
    return node.form == "gate" and node.frames[-1].key == node.key
