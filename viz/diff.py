"""Marking what two pictures do not share.

Ops in two files have no common identity, so nodes are paired by what they are, what they read,
and their order. A poor pairing marks too much, never too little: two pictures without a mark have
the same ops, attributes, types, weights and edges.
"""

import difflib
from collections import defaultdict
from collections.abc import Callable, Hashable

from viz.picture import Edge, Node, Picture

Pairs = dict[str, str]  # from a key of the earlier picture to one of the later
_LONGEST_ALIGNMENT = 3000  # nodes; aligning is quadratic


def mark_changes(before: Picture, after: Picture, pairs: Pairs | None = None) -> Pairs:
    """Mark both pictures, and return the pairs of nodes that stand for one op."""
    pairs = _pair(before, after) if pairs is None else pairs
    kept = set(pairs.values())
    before.muted = after.muted = True
    for key, old in before.nodes.items():
        if key not in pairs:
            old.flag("removed")
        elif note := _difference(old, new := after.nodes[pairs[key]], pairs):
            old.flag("changed")
            new.flag("changed", "" if note is True else note)
    for old_key, new_key in pairs.items():
        before.nodes[old_key].partner, after.nodes[new_key].partner = new_key, old_key
    for key, new in after.nodes.items():
        if key not in kept:
            new.flag("added")
    _mark_edges(before, after, pairs)
    return pairs


def pair_by_identity(before: Picture, after: Picture) -> Pairs:
    """Pair the nodes of one program at two moments, whose ops are the same objects."""
    pairs: Pairs = {}
    _pair_equal(before, after, pairs, lambda node: node.value or (node.op, node.title))
    return pairs


def list_changes(before: Picture, after: Picture) -> list[tuple[int, str]]:
    """The side (0 or 1) and the key of each change in two marked pictures, in program order.

    An op that only reads other values is a change too, and gets its mark here, unless a removed
    or added op before it explains that.
    """
    old, new = (
        {e.target for e in side.edges if e.mark and side.nodes[e.source].partner}
        for side in (before, after)
    )
    places = {key: place for place, key in enumerate(before.nodes)}
    changes = []
    for key, node in before.nodes.items():
        if key in old and node.partner in new:
            node.flag("changed")
            after.nodes[node.partner].flag("changed", "other operands")
        if node.mark in ("removed", "changed"):
            changes.append((places[key], 0, key))
    place, added = len(places), []  # an added op comes just before the next op that both have
    for key, node in reversed(after.nodes.items()):
        place = places.get(node.partner or "", place)
        if node.mark == "added":
            added.append((place - 1, 1, key))
    return [change[1:] for change in sorted(changes + added[::-1], key=lambda change: change[0])]


def _difference(old: Node, new: Node, pairs: Pairs) -> str | bool:
    """False for none, True for one that the nodes' own text shows, or else a few words on it."""
    if _place(old, pairs.get) != _place(new, lambda key: key):
        return "moved"
    if old.essence != new.essence:
        return True
    for a, b in zip(old.weights, new.weights, strict=False):
        if a is not b and a.array().tobytes() != b.array().tobytes():
            return "other weights"
    return False


def _place(node: Node, translate: Callable[[str], str | None]) -> list[str | None]:
    return [translate(f.key) if f.kind == "owner" else f.title for f in node.frames]


def _mark_edges(before: Picture, after: Picture, pairs: Pairs) -> None:
    def identity(edge: Edge, ends: Pairs | None = None) -> Hashable:
        source, target = (ends.get(key) if ends is not None else key for key in edge[:2])
        return source, target, edge.slot, edge.flow == "carry"

    old = {identity(edge, pairs) for edge in before.edges if edge.is_use}
    new = {identity(edge) for edge in after.edges if edge.is_use}
    before.edges = [
        e if not e.is_use or identity(e, pairs) in new else e._replace(mark="removed")
        for e in before.edges
    ]
    after.edges = [
        e if not e.is_use or identity(e) in old else e._replace(mark="added") for e in after.edges
    ]
    for picture in (before, after):
        for edge in picture.edges:
            picture.nodes[edge.target].rewired |= edge.mark is not None


def _pair(before: Picture, after: Picture) -> Pairs:
    def exactly(node: Node) -> Hashable:
        return node.title, node.essence, node.layer

    pairs: Pairs = {}
    _pair_equal(before, after, pairs, exactly, only_unique=True)
    _pair_by_operands(before, after, pairs, lambda node: (node.title, node.essence))
    keys: list[Callable[[Node], Hashable]] = [
        exactly,
        lambda node: (node.title, node.layer, *(type for _, type in node.gives)),
        lambda node: (node.title, *(type for _, type in node.gives)),  # fusing changes layers
        lambda node: (node.title, node.layer),
    ]
    for key_of in keys:
        _pair_in_order(before, after, pairs, key_of)
    _pair_equal(before, after, pairs, exactly)
    _pair_by_operands(before, after, pairs, lambda node: node.title)
    return pairs


def _unpaired(before: Picture, after: Picture, pairs: Pairs) -> tuple[list[Node], list[Node]]:
    taken = set(pairs.values())
    old = [node for key, node in before.nodes.items() if key not in pairs]
    return old, [node for key, node in after.nodes.items() if key not in taken]


def _pair_equal(
    before: Picture,
    after: Picture,
    pairs: Pairs,
    key_of: Callable[[Node], Hashable],
    only_unique: bool = False,
) -> None:
    alike: dict[Hashable, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, nodes in enumerate(_unpaired(before, after, pairs)):
        for node in nodes:
            alike[key_of(node)][side].append(node.key)
    for old, new in alike.values():
        if not only_unique or len(old) == len(new) == 1:
            pairs.update(zip(old, new, strict=False))


def _pair_by_operands(
    before: Picture, after: Picture, pairs: Pairs, key_of: Callable[[Node], Hashable]
) -> None:
    """Pair like nodes whose operands are paired, from the inputs down."""
    old, new = _unpaired(before, after, pairs)
    old_sources, new_sources = _sources(before), _sources(after)
    waiting = defaultdict(list)
    for node in reversed(new):
        waiting[key_of(node), tuple(new_sources[node.key])].append(node.key)
    for node in old:
        sources = tuple(pairs.get(key, "") for key in old_sources[node.key])
        if candidates := waiting.get((key_of(node), sources)):
            pairs[node.key] = candidates.pop()


def _sources(picture: Picture) -> dict[str, list[str]]:
    sources = defaultdict(list)
    for edge in picture.edges:
        if edge.flow not in ("carry", "order"):
            sources[edge.target].append(edge.source)
    return sources


def _pair_in_order(
    before: Picture, after: Picture, pairs: Pairs, key_of: Callable[[Node], Hashable]
) -> None:
    """Align the two programs as lines of text; the pairs so far keep the rest in step."""
    taken = set(pairs.values())
    old = [pairs.get(key) or key_of(node) for key, node in before.nodes.items()]
    new = [key if key in taken else key_of(node) for key, node in after.nodes.items()]
    old_keys, new_keys = list(before.nodes), list(after.nodes)
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=len(new) > _LONGEST_ALIGNMENT)
    for i, j, size in matcher.get_matching_blocks():
        pairs.update(zip(old_keys[i : i + size], new_keys[j : j + size], strict=True))
