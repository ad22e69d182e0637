"""Whether a rewritten program is the one that a test expects."""

from collections import Counter

import numpy as np

from rewrite.analysis import constant_value, is_pure
from rewrite.analysis.constants import CONSTANT_OPS
from rewrite.ir import COMBINE, PARAMETER, Block, Op, Program, Value
from rewrite.ops import DEFINITIONS


def structurally_equal(got: Program, expected: Program) -> bool:
    """Compare as graphs: names, the order of pure ops and the encoding of constants do not count.

    A parameter of `expected` stands for any constant of its type; running checks its contents.
    """
    return _census(got) == _census(expected) and _Pairing().blocks(got.block, expected.block)


def _census(program: Program) -> Counter[str]:
    return Counter(op.name for op in program.walk() if op.name not in {*CONSTANT_OPS, COMBINE})


class _Pairing:
    def __init__(self) -> None:
        self.partners: dict[Op | Block, Op | Block] = {}

    def blocks(self, got: Block, expected: Block) -> bool:
        self.partners[got] = expected
        ours, theirs = ([op for op in b.ops if not is_pure(op)] for b in (got, expected))
        return len(ours) == len(theirs) and all(map(self.ops, ours, theirs))

    def ops(self, got: Op, expected: Op) -> bool:
        if got in self.partners and got.name != COMBINE:
            return self.partners[got] is expected
        self.partners[got] = expected
        outlines = [(op.name, len(op.operands), len(op.blocks)) for op in (got, expected)]
        return (
            outlines[0] == outlines[1]
            and _same_attributes(got, expected)
            and all(map(self.values, got.operands, expected.operands))
            and all(map(self.blocks, got.blocks, expected.blocks))
        )

    def values(self, got: Value | None, expected: Value | None) -> bool:
        if got is None or expected is None:
            return got is expected
        ours, theirs = constant_value(got), constant_value(expected)
        if ours is not None and theirs is not None and expected.op is not None:
            if expected.op.name == PARAMETER:
                return got.type == expected.type
            return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=1e-6, atol=0)
        if got.index != expected.index:
            return False
        if got.op is None or expected.op is None:
            return self.partners.get(got.owner) is expected.owner
        return self.ops(got.op, expected.op)


def _same_attributes(got: Op, expected: Op) -> bool:
    if got.name not in DEFINITIONS:
        return got.attrs == expected.attrs
    ours, theirs = (DEFINITIONS[op.name].keywords(op.attrs) for op in (got, expected))
    return all(
        np.isclose(value, theirs[name], rtol=1e-6, atol=0)
        if isinstance(value, float)
        else name == "place" or value == theirs[name]
        for name, value in ours.items()
    )
