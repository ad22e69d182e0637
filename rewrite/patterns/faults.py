"""Faults of a runtime: patterns that it gets wrong, and that no rewrite may therefore create."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from rewrite.ir import Op, Program, full_name
from rewrite.patterns.matcher import Matcher
from rewrite.patterns.pattern import OpPattern, Pattern, depth
from rewrite.patterns.rule import Rule, root_names


class Remedy(Rule):
    """The rule that removes a fault. It alone may trade that for another."""


class Fault:
    """A pattern that some runtime gets wrong; `effect` says what happens there.

    `remedy` is written as a rule's function is, and gives the same results without the pattern.
    If a test in the pattern follows operands further than the pattern is deep, `reach` says through
    how many ops in all. `example` is a program in the text form that has the fault.
    Without `warns`, `pirw check` keeps quiet about it, as it should if most programs have it.
    A rewrite may add a `transient` fault, which a later one removes; what is left is mended last.
    One `fatal` fault ends a run, so a program that has one may get more.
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
        fatal: bool = False,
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
        self._tests: Sequence[Callable[[Op], bool]] = ()
        self._pattern = pattern
        if isinstance(pattern, OpPattern):
            self._tests, self._pattern = pattern.tests, dataclasses.replace(pattern, tests=())

    def may_be_in(self, program: Program, names: set[str]) -> bool:
        """Whether a program with ops of these names can have this fault at all."""
        if not self._has_root_among(names):
            return False
        if callable(self._needs):
            return self._needs(program, names)
        return not self._needs or any(full_name(name) in names for name in self._needs)

    def is_at(self, op: Op) -> bool:
        """Whether the pattern matches with this op as its root."""
        if op.name not in self.roots and None not in self.roots:
            return False
        for test in self._tests:
            if not test(op):
                return False
        matcher, attempt = self._compiled
        try:
            return attempt(op)
        finally:
            matcher.bound.clear()
            matcher.ops.clear()

    def find(self, program: Program) -> list[Op]:
        """The root of each match. The types must be settled."""
        if not self._has_root_among(program.op_names):
            return []
        return [op for op in program.walk() if self.is_at(op)]

    def _has_root_among(self, names: Collection[str]) -> bool:
        return None in self.roots or not self.roots.isdisjoint(names)

    @functools.cached_property
    def _compiled(self) -> tuple[Matcher, Callable[[Op], bool]]:
        matcher = Matcher(Rule([self._pattern], lambda b: None, ()), lambda: True)
        return matcher, matcher.entry(0)

    def __repr__(self) -> str:
        return f"<Fault {self.name}>"


def fault(name: str, pattern: Pattern, effect: str, **options: Any) -> Callable[[Any], Fault]:
    """Make a `Fault` whose remedy is the decorated function. The options are those of `Fault`."""
    return lambda remedy: Fault(name, pattern, effect, remedy, **options)


class FaultGuard:
    """Knows where a program has these faults, and so whether an edit has added one."""

    def __init__(self, program: Program, faults: Sequence[Fault]) -> None:
        self._program, self._all = program, faults
        self._names: set[str] = set()  # of the ops that the program has, or has had
        self._known: dict[Op, list[Fault]] = {}
        self._revision = -1
        self._choose_faults()

    def _choose_faults(self) -> None:
        faults = [each for each in self._all if each.may_be_in(self._program, self._names)]
        self._reach = max((each.reach for each in faults), default=0)
        self._rooted_at = functools.cache(
            lambda name: [each for each in faults if not each.roots.isdisjoint((name, None))]
        )

    def faults(self) -> dict[Op, list[Fault]]:
        """The faults that the program has now, by root. Call it before each edit to be judged."""
        if self._revision != self._program.revision:
            self._names |= self._program.op_names
            self._choose_faults()
            roots = set(filter(self._rooted_at, self._names))
            self._known = self._faults_at(
                {op: 0 for op in self._program.walk() if op.name in roots}
            )
            self._revision = self._program.revision
        return self._known

    def admit(self, touched: Sequence[Op], by: Rule) -> Fault | None:
        """Return a fault of which an edit of these ops left more; with None, the edit stands."""
        is_nested = False
        near = {}  # the ops whose match may have changed, and how far downstream of the edit
        for op in touched:
            if op.regions or op.name not in self._names:
                self._names.update(each.name for each in op.walk())
                self._choose_faults()
            if op.block.owner is not None:
                is_nested = True
            near[op] = 0
            for value in op.operands:
                if value is not None and type(value.owner) is Op:
                    near[value.owner] = 0
        if self._reach > 1 or is_nested:
            near = self._downstream(touched) | near
        now, known = self._faults_at(near), self._known
        if now and not (now.items() <= known.items() or isinstance(by, Remedy)):
            added = Counter(each for faults in now.values() for each in faults)
            added -= Counter(each for op in near for each in known.get(op, ()))
            for each in added:
                is_lost = each.fatal and any(each in faults for faults in known.values())
                if not (each.transient or is_lost):
                    return each
        if known or now:
            for op in near:
                if op in known:
                    del known[op]
            known |= now
        self._revision = self._program.revision
        return None

    def _faults_at(self, distances: Mapping[Op, int]) -> dict[Op, list[Fault]]:
        """A fault that cannot see an edit so many ops upstream is as it was."""
        found: dict[Op, list[Fault]] = {}
        for op in distances:
            if op.program is not None and (rooted := self._rooted_at(op.name)):
                for each in rooted:
                    sees = distances[op] <= each.reach or each.looks_upstream
                    if each.is_at(op) if sees else each in self._known.get(op, ()):
                        found.setdefault(op, []).append(each)
        return found

    def _downstream(self, touched: Sequence[Op]) -> dict[Op, int]:
        """The users within reach of these ops, with their distances, and the ops around them."""
        found = dict.fromkeys(touched, 0)
        queue = list(found)
        for op in queue:
            if (distance := found[op] + 1) >= self._reach:
                break
            for value in op.results:
                for user in value.users:
                    if user not in found:
                        found[user] = distance
                        queue.append(user)
        # The fault of a loop or a branch may lie in what its blocks read and yield.
        nested = (op for op in queue if op.block.owner is not None)
        return found | {owner: 0 for op in nested for owner in op.ancestors()}
