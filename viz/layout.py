"""Where the boxes, frames and edges of a page's levels go.

Graphviz is given sizes and no text. So it is quick, and levels that differ only in their words,
as the blocks of a network do, have the same DOT and are laid out once.
"""

import json
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from viz.dot import QUICK_LAYOUT
from viz.picture import Edge, Frame, Picture
from viz.render import NEXT_GRAPH, render

Size = tuple[int, int]

# In pixels. The page sets its boxes in a monospaced font, so their width follows from their length.
FONT_SIZES = {"title": 13, "fact": 11, "result": 11, "note": 11}
LINE_GAP, PADDING = 3, 6
_CHARACTER_WIDTH = 0.61  # of the font size
_WIDTH_STEP = 16  # so that a longer number seldom makes another layout
_POINTS_PER_INCH = 72
_GRAPHS_PER_RUN = 250
_LARGE = 250  # edges in a level, from which on a quick layout matters more than a fine one
_DENSE = 2.5  # edges for each box, from which on routing them all takes too long


def size_of(lines: Sequence[tuple[str, str]]) -> Size:
    """The size of a box with these lines, each given with its role."""
    width = max(FONT_SIZES[role] * _columns(line) for role, line in lines) * _CHARACTER_WIDTH
    height = sum(FONT_SIZES[role] + LINE_GAP for role, _ in lines)
    return math.ceil((width + 2 * PADDING) / _WIDTH_STEP) * _WIDTH_STEP, height + 2 * PADDING


def _columns(line: str) -> int:
    if line.isascii():
        return len(line)
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in line)


def skeleton(picture: Picture, sizes: Sequence[Size], frames: dict[Frame, Size]) -> str:
    """DOT without words. Boxes, frames and drawn edges are numbered in their order."""
    numbers = {key: number for number, key in enumerate(picture.nodes)}
    clusters = {frame: f"cluster{number}" for number, frame in enumerate(frames)}
    lines = [
        "digraph { graph [nodesep=0.3 ranksep=0.4 compound=true newrank=true labeljust=l]",
        'node [shape=box fixedsize=true label=""] edge [dir=none]',
    ]
    if len(picture.edges) > _LARGE:
        lines += [f"{name}={value}" for name, value in QUICK_LAYOUT.items()]
    for number, (node, size) in enumerate(zip(picture.nodes.values(), sizes, strict=True)):
        width, height = (length / _POINTS_PER_INCH for length in size)
        around = "".join(f"subgraph {clusters[frame]} {{" for frame in node.frames)
        box = f"{number} [width={width:.3f} height={height:.3f}]"
        lines.append(around + box + "}" * len(node.frames))
    paths = {f: n.frames[: i + 1] for n in picture.nodes.values() for i, f in enumerate(n.frames)}
    for frame, (width, _) in frames.items():
        around = "".join(f"subgraph {clusters[outer]} {{" for outer in paths[frame])
        title = f'<<table border="0"><tr><td width="{width}" height="8"></td></tr></table>>'
        lines.append(f"{around} margin=12 label={title}{'}' * len(paths[frame])}")
    for number, edge in _routed(drawn_edges(picture), numbers):
        source, target, settings = numbers[edge.source], numbers[edge.target], f"id={number}"
        if edge.flow == "carry":  # laid out downwards, so that the body keeps its order
            source, target, settings = target, source, f"{settings} weight=0"
        if border := picture.border_of(edge):
            settings += f" lhead={clusters[border]} minlen=2"
        lines.append(f"{source} -> {target} [{settings}]")
    lines += [
        f"{numbers[edge.source]} -> {numbers[edge.target]} [style=invis weight=0]"
        for edge in picture.edges
        if edge.flow == "order"
    ]
    return "\n".join([*lines, "}"])


def drawn_edges(picture: Picture) -> list[Edge]:
    return [edge for edge in picture.edges if edge.flow != "order"]


def _routed(edges: list[Edge], numbers: dict[str, int]) -> list[tuple[int, Edge]]:
    """In a dense level, only the shortest edge into and out of each box. The rest are straight."""
    numbered = list(enumerate(edges))
    if len(edges) <= _DENSE * len(numbers):
        return numbered
    numbered.sort(key=lambda pair: -abs(numbers[pair[1].source] - numbers[pair[1].target]))
    into = {edge.target: number for number, edge in numbered}
    out_of = {edge.source: number for number, edge in numbered}
    return [(number, edges[number]) for number in sorted({*into.values(), *out_of.values()})]


def lay_out(skeletons: Sequence[str], time_limit: float) -> list[dict[str, Any]]:
    """For each graph, its size, the rectangles of its boxes and frames, and its edges' curves."""
    layouts = []
    for start in range(0, len(skeletons), _GRAPHS_PER_RUN):
        source = NEXT_GRAPH.join(skeletons[start : start + _GRAPHS_PER_RUN])
        graphs = re.split(r"(?m)^(?=\{)", render(source, "json0", time_limit).decode())[1:]
        layouts += [_geometry(json.loads(graph)) for graph in graphs]
    return layouts


def _geometry(graph: dict[str, Any]) -> dict[str, Any]:
    """Graphviz counts upwards from the bottom, and a page downwards from the top."""
    _, _, width, height = _numbers(graph["bb"])
    boxes, frames = {}, {}
    for part in graph.get("objects", ()):
        if "pos" in part:
            x, y = _numbers(part["pos"])
            w, h = (float(part[length]) * _POINTS_PER_INCH for length in ("width", "height"))
            boxes[int(part["name"])] = _rounded([x - w / 2, height - y - h / 2, w, h])
        else:
            left, bottom, right, top = _numbers(part["bb"])
            number = int(part["name"].removeprefix("cluster"))
            frames[number] = _rounded([left, height - top, right - left, top - bottom])
    curves = {
        int(edge["id"]): [_rounded([x, height - y]) for x, y in map(_numbers, edge["pos"].split())]
        for edge in graph.get("edges", ())
        if edge.get("id") and "pos" in edge
    }
    return {"size": _rounded([width, height]), "boxes": boxes, "frames": frames, "curves": curves}


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]


def _rounded(numbers: Iterable[float]) -> list[int]:
    return [round(number) for number in numbers]
