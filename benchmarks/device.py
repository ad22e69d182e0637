"""Check the evaluator on a GPU against Paddle's stored outputs, and time it against the CPU.

    python benchmarks/device.py MODELS [NAME ...]

MODELS holds a folder for each model, with inference.json, its weights, inputs.npz and expected.npz.
Both sides are warm, the CPU uses as many threads as numpy likes, and the GPU's time includes the
transfers of inputs and outputs. The exit status is 1 if an output differs or a goal is missed.
"""

import argparse
import statistics
import sys
import timeit
from pathlib import Path
from typing import Any

import numpy as np

import rewrite
from rewrite.checker.comparison import compare
from rewrite.errors import PirwError

LEAST_SPEEDUP = 15
# The models that must reach it, and the height and width of the images that they are timed on.
USUAL_SIZES = {"PP-OCRv5_server_det": (960, 960), "PP-DocLayout-L": (640, 640)}
ROUNDS = 5
TOLERANCE = 1e-4


def seconds(evaluator: rewrite.Evaluator, feeds: dict[str, Any]) -> float:
    """A run ends with its outputs on the host, so the GPU has finished by then."""
    evaluator(feeds)  # CuPy compiles its kernels on first use
    return statistics.median(timeit.repeat(lambda: evaluator(feeds), repeat=ROUNDS, number=1))


def measure(folder: Path) -> bool:
    """Print a line of the table, and return whether all is well."""
    program, feeds = rewrite.load(folder), dict(np.load(folder / "inputs.npz"))
    on_gpu = rewrite.Evaluator(program, device="cuda")
    stored = np.load(folder / "expected.npz")
    found = compare(on_gpu(feeds), [stored[str(i)] for i in range(len(stored))], TOLERANCE)
    if size := USUAL_SIZES.get(folder.name):
        feeds = {
            name: np.resize(x, (1, x.shape[1], *size)) if x.ndim == 4 else x[:1]
            for name, x in feeds.items()
        }
    cpu, gpu = seconds(rewrite.Evaluator(program), feeds), seconds(on_gpu, feeds)
    is_slow = size is not None and cpu / gpu < LEAST_SPEEDUP
    verdict = found.difference or (f"less than {LEAST_SPEEDUP} times as fast" if is_slow else "")
    figures = f"{1000 * cpu:9.1f} {1000 * gpu:9.1f} {cpu / gpu:8.1f} {found.error:8.1e}"
    print(f"{folder.name:32} {figures}  {verdict}".rstrip(), flush=True)
    return not verdict


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", type=Path)
    parser.add_argument("names", nargs="*", help="only these models")
    arguments = parser.parse_args()
    folders = sorted(path.parent for path in arguments.models.glob("*/expected.npz"))
    folders = [f for f in folders if f.name in arguments.names or not arguments.names]
    if not folders:
        parser.error(f"no such model with an expected.npz in {arguments.models}")
    print(f"{'':32} {'cpu, ms':>9} {'gpu, ms':>9} {'speed-up':>8} {'error':>8}")
    try:
        failed = [folder for folder in folders if not measure(folder)]
    except PirwError as error:
        sys.exit(str(error))
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
