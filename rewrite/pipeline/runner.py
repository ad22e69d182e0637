"""Running passes in sequence."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from time import perf_counter

from rewrite.analysis import Memory, settle_types, verify
from rewrite.errors import PirwError, RefusedError, RuleError, StructureError, TypeCheckError
from rewrite.ir import Program
from rewrite.ir.collector import paused_collector
from rewrite.ir.plugins import load_entry_point
from rewrite.patterns import Fault, Observer
from rewrite.patterns.driver import apply_rules, describe_exception
from rewrite.patterns.faults import FaultGuard
from rewrite.patterns.rule import location_of
from rewrite.pipeline.passes import Pass, PassContext
from rewrite.pipeline.report import PassReport, Report, weight_bytes
from rewrite.pipeline.targets import Target

_MOST_ROUNDS = 50
_FORWARD_ROUNDS = 8


def run_passes(
    program: Program,
    passes: Sequence[Pass],
    *,
    target: Target | None = None,
    strict: bool = False,
    observers: Sequence[Observer] = (),
) -> Report:
    """Rewrite the program in place, without checking its results.

    No rule may add a fault of `target`. Without one, the result is only kept fit for loading.
    """
    start = perf_counter()
    target = target or load_entry_point("pirw.defaults", "target")
    with paused_collector(age=True):
        settle_types(program)
        runner = _Runner(program, target, strict, observers)
        report = runner.report
        report.ops_before, report.weight_bytes_before = program.op_count, weight_bytes(program)
        fix_ups = [each for each in target.fix_ups if each.applies(program)]
        inherited = runner.faults()
        late = _late_passes(passes, target)
        original = program.clone() if late else program
        for each in passes:
            runner.run_alone(each)
        runner.mend_faults(inherited)
        if target.pipeline and target.pipeline[-1] in passes:
            runner.warn_of_unmended(inherited)
        for fix_up in fix_ups:
            fix_up.run(program)
    report.warnings += _consumed_patterns(original, late, report)
    if note := target.note(program):
        report.warnings.append(("target", note))
    report.ops_after, report.weight_bytes_after = program.op_count, weight_bytes(program)
    report.seconds = perf_counter() - start
    return report


def _late_passes(passes: Sequence[Pass], target: Target) -> list[Pass]:
    """The passes of rules that are not the target's own, and come after one that is."""
    own = {inner.name for each in target.pipeline for inner in each.walk()}
    later = itertools.dropwhile(lambda each: each.name not in own, passes)
    return [each for each in later if each.rules and each.name not in own]


def _consumed_patterns(
    original: Program, late: Sequence[Pass], report: Report
) -> Iterator[tuple[str, str]]:
    """Warn of each idle rule that would have applied to the program as it was at first."""
    for each in late:
        if idle := [rule for rule in each.rules if rule.name not in report.rewrites]:
            with suppress(PirwError):
                for name, count in apply_rules(original.clone(), idle, each.options).items():
                    text = (
                        f"{name} made 0 rewrites, because earlier passes changed what it matches; "
                        f"to run it first, give --passes {each.name},default"
                    )
                    yield from [("order", text)] if count.rewrites else []


class VerifyEach(Observer):
    """Runs the verifier after every pass, so that the one that breaks a program is named."""

    def after_pass(self, name: str, program: Program) -> None:
        try:
            verify(program)
        except StructureError as error:
            raise RuleError(f"pass {name} left a malformed program: {error.message}") from error


