"""Finding the items that lie near a location, without looking at all the others."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from rewrite.analysis.views.aliases import Location
from rewrite.analysis.views.geometry import fresh_layout
from rewrite.analysis.views.layout import Box
from rewrite.ir import Value

_Item = TypeVar("_Item")
_Cell = tuple[int, ...]
_FEW = 8


class Grid(Generic[_Item]):
    """Items by location. Each buffer has one grid for each size of box, in powers of two.

    A few items are cheaper to scan, so they are sorted into cells only once there are more.
    """

    def __init__(self) -> None:
        self._items: dict[_Item, tuple[Location, ...]] = {}
        self._slots: dict[_Item, list[tuple[Value | None, _Cell, _Cell]]] | None = None
        self._grids: dict[Value | None, dict[_Cell, dict[_Cell, dict[_Item, None]]]] = {}

    def add(self, item: _Item, locations: tuple[Location, ...]) -> None:
        self._items[item] = locations
        if self._slots is not None:
            self._file(item)
        elif len(self._items) > _FEW:
            self._slots, self._grids = {}, defaultdict(dict)
            for each in self._items:
                self._file(each)

    def discard(self, item: _Item) -> None:
        if self._items.pop(item, None) is None or self._slots is None:
            return
        for buffer, scale, cell in self._slots.pop(item):
            cells = self._grids[buffer][scale]
            del cells[cell][item]
            if not cells[cell]:
                del cells[cell]

    def near(self, locations: Iterable[Location]) -> Iterator[_Item]:
        """Every item that overlaps one of the locations, and some more; each once."""
        seen = set()
        for location in locations:
            for item in self._near(location):
                if item not in seen:
                    seen.add(item)
                    yield item

    def _file(self, item: _Item) -> None:
        assert self._slots is not None
        slots: dict[tuple[Value | None, _Cell, _Cell], None] = {}
        for location in self._items[item]:
            if (box := _box(location)) is not None:
                scale = tuple((last - first).bit_length() for first, last in box)
                cell = tuple(first >> bits for (first, _), bits in zip(box, scale, strict=True))
                cells = self._grids[location.buffer].setdefault(scale, {})
                cells.setdefault(cell, {})[item] = slots[location.buffer, scale, cell] = None
        self._slots[item] = list(slots)

    def _near(self, location: Location) -> Iterator[_Item]:
        if self._slots is None or location.buffer is None:
            yield from self._items
            return
        for cells in self._grids[None].values():
            yield from cells.get((), ())
        if (box := _box(location)) is None:
            return
        for scale, cells in self._grids[location.buffer].items():
            # An item is filed under its first corner, which may lie one cell before the box.
            spans = [
                range(max(first - (1 << bits) + 1, 0) >> bits, (last >> bits) + 1)
                for (first, last), bits in zip(box, scale, strict=True)
            ]
            if math.prod(span.stop - span.start for span in spans) < len(cells):
                for cell in itertools.product(*spans):
                    yield from cells.get(cell, ())
            else:
                for cell, items in cells.items():
                    if all(index in span for index, span in zip(cell, spans, strict=True)):
                        yield from items


def _box(location: Location) -> Box | None:
    """None for an empty tensor."""
    if location.buffer is None or location.layout is None:
        return ()
    if location.layout.byte_count == 0:
        return None
    buffer = fresh_layout(location.buffer)
    return location.layout.box(buffer) if buffer.byte_count else ()
