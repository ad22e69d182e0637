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
from pathlib import Path

PIRW = Path(sys.executable).with_name("pirw")


def measure(command: list[str | Path]) -> tuple[float, float]:
    """Seconds, and peak resident megabytes."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return time.perf_counter() - start, usage.ru_maxrss / 1024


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
            runs = [(*measure(ours), *measure(theirs)) for _ in range(options.repeats)]
        seconds, megabytes, their_seconds, their_megabytes = map(min, zip(*runs, strict=True))
        ratios.append((seconds / their_seconds, megabytes / their_megabytes))
        figures = f"{seconds:.2f} | {ratios[-1][0]:.2f} | {megabytes:.0f} | {ratios[-1][1]:.2f}"
        print(f"| {name} | {figures} |", flush=True)
    of_time, of_memory = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print(f"| geometric mean | | {of_time:.2f} | | {of_memory:.2f} |")


if __name__ == "__main__":
    main()
