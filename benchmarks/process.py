"""Time and peak memory of `pirw optimize --no-check`, as a whole process, beside another optimizer.

    python benchmarks/process.py MODELS BASELINE.py [NAME ...]

MODELS holds a folder for each model. BASELINE.py takes the prefix of a model and of its result.
The two run in turn; a time is the best of its runs.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

PIRW = Path(sys.executable).with_name("pirw")


class Usage(NamedTuple):
    seconds: float
    peak_megabytes: float
    cpu_seconds: float


def measure(command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> Usage:
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    child = subprocess.Popen(command, stdout=quiet, stderr=quiet, env=environment)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    seconds = time.perf_counter() - start
    return Usage(seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    names = options.names or sorted(p.parent.name for p in options.models.glob("*/inference.json"))
    print("| model | seconds | ratio | MB | ratio |\n| --- | --- | --- | --- | --- |")
    ratios = []
    for name in names:
        source = options.models / name / "inference"
        with tempfile.TemporaryDirectory() as folder:
            ours = [PIRW, "optimize", source, "-o", f"{folder}/ours.json", "--no-check"]
            theirs = [sys.executable, options.baseline, source, f"{folder}/theirs"]
            runs = [(*measure(ours)[:2], *measure(theirs)[:2]) for _ in range(options.repeats)]
        seconds, megabytes, their_seconds, their_megabytes = map(min, zip(*runs, strict=True))
        ratios.append((seconds / their_seconds, megabytes / their_megabytes))
        figures = f"{seconds:.2f} | {ratios[-1][0]:.2f} | {megabytes:.0f} | {ratios[-1][1]:.2f}"
        print(f"| {name} | {figures} |", flush=True)
    of_time, of_memory = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print(f"| geometric mean | | {of_time:.2f} | | {of_memory:.2f} |")


if __name__ == "__main__":
    main()
