"""What can be found and selected in a page: ops, the boxes that are no op, and groups of them.

They form a tree. Each is known by its place in one list, and comes after its parent.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rewrite.errors import PirwError, printable
from rewrite.ir import Op, Weight
from viz.picture import Details, Node, Row


class Items:
    """`costs` has the figures of each op, in the order of the page's measures."""

    def __init__(self, costs: Mapping[Op, Sequence[int]] | None = None) -> None:
        self._costs = costs or {}
        self._items: list[dict[str, Any]] = []
        self._attributes: dict[tuple[tuple[str, str], ...], int] = {}  # most ops share theirs
        self._ranges: dict[Weight, str] = {}

    def add(self, kind: str, title: str, parent: int | None, **fields: Any) -> int:
        """`kind` is "program", "op", "value", "box", or the kind of a frame."""
        item = {"kind": kind, "title": printable(title), "parent": parent, **fields}
        self._items.append({key: v for key, v in item.items() if v not in (None, "", [])})
        return len(self._items) - 1

    def add_node(self, node: Node, parent: int) -> int:
        """Add the node, and as its children the ops that are folded into it."""
        details = node.details or Details(node.title)
        item = self._add_details(details, node.title, parent, mark=node.mark, notes=node.notes)
        for folded in node.folded:
            self._add_details(folded, folded.op.short_name if folded.op else folded.name, item)
        return item

    def pair(
        self, nodes: Mapping[str, Node], before: dict[str, int], after: dict[str, int]
    ) -> None:
        """Link the items of the `nodes` of a diff's first side with those of their partners."""
        for key, node in nodes.items():
            if key in before and node.partner in after:
                old, new = before[key], after[node.partner]
                self._items[old]["partner"], self._items[new]["partner"] = new, old

    def as_json(self) -> dict[str, Any]:
        attributes = [[list(map(printable, pair)) for pair in each] for each in self._attributes]
        return {"items": self._items, "attributes": attributes}

    def _add_details(self, details: Details, title: str, parent: int, **fields: Any) -> int:
        return self.add(
            "op" if details.op else "value",
            title,
            parent,
            name=printable(details.name),
            number=details.number,
            rows=[self._row(row) for row in details.rows],
            attributes=self._attributes.setdefault(details.attributes, len(self._attributes)),
            source=printable(details.source),
            origin=printable(details.origin),
            cost=self._costs.get(details.op) if details.op else None,
            **fields,
        )

    def _row(self, row: Row) -> list[str]:
        text = row.text
        if row.weight is not None:
            if row.weight not in self._ranges:
                self._ranges[row.weight] = _range_of(row.weight)
            text += f"\n{self._ranges[row.weight]}"
        return [row.role, row.label, printable(row.value), printable(text)]


def _range_of(weight: Weight) -> str:
    try:
        array = weight.array()
    except PirwError as error:  # the rest of the page is still worth having
        return f"cannot be read: {error.message}"
    is_complex = array.dtype.kind == "c"
    if array.dtype.kind not in "iu" and array.dtype not in (np.float32, np.float64):
        array = np.abs(array) if is_complex else array.astype(np.float32)
    missing = np.isnan(array)
    if has_nan := bool(missing.any()):
        array = array[~missing]
    if not array.size:
        return "all NaN" if has_nan else "empty"
    low, high = (
        f"{end:.4g}" if isinstance(end, float) else end
        for end in (array.min().item(), array.max().item())
    )
    return f"{'magnitudes ' * is_complex}from {low} to {high}{', and NaN' * has_nan}"
