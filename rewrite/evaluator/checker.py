"""The check: whether a rewritten program still computes what the original did."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from rewrite.errors import EvaluationError, PirwError, UsageError
from rewrite.evaluator.comparison import Comparison, compare
from rewrite.evaluator.failures import LimitError, show_shape
from rewrite.evaluator.feeds import accept_feed, check_names, fits
from rewrite.evaluator.meters import Meter
from rewrite.evaluator.probes import Probe
from rewrite.evaluator.running import Evaluator
from rewrite.evaluator.search import Feeds, Sample, Search, is_caused_by
from rewrite.evaluator.ties import Recording, Replay, is_decision
from rewrite.evaluator.weaknesses import unreached_blocks, weaknesses
from rewrite.ir import Names, Program, Shape, TensorType
from rewrite.ops import Tensor
from rewrite.ops.random import seeded

MEMORY_LIMIT = 2_000_000_000

_CANDIDATE_SLACK = 2  # hoisting and merging keep values for longer
_NEAR_MISS = 100  # in tolerances
_SETS_LISTED = 3


@dataclass
class CheckResult:
    """`summary` is one line, and `notes` say where agreement proves less than it seems to.

    `feeds` is the input set on which the programs differ. `error` is the worst difference between
    floats, as a share of their output's scale.
    """

    status: Literal["checked", "not checked", "differs"]
    summary: str
    notes: list[str] = field(default_factory=list)
    feeds: dict[str, Tensor] | None = field(default=None, repr=False, compare=False)
    error: float | None = None
    input_sets: int = 0
    unreached_blocks: int = 0

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "feeds"}


class Checker:
    """Runs `original` now, on seeded inputs of its own choice, to `check` programs against later.

    shapes, inputs: fix the shapes, or the contents, of the inputs that they name.
    tolerance: how far floats may differ, as a share of their output's greatest magnitude.
    eager: run the original as eager Paddle would, and candidates as saved programs.
    memory_limit: the bytes that the tensors of one run may take, not counting weights.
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
    ) -> None:
        if not 0 <= tolerance < np.inf:
            raise UsageError(f"the tolerance must be a number from 0 up, but is {tolerance}")
        sized, fixed = _accept_choices(original, shapes or {}, inputs or {})
        self._original = original.clone()
        self._tolerance, self._eager, self._seed = tolerance, eager, seed
        self._memory_limit = memory_limit
        self._samples: list[Sample] = []
        try:
            search = Search(self._original, sized, fixed, tolerance, eager, seed, memory_limit)
            search.run()
        except EvaluationError as error:
            self._obstacle = _headline(error)
            return
        self._samples, self._search = search.samples, search
        if search.samples:
            self._notes = weaknesses(self._original, search.samples, tolerance)
            return
        assert search.failure is not None
        failure, tried = search.failure
        is_ours = is_caused_by(failure, (LimitError, MemoryError, NotImplementedError))
        if (sized or fixed) and not is_ours:
            raise UsageError(f"the program fails on the given {_show_shapes(tried)}: {failure}")
        self._obstacle = f"the original fails on {_show_shapes(tried)}: {_headline(failure)}"
        if tried and not is_ours:
            self._obstacle += "; give --shape or --inputs that suit it"

    def check(self, candidate: Program) -> CheckResult:
        """Compare `candidate`, which may have more outputs at the end, with the original."""
        if change := _interface_change(self._original, candidate):
            return CheckResult("differs", change)
        if not self._samples:
            return CheckResult("not checked", self._obstacle)
        notes, worst = list(self._notes), 0.0
        sample = self._samples[0]
        meter = Meter(self._memory_limit * _CANDIDATE_SLACK)
        try:
            evaluator = self._plan(candidate, meter)
            for sample in self._samples:
                outputs = self._run(evaluator, sample.feeds)
                found = compare(outputs, sample.outputs, self._tolerance)
                if found.difference:
                    found = self._allow_for_ties(candidate, sample, outputs, notes) or found
                if found.difference:
                    result = _differs(found.difference, sample, found.error)
                    result.notes += self._excuses(sample, found.error)
                    return result
                worst = max(worst, found.error)
        except PirwError as error:
            return _differs(f"the new program fails: {_headline(error)}", sample, np.inf)
        return CheckResult(
            "checked",
            f"worst error {worst:.1e} on {self._show_sets()}",
            list(dict.fromkeys(notes)),
            error=worst,
            input_sets=len(self._samples),
            unreached_blocks=len(unreached_blocks(self._original, self._samples)),
        )

    def _plan(self, program: Program, probe: Probe, eager: bool = False) -> Evaluator:
        limit = self._search.max_iterations * _CANDIDATE_SLACK
        return Evaluator(program, eager=eager, max_iterations=limit, probes=[probe])

    def _run(self, evaluator: Evaluator, feeds: Feeds) -> list[Tensor]:
        with seeded(self._seed):
            return evaluator(feeds)

    def _allow_for_ties(
        self, candidate: Program, sample: Sample, outputs: list[Tensor], notes: list[str]
    ) -> Comparison | None:
        """Compare again, with the original's near ties broken as the candidate broke them."""
        if not any(map(is_decision, self._original.walk())):
            return None
        recording = Recording()
        self._run(self._plan(candidate, recording), sample.feeds)
        replay = Replay(recording, self._tolerance)
        try:
            replayed = self._run(self._plan(self._original, replay, self._eager), sample.feeds)
        except EvaluationError:
            return None
        if not replay.flipped:
            return None
        names = Names(self._original)
        ops = ", ".join(f"op {names.number(op)} ({op.short_name})" for op in replay.flipped)
        notes.append(f"rounding flips near ties at {ops}; broken alike, the outputs agree")
        return compare(outputs, replayed, self._tolerance)

    def _excuses(self, sample: Sample, error: float) -> list[str]:
        """Say so if the original itself is too sensitive to rounding for this tolerance."""
        if error > self._tolerance * _NEAR_MISS:
            return []
        own = self._search.unsteadiness(sample)
        if not error / 10 < own < np.inf:
            return []
        return [
            f"the original's outputs move by {own:.1e} when its inputs change in the last bit, "
            "so this may be rounding: try realistic --inputs, or a larger --tolerance"
        ]

    def _show_sets(self) -> str:
        shapes = ({name: feed.shape for name, feed in s.feeds.items()} for s in self._samples)
        listed = "; ".join(list(dict.fromkeys(map(_show_shapes, shapes)))[:_SETS_LISTED])
        count = len(self._samples)
        return f"{count} input set{'s' * (count > 1)} ({listed})"


def _differs(difference: str, sample: Sample, error: float) -> CheckResult:
    shown = " ".join(
        f"{name}={feed.item()}" if feed.size == 1 else f"{name}=[{show_shape(feed.shape)}]"
        for name, feed in sample.feeds.items()
    )
    summary = f"{difference} (with {shown})" if shown else difference
    feeds = {name: feed.copy() for name, feed in sample.feeds.items()}
    return CheckResult("differs", summary, feeds=feeds, error=error if error < np.inf else None)


def _accept_choices(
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


def _show_shapes(shapes: Mapping[str, Shape]) -> str:
    shown = " ".join(f"{name}=[{show_shape(shape)}]" for name, shape in shapes.items())
    return shown or "no inputs"


def _headline(error: PirwError) -> str:
    return error.message.partition("\n")[0]
