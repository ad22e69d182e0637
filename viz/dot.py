"""From pictures to pydot. All text goes through `_text`, and every identifier is our own."""

import html
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import pydot

from viz import style
from viz.connectors import with_connectors
from viz.picture import WIDEST_LINE, Edge, Frame, Node, Picture
from viz.wording import box_lines, clipped

GRAPH_NAME = "pirw"
QUICK_LAYOUT = {"splines": "line", "nslimit": 1, "nslimit1": 1, "mclimit": 0.2}

_GAP = "&#160;"  # a space that Graphviz keeps
_LARGE = 300  # nodes, from which on a quick layout matters more than a fine one
_FORMS = {
    "op": ("box", "filled,rounded"),
    "port": ("box", "filled,bold"),
    "value": ("box", "filled,rounded"),
    "gate": ("box", "filled,bold"),
    "group": ("box3d", "filled"),
}
_FRAMES = {
    "owner": {"style": "rounded,filled", "color": "#b9744f", "fillcolor": "#fffaf6"},
    "block": {"style": "rounded,dashed,filled", "color": "#b9744f", "fillcolor": "#ffffff"},
    "layer": {"style": "rounded", "color": "#b4bcc7"},
    "idle": {"style": "rounded", "color": "#b4bcc7"},
}


def node_id(panel: int, key: str) -> str:
    """The name of a node in DOT, and its `id` in SVG."""
    return f"p{panel}_{key}"


def build_dot(panels: Sequence[Picture], *, legend: bool = True) -> pydot.Dot:
    """One graph of these pictures, side by side."""
    graph = pydot.Dot(GRAPH_NAME, graph_type="digraph")
    settings: dict[str, Any] = {"fontname": style.FONT, "fontsize": 11, "bgcolor": "white"}
    settings |= {"nodesep": 0.25, "ranksep": 0.28, "pad": 0.15, "compound": "true"}
    settings["newrank"] = "true"  # ranks across clusters, so that no value flows upwards
    if sum(len(panel.nodes) for panel in panels) > _LARGE:
        settings |= QUICK_LAYOUT
    if footer := _footer(panels, legend):
        settings |= {"label": footer, "labelloc": "b"}
    for name, value in settings.items():
        graph.set(name, value)
    graph.set_node_defaults(fontname=style.FONT, fontsize=10, margin="0.12,0.05", height=0.25)
    graph.set_edge_defaults(fontname=style.FONT, fontsize=9, arrowsize=0.65)
    for index, panel in enumerate(map(with_connectors, panels)):
        holder: pydot.Graph = graph
        if panel.title:
            title = f'<<font point-size="16"><b>{_text(panel.title, 80)}</b></font>>'
            look = {"style": "rounded", "color": "#d5d9df", "margin": 14}
            holder = _add_cluster(graph, f"p{index}", title, look)
        _add_nodes(holder, panel, index)
        for edge in panel.edges:
            graph.add_edge(_edge(edge, panel, index))
    return graph


def _text(text: str, width: int = WIDEST_LINE) -> str:
    """Make text safe in an HTML-like label, where Graphviz also expands backslashes."""
    return html.escape(clipped(text, width)).replace("\\", "\\\\").replace("]", "&#93;") or " "


def _add_nodes(graph: pydot.Graph, panel: Picture, index: int) -> None:
    clusters: dict[Frame, pydot.Graph] = {}
    for node in panel.nodes.values():
        holder = graph
        for frame in node.frames:
            if frame not in clusters:
                label = f'<<font color="{style.FAINT_INK}"><b>{_text(frame.title)}</b></font>>'
                look = {"labeljust": "l", "margin": 8, **_FRAMES[frame.kind]}
                clusters[frame] = _add_cluster(holder, node_id(index, frame.key), label, look)
            holder = clusters[frame]
        holder.add_node(_node(node, node_id(index, node.key), panel.muted))


def _add_cluster(graph: pydot.Graph, name: str, label: str, look: dict[str, Any]) -> pydot.Graph:
    cluster = pydot.Subgraph(f"cluster_{name}", label=label, labelloc="t", **look)
    graph.add_subgraph(cluster)
    return cluster


