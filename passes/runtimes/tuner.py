"""`--tune`: choosing among forms that compute the same, by timing the whole model with each.

The search starts from the cost model's choices. It reverses those for one form at all sites
together, then for each half of the sites, and so on down to single ones. So the changes that are
large enough to measure come first, and the search can stop at any time.
"""

import filecmp
import itertools
import tempfile
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic

from passes.runtimes.client import RUNTIMES, Outputs, RuntimeFailure, Runtimes, Subject
from passes.runtimes.timing import speed_up
from passes.tuning.choices import Chooser, Question, choosing
from passes.tuning.saved import Choices
from rewrite import Pass, Program, save
from rewrite.checker.comparison import compare
from rewrite.errors import UsageError, counted
from rewrite.formats import weights_path
from rewrite.ops import Tensor
from rewrite.pipeline import Target, run_passes

_LEAST_GAIN = 1.01  # two loads of one program differ by about this much
_SECONDS_PER_RACE = 1.0


@dataclass
class Tuning:
    """The `choices` made in `runtime`. `kept` has each change that won, with its speed-up."""

    choices: Choices
    runtime: str
    trials: int = 0
    kept: list[tuple[str, float]] = field(default_factory=list)
    is_complete: bool = True

    def __str__(self) -> str:
        if self.is_complete and not self.trials:
            return "nothing to tune: no rule has a choice of forms in this model"
        head = f"tuned in {RUNTIMES[self.runtime]}: {counted(self.trials, 'change')} tried"
        ending = "" if self.is_complete else "; the time ran out, and --tune-seconds gives more"
        lines = [f"  {change}: {ratio:.2f} times as fast" for change, ratio in self.kept]
        return "\n".join([f"{head}, {len(self.kept)} kept{ending}", *lines])


@dataclass(frozen=True)
class _Build:
    """What the passes made under one set of answers, saved."""

    path: Path
    asked: Mapping[str, Question]

    @property
    def answers(self) -> dict[str, bool]:
        """Enough to make it again: where alike sites got both answers, the cost model gave them."""
        return {k: all(each.answers) for k, each in self.asked.items() if len(each.answers) == 1}

    def is_same_as(self, other: "_Build") -> bool:
        pairs = (self.path, other.path), (weights_path(self.path), weights_path(other.path))
        return all(not a.exists() or filecmp.cmp(a, b, shallow=False) for a, b in pairs)

    def remove(self) -> None:
        self.path.unlink()
        weights_path(self.path).unlink(missing_ok=True)


@dataclass
class Tuner:
    """Times what `passes` make of `program` on `feeds`, in the last of the target's runtimes."""

    runtimes: Runtimes
    program: Program
    passes: Sequence[Pass]
    target: Target
    feeds: Mapping[str, Tensor]
    threads: int = 1
    tolerance: float = 1e-4

    def run(
        self,
        seconds: float,
        start: Mapping[str, bool],
        progress: Callable[[str], object] = lambda change: None,
    ) -> Tuning:
        """Search for this long, from the answers in `start`. `progress` is told of each trial.

        Raises `RuntimeFailure` if the untuned result does not run.
        """
        if not self.target.runtimes:
            raise UsageError(f"the target {self.target.name} names no runtime to tune in")
        self._deadline, self._runtime = monotonic() + seconds, self.target.runtimes[-1]
        self._shapes = {name: feed.shape for name, feed in self.feeds.items()}
        with tempfile.TemporaryDirectory(prefix="pirw-") as folder:
            self._paths = (Path(folder, f"build{i}.json") for i in itertools.count())
            return self._search(self._build(start), progress)

    def _search(self, best: _Build, progress: Callable[[str], object]) -> Tuning:
        tuning = Tuning(Choices(self._shapes, best.answers), self._runtime)
        if not best.asked:
            return tuning
        expected = self._outputs(best)
        waiting, seen = deque(_groups(best, set())), set(best.asked)
        while waiting and monotonic() < self._deadline:
            sites = [key for key in waiting.popleft() if key in best.asked]
            if not sites:
                continue
            first = best.asked[sites[0]]
            answer, form = not any(first.answers), first.form
            what = sites[0] if len(sites) == 1 else f"{form} at {len(sites)} kinds of site"
            change = f"{'with' if answer else 'without'} {what}"
            progress(change)
            tuning.trials += 1
            trial = self._build({**best.answers, **dict.fromkeys(sites, answer)})
            if ratio := self._gain(best, trial, expected):
                best, trial = trial, best
                tuning.kept.append((change, ratio))
                waiting += _groups(best, seen)  # a new form may raise new questions
                seen |= set(best.asked)
            trial.remove()
            if len(sites) > 1:
                waiting += (sites[: len(sites) // 2], sites[len(sites) // 2 :])
        tuning.choices = Choices(self._shapes, best.answers)
        tuning.is_complete = monotonic() < self._deadline
        return tuning

    def _build(self, tuned: Mapping[str, bool]) -> _Build:
        program, path = self.program.clone(), next(self._paths)
        with choosing(Chooser(self.target.costs, self._shapes, tuned)) as chooser:
            run_passes(program, self.passes, target=self.target)
        save(program, path)
        return _Build(path, chooser.asked)

    def _gain(self, best: _Build, trial: _Build, expected: Outputs) -> float | None:
        """The trial's speed-up, if it wins two races beyond doubt and computes the same.

        Where a program lies in memory changes its speed, so the two are loaded in both orders.
        """
        if trial.is_same_as(best):
            return None
        old, new = (Subject(build.path, self._runtime) for build in (best, trial))
        ratios = []
        try:
            for order in ([old, new], [new, old]):
                timings = self.runtimes.time(
                    order,
                    self.feeds,
                    seconds=_SECONDS_PER_RACE,
                    threads=self.threads,
                    timeout=max(self._deadline - monotonic(), 0.01),
                )
                found = speed_up(timings[order.index(old)], timings[order.index(new)])
                if found.low < _LEAST_GAIN:
                    return None
                ratios.append(found.ratio)
            differs = compare(self._outputs(trial), expected, self.tolerance).difference
        except RuntimeFailure:  # the form fails there, or the time is up
            return None
        return None if differs else min(ratios)

    def _outputs(self, build: _Build) -> Outputs:
        return self.runtimes.run(build.path, self._runtime, [self.feeds])[-1]


def _groups(build: _Build, seen: set[str]) -> list[list[str]]:
    """The unseen sites of each form that have one answer; first those where most is at stake."""
    stakes = {key: abs(each.saving) for key, each in build.asked.items() if key not in seen}
    groups: dict[tuple[str, bool], list[str]] = {}
    for key in sorted(stakes, key=lambda key: -stakes[key]):
        question = build.asked[key]
        groups.setdefault((question.form, any(question.answers)), []).append(key)
    return list(groups.values())
