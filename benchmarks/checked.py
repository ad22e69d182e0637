"""Time a checked `pirw optimize`, as a whole process, beside that of another release.

    python benchmarks/checked.py MODELS OTHER/bin/pirw [NAME ...]

MODELS holds a folder for each model. The two run in turn, on one thread. A time is the CPU time of
the best run. A model that the other release refuses is left out of the totals.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from process import PIRW, measure

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def optimize(pirw: Path, model: Path, target: str) -> float:
    """The other release must not find our packages, so it gets no PYTHONPATH."""
    environment = os.environ | ONE_THREAD | ({} if pirw == PIRW else {"PYTHONPATH": ""})
    with tempfile.TemporaryDirectory() as folder:
        command = [pirw, "optimize", model, "-o", f"{folder}/out", "--target", target]
        return measure(command, environment).cpu_seconds


def race(model: Path, other: Path, target: str, repeats: int) -> tuple[float, float] | None:
    """Print a line of the table, and return our time and theirs."""
    runs = []
    for _ in range(repeats):
        ours = optimize(PIRW, model, target)
        try:
            runs.append((ours, optimize(other, model, target)))
        except subprocess.CalledProcessError:
            print(f"| {model.name} | {ours:.2f} | refused | |", flush=True)
            return None
    ours, theirs = map(min, zip(*runs, strict=True))
    print(f"| {model.name} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} |", flush=True)
    return ours, theirs


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", type=Path)
    parser.add_argument("other", type=Path)
    parser.add_argument("names", nargs="*", help="only these models")
    parser.add_argument("--target", default="paddle")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_intermixed_args()
    names = options.names or sorted(p.parent.name for p in options.models.glob("*/inference.json"))
    print("| model | ours, s | theirs, s | ratio |\n| --- | ---: | ---: | ---: |")
    races = [
        race(options.models / n, options.other, options.target, options.repeats) for n in names
    ]
    if pairs := list(filter(None, races)):
        ours, theirs = map(sum, zip(*pairs, strict=True))
        print(f"| total | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} |")
        print(f"| geometric mean | | | {statistics.geometric_mean(a / b for a, b in pairs):.2f} |")


if __name__ == "__main__":
    main()
