"""A run over a folder tree: decide what is to do, have it done, and put the results in place."""

import contextlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter

from passes.batch.cluster import ClusterPool
from passes.batch.digests import digest_program
from passes.batch.jobs import Job, Recipe, Result, cause_of, size_of
from passes.batch.mirror import Mirror, leave_out_earlier_outputs
from passes.batch.pools import LocalPool, Pool, ThisProcess, run_jobs
from passes.batch.record import Record
from passes.batch.report import Outcome, TreeReport
from passes.batch.scratch import claim
from passes.settings import Settings
from rewrite.errors import PirwError, RefusedError, UsageError
from rewrite.formats import move_program, scan_tree, weights_path
from rewrite.formats.atomic import locked
from rewrite.formats.legacy.paths import IN_PLACE, json_name
from rewrite.patterns import Observer

Progress = Callable[[Outcome, int, int], object]
StrPath = str | os.PathLike[str]

_STALE = "the output of an earlier run is still there"


def optimize_tree(
    source: StrPath,
    output: StrPath | None = None,
    settings: Settings | None = None,
    *,
    jobs: int | None = None,
    timeout: float | None = None,
    scheduler: str | None = None,
    in_place: bool = False,
    force: bool = False,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> TreeReport:
    """Optimize every program under `source` into the same place under `output`; copy the rest.

    The keywords are the options of `pirw optimize`. `progress` is called after each job with its
    outcome, the number of jobs finished and their total. A program that fails is in the report's
    `failed`; only unusable arguments raise.
    """
    batch = Batch(source, output, settings or Settings(), in_place=in_place, force=force)
    return batch.plan() if dry_run else batch.run(Placement(jobs, timeout, scheduler), progress)


@dataclass(frozen=True)
class Placement:
    """Where jobs run, and for how long. With `observers`, that is in this process."""

    jobs: int | None = None
    timeout: float | None = None
    scheduler: str | None = None
    observers: Sequence[Observer] | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UsageError(f"the number of jobs must be 1 or more, not {self.jobs}")
        if self.timeout is not None and not self.timeout > 0:
            raise UsageError(f"the timeout must be more than 0 seconds, not {self.timeout}")
        if self.jobs is not None and self.scheduler is not None:
            raise UsageError("-j does not go with --scheduler: the cluster has its own workers")

    def open(self, recipe: Recipe) -> Pool:
        if self.observers is not None:
            return ThisProcess(recipe, self.observers)
        if self.scheduler is not None:
            return ClusterPool(recipe, self.timeout, self.scheduler)
        return LocalPool(recipe, self.timeout, self.jobs)


class Batch:
    """For one `plan` or one `run`.

    A tree's only program is treated as if it had been named: `lone_result` is its result with the
    full report, and if it fails, nothing is written.
    """

    def __init__(
        self,
        source: StrPath,
        output: StrPath | None,
        settings: Settings,
        *,
        in_place: bool = False,
        force: bool = False,
    ) -> None:
        self._start = perf_counter()
        self.source, self.output = Path(source), _output_folder(source, output, in_place)
        self._in_place, self._force = in_place, force
        self._recipe = Recipe.of(settings)
        self.tree = scan_tree(source, exclude=None if in_place else output)
        leave_out_earlier_outputs(self.tree)
        if in_place and all(json_name(name) != name for name in self.tree.programs):
            raise UsageError(IN_PLACE, source)
        self.is_lone = len(self.tree.programs) == 1
        self.lone_result: Result | None = None
        self._mirror = Mirror(self.tree, self.output, in_place)
        self._report = TreeReport(self.source, self.output)

    def plan(self) -> TreeReport:
        """Say what a run would do, and write nothing."""
        self._report.dry_run = True
        reasons = self._survey(Record(self.output))
        self._report.outcomes += (Outcome(n, "to do", cause=why) for n, why in reasons.items())
        self._copy_others()
        return self._finish()

    def run(self, placement: Placement, progress: Progress | None = None) -> TreeReport:
        with claim(self.output) as scratch:
            self._mirror.recover()
            if self._in_place:
                self._mirror.unshare()
            record = Record(self.output)
            if names := list(self._survey(record)):
                with contextlib.closing(placement.open(self._recipe)) as pool:
                    self._work(names, pool, scratch, record, progress)
            for failure in self._report.failed:
                if _STALE in failure.warnings:  # its old dictionary must stay with it
                    self._mirror.take_copies(failure.name)
            if not (self.is_lone and self._has_failed(self.tree.programs[0])):
                self._copy_others()
            try:
                record.settle()
            except PirwError as error:
                self._report.notes.append(str(error))  # unsettled, it says the same
        return self._finish()

    def _has_failed(self, name: str) -> bool:
        return any(failure.name == name for failure in self._report.failed)

    def _survey(self, record: Record) -> dict[str, str]:
        """Report all that needs no job, and return the other programs, each with the reason."""
        tree, report = self.tree, self._report
        if record.problem:
            report.notes.append(f"{record.path}: {record.problem}")
        report.notes += (f"{self.source / n}: left out: {why}" for n, why in tree.skipped.items())
        report.outcomes += (Outcome(n, "not handled", cause=why) for n, why in tree.legacy.items())
        report.outcomes += (Outcome(n, "failed", cause=why) for n, why in tree.unreadable.items())
        present = set(tree.programs)
        for name in [name for name in record.entries if name not in present]:
            if not os.path.lexists(self._mirror.target(name)):
                del record.entries[name]

        reasons = {}
        aliases = self._mirror.aliases() if self._in_place else {}
        for name in tree.programs:
            if name in aliases:
                report.notes.append(f"{self.source / name}: left out: it is {aliases[name]} again")
            elif self._in_place and json_name(name) != name:
                report.outcomes.append(Outcome(name, "not handled", cause=IN_PLACE))
            elif isinstance(verdict := self._judge(name, record), Outcome):
                report.outcomes.append(verdict)
            elif (cause := self._mirror.obstacle(name)) is not None:
                report.outcomes.append(Outcome(name, "failed", cause=cause))
                self._mirror.take_copies(name)  # the files there are the other program's
            else:
                reasons[name] = verdict
        return reasons

    def _judge(self, name: str, record: Record) -> Outcome | str:
        """The outcome of a program, if it is known already; else why it needs a job."""
        entry = record.entries.get(name)
        if entry is None:
            return "it is new"
        if self._force or (entry.damage is not None and self.is_lone):
            return "it is forced" if self._force else "it failed before"
        if entry.recipe != self._recipe.digest:
            return "the pipeline, a plug-in, an option or the version has changed"
        current = digest_program(self.source / name)
        if current != (entry.output if self._in_place and entry.output else entry.input):
            return "the input has changed"
        if entry.damage is not None:
            return self._failure(name, entry.damage)
        if not self._in_place and digest_program(self._mirror.target(name)) != entry.output:
            return "the output is missing or has changed"
        return Outcome(name, "up to date", entry.figures)

    def _work(
        self, names: list[str], pool: Pool, scratch: Path, record: Record, progress: Progress | None
    ) -> None:
        # Largest first, so that no long job starts when the others are nearly done.
        names.sort(key=lambda name: -size_of(self.source / name))
        source, output = self.source.absolute(), self.output.absolute()
        jobs = (
            Job(name, source / name, output / json_name(name), scratch, self.is_lone)
            for name in names
        )
        for finished, (job, result) in enumerate(run_jobs(pool, jobs), 1):
            try:
                self._accept(job, result, record)
            except PirwError as error:
                cause = result.cause or cause_of(error, job.source)
                result = Result(cause=cause, exit_status=error.exit_status, seconds=result.seconds)
            if result.cause is not None or result.entry is None:
                outcome = self._failure(job.name, result.cause or "", result.seconds)
            else:
                figures = result.entry.figures
                outcome = Outcome(
                    job.name, "optimized", figures, None, result.warnings, result.seconds
                )
            self._report.outcomes.append(outcome)
            self.lone_result = result if self.is_lone else None
            if progress is not None:
                progress(outcome, finished, len(names))

    def _accept(self, job: Job, result: Result, record: Record) -> None:
        """The program comes last: a folder that has it is complete, and known to the record."""
        if result.entry is None:
            return
        entry = replace(result.entry, in_place=self._in_place)
        if result.saved is None:
            if not self.is_lone:
                record.add(job.name, entry)
            return
        try:
            if not self._copy_others(job.name):
                raise PirwError("it was not written, since a file beside it could not be copied")
            with locked(job.target):
                if self._in_place and digest_program(job.source) != entry.input:
                    raise RefusedError("it was changed while it was being optimized")
                record.add(job.name, entry)
                move_program(result.saved, job.target)
        finally:
            for file in (result.saved, weights_path(result.saved)):
                with contextlib.suppress(OSError):  # unless it failed, they have been moved
                    file.unlink()

    def _copy_others(self, program: str | None = None) -> bool:
        """Copy the files that go with a program, or all that remain; False if a write failed."""
        is_written = True
        for name in self._mirror.take_copies(program):
            if self._force or not self._mirror.has_copy(name):
                try:
                    if not self._report.dry_run:
                        self._mirror.copy(name)
                    self._report.copied += 1
                except PirwError as error:
                    cause = cause_of(error, self.source / name)
                    self._report.outcomes.append(Outcome(name, "failed", cause=cause))
                    is_written &= error.path == self.source / name
        return is_written

    def _failure(self, name: str, cause: str, seconds: float | None = None) -> Outcome:
        is_stale = not self._in_place and os.path.lexists(self._mirror.target(name))
        return Outcome(name, "failed", None, cause, (_STALE,) if is_stale else (), seconds)

    def _finish(self) -> TreeReport:
        self._report.outcomes.sort(key=lambda outcome: outcome.name)
        self._report.seconds = perf_counter() - self._start
        return self._report


def _output_folder(source: StrPath, output: StrPath | None, in_place: bool) -> Path:
    is_same = output is not None and os.path.realpath(output) == os.path.realpath(source)
    if in_place:
        if output is not None and not is_same:
            raise UsageError("give either an output or --in-place, not both")
        return Path(source)
    if output is None:
        raise UsageError("give an output folder, or --in-place")
    if is_same:
        raise UsageError("it is the input too; to replace its programs, use --in-place", output)
    if os.path.lexists(output) and not Path(output).is_dir():
        raise UsageError("the output of a folder is a folder, and this is a file", output)
    return Path(output)
