"""Lists of tensors, which differentiation sees through: an op reads and gives their members."""

from rewrite import Builder
from rewrite.ir import COMBINE, UNPACK, Op, Value, VectorType


def is_list(value: Value | None) -> bool:
    return value is not None and isinstance(value.type, VectorType)


def members(value: Value | None) -> list[Value]:
    """The tensors that a value stands for: itself, or those that a list packs or unpacks to."""
    if value is None:
        return []
    if not is_list(value):
        return [value]
    if value.op is not None and value.op.name == COMBINE:
        return [member for operand in value.op.operands for member in members(operand)]
    unpack = _first_unpack(value)
    return [value] if unpack is None else list(unpack.results)


def made_by(op: Op) -> list[Value]:
    """The values that an op brings into being; packing and unpacking make none."""
    if op.name in (COMBINE, UNPACK):
        return []
    return [member for result in op.results for member in members(result)]


def name_members(b: Builder) -> dict[Value, Value]:
    """Make all ops use one value for each member of a list; return those that gave way to it."""
    renamed: dict[Value, Value] = {}
    for op in b.program.walk():
        for packed in filter(is_list, op.results):
            users = packed.users
            if users and op.name != COMBINE:
                _unpack_at_once(b, op, packed)
            kept = members(packed)
            for user in users:
                if user.name == UNPACK and list(user.results) != kept:
                    for old, new in zip(user.results, kept, strict=True):
                        b.program.replace_uses(old, new)
                        renamed[old] = new
    return renamed


def _first_unpack(packed: Value) -> Op | None:
    return min((op for op in packed.users if op.name == UNPACK), key=Op.position, default=None)


def _unpack_at_once(b: Builder, op: Op, packed: Value) -> None:
    unpack = _first_unpack(packed)
    if unpack is None or unpack.block is not op.block:
        with b.at(op.next or op.block):
            b.create(UNPACK, [packed])
    else:
        b.program.move(unpack, op.next or op.block)
