"""Optimize models, and time them in Paddle against the originals and other candidates.

    python benchmarks/speedup.py MODELS [NAME ...] [--peer FOLDER] [--target T] [--runtime R ...]

MODELS holds a folder for each model, with inference.json, its weights and inputs.npz; the peer's
folder is laid out alike. A model's case.json may list, under "delete_passes", those of the
predictor's passes that break on the original.

The candidates run in turn, warm and on one thread. A speed-up is the original's time over a
candidate's: the median over the rounds. A dash means that Paddle failed, mostly on the original.
The table is Markdown. With `--runtime` and no name, it has only the op counts.
"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

import passes
import rewrite
from passes.runtimes.client import RuntimeFailure, Runtimes, Subject
from passes.runtimes.timing import speed_up

RUNTIMES = ("executor", "predictor", "onednn")

Figure = float | None


def speed_ups(
    runtimes: Runtimes, runtime: str, seconds: float, folders: Sequence[Path]
) -> list[Figure]:
    """The speed-up of each later folder's program over the first one's."""
    case, without = folders[0] / "case.json", ()
    if case.exists() and runtime != "executor":
        without = tuple(json.loads(case.read_text()).get("delete_passes", ()))
    subjects = [Subject(folder / "inference.json", runtime, without) for folder in folders]
    feeds = dict(np.load(folders[0] / "inputs.npz"))
    try:
        original, *others = runtimes.time(subjects, feeds, seconds=seconds)
    except RuntimeFailure:
        return [None] * (len(folders) - 1)
    return [speed_up(original, other).ratio for other in others]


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


def main(runtimes: Runtimes) -> None:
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
    arguments = parser.parse_intermixed_args()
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
            row = [
                f
                for r in arguments.runtime
                for f in speed_ups(runtimes, r, arguments.seconds, folders)
            ]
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
    with Runtimes() as started:
        main(started)