class _Runner:
    def __init__(
        self, program: Program, target: Target, strict: bool, observers: Sequence[Observer]
    ) -> None:
        self.program, self.strict, self.observers = program, strict, observers
        self.report = Report()
        self.analysed_revision = -1
        self.may_match_later = False
        self.target = target
        self.avoided = [each for each in target.avoided if not each.ends_runs_of(program)]
        self.guard = FaultGuard(program, self.avoided) if self.avoided else None

    def faults(self) -> set[Fault]:
        found = self.guard.faults().values() if self.guard else ()
        return {each for faults in found for each in faults}

    def mend_faults(self, inherited: set[Fault]) -> None:
        """The guard stops neither a remedy nor a function pass from adding a kind of fault.

        Where the input had one that is `fatal` only at times, a remedy may have made it so always.
        """
        remedies = {each.remedy.name for each in self.target.faults if each.remedy}
        has_remedied = not remedies.isdisjoint(self.report.rewrites)
        kept = {each for each in inherited if not (has_remedied and (each.fatal or each.transient))}
        if self.faults() - kept:  # one remedy may bring in what another removes, so all are run
            self.run_alone(self.target.mending(tuple(f for f in self.avoided if f not in kept)))
        for each in sorted(self.faults() - inherited, key=lambda each: each.name):
            text = f"a pass has added the fault {each.name}: {each.effect}"
            if self.strict:
                raise RefusedError(text)
            self.report.warnings.append(("target", text))

    def warn_of_unmended(self, inherited: set[Fault]) -> None:
        """A remedy may decline, or be unsafe where the fault is."""
        left = self.faults() & inherited
        for each in self.target.faults:
            if each.warns and each in left:
                text = f"the fault {each.name} could not be mended: {each.effect}"
                self.report.warnings.append(("target", text))

    def run_alone(self, current: Pass) -> None:
        """Run rules until they are idle, if anything may have looked beyond a pattern.

        A guard does so around writes and regions. A rule that declined, or a test in a pattern, may
        have looked at anything, such as a value's other readers.
        """
        for round in range(1, _MOST_ROUNDS + 1):
            revision = self.program.revision
            self.run(current, round)
            if not current.rules or self.program.revision == revision:
                return
            memory = Memory.of(self.program)
            if not (memory.has_writers or memory.has_regions or self.may_match_later):
                return
            settle_types(self.program)  # a rebuilt region may have more exact results

    def run(self, current: Pass, round: int) -> None:
        if current.passes:
            self._repeat(current)
            for observer in self.observers:
                observer.after_group(current.name, self.program)
            return
        program, context = self.program, PassContext(self.strict)
        for observer in self.observers:
            observer.before_pass(current.name, program)
        start, ops_before, rule_seconds = perf_counter(), program.op_count, {}
        self._refresh_memory()
        if current.function is not None:
            self._call(current, context)
        else:
            # If each rewrite frees the op before it, a sweep from the end does all of them at once.
            backward = round > _FORWARD_ROUNDS and round % 2 == 1
            counts = apply_rules(
                program, current.rules, current.options, self.observers, self.guard, backward
            )
            self.may_match_later = any(
                r.has_tests or counts[r.name].refusals for r in current.rules
            )
            for name, count in counts.items():
                context.count(name, count.rewrites)
                rule_seconds[name] = count.seconds
        figures = (ops_before, program.op_count, perf_counter() - start)
        self.report.passes.append(
            PassReport(current.name, round, *figures, dict(context.counts), rule_seconds)
        )
        self.report.warnings += [w for w in context.warnings if w not in self.report.warnings]
        for observer in self.observers:
            observer.after_pass(current.name, program)

    def _refresh_memory(self) -> None:
        """Edits leave memory groups larger than they need be, so each pass gets exact ones."""
        if self.analysed_revision != self.program.revision and Memory.of(self.program).groups:
            Memory.forget(self.program)
        self.analysed_revision = self.program.revision

    def _call(self, current: Pass, context: PassContext) -> None:
        assert current.function is not None
        arguments = (self.program, context) if current.takes_context else (self.program,)
        try:
            with self.program.transaction():
                current.function(*arguments, **current.options)
        except Exception as error:
            is_fault = isinstance(error, StructureError | TypeCheckError)
            if isinstance(error, PirwError | MemoryError) and not is_fault:
                raise
            what = describe_exception(error, current.function)
            raise RuleError(
                f"pass {current.name} ({location_of(current.function)}) {what}"
            ) from error

    def _repeat(self, group: Pass) -> None:
        """Run each pass again only if the program has changed since it last ran."""
        finished_at: dict[int, int] = {}
        for round in range(1, _MOST_ROUNDS + 1):
            first_entry = len(self.report.passes)
            for i, each in enumerate(group.passes):
                if finished_at.get(i) != self.program.revision:
                    revision = self.program.revision
                    self.run(each, round)
                    # A pass's own edits may free it to do more, so it is done only when idle.
                    finished_at[i] = revision
            if all(revision == self.program.revision for revision in finished_at.values()):
                return
        busy = [name for entry in self.report.passes[first_entry:] for name in entry.rewrites]
        raise RuleError(
            f"{group.name} has no end after {_MOST_ROUNDS} rounds: "
            f"{' and '.join(busy) or 'its passes'} undo each other"
        )
