"""Running passes under the evaluator's check."""

import functools
from collections.abc import Mapping, Sequence
from time import perf_counter
from typing import Any

from numpy.typing import NDArray

from rewrite.checker import Checker, CheckResult
from rewrite.errors import RefusedError
from rewrite.ir import Program
from rewrite.patterns import Observer
from rewrite.pipeline.blame import find_culprit
from rewrite.pipeline.passes import Pass
from rewrite.pipeline.report import Report
from rewrite.pipeline.reproducer import Check, Feeds
from rewrite.pipeline.runner import VerifyEach, run_passes
from rewrite.pipeline.stages import Stage, Stages, total_tolerance
from rewrite.pipeline.targets import Target


def has_eager_reference(passes: Sequence[Pass]) -> bool:
    """Whether the result is to compute what eager Paddle would, and not what the original does."""
    return any(inner.eager_reference for each in passes for inner in each.walk())


def run_checked(
    program: Program,
    passes: Sequence[Pass],
    *,
    target: Target | None = None,
    strict: bool = False,
    observers: Sequence[Observer] = (),
    tolerance: float = 1e-4,
    shapes: Mapping[str, Sequence[int]] | None = None,
    inputs: Mapping[str, NDArray[Any]] | None = None,
    checker: Checker | None = None,
    device: str = "cpu",
) -> Report:
    """Rewrite in place if the results stay the same. On any error the program is as it was.

    A `checker` that was made for this program takes the place of `shapes` and `inputs`, unless
    a pass is approximate: then each stage of the pipeline gets its own.
    """
    start = perf_counter()
    if total_tolerance(passes):
        given = {"shapes": shapes, "inputs": inputs, "device": device}
        report = _run_in_stages(program, passes, target, strict, observers, tolerance, given)
        report.seconds = perf_counter() - start
        return report
    checker = checker or Checker(
        program,
        shapes=shapes,
        inputs=inputs,
        tolerance=tolerance,
        eager=has_eager_reference(passes),
        device=device,
    )
    check_for = functools.partial(_check_for, tolerance, device)
    with program.transaction():
        mark = len(program.journal or ())
        report = run_passes(program, passes, target=target, strict=strict, observers=observers)
        VerifyEach().after_pass(" or ".join(each.name for each in passes), program)
        report.check = checker.check(program)
        if report.check.status == "differs":
            program.undo(mark)
            raise find_culprit(program, passes, checker.check, report.check, check_for, target)
        _require_checked(report, strict)
    report.seconds = perf_counter() - start
    return report


def _run_in_stages(
    program: Program,
    passes: Sequence[Pass],
    target: Target | None,
    strict: bool,
    observers: Sequence[Observer],
    tolerance: float,
    given: Mapping[str, Any],
) -> Report:
    """Check each approximate pass by its own tolerance, and the passes between them exactly."""
    results: list[CheckResult] = []
    errors: dict[str, float] = {}

    def check(stage: Stage, after: Program) -> None:
        VerifyEach().after_pass(" or ".join(each.name for each in stage.passes), after)
        allowed, eager = max(tolerance, stage.tolerance), has_eager_reference(stage.passes)
        checker = Checker(stage.start, tolerance=allowed, eager=eager, **given)
        result = checker.check(after)
        if result.status == "differs":
            check_for = functools.partial(_check_for, allowed, given["device"])
            raise find_culprit(stage.start, stage.passes, checker.check, result, check_for, target)
        results.append(result)
        if stage.tolerance and result.error is not None:
            name = stage.passes[0].name
            errors[name] = errors.get(name, 0) + result.error

    with program.transaction():
        stages = Stages(program, passes, check)
        watching = [*observers, stages]
        report = run_passes(program, passes, target=target, strict=strict, observers=watching)
        stages.finish(program, has_checked=bool(results))
        report.check = max(results, key=lambda each: (each.status != "checked", each.error or 0))
        report.check.notes = list(dict.fromkeys(note for each in results for note in each.notes))
        report.added_errors = errors
        _require_checked(report, strict)
    return report


def _check_for(tolerance: float, device: str, part: Program, feeds: Feeds) -> Check:
    return Checker(part, inputs=feeds, tolerance=tolerance, device=device).check


def _require_checked(report: Report, strict: bool) -> None:
    if strict and not report.checked:
        raise RefusedError(f"{report.check_summary}; strict mode accepts only a checked result")
