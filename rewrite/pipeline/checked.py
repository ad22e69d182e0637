"""Running passes under the evaluator's check."""

from collections.abc import Mapping, Sequence
from time import perf_counter
from typing import Any

from numpy.typing import NDArray

from rewrite.checker import Checker
from rewrite.errors import RefusedError
from rewrite.ir import Program
from rewrite.patterns import Observer
from rewrite.pipeline.blame import find_culprit
from rewrite.pipeline.passes import Pass
from rewrite.pipeline.report import Report
from rewrite.pipeline.reproducer import Check, Feeds
from rewrite.pipeline.runner import VerifyEach, run_passes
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
) -> Report:
    """Rewrite in place if the results stay the same. On any error the program is as it was.

    A `checker` that was made for this program takes the place of `shapes` and `inputs`.
    """
    start = perf_counter()
    checker = checker or Checker(
        program,
        shapes=shapes,
        inputs=inputs,
        tolerance=tolerance,
        eager=has_eager_reference(passes),
    )

    def check_for(part: Program, feeds: Feeds) -> Check:
        return Checker(part, inputs=feeds, tolerance=tolerance).check

    with program.transaction():
        mark = len(program.journal or ())
        report = run_passes(program, passes, target=target, strict=strict, observers=observers)
        VerifyEach().after_pass(" or ".join(each.name for each in passes), program)
        report.check = checker.check(program)
        if report.check.status == "differs":
            program.undo(mark)
            raise find_culprit(program, passes, checker.check, report.check, check_for, target)
        if strict and not report.checked:
            raise RefusedError(f"{report.check_summary}; strict mode accepts only a checked result")
    report.seconds = perf_counter() - start
    return report
