"""Copying ops through flat records, since recursion along uses overflows on a long program."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, MutableMapping
from typing import TYPE_CHECKING, Any, NamedTuple

from rewrite.ir.collector import paused_collector
from rewrite.ir.nodes import Block, Op, Value
from rewrite.ir.types import Type

if TYPE_CHECKING:
    from rewrite.ir.program import Program

_ValueRecord = tuple[Type, str | None, bool, bool]


class _OpRecord(NamedTuple):
    name: str
    operands: list[int | Value | None]  # a number stands for a value that is copied too
    attrs: Mapping[str, Any]
    extras: tuple[Any, ...]
    results: list[_ValueRecord]
    regions: list[list[tuple[list[_ValueRecord], list[_OpRecord]]]]


def flatten(ops: Iterable[Op], numbers: dict[Value, int] | None = None) -> list[_OpRecord]:
    """Describe the ops; `numbers` gains a number for each value that they define."""
    known = {} if numbers is None else numbers

    def define(values: tuple[Value, ...]) -> list[_ValueRecord]:
        for value in values:
            known[value] = len(known)
        return [(v.type, v.label, v.trusted, v.reshaped) for v in values]

    with paused_collector():
        return [
            _OpRecord(
                op.name,
                [value and known.get(value, value) for value in op.operands],
                op.attrs,
                (op._weight, op.origin, op.tags, op.flags),
                define(op.results),
                [[(define(b.arguments), flatten(b.ops, known)) for b in r] for r in op.regions],
            )
            for op in ops
        ]


def unflatten(
    records: list[_OpRecord],
    program: Program,
    where: Op | Block,
    outer: Mapping[Value, Value] | None = None,
    made: list[Value] | None = None,
) -> list[Op]:
    """Insert the ops described; `made` gains their values, in the order of their numbers."""
    values, substitutes = [] if made is None else made, outer or {}

    def define(new: tuple[Value, ...], described: list[_ValueRecord]) -> None:
        for value, (_, *facts) in zip(new, described, strict=True):
            value.label, value.trusted, value.reshaped = facts  # type: ignore[assignment]
        values.extend(new)

    def restore(record: _OpRecord) -> Op:
        operands = [
            values[v] if isinstance(v, int) else None if v is None else substitutes.get(v, v)
            for v in record.operands
        ]
        regions = [[Block([a[0] for a in args]) for args, _ in r] for r in record.regions]
        op = Op(record.name, operands, record.attrs, [r[0] for r in record.results], regions)
        op._weight, op.origin, op.tags, op.flags = record.extras
        define(op.results, record.results)
        program.insert(op, where)
        bodies = (body for region in record.regions for body in region)
        for block, (arguments, nested) in zip(op.blocks, bodies, strict=True):
            define(block.arguments, arguments)
            unflatten(nested, program, block, substitutes, values)
        return op

    with paused_collector():
        return [restore(record) for record in records]


def copy_ops(
    ops: Iterable[Op], where: Op | Block, mapping: MutableMapping[Value, Value]
) -> list[Op]:
    """Insert copies of `ops` before the op, or at the end of the block, `where`, in any program.

    `mapping` gives substitutes for the outer values that they read, and gains each value's copy.
    """
    assert where.program is not None
    numbers: dict[Value, int] = {}
    made: list[Value] = []
    copies = unflatten(flatten(ops, numbers), where.program, where, mapping, made)
    mapping.update(zip(numbers, made, strict=True))
    return copies
