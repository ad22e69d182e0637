"""Cutting a picture into levels: a small picture for the top, and one for each box that opens."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from viz.levels import (
    Group,
    gather_idle,
    groups_to_open,
    is_small,
    partly_open,
    runs_of,
    split_rows,
    tree_of,
)
from viz.picture import Edge, Node, Picture

_ROOM_FOR_LAYERS = 32  # boxes
_ROOM_FOR_RUNS = 120  # more, since the border of a run means nothing
_WIDEST_ROW = 100  # members, of any kind
_MOST_OUTSIDE = 12  # values that enter or leave a level and get a box each


class Level(NamedTuple):
    """`inner` has the level behind each closed box. Each node of the whole is in one level.

    A value that enters or leaves is an "outside" node, whose `partner` is the node at its far end.
    """

    kind: str
    picture: Picture
    inner: dict[str, Level]


def levels_of(picture: Picture, depth: int | None, pinned: Collection[str], room: int) -> Level:
    """The top level opens the layers that `collapse` would open."""
    root, keys = tree_of(picture), itertools.count()
    if depth is None and is_small(picture, room):
        return _level(picture, picture.edges, root, set(_groups(root)))
    if depth is None:
        gather_idle(root, picture)
        _split(root, keys)
        opened = _open_layers(root, pinned, room)
    else:
        opened = groups_to_open(root, depth, pinned, room)
        for group in _closed(root, opened):
            _split(group, keys)
    return _level(picture, picture.edges, root, opened)


def _groups(root: Group) -> Iterator[Group]:
    yield root
    for group in root.groups():
        yield from _groups(group)


def _closed(root: Group, opened: Collection[Group]) -> Iterator[Group]:
    for group in root.groups():
        is_open = group in opened or group.frame.kind == "block"
        yield from _closed(group, opened) if is_open else [group]


def _split(root: Group, keys: Iterator[int]) -> None:
    """Leave no row too long to lay out, even one of inputs or of carried values."""
    split_rows(root, keys)
    for group in list(_groups(root)):
        while len(group.members) > _WIDEST_ROW:
            group.members = list(runs_of(group.members, keys))


def _open_layers(root: Group, pinned: Collection[str], room: int) -> set[Group]:
    """A region stays closed, unless something in it is pinned: it reads best as a level."""
    readable = groups_to_open(root, None, pinned, room)
    return {g for g in readable if g.frame.kind != "owner"} | groups_to_open(root, 0, pinned, room)


def _open_at_first(root: Group) -> set[Group]:
    """Open all runs of an inner level, and then all its layers, for as long as they fit."""
    opened, boxes = {root}, root.size - sum(group.size - 1 for group in _closed(root, ()))
    for kind, room in (("run", _ROOM_FOR_RUNS), ("layer", _ROOM_FOR_LAYERS)):
        while due := [group for group in _closed(root, opened) if group.frame.kind == kind]:
            growth = sum(len(group.members) - 1 for group in due)
            if boxes + growth > room:
                break
            opened.update(due)
            boxes += growth
    return opened


def _level(whole: Picture, edges: list[Edge], root: Group, opened: Collection[Group]) -> Level:
    """`edges` are those with an end in `root`."""
    nodes = {node.key: node for node in root.nodes()}
    within = [edge for edge in edges if edge.source in nodes and edge.target in nodes]
    picture, shown_as = partly_open(Picture(nodes, within, muted=whole.muted), root, opened)
    touching: dict[Node | None, list[Edge]] = defaultdict(list)
    for edge in edges:
        for box in {shown_as.get(edge.source), shown_as.get(edge.target)}:
            touching[box].append(edge)
    inner = {}
    for group in _closed(root, opened):
        box = picture.nodes[group.frame.key]
        inner[box.key] = _level(whole, touching[box], group, _open_at_first(group))
    crossing = [edge for edge in touching[None] if edge.is_use]
    _add_outside(picture, whole, shown_as, [e for e in crossing if e.target in nodes], True)
    _add_outside(picture, whole, shown_as, [e for e in crossing if e.source in nodes], False)
    return Level(root.frame.kind, picture, inner)


def _add_outside(
    picture: Picture, whole: Picture, shown_as: dict[str, Node], edges: list[Edge], enters: bool
) -> None:
    """A box for each value that crosses the border; if they are many, one for each box inside."""
    is_crowded = len({edge.value for edge in edges}) > _MOST_OUTSIDE
    bundles: dict[str, list[tuple[Edge, str]]] = defaultdict(list)
    for edge in edges:
        near = shown_as[edge.target if enters else edge.source].key
        bundles[near if is_crowded else edge.value].append((edge, near))
    for bundle in bundles.values():
        first = bundle[0][0]
        far = whole.nodes[first.source if enters else first.target]
        box = Node(f"outside{len(picture.nodes)}", f"{'from' if enters else 'to'} {far.title}")
        box.form, box.partner = "outside", far.key
        box.gives = [each for each in whole.nodes[first.source].gives if each[0] == first.value]
        if others := len({edge.value for edge, _ in bundle}) - 1:
            box.gives.append(("", f"… and {others} more"))
        picture.add(box)
        lines = {}
        for edge, near in bundle:
            is_hidden = picture.nodes[near].form == "group" or not enters
            flow = (
                "data" if edge.flow == "carry" or (is_hidden and edge.flow == "view") else edge.flow
            )
            lines[near] = Edge(box.key, near, flow) if enters else Edge(near, box.key, flow)
        picture.edges += lines.values()
