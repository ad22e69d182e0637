"""The check: whether a rewritten program still computes what the original did."""

import functools
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from rewrite.analysis import Memory
from rewrite.checker import rounding
from rewrite.checker.budgets import Budget
from rewrite.checker.checkpoint import Resuming
from rewrite.checker.comparison import Comparison, compare
from rewrite.checker.coverage import coverage_warnings, unreached_blocks
from rewrite.checker.jitter import jitters, without_near_ties
from rewrite.checker.search import Feeds, Sample, Search, is_caused_by
from rewrite.checker.ties import Recording, Replay, is_decision
from rewrite.errors import DeviceError, EvaluationError, PirwError, UsageError, counted
from rewrite.evaluator.failures import LimitError, show_shape
from rewrite.evaluator.feeds import accept_feed, check_names, fits
from rewrite.evaluator.plan import writes_parameters
from rewrite.evaluator.probes import Probe
from rewrite.evaluator.running import Evaluator
from rewrite.ir import Names, Program, Shape, TensorType
from rewrite.ops import Tensor
from rewrite.ops.random import seeded

MEMORY_LIMIT = 2_000_000_000

_CANDIDATE_SLACK = 2  # hoisting and merging keep values for longer
_PERTURBED_RUNS = {True: 8, False: 2}  # at most, by whether a run is light
_SETS_LISTED = 3
_AMPLIFIES_ROUNDING = (
    "the original amplifies rounding, so the outputs are judged against its own rounding error"
)


@dataclass
class CheckResult:
    """`summary` is one line, and `notes` say where agreement proves less than it seems to.

    `feeds` is the input set on which the programs differ. `error` is the worst difference between
    floats, as a share of their output's scale, on the `input_sets`; the `edge_cases` come on top.
    """

    status: Literal["checked", "not checked", "differs"]
    summary: str
    notes: list[str] = field(default_factory=list)
    feeds: dict[str, Tensor] | None = field(default=None, repr=False, compare=False)
    error: float | None = None
    input_sets: int = 0
    unreached_blocks: int = 0
    edge_cases: int = 0

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "feeds"}