def _node(node: Node, name: str, muted: bool) -> pydot.Node:
    if node.form == "connector":
        words = _font(_text(node.title), style.LINES["capture"].colour, 10)
        return pydot.Node(name, label=f"<{words}>", shape="plain")
    shape, drawn = _FORMS[node.form]
    fill = style.MUTED_FILL if muted else style.FAMILIES[node.family].fill
    look: dict[str, Any] = {"color": style.OUTLINE, "fillcolor": fill}
    if node.mark is not None:
        mark = style.MARKS[node.mark]
        look = {"color": mark.line, "fillcolor": mark.fill, "penwidth": 2}
        drawn += ",dashed" * (node.mark == "removed")
    if node.form == "group":
        look["margin"] = "0.14,0.09"
    return pydot.Node(name, id=name, label=_label(node), shape=shape, style=drawn, **look)


def _label(node: Node) -> str:
    rows = []
    noted = style.MARKS[node.mark].line if node.mark else style.INK
    for role, line in box_lines(node):
        words = _text(line, len(line))
        colour = {"fact": style.FAINT_INK, "note": noted}.get(role, style.INK)
        size = {"title": 12, "fact": 9}.get(role, 10)
        rows.append(_font(f"<b>{words}</b>" if role in ("title", "note") else words, colour, size))
    return f"<{_table((f'<td>{row}</td>' for row in rows), 1)}>"


def _font(markup: str, colour: str, size: int) -> str:
    return f'<font color="{colour}" point-size="{size}">{markup}</font>'


def _table(rows: Iterable[str], spacing: int = 0, padding: int = 0) -> str:
    cells = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table border="0" cellspacing="{spacing}" cellpadding="{padding}">{cells}</table>'


def _edge(edge: Edge, panel: Picture, index: int) -> pydot.Edge:
    ends = [node_id(index, edge.source), node_id(index, edge.target)]
    if edge.flow == "order":
        return pydot.Edge(ends[0], ends[1], style="invis")
    line = style.LINES[edge.flow]
    look: dict[str, Any] = {"color": line.colour, "style": line.style, "penwidth": line.width}
    look |= {"class": edge.flow, "arrowhead": line.arrow}
    if edge.flow == "carry":  # laid out downwards, so that the body keeps its order
        ends.reverse()
        look |= {"dir": "back", "arrowtail": line.arrow, "weight": 0}
    if border := panel.border_of(edge):
        look["lhead"] = f"cluster_{node_id(index, border.key)}"
    if edge.ends_at:
        look["minlen"] = 2  # or little of it would show
    if edge.mark is not None:
        look |= {"color": style.MARKS[edge.mark].line, "penwidth": max(line.width, 1.6)}
    if edge.label:
        look["label"] = f"<{_font(_GAP + _text(edge.label) + _GAP, style.FAINT_INK, 9)}>"
    return pydot.Edge(ends[0], ends[1], **look)


def _footer(panels: Sequence[Picture], legend: bool) -> str:
    """The captions, and a legend of the colours and lines that occur."""
    gap = '<td height="8"></td>'
    captions = dict.fromkeys(line for panel in panels for line in panel.caption)
    wrapped = [part for line in captions for part in textwrap.wrap(line, 90)]
    rows = [f"<td>{_font(_text(line, 200), style.INK, 11)}</td>" for line in wrapped]
    for cells in _legend(panels) if legend else ():
        if cells:
            padded = f"<td></td>{''.join(cells)}<td></td>"  # spare width goes to every cell alike
            rows.append(f"<td>{_table([padded], 3, 3)}</td>")
    return f"<{_table([gap, *rows], 2)}>" if rows else ""


def _legend(panels: Sequence[Picture]) -> list[list[str]]:
    def swatch(meaning: str, fill: str, line: str) -> str:
        words = _font(meaning, style.INK, 10)
        return f'<td border="1" color="{line}" bgcolor="{fill}">{words}</td>'

    nodes = [(node, panel.muted) for panel in panels for node in panel.nodes.values()]
    families = {node.family for node, muted in nodes if not muted and not node.mark}
    marks = {node.mark for node, _ in nodes}
    flows = {edge.flow for panel in panels for edge in panel.edges}
    boxes = [swatch(n, f.fill, style.OUTLINE) for n, f in style.FAMILIES.items() if n in families]
    boxes += [swatch(m.meaning, m.fill, m.line) for n, m in style.MARKS.items() if n in marks]
    lines = [
        f"<td>{_font(line.sample, line.colour, 10)}</td>"
        f'<td align="left">{_font(line.meaning, style.INK, 10)}</td>'
        for flow, line in style.LINES.items()
        if flow in flows
    ]
    per_row = 3 if len(lines) > 4 else 4
    return [boxes, lines[:per_row], lines[per_row:]] if flows - {"data"} else [boxes]
