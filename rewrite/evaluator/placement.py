"""Placement: whether each op runs, and each value lives, on the host or on the device.

What must share a place forms a *cluster*: an op with its results; all values in memory that is
written, with the ops that make or write them; a loop's argument with its result. So a write in
place always happens where its target lives, and a transfer only ever makes a copy to read.

A cluster is on the device, unless one of these holds:

1. It has an op or a dtype that the device lacks.
2. It is small, and steers: it gives a shape, an axis, an index or a condition.
3. It is small, or a mere view, and all that it reads was computed on the host.
4. It reads nothing, and nothing on the device reads it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from rewrite.analysis import Memory
from rewrite.evaluator.devices import CPU, CUDA
from rewrite.ir import (
    COMBINE,
    FETCH,
    IF,
    INPUTS,
    PARAMETER,
    UNPACK,
    WHILE,
    YIELD,
    Op,
    ShapedType,
    TensorType,
    Type,
    Value,
    VectorType,
)
from rewrite.ops import DEFINITIONS

_LONGEST_SHAPE = 64  # elements; no more than this counts as small
_HOST_DTYPES = ("bfloat", "float8", "complex")
_COUNTING = ("pd_op.array_length", "cf.has_elements")  # they read no element of their list
_SOURCES = (PARAMETER, *INPUTS)


@dataclass(eq=False)
class _Cluster:
    values: list[Value] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)
    reads: list[Value] = field(default_factory=list)  # the values that it needs at its own place
    place: str = CUDA


class Placement:
    """The places of a program's values and ops. `memory` says which values are written."""

    def __init__(self, ops: list[Op], memory: Memory) -> None:
        self._memory = memory
        self._clusters: dict[Value | Op, _Cluster] = {}
        for op in ops:
            self._gather(op)
        steering: list[Value] = []
        for op in ops:
            for position, value in enumerate(op.operands):
                reader = None if value is None else self._reader(op, position)
                if value is not None and isinstance(reader, _Cluster):
                    reader.reads.append(value)
                elif value is not None and (reader == CPU or op.name == WHILE) and op.name != FETCH:
                    steering.append(value)
        clusters = list(dict.fromkeys(self._clusters.values()))
        for cluster in clusters:
            if not all(map(_suits_device, cluster.ops)) or any(map(_is_exotic, cluster.values)):
                cluster.place = CPU
        self._keep_steering_on_host(steering)
        for cluster in clusters:
            if self._follows_host(cluster):
                cluster.place = CPU
        wanted = {self._clusters[v] for c in clusters if c.place == CUDA for v in c.reads}
        for cluster in clusters:
            if not cluster.reads and not self._is_shared(cluster) and cluster not in wanted:
                cluster.place = CPU

    def of_value(self, value: Value) -> str:
        return self._clusters[value].place

    def of_op(self, op: Op) -> str:
        return self._clusters[op].place if op in self._clusters else CPU

    def wanted(self, op: Op, position: int) -> str | None:
        """Where an op needs an operand; None if either place will do."""
        reader = self._reader(op, position)
        return reader.place if isinstance(reader, _Cluster) else reader

    # Clusters

    def _gather(self, op: Op) -> None:
        if op.name == WHILE:
            for carried in zip(op.blocks[0].arguments, op.results, strict=True):
                self._join(*carried)
        elif op.name == IF:
            for result in op.results:
                self._join(result)
        elif op.name != YIELD:
            self._join(op, *op.results, *self._memory.written_by(op))

    def _join(self, *members: Value | Op) -> None:
        """Put these in one cluster, and with them all that shares written memory with them."""
        kept = _Cluster()
        for member in members:
            other = self._clusters.get(member)
            if other is None:
                if isinstance(member, Op):
                    other = _Cluster(ops=[member])
                elif self._memory.is_written(member):
                    other = _Cluster(list(self._memory.aliases(member)))
                else:
                    other = _Cluster([member])
                self._assign(other, other)
            if other is not kept:
                if len(other.values) > len(kept.values):
                    kept, other = other, kept
                kept.values += other.values
                kept.ops += other.ops
                self._assign(other, kept)

    def _assign(self, members: _Cluster, cluster: _Cluster) -> None:
        self._clusters.update(dict.fromkeys([*members.values, *members.ops], cluster))

    def _reader(self, op: Op, position: int) -> _Cluster | str | None:
        """The cluster at whose place an operand is needed; or the host; or None for either."""
        owner = op.parent if op.name == YIELD else op
        assert owner is not None
        if owner.name == WHILE:  # its condition is written, so it lives at one place
            return self._clusters[owner.results[position - 1]] if position else None
        if op.name == YIELD:
            return self._clusters[owner.results[position]]
        if op.name == IF:
            return CPU if isinstance(op.operand(0).type, TensorType) else None
        definition = DEFINITIONS[op.name]
        name = definition.operand_at(position).name
        if op.name in _COUNTING or name in definition.effects_for(op.attrs).shape_only:
            return None
        is_literal = position in definition.literal_positions
        if is_literal or name in definition.host_operands or op.name == FETCH:
            return CPU
        return self._clusters[op]

    # Rules

    def _keep_steering_on_host(self, pending: list[Value]) -> None:
        """Go back from what steers, as far as an op that reads a large tensor."""
        seen = set()
        while pending:
            cluster = self._clusters[pending.pop()]
            if cluster not in seen:
                seen.add(cluster)
                if all(_could_steer(value.type) for value in (*cluster.values, *cluster.reads)):
                    cluster.place = CPU
                    pending += cluster.reads

    def _follows_host(self, cluster: _Cluster) -> bool:
        is_view = bool(cluster.ops) and all(
            op.name in (COMBINE, UNPACK) or DEFINITIONS[op.name].view for op in cluster.ops
        )
        if not is_view and not all(_is_small(value.type) for value in cluster.values):
            return False
        makers = [self._clusters[value] for value in cluster.reads]
        makers = [maker for maker in makers if maker is not cluster and not _is_literal(maker)]
        return bool(makers) and all(
            maker.place == CPU and not any(op.name in _SOURCES for op in maker.ops)
            for maker in makers
        )

    def _is_shared(self, cluster: _Cluster) -> bool:
        return any(map(self._memory.is_written, cluster.values))


