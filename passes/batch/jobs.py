"""One program's share of a batch: from its files to a finished copy in a scratch folder."""

import dataclasses
import os
import traceback
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from shutil import which
from time import perf_counter
from typing import Self

from passes.batch.digests import SWITCHES, digest_program, digest_recipe
from passes.batch.record import Entry
from passes.batch.report import Figures
from passes.files import optimize_loaded
from passes.settings import Settings
from rewrite import Pass, load, save
from rewrite.errors import FormatError, PirwError, RefusedError
from rewrite.formats.files import weights_files
from rewrite.formats.npz import read_arrays
from rewrite.patterns import Observer
from rewrite.pipeline import Report

_MOST_DAMAGED_BYTES = 1 << 28  # a larger input is refused sooner than it is hashed


@dataclass(frozen=True)
class Recipe:
    """What all jobs of a run share. Its paths are absolute, so that it works anywhere."""

    settings: Settings
    digest: str
    switches: Mapping[str, str]

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Raises if the settings are unusable, which is better said once than for each program."""
        settings.pipeline()
        if settings.inputs is not None:
            read_arrays(settings.inputs)
        settings = dataclasses.replace(
            settings,
            plugins=[Path(plugin).absolute() for plugin in settings.plugins],
            inputs=settings.inputs and Path(settings.inputs).absolute(),
            python=settings.python and Path(which(settings.python) or settings.python).absolute(),
        )
        switches = {name: os.environ[name] for name in SWITCHES if name in os.environ}
        return cls(settings, digest_recipe(settings), switches)


@dataclass(frozen=True)
class Job:
    """The result goes under `scratch`, and not to `target`. `detailed` asks for the full report."""

    name: str
    source: Path
    target: Path
    scratch: Path
    detailed: bool = False


@dataclass(frozen=True)
class Result:
    """Either the program is `saved`, or there is a `cause`. `entry` is for the record."""

    saved: Path | None = None
    entry: Entry | None = None
    cause: str | None = None
    exit_status: int = 1
    warnings: tuple[str, ...] = ()
    report: Report | None = None
    seconds: float | None = None


def run_job(
    job: Job, recipe: Recipe, passes: Sequence[Pass], observers: Sequence[Observer] = ()
) -> Result:
    """Whatever goes wrong comes back as the result's cause."""
    start = perf_counter()
    try:
        result = _run(job, recipe, passes, observers)
    except PirwError as error:
        result = Result(cause=cause_of(error, job.source), exit_status=error.exit_status)
    except MemoryError:
        result = Result(cause="it ran out of memory")
    except (Exception, SystemExit) as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        result = Result(cause=f"{error!r}, at {place.filename}:{place.lineno}")
    return dataclasses.replace(result, seconds=perf_counter() - start)


def cause_of(error: PirwError, source: Path) -> str:
    """The message, after the name of its file unless that is the program itself."""
    path = Path(error.path or source)
    if path == source:
        return error.message
    return f"{path.name if path.parent == source.parent else path}: {error.message}"


def size_of(program: Path) -> int:
    return sum(size for size, _ in _stamp(program))


def _run(job: Job, recipe: Recipe, passes: Sequence[Pass], observers: Sequence[Observer]) -> Result:
    _require(job.scratch)
    stamp = _stamp(job.source)
    try:
        program = load(job.source)
    except FormatError as error:
        return _refusal(job, recipe, error, stamp)
    report = optimize_loaded(program, passes, recipe.settings, observers, job.source, job.target)

    _require(job.scratch)
    saved = job.scratch / f"{uuid.uuid4().hex}.json"  # a cluster may run a job twice at once
    try:
        save(program, saved)
    except FormatError as error:
        if error.path == saved:
            error.path = job.target
        raise
    before, after = digest_program(job.source), digest_program(saved)
    if before is None or after is None or stamp != _stamp(job.source):
        raise RefusedError("it was changed while it was being optimized")
    figures = Figures.of(report, size_of(job.source), size_of(saved))
    return Result(
        saved,
        Entry(recipe.digest, before, after, figures),
        warnings=tuple(text for _, text in report.warnings),
        report=report if job.detailed else None,
    )


def _refusal(job: Job, recipe: Recipe, error: FormatError, stamp: object) -> Result:
    """Damage in the contents is recorded, so that a rerun need start no worker to name it."""
    cause, entry = cause_of(error, job.source), None
    if not isinstance(error.__cause__, OSError) and size_of(job.source) <= _MOST_DAMAGED_BYTES:
        digest = digest_program(job.source)
        if digest is not None and stamp == _stamp(job.source):
            entry = Entry(recipe.digest, digest, damage=cause)
    return Result(entry=entry, cause=cause, exit_status=error.exit_status)


def _require(scratch: Path) -> None:
    """It is gone when the run is over, and a worker that outlives the run must leave nothing."""
    if not scratch.is_dir():
        raise RefusedError(f"the worker does not see {scratch}: the storage must be shared")


def _stamp(program: Path) -> list[tuple[int, int]]:
    stamps = []
    for path in (program, *weights_files(program)):
        try:
            status = path.stat()
        except OSError:
            continue
        stamps.append((status.st_size, status.st_mtime_ns))
    return stamps