class Checker:
    """Runs `original` now, on seeded inputs of its own choice, to `check` programs against later.

    shapes, inputs: fix the shapes, or the contents, of the inputs that they name.
    tolerance: how far floats may differ, as a share of their output's greatest magnitude.
    eager: run the original as eager Paddle would, and candidates as saved programs.
    memory_limit: the bytes that the tensors of one run may take, not counting weights.
    device: "cuda" runs both programs on a GPU.
    """

    def __init__(
        self,
        original: Program,
        *,
        shapes: Mapping[str, Sequence[int]] | None = None,
        inputs: Mapping[str, Tensor] | None = None,
        tolerance: float = 1e-4,
        eager: bool = False,
        seed: int = 0,
        memory_limit: int = MEMORY_LIMIT,
        device: str = "cpu",
    ) -> None:
        if not 0 <= tolerance < np.inf:
            raise UsageError(f"the tolerance must be a number from 0 up, but is {tolerance}")
        sized, fixed = accept_choices(original, shapes or {}, inputs or {})
        self._original = original.clone()
        self._tolerance, self._eager, self._seed = tolerance, eager, seed
        self._memory_limit, self._device = memory_limit, device
        self._samples: list[Sample] = []
        self._perturbed: dict[tuple[int, int], list[Tensor] | None] = {}
        self._jittered: dict[int, list[list[Tensor]]] = {}
        try:
            search = Search(self._original, sized, fixed, eager, seed, memory_limit, device)
            search.run()
        except EvaluationError as error:
            self._obstacle = _headline(error)
            return
        self._samples, self._search = search.samples, search
        if search.samples:
            self._notes = coverage_warnings(self._original, search.samples, search.edges, tolerance)
            return
        assert search.failure is not None
        failure, tried = search.failure
        is_ours = is_caused_by(failure, (LimitError, MemoryError, NotImplementedError))
        if (sized or fixed) and not is_ours:
            raise UsageError(f"the program fails on the given {show_shapes(tried)}: {failure}")
        self._obstacle = f"the original fails on {show_shapes(tried)}: {_headline(failure)}"
        if tried and not is_ours:
            self._obstacle += "; give --shape or --inputs that suit it"

    def check(self, candidate: Program) -> CheckResult:
        """Compare `candidate`, which may have more outputs at the end, with the original."""
        if change := _interface_change(self._original, candidate):
            return CheckResult("differs", change)
        if not self._samples:
            return CheckResult("not checked", self._obstacle)
        notes, worst = list(self._notes), 0.0
        sample, edges = self._samples[0], self._search.edges
        probes: list[Probe] = [Budget(self._memory_limit * _CANDIDATE_SLACK)]
        # Recording at once saves a run when ties flip. In a loop it could fill the memory.
        if recording := None if Memory.of(candidate).has_loops else Recording():
            probes.append(recording)
        try:
            evaluator = self._plan(candidate, sample, *probes)
            for sample in (*self._samples, *edges, *self._second_run(candidate)):
                if sample.runs > 1:
                    evaluator = self._plan(candidate, sample, *probes)
                outputs = self._run(evaluator, sample)
                found = self._judge(candidate, sample, outputs, recording, notes)
                if found.difference:
                    result = _differs(found.difference, sample, found.error)
                    result.notes += self._excuses(sample, found.error)
                    return result
                worst = worst if sample.is_edge else max(worst, found.error)
        except DeviceError:
            raise
        except PirwError as error:
            return _differs(f"the new program fails: {_headline(error)}", sample, np.inf)
        shapes = list(dict.fromkeys(show_shapes(sample.shapes) for sample in self._samples))
        result = agreement(worst, len(self._samples), len(edges), shapes[:_SETS_LISTED])
        result.notes = list(dict.fromkeys(notes))
        result.unreached_blocks = len(unreached_blocks(self._original, self.samples))
        return result

    @property
    def samples(self) -> list[Sample]:
        """The input sets and then the edge cases, with the original's outputs."""
        return [*self._samples, *self._search.edges] if self._samples else []

    def compare_runs(
        self, sample: Sample, outputs: list[Tensor], expected: list[Tensor]
    ) -> Comparison:
        """Compare two runs that were made elsewhere, allowing for rounding and for near ties."""
        found = self._allow_for_rounding(sample, outputs, expected, [])
        if not found.difference or not any(map(is_decision, self._original.walk())):
            return found
        if id(sample) not in self._jittered:
            runs = (self._decide_again(sample, probe) for probe in jitters(self._tolerance))
            self._jittered[id(sample)] = [run for run in runs if run]
        rows = zip(outputs, expected, sample.outputs, *self._jittered[id(sample)], strict=False)
        outputs = [without_near_ties(*row, tolerance=self._tolerance) for row in rows]
        return self._allow_for_rounding(sample, outputs, expected, [])

    # Running

    def _plan(self, program: Program, sample: Sample, *probes: Probe) -> Evaluator:
        return Evaluator(
            program,
            eager=self._eager and program is self._original,
            max_iterations=self._search.max_iterations * _CANDIDATE_SLACK,
            probes=probes,
            keep_state=sample.runs > 1,
            device=self._device,
        )

    def _run(self, evaluator: Evaluator, sample: Sample) -> list[Tensor]:
        for _ in range(sample.runs):
            with seeded(self._seed):
                outputs = evaluator(sample.feeds)
        return outputs

    def _run_original(self, sample: Sample, *probes: Probe) -> list[Tensor] | None:
        try:
            return self._run(self._plan(self._original, sample, *probes), sample)
        except EvaluationError:
            return None

    def _decide_again(self, sample: Sample, probe: Probe) -> list[Tensor] | None:
        """Run the original under a probe that changes only its decisions."""
        return self._run_original(sample, probe, Resuming(sample.checkpoint))

    def _second_run(self, candidate: Program) -> list[Sample]:
        """The input sets to run twice: none, unless a program writes a parameter."""
        if not writes_parameters(self._original) and not writes_parameters(candidate):
            return []
        return self._run_twice

    @functools.cached_property
    def _run_twice(self) -> list[Sample]:
        """One set for each way through the program, since a write may be on any of them."""
        by_way = {frozenset(sample.seen): sample for sample in reversed(self._samples)}
        twice = [replace(sample, runs=2) for sample in by_way.values()]
        if not writes_parameters(self._original):
            return twice
        ran = ((sample, self._run_original(sample)) for sample in twice)
        return [replace(sample, outputs=outputs) for sample, outputs in ran if outputs]

    def _perturbed_outputs(self, sample: Sample) -> Iterator[list[Tensor]]:
        """The original's outputs under random rounding; each run is made once, when asked for."""
        for turn in range(_PERTURBED_RUNS[sample.is_light]):
            if (key := (id(sample), turn)) not in self._perturbed:
                self._perturbed[key] = self._run_original(sample, rounding.RandomRounding(turn))
            if outputs := self._perturbed[key]:
                yield outputs

    # Judging

    def _judge(
        self,
        candidate: Program,
        sample: Sample,
        outputs: list[Tensor],
        recording: Recording | None,
        notes: list[str],
    ) -> Comparison:
        """Compare, and on a difference allow for near ties and then for amplified rounding."""
        expected, tolerance = sample.outputs, self._tolerance
        found = compare(self._telling(outputs, expected, sample), expected, tolerance)
        if not found.difference:
            return found
        expected = self._break_ties_alike(candidate, sample, recording, notes) or expected
        return self._allow_for_rounding(sample, outputs, expected, notes)

    def _allow_for_rounding(
        self, sample: Sample, outputs: list[Tensor], expected: list[Tensor], notes: list[str]
    ) -> Comparison:
        outputs, tolerance = self._telling(outputs, expected, sample), self._tolerance
        found = compare(outputs, expected, tolerance)
        if not found.difference or not tolerance:
            return found
        for perturbed in self._perturbed_outputs(sample):
            rows = zip(outputs, expected, perturbed, sample.outputs, strict=False)
            if sample.is_edge:
                outputs = [rounding.where_steady(*row) for row in rows]
            else:
                outputs = [rounding.within_rounding(*row, tolerance) for row in rows]
            if not compare(outputs, expected, tolerance).difference:
                if not sample.is_edge:
                    notes.append(_AMPLIFIES_ROUNDING)
                return Comparison(found.error)
        return compare(outputs, expected, tolerance)

    def _telling(self, outputs: list[Tensor], expected: list[Tensor], sample: Sample) -> list[Any]:
        if not sample.is_edge:
            return outputs
        rows = zip(outputs, expected, self._samples[0].outputs, strict=False)
        return [rounding.where_defined(*row, self._tolerance) for row in rows]

    def _break_ties_alike(
        self, candidate: Program, sample: Sample, recording: Recording | None, notes: list[str]
    ) -> list[Tensor] | None:
        """The original's outputs with its near ties broken as the candidate broke them, if any."""
        if not any(map(is_decision, self._original.walk())):
            return None
        if recording is None:
            recording = Recording()
            self._run(self._plan(candidate, sample, recording), sample)
        replay = Replay(recording, self._tolerance)
        replayed = self._decide_again(sample, replay)
        if not replayed or not replay.flipped:
            return None
        names = Names(self._original)
        ops = ", ".join(f"op {names.number(op)} ({op.short_name})" for op in replay.flipped)
        if not sample.is_edge:
            notes.append(f"rounding flips near ties at {ops}; broken alike, the outputs agree")
        return replayed

    def _excuses(self, sample: Sample, error: float) -> list[str]:
        """Say so if the original is too sensitive to rounding for any allowance."""
        runs = self._perturbed_outputs(sample) if error < np.inf else ()
        own = max((rounding.rounding_error(run, sample.outputs) for run in runs), default=0)
        if not error / rounding.MARGIN < own < np.inf:
            return []
        return [
            f"the original's outputs move by {own:.1e} when it rounds differently, "
            "so this may be rounding: try realistic --inputs, or a larger --tolerance"
        ]