def _suits_device(op: Op) -> bool:
    if op.name in _SOURCES:
        return True
    definition = DEFINITIONS[op.name]
    if definition.effects_for(op.attrs).random:  # both places must draw the same numbers
        return False
    if isinstance(definition.device, bool):
        suits = definition.device
    else:
        suits = getattr(op.result.type, "dtype", None) in definition.device
    return suits and not any(_is_exotic(value) for value in op.operands if value is not None)


def _is_literal(cluster: _Cluster) -> bool:
    """Whether it is listed in the program, and so at hand at either place."""
    return (
        len(cluster.ops) == 1
        and cluster.ops[0].name not in _SOURCES
        and not cluster.ops[0].operands
    )


def _members(type: Type) -> Iterator[Type]:
    yield from type.members if isinstance(type, VectorType) else (type,)


def _is_exotic(value: Value) -> bool:
    shaped = (type for type in _members(value.type) if isinstance(type, ShapedType))
    return any(type.dtype.startswith(_HOST_DTYPES) for type in shaped)


def _is_small(type: Type, most_floats: int = _LONGEST_SHAPE) -> bool:
    return all(
        isinstance(member, TensorType)
        and member.size is not None
        and member.size <= (most_floats if "float" in member.dtype else _LONGEST_SHAPE)
        for member in _members(type)
    )


def _could_steer(type: Type) -> bool:
    """More than one float is data, even if a condition is computed from it."""
    return _is_small(type, most_floats=1)
