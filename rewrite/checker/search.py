"""Finding input sets on which a program runs, and which between them take each of its ways."""

import contextlib
import functools
import itertools
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rewrite.checker import guesses
from rewrite.checker.budgets import Budget, WindowWatch, too_large
from rewrite.checker.checkpoint import Checkpoint, Checkpointing, ops_before_decisions
from rewrite.checker.coverage import Coverage, ways_through
from rewrite.checker.guesses import Range, Shapes
from rewrite.errors import EvaluationError
from rewrite.evaluator.devices import CPU
from rewrite.evaluator.failures import EndlessLoopError, LimitError, RunError
from rewrite.evaluator.probes import is_float, tensors_in
from rewrite.evaluator.running import Evaluator
from rewrite.ir import Block, Program, Shape, TensorType, numpy_dtype
from rewrite.ops import Tensor
from rewrite.ops.random import seeded

Feeds = dict[str, Tensor]

# A guessed input can make a loop endless, so loops get more room only when nothing else works.
ITERATION_LIMITS = (2_000, 200_000)

# Work is counted in bytes written (see `Budget`).
_LIGHT_RUN = 4_000_000
_COSTLY_RUN = 100_000_000
_HEAVY_RUN = 1_500_000_000
_WORK_FOR_SEARCHING = 12_000_000_000
_WORK_FOR_EXPLORING = 400_000_000
_WORK_FOR_EDGES = 40_000_000  # beyond the empty batch and the smallest size, which are always run
_WORK_PER_SMALL_OP = 16_000  # on tiny tensors, the calls are the cost
_CHECKPOINTS_IN_LIMIT = 16
_SHAPES_TRIED = 160
_LARGEST_GUESS = 4_000_000  # elements in all inputs
_VARIATIONS_TRIED = 64
_LARGEST_STEERING_INPUT = 4096  # elements; a larger float input is data, and seldom why a run fails


@dataclass
class Sample:
    """One input set, and what the original made of it in the last of so many `runs`."""

    feeds: Feeds
    outputs: list[Any]
    seen: set[Hashable]
    work: int
    is_edge: bool = False
    runs: int = 1
    checkpoint: Checkpoint = field(default_factory=dict, repr=False)

    @property
    def shapes(self) -> Shapes:
        return {name: feed.shape for name, feed in self.feeds.items()}

    @property
    def is_light(self) -> bool:
        return self.work < _LIGHT_RUN

    @property
    def is_finite(self) -> bool:
        return all(np.isfinite(x).all() for x in tensors_in(self.outputs) if is_float(x))


