"""Time load, the default pipeline and save, for a program and for one ten times as large.

    python benchmarks/scaling.py [--ops 30000] [--rounds 3]

The program repeats a residual layer that has work for several passes, a branch in every tenth. Each
measurement is the CPU time of a fresh process, without its start-up and without the check. The two
sizes run in turn, and the best round of each counts.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import rewrite

WIDTH = 4
STAGES = ("load", "pipeline", "save")

MEASURED = """
import json, sys, time
import passes, rewrite
marks = [time.process_time()]
program = rewrite.load(sys.argv[1])
marks.append(time.process_time())
report = passes.optimize(program, check=False)
marks.append(time.process_time())
rewrite.save(program, sys.argv[2])
marks.append(time.process_time())
seconds = [after - before for before, after in zip(marks, marks[1:])]
print(json.dumps([seconds, report.ops_before, report.ops_after]))
"""


def make_program(ops: int) -> rewrite.Program:
    b, random = rewrite.Builder(), np.random.default_rng(0)
    x, go = b.input("x", [-1, WIDTH]), b.input("go", [], "bool")
    layers = 0
    while b.program.op_count < ops:
        weight, bias = (
            b.parameter(random.normal(size=shape).astype(np.float32))
            for shape in ((WIDTH, WIDTH), (WIDTH,))
        )
        turned = b.transpose(b.transpose(x, perm=[1, 0]), perm=[1, 0])
        hidden = (turned @ weight + bias) * 0.5
        b.exp(hidden)  # dead
        gated = hidden * b.sigmoid(hidden)
        flat = b.reshape(b.reshape(gated, shape=[-1, 2, 2]), shape=[-1, WIDTH])
        x = x + b.tanh(flat) * b.tanh(flat)
        layers += 1
        if layers % 10 == 0:
            x = b.cond(go, lambda x=x: b.relu(x), lambda x=x: b.sin(x))
    return b.finish(x)


def measure(source: Path) -> tuple[list[float], int, int]:
    command = [sys.executable, "-c", MEASURED, source, source.with_name("out.json")]
    seconds, before, after = json.loads(subprocess.check_output(command))
    return seconds, before, after


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--ops", type=int, default=30_000, help="the size of the smaller program")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, "small.json"), Path(folder, "large.json")]
        for path, ops in zip(paths, (arguments.ops, 10 * arguments.ops), strict=True):
            rewrite.save(make_program(ops), path)
        rounds = [[measure(path) for path in paths] for _ in range(arguments.rounds)]
    print(f"{'ops':>18}", *(f"{stage:>9}" for stage in (*STAGES, "all")))
    rows = []
    for runs in zip(*rounds, strict=True):
        seconds, before, after = min(runs, key=lambda run: sum(run[0]))
        rows.append([*seconds, sum(seconds)])
        print(f"{f'{before} -> {after}':>18}", *(f"{each:7.2f} s" for each in rows[-1]))
    print(f"{'ratio':>18}", *(f"{large / small:9.1f}" for small, large in zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
