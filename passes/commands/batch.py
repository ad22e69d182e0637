"""The part of `pirw optimize` that needs the batch machinery, which one file seldom does."""

import contextlib
import sys
import tempfile
from pathlib import Path

from passes.batch import TreeReport
from passes.batch.jobs import Job, Recipe, Result
from passes.batch.pools import run_jobs
from passes.batch.run import Batch, Placement
from passes.commands.batch_progress import remarks, show_progress
from passes.commands.watching import Watch
from passes.settings import Settings
from rewrite.cli import say, say_aside, say_json
from rewrite.errors import PirwError, UsageError, counted, failing_to
from rewrite.formats import move_program
from rewrite.formats.legacy.paths import json_name
from rewrite.pipeline import Report

__all__ = ["Batch", "Placement", "run_apart", "run_tree"]


def run_tree(batch: Batch, placement: Placement, watch: Watch, dry_run: bool) -> None:
    """Run or plan a batch, print its report, and exit with its status."""
    if watch.options and not batch.is_lone:
        raise UsageError(
            f"{watch.options[0]} is for one program, and the folder has "
            f"{len(batch.tree.programs)}; name one, such as {batch.tree.programs[0]}",
            batch.source,
        )
    shown: set[str] = set()
    try:
        if dry_run:
            report = batch.plan()
        elif batch.is_lone:
            report = _run_lone(batch, placement, watch)
        else:
            with show_progress(batch.source, shown) as progress:
                report = batch.run(placement, progress)
    except KeyboardInterrupt:
        say_aside("to go on from here, run the same command again")
        raise
    for outcome in report.outcomes:
        for remark in [] if outcome.name in shown else remarks(batch.source, outcome):
            say_aside(remark)
    for note in report.notes:
        say_aside(note)
    _say_report(batch, report, watch)
    sys.exit(1 if report.failed else 0)


def _run_lone(batch: Batch, placement: Placement, watch: Watch) -> TreeReport:
    """A folder with one program is run, and fails, as that program would if it were named."""
    source = batch.source / batch.tree.programs[0]
    if placement == Placement() or watch.observers:
        placement = Placement(observers=watch.observers)
    with watch.watching(source):
        report = batch.run(placement)
        if batch.lone_result is not None:
            if batch.lone_result.cause is not None:
                for outcome in report.failed:
                    if batch.source / outcome.name != source:
                        say_aside(remarks(batch.source, outcome)[0])
            watch.report = _report_or_raise(batch.lone_result, source)
    return report


def _say_report(batch: Batch, report: TreeReport, watch: Watch) -> None:
    full = watch.report
    if watch.as_json:
        say_json((full.to_json() if full else {}) | report.to_json())
    elif full is None:
        say(str(report))
    else:
        say(full.format(timing=watch.timing))
        others = f" and {counted(report.copied, 'other file')}"
        target = batch.output / json_name(batch.tree.programs[0])
        say(f"wrote {target}{others if report.copied else ''}")
        for outcome in report.outcomes:
            if outcome.status == "not handled":
                say(f"{outcome.name}: not handled: {outcome.cause}")


def run_apart(source: Path, target: Path, settings: Settings, placement: Placement) -> Report:
    """Optimize one file in a worker, which may be on a cluster or under a timeout."""
    recipe = Recipe.of(settings)
    nearest = next(folder for folder in target.absolute().parents if folder.is_dir())
    with failing_to("write it", target):
        scratch = tempfile.TemporaryDirectory(prefix=".pirw-file-", dir=nearest)
    with scratch, contextlib.closing(placement.open(recipe)) as pool:
        job = Job(source.name, source.absolute(), target.absolute(), Path(scratch.name), True)
        ((_, result),) = run_jobs(pool, [job])
        report = _report_or_raise(result, source)
        assert result.saved is not None
        move_program(result.saved, target)
    return report


def _report_or_raise(result: Result, source: Path) -> Report:
    if result.report is None:
        error = PirwError(result.cause or "", source)
        error.exit_status = result.exit_status
        raise error
    return result.report
