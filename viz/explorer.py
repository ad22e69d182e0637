"""The page of `pirw draw`, in which layers and regions open. It draws one level at a time."""

from collections.abc import Sequence
from typing import Any

from rewrite.analysis.concrete_shapes import InputShapes
from rewrite.analysis.cost import Cost, complete_input_shapes, cost_of
from rewrite.errors import PirwError
from rewrite.ir import Op, Program
from viz import layout, style
from viz.connectors import with_connectors
from viz.diff import list_changes
from viz.items import Items
from viz.nesting import Level, levels_of
from viz.page import page, pane
from viz.picture import Frame, Node, Picture
from viz.views import Panel
from viz.wording import box_lines, clipped


def explorer_page(
    title: str, panels: Sequence[Panel], shapes: InputShapes, time_limit: float
) -> bytes:
    """A page of one program, or of two side by side. Costs are counted at these input shapes."""
    changes = list_changes(panels[0].picture, panels[1].picture) if len(panels) == 2 else []
    pictures = [panel.cropped() for panel in panels]
    counts = [_costs(panel.program, shapes) for panel in panels]
    levels = _Levels(Items({op: cost for costs, _ in counts for op, cost in costs.items()}))
    sides = [levels.add_program(*side) for side in zip(panels, pictures, strict=True)]
    if len(sides) == 2:
        levels.items.pair(pictures[0].nodes, *sides)
    captions = [line for picture in pictures if not picture.findings for line in picture.caption]
    contents = {
        **levels.items.as_json(),
        "levels": levels.drawings,
        "layouts": layout.lay_out(list(levels.skeletons), time_limit),
        "changes": [sides[side][key] for side, key in changes if key in sides[side]],
        "findings": _findings(pictures[0], sides[0]),
        "captions": [clipped(line, 1000) for line in captions],
        "costNotes": [clipped(note, 1000) for _, note in counts],
        "look": _look(),
    }
    return page(title, "drawing", pane() * len(panels), contents)


def _costs(program: Program, given: InputShapes) -> tuple[dict[Op, Cost], str]:
    """The ops that cost something, and a note on how they were counted."""
    try:
        shapes = complete_input_shapes(program, given)
        costs = {op: cost for op, cost in cost_of(program, shapes).items() if any(cost)}
    except PirwError as error:
        if given:
            raise
        return {}, f"Costs were not counted: {error.message}."  # a faulty program is still drawn
    listed = " ".join(f"{name}={','.join(map(str, shape))}" for name, shape in shapes.items())
    note = f"Counted at {listed}; --shape sets other sizes. " if shapes else ""
    has_regions = any(op.regions for op in program.walk())
    return costs, note + "A loop counts once, and both branches of an if count." * has_regions


def _findings(picture: Picture, item_of: dict[str, int]) -> list[dict[str, Any]]:
    return [
        {
            "headline": clipped(finding.headline, 1000),
            "steps": [(role, item_of[key]) for role, key in finding.steps if key in item_of],
            "explanation": finding.explanation,
        }
        for finding in picture.findings
    ]


def _look() -> dict[str, Any]:
    """What the script needs to draw in the manner of the static pictures."""
    return {
        "families": {name: family.fill for name, family in style.FAMILIES.items()},
        "marks": {name: mark._asdict() for name, mark in style.MARKS.items()},
        "lines": {name: line._asdict() for name, line in style.LINES.items()},
        "fontSizes": layout.FONT_SIZES,
        "lineGap": layout.LINE_GAP,
        "padding": layout.PADDING,
    }


class _Levels:
    """Collects the drawing of each level under the number of its item, and the distinct DOT."""

    def __init__(self, items: Items) -> None:
        self.items = items
        self.drawings: dict[int, dict[str, Any]] = {}
        self.skeletons: dict[str, int] = {}
        self._item_of: dict[str, int] = {}
        self._outside: list[tuple[dict[str, Any], str]] = []

    def add_program(self, panel: Panel, picture: Picture) -> dict[str, int]:
        """Add all its levels, and return the item of each node."""
        self._item_of, self._outside = {}, []
        top = levels_of(picture, panel.depth, panel.pinned, panel.room)
        self._add(top, self.items.add("program", picture.title or "program", None))
        for box, key in self._outside:  # only now has every far end an item
            box["leadsTo"] = self._item_of[key]
        return self._item_of

    def _add(self, level: Level, item: int) -> None:
        picture = with_connectors(level.picture)
        frames: dict[Frame, int] = {}
        boxes = []
        for node in picture.nodes.values():
            parent = item
            for frame in node.frames:
                if frame not in frames:
                    frames[frame] = self.items.add(frame.kind, frame.title, parent)
                parent = frames[frame]
            boxes.append(self._box(node, level, parent))
        numbers = {key: number for number, key in enumerate(picture.nodes)}
        titles = {frame: clipped(frame.title) for frame in frames}
        skeleton = layout.skeleton(
            picture,
            [layout.size_of(box["lines"]) for box in boxes],
            {frame: layout.size_of([("fact", title)]) for frame, title in titles.items()},
        )
        self.drawings[item] = {
            "layout": self.skeletons.setdefault(skeleton, len(self.skeletons)),
            "boxes": boxes,
            "frames": [(frames[frame], title) for frame, title in titles.items()],
            "edges": [
                (e.flow, e.mark, numbers[e.source], numbers[e.target])
                for e in layout.drawn_edges(picture)
            ],
        }

    def _box(self, node: Node, level: Level, parent: int) -> dict[str, Any]:
        box: dict[str, Any] = {"form": node.form, "lines": box_lines(node)}
        if node.form == "outside":
            self._outside.append((box, node.partner or ""))
        elif node.form == "group":
            inner = level.inner[node.key]
            box["item"] = self.items.add(inner.kind, node.title, parent, notes=node.notes)
            self._add(inner, box["item"])
        elif node.form != "connector":
            box["item"] = self._item_of[node.key] = self.items.add_node(node, parent)
        if node.mark:
            box["mark"] = node.mark
        elif "item" in box and not level.picture.muted:
            box["family"] = node.family
        return box
