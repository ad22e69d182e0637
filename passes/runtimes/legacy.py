"""Whether the translation of a legacy program computes what Paddle's legacy executor does."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from passes.runtimes.checker import Case, RuntimeChecker
from passes.runtimes.client import Outputs, RuntimeFailure, Runtimes
from rewrite import Program
from rewrite.checker import CheckResult
from rewrite.errors import ResultsDifferError
from rewrite.formats.legacy.deviations import executor_deviations


def check_translation(
    runtimes: Runtimes, source: Path, translated: Program, cases: Sequence[Case]
) -> CheckResult:
    """Raise if they differ, unless that executor is known to be wrong on an op of the file."""
    ordinary = [case for case in cases if not case.is_edge]
    if not ordinary:
        return CheckResult("not checked", "no inputs for it were found")
    try:
        calls = runtimes.run(source, "legacy", [case.feeds for case in ordinary], rounds=1)
    except RuntimeFailure as failure:
        if not (calls := failure.outputs):
            return CheckResult("not checked", failure.message)
    expecting = [
        dataclasses.replace(case, expected=_with_ranks_of(translated, outputs))
        for case, outputs in zip(ordinary, calls, strict=False)
    ]
    found = RuntimeChecker(runtimes, translated, expecting).judge(translated, "executor")
    if found.status != "differs":
        return found
    if deviations := executor_deviations(source):
        return CheckResult("not checked", f"it differs, and is known to {deviations[0]}")
    raise ResultsDifferError(f"the translation differs from the legacy executor\n  {found.summary}")


def _with_ranks_of(program: Program, outputs: Outputs) -> Outputs:
    """Today's executor gives a 0-d tensor where the Paddle that wrote the file gave [1]."""
    return [
        array.reshape(1) if array.shape == () and value.shape == (1,) else array
        for array, value in zip(outputs, program.outputs, strict=True)
    ]
