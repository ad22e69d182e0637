"""Compiling patterns into closures.

Each part of a pattern becomes a step that checks its part and then calls the next step; the last
step is the rule itself. A step that gets False back undoes its bindings and tries its next
alternative, so a rule that declines is offered the other order of a commutative op for free.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from rewrite.analysis import Obstacle, constant_value, is_pure, known_ints, known_scalar
from rewrite.ir import COMBINE, UNPACK, Block, Op, Value, VectorType
from rewrite.ops import DEFINITIONS, Kind
from rewrite.patterns.axes import are_same_axes
from rewrite.patterns.pattern import (
    Absent,
    Chain,
    Const,
    Each,
    Members,
    OneOf,
    OpPattern,
    Pattern,
    Var,
    depth,
)
from rewrite.patterns.repetition import Repetition
from rewrite.patterns.rule import Rule, anchors, connected_order, root_names

Step = Callable[[], bool]
Explain = Callable[[Pattern, Obstacle], None]


class _Cursor:
    """Where steps find their values: `values` are the operands of `user`, perhaps swapped."""

    __slots__ = ("user", "values")

    user: Op
    values: tuple[Any, ...]


class Matcher:
    """One rule, compiled for one run. While `finish` runs, the fields describe the match."""

    def __init__(self, rule: Rule, finish: Step, explain: Explain | None = None) -> None:
        self.rule = rule
        self.bound: dict[str, Any] = {}
        self.ops: dict[object, Op] = {}
        self.roots: list[Op] = [None] * len(rule.patterns)  # type: ignore[list-item]
        self._finish = finish
        self._explain = explain

    def entry(self, first: int) -> Callable[[Op], bool]:
        """Compile the match that starts from an op as the root of pattern number `first`."""
        then = self._finish
        for index in reversed(connected_order(self.rule.patterns, first)[1:]):
            then = self._further_root(index, then)
        return self._root(first, then)

    # Roots

    def _root(self, index: int, then: Step) -> Callable[[Op], bool]:
        cursor, roots, pattern = _Cursor(), self.roots, self.rule.patterns[index]
        step = self._compile(pattern, cursor, 0, Kind.ANY, then, is_root=True)

        def root(op: Op) -> bool:
            roots[index] = cursor.user = op
            cursor.values = op.results or (None,)
            return step()

        return root

    def _further_root(self, index: int, then: Step) -> Step:
        """Look for another root among the users of what it shares with the match so far."""
        pattern, root = self.rule.patterns[index], self._root(index, then)
        shared, levels, names = anchors(pattern), depth(pattern), root_names(pattern)
        bound, ops, reason = self.bound, self.ops, f"no other op matches {_plain(pattern)}"

        def step() -> bool:
            for anchor in shared:
                found = bound.get(anchor) if type(anchor) is str else ops.get(anchor)
                found = found.owner if type(found) is Value else found
                if type(found) is Op or type(found) is Block:
                    for op in _near(found, levels):
                        is_candidate = op.name in names or None in names
                        if is_candidate and op not in ops.values() and root(op):
                            return True
                    break
            return self._explain is not None and self._miss(pattern, reason)

        return step

    # One step for each kind of pattern

    def _compile(
        self, pattern: Pattern, at: _Cursor, i: int, kind: Kind, then: Step, is_root: bool = False
    ) -> Step:
        """Return the step that matches `at.values[i]`, an operand of the given kind."""
        if pattern.readers is not None:
            then = self._readers(pattern, pattern.readers, at, i, then)
        if isinstance(pattern, Const):
            return self._constrained(pattern, at, i, self._const(pattern, at, i, kind, then))
        if pattern.name is not None:
            then = self._binding(pattern, at, i, kind, then)
        if isinstance(pattern, OpPattern):
            step = self._op(pattern, at, i, then, is_root)
        elif isinstance(pattern, OneOf):
            step = self._one_of(pattern, at, i, kind, then, is_root)
        elif isinstance(pattern, Members):
            step = self._members(pattern, at, i, then)
        elif isinstance(pattern, Each):
            step = self._each(pattern, at, i, then)
        elif isinstance(pattern, Chain):
            step = self._chain(pattern, at, i, then)
        elif isinstance(pattern, Var) and (pattern.optional or pattern.name is not None):
            step = then
        else:
            step = self._presence(pattern, at, i, then)
        return self._constrained(pattern, at, i, step)

    def _one_of(
        self, pattern: OneOf, at: _Cursor, i: int, kind: Kind, then: Step, is_root: bool
    ) -> Step:
        """At a root, only the alternatives for the op's name are compiled and tried."""

        @functools.cache
        def steps_for(name: str | None) -> list[Step]:
            return [
                self._compile(each, at, i, kind, then, is_root)
                for each in pattern.alternatives
                if name is None or not {name, None}.isdisjoint(root_names(each))
            ]

        goes_by_name = is_root and self._explain is None

        def step() -> bool:
            for alternative in steps_for(at.user.name if goes_by_name else None):
                if alternative():
                    return True
            return False

        return step

    def _binding(self, pattern: Pattern, at: _Cursor, i: int, kind: Kind, then: Step) -> Step:
        bound, name, is_list = self.bound, str(pattern.name), kind is Kind.TENSORS
        required = isinstance(pattern, Var) and not pattern.optional

        def step() -> bool:
            value = at.values[i]
            if value is None and required:
                return self._miss(pattern, f"the operand for {name} is absent")
            if is_list and value is not None:
                return self._bind_members(pattern, value, then)
            if name in bound:
                return then() if bound[name] is value else self._bind(pattern, name, value, then)
            bound[name] = value  # `_bind`, spelled out for the most common step of all
            if then():
                return True
            del bound[name]
            return False

        return step

    def _bind(self, pattern: Pattern, name: str, found: Any, then: Step) -> bool:
        if name in self.bound:
            if _same(self.bound[name], found):
                return then()
            return self._miss(pattern, f"{name} stands for two different things")
        self.bound[name] = found
        if then():
            return True
        del self.bound[name]
        return False

    def _bind_members(self, pattern: Pattern, packed: Value, then: Step) -> bool:
        op = packed.op
        if op is None or op.name != COMBINE:
            return self._miss(pattern, "the list {value} does not come from a combine", packed)
        return self._holding(
            [op], lambda: self._bind(pattern, str(pattern.name), op.operands, then)
        )

    def _presence(self, pattern: Pattern, at: _Cursor, i: int, then: Step) -> Step:
        absent = isinstance(pattern, Absent)
        reason = "the operand {value} is there, but must be absent" if absent else "it is absent"
        return lambda: (
            then()
            if (at.values[i] is None) == absent
            else self._miss(pattern, reason, at.values[i])
        )

    def _constrained(self, pattern: Pattern, at: _Cursor, i: int, then: Step) -> Step:
        if not pattern.constraints:
            return then
        index = pattern.index if isinstance(pattern, OpPattern) else 0

        def step() -> bool:
            is_root = at.values is at.user.results and index < len(at.values)
            value = at.values[index if is_root else i]
            if value is None and not at.user.results and isinstance(pattern, OpPattern):
                return self._miss(pattern, "the op has no result to test")
            for wanted, holds, _ in pattern.constraints:
                if value is not None and not holds(value):
                    if self._explain is None:
                        return False
                    if not is_root and _is_of_another_op(value, pattern):
                        return then()  # it fails too, and gives the nearer reason
                    found = f"{value.type} with {value.use_count} uses"
                    return self._miss(
                        pattern, f"{{value}} is {found}, and must have {wanted}", value
                    )
            return then()

        return step

    def _const(self, pattern: Const, at: _Cursor, i: int, kind: Kind, then: Step) -> Step:
        def step() -> bool:
            value = at.values[i]
            found = None if value is None else _known(value, kind, at.user)
            if found is None:
                return self._miss(pattern, "{value} is not a constant", value)
            return self._literal(pattern, found, then, at.user, i)

        return step

    def _literal(self, pattern: Const, found: Any, then: Step, op: Op, key: int | str) -> bool:
        """Match what is known of the attribute, or of the operand at the position, `key`."""
        wanted = pattern.value
        wrong = wanted is not None and not _equals(found, wanted)
        wrong = wrong and not are_same_axes(op, _name_at(op, key), found, wanted)
        if wrong or (pattern.test is not None and not pattern.test(found)):
            if self._explain is not None:
                why = (
                    f"but the pattern wants {_plain(pattern)}" if wrong else "which fails the test"
                )
                text = f"its {_name_at(op, key)} is {_plain(found)}, {why}"
                self._explain(pattern, Obstacle(text, op))
            return False
        return then() if pattern.name is None else self._bind(pattern, pattern.name, found, then)

    def _attribute(self, name: str, default: Any, pattern: Const, at: _Cursor, then: Step) -> Step:
        bound, key = self.bound, pattern.name
        if key is None or pattern.value is not None or pattern.test is not None:
            return lambda: self._literal(
                pattern, at.user.attrs.get(name, default), then, at.user, name
            )

        def step() -> bool:
            if key in bound:
                return self._bind(pattern, key, at.user.attrs.get(name, default), then)
            bound[key] = at.user.attrs.get(name, default)
            if then():
                return True
            del bound[key]
            return False

        return step

    def _inside(self, pattern: OpPattern, cursor: _Cursor, then: Step) -> Step:
        """Compile the operands and attributes. Ops go first: they reject most, and cost least."""
        definition = pattern.definition
        if pattern.op_name is not None:
            rest, name = then, pattern.op_name
            then = lambda: self._bind(pattern, name, cursor.user, rest)  # noqa: E731
        for test in pattern.tests:
            then = self._tested(pattern, test, cursor, then)
        operands = sorted(pattern.operands, key=lambda operand: depth(operand[1]) == 0)
        for name_, attribute in reversed(pattern.attributes):
            assert definition is not None
            default = definition.attributes[name_].default
            then = self._attribute(name_, default, attribute, cursor, then)
        for i, operand in reversed(operands):
            kind = definition.operand_at(i).kind if definition else Kind.TENSOR
            then = self._compile(operand, cursor, i, kind, then)
        return then

    def _tested(
        self, pattern: Pattern, test: Callable[[Op], bool], at: _Cursor, then: Step
    ) -> Step:
        reason = f"the op is not what {getattr(test, '__name__', 'its test')} asks"
        return lambda: then() if test(at.user) else self._miss(pattern, reason)

    def _op(self, pattern: OpPattern, at: _Cursor, i: int, then: Step, is_root: bool) -> Step:
        cursor, ops, key = _Cursor(), self.ops, pattern.identity
        inside, names, index = self._inside(pattern, cursor, then), pattern.op_names, pattern.index
        definition = pattern.definition
        own_name = definition and definition.name
        is_quick = self._explain is None and bool(names)
        possible = {*names, UNPACK}
        commutes = (
            definition and definition.commutative and pattern.operands and definition.commutes
        )
        fits = is_pure if definition else bool  # an in-place variant only where it is harmless
        needed = max((position + 1 for position, _ in pattern.operands), default=0)

        def step() -> bool:
            op: Any
            if is_root:
                op = at.user
            else:
                value = at.values[i]
                op = None if value is None else value.owner
                if type(op) is not Op or op.name != own_name or value.index != index:
                    if is_quick and (type(op) is not Op or op.name not in possible):
                        return False
                    if (op := self._unusual_producer(pattern, value)) is None:
                        return False
            if op.name != own_name and names and not (op.name in names and fits(op)):
                return not is_quick and self._miss(pattern, f"{op.name} is not {pattern.title}")
            if key in ops:
                return then() if ops[key] is op else self._miss(pattern, "two ops are not the same")
            values = op.operands
            if len(values) < needed:
                return self._miss(pattern, f"{pattern.title} has too few operands")
            ops[key] = cursor.user = op
            cursor.values = values
            if inside():
                return True
            if commutes and commutes(op) and values[0] is not values[1]:
                cursor.values = (values[1], values[0], *values[2:])
                if inside():
                    return True
            del ops[key]
            return False

        return step

    def _unusual_producer(self, pattern: OpPattern, value: Value | None) -> Op | None:
        """The slow path: an in-place variant, any op, a list's member, or a miss to explain."""
        op = value.op if value else None
        if value is None or op is None:
            self._miss(pattern, f"{{value}} comes from no op, not from {pattern.title}", value)
            return None
        packed = op.operands[0] if op.name == UNPACK and UNPACK not in pattern.op_names else None
        if packed is not None and packed.op is not None and pattern.op_names:
            op = packed.op
        if pattern.op_names and op.name not in pattern.op_names:
            source = _plain(op.short_name)
            self._miss(pattern, f"{{value}} comes from {source}, not from {pattern.title}", value)
        elif value.index != pattern.index:
            self._miss(pattern, f"{{value}} is result {value.index}, not {pattern.index}", value)
        else:
            return op
        return None

    def _members(self, pattern: Members, at: _Cursor, i: int, then: Step) -> Step:
        cursor = _Cursor()
        for position, member in reversed(list(enumerate(pattern.members))):
            then = self._compile(member, cursor, position, Kind.TENSOR, then)

        def step() -> bool:
            value = at.values[i]
            op = value and value.op
            if op is None or op.name != COMBINE or len(op.operands) != len(pattern.members):
                return self._miss(pattern, f"{{value}} is no list of {len(pattern.members)}", value)
            cursor.user, cursor.values = op, op.operands
            return self._holding([op], then)

        return step

    def _each(self, pattern: Each, at: _Cursor, i: int, then: Step) -> Step:
        cursor, repetition = _Cursor(), Repetition(pattern.member, self.rule.patterns)
        member = self._compile(pattern.member, cursor, 0, Kind.TENSOR, lambda: True)

        def matches(value: Value) -> bool:
            cursor.values = (value,)
            return member()

        def step() -> bool:
            value = at.values[i]
            op = value and value.op
            if op is None or op.name != COMBINE or len(op.operands) < pattern.at_least:
                return self._miss(
                    pattern, f"{{value}} is no list of {pattern.at_least} or more", value
                )
            cursor.user = op
            return self._holding(
                [op], lambda: repetition.match(op.operands, matches, self.bound, self.ops, then)
            )

        return step

    def _readers(self, pattern: Pattern, part: Pattern, at: _Cursor, i: int, then: Step) -> Step:
        cursor, repetition = _Cursor(), Repetition(part, self.rule.patterns)
        reader = self._compile(part, cursor, 0, Kind.ANY, lambda: True, is_root=True)
        index = pattern.index if isinstance(pattern, OpPattern) else 0

        def matches(op: Op) -> bool:
            cursor.user, cursor.values = op, op.results or (None,)
            return reader() or self._miss(part, f"the reader {op.short_name} does not match")

        def step() -> bool:
            is_root = at.values is at.user.results and index < len(at.values)
            value = at.values[index if is_root else i]
            if value is None or not value.use_count:
                return self._miss(pattern, "nothing reads {value}", value)
            users = sorted(value.users, key=Op.position)
            return repetition.match(users, matches, self.bound, self.ops, then)

        return step

    def _chain(self, pattern: Chain, at: _Cursor, i: int, then: Step) -> Step:
        cursor, links = _Cursor(), list[Op]()
        if pattern.op_name is not None:
            rest, name = then, pattern.op_name
            then = lambda: self._bind(pattern, name, tuple(reversed(links)), rest)  # noqa: E731
        source = self._compile(pattern.source, cursor, 0, Kind.TENSOR, then)

        def step() -> bool:
            links.clear()
            value = at.values[i]
            while value and value.op and value.op.name in pattern.op_names and not value.index:
                links.append(value.op)
                value = value.op.operands[0] if value.op.operands else None
            if len(links) < pattern.at_least:
                return self._miss(
                    pattern, f"the chain of {pattern.title} is only {len(links)} long"
                )
            while len(links) >= pattern.at_least:
                cursor.user = links[-1] if links else at.user
                cursor.values = (links[-1].operands or (None,)) if links else (at.values[i],)
                if self._holding(links, source):
                    return True
                if not links:
                    break
                links.pop()
            return False

        return step

    # Shared by the steps

    def _holding(self, ops: list[Op], then: Step) -> bool:
        """Go on, with these ops counted as matched."""
        added = [op for op in ops if op not in self.ops]
        self.ops.update(zip(added, added, strict=True))
        if then():
            return True
        for op in added:
            del self.ops[op]
        return False

    def _miss(self, pattern: Pattern, reason: str, value: Value | None = None) -> bool:
        if self._explain is not None:
            self._explain(pattern, Obstacle(reason, None, value))
        return False


