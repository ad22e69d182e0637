"""Applying rules until none matches.

The contract: a rule's edits are journalled, and kept only if it accepts and the guards agree. Ops
that a rewrite leaves without a use are erased. The work is bounded, and follows the changes.
"""

import dis
import functools
import inspect
import traceback
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from rewrite.analysis import Memory, Obstacle, Verdict, can_erase
from rewrite.builder import Builder
from rewrite.errors import PirwError, RefusedError, RuleError
from rewrite.formats.text import format_op
from rewrite.ir import Block, Names, Op, Program, Value
from rewrite.ir.program import Edit
from rewrite.patterns import guard
from rewrite.patterns.faults import FaultGuard
from rewrite.patterns.matcher import Matcher
from rewrite.patterns.observer import Miss, Observer
from rewrite.patterns.outcome import BrokenContract, Replacement, judge
from rewrite.patterns.pattern import Pattern
from rewrite.patterns.rule import Rule, needed_producers, root_names, union_or_any
from rewrite.patterns.worklist import Worklist

_REWRITES_PER_OP = 10
_SPARE_REWRITES = 1000
_WATCHED_REWRITES = 100  # the last of the budget: the rules that make them are named
_WHOLE_MATCH = 1000  # the progress of a miss that came after the pattern had matched

_Attempt = tuple[Matcher, Callable[[Op], bool]]


@dataclass
class RuleCount:
    rewrites: int = 0
    refusals: int = 0
    seconds: float = 0.0  # from the end of each match on: in the rule, its guards and its edits


def apply_rules(
    program: Program,
    rules: Sequence[Rule],
    options: Mapping[str, Any] | None = None,
    observers: Sequence[Observer] = (),
    faults: FaultGuard | None = None,
    backward: bool = False,
) -> dict[str, RuleCount]:
    """Rewrite until no rule matches; an earlier rule is tried first. The types must be settled."""
    outer_builder, outer_journal = program.builder, program.journal
    try:
        return _Driver(program, rules, options or {}, observers, faults, backward).run()
    finally:
        program.builder, program.journal = outer_builder, outer_journal


