"""The networkx multigraph that holds a program.

networkx keeps a multigraph as three dictionaries. We fill those ourselves: it is several times
faster than `add_edge`, and networkx need not be imported until someone asks for the graph.
A value's uses are stored nowhere else.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NoReturn

from rewrite.ir.nodes import WHILE, YIELD, Adjacency, Block, Op, Value

if TYPE_CHECKING:
    import networkx as nx

STRUCTURAL = -1  # the key of the edge from a terminator to its owner


class _NoData(dict[str, Any]):
    """The attributes that all nodes share: none, since a node is the op itself."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("program.graph is read-only; annotate program.graph.copy()")

    __setitem__ = update = setdefault = _refuse

    def __deepcopy__(self, memo: object) -> dict[str, Any]:
        return {}


_NO_DATA = _NoData()


class GraphStore:
    """The three dictionaries. A node's own entries in the last two are its `_succ` and `_pred`."""

    def __init__(self) -> None:
        self.nodes: dict[Op | Block, dict[str, Any]] = {}
        self.successors: dict[Op | Block, Adjacency] = {}
        self.predecessors: dict[Op | Block, Adjacency] = {}

    def add(self, op: Op) -> None:
        for node in _nodes_of(op):
            self.nodes[node] = _NO_DATA
            self.successors[node] = node._succ
            self.predecessors[node] = node._pred

    def remove(self, op: Op) -> None:
        for node in _nodes_of(op):
            del self.nodes[node], self.successors[node], self.predecessors[node]

    def as_networkx(self) -> nx.MultiDiGraph[Any]:
        """Return a frozen graph on these very dictionaries, as networkx's own views are made."""
        import networkx as nx

        graph: Any = nx.MultiDiGraph()
        graph._node, graph._adj, graph._pred = self.nodes, self.successors, self.predecessors
        graph.__networkx_cache__ = None  # our edits would not clear it
        frozen: nx.MultiDiGraph[Any] = nx.freeze(graph)
        return frozen


def _nodes_of(op: Op) -> list[Op | Block]:
    return [op, *op.blocks]


def has_edge(value: Value, user: Op, position: int) -> bool:
    return user._pred.get(value.owner, {}).get(position) is value._edge


def connect(op: Op) -> None:
    """Add the edges into `op`, and the structural ones that it causes."""
    incoming = op._pred
    position = 0
    for value in op.operands:
        if value is not None:
            value.use_count += 1
            producer = value.owner
            if producer in incoming:
                incoming[producer][position] = value._edge
            else:
                incoming[producer] = producer._succ[op] = {position: value._edge}
        position += 1  # noqa: SIM113 (enumerate is measurable here)
    if op.name == YIELD:
        if (owner := op.block.owner) is not None:
            owner._pred[op] = op._succ[owner] = {STRUCTURAL: _NO_DATA}
    elif op.name == WHILE:
        for body in op.blocks:
            for position, value in enumerate(op.operands):
                if position and value is not None:
                    _add_edge(value, body, position)


def disconnect(op: Op) -> None:
    """Undo `connect`."""
    incoming = op._pred
    for value in op.operands:
        if value is not None:
            value.use_count -= 1
            if incoming.pop(value.owner, None) is not None:
                del value.owner._succ[op]
    if op.name == YIELD:
        if (owner := op.block.owner) is not None:
            del owner._pred[op], op._succ[owner]
    elif op.name == WHILE:
        for body in op.blocks:
            for producer in body._pred:
                del producer._succ[body]
            body._pred.clear()


def redirect(op: Op, old: Value, new: Value) -> None:
    """Make an op without regions read `new` for `old`, and leave its other edges alone."""
    source, target, incoming, operands = old.owner, new.owner, op._pred, [*op.operands]
    if source in incoming and target not in incoming and len(keyed := incoming[source]) == 1:
        (position,) = keyed  # the most common: there is one edge, and it moves as it is
        if operands[position] is old:
            incoming[target] = target._succ[op] = keyed
            del incoming[source], source._succ[op]
            keyed[position], operands[position] = new._edge, new
            op.operands = tuple(operands)
            old.use_count -= 1
            new.use_count += 1
            return
    disconnect(op)
    op.operands = replaced(op.operands, old, new)
    connect(op)


def replaced(values: Iterable[Value | None], old: Value, new: Value) -> tuple[Value | None, ...]:
    return tuple([new if value is old else value for value in values])


def _add_edge(value: Value, target: Block, key: int) -> None:
    keyed = value.owner._succ[target] = target._pred.setdefault(value.owner, {})
    keyed[key] = value._edge
