"""Applying rules until none matches.

The contract: a rule's edits are journalled, and kept only if it accepts and the guards agree. Ops
that a rewrite leaves without a use are erased. The work is bounded, and follows the changes.
"""

import functools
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
from rewrite.ir import Block, Names, Op, Program, Value, compatible, is_visible
from rewrite.ir.program import Edit
from rewrite.patterns import guard
from rewrite.patterns.matcher import Matcher
from rewrite.patterns.observer import Miss, Observer
from rewrite.patterns.pattern import Pattern
from rewrite.patterns.rule import Rule, root_names
from rewrite.patterns.worklist import Worklist

_REWRITES_PER_OP = 10
_SPARE_REWRITES = 1000
_WHOLE_MATCH = 1000  # the progress of a miss that came after the pattern had matched


@dataclass
class RuleCount:
    rewrites: int = 0
    seconds: float = 0.0  # from the end of each match on: in the rule, its guards and its edits


class _Fault(Exception):
    """A rule broke the contract."""


def apply_rules(
    program: Program,
    rules: Sequence[Rule],
    options: Mapping[str, Any] | None = None,
    observers: Sequence[Observer] = (),
) -> dict[str, RuleCount]:
    """Rewrite until no rule matches; an earlier rule is tried first. The types must be settled."""
    outer_builder, outer_journal = program.builder, program.journal
    try:
        return _Driver(program, rules, options or {}, observers).run()
    finally:
        program.builder, program.journal = outer_builder, outer_journal


