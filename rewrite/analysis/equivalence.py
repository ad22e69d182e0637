"""Which ops are the same: the keys of common subexpression elimination (CSE).

Our CSE may merge only ops that surely give the same. `paddle.inference` runs a CSE too, and then
rejects two outputs that have become one, so of that we ask what it might merge.
"""

from collections.abc import Hashable, Iterator, Sequence

from rewrite.analysis.aliasing import Memory
from rewrite.analysis.effects import is_pure
from rewrite.ir import ANNOTATIONS, Op, Program, Value
from rewrite.ops import DEFINITIONS


def computation(op: Op) -> Hashable:
    """A key that is equal for pure ops that compute alike."""
    key = _key(op, op.operands, DEFINITIONS[op.name].commutes(op))
    return key, tuple(result.type for result in op.results)


def value_numbers(program: Program) -> dict[Value, Value]:
    """For each result in the top block, the first one that the predictor might merge it with."""
    memory = Memory.of(program)
    first_of: dict[Value, Value] = {}
    ops: dict[Hashable, Op] = {}
    for op in program.block.ops:
        is_written = any(
            value and memory.is_written(value) for value in (*op.operands, *op.results)
        )
        if not (op.regions or is_written) and is_pure(op):
            operands = [value and first_of.get(value, value) for value in op.operands]
            first = ops.setdefault(_loose_key(op, operands), op)
            first_of.update(zip(op.results, first.results, strict=False))
    return first_of


def equivalent_values(value: Value, but: Op | None) -> Iterator[Value]:
    """The value, and what the predictor might merge it with among the readers of its operands."""
    yield value
    op = value.op
    if op is not None and op.operands and (first := op.operands[0]) is not None:
        key = _loose_key(op, op.operands)
        # Not `users`: of many equal outputs the first settles it, so the rest are not listed.
        for other in first.owner._succ:
            if type(other) is not Op or other.name != op.name or other in (op, but):
                continue
            if {*other.operands} == {*op.operands} and _loose_key(other, other.operands) == key:
                yield from other.results[value.index : value.index + 1]


def _loose_key(op: Op, operands: Sequence[Value | None]) -> Hashable:
    return _key(op, operands, op.name in DEFINITIONS and DEFINITIONS[op.name].commutative)


def _key(op: Op, operands: Sequence[Value | None], commutes: bool) -> Hashable:
    read = (frozenset(operands[:2]), *operands[2:]) if commutes else tuple(operands)
    # By their text, since 0.0 equals -0.0, and NaN not even itself.
    attrs = repr(sorted(item for item in op.attrs.items() if item[0] not in ANNOTATIONS))
    return op.name, read, attrs