def agreement(error: float, sets: int, edges: int, shapes: Sequence[str] = ()) -> CheckResult:
    """The result when all is alike on so many input sets and edge cases."""
    summary = f"worst error {error:.1e} on {counted(sets, 'input set')}"
    summary += f" ({'; '.join(shapes)})" if shapes else ""
    summary += f" and {counted(edges, 'edge case')}" if edges else ""
    return CheckResult("checked", summary, error=error, input_sets=sets, edge_cases=edges)


def _differs(difference: str, sample: Sample, error: float) -> CheckResult:
    shown = " ".join(
        f"{name}={feed.item()}" if feed.size == 1 else f"{name}=[{show_shape(feed.shape)}]"
        for name, feed in sample.feeds.items()
    )
    if sample.runs > 1:
        difference = f"on a second run, {difference}"
    if sample.is_edge:
        shown += ", an edge case"
    summary = f"{difference} (with {shown})" if shown else difference
    feeds = {name: feed.copy() for name, feed in sample.feeds.items()}
    return CheckResult("differs", summary, feeds=feeds, error=error if error < np.inf else None)


def accept_choices(
    program: Program, shapes: Mapping[str, Sequence[int]], inputs: Mapping[str, Tensor]
) -> tuple[dict[str, Shape], Feeds]:
    """Check what the user has fixed, and copy it."""
    types = {name: value.type for name, value in program.inputs.items()}
    try:
        check_names([*shapes, *inputs], types)
        fixed = {name: accept_feed(name, x, types[name]).copy() for name, x in inputs.items()}
        sized = {name: tuple(map(operator.index, shape)) for name, shape in shapes.items()}
    except (EvaluationError, TypeError) as error:
        raise UsageError(str(error)) from error
    for name, shape in sized.items():
        type, shown = types[name], f"[{show_shape(shape)}]"
        is_sound = isinstance(type, TensorType) and fits(shape, type.shape)
        if not is_sound or min(shape, default=0) < 0:
            raise UsageError(f"input {name!r} is {type}, so its shape cannot be {shown}")
        if name in fixed and fixed[name].shape != shape:
            raise UsageError(f"input {name!r} is given the shape {shown}, and an array of another")
    return sized, fixed


def _interface_change(original: Program, candidate: Program) -> str | None:
    before, after = list(original.inputs), list(candidate.inputs)
    if before != after:
        return f"the inputs are {after}, but were {before}"
    before, after = ([op.attrs["name"] for op in p.fetches] for p in (original, candidate))
    if before != after[: len(before)]:
        return f"the outputs are {after}, but were {before}"
    return None


def show_shapes(shapes: Mapping[str, Shape]) -> str:
    shown = " ".join(f"{name}=[{show_shape(shape)}]" for name, shape in shapes.items())
    return shown or "no inputs"


def _headline(error: PirwError) -> str:
    return error.message.partition("\n")[0]
