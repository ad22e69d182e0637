"""Liveness in eager memory: the reads whose outcome can reach an output or another effect."""

from collections import defaultdict
from collections.abc import Iterator

from rewrite.analysis.effects import effects_of
from rewrite.analysis.traversal import reachable
from rewrite.analysis.views import roles
from rewrite.analysis.views.aliases import Aliases
from rewrite.analysis.views.timeline import Timeline
from rewrite.ir import IF, WHILE, YIELD, Op, ShapedType, TensorType, Value
from rewrite.ops import DEFINITIONS, Kind

_Need = Op | tuple[Value, bool]  # an op; or a value, and whether its contents are needed


def find_reads(aliases: Aliases, timeline: Timeline) -> list[tuple[Op, Value]]:
    """Each op that matters, with each value whose contents it reads.

    Taking a view, or passing a value on to a loop or out of a branch, reads nothing.
    """
    reads: list[tuple[Op, Value]] = []
    roots: list[_Need] = [*filter(_has_effect, timeline.ops)]
    unmarked_writers: dict[Value, list[Op]] = defaultdict(list)  # the last one first
    for op, position in reversed(aliases.writes):
        if isinstance((target := op.operand(position)).type, TensorType):
            unmarked_writers[aliases.family(target)].append(op)
        else:
            roots.append(op)

    def needs(item: _Need) -> Iterator[_Need]:
        if not isinstance(item, Op):
            yield from _needs_of_value(aliases, *item)
            return
        if item.parent is not None:
            yield item.parent
        if item.name not in (IF, WHILE):
            yield from (block.terminator for block in item.blocks if block.terminator)
        for reader, value, contents in _operands_needed(aliases, item):
            yield value, contents
            if contents:
                reads.append((reader, value))
                writers = unmarked_writers.get(aliases.family(value))
                while writers and timeline.start[writers[-1]] <= timeline.last_run(reader):
                    yield writers.pop()

    reachable(roots, needs)
    return reads


def _operands_needed(aliases: Aliases, op: Op) -> list[tuple[Op, Value, bool]]:
    """Each with its reader, and whether the contents count. Of control flow, the conditions."""
    if op.name in (IF, WHILE):
        ends = [block.terminator for block in op.blocks if op.name == WHILE]
        return [(each, each.operand(0), True) for each in (op, *ends) if each]
    unread = roles.unread_positions(op)
    if roles.is_view(op) or roles.is_rename(op):
        unread = [] if aliases.at_risk(op.result) and any(aliases.copies(op)) else [0]
    return [
        (op, value, i not in unread) for i, value in enumerate(op.operands) if value is not None
    ]


def _needs_of_value(aliases: Aliases, value: Value, contents: bool) -> Iterator[_Need]:
    if not contents and _has_fixed_shape(value):
        return
    if links := aliases.sources.get(value):
        for source, _, op in links:
            yield source, contents
            if op.name == YIELD and op.parent is not None:
                yield op.parent
            elif op.regions or roles.is_view(op) or roles.is_rename(op):
                yield op
    elif value.op is None:
        return
    elif contents or not _shape_follows_shapes(value.op):
        yield value.op
    else:
        yield from ((operand, False) for operand in value.op.operands if operand)


def _has_effect(op: Op) -> bool:
    effects = effects_of(op)
    return effects is None or (effects.interface and op.name != YIELD)


def _has_fixed_shape(value: Value) -> bool:
    return isinstance(value.type, ShapedType) and value.trusted and value.size is not None


def _shape_follows_shapes(op: Op) -> bool:
    """Whether the contents of its operands surely leave the result's shape alone."""
    definition = DEFINITIONS.get(op.name)
    if definition is None:
        return False
    return definition.elementwise and all(o.kind is not Kind.INTS for o in definition.operands)
