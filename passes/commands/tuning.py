"""`pirw optimize --tune`, and the inputs on which it and `pirw bench` time a model."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from time import monotonic

from passes.runtimes.client import RuntimeFailure, Runtimes
from passes.runtimes.timing import timing_inputs
from passes.runtimes.tuner import Tuner, Tuning
from passes.settings import Settings
from passes.tuning.paddlex import configured_shapes
from passes.tuning.saved import Choices
from rewrite import Program, load
from rewrite.analysis.concrete_shapes import InputShapes
from rewrite.checker.check import show_shapes
from rewrite.cli import read_arrays, say_aside
from rewrite.errors import FormatError, about, printable
from rewrite.ops import Tensor


def feeds_for(
    program: Program,
    source: Path,
    shapes: InputShapes,
    inputs: Mapping[str, Tensor],
    usual: InputShapes | None = None,
) -> dict[str, Tensor]:
    """Inputs to time on. Where the user gave no shape, the model's folder may."""
    try:
        usual = usual or configured_shapes(program, source)
    except FormatError as error:
        say_aside(f"{error.path}: warning: {error.message}; the sizes are guessed")
    return timing_inputs(program, usual or {}, shapes, inputs)


def tune(source: Path, settings: Settings, seconds: float, threads: int) -> Tuning:
    """Find the fastest choices for a saved program, starting from those in the settings."""
    passes, target = settings.pipeline(), settings.find_target()
    start = settings.choices or Choices()
    inputs = {} if settings.inputs is None else read_arrays(settings.inputs)
    with about(source), Runtimes(settings.python) as runtimes:
        program = load(source)
        feeds = feeds_for(program, source, settings.shapes or {}, inputs, start.shapes)
        shapes = show_shapes({name: feed.shape for name, feed in feeds.items()})
        say_aside(f"tuning for {seconds:g} seconds, with {shapes}")
        tuner = Tuner(runtimes, program, passes, target, feeds, threads, settings.tolerance)
        try:
            with _progress(seconds) as progress:
                return tuner.run(seconds, start.answers, progress)
        except RuntimeFailure as error:
            error.message = f"cannot tune, since {error.message}\n  Are the shapes right? {shapes}"
            raise


@contextlib.contextmanager
def _progress(seconds: float) -> Iterator[Callable[[str], object]]:
    """A bar of the time spent on a terminal, and a line for each trial elsewhere."""
    start = monotonic()
    if not sys.stderr.isatty():
        yield lambda change: say_aside(f"[{monotonic() - start:.0f}/{seconds:g} s] {change}")
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("the untuned result", total=seconds)
        yield lambda change: bar.update(
            task, completed=monotonic() - start, description=printable(change)
        )
