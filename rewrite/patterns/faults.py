"""Faults of a runtime: patterns that it gets wrong, and that no rewrite may therefore create."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from rewrite.analysis import Memory
from rewrite.analysis.traversal import receivers
from rewrite.ir import WHILE, YIELD, Block, Op, Program, full_name
from rewrite.patterns.matcher import Matcher
from rewrite.patterns.pattern import OneOf, OpPattern, Pattern, depth
from rewrite.patterns.rule import Rule, root_names

_Test = Callable[[Op], object]


class Remedy(Rule):
    """The rule that removes a fault. It alone may trade that for another."""


class Fault:
    """A pattern that some runtime gets wrong; `effect` says what happens there.

    `remedy` is written as a rule's function is, and gives the same results without the pattern.
    If a test in the pattern follows operands further than the pattern is deep, `reach` says through
    how many ops in all. `example` is a program in the text form that has the fault.
    Without `warns`, `pirw check` keeps quiet about it, as it should if most programs have it.
    A rewrite may add a `transient` fault, which a later one removes; what is left is mended last.
    `fatal` says whether a program surely fails in the same way. Such an input may get more.
    `needs` only saves time: a program can have the fault only with one of these ops, or only if
    this function of it, and of the names of its ops, is true.
    """

    def __init__(
        self,
        name: str,
        pattern: Pattern,
        effect: str,
        remedy: Callable[..., Any] | None = None,
        *,
        reach: int = 0,
        needs: Collection[str] | Callable[[Program, set[str]], bool] = (),
        warns: bool = True,
        transient: bool = False,
        fatal: Callable[[Program], bool] | None = None,
        example: str | Sequence[str] = (),
    ) -> None:
        self.name, self.effect, self.warns, self.transient = name, effect, warns, transient
        self.fatal, self._needs = fatal, needs
        self.examples = (example,) if isinstance(example, str) else tuple(example)
        self.remedy = None if remedy is None else Remedy([pattern], remedy, self.examples)
        self.reach = max(reach, depth(pattern))
        self.looks_upstream = reach > 0
        self.roots = frozenset(root_names(pattern))
        # Most ops fail the root's tests, at a fraction of the matcher's cost, so those run first.
        tests, self._pattern = _split_off_tests(pattern)
        steps = tests if tests and _asks_only_for_name(self._pattern) else (*tests, self._matches)
        self.is_at_root: _Test = functools.reduce(_both, steps)
        """`is_at`, for an op whose name is known to be among `roots`."""

    def may_be_in(self, program: Program, names: set[str]) -> bool:
        """Whether a program with ops of these names can have this fault at all."""
        if not self._has_root_among(names):
            return False
        if callable(self._needs):
            return self._needs(program, names)
        return not self._needs or any(full_name(name) in names for name in self._needs)

    def is_at(self, op: Op) -> bool:
        """Whether the pattern matches with this op as its root."""
        return (op.name in self.roots or None in self.roots) and bool(self.is_at_root(op))

    def ends_runs_of(self, program: Program) -> bool:
        """Whether the fault is `fatal`, and one more would make no difference to the program."""
        return bool(
            self.fatal and self.may_be_in(program, program.op_names) and self.fatal(program)
        )

    def find(self, program: Program) -> list[Op]:
        """The root of each match. The types must be settled."""
        if not self._has_root_among(program.op_names):
            return []
        return [op for op in program.walk() if self.is_at(op)]

    def _has_root_among(self, names: Collection[str]) -> bool:
        return None in self.roots or not self.roots.isdisjoint(names)

    def _matches(self, op: Op) -> bool:
        matcher, attempt = self._compiled
        try:
            return attempt(op)
        finally:
            matcher.bound.clear()
            matcher.ops.clear()

    @functools.cached_property
    def _compiled(self) -> tuple[Matcher, Callable[[Op], bool]]:
        matcher = Matcher(Rule([self._pattern], lambda b: None, ()), lambda: True)
        return matcher, matcher.entry(0)

    def __repr__(self) -> str:
        return f"<Fault {self.name}>"


def _split_off_tests(pattern: Pattern) -> tuple[Sequence[_Test], Pattern]:
    """The tests that any root must pass, and the pattern without them."""
    if isinstance(pattern, OpPattern):
        return pattern.tests, dataclasses.replace(pattern, tests=())
    if isinstance(pattern, OneOf):
        tests, rests = zip(*map(_split_off_tests, pattern.alternatives), strict=True)
        if len(set(tests)) == 1:
            return tests[0], dataclasses.replace(pattern, alternatives=rests)
    return (), pattern


def _asks_only_for_name(pattern: Pattern) -> bool:
    if not isinstance(pattern, OpPattern) or pattern.definition is not None:
        return False
    return not (pattern.children or pattern.constraints or pattern.readers)


def _both(first: _Test, second: _Test) -> _Test:
    return lambda op: first(op) and second(op)


def fault(name: str, pattern: Pattern, effect: str, **options: Any) -> Callable[[Any], Fault]:
    """Make a `Fault` whose remedy is the decorated function. The options are those of `Fault`."""
    return lambda remedy: Fault(name, pattern, effect, remedy, **options)


class FaultGuard:
    """Knows where a program has these faults, and so whether an edit has added one."""

    def __init__(self, program: Program, faults: Sequence[Fault]) -> None:
        self._program, self._all = program, faults
        self._known: dict[Op, list[Fault]] = {}
        self._revision = -1

    def faults(self) -> dict[Op, list[Fault]]:
        """The faults that the program has now, by root. Call it before a pass's first edit."""
        self._memory = Memory.of(self._program)
        if self._revision != self._program.revision:
            self._choose_faults()
            rooted_at = self._rooted_at
            roots = [op for op in self._program.walk() if op.name in rooted_at] if rooted_at else ()
            self._known, self._revision = self._faults_at(roots), self._program.revision
        return self._known

    def admit(
        self, touched: Iterable[Op], erased: Iterable[Op], near: dict[Any, Any], by: Rule
    ) -> Fault | None:
        """Return a fault of which an edit left more; with None, the edit stands.

        `touched` are the ops that are new or edited. The keys of `near` are the owners of the
        values that lost a use; it gains all other ops at which a match may have changed.
        """
        program, known, memory = self._program, self._known, self._memory
        if len(program.op_names) > self._name_count or memory.has_writers > self._had_writers:
            self._choose_faults()
        for op in touched:
            near[op] = None
            near |= op._pred
        now = self._faults_at(near)
        if self._reach > 1 or memory.has_regions:
            for op, distance in self._downstream([*touched, *erased]).items():
                if op not in near:
                    near[op] = None
                    if faults := self._faults_downstream(op, distance):
                        now[op] = faults
        if known or now:
            stale = known.keys() & (*near, *erased)
            has_more = not (now.items() <= known.items() or isinstance(by, Remedy))
            if has_more and (added := self._added(now, stale)):
                return added
            for op in stale:
                del known[op]
            known |= now
        self._revision = program.revision
        return None

    def _added(self, now: dict[Op, list[Fault]], stale: Iterable[Op]) -> Fault | None:
        added = Counter(each for faults in now.values() for each in faults)
        added -= Counter(each for op in stale for each in self._known[op])
        for each in added:
            if not each.transient:
                return each
        return None

    def _choose_faults(self) -> None:
        """Index by root the faults that the program can have, given its kinds of ops."""
        names = self._program.op_names
        self._name_count, self._had_writers = len(names), self._memory.has_writers
        faults = [each for each in self._all if each.may_be_in(self._program, names)]
        self._reach = max((each.reach for each in faults), default=0)
        self._rooted_at: dict[str, list[Fault]] = {}
        for each in faults:
            for name in names if None in each.roots else names & each.roots:
                self._rooted_at.setdefault(name, []).append(each)

    def _faults_at(self, nodes: Iterable[Op | Block]) -> dict[Op, list[Fault]]:
        found: dict[Op, list[Fault]] = {}
        rooted_at = self._rooted_at
        for op in nodes:
            if type(op) is Op and op.name in rooted_at and op.program is not None:
                for each in rooted_at[op.name]:
                    if each.is_at_root(op):
                        found.setdefault(op, []).append(each)
        return found

    def _faults_downstream(self, op: Op, distance: int) -> list[Fault]:
        """A fault that cannot see an edit so many ops upstream is as it was."""
        found = []
        for each in self._rooted_at.get(op.name, ()) if op.program is not None else ():
            sees = distance <= each.reach or each.looks_upstream
            if each.is_at_root(op) if sees else each in self._known.get(op, ()):
                found.append(each)
        return found

    def _downstream(self, touched: Sequence[Op]) -> dict[Op, int]:
        """The users within reach of these ops, with their distances, and the ops around them."""
        found = dict.fromkeys(touched, 0)
        queue = list(found)
        for op in queue:
            if (distance := found[op] + 1) >= self._reach:
                break
            values = op.results
            if op.name in (WHILE, YIELD):
                values = tuple(y for i in range(len(op.operands)) for y in receivers(op, i))
            for value in values:
                for user in value.users:
                    if user not in found:
                        found[user] = distance
                        queue.append(user)
        # The fault of a loop or a branch may lie in what its blocks read and yield.
        nested = (op for op in queue if op.block.owner is not None)
        return found | {owner: 0 for op in nested for owner in op.ancestors()}