class Search:
    """Collects a program's `samples` and `edges`. The user has fixed `shapes` and `inputs`."""

    def __init__(
        self,
        program: Program,
        shapes: Mapping[str, Shape],
        inputs: Feeds,
        eager: bool,
        seed: int,
        memory_limit: int,
        device: str,
    ) -> None:
        self.samples: list[Sample] = []
        self.edges: list[Sample] = []
        self.failure: tuple[EvaluationError, Shapes] | None = None
        self.max_iterations = ITERATION_LIMITS[0]
        self._program = program
        self._inputs = program.inputs
        self._types: dict[str, TensorType] = {}
        for name, value in self._inputs.items():
            if not isinstance(value.type, TensorType) or value.dtype == "undefined":
                raise EvaluationError(f"input {name!r} is a {value.type}, which cannot be fed")
            self._types[name] = value.type
        self._shapes = {**shapes, **{name: array.shape for name, array in inputs.items()}}
        self._fixed = inputs
        self._free = [name for name in self._inputs if name not in inputs]
        self._eager, self._seed = eager, seed
        self._guesser = guesses.ShapeGuesser(program, self._shapes)
        self._memory_limit, self._device = memory_limit, device
        self._rng = np.random.default_rng(seed)
        self._budget = Budget(memory_limit)
        self._coverage, self._windows = Coverage(), WindowWatch()
        # An eager view may be written through, and a device's plan copies what a kernel returns.
        skipped = set() if eager or device != CPU else ops_before_decisions(program)
        self._checkpointing = Checkpointing(skipped, memory_limit // _CHECKPOINTS_IN_LIMIT)
        self._spent = 0
        self._ranges: dict[str, Range] = {}

    def run(self) -> None:
        """Fill `samples`. When none is found, `failure` has the first error and its shapes."""
        for self.max_iterations in ITERATION_LIMITS:
            self._evaluator = Evaluator(
                self._program,
                eager=self._eager,
                device=self._device,
                max_iterations=self.max_iterations,
                probes=(self._budget, self._coverage, self._windows, self._checkpointing),
            )
            self._vary_shapes()
            if (
                self.samples
                or not self.failure
                or not is_caused_by(self.failure[0], EndlessLoopError)
            ):
                break
        if self.samples and self._free:
            self._vary_contents()
            self._explore()
            with contextlib.suppress(LimitError):  # too large to draw
                self._add_edges()

    # Running

    def _attempt(self, feeds: Feeds) -> Sample:
        try:
            with seeded(self._seed):
                outputs = self._evaluator(feeds)
        finally:
            self._spent += self._budget.work
            self._budget.release()
        checkpoint = self._checkpointing.checkpoint
        return Sample(feeds, outputs, self._coverage.seen, self._budget.work, checkpoint=checkpoint)

    def _try(self, feeds: Feeds) -> Sample | None:
        try:
            return self._attempt(feeds)
        except EvaluationError:
            return None

    def _draw(self, shapes: Shapes, ranges: Mapping[str, Range]) -> Feeds:
        sizes = (math.prod(shapes[n]) * numpy_dtype(self._types[n].dtype).itemsize for n in ranges)
        if (needed := sum(sizes)) > self._memory_limit // 4:  # drawn in double precision
            raise too_large(needed * 4, self._memory_limit)
        return {
            name: guesses.draw(self._rng, shapes[name], type.dtype, ranges[name])
            if name in ranges
            else self._fixed[name]
            for name, type in self._types.items()
        }

    # The first sets: sizes that work

    def _vary_shapes(self) -> None:
        self.failure = None
        is_dynamic = any(t.size is None for n, t in self._types.items() if n not in self._shapes)
        guesser = self._guesser
        last_resorts = itertools.takewhile(lambda _: not self.samples, guesser.wild(self._rng))
        proposed = itertools.chain(guesser.likely(), last_resorts)
        tried: list[Shapes] = []
        single: Shapes | None = None  # a large program's first sample, as a batch of one
        budget, largest, wanted = self._spent + _WORK_FOR_SEARCHING, _LARGEST_GUESS, 1
        for shapes in itertools.islice(proposed, _SHAPES_TRIED if is_dynamic else 1):
            if single or (tried and _elements(shapes) > largest):
                shapes = guesser.with_batch(shapes, 1)
            if single and _elements(shapes) >= _elements(single):
                continue  # a smaller size is as good a second one
            if shapes in tried or (tried and _elements(shapes) > max(largest, _elements(tried[0]))):
                continue
            tried.append(shapes)
            had_none = not self.samples
            endless = self._vary_ranges(shapes)
            if had_none and self.samples:  # further sizes are welcome, but not at any price
                work = self.samples[0].work
                budget = self._spent + _WORK_FOR_EXPLORING
                largest = _elements(shapes) * 16
                single = None if work < _LIGHT_RUN else guesser.with_batch(shapes, 1)
                wanted = 3 if work < _LIGHT_RUN else 2 if work < _COSTLY_RUN else 1
            if len(self.samples) >= wanted or self._spent > budget:
                return
            if endless and (len(tried) >= 3 or self.max_iterations > ITERATION_LIMITS[0]):
                return

    def _vary_ranges(self, shapes: Shapes) -> bool:
        """Add a sample of these shapes if one can be had; return whether a loop was endless."""
        left = {name: guesses.ranges_for(name, self._types[name], shapes) for name in self._free}
        fallback, endless = None, False
        while True:
            ranges = {name: choices[0] for name, choices in left.items()}
            try:
                sample = self._attempt(self._draw(shapes, ranges))
            except EvaluationError as error:
                self.failure = self.failure or (error, shapes)
                endless = is_caused_by(error, EndlessLoopError)
                suspects = self._suspects(error, shapes)
                if endless and self.max_iterations > ITERATION_LIMITS[0]:
                    break
            else:
                if sample.is_finite or fallback is None:
                    fallback = sample, ranges
                if sample.is_finite or sample.work > _HEAVY_RUN:
                    break
                # NaN agrees with NaN, which proves little: a log or a root wants other inputs.
                suspects = [name for name in left if is_float(sample.feeds[name])]
            if not (suspects := [name for name in suspects if len(left[name]) > 1]):
                break
            for name in suspects:
                del left[name][0]
        if fallback is not None:
            self._ranges = self._ranges or fallback[1]
            self.samples.append(fallback[0])
        return endless

    def _suspects(self, error: EvaluationError, shapes: Shapes) -> list[str]:
        """The inputs whose contents may be why the run failed."""
        if not isinstance(error, RunError):
            return []
        behind = guesses.inputs_behind(error.op)
        names = [name for name in self._free if self._inputs[name] in behind] or self._free
        return [
            name
            for name in names
            if "int" in self._types[name].dtype
            or math.prod(shapes[name]) <= _LARGEST_STEERING_INPUT
        ]

    # Further sets: other contents

    def _redrawn(self, floats: Range | None = None) -> Feeds:
        """The first set with other contents, and its floats from another range if one is given."""
        return self._draw(self.samples[0].shapes, self._with_floats(floats))

    def _with_floats(self, floats: Range | None) -> dict[str, Range]:
        first = self.samples[0].feeds
        return {
            name: floats if floats and is_float(first[name]) else range
            for name, range in self._ranges.items()
        }

    def _vary_contents(self) -> None:
        if self.samples[0].is_light and (sample := self._try(self._redrawn())):
            self.samples.append(sample)

    def _explore(self) -> None:
        """Add each variation that takes a way which no earlier set took."""
        first = self.samples[0]
        lone = [name for name in self._free if self._types[name].size == 1]
        flags = [name for name in lone if self._types[name].dtype == "bool"]
        numbers = [name for name in lone if name not in flags and first.is_light]

        def ways(sample: Sample) -> set[Hashable]:
            kinds = ((name, guesses.kind_of_number(sample.feeds[name])) for name in numbers)
            return {*sample.seen, *kinds, tuple(bool(sample.feeds[name]) for name in flags)}

        wanted = ways_through(self._program) | set(itertools.product(numbers, guesses.KINDS))
        wanted.update(itertools.islice(itertools.product((False, True), repeat=len(flags)), 16))
        taken = set().union(*map(ways, self.samples))
        budget = self._spent + max(_WORK_FOR_EXPLORING, 4 * first.work)
        for feeds in itertools.islice(self._variations(lone), _VARIATIONS_TRIED):
            if wanted <= taken or self._spent > budget:
                break
            if (sample := self._try(feeds)) and not ways(sample) <= taken:
                taken |= ways(sample)
                self.samples.append(sample)
        # Some branches are taken by size, empty inputs among them.
        blocks = {way for way in wanted if isinstance(way, Block)}
        for feeds in self._resized() if first.is_light else ():
            if blocks <= taken or self._spent > budget:
                break
            if (sample := self._try(feeds)) and (sample.seen & blocks) - taken:
                taken |= sample.seen
                self.samples.append(sample)

    def _variations(self, lone: list[str]) -> Iterator[Feeds]:
        """Change one lone input at a time, then all floats, then everything at random."""
        first = self.samples[0]
        choices = {n: guesses.lone_values(self._types[n].dtype, self._thresholds) for n in lone}

        def setting(feeds: Feeds, values: Mapping[str, float]) -> Feeds:
            return feeds | {name: np.full_like(feeds[name], n) for name, n in values.items()}

        def one_at_a_time(turns: range) -> Iterator[Feeds]:
            for turn, name in itertools.product(turns, lone):
                if turn < len(choices[name]):
                    yield setting(first.feeds, {name: choices[name][turn]})

        yield from one_at_a_time(range(3))
        ranges = guesses.other_ranges(self._thresholds)
        if first.is_light:
            yield from map(self._redrawn, ranges)
        yield from one_at_a_time(range(3, 3 + _VARIATIONS_TRIED // 3 // max(len(lone), 1)))
        for floats in itertools.cycle([None, *ranges[:2]]) if lone else ():
            values = {name: self._rng.choice(choices[name]) for name in lone}
            yield setting(self._redrawn(floats) if first.is_light else first.feeds, values)

    def _resized(self) -> Iterator[Feeds]:
        dynamic = [n for n, t in self._types.items() if t.size is None and n not in self._shapes]
        for size in guesses.other_sizes(self._thresholds) if dynamic else ():
            shapes = self.samples[0].shapes
            for name in dynamic:
                shapes[name] = tuple(size if n < 0 else n for n in self._types[name].shape)
            if _elements(shapes) < _LIGHT_RUN:
                with contextlib.suppress(LimitError):
                    yield self._draw(shapes, self._ranges)

    # Edge cases. Those on which the program fails are dropped.

    def _add_edges(self) -> None:
        """The empty batch, the smallest size that works, and as many more as are cheap."""
        first, guesser = self.samples[0], self._guesser
        self._windows.is_on = True
        if (empty := guesser.with_batch(first.shapes, 0)) != first.shapes:
            self._add_edge(self._draw(empty, self._ranges))
        single = guesser.with_batch(first.shapes, 1)
        smaller = (shapes for shapes in guesser.small() if _elements(shapes) < _elements(single))
        sizes = iter([*smaller, single, first.shapes])
        mixed = guesses.edge_values(self._thresholds)[0]
        if not any(self._add_edge(self._among(shapes, mixed)) for shapes in sizes):
            model = first  # it may be the values that fail
        else:
            model = first if first.is_light else self.edges[-1]
        calls = _WORK_PER_SMALL_OP * self._program.op_count
        left = _WORK_FOR_EDGES
        for feeds in self._further_edges(model.shapes, sizes):
            if left < model.work + calls:
                break
            self._add_edge(feeds)
            left -= self._budget.work + calls

    def _further_edges(self, shapes: Shapes, next_sizes: Iterator[Shapes]) -> Iterator[Feeds]:
        if any(map(self._is_data, self._free)):
            mixed, *others = guesses.edge_values(self._thresholds)
            yield from (self._among(shapes, values) for values in others)
            yield self._among(shapes, mixed)
            yield self._draw(shapes, self._with_floats(guesses.WIDE))  # for clip and relu6
        small = [edge.shapes for edge in self.edges if _elements(edge.shapes)][:1]
        tried = [sample.shapes for sample in self.samples]
        for other in (*small, *itertools.islice(next_sizes, 2), self._guesser.empty_sequences()):
            if other not in tried:
                tried.append(other)
                yield self._draw(other, self._ranges)

    def _is_data(self, name: str) -> bool:
        is_size = guesses.is_size(name, self._types[name])
        return is_float(self.samples[0].feeds[name]) and not is_size

    def _among(self, shapes: Shapes, floats: Sequence[float]) -> Feeds:
        """Floats take these values. Integers and image sizes take the ends of their range."""
        feeds = dict(self._fixed)
        for name, range in self._ranges.items():
            values, dtype = floats if self._is_data(name) else range, self._types[name].dtype
            feeds[name] = guesses.draw_among(self._rng, shapes[name], dtype, values)
        return {name: feeds[name] for name in self._types}

    def _add_edge(self, feeds: Feeds) -> bool:
        if sample := self._try(feeds):
            sample.is_edge = True
            self.edges.append(sample)
        return sample is not None

    @functools.cached_property
    def _thresholds(self) -> list[float]:
        return guesses.thresholds(self._program)


def _elements(shapes: Shapes) -> int:
    return sum(map(math.prod, shapes.values()))


def is_caused_by(error: EvaluationError, kind: Any) -> bool:
    return isinstance(error.cause if isinstance(error, RunError) else error, kind)
