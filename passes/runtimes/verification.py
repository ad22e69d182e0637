"""`--verify`: running a result in the runtimes of its target, and naming a wrong rewrite."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

from passes.runtimes.checker import RuntimeChecker, cases_of, guessed_cases
from passes.runtimes.client import Runtimes
from passes.runtimes.legacy import check_translation
from rewrite import Pass, Program
from rewrite.checker import Checker, CheckResult
from rewrite.errors import RefusedError, ResultsDifferError, UsageError
from rewrite.ops import Tensor
from rewrite.patterns import Observer
from rewrite.pipeline import Report, Target, run_checked, run_passes
from rewrite.pipeline.blame import find_culprit
from rewrite.pipeline.checked import has_eager_reference
from rewrite.pipeline.stages import total_tolerance


def versions_for(runtimes: Runtimes, target: Target) -> dict[str, str]:
    """The version of each module that verifying needs; raises if one is missing."""
    if not target.runtimes:
        raise UsageError(f"the target {target.name} names no runtime to verify in")
    return {k: v for runtime in target.runtimes for k, v in runtimes.versions(runtime).items()}


def run_verified(
    program: Program,
    passes: Sequence[Pass],
    python: str | os.PathLike[str] | None,
    check: bool,
    *,
    target: Target,
    strict: bool,
    observers: Sequence[Observer],
    tolerance: float,
    legacy: Path | None = None,
    **given: Any,
) -> Report:
    """As `run_checked`, and the result must be right in the target's runtimes too.

    Without `check`, the evaluator only finds the input sets; `given` has their shapes or contents.
    `legacy` is the file that the program was translated from, which must agree with it too.
    """
    start, eager = perf_counter(), has_eager_reference(passes)
    running: dict[str, Any] = {"target": target, "strict": strict, "observers": observers}
    with Runtimes(python) as runtimes, program.transaction():
        versions_for(runtimes, target)  # first, so that no work is lost for a missing package
        original = program.clone()
        exact, tolerance = tolerance, tolerance + total_tolerance(passes)
        checker = Checker(program, tolerance=tolerance, eager=eager, **given)
        if check:
            report = run_checked(
                program, passes, tolerance=exact, checker=checker, **running, **given
            )
        else:
            report = run_passes(program, passes, **running)
        cases = cases_of(checker, eager) or guessed_cases(original, tolerance, **given)
        in_runtimes = RuntimeChecker(runtimes, original, cases)
        verification = _Verification(runtimes, in_runtimes, original, passes, target, tolerance)
        report.runtimes = verification.run(program)
        if strict and all(found.status != "checked" for found in report.runtimes.values()):
            raise RefusedError(f"strict mode needs a verified result\n{report.format_runtimes()}")
        if legacy is not None:
            report.runtimes["legacy"] = check_translation(runtimes, legacy, original, cases)
    report.seconds = perf_counter() - start
    return report


@dataclass
class _Verification:
    """Judges what `passes` made of `original`."""

    runtimes: Runtimes
    checker: RuntimeChecker
    original: Program
    passes: Sequence[Pass]
    target: Target
    tolerance: float

    def run(self, result: Program) -> dict[str, CheckResult]:
        """What each runtime found. If the result is wrong in one, raise and name the rewrite."""
        found = {}
        is_mended = bool(self._mending) or self.target.pipeline == self.target.passes
        for runtime in self.target.runtimes:
            promised = is_mended and runtime in self.target.promised
            found[runtime] = self.checker.check(result, runtime, promised)
            if found[runtime].status == "differs":
                raise self._blame(result, runtime, promised, found[runtime])
            versions = self.runtimes.versions(runtime).items()
            found[runtime].summary += f" ({', '.join(map(' '.join, versions))})"
        return found

    @property
    def _mending(self) -> list[Pass]:
        """The target's last pass, unless the user has left it out."""
        last = [each.name for each in self.target.pipeline[len(self.target.passes) :]]
        return [each for each in self.passes if each.name in last][-1:]

    def _blame(
        self, result: Program, runtime: str, promised: bool, difference: CheckResult
    ) -> ResultsDifferError:
        """Bisect by the strictest test that the original passes and the result fails.

        A half-rewritten program is first mended, as the result was, or a fault that the last pass
        removes would be blamed. If the original fails once mended, a remedy may be the culprit.
        """
        tests = [(promised, self._mending), (False, self._mending), (False, [])]
        for is_promised, mending in tests:
            check = functools.partial(self._check_finished, runtime, is_promised, mending)
            if check(self.original.clone()).status == "differs":
                continue
            found = self.checker.check(result, runtime, is_promised)
            if found.status == "differs":
                check_part = functools.partial(self._check_for, runtime)
                return find_culprit(
                    self.original, self.passes, check, found, check_part, self.target
                )
        lines = [f"the result is not right for the target {self.target.name}", difference.summary]
        return ResultsDifferError("\n  ".join([*lines, *difference.notes]))

    def _check_finished(
        self, runtime: str, promised: bool, mending: Sequence[Pass], program: Program
    ) -> CheckResult:
        run_passes(program, mending, target=self.target)
        for fix_up in self._fix_ups:
            fix_up(program)
        return self.checker.check(program, runtime, promised)

    @functools.cached_property
    def _fix_ups(self) -> list[Callable[[Program], object]]:
        return [each.run for each in self.target.fix_ups if each.applies(self.original)]

    def _check_for(
        self, runtime: str, part: Program, feeds: Mapping[str, Tensor]
    ) -> Callable[[Program], CheckResult]:
        cases = cases_of(Checker(part, inputs=feeds, tolerance=self.tolerance))
        return functools.partial(RuntimeChecker(self.runtimes, part, cases).check, runtime=runtime)