def _near(node: Op | Block, levels: int) -> list[Op]:
    """The users of a node's values, their users and so on, the nearest first."""
    found = level = [user for user in node._succ if type(user) is Op]
    while (levels := levels - 1) > 0:
        level = list({user: None for op in level for user in op._succ if type(user) is Op})
        found = found + level
    return found


def _name_at(op: Op, key: int | str) -> str:
    if isinstance(key, str):
        return key
    definition = DEFINITIONS.get(op.name)
    return definition.operand_at(key).name if definition and definition.operands else "operand"


def _is_of_another_op(value: Value, pattern: Pattern) -> bool:
    if not isinstance(pattern, OpPattern) or not pattern.op_names:
        return False
    return value.op is None or value.op.name not in (*pattern.op_names, UNPACK)


def _known(value: Value, kind: Kind, user: Op) -> Any:
    """The contents of an operand in the form that its kernel takes, or None."""
    if kind is Kind.INTS:
        sizes = known_ints(value)
        return None if sizes is None or None in sizes else sizes
    if kind is Kind.SCALAR:
        return known_scalar(value, user)
    return None if isinstance(value.type, VectorType) else constant_value(value, user)


def _equals(found: Any, wanted: Any) -> bool:
    """Compare floats at the precision at which they are stored."""
    if isinstance(found, np.ndarray):
        wanted = wanted if np.ndim(wanted) == 0 else np.asarray(wanted)
        if isinstance(wanted, np.ndarray) and found.dtype.kind == "f":
            wanted = wanted.astype(found.dtype)
        fits = np.ndim(wanted) == 0 or np.shape(wanted) == found.shape
        return fits and bool(np.all(found == wanted))
    if isinstance(found, tuple):
        return found == tuple(np.atleast_1d(wanted).tolist())
    if isinstance(found, float) and isinstance(wanted, float) and abs(wanted) < 1e38:
        return found in (wanted, float(np.float32(wanted)))
    return bool(found == wanted)


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return a.dtype == b.dtype and np.array_equal(a, b)
    return type(a) is type(b) and bool(a == b)


def _plain(thing: object) -> str:
    """Shorten something for a message."""
    text = " ".join(str(thing).split())
    return text if len(text) < 80 else f"{text[:77]}..."
