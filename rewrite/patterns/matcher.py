"""Compiling patterns into closures, and the steps that match roots, ops and values."""

import functools
from collections.abc import Callable
from typing import Any

from rewrite.analysis import is_pure
from rewrite.ir import COMBINE, UNPACK, Block, Op, Value
from rewrite.ops import Kind
from rewrite.patterns.constants import attribute_step, constant_step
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
from rewrite.patterns.repetition import chain_step, each_step, keys_of, members_step, readers_step
from rewrite.patterns.rule import Rule, anchors, can_start_at, connected_order, root_names
from rewrite.patterns.steps import Cursor, Explain, Match, Step, shortened


class Matcher(Match):
    """One rule, compiled for one run. While `finish` runs, the fields describe the match."""

    def __init__(self, rule: Rule, finish: Step, explain: Explain | None = None) -> None:
        super().__init__(rule, explain)
        self.roots: list[Op] = [None] * len(rule.patterns)  # type: ignore[list-item]
        self._finish = finish

    def entry(self, first: int) -> Callable[[Op], bool]:
        """Compile the match that starts from an op as the root of pattern number `first`."""
        then, order = self._finish, connected_order(self.rule.patterns, first)
        while (index := order.pop()) != first:
            then = self._further_root(index, [self.rule.patterns[i] for i in order], then)
        return self._root(first, then)

    # Roots

    def _root(self, index: int, then: Step) -> Callable[[Op], bool]:
        cursor, roots, pattern = Cursor(), self.roots, self.rule.patterns[index]
        step = self.compile(pattern, cursor, 0, Kind.ANY, then, is_root=True)

        def root(op: Op) -> bool:
            roots[index] = cursor.user = op
            cursor.values = op.results or (None,)
            return step()

        return root

    def _further_root(self, index: int, earlier: list[Pattern], then: Step) -> Step:
        """Look for another root among the users of what it shares with the match so far."""
        pattern, root = self.rule.patterns[index], self._root(index, then)
        known = {key for each in earlier for key in keys_of(each)}
        shared = [anchor for anchor in anchors(pattern) if anchor in known]
        levels, names = depth(pattern), root_names(pattern)
        takes_all = None in names
        bound, ops, reason = self.bound, self.ops, f"no other op matches {shortened(pattern)}"

        def step() -> bool:
            for anchor in shared:
                found = bound.get(anchor) if type(anchor) is str else ops.get(anchor)
                if type(found) is Value:
                    found = found.owner
                elif type(found) is not Op:
                    continue
                for op in _near(found, levels) if levels > 1 else [*found._succ]:
                    if type(op) is not Op or not (op.name in names or takes_all):
                        continue
                    if op not in ops.values() and root(op):
                        return True
                break
            return self.explain is not None and self.miss(pattern, reason)

        return step

    # One step for each kind of pattern

    def compile(
        self, pattern: Pattern, at: Cursor, i: int, kind: Kind, then: Step, is_root: bool = False
    ) -> Step:
        if pattern.readers is not None:
            then = readers_step(self, pattern, pattern.readers, at, i, then)
        if isinstance(pattern, Const):
            return self._constrained(
                pattern, at, i, constant_step(self, pattern, at, i, kind, then)
            )
        if pattern.name is not None:
            then = self._binding(pattern, at, i, kind, then)
        if isinstance(pattern, OpPattern):
            step = self._op(pattern, at, i, then, is_root)
        elif isinstance(pattern, OneOf):
            step = self._one_of(pattern, at, i, kind, then, is_root)
        elif isinstance(pattern, Members):
            step = members_step(self, pattern, at, i, then)
        elif isinstance(pattern, Each):
            step = each_step(self, pattern, at, i, then)
        elif isinstance(pattern, Chain):
            step = chain_step(self, pattern, at, i, then)
        elif isinstance(pattern, Var) and (pattern.optional or pattern.name is not None):
            step = then
        else:
            step = self._presence(pattern, at, i, then)
        return self._constrained(pattern, at, i, step)

    def _one_of(
        self, pattern: OneOf, at: Cursor, i: int, kind: Kind, then: Step, is_root: bool
    ) -> Step:
        """At a root, only the alternatives for the op's name are compiled and tried."""

        @functools.cache
        def steps_for(name: str | None) -> list[Step]:
            return [
                self.compile(each, at, i, kind, then, is_root)
                for each in pattern.alternatives
                if name is None or can_start_at(each, name)
            ]

        goes_by_name = is_root and self.explain is None

        def step() -> bool:
            for alternative in steps_for(at.user.name if goes_by_name else None):
                if alternative():
                    return True
            return False

        return step

    def _binding(self, pattern: Pattern, at: Cursor, i: int, kind: Kind, then: Step) -> Step:
        bound, name, is_list = self.bound, str(pattern.name), kind is Kind.TENSORS
        required = isinstance(pattern, Var) and not pattern.optional

        def step() -> bool:
            value = at.values[i]
            if value is None and required:
                return self.miss(pattern, f"the operand for {name} is absent")
            if is_list and value is not None:
                return self._bind_members(pattern, value, then)
            if name in bound:
                return then() if bound[name] is value else self.bind(pattern, name, value, then)
            bound[name] = value  # `_bind`, spelled out for the most common step of all
            if then():
                return True
            del bound[name]
            return False

        return step

    def _bind_members(self, pattern: Pattern, packed: Value, then: Step) -> bool:
        op = packed.op
        if op is None or op.name != COMBINE:
            return self.miss(pattern, "the list {value} does not come from a combine", packed)
        return self.holding([op], lambda: self.bind(pattern, str(pattern.name), op.operands, then))

    def _presence(self, pattern: Pattern, at: Cursor, i: int, then: Step) -> Step:
        absent = isinstance(pattern, Absent)
        reason = "the operand {value} is there, but must be absent" if absent else "it is absent"
        return lambda: (
            then() if (at.values[i] is None) == absent else self.miss(pattern, reason, at.values[i])
        )

    def _constrained(self, pattern: Pattern, at: Cursor, i: int, then: Step) -> Step:
        if not pattern.constraints:
            return then
        index = pattern.index if isinstance(pattern, OpPattern) else 0

        def step() -> bool:
            is_root = at.values is at.user.results and index < len(at.values)
            value = at.values[index if is_root else i]
            if value is None and not at.user.results and isinstance(pattern, OpPattern):
                return self.miss(pattern, "the op has no result to test")
            for wanted, holds, _ in pattern.constraints:
                if value is not None and not holds(value):
                    if self.explain is None:
                        return False
                    if not is_root and _is_of_another_op(value, pattern):
                        return then()  # it fails too, and gives the nearer reason
                    found = f"{value.type} with {value.use_count} uses"
                    return self.miss(
                        pattern, f"{{value}} is {found}, and must have {wanted}", value
                    )
            return then()

        return step

    def _inside(self, pattern: OpPattern, cursor: Cursor, then: Step) -> Step:
        """Compile the operands and attributes. Ops go first: they reject most, and cost least."""
        definition = pattern.definition
        if pattern.op_name is not None:
            rest, name = then, pattern.op_name
            then = lambda: self.bind(pattern, name, cursor.user, rest)  # noqa: E731
        for test in pattern.tests:
            then = self._tested(pattern, test, cursor, then)
        operands = sorted(pattern.operands, key=lambda operand: depth(operand[1]) == 0)
        for name_, attribute in reversed(pattern.attributes):
            assert definition is not None
            default = definition.attributes[name_].default
            then = attribute_step(self, name_, default, attribute, cursor, then)
        for i, operand in reversed(operands):
            kind = definition.operand_at(i).kind if definition else Kind.TENSOR
            then = self.compile(operand, cursor, i, kind, then)
        return then

    def _tested(self, pattern: Pattern, test: Callable[[Op], Any], at: Cursor, then: Step) -> Step:
        reason = f"the op is not what {getattr(test, '__name__', 'its test')} asks"
        return lambda: then() if test(at.user) else self.miss(pattern, reason)

    def _op(self, pattern: OpPattern, at: Cursor, i: int, then: Step, is_root: bool) -> Step:
        cursor, ops, key = Cursor(), self.ops, pattern.identity
        inside, names, index = self._inside(pattern, cursor, then), pattern.op_names, pattern.index
        definition = pattern.definition
        own_name = definition and definition.name
        is_quick = self.explain is None and bool(names)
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
                return not is_quick and self.miss(pattern, f"{op.name} is not {pattern.title}")
            if key in ops:
                return then() if ops[key] is op else self.miss(pattern, "two ops are not the same")
            values = op.operands
            if len(values) < needed:
                return self.miss(pattern, f"{pattern.title} has too few operands")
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
            self.miss(pattern, f"{{value}} comes from no op, not from {pattern.title}", value)
            return None
        packed = op.operands[0] if op.name == UNPACK and UNPACK not in pattern.op_names else None
        if packed is not None and packed.op is not None and pattern.op_names:
            op = packed.op
        if pattern.op_names and op.name not in pattern.op_names:
            source = shortened(op.short_name)
            self.miss(pattern, f"{{value}} comes from {source}, not from {pattern.title}", value)
        elif value.index != pattern.index:
            self.miss(pattern, f"{{value}} is result {value.index}, not {pattern.index}", value)
        else:
            return op
        return None


def _near(node: Op | Block, levels: int) -> list[Op]:
    """The users of a node's values, their users and so on, the nearest first."""
    found = level = [user for user in node._succ if type(user) is Op]
    while (levels := levels - 1) > 0:
        level = list({user: None for op in level for user in op._succ if type(user) is Op})
        found = found + level
    return found


def _is_of_another_op(value: Value, pattern: Pattern) -> bool:
    if not isinstance(pattern, OpPattern) or not pattern.op_names:
        return False
    return value.op is None or value.op.name not in (*pattern.op_names, UNPACK)
