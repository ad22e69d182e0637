"""The steps that match several things: a list's members, a value's readers, a chain of ops."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rewrite.ir import COMBINE, Op, Value
from rewrite.ops import Kind
from rewrite.patterns.pattern import Chain, Each, Members, OpPattern, Pattern, bound_names
from rewrite.patterns.steps import Cursor, Match, Step


def members_step(match: Match, pattern: Members, at: Cursor, i: int, then: Step) -> Step:
    cursor = Cursor()
    for position, member in reversed(list(enumerate(pattern.members))):
        then = match.compile(member, cursor, position, Kind.TENSOR, then)

    def step() -> bool:
        value = at.values[i]
        op = value and value.op
        if op is None or op.name != COMBINE or len(op.operands) != len(pattern.members):
            return match.miss(pattern, f"{{value}} is no list of {len(pattern.members)}", value)
        cursor.user, cursor.values = op, op.operands
        return match.holding([op], then)

    return step


def each_step(match: Match, pattern: Each, at: Cursor, i: int, then: Step) -> Step:
    cursor, repetition = Cursor(), Repetition(pattern.member, match.rule.patterns)
    member = match.compile(pattern.member, cursor, 0, Kind.TENSOR, lambda: True)

    def matches(value: Value) -> bool:
        cursor.values = (value,)
        return member()

    def step() -> bool:
        value = at.values[i]
        op = value and value.op
        if op is None or op.name != COMBINE or len(op.operands) < pattern.at_least:
            return match.miss(pattern, f"{{value}} is no list of {pattern.at_least} or more", value)
        cursor.user = op
        return match.holding(
            [op], lambda: repetition.match(op.operands, matches, match.bound, match.ops, then)
        )

    return step


def readers_step(
    match: Match, pattern: Pattern, part: Pattern, at: Cursor, i: int, then: Step
) -> Step:
    cursor, repetition = Cursor(), Repetition(part, match.rule.patterns)
    reader = match.compile(part, cursor, 0, Kind.ANY, lambda: True, is_root=True)
    index = pattern.index if isinstance(pattern, OpPattern) else 0

    def matches(op: Op) -> bool:
        cursor.user, cursor.values = op, op.results or (None,)
        return reader() or match.miss(part, f"the reader {op.short_name} does not match")

    def step() -> bool:
        is_root = at.values is at.user.results and index < len(at.values)
        value = at.values[index if is_root else i]
        if value is None or not value.use_count:
            return match.miss(pattern, "nothing reads {value}", value)
        users = sorted(value.users, key=Op.position)
        return repetition.match(users, matches, match.bound, match.ops, then)

    return step


def chain_step(match: Match, pattern: Chain, at: Cursor, i: int, then: Step) -> Step:
    cursor, links = Cursor(), list[Op]()
    if pattern.op_name is not None:
        rest, name = then, pattern.op_name
        then = lambda: match.bind(pattern, name, tuple(reversed(links)), rest)  # noqa: E731
    source = match.compile(pattern.source, cursor, 0, Kind.TENSOR, then)

    def step() -> bool:
        links.clear()
        value = at.values[i]
        while value and value.op and value.op.name in pattern.op_names and not value.index:
            links.append(value.op)
            value = value.op.operands[0] if value.op.operands else None
        if len(links) < pattern.at_least:
            return match.miss(pattern, f"the chain of {pattern.title} is only {len(links)} long")
        while len(links) >= pattern.at_least:
            cursor.user = links[-1] if links else at.user
            cursor.values = (links[-1].operands or (None,)) if links else (at.values[i],)
            if match.holding(links, source):
                return True
            if not links:
                break
            links.pop()
        return False

    return step


class Repetition:
    """What `part` binds is collected into tuples, unless the rest of the rule binds it too."""

    def __init__(self, part: Pattern, whole: Sequence[Pattern]) -> None:
        outside = Counter(key for pattern in whole for key in keys_of(pattern))
        outside -= Counter(keys_of(part))
        self._names = [name for name in bound_names(part) if name not in outside]
        self._identities = {
            key for key in keys_of(part) if key not in outside and not isinstance(key, str)
        }

    def match(
        self,
        items: Iterable[Any],
        matches: Callable[[Any], bool],
        bound: dict[str, Any],
        ops: dict[object, Op],
        then: Callable[[], bool],
    ) -> bool:
        """Take the first match of each item and go on. On failure, restore `bound` and `ops`."""
        bound_before, ops_before = bound.copy(), ops.copy()
        collected: dict[str, list[Any]] = {name: [] for name in self._names}
        for item in items:
            if not matches(item):
                break
            for name, found in collected.items():
                found.append(bound.pop(name, None))
            for identity in self._identities:
                if (op := ops.pop(identity, None)) is not None:
                    ops[op] = op
        else:
            bound.update((name, tuple(found)) for name, found in collected.items())
            if then():
                return True
        bound.clear()
        bound.update(bound_before)
        ops.clear()
        ops.update(ops_before)
        return False


def keys_of(pattern: Pattern) -> list[object]:
    """Each name and each op pattern in a pattern, as often as it occurs."""
    keys: list[object] = []
    for part in pattern.walk():
        keys += filter(None, (part.name, getattr(part, "op_name", None)))
        keys += [part.identity] if isinstance(part, OpPattern) else []
    return keys
