"""Where the elements of an eager tensor lie in its buffer: offset, sizes and strides, in bytes."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from rewrite.ir import Shape

Box = tuple[tuple[int, int], ...]  # the first and the last index along each axis of a buffer

_STAND_IN = 2  # an axis of unknown size is only ever taken whole, so any size above 1 will do
_SOLVER_STEPS = 100_000
_NO_MEMORY = np.zeros(1, np.uint8)


class Axis(NamedTuple):
    """Unless the axis is `known`, the tensor has only some of these `size` positions."""

    size: int
    stride: int
    known: bool = True


class Layout(NamedTuple):
    """The bytes of a tensor; where it is not `exact`, a superset of them.

    `axes` is None once they cannot be followed. `spread` has the axes of the buffer that the tensor
    may lie anywhere along. `packed` is True when the tensor is surely contiguous.
    """

    offset: int
    axes: tuple[Axis, ...] | None
    itemsize: int
    spread: tuple[Axis, ...] = ()
    packed: bool = False

    @staticmethod
    def contiguous(shape: Shape, itemsize: int) -> "Layout":
        axes, stride = [], itemsize
        for size in reversed(shape):
            axes.append(Axis(size if size >= 0 else _STAND_IN, stride, size >= 0))
            stride *= max(axes[-1].size, 1)
        return Layout(0, tuple(reversed(axes)), itemsize, packed=True)

    @property
    def exact(self) -> bool:
        return self.axes is not None and not self.spread and all(a.known for a in self.axes)

    @property
    def steps(self) -> list[Axis]:
        """The axes along which the address changes."""
        return [axis for axis in (*(self.axes or ()), *self.spread) if axis.size != 1]

    @property
    def byte_count(self) -> int:
        return self.itemsize * math.prod(axis.size for axis in self.steps)

    def lost(self, *, packed: bool = False) -> "Layout":
        """Somewhere within these bytes."""
        return Layout(self.offset, None, self.itemsize, tuple(self.steps), packed)

    def with_axes(self, axes: Iterable[Axis]) -> "Layout":
        return Layout(self.offset, tuple(axes), self.itemsize, self.spread)

    def cut(self, axis: int, part: slice | None) -> "Layout":
        """Keep a part of one axis; None stands for an unknown part."""
        assert self.axes is not None
        axes, offset = list(self.axes), self.offset
        size, stride, known = axes[axis]
        if part is None or not known:
            axes[axis] = Axis(size, stride, False)
        else:
            kept = range(size)[part]
            axes[axis] = Axis(len(kept), stride * kept.step)
            offset += stride * kept.start
        return Layout(offset, tuple(axes), self.itemsize, self.spread)

    def without(self, dropped: Sequence[int]) -> "Layout":
        """Drop axes that have one position left."""
        assert self.axes is not None
        gone = {axis % len(self.axes) for axis in dropped}
        kept = tuple(axis for i, axis in enumerate(self.axes) if i not in gone)
        unknown = (axis for i, axis in enumerate(self.axes) if i in gone and axis.size != 1)
        return Layout(self.offset, kept, self.itemsize, (*self.spread, *unknown))

    def reshaped(self, shape: Shape) -> "Layout | None":
        """The view with another shape, or None where numpy would copy. All sizes are known."""
        assert self.axes is not None
        # Join the axes into runs of evenly spaced elements; no new axis may straddle two runs.
        runs: list[Axis] = []
        for axis in self.axes:
            if runs and runs[-1].stride == axis.size * axis.stride:
                runs[-1] = Axis(runs[-1].size * axis.size, axis.stride)
            elif axis.size != 1:
                runs.append(axis)
        if 0 in shape:
            return self.with_axes(Axis(size, 0) for size in shape)
        axes, left, stride = [], 1, 0
        for size in reversed(shape):
            if left == 1 and size != 1:
                left, stride, _ = runs.pop()
            if left % size:
                return None
            axes.append(Axis(size, stride))
            left, stride = left // size, stride * size
        return self.with_axes(reversed(axes))

    def same_elements(self, other: "Layout") -> bool:
        """Whether both surely have the same elements in the same order."""
        same_start = (self.offset, self.itemsize) == (other.offset, other.itemsize)
        return same_start and self.exact and other.exact and self.steps == other.steps

    def box(self, buffer: "Layout") -> Box:
        """The smallest ranges of the buffer's indices that hold these bytes, innermost first."""
        steps = [*self.steps, Axis(self.itemsize, 1)]
        lowest = self.offset + sum((size - 1) * stride for size, stride, _ in steps if stride < 0)
        ranges, carry = [], 0
        for extent, unit, _ in (Axis(buffer.itemsize, 1), *reversed(buffer.steps)):
            first = lowest // unit % extent
            last = first + carry + sum((n - 1) * (abs(s) // unit % extent) for n, s, _ in steps)
            carry = last // extent
            ranges.append((0, extent - 1) if carry else (first, last))
        return tuple(ranges)

    def covers(self, other: "Layout", buffer: "Layout") -> bool:
        """Whether every byte of `other` is surely one of these."""
        if not self.exact or not self.byte_count:
            return False
        if self.same_elements(other):
            return True
        box = self.box(buffer)
        is_solid = math.prod(last - first + 1 for first, last in box) == self.byte_count
        pairs = zip(box, other.box(buffer), strict=True)
        return is_solid and all(a <= c and d <= b for (a, b), (c, d) in pairs)

    def overlaps(self, other: "Layout") -> bool | None:
        """Whether the two have a byte in common; None if they may."""
        if not (self.byte_count and other.byte_count):
            return False
        if self != other:
            try:
                mine, theirs = self._addresses(), other._addresses()
                if not np.shares_memory(mine, theirs, max_work=_SOLVER_STEPS):  # type: ignore[arg-type]
                    return False
            except (np.exceptions.TooHardError, OverflowError, ValueError):
                return None
        return True if self.exact and other.exact else None

    def _addresses(self) -> NDArray[Any]:
        """An array at these addresses, for numpy's overlap solver. It must never be read."""
        steps = self.steps
        shape = (2, *(axis.size for axis in steps), self.itemsize)
        strides = (self.offset, *(axis.stride for axis in steps), 1)
        return as_strided(_NO_MEMORY, shape, strides, writeable=False)[1, ...]
