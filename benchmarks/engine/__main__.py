"""Time our rewrite engine beside xDSL, onnxscript's rewriter and Paddle's PassManager.

    python benchmarks/engine [--ops 30000] [--engines pirw xdsl ...] [--workloads chain ...]

Each run is a fresh process, and times only the rewriting. The engines take turns, and a figure is
the best of its runs. A run that leaves the wrong ops counts for nothing.
"""

import argparse
import gc
import importlib
import subprocess
import sys
import time
from pathlib import Path

from workloads import WORKLOADS

ENGINES = ("pirw", "unguarded", "xdsl", "onnxscript", "paddle")
SLOW_SECONDS = 10  # a run as long as this is not repeated


def measure(engine: str, workload: str, ops: int) -> str:
    nodes, rewrites, ops_after = WORKLOADS[workload](ops)
    rules = "mixed" if workload == "three_rules" else workload
    run, names = importlib.import_module(f"with_{engine}").prepare(rules, nodes)
    before = names()
    gc.collect()
    start = time.process_time()
    run()
    seconds = time.process_time() - start
    changed = sum(old != new for old, new in zip(before, names(), strict=False))
    if len(names()) != ops_after or changed < rewrites:
        return "incomplete"
    return str(seconds)


def in_fresh_process(engine: str, workload: str, ops: int, limit: float) -> float | str:
    command = [sys.executable, Path(__file__).parent, "--measure", engine, workload, str(ops)]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=limit, check=True)
        answer = done.stdout.split()[-1]
        return answer if answer == "incomplete" else float(answer)
    except subprocess.TimeoutExpired:
        return f"over {limit:.0f} s"
    except subprocess.CalledProcessError as error:
        print(f"{engine} on {workload}: {error.stderr[-400:]}", file=sys.stderr)
        return "failed"


def best_times(
    engines: list[str], workload: str, ops: int, options: argparse.Namespace
) -> dict[str, float | str]:
    """Microseconds per rewrite for each engine, or why there is no figure."""
    best: dict[str, float | str] = {}
    for _ in range(options.repeats):
        for engine in engines:
            earlier = best.get(engine, 0.0)
            if isinstance(earlier, float) and earlier < SLOW_SECONDS:
                now = in_fresh_process(engine, workload, ops, options.limit)
                best[engine] = min(now, earlier) if earlier and isinstance(now, float) else now
    rewrites = WORKLOADS[workload](ops).rewrites
    return {name: s * 1e6 / rewrites if isinstance(s, float) else s for name, s in best.items()}


def cell(micros: float | str, ours: float | str | None) -> str:
    if isinstance(micros, str):
        return micros
    has_ratio = isinstance(ours, float) and micros is not ours
    return f"{micros:,.0f}" + (f" ({micros / ours:.1f}x)" if has_ratio else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ops", type=int, default=30_000)
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--limit", type=float, default=120, help="seconds for one run")
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        engine, workload, ops = options.measure
        print(measure(engine, workload, int(ops)))
        return
    print(f"Microseconds per rewrite at {options.ops:,} ops, and the ratio to ours\n")
    print(f"| work | {' | '.join(options.engines)} |\n|{' --- |' * (len(options.engines) + 1)}")
    ours = {}
    for workload in options.workloads:
        times = best_times(options.engines, workload, options.ops, options)
        ours[workload] = times.get("pirw")
        cells = (cell(micros, ours[workload]) for micros in times.values())
        print(f"| {workload} | {' | '.join(cells)} |", flush=True)
    if ours.get("chain"):
        larger = best_times(["pirw"], "chain", 10 * options.ops, options)["pirw"]
        print(f"\nchain at {10 * options.ops:,} ops: {cell(larger, ours['chain'])}")


if __name__ == "__main__":
    main()
