"""Where agreement on the input sets proves less than it seems to."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from rewrite.checker.comparison import compare
from rewrite.checker.search import Sample
from rewrite.evaluator.probes import is_float
from rewrite.ir import IF, Block, Names, Program

_LEAST_REACTION = 10  # in tolerances
_BLOCKS_LISTED = 5


def unreached_blocks(program: Program, samples: Sequence[Sample]) -> list[Block]:
    blocks = (block for op in program.walk() for block in op.blocks)
    return [block for block in blocks if not any(block in sample.seen for sample in samples)]


def weaknesses(
    program: Program, samples: Sequence[Sample], edges: Sequence[Sample], tolerance: float
) -> list[str]:
    """One note for each kind of weakness that these samples have."""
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