class _Driver:
    def __init__(
        self,
        program: Program,
        rules: Sequence[Rule],
        options: Mapping[str, Any],
        observers: Sequence[Observer],
    ) -> None:
        self.program, self.rules, self.options, self.observers = program, rules, options, observers
        self.memory = Memory.of(program)
        self.builder = Builder(program)
        self.worklist = Worklist(rules, program.walk())
        self.counts = {rule.name: RuleCount() for rule in rules}
        self.budget = _REWRITES_PER_OP * program.op_count + _SPARE_REWRITES
        self.last_rewrites: Counter[Rule] = Counter()
        self.outer_journal = program.journal
        self.journal: list[Edit] = [] if program.journal is None else program.journal
        self.nearest: Miss | None = None
        self.compiled: dict[tuple[Rule, int], tuple[Matcher, Callable[[Op], bool]]] = {}

    def run(self) -> dict[str, RuleCount]:
        attempts_for = functools.cache(self._attempts_for)
        for op in self.worklist:
            for matcher, attempt in attempts_for(op.name):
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

    def _attempts_for(self, name: str) -> list[tuple[Matcher, Callable[[Op], bool]]]:
        keys = [
            (rule, first)
            for rule in self.rules
            for first, pattern in enumerate(rule.patterns)
            if not {name, None}.isdisjoint(root_names(pattern))
        ]
        for key in keys:
            if key not in self.compiled:
                self.compiled[key] = self._compile(*key)
        return [self.compiled[key] for key in keys]

    def _compile(self, rule: Rule, first: int) -> tuple[Matcher, Callable[[Op], bool]]:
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
        last = root = roots[0]
        if len(roots) > 1:
            if any(other.block is not root.block for other in roots):
                return Obstacle("the roots are in different blocks")
            last = max(roots, key=Op.position)
        for each in roots:
            for value in each.results:
                if not (value.trusted or each.regions):
                    return Obstacle("the type of {value} cannot be confirmed", each, value)
        if self.memory.has_writers or self.memory.has_loops:
            verdict = guard.can_match(matcher.ops.values(), roots, last, self.memory)
            if verdict is not True:
                return verdict
        for observer in self.observers:
            observer.before_rewrite(rule, list(dict.fromkeys([root, *matcher.ops.values()])))

        builder.where, builder.source, builder.origin = last, root, rule.name
        builder.declined = None
        program.builder, program.journal = builder, self.journal
        mark = len(self.journal)
        matcher.bound["root"] = root
        try:
            outcome = function(builder, *map(matcher.bound.get, rule.parameters))
            pairs = self._accept(outcome, roots, last, mark)
        except BaseException:
            program.undo(mark)
            raise
        if isinstance(pairs, Obstacle):
            program.undo(mark)
            return pairs
        self._commit(rule, () if outcome is True else roots, pairs, mark)
        return True

    def _accept(
        self, outcome: Any, roots: Sequence[Op], last: Op, mark: int
    ) -> list[tuple[Value, Value]] | Obstacle:
        """Pair each used result with its replacement, if that is sound and safe."""
        if outcome is None or outcome is False:
            return self.builder.declined or Obstacle("the rule declined")
        if outcome is True:
            if len(self.journal) == mark:
                raise _Fault("returned True, but changed nothing")
            return []
        new_ops = [e[0] for e in self.journal[mark:] if type(e[0]) is Op and e[0].program]
        pairs = _pair_up(outcome, roots)
        for op in new_ops:
            for value in op.operands:
                if value is not None and not is_visible(value, op):
                    raise _Fault(f"made a {op.short_name} that reads a value not yet defined")
        for _, new in pairs:
            if not is_visible(new, last):
                raise _Fault("returned a value that is not defined before the op that it replaces")
        memory, fresh = self.memory, set(new_ops)
        for root in roots:
            if not memory.is_plain(root) and not (
                verdict := guard.can_replace(root, fresh, memory)
            ):
                return verdict
            for result in root.results if len(root.results) > 1 or len(pairs) != len(roots) else ():
                if result.use_count and not any(result is old for old, _ in pairs):
                    return Obstacle("{value} is in use, and has no replacement", root, result)
        for old, new in pairs:
            assert old.op is not None
            is_new = new.owner in fresh and sum(new is other for _, other in pairs) == 1
            if not (verdict := guard.can_substitute(old, new, old.op, is_new, memory)):
                return verdict
        if len(roots) > 1 and not (verdict := guard.place_for_all(new_ops, roots, last)):
            return verdict
        return pairs

    def _commit(
        self, rule: Rule, replaced: Sequence[Op], pairs: list[tuple[Value, Value]], mark: int
    ) -> None:
        program, edits = self.program, self.journal[mark:]
        if self.outer_journal is None:
            self.journal.clear()
            program.journal = None
        changed, released = [], list[Value | None]()
        for node, operands, _, _ in edits:
            released += operands
            if (op := node if isinstance(node, Op) else node.owner) is not None:
                changed.append(op)
                released += op.results  # a new op may have gone unused
                if op.program is None and op.block.owner and op.block.owner.program:
                    self.worklist.note_owner(op.block.owner)
        users = []
        for old, new in pairs:
            users += (readers := old.users)
            program.replace_uses(old, new, readers)
        for root in replaced:
            released += self._erase(root)
        self._sweep(released, users)
        self.worklist.note(users)
        self.worklist.note(reversed(changed))  # last, so that they come first
        for observer in self.observers:
            alive = [op for op in dict.fromkeys(changed) if op.program is not None]
            observer.after_rewrite(rule, alive, [new for _, new in pairs])
        self.budget -= 1
        if self.budget < _SPARE_REWRITES // 10:
            self._watch_budget(rule)

    def _sweep(self, released: list[Value | None], affected: list[Op]) -> None:
        """Erase what has lost its last use, and add to `affected` what may now match."""
        while released:
            value = released.pop()
            if value is None or value.use_count > 1 or value.owner.program is None:
                continue
            producer = value.owner
            if value.use_count:
                affected += value.users
            elif isinstance(producer, Block):
                affected += [producer.owner] if producer.owner else []
            elif can_erase(producer) is True:
                released += self._erase(producer)
            else:
                affected.append(producer)

    def _erase(self, op: Op) -> Sequence[Value | None]:
        read = (*op.operands, *op.captures()) if op.regions else op.operands
        if op.block.owner is not None:
            self.worklist.note_owner(op.block.owner)
        self.program.erase(op)
        return read

    # When it goes wrong

    def _watch_budget(self, rule: Rule) -> None:
        self.last_rewrites[rule] += 1
        if self.budget <= 0:
            named = " and ".join(f"{r.name} ({r.location})" for r in self.last_rewrites)
            what = "undo each other" if len(self.last_rewrites) > 1 else "matches its own result"
            total = sum(count.rewrites for count in self.counts.values()) + 1
            raise RuleError(f"no end after {total} rewrites: {named} {what}")

    def _fault(self, rule: Rule, op: Op, error: Exception) -> RuleError:
        what = str(error) if isinstance(error, _Fault) else describe_exception(error, rule.function)
        if op.program is not None:
            names = Names(self.program)
            what += f"\n  at op {names.number(op)}   {format_op(op, names)}"
        return RuleError(f"rule {rule.name} ({rule.location}) {what}")


def describe_exception(error: BaseException, function: Callable[..., Any]) -> str:
    """Say what was raised, and from which line of the function's own file."""
    file = getattr(getattr(function, "__code__", None), "co_filename", None)
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    text = error.message if isinstance(error, PirwError) else str(error)
    return f"raised {type(error).__name__}{f' in line {lines[-1]}' if lines else ''}: {text}"


def _pair_up(outcome: Any, roots: Sequence[Op]) -> list[tuple[Value, Value]]:
    if len(roots) > 1:
        if not isinstance(outcome, tuple | list) or len(outcome) != len(roots):
            raise _Fault(f"must return a replacement for each of its {len(roots)} patterns")
        each = zip(outcome, roots, strict=True)
        return [pair for part, root in each for pair in _pair_up(part, [root])]
    results = roots[0].results
    news = outcome.results if isinstance(outcome, Op) else outcome
    news = news if isinstance(news, tuple | list) else (news,)
    if len(news) > len(results):
        raise _Fault(f"returned {len(news)} values for {len(results)} results")
    pairs = []
    for old in results:
        new = news[old.index] if old.index < len(news) else None
        if new is None:
            continue
        if not isinstance(new, Value):
            raise _Fault(f"returned a {type(new).__name__}, not a value; b.constant makes one")
        if new.type is not old.type and not compatible(old.type, new.type):
            raise _Fault(f"replaced a result of type {old.type} with one of type {new.type}")
        pairs.append((old, new))
    return pairs
