"""Time loading a legacy program, beside Paddle and at ten times the ops.

    PYTHONPATH=. python benchmarks/legacy.py [--ops 600] [--rounds 3] [MODEL.pdmodel ...]

Beside Paddle, each figure is the CPU time of a whole process that reads the program and its
weights. The growth is that of `rewrite.load` alone. The best round of each counts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.support.legacy import LegacyModel

OURS = """
import sys, time, rewrite, rewrite.formats.legacy.reader, rewrite.formats.legacy.messages
start = time.process_time()
program = rewrite.load(sys.argv[1])
print(time.process_time() - start)
weights = [value.op.weight.array() for value in program.parameters.values()]
"""
PADDLES = """
import sys, paddle
paddle.enable_static()
with paddle.pir_utils.OldIrGuard():
    executor = paddle.static.Executor(paddle.CPUPlace())
    program, _, _ = paddle.static.load_inference_model(sys.argv[1][: -len(".pdmodel")], executor)
paddle.pir.translate_to_pir(program.desc)
print(0)
"""


def make_model(ops: int, folder: Path) -> Path:
    """A chain of convolutions, each with a bias and an activation."""
    m, shape = LegacyModel(), (-1, 4, 32, 32)
    x = m.feed("x", np.zeros(1, np.float32), shape)
    for layer in range(ops // 3):
        w, bias = (m.weight(f"{s}{layer}", np.ones(s, np.float32)) for s in ((4, 4, 1, 1), (4,)))
        y, z, out = (m.declare(f"{name}{layer}", shape) for name in ("y", "z", "out"))
        m.op("conv2d", {"Input": x, "Filter": w}, {"Output": y}, **CONVOLUTION)
        m.op("elementwise_add", {"X": y, "Y": bias}, {"Out": z}, axis=1)
        m.op("relu", {"X": z}, {"Out": (x := out)})
    return m.fetch(x).save(folder / str(ops))


CONVOLUTION = {"strides": [1, 1], "paddings": [0, 0], "dilations": [1, 1], "groups": 1}
CONVOLUTION |= {"padding_algorithm": "EXPLICIT", "data_format": "NCHW"}


def measure(code: str, model: Path) -> tuple[float, float]:
    """The CPU seconds of the whole process, and those that it reports."""
    before = sum(os.times()[2:4])
    done = subprocess.run([sys.executable, "-c", code, model], capture_output=True, check=True)
    return sum(os.times()[2:4]) - before, float(done.stdout.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--ops", type=int, default=600)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()

    def best(*runs: tuple[str, Path]) -> np.ndarray:
        return np.min([[measure(*run) for run in runs] for _ in range(given.rounds)], axis=0)

    with tempfile.TemporaryDirectory() as folder:
        small, large = (make_model(ops, Path(folder)) for ops in (given.ops, 10 * given.ops))
        for model in given.models or [small]:
            ours, paddles = best((OURS, model), (PADDLES, model))[:, 0]
            ratio = f"ratio {ours / paddles:.2f}"
            print(f"{model.parent.name}: {ours:.2f} s, Paddle {paddles:.2f} s, {ratio}")
        few, many = best((OURS, small), (OURS, large))[:, 1]
        print(f"ten times the ops: {few:.2f} s -> {many:.2f} s, ratio {many / few:.1f}")


if __name__ == "__main__":
    main()
