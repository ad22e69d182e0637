"""`pirw bench`."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np

from passes.commands.tuning import feeds_for
from passes.runtimes.client import RUNTIMES, RuntimeFailure, Runtimes, Subject, Timing
from passes.runtimes.timing import speed_up, timing_inputs
from rewrite import load
from rewrite.checker.check import show_shapes
from rewrite.cli import (
    PATH,
    format_table,
    json_option,
    parse_shapes,
    plugin_option,
    read_arrays,
    say,
    say_aside,
    say_json,
)
from rewrite.errors import UsageError, about, counted
from rewrite.formats import find_program
from rewrite.ops import Tensor


@click.command()
@click.argument("first", metavar="A", type=PATH)
@click.argument("second", metavar="[B]", type=PATH, required=False)
@click.option("--shape", "shapes", metavar="NAME=1,3,64,96", multiple=True, help="Repeatable.")
@click.option("--inputs", metavar="X.npz", type=PATH, help="Time on these inputs.")
@click.option(
    "--onednn/--no-onednn",
    default=None,
    help="Turn oneDNN on or off.  [default: on, except for a model that fails with it]",
)
@click.option("--onnx", is_flag=True, help="Convert with paddle2onnx, and time in ONNX Runtime.")
@click.option("--threads", metavar="N", type=click.IntRange(1, 1024), default=1, show_default=True)
@click.option(
    "--seconds",
    type=click.FloatRange(0, 86400),
    default=3,
    show_default=True,
    help="Time for this long, and for at least 7 calls.",
)
@click.option(
    "--top",
    metavar="N",
    type=click.IntRange(min=0),
    default=8,
    show_default=True,
    help="List the N costliest kinds of op.",
)
@click.option("--python", metavar="EXE", help="The Python that has Paddle.  [default: this one]")
@plugin_option
@json_option
def bench(
    first: Path,
    second: Path | None,
    shapes: Sequence[str],
    inputs: Path | None,
    onednn: bool | None,
    onnx: bool,
    threads: int,
    seconds: float,
    top: int,
    python: str | None,
    as_json: bool,
) -> None:
    """Time a model in Paddle's predictor, or two against each other.

    The predictor is set up as PaddleOCR does it, in a child process. Two models take turns on the
    same inputs. A shape that is not given comes from the inference.yml beside A, or is guessed.

    \b
    Examples:
      pirw bench model/ fast/
      pirw bench model/ fast/ --shape x=1,3,736,960 --threads 4 --python venv/bin/python
    """
    if onnx and onednn is not None:
        raise UsageError("oneDNN is a setting of Paddle's, so it does not go with --onnx")
    paths = [find_program(path) for path in (first, second) if path is not None]
    feeds = _feeds(paths, parse_shapes(shapes), read_arrays(inputs) if inputs else {})
    runtime = "onnx" if onnx else "predictor" if onednn is False else "onednn"
    subjects = [Subject(path, runtime) for path in paths]
    with Runtimes(python) as runtimes:
        versions = runtimes.versions(runtime)
        subjects = [_runnable(runtimes, each, feeds, onednn is None) for each in subjects]
        timings = runtimes.time(subjects, feeds, seconds=seconds, threads=threads, profile=top > 0)
    report = {
        "shapes": {name: feed.shape for name, feed in feeds.items()},
        "threads": threads,
        "clock": timings[0].clock,
        "versions": versions,
        "models": [_figures(*pair, top) for pair in zip(subjects, timings, strict=True)],
        "speed_up": speed_up(*timings)._asdict() if second else None,
    }
    if as_json:
        say_json(report)
    else:
        say(_format(report))


def _feeds(
    paths: Sequence[Path], shapes: Mapping[str, Sequence[int]], inputs: Mapping[str, Tensor]
) -> dict[str, Tensor]:
    """Inputs that suit the first program, and that the second must take too."""
    with about(paths[0]):
        feeds = feeds_for(load(paths[0]), paths[0], shapes, inputs)
    for path in paths[1:]:
        with about(path):
            feeds = timing_inputs(load(path), {}, {}, feeds)
    return feeds


def _runnable(
    runtimes: Runtimes, subject: Subject, feeds: Mapping[str, Tensor], may_fall_back: bool
) -> Subject:
    """Try a model alone, so that a failure names it."""
    try:
        runtimes.run(subject.program, subject.runtime, [feeds], rounds=1)
    except RuntimeFailure as error:
        if not (may_fall_back and subject.runtime == "onednn"):
            shapes = show_shapes({name: feed.shape for name, feed in feeds.items()})
            error.path, error.message = subject.program, f"{error.message} (with {shapes})"
            raise
        plain = _runnable(runtimes, dataclasses.replace(subject, runtime="predictor"), feeds, False)
        say_aside(f"{subject.program}: warning: it is timed without oneDNN: {error.message}")
        return plain
    return subject


def _figures(subject: Subject, timing: Timing, top: int) -> dict[str, Any]:
    quantiles = np.quantile(timing.seconds, [0, 0.25, 0.5, 0.75, 1]) * 1000
    total = sum(each.seconds for each in timing.ops)
    costliest = sorted(timing.ops, key=lambda each: -each.seconds)[:top]
    return {
        "path": str(subject.program),
        "runtime": subject.runtime,
        "calls": len(timing.seconds),
        "ms": dict(zip(("min", "q1", "median", "q3", "max"), quantiles.tolist(), strict=True)),
        "ops": [{"name": o.name, "runs": o.runs, "share": o.seconds / total} for o in costliest],
    }


def _format(report: Mapping[str, Any]) -> str:
    models = dict(zip("AB", report["models"], strict=False))
    versions = ", ".join(map(" ".join, report["versions"].items()))
    calls = f"{report['clock']} time of {models['A']['calls']} calls"
    rows = [("", "median ms", "middle half", "fastest", "", "")]
    for letter, model in models.items():
        ms = {name: f"{figure:.2f}" for name, figure in model["ms"].items()}
        figures = (ms["median"], f"{ms['q1']} to {ms['q3']}", ms["min"])
        rows.append((letter, *figures, model["path"], f"in {RUNTIMES[model['runtime']]}"))
    parts = [
        f"{show_shapes(report['shapes'])}; {counted(report['threads'], 'thread')}; "
        f"{calls}; {versions}",
        format_table(rows, "<>>><<"),
    ]
    if found := report["speed_up"]:
        doubt = ", which is within the noise" if found["low"] <= 1 <= found["high"] else ""
        interval = f"{found['low']:.2f} to {found['high']:.2f}"
        parts.append(f"B is {found['ratio']:.2f} times as fast as A ({interval}){doubt}")
    for letter, model in models.items():
        if ops := [(op["name"], op["runs"], f"{op['share']:.0%}") for op in model["ops"]]:
            parts.append(format_table([(f"costliest in {letter}", "runs", "time"), *ops], "<>>"))
    return "\n\n".join(parts)
