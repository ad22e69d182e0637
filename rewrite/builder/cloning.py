"""Cloning ops with their regions, within a program or into another."""

from collections.abc import MutableMapping, Sequence

from rewrite.analysis.constants import is_constant
from rewrite.analysis.traversal import values_read
from rewrite.builder.core import CoreBuilder
from rewrite.errors import UsageError
from rewrite.ir import PARAMETER, Op, Value
from rewrite.ir.copying import copy_ops

ValueMap = MutableMapping[Value, Value]


def clone_ops(b: CoreBuilder, ops: Sequence[Op], mapping: ValueMap) -> list[Op]:
    """Copy ops of one block to where the builder is. `mapping` gains the copy of each value."""
    program, own = b.program, set(ops)
    if ops and ops[0].program is not program:
        _accept_version(b, ops[0])
    with program.transaction():
        for value in (value for op in ops for value in values_read(op)):
            if value.owner not in own:
                substitute(b, value, mapping)
        copies = []
        for op in ops:
            is_parameter = op.name == PARAMETER  # Paddle loads none inside a region
            where = program.block.first or program.block if is_parameter else b.insertion_point
            name = program.unique_name(op.attrs["parameter_name"]) if is_parameter else None
            (copy,) = copy_ops([op], where, mapping)
            if is_parameter:
                program.set_attrs(copy, {**copy.attrs, "parameter_name": name})
            for each in copy.walk():
                each.origin = b.origin or each.origin
                for result in each.results:
                    result.label = None
            copies.append(copy)
    return copies


def substitute(b: CoreBuilder, value: Value, mapping: ValueMap) -> Value:
    """What a clone reads in place of an outer value. A constant of another program comes along."""
    if value not in mapping and value.program is not b.program:
        if value.op is None or not is_constant(value):
            raise UsageError(f"{value!r} is of another program, so the mapping must have it")
        clone_ops(b, [value.op], mapping)
    return mapping.get(value, value)


def _accept_version(b: CoreBuilder, op: Op) -> None:
    """Ops are encoded as their format version has them, so two versions cannot be mixed."""
    assert op.program is not None
    theirs, ours = op.program.version, b.program.version
    if theirs != ours and any(each.operands for each in b.program.walk()):
        raise UsageError(
            f"an op of format version {theirs} cannot go into a program of version {ours}; "
            "convert one of them with passes.retarget"
        )
    b.program.version = theirs
