"""Where a dynamic size comes from, to prove that two tensors have one shape."""

from collections.abc import Iterator
from heapq import heappop, heappush
from typing import NamedTuple

from rewrite import Op, Value
from rewrite.analysis import Memory, known_literals
from rewrite.errors import TypeCheckError
from rewrite.ir import COMBINE, IF, UNPACK, TensorType, Type, VectorType, full_name
from rewrite.ops import DEFINITIONS, CannotInfer, OpDefinition

# In these ops, a size that comes through unchanged when it is huge always does, up to broadcasting.
_TRACED_FAMILIES = {
    *("convolution", "pooling", "interpolation", "normalization", "padding", "recurrent"),
    *("reductions", "sorting", "joining", "slicing", "shapes"),
}
_TRACED_NAMES = {
    *map(full_name, ("matmul", "bmm", "full_like", "prelu", "flip", "roll", "tril", "triu")),
    *map(full_name, ("embedding", "gather", "index_select")),
}
_HUGE = 2**31 - 19  # a prime, below the 2**31 - 1 at which Paddle ends an open slice
_LONGEST_SEARCH = 4096


class Axis(NamedTuple):
    """An axis of a value, counted from the end as broadcasting does: -1 is the last."""

    value: Value
    number: int

    @property
    def size(self) -> int:
        return self.value.shape[self.number] if self.value.rank >= -self.number else 1


def have_one_size(*axes: Axis) -> bool:
    """Whether these axes are equally long on every run."""
    sizes = {axis.size for axis in axes}
    if len(sizes) == 1 and -1 not in sizes:
        return True
    sources = size_sources(*axes)
    return sources is not None and all(each == sources[0] for each in sources)


def size_sources(*axes: Axis, within: Op | None = None) -> list[set[Axis]] | None:
    """For each axis, earlier ones that broadcast to its size; None if a size may change.

    All are traced back together, latest first, until they agree or nothing more is known.
    With `within`, only the `if`s nested in that op are looked into, which bounds the recursion.
    """
    sources = [{axis} if axis.size != 1 else set() for axis in axes]
    seen: dict[Axis, None] = {}
    latest_first: list[tuple[list[float], int, Axis]] = []
    found = [axis for axis in axes if axis.size != 1]
    while True:
        for axis in found:
            value = axis.value
            if not value.trusted or Memory.of(value.program).is_written(value):
                return None
            if axis not in seen and value.op is not None and axis.size == -1:
                seen[axis] = None
                heappush(latest_first, (_from_the_end(value.op), len(seen), axis))
        is_done = all(each == sources[0] for each in sources) or len(seen) > _LONGEST_SEARCH
        if is_done or not latest_first:
            return sources
        *_, axis = heappop(latest_first)
        found = _origins(axis, within)
        for each in sources:
            if found and axis in each:
                each.remove(axis)
                each.update(found)


def _from_the_end(op: Op) -> list[float]:
    return [-key for key in op.position()]


def _origins(axis: Axis, within: Op | None) -> list[Axis]:
    """The axes one op earlier that broadcast to this one; none if they are not known."""
    value, number = axis
    op = value.op
    assert op is not None
    if op.name == IF:
        if within is not None and within not in op.ancestors():
            return []
        yielded = (Axis(block.yielded[value.index], number) for block in op.blocks)
        sides = size_sources(*yielded, within=op)
        return list(sides[0]) if sides and sides[0] == sides[1] else []
    path = [value.index]
    if op.name == UNPACK and (packed := op.operand(0)).op is not None:
        op, path = packed.op, [packed.index, value.index]
    definition = DEFINITIONS.get(op.name)
    if definition is None or not definition.accepts_count(len(op.operands)):
        return []
    is_traced = definition.family in _TRACED_FAMILIES or op.name in _TRACED_NAMES
    if not (is_traced or definition.elementwise):
        return []
    return [
        origin
        for origin, types in _with_one_huge_axis(op, definition)
        if _inferred_size(op, definition, types, path, number) == _HUGE
    ]


def _with_one_huge_axis(
    op: Op, definition: OpDefinition
) -> Iterator[tuple[Axis, list[Type | None]]]:
    """Each dynamic axis that the op reads, with the operands' types if that one were huge."""
    types = [None if value is None else value.type for value in op.operands]
    for position, operand in enumerate(op.operands):
        if operand is None or position in definition.literal_positions:
            continue
        pack = operand.op if operand.op is not None and operand.op.name == COMBINE else None
        members = [operand] if pack is None else [value for value in pack.operands if value]
        for i, member in enumerate(members):
            if not isinstance(member.type, TensorType):
                continue
            for number in (n for n in range(-member.rank, 0) if member.shape[n] == -1):
                shape, changed = list(member.shape), [value.type for value in members]
                shape[number] = _HUGE
                changed[i] = member.type.with_shape(shape)
                type = changed[0] if pack is None else VectorType(tuple(changed))
                yield Axis(member, number), [*types[:position], type, *types[position + 1 :]]


def _inferred_size(
    op: Op, definition: OpDefinition, types: list[Type | None], path: list[int], number: int
) -> int | None:
    """The size of an axis of the result, or the member of a result, at `path`."""
    literals = known_literals(definition, op.operands)
    try:
        type = definition.infer_types(types, op.attrs, literals)[path[0]]
    except (TypeCheckError, CannotInfer):
        return None
    if isinstance(type, VectorType):
        type = type.members[path[-1]]
    return type.shape[number] if isinstance(type, TensorType) else None
