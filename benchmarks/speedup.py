"""Optimize models, and time them in Paddle against the originals and other candidates.

    python benchmarks/speedup.py MODELS [NAME ...] [--peer FOLDER] [--target T] [--runtime R ...]

MODELS holds a folder for each model, with inference.json, its weights and inputs.npz; the peer's
folder is laid out alike. A model's case.json may list, under "delete_passes", those of the
predictor's passes that break on the original.

The candidates run in turn, warm and on one thread. A speed-up is the original's time over a
candidate's: the median over the rounds. A dash means that Paddle failed, mostly on the original.
The table is Markdown. With `--runtime` and no name, it has only the op counts.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", GLOG_minloglevel="2")  # Paddle reads these on import

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from evaluator import paddle_run

import passes
import rewrite

RUNTIMES = ("executor", "predictor", "onednn")
PATIENCE = 300  # seconds
ANSWER = "speed-ups: "  # tells a timing process's answer from what Paddle prints

Figure = float | None


class Timing(NamedTuple):
    seconds: float
    rounds: int
    cpu_time: bool


def predictor_run(
    folder: Path, feeds: dict[str, Any], onednn: bool, without: Sequence[str]
) -> Callable[[], object]:
    from paddle import inference

    weights = folder / "inference.pdiparams"
    config: Any = inference.Config(
        str(folder / "inference.json"), str(weights) if weights.exists() else ""
    )
    config.disable_glog_info()
    if not onednn:
        config.disable_onednn()
    for name in without:
        config.delete_pass(name)
    predictor: Any = inference.create_predictor(config)
    for name, array in feeds.items():
        predictor.get_input_handle(name).copy_from_cpu(array)
    return lambda: predictor.run()


def time_in_turn(runtime: str, timing: Timing, folders: Sequence[Path]) -> list[float]:
    """The speed-up of each later folder's program over the first one's."""
    clock = time.thread_time if timing.cpu_time else time.perf_counter
    if timing.cpu_time:  # the executor's own threads would escape the clock
        os.environ.update(FLAGS_enable_pir_in_executor_trace_run="1")
    feeds = dict(np.load(folders[0] / "inputs.npz"))
    if runtime == "executor":
        runs = [paddle_run(folder, feeds) for folder in folders]
    else:
        case = folders[0] / "case.json"
        without = json.loads(case.read_text()).get("delete_passes", ()) if case.exists() else ()
        runs = [predictor_run(folder, feeds, runtime == "onednn", without) for folder in folders]
    for run in runs:
        run()
    times: list[list[float]] = [[] for _ in runs]
    deadline = time.monotonic() + timing.seconds
    while len(times[0]) < timing.rounds or time.monotonic() < deadline:
        for run, own in zip(runs, times, strict=True):
            start = clock()
            run()
            own.append(clock() - start)
    return [float(np.median(np.divide(times[0], own))) for own in times[1:]]


def speed_ups(runtime: str, timing: Timing, folders: Sequence[Path]) -> list[Figure]:
    """Time in a process of its own, since Paddle dies or hangs on some originals."""
    job = json.dumps([runtime, timing, [*map(str, folders)]])
    command = [sys.executable, __file__, "--time", job]
    with contextlib.suppress(subprocess.TimeoutExpired):
        done = subprocess.run(command, capture_output=True, timeout=timing.seconds + PATIENCE)
        for line in done.stdout.decode(errors="replace").splitlines():
            if line.startswith(ANSWER):
                return list(json.loads(line.removeprefix(ANSWER)))
    return [None] * (len(folders) - 1)


def op_names(folder: Path) -> list[str]:
    """The names of the program's ops, parameters aside."""
    return [op.short_name for op in rewrite.load(folder).walk() if op.short_name != "parameter"]


def print_row(label: str, cells: Sequence[str]) -> None:
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def shown(figures: Sequence[Figure]) -> list[str]:
    return ["-" if figure is None else f"{figure:.2f}" for figure in figures]


def print_summary(
    label: str, rows: list[list[Figure]], how: Callable[[list[float]], float]
) -> None:
    columns = ([f for f in column if f is not None] for column in zip(*rows, strict=True))
    if rows:
        print_row(f"**{label}**", shown([how(column) if column else None for column in columns]))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", type=Path)
    parser.add_argument("names", nargs="*", help="only these models")
    parser.add_argument(
        "--peer", type=Path, help="a folder of the same models, optimized otherwise"
    )
    parser.add_argument("--target", default="paddle")
    parser.add_argument("--runtime", nargs="*", choices=RUNTIMES, default=RUNTIMES)
    parser.add_argument("--seconds", type=float, default=3.0, help="for each model and runtime")
    parser.add_argument("--rounds", type=int, default=5, help="at least this many")
    parser.add_argument("--cpu-time", action="store_true", help="steadier on a busy machine")
    arguments = parser.parse_intermixed_args()
    timing = Timing(arguments.seconds, arguments.rounds, arguments.cpu_time)
    models = sorted(path.parent for path in arguments.models.glob("*/inputs.npz"))
    models = [model for model in models if model.name in arguments.names or not arguments.names]
    if not models:
        parser.error(f"no such model with an inputs.npz in {arguments.models}")

    sides = ["ours", "peer"] if arguments.peer else ["ours"]
    titles = [f"{what}, {side}" for what in (*arguments.runtime, "ops left") for side in sides]
    print_row("model", titles)
    print_row("---", ["---:"] * len(titles))
    rows, with_conv = [], []
    for model in models:
        with tempfile.TemporaryDirectory() as ours:
            program = rewrite.load(model)
            passes.optimize(program, check=False, target=arguments.target)
            rewrite.save(program, Path(ours) / "inference.json")
            folders = [
                model,
                Path(ours),
                *([arguments.peer / model.name] if arguments.peer else []),
            ]
            row = [f for r in arguments.runtime for f in speed_ups(r, timing, folders)]
            before, *after = map(op_names, folders)
        rows.append([*row, *(len(names) / len(before) for names in after)])
        if any("conv" in name for name in before):
            with_conv.append(rows[-1])
        print_row(model.name, [*shown(row), *(f"{len(names)}/{len(before)}" for names in after)])
    print_summary("geometric mean, with a conv", with_conv, statistics.geometric_mean)
    print_summary("geometric mean, all", rows, statistics.geometric_mean)
    print_summary("lowest", rows, min)
    if arguments.peer:
        ratios = [row[-2] / row[-1] for row in rows if row[-2] and row[-1]]
        mean = statistics.geometric_mean(ratios)
        print(
            f"\nOps left, ours over the peer's: {mean:.2f} on average, {max(ratios):.2f} at most."
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--time"]:
        runtime, fields, names = json.loads(sys.argv[2])
        answer = time_in_turn(runtime, Timing(*fields), [*map(Path, names)])
        print(f"\n{ANSWER}{json.dumps(answer)}")
    else:
        main()
