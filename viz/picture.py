"""A picture as plain data. It outlives edits to its program, and knows nothing of Graphviz."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rewrite.errors import counted
from rewrite.ir import Op, Value, Weight

Form = Literal["op", "port", "value", "gate", "group", "connector", "outside"]
Flow = Literal["data", "capture", "carry", "write", "view", "control", "order"]
Mark = Literal["removed", "added", "changed", "view", "write", "read", "matched", "miss", "focus"]


class Frame(NamedTuple):
    """A box around nodes: an op with regions, a block, a layer, a run of ops, or unused ops."""

    key: str
    kind: Literal["owner", "block", "layer", "run", "idle"]
    title: str


class Row(NamedTuple):
    """A value that an op reads, gives or is related to. `text` is its type or its contents."""

    role: Literal["reads", "gives", "related"]
    label: str
    value: str
    text: str
    weight: Weight | None = None


class Details(NamedTuple):
    """All that a page tells of an op or, without `op`, of a box that is no op."""

    name: str
    rows: Sequence[Row] = ()
    attributes: tuple[tuple[str, str], ...] = ()
    op: Op | None = None
    number: int | None = None
    source: str = ""
    origin: str = ""


class Finding(NamedTuple):
    """A hazard in words. `steps` are the role and the node of each op in it."""

    headline: str
    steps: list[tuple[str, str]]
    explanation: list[str]


@dataclass(eq=False)
class Node:
    """`facts` are the lines under the title, and `gives` the name and type of each result.

    `frames` are the boxes around the node, outermost first, and `layer` is its `struct_name` in
    parts. `essence` and `weights` are what a diff compares; it finds a node `rewired` when an edge
    to it is marked, and `partner` is its key in the other picture. `folded` are the ops that the
    node stands for besides its own, such as its constants.
    """

    key: str
    title: str
    form: Form = "op"
    family: str = "other"
    reads: str = ""
    facts: list[str] = field(default_factory=list)
    gives: list[tuple[str, str]] = field(default_factory=list)
    details: Details | None = None
    folded: list[Details] = field(default_factory=list)
    frames: tuple[Frame, ...] = ()
    layer: tuple[str, ...] | None = None
    op: Op | None = None
    value: Value | None = None
    op_count: int = 1
    essence: str = ""
    weights: list[Weight] = field(default_factory=list)
    mark: Mark | None = None
    rewired: bool = False
    partner: str | None = None
    notes: list[str] = field(default_factory=list)

    def flag(self, mark: Mark, note: str = "") -> None:
        self.mark = mark
        if note and note not in self.notes:
            self.notes.append(note)


class Edge(NamedTuple):
    """`slot` is the index of the result and the position of the operand; `value` names the result.

    An "order" edge is not drawn: it only keeps its source above its target. An edge that `ends_at`
    a frame is cut off at that frame's border.
    """

    source: str
    target: str
    flow: Flow = "data"
    slot: tuple[int, int] = (0, 0)
    value: str = ""
    label: str = ""
    mark: Mark | None = None
    ends_at: Frame | None = None

    @property
    def is_use(self) -> bool:
        return self.flow not in ("control", "order")


@dataclass
class Picture:
    """Nodes are in program order. A `muted` picture keeps colour for what is marked."""

    nodes: dict[str, Node] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    title: str = ""
    caption: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    muted: bool = False

    def add(self, node: Node) -> Node:
        self.nodes[node.key] = node
        return node

    def marked(self) -> list[str]:
        """The nodes that are marked, or else those that are rewired."""
        keys = [key for key, node in self.nodes.items() if node.mark]
        return keys or [key for key, node in self.nodes.items() if node.rewired]

    def near(self, keys: Collection[str], radius: int) -> set[str]:
        """The nodes at most `radius` edges away from these, in either direction."""
        neighbours: dict[str, list[str]] = {key: [] for key in self.nodes}
        for edge in self.edges:
            if edge.is_use:
                neighbours[edge.source].append(edge.target)
                neighbours[edge.target].append(edge.source)
        found, rim = set(keys), set(keys)
        while rim and radius > 0:
            rim = {other for key in rim for other in neighbours[key]} - found
            found |= rim
            radius -= 1
        return found

    def frames_entered(self, edge: Edge) -> list[Frame]:
        """The frames around the edge's target that its source is not in, outermost first."""
        around_source = self.nodes[edge.source].frames
        return [frame for frame in self.nodes[edge.target].frames if frame not in around_source]

    def border_of(self, edge: Edge) -> Frame | None:
        """The frame at which the edge stops short of its target, if there is one."""
        entered = self.frames_entered(edge) if edge.flow == "control" else []
        return edge.ends_at or next(iter(entered), None)

    def only(self, keys: Collection[str]) -> Picture:
        """These nodes, and the edges between them."""
        nodes = {key: node for key, node in self.nodes.items() if key in keys}
        edges = [edge for edge in self.edges if edge.source in nodes and edge.target in nodes]
        return dataclasses.replace(self, nodes=nodes, edges=edges)

    def cropped(self, keys: Collection[str]) -> Picture:
        """Only these nodes. Each says how many of its neighbours were cut off."""
        lost: dict[str, set[str]] = {key: set() for key in keys}
        for edge in self.edges:
            if edge.is_use and (edge.source in lost) != (edge.target in lost):
                ends = (edge.source, edge.target)
                kept, gone = ends if edge.source in lost else reversed(ends)
                lost[kept].add(gone)
        part = self.only(lost)
        for key, node in part.nodes.items():
            if lost[key]:
                more = f"({counted(len(lost[key]), 'neighbour')} not shown)"
                part.nodes[key] = dataclasses.replace(node, facts=[*node.facts, more])
        return part


WIDEST_LINE = 52  # characters in a node
