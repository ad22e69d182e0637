"""Whether a rewritten program is right in a runtime wherever the original is."""

import dataclasses
import functools
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from passes.runtimes.client import RUNTIMES, Outputs, RuntimeFailure, Runtimes
from rewrite import Builder, Program, save
from rewrite.checker import Checker, CheckResult
from rewrite.checker.check import agreement, show_shapes
from rewrite.checker.comparison import Comparison, compare
from rewrite.ir import TensorType, numpy_dtype
from rewrite.ops import Tensor

_REFERENCE = "executor"
# A runtime hangs if it takes this many seconds, and this many times as long as the Executor did.
_PATIENCE, _SLOWDOWN = 20, 20


@dataclasses.dataclass(frozen=True, eq=False)
class Case:
    """An input set, and how to compare two runs on it. `expected` overrules the Executor."""

    feeds: Mapping[str, Tensor]
    compare: Callable[[Outputs, Outputs], Comparison]
    is_edge: bool = False
    expected: Outputs | None = None

    def __str__(self) -> str:
        shapes = show_shapes({name: x.shape for name, x in self.feeds.items()})
        return f"an edge case, {shapes}" if self.is_edge else shapes


def cases_of(checker: Checker, eager: bool = False) -> list[Case]:
    """The check's input sets. With `eager`, the saved original is not what counts as right."""
    return [
        Case(
            sample.feeds,
            functools.partial(checker.compare_runs, sample),
            sample.is_edge,
            sample.outputs if eager else None,
        )
        for sample in checker.samples
    ]


def guessed_cases(program: Program, tolerance: float, **given: Any) -> list[Case]:
    """For a program that the evaluator cannot run: input sets that suit the declared types."""
    b = Builder()
    for name, value in program.inputs.items():
        if not isinstance(value.type, TensorType):
            return []
        b.output(b.input(name, value.shape, value.dtype))
    plainly = functools.partial(compare, tolerance=tolerance)
    samples = Checker(b.program, **given).samples
    return [Case(sample.feeds, plainly) for sample in samples if not sample.is_edge]


