"""Time our evaluator against Paddle's Executor on models and on NMS, and a loop against numpy.

    python benchmarks/evaluator.py MODELS [NAME ...]

MODELS holds a folder for each model, with inference.json, its weights and inputs.npz. The two sides
run in turn, warm and on one thread. A ratio is our time over theirs: the median over the pairs.
"""

import os

# numpy and Paddle read these when they are imported.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import rewrite

Run = Callable[[], object]

FEWEST_PAIRS = 5
LOOP_ITERATIONS = 20_000
NMS_CLASSES, NMS_BOXES, NMS_TOP_K = 23, 5000, 1000
# keep_top_k, the longest side, nms_threshold. In the last, most boxes overlap and yet are kept.
NMS_CASES = ((100, 100, 0.5), (-1, 10, 0.5), (-1, 100, 0.5), (-1, 600, 0.5), (-1, 2000, 0.9))


def duration(run: Run) -> float:
    """The lesser of two clocks.

    Other processes inflate the wall time, and the idle threads of Paddle's scheduler the CPU time.
    """
    wall, cpu = time.perf_counter(), time.process_time()
    run()
    return min(time.perf_counter() - wall, time.process_time() - cpu)


def race(name: str, ours: Run, theirs: Run, seconds: float) -> float:
    """Print a line of the table, and return its ratio."""
    ours(), theirs()
    pairs: list[tuple[float, float]] = []
    deadline = time.monotonic() + seconds
    while len(pairs) < FEWEST_PAIRS or time.monotonic() < deadline:
        pairs.append((duration(ours), duration(theirs)))
    ratio = statistics.median(a / b for a, b in pairs)
    our_ms, their_ms = (1000 * statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"{name:32} {our_ms:9.2f} {their_ms:9.2f} {ratio:6.2f}", flush=True)
    return ratio


def paddle_run(folder: Path, feeds: dict[str, Any]) -> Run:
    import paddle

    static: Any = paddle.static
    paddle.enable_static()
    scope, executor = static.Scope(), static.Executor(paddle.CPUPlace())
    with static.scope_guard(scope):
        program, _, fetches = static.load_inference_model(str(folder / "inference"), executor)
    for op in program.global_block().ops:
        if op.name() == "builtin.parameter":  # rnn's dropout state is never saved, but must exist
            scope.var(op.attrs()["parameter_name"]).get_tensor()
    return lambda: executor.run(program, feeds, fetches, scope=scope)


def race_model(folder: Path, seconds: float) -> float:
    feeds = dict(np.load(folder / "inputs.npz"))
    evaluator = rewrite.Evaluator(rewrite.load(folder))
    return race(folder.name, lambda: evaluator(feeds), paddle_run(folder, feeds), seconds)


def race_nms(keep_top_k: int, largest: int, threshold: float, seconds: float) -> float:
    """Every box passes the threshold of scores. Their sides go up to `largest`, of 640 pixels."""
    rng = np.random.default_rng(0)
    corners, sides = (rng.uniform(0, end, (1, NMS_BOXES, 2)) for end in (640, largest))
    feeds = {
        "boxes": np.concatenate([corners, corners + sides], -1, dtype="float32"),
        "scores": rng.random((1, NMS_CLASSES, NMS_BOXES), "float32"),
    }
    b = rewrite.Builder()
    inputs = (b.input(name, feed.shape) for name, feed in feeds.items())
    limits = {"score_threshold": 0.0, "nms_threshold": threshold, "background_label": -1}
    nms = b.emit("multiclass_nms3", *inputs, nms_top_k=NMS_TOP_K, keep_top_k=keep_top_k, **limits)
    b.output(nms.result)
    evaluator = rewrite.Evaluator(b.program)
    with tempfile.TemporaryDirectory() as folder:
        rewrite.save(b.program, f"{folder}/inference.json")
        theirs: Any = paddle_run(Path(folder), feeds)
    np.testing.assert_array_equal(evaluator(feeds)[0], theirs()[0])
    name = f"NMS {keep_top_k}, sides to {largest}, at {threshold}"
    return race(name, lambda: evaluator(feeds), theirs, seconds)


def race_scalar_loop(seconds: float) -> float:
    """Sum the numbers below a limit, in one-element tensors."""
    b = rewrite.Builder()
    limit, step, start = (b.input(name, [1], "int64") for name in ("limit", "step", "start"))
    _, total = b.while_loop(
        lambda i, total: b.less_than(i, limit),
        lambda i, total: [b.add(i, step), b.add(total, i)],
        [start, start],
    )
    b.output(total)
    evaluator = rewrite.Evaluator(b.program)
    feeds = {"limit": np.array([LOOP_ITERATIONS]), "step": np.array([1]), "start": np.array([0])}

    def bare() -> Any:
        limit, step, i = feeds.values()
        total = i
        while np.less(i, limit):
            i, total = np.add(i, step), np.add(total, i)
        return total

    np.testing.assert_array_equal(evaluator(feeds)[0], bare())
    return race("scalar loop (against numpy)", lambda: evaluator(feeds), bare, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", type=Path)
    parser.add_argument("names", nargs="*", help="only these models")
    parser.add_argument("--seconds", type=float, default=2.0, help="to spend on each model")
    arguments = parser.parse_intermixed_args()
    folders = sorted(path.parent for path in arguments.models.glob("*/inputs.npz"))
    folders = [f for f in folders if f.name in arguments.names or not arguments.names]
    if not folders:
        parser.error(f"no such model with an inputs.npz in {arguments.models}")

    print(f"{'':32} {'ours, ms':>9} {'peer, ms':>9} {'ratio':>6}")
    ratios = [race_model(folder, arguments.seconds) for folder in folders]
    print(f"{'geometric mean':52} {statistics.geometric_mean(ratios):6.2f}")
    print(f"{'worst':52} {max(ratios):6.2f}")
    for case in NMS_CASES:
        race_nms(*case, arguments.seconds)
    race_scalar_loop(arguments.seconds)


if __name__ == "__main__":
    main()
