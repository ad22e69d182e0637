"""The dependence graph: what each op needs, through values, through memory and through control."""

from __future__ import annotations

from collections import ChainMap
from typing import TYPE_CHECKING, Any

from rewrite.analysis.aliasing import Memory
from rewrite.analysis.cost import layer_of
from rewrite.analysis.effects import effects_of
from rewrite.errors import printable
from rewrite.ir import ANNOTATIONS, Block, Names, Op, Program, Value

if TYPE_CHECKING:
    import networkx as nx

_GENERATOR = "the generator of random numbers"  # memory that each random op reads and writes


def dependence_graph(program: Program) -> nx.MultiDiGraph[Any]:
    """A new acyclic graph of the ops and blocks, with an edge to each from all that it needs.

    An edge's `kind` is "value" for an operand, "write" from the last op that may have written
    what is read, or "control". A block stands for the start of its region, and its `if` or `while`
    for the end. What one iteration leaves to the next therefore leads to the `while`.
    """
    import networkx as nx

    graph: nx.MultiDiGraph[Any] = nx.MultiDiGraph()
    memory, writers = Memory.of(program), ChainMap[object, Op]()
    _add_block(graph, program.block, memory, writers)
    # The caller reads an output when the run is over, and the next run reads the parameters.
    kept = [value for value in program.parameters.values() if memory.is_written(value)]
    for fetch in program.fetches:
        for value in (fetch.operand(0), *kept):
            writer = writers.get(memory.groups.get(value))
            if writer is not None and not graph.has_edge(writer, fetch):
                graph.add_edge(writer, fetch, kind="write", value=value)
    return graph


def _add_block(
    graph: nx.MultiDiGraph[Any], block: Block, memory: Memory, writers: ChainMap[object, Op]
) -> None:
    """`writers` has the last writer of each memory group, and gains those of this block."""
    for op in block.ops:
        graph.add_node(op)
        if block.owner is not None:
            graph.add_edge(block, op, kind="control")
        for node in (op, *op.blocks):
            for value in filter(None, op.operands):
                graph.add_edge(value.owner, node, kind="value", value=value)
                writer = writers.get(memory.groups.get(value))
                if writer is not None and writer is not value.owner:
                    graph.add_edge(writer, node, kind="write", value=value)
        written: list[object] = [memory.groups[value] for value in memory.written_by(op)]
        if (effects := effects_of(op)) is not None and effects.random:
            if _GENERATOR in writers:
                graph.add_edge(writers[_GENERATOR], op, kind="write")
            written.append(_GENERATOR)
        for inner in op.blocks:
            inside = writers.new_child()
            _add_block(graph, inner, memory, inside)
            graph.add_edge(inner.terminator or inner, op, kind="control")
            for writer in dict.fromkeys(inside.maps[0].values()):
                graph.add_edge(writer, op, kind="write")
            written += inside.maps[0]
        writers.update(dict.fromkeys(written, op))


def detached_graph(program: Program) -> nx.MultiDiGraph[str]:
    """The dependence graph in strings and numbers alone; see `Program.to_networkx`."""
    import networkx as nx

    graph, names = dependence_graph(program), Names(program)
    plain: nx.MultiDiGraph[str] = nx.MultiDiGraph()
    labels: dict[Op | Block, str] = {}
    for op in program.walk():
        number, name = names.number(op), printable(op.short_name)
        attributes = (f"{key}={x!r}" for key, x in op.attrs.items() if key not in ANNOTATIONS)
        labels[op] = f"{name}_{number}"
        plain.add_node(
            labels[op],
            op=name,
            number=number,
            layer=printable(layer_of(op)),
            types=", ".join(str(result.type) for result in op.results),
            attributes=printable(", ".join(attributes)),
        )
        for i, block in enumerate(op.blocks):
            labels[block] = f"{labels[op]}_block{i}"
            plain.add_node(labels[block], op="block", number=number)
    for source, target, data in graph.edges(data=True):
        value: Value | None = data.get("value")
        about = {"value": printable(names[value]), "type": str(value.type)} if value else {}
        plain.add_edge(labels[source], labels[target], kind=data["kind"], **about)
    return plain