class RuntimeChecker:
    """Compares programs, in one runtime at a time, with what the Executor makes of `original`."""

    def __init__(self, runtimes: Runtimes, original: Program, cases: Sequence[Case]) -> None:
        self._runtimes, self._original, self._cases = runtimes, original, tuple(cases)
        self._references: dict[tuple[Case, ...], list[Outputs]] = {}
        self._timeout: float | None = None
        self._sound: dict[str, tuple[tuple[Case, ...], str | None]] = {}

    def check(self, candidate: Program, runtime: str, promised: bool = False) -> CheckResult:
        """The candidate must be right where the original is.

        If `promised`, it must also be right on each ordinary input set that the Executor runs.
        """
        sound, flaw = self._where_original_is_right(runtime)
        runnable, obstacle = self._where_original_runs
        if not runnable:
            return CheckResult("not checked", f"the original does not run: {obstacle}")
        # The original's failure on an edge case is no news: few runtimes take an empty batch.
        wanted = tuple(case for case in runnable if case in sound or not case.is_edge)
        result = self._judge(candidate, runtime, wanted or runnable)
        if wanted == sound:
            return result
        if result.status == "differs" and not promised:
            if not sound:
                return CheckResult("not checked", f"the original fails too: {flaw}")
            result = self._judge(candidate, runtime, sound)
        result.notes.append(f"the original is not right there: {flaw}")
        return result

    def judge(self, candidate: Program, runtime: str) -> CheckResult:
        """The candidate must be right on every input set, whatever the original does."""
        return self._judge(candidate, runtime, self._cases)

    def _judge(self, program: Program, runtime: str, cases: tuple[Case, ...]) -> CheckResult:
        worst, faults = self._faults(program, runtime, cases)
        for case, fault in faults.items():
            return CheckResult("differs", fault, feeds=dict(case.feeds))
        edges = sum(case.is_edge for case in cases)
        return agreement(worst, len(cases) - edges, edges)

    @functools.cached_property
    def _where_original_runs(self) -> tuple[tuple[Case, ...], str | None]:
        if self._cases and self._cases[0].expected is not None:
            return self._cases, None
        return self._narrowed(_REFERENCE, self._cases)

    def _where_original_is_right(self, runtime: str) -> tuple[tuple[Case, ...], str | None]:
        if runtime not in self._sound:
            runnable, _ = self._where_original_runs
            is_known = runtime == _REFERENCE and all(case.expected is None for case in runnable)
            self._sound[runtime] = (
                (runnable, None) if is_known else self._narrowed(runtime, runnable)
            )
        return self._sound[runtime]

    def _narrowed(
        self, runtime: str, cases: tuple[Case, ...]
    ) -> tuple[tuple[Case, ...], str | None]:
        """Drop cases until the original is right on all; also say what was wrong first."""
        first = None if cases else "no inputs for it were found"
        while cases and (faults := self._faults(self._original, runtime, cases)[1]):
            first = first or next(iter(faults.values()))
            cases = tuple(case for case in cases if case not in faults)
            if all(case.is_edge for case in cases):
                cases = ()  # alone they prove nothing, and each may cost another run
        return cases, first

    def _faults(
        self, program: Program, runtime: str, cases: tuple[Case, ...]
    ) -> tuple[float, dict[Case, str]]:
        """The worst error, and what goes wrong on each case, up to the first that fails."""
        worst, faults, failure, references = 0.0, dict[Case, str](), None, []
        try:
            references = self._reference(cases)
            calls = self._run(program, runtime, cases)
        except RuntimeFailure as error:
            calls, failure = error.outputs, error
        for turn, (outputs, expected) in enumerate(zip(calls, references, strict=False)):
            case = cases[turn % len(cases)]
            found = Comparison(np.inf, f"there are {len(outputs)} outputs, not {len(expected)}")
            if len(outputs) >= len(expected):
                found = case.compare(self._typed(outputs), self._typed(expected))
            if found.difference:
                where = f"in call {turn + 1} of {RUNTIMES[runtime]}"
                faults.setdefault(case, f"{where}, {found.difference} (with {case})")
            elif not case.is_edge:
                worst = max(worst, found.error)
        if failure is not None and failure.stage == "run":
            first = len(calls) % len(cases)
            # Waiting for each of the later cases too would take minutes.
            for case in cases[first:] if failure.cause == "time-out" else [cases[first]]:
                faults.setdefault(case, f"{failure.message} (with {cases[first]})")
        elif failure is not None:
            faults = dict.fromkeys(cases, failure.message)
        return worst, faults

    def _reference(self, cases: tuple[Case, ...]) -> list[Outputs]:
        """The right outputs of each call. A program with state gives others for other cases."""
        if given := [case.expected for case in cases if case.expected is not None]:
            return given * 2
        for known, calls in self._references.items():
            once, again = calls[: len(known)], calls[len(known) :]
            if cases == known:
                return calls
            if set(cases) < set(known) and all(map(_are_equal, once, again)):
                return [once[known.index(case)] for case in cases] * 2
        start, self._timeout = perf_counter(), None
        self._references[cases] = self._run(self._original, _REFERENCE, cases)
        self._timeout = _PATIENCE + _SLOWDOWN * (perf_counter() - start)
        return self._references[cases]

    def _run(self, program: Program, runtime: str, cases: Sequence[Case]) -> list[Outputs]:
        with _saved(program) as path:
            input_sets = [case.feeds for case in cases]
            return self._runtimes.run(path, runtime, input_sets, timeout=self._timeout)

    def _typed(self, outputs: Outputs) -> Outputs:
        """Paddle gives bfloat16 as its bits."""
        types = (fetch.operand(0).type for fetch in self._original.fetches)
        return [
            x.view(numpy_dtype("bfloat16"))
            if x.dtype == np.uint16 and getattr(type, "dtype", None) == "bfloat16"
            else x
            for x, type in zip(outputs, types, strict=False)
        ]


def _are_equal(a: Outputs, b: Outputs) -> bool:
    return all(x.tobytes() == y.tobytes() for x, y in zip(a, b, strict=True))


@contextmanager
def _saved(program: Program) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="pirw-") as folder:
        path = Path(folder, "inference.json")
        save(program, path)
        yield path
