"""Showing how far a batch is: a bar on a terminal, and a line for each program elsewhere."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

from passes.batch import Outcome
from passes.batch.run import Progress
from rewrite.cli import say_aside
from rewrite.errors import printable


def remarks(root: Path, outcome: Outcome) -> list[str]:
    """The error and the warnings of a program, as `pirw optimize` words them for one file."""
    path = root / outcome.name
    errors = [f"{path}: error: {outcome.cause}"] if outcome.status == "failed" else []
    return [*errors, *(f"{path}: warning: {warning}" for warning in outcome.warnings)]


@contextlib.contextmanager
def show_progress(root: Path, shown: set[str]) -> Iterator[Progress]:
    """Adds to `shown` the programs whose errors and warnings it has printed."""
    with (_bar if sys.stderr.isatty() else _lines)() as advance:

        def show(outcome: Outcome, finished: int, total: int) -> None:
            advance(outcome, finished, total)
            for remark in remarks(root, outcome):
                shown.add(outcome.name)
                with contextlib.suppress(OSError):  # as in `say_aside`
                    print(printable(remark), file=sys.stderr)  # rich keeps this above its bar

        yield show


@contextlib.contextmanager
def _lines() -> Iterator[Progress]:
    yield lambda outcome, finished, total: say_aside(
        f"[{finished}/{total}] {outcome.name}: {outcome.status}"
    )


@contextlib.contextmanager
def _bar() -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda outcome, finished, total: bar.update(
            task, completed=finished, total=total, description=printable(outcome.name)
        )
