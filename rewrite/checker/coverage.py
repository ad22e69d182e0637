"""Which ways the input sets take through a program, and where agreement on them proves little."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rewrite.checker.comparison import compare
from rewrite.evaluator.probes import Probe, is_float
from rewrite.evaluator.steps import Slots
from rewrite.ir import IF, WHILE, Block, Names, Op, Program, TensorType, Value

if TYPE_CHECKING:
    from rewrite.checker.search import Sample

_LEAST_REACTION = 10  # in tolerances
_BLOCKS_LISTED = 5


class Coverage(Probe):
    """Notes in `seen` the blocks entered, how often loops ran, and what each lone bool was."""

    def __init__(self) -> None:
        self.seen: set[Hashable] = set()
        self._trips: dict[Op | None, int] = {}

    def watches(self, op: Op) -> bool:
        return op.name == WHILE or (bool(op.results) and _is_lone_bool(op.result))

    def start(self, slots: Slots) -> None:
        self.seen, self._trips = set(), {}

    def enter(self, block: Block) -> None:
        self.seen.add(block)
        self._trips[block.owner] = self._trips.get(block.owner, 0) + 1

    def after(self, op: Op, results: Sequence[Any]) -> None:
        if op.name == WHILE:
            self.seen.add((op, min(self._trips.pop(op, 0), 2)))
        elif isinstance(results[0], np.ndarray) and results[0].size == 1:
            self.seen.add((op, bool(results[0])))


def ways_through(program: Program) -> set[Hashable]:
    """The blocks, and the values of computed bools, that `Coverage` could see."""
    ops = program.walk()
    tests = [op for op in ops if op.operands and op.results and _is_lone_bool(op.result)]
    blocks = (block for op in ops for block in op.blocks)
    return {*blocks, *((op, side) for op in tests if op.name != WHILE for side in (False, True))}


def _is_lone_bool(value: Value) -> bool:
    type = value.type
    return isinstance(type, TensorType) and type.dtype == "bool" and type.size == 1


def unreached_blocks(program: Program, samples: Sequence[Sample]) -> list[Block]:
    blocks = (block for op in program.walk() for block in op.blocks)
    return [block for block in blocks if not any(block in sample.seen for sample in samples)]


def coverage_warnings(
    program: Program, samples: Sequence[Sample], edges: Sequence[Sample], tolerance: float
) -> list[str]:
    """One note for each way in which these samples fall short."""
    notes = []
    if unreached := unreached_blocks(program, [*samples, *edges]):
        names = Names(program)
        total = sum(len(op.blocks) for op in program.walk())
        listed = ", ".join(_show_block(block, names) for block in unreached[:_BLOCKS_LISTED])
        more = ", ..." if len(unreached) > _BLOCKS_LISTED else ""
        notes.append(f"no input reached {len(unreached)} of {total} blocks: {listed}{more}")
    if not program.fetches:
        notes.append("the program has no outputs, so agreement proves nothing")
    if len(samples) == 1:
        samples = [*samples, *(edge for edge in edges if all(x.size for x in edge.feeds.values()))]
    blank, still = [], []
    for position, outputs in enumerate(zip(*(sample.outputs for sample in samples), strict=True)):
        if all(map(_is_blank, outputs)):
            blank.append(position)
        elif len(outputs) > 1 and not any(
            _differ(a, b, tolerance * _LEAST_REACTION) for a, b in itertools.pairwise(outputs)
        ):
            still.append(position)
    if blank:
        notes.append(_about(blank, "holds no finite number", "hold no finite number"))
    if still:
        notes.append(_about(still, "hardly depends on the inputs", "hardly depend on the inputs"))
    return notes


def _about(positions: Sequence[int], singular: str, plural: str) -> str:
    listed = ", ".join(map(str, positions))
    subject = f"output {listed} {singular}" if len(positions) == 1 else f"outputs {listed} {plural}"
    return f"{subject}, so agreement there proves little"


def _is_blank(output: Any) -> bool:
    if not isinstance(output, np.ndarray):
        return not output
    return not (np.isfinite(output).any() if is_float(output) else output.size)


def _differ(a: Any, b: Any, tolerance: float) -> bool:
    """Tensors of different sizes are compared where they overlap."""
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and a.ndim == b.ndim > 0:
        overlap = tuple(slice(min(sizes)) for sizes in zip(a.shape, b.shape, strict=True))
        a, b = a[overlap], b[overlap]
    return compare([a], [b], tolerance).difference is not None


def _show_block(block: Block, names: Names) -> str:
    owner = block.owner
    assert owner is not None
    sides = ("true branch", "false branch") if owner.name == IF else ("body",)
    return f"the {sides[owner.blocks.index(block)]} of op {names.number(owner)}"
