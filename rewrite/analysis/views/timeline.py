"""The ops of a program on a line of numbered moments, and which of them can follow which."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from rewrite.analysis.views.aliases import repeats
from rewrite.ir import IF, Block, Op, Program, Value


class Timeline:
    """An op spans the moments from `start` to `end`, with its nested ops in between."""

    def __init__(self, program: Program) -> None:
        self.ops = program.walk()
        self.start: dict[Op, int] = {}
        self.end: dict[Op, int] = {}
        self._block_end: dict[Block, int] = {}
        self._number(program.block, 0)

    def _number(self, block: Block, now: int) -> int:
        for op in block.ops:
            self.start[op] = now = now + 1
            if op.regions:
                now += 1  # the block arguments get their values
                for inner in op.blocks:
                    now = self._number(inner, now)
                now += 1
            self.end[op] = now
        self._block_end[block] = now
        return now

    def birth(self, value: Value) -> int:
        owner = value.owner
        if isinstance(owner, Op):
            return self.end[owner]
        return self.start[owner.owner] + 1 if owner.owner else 0

    def last_run(self, op: Op, since: int = 0) -> int:
        """The moment after which `op` runs no more, counting loops that begin `since` or later."""
        loop = self.outermost_loop(op, since)
        return self.start[op] if loop is None else self.end[loop]

    def outermost_loop(self, op: Op, since: int, without: Op | None = None) -> Op | None:
        """The widest loop around `op` that begins after `since`, and does not hold `without`."""
        found, outer = None, op.parent
        while outer is not None and self.start[outer] > since:
            if without is not None and self.start[outer] < self.start[without] < self.end[outer]:
                break
            if repeats(outer):
                found = outer
            outer = outer.parent
        return found

    def next_of(self, moments: Sequence[int], op: Op, since: int, until: Op | None) -> int | None:
        """The index of one of the sorted `moments` that can come after `op` has run.

        The way there passes neither the moment `since`, nor `until`, a later op in a block of `op`.
        """
        at = bisect_right(moments, self.start[op])
        inner = op
        for outer in op.ancestors():
            if at < len(moments) and moments[at] > self._block_end[inner.block]:
                at = bisect_left(moments, self.end[outer], at) if outer.name == IF else at
            inner = outer
        if at < len(moments) and (until is None or moments[at] <= self.start[until]):
            return at
        if (loop := self.outermost_loop(op, since, until)) is not None:
            at = bisect_right(moments, self.start[loop])
            if at < len(moments) and moments[at] < self.end[loop]:
                return at
        return None
