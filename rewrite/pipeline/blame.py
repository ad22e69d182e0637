"""Finding the first rewrite that changes the results, by replaying the pipeline and bisecting."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from rewrite.checker import CheckResult
from rewrite.errors import ResultsDifferError
from rewrite.formats import format_op
from rewrite.ir import Names, Op, Program, Value
from rewrite.patterns import Observer, Rule
from rewrite.patterns.rule import location_of
from rewrite.pipeline.passes import Pass, rule_pass
from rewrite.pipeline.reproducer import Check, CheckMaker, Reproducer, reduce
from rewrite.pipeline.runner import run_passes
from rewrite.pipeline.targets import Target

_MOST_SHOWN = 12


class WrongRewriteError(ResultsDifferError):
    """`culprit` names the rule or pass, and `evaluations` counts the checks that found it."""

    culprit: str
    evaluations: int
    reproducer: Reproducer | None = None


class _Stop(BaseException):
    """Ends a replay. It is no `Exception`, so that it is not taken for a rule's fault."""


@dataclass
class _Step:
    """A rewrite by a rule, or all that a function pass did in one run."""

    pass_name: str
    rule: Rule | None
    numbers: list[int] = field(default_factory=list)  # of the ops that it matched or touched
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)


class _Replay(Observer):
    """Runs the pipeline on a copy for `limit` steps, and with `detail` describes the last one."""

    def __init__(
        self,
        original: Program,
        passes: Sequence[Pass],
        target: Target | None,
        limit: float,
        detail: bool = False,
    ) -> None:
        self.program, self.limit, self.detail = original.clone(), limit, detail
        self.steps: list[_Step] = []
        self._pass = _Step("", None)
        self._start = (0, 0)
        self._state: dict[Op, tuple[object, ...]] = {}
        self._texts: dict[Op, tuple[int, str]] = {}
        self._names: tuple[int, Names] | None = None
        with suppress(_Stop):
            run_passes(self.program, passes, target=target, observers=[self])

    def _is_last(self) -> bool:
        if len(self.steps) >= self.limit:
            raise _Stop
        return self.detail and len(self.steps) == self.limit - 1

    def before_pass(self, name: str, program: Program) -> None:
        self._pass, self._start = _Step(name, None), (len(self.steps), program.revision)
        if self._is_last():
            self._state = {op: (op.operands, op.attrs) for op in program.walk()}
            self._remember(list(self._state))

    def before_rewrite(self, rule: Rule, matched: Sequence[Op]) -> None:
        if self._is_last():
            self._remember(matched)

    def after_rewrite(self, rule: Rule, changed: Sequence[Op], results: Sequence[Value]) -> None:
        self._finish(_Step(self._pass.pass_name, rule), list(self._texts), changed, results)

    def after_pass(self, name: str, program: Program) -> None:
        if len(self.steps) == self._start[0] and program.revision != self._start[1]:
            ops = program.walk() if self._state else []
            changed = [op for op in ops if self._state.get(op) != (op.operands, op.attrs)]
            touched = [op for op in self._state if op.program is None or op in changed]
            self._finish(self._pass, touched, changed, ())

    def _remember(self, ops: Sequence[Op]) -> None:
        if self._names is None or self._names[0] != self.program.revision:
            self._names = self.program.revision, Names(self.program)
        names = self._names[1]
        self._texts = {op: (names.number(op), format_op(op, names)) for op in ops}
        for op in ops:  # so that a value has one name before and after
            for value in filter(None, (*op.operands, *op.results)):
                value.label = names[value][1:]

    def _finish(
        self, step: _Step, old: list[Op], new: Sequence[Op], results: Sequence[Value]
    ) -> None:
        if self._is_last():
            made = (op.result for op in new if op.results and op not in self._texts)
            for i, value in enumerate(made):  # a number might be that of an erased value
                value.label = value.label or f"new{i or ''}"
            names = Names(self.program)
            step.numbers = [self._texts[op][0] for op in old]
            step.before = [text for _, text in sorted(self._texts[op] for op in old)]
            step.after = [format_op(op, names) for op in new]
            if results:
                step.after.append(f"its readers now read {', '.join(names[v] for v in results)}")
        self.steps.append(step)


def find_culprit(
    original: Program,
    passes: Sequence[Pass],
    check: Check,
    difference: CheckResult,
    check_for: CheckMaker,
    target: Target | None = None,
) -> ResultsDifferError:
    """Explain a failed check, with O(log rewrites) more checks.

    `check_for` makes the same kind of check for a part of the program, to find a reproducer.
    """
    total = len(_Replay(original, passes, target, float("inf")).steps)
    good, bad, evaluations = 0, total, 0
    while bad - good > 1:
        middle = (good + bad) // 2
        result = check(_Replay(original, passes, target, middle).program)
        evaluations += 1
        if result.status == "differs":
            bad, difference = middle, result
        else:
            good = middle
    steps = _Replay(original, passes, target, bad, detail=True).steps
    if not steps:
        return ResultsDifferError(f"the results differ: {difference.summary}")
    step = steps[-1]
    ran = [*passes, target.mending(target.avoided)] if target else passes
    culprit = next(p for each in ran for p in each.walk() if p.name == step.pass_name)
    if step.rule is not None:
        options = {k: value for k, value in culprit.options.items() if k in step.rule.options}
        culprit = rule_pass(step.rule.name, step.rule).with_options(**options)
    error = WrongRewriteError(_describe(step, culprit, f"{bad} of {total}", difference))
    error.culprit, error.evaluations = culprit.name, evaluations
    if difference.feeds is not None:
        before = _Replay(original, passes, target, good).program
        ops = before.walk()
        suspects = [ops[number] for number in step.numbers if number < len(ops)]
        groups = [suspects] if step.rule else [[op] for op in suspects]
        error.reproducer = reduce(before, groups, culprit, difference.feeds, check_for)
    return error


def _describe(step: _Step, culprit: Pass, place: str, difference: CheckResult) -> str:
    if step.rule is not None:
        who = f"rule {step.rule.name} ({step.rule.location})"
    else:
        who = f"pass {culprit.name} ({location_of(culprit.function or find_culprit)})"
    lines = [f"{who} changes the results", f"  {difference.summary}"]
    lines += [f"  note: {note}" for note in difference.notes]
    lines.append(f"  the first wrong rewrite is number {place}, in the pass {step.pass_name}")
    for title, texts in (("before", step.before), ("after", step.after)):
        lines += [f"  {title}:", *(f"    {text}" for text in texts[:_MOST_SHOWN])]
        if len(texts) > _MOST_SHOWN:
            lines.append(f"    and {len(texts) - _MOST_SHOWN} more")
    return "\n".join(lines)