class _Driver:
    def __init__(
        self,
        program: Program,
        rules: Sequence[Rule],
        options: Mapping[str, Any],
        observers: Sequence[Observer],
        faults: FaultGuard | None,
        backward: bool,
    ) -> None:
        self.program, self.rules, self.options, self.observers = program, rules, options, observers
        self.faults = self.unready_guard = faults
        self.memory = Memory.of(program)
        self.builder = Builder(program)
        self.worklist = Worklist(rules, program.walk()[:: -1 if backward else 1])
        self.counts = {rule.name: RuleCount() for rule in rules}
        self.budget = _REWRITES_PER_OP * program.op_count + _SPARE_REWRITES
        self.last_rewrites: Counter[Rule] = Counter()
        self.outer_journal = program.journal
        self.journal: list[Edit] = [] if program.journal is None else program.journal
        self.nearest: Miss | None = None
        self.starts = [(r, i, root_names(p)) for r in rules for i, p in enumerate(r.patterns)]
        self.compiled: dict[tuple[Rule, int], _Attempt] = {}

    def run(self) -> dict[str, RuleCount]:
        attempts_for = functools.cache(self._attempts_for)
        for op in self.worklist:
            producers, attempts = attempts_for(op.name)
            if producers is not None:  # most ops are turned away here, for all rules at once
                for source in op._pred:
                    if type(source) is Op and source.name in producers:
                        break
                else:
                    continue
            for matcher, attempt in attempts:
                try:
                    if attempt(op):
                        matcher.bound.clear()
                        matcher.ops.clear()
                        break
                except (RuleError, RefusedError, MemoryError):
                    raise
                except Exception as error:
                    raise self._fault(matcher.rule, op, error) from error
        return self.counts

    # Compiling, on first use

    def _attempts_for(self, name: str) -> tuple[frozenset[str] | None, list[_Attempt]]:
        """The matches to try on ops of this name, after the producers of which they need one."""
        keys = [(rule, i) for rule, i, names in self.starts if name in names or None in names]
        for key in keys:
            if key not in self.compiled:
                self.compiled[key] = self._compile(*key)
        producers = union_or_any([needed_producers(rule.patterns[i], name) for rule, i in keys])
        is_explained = any(each.explains(rule) for each in self.observers for rule, _ in keys)
        return None if is_explained else producers, [self.compiled[key] for key in keys]

    def _compile(self, rule: Rule, first: int) -> _Attempt:
        chosen = {name: value for name, value in self.options.items() if name in rule.options}
        function = functools.partial(rule.function, **chosen) if chosen else rule.function
        count = self.counts[rule.name]
        listeners = [observer for observer in self.observers if observer.explains(rule)]

        def finish() -> bool:
            start = perf_counter()
            verdict = self._rewrite(matcher, function)
            count.seconds += perf_counter() - start
            if verdict is True:
                count.rewrites += 1
                return True
            count.refusals += 1
            if listeners:
                explain(None, verdict)
            return False

        def explain(pattern: Pattern | None, reason: Obstacle) -> None:
            matched = tuple(matcher.ops.values())
            progress = len(matched) + len(matcher.bound) + (pattern is None) * _WHOLE_MATCH
            if self.nearest is None or progress > self.nearest.progress:
                self.nearest = Miss(rule, matcher.roots[first], matched, pattern, reason, progress)

        def explained(op: Op) -> bool:
            self.nearest = None
            accepted = attempt(op)
            for listener in listeners:
                if not accepted and self.nearest is not None:
                    listener.missed(self.nearest)
            return accepted

        matcher = Matcher(rule, finish, explain if listeners else None)
        attempt = matcher.entry(first)
        return matcher, explained if listeners else attempt

    # One rewrite

    def _rewrite(self, matcher: Matcher, function: Callable[..., Any]) -> Verdict:
        rule, roots, builder, program = matcher.rule, matcher.roots, self.builder, self.program
        memory, journal, bound = self.memory, self.journal, matcher.bound
        last = root = roots[0]
        for each in roots:
            if each is not last:
                if each.block is not root.block:
                    return Obstacle("the roots are in different blocks")
                last = each if last.comes_before(each) else last
            for value in each.results:
                if not (value.trusted or each.regions):
                    return Obstacle("the type of {value} cannot be confirmed", each, value)
        if memory.has_loops or memory.has_writers:
            verdict = guard.can_match(matcher.ops.values(), roots, last, memory)
            if verdict is not True:
                return verdict
        if self.observers:
            for observer in self.observers:
                observer.before_rewrite(rule, list(dict.fromkeys([root, *matcher.ops.values()])))
        if self.unready_guard is not None:  # a pass that matches nothing is spared the search
            self.unready_guard.faults()
            self.unready_guard = None

        builder.insertion_point, builder.source, builder.origin = last, root, rule.name
        builder.declined = None
        program.builder, program.journal = builder, journal
        mark = len(journal)
        bound["root"] = root
        try:
            outcome = function(builder, *map(bound.get, rule.parameters))
            program.latest_comparison = None
            judged: Replacement | Obstacle = ((), ())
            if outcome is None or outcome is False:
                judged = _reason_for(builder.declined, has_edited=len(journal) > mark)
            elif builder.declined is not None:
                raise BrokenContract("called b.decline, but went on; write `return b.decline(...)`")
            else:
                changed, released, erased = self._read_journal(mark)
                if outcome is not True:
                    judged = judge(rule, outcome, roots, last, changed, memory)
                    if memory.has_writers and not isinstance(judged, Obstacle):
                        pairs, matched = judged[0], matcher.ops.values()
                        verdict = guard.can_read_unmatched(journal[mark:], pairs, matched, last)
                        judged = judged if verdict is True else verdict
                elif len(journal) == mark:
                    raise BrokenContract("returned True, but changed nothing")
        except BaseException:
            program.undo(mark)
            raise
        if isinstance(judged, Obstacle):
            program.undo(mark)
            return judged
        return self._commit(rule, judged, changed, released, erased, mark)

    def _read_journal(self, mark: int) -> tuple[list[Op], list[Value | None], list[Op]]:
        """The ops that a rule made or edited, the values that may have lost a use, the ops gone."""
        changed: list[Op] = []
        released: list[Value | None] = []
        erased: list[Op] = []
        for node, operands, _, _ in self.journal[mark:]:
            if type(node) is Op and node.program is not None:
                changed.append(node)
            else:
                op = node if type(node) is Op else node.owner  # type: ignore[union-attr]
                if op is not None and op.program is None:
                    erased += op.walk() if op is node else ()
                    op = op.block.owner
                if op is not None and op.program is not None:
                    changed.append(op)
            released += operands
        return changed, released, erased

    def _commit(
        self,
        rule: Rule,
        replacement: Replacement,
        changed: list[Op],
        released: list[Value | None],
        erased: list[Op],
        mark: int,
    ) -> Verdict:
        program, (pairs, leaving) = self.program, replacement
        affected: dict[Op, None] = {}
        for old, new in pairs:
            readers = old.users
            program.replace_uses(old, new, readers)
            for reader in readers:
                affected[reader] = None
        for op in leaving:
            self._erase(op, released, erased)
        for op in changed[::-1]:  # last on the worklist, so first off it
            affected[op] = None
            for result in op.results:
                if not result.use_count:
                    released.append(result)
        sources = self._sweep(released, erased, affected)
        # Faults depend on uses, so they can be judged only now.
        if self.faults and (added := self.faults.admit(affected, erased, sources, rule)):
            program.undo(mark)
            return Obstacle(f"the target avoids the fault {added.name}: {added.effect}")
        for op in erased if self.memory.has_regions else ():
            if (owner := op.block.owner) is not None and owner.program is not None:
                self.worklist.note_owner(owner)
        if self.outer_journal is None:
            self.journal.clear()
            for op in erased:
                op._weight = None  # as `erase` does when there is no journal
        self.worklist.note(affected)
        if self.observers:
            alive = [op for op in dict.fromkeys(changed) if op.program is not None]
            for observer in self.observers:
                observer.after_rewrite(rule, alive, [new for _, new in pairs])
        self.budget -= 1
        if self.budget < _WATCHED_REWRITES:
            self._watch_budget(rule)
        return True

    def _sweep(
        self, released: list[Value | None], erased: list[Op], affected: dict[Op, None]
    ) -> dict[Op | Block, None]:
        """Erase what has lost its last use, and add to `affected` what may now match.

        Return the owners of the other values, which still have several uses.
        """
        sources: dict[Op | Block, None] = {}
        while released:
            value = released.pop()
            if value is None or (producer := value.owner).program is None:
                continue
            if value.use_count > 1:
                sources[producer] = None
            elif value.use_count:  # its one user may match now
                for user in producer._succ:
                    if type(user) is Op:
                        affected[user] = None
            elif isinstance(producer, Block):
                if producer.owner is not None:
                    affected[producer.owner] = None
            elif can_erase(producer) is True:
                self._erase(producer, released, erased)
            else:
                affected[producer] = None
        return sources

    def _erase(self, op: Op, released: list[Value | None], erased: list[Op]) -> None:
        released += op.operands
        if op.regions:
            released += op.captures()
            erased += op.walk()
        else:
            erased.append(op)
        self.program.erase(op)

    # When it goes wrong

    def _watch_budget(self, rule: Rule) -> None:
        self.last_rewrites[rule] += 1
        if self.budget <= 0:
            named = " and ".join(f"{r.name} ({r.location})" for r in self.last_rewrites)
            what = "undo each other" if len(self.last_rewrites) > 1 else "matches its own result"
            total = sum(count.rewrites for count in self.counts.values()) + 1
            raise RuleError(f"no end after {total} rewrites: {named} {what}")

    def _fault(self, rule: Rule, op: Op, error: Exception) -> RuleError:
        is_ours = isinstance(error, BrokenContract)
        what = str(error) if is_ours else describe_exception(error, rule.function)
        for name in _patterns_read_by(rule.function):
            what += f"\n  {name} is the pattern here; to get what it matched, make it a parameter"
        if op.program is not None:
            names = Names(self.program)
            what += f"\n  at op {names.number(op)}   {format_op(op, names)}"
        return RuleError(f"rule {rule.name} ({rule.location}) {what}")


def _reason_for(declined: Obstacle | None, has_edited: bool) -> Obstacle:
    if declined is not None:
        return declined
    if has_edited:
        return Obstacle("the rule made ops and returned none; is a `return` missing?")
    return Obstacle("the rule declined")


def _patterns_read_by(function: Callable[..., Any]) -> list[str]:
    """The globals of a function that are patterns, and so are most likely missing parameters."""
    if not inspect.isfunction(function):
        return []
    loads = (i.argval for i in dis.get_instructions(function) if i.opname == "LOAD_GLOBAL")
    return [
        name for name in dict.fromkeys(loads) if isinstance(function.__globals__.get(name), Pattern)
    ]


def describe_exception(error: BaseException, function: Callable[..., Any]) -> str:
    """Say what was raised, and from which line of the function's own file."""
    file = getattr(getattr(function, "__code__", None), "co_filename", None)
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    text = error.message if isinstance(error, PirwError) else str(error)
    return f"raised {type(error).__name__}{f' in line {lines[-1]}' if lines else ''}: {text}"
