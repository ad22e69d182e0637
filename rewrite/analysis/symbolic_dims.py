"""Symbolic dimensions: where a dynamic size comes from, to prove that two sizes are equal."""

from collections.abc import Iterator
from heapq import heappop, heappush
from typing import NamedTuple

from rewrite.analysis.aliasing import Memory
from rewrite.analysis.constants import known_ints, known_literals
from rewrite.errors import TypeCheckError
from rewrite.ir import COMBINE, IF, UNPACK, Op, TensorType, Type, Value, VectorType
from rewrite.ops import DEFINITIONS, CannotInfer, OpDefinition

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


class _Vanishing(dict[Axis, bool]):
    """The answers so far for a program. They stay true, as a rewrite keeps each value's sizes."""


def may_be_cropped_away(x: Value) -> bool:
    """Whether a small input may leave this tensor with a size of 0 after its first axis."""
    known: _Vanishing = x.program.analyses.setdefault(_Vanishing, _Vanishing())
    return any(_may_vanish(Axis(x, number), known) for number in range(1 - x.rank, 0))


def _may_vanish(axis: Axis, known: _Vanishing) -> bool:
    """Whether the op that sets this size gives 0 or fails on small operands, as a crop may."""
    passed = []
    while axis not in known:
        op = axis.value.op
        if axis.size != -1 or op is None or not op.operands or op.name not in DEFINITIONS:
            known[axis] = False
        elif origins := _origins(axis, None):
            passed.append(axis)
            axis = origins[0]
        else:
            least = [None if x is None else _smallest(x.type) for x in op.operands]
            path = [axis.value.index]
            known[axis] = not _inferred_size(op, DEFINITIONS[op.name], least, path, axis.number)
    known.update(dict.fromkeys(passed, known[axis]))
    return known[axis]


def _smallest(type: Type) -> Type:
    return type.with_shape([*map(abs, type.shape)]) if isinstance(type, TensorType) else type


def is_size_of(sizes: Value, index: int, tensor: Value, axis: int) -> bool:
    """Whether an element of a list of sizes is, on every run, the size of an axis of a tensor."""
    members = listed_sizes(sizes) or [sizes]
    is_flat = all(isinstance(each.type, TensorType) and each.size == 1 for each in members)
    return is_flat and is_size(members[index], tensor, axis)


def is_size(number: Value, tensor: Value, axis: int) -> bool:
    """Whether a single number is, on every run, the size of an axis of a tensor."""
    read = _axis_read_by(number)
    return read is not None and have_one_size(read, Axis(tensor, axis - tensor.rank))


def listed_sizes(sizes: Value) -> list[Value]:
    """The values of which a list of sizes is put together."""
    stack = _maker(sizes, "stack")
    pack = _maker(stack.operand(0) if stack else sizes, "combine")
    return list(filter(None, pack.operands)) if pack else []


def zero_copies(x: Value, axis: int) -> bool:
    """Whether a 0 in a new shape always stands for this size: for an empty tensor, it is just 0."""
    return x.trusted and all(size > 0 for i, size in enumerate(x.shape) if i != axis)


def _axis_read_by(number: Value) -> Axis | None:
    if (cast := _maker(number, "cast")) and number.dtype in ("int32", "int64"):
        number = cast.operand(0)
    cut = _maker(number, "slice")
    if cut is None or number.size != 1 or not (shape := _maker(cut.operand(0), "shape", "shape64")):
        return None
    tensor, starts = shape.operand(0), known_ints(cut.operand(1))
    if not (starts and starts[0] is not None and isinstance(tensor.type, TensorType)):
        return None
    if not _is_fixed(tensor) or starts[0] >= tensor.rank:
        return None
    return Axis(tensor, max(starts[0], -tensor.rank) if starts[0] < 0 else starts[0] - tensor.rank)


def _maker(value: Value, *names: str) -> Op | None:
    """The op of one of these names that gives a value, unless the value is overwritten."""
    is_named = value.op is not None and value.op.short_name in names
    return value.op if is_named and not Memory.of(value.program).is_written(value) else None


def _is_fixed(value: Value) -> bool:
    return value.trusted and not Memory.of(value.program).is_written(value)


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
            if not _is_fixed(value):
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
    if op.name == "pd_op.reshape" and (sizes := known_ints(op.operand(1))) and sizes[number] == 0:
        x, index = op.operand(0), number + value.rank
        return [Axis(x, index - x.rank)] if zero_copies(x, index) else []
    path = [value.index]
    if op.name == UNPACK and (packed := op.operand(0)).op is not None:
        op, path = packed.op, [packed.index, value.index]
    definition = DEFINITIONS.get(op.name)
    if definition is None or not definition.accepts_count(len(op.operands)):
        return []
    if not (definition.passes_sizes or definition.elementwise):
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
