"""Time `rewrite.load` for each op, on models and on the large program of scaling.py.

    python benchmarks/loading.py [MODELS] [--ops 30000] [--rounds 5]

The time is CPU time. It includes finding each weight in its file, and the first collection of
garbage afterwards. The peer is `json.loads`, which only parses the same file. They run in turn, and
the best round of each counts. A tiny program is left out, as opening its files costs the most.
"""

import argparse
import gc
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from scaling import make_program

import rewrite

FEWEST_OPS = 50


def seconds(work: Callable[[], object]) -> float:
    gc.collect()
    start = time.process_time()
    kept = work()  # noqa: F841 (freeing it is no part of loading)
    gc.collect(0)
    return time.process_time() - start


def measure(name: str, path: Path, rounds: int) -> float | None:
    if (ops := rewrite.load(path).op_count) < FEWEST_OPS:
        return None
    works = (lambda: rewrite.load(path), lambda: json.loads(path.read_bytes()))
    times = [[seconds(work) * 1e6 / ops for work in works] for _ in range(rounds)]
    ours, peer = map(min, zip(*times, strict=True))
    print(f"{name:32} {ops:7} {ours:7.1f} {peer:11.1f} {ours / peer:6.1f}")
    return ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="?", type=Path, help="a folder with a folder for each")
    parser.add_argument("--ops", type=int, default=30_000, help="the size of the large program")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    print(f"{'microseconds for each op':32} {'ops':>7} {'load':>7} {'json.loads':>11} {'ratio':>6}")
    if options.models:
        paths = sorted(options.models.glob("*/inference.json"))
        times = [measure(path.parent.name, path, options.rounds) for path in paths]
        mean = statistics.geometric_mean(filter(None, times))
        print(f"{'their geometric mean':40} {mean:7.1f}")
    with tempfile.TemporaryDirectory() as folder:
        rewrite.save(make_program(options.ops), path := Path(folder, "large.json"))
        measure("the large program", path, options.rounds)


if __name__ == "__main__":
    main()
