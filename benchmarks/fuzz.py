"""Try every pass on random programs, against the evaluator and against Paddle.

PYTHONPATH=. python benchmarks/fuzz.py --programs 10000 --in-paddle 300 --jobs 2
"""

import argparse
import faulthandler
import gc
import itertools
import multiprocessing
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

import numpy as np

import rewrite
from rewrite import Pass, Program
from tests.support.random_programs import random_program
from tests.support.random_programs_checks import (
    Original,
    agree,
    pipelines_for,
    result_keeping_passes,
    shrink,
    shrink_while,
)

_BATCH = 100  # programs
_SEEDS_PER_BATCH = 1000  # so that a batch's programs depend neither on other batches nor on --jobs
_PADDLE_SECONDS = 30


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--programs", type=int, default=1000, help="to check in the evaluator")
    parser.add_argument("--in-paddle", type=int, default=0, help="to run in Paddle too")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--no-shrink", action="store_true", help="do not show reduced programs")
    options = parser.parse_args()
    fuzzers = [
        kind(first_seed, count, not options.no_shrink)
        for kind, wanted in ((PaddleFuzzer, options.in_paddle), (Fuzzer, options.programs))
        for first_seed, count in _batches(options.first_seed, wanted)
    ]
    totals: Counter[str] = Counter(faults=0)
    start = time.monotonic()
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        for done, counts in enumerate(pool.map(Fuzzer.run, fuzzers), 1):
            totals.update(counts)
            print(f"batch {done} of {len(fuzzers)}, {totals['faults']} faults", file=sys.stderr)
    for name, count in sorted(totals.items()):
        print(f"{count:8}  {name}")
    print(f"{time.monotonic() - start:8.0f}  seconds")
    return 1 if totals["faults"] else 0


def _batches(first_seed: int, programs: int) -> Iterator[tuple[int, int]]:
    for number, done in enumerate(range(0, programs, _BATCH)):
        yield first_seed + number * _SEEDS_PER_BATCH, min(_BATCH, programs - done)


class Fuzzer:
    """Checks one batch of programs."""

    checked = "programs checked in the evaluator"

    def __init__(self, first_seed: int, programs: int, shrinks: bool) -> None:
        self.first_seed, self.programs, self.shrinks = first_seed, programs, shrinks
        self.counts: Counter[str] = Counter()

    def run(self) -> Counter[str]:
        gc.set_threshold(100_000)  # programs are full of cycles, which the collector would walk
        passes = result_keeping_passes()
        try:
            for seed in itertools.count(self.first_seed):
                if self.counts[self.checked] == self.programs:
                    break
                if seed == self.first_seed + _SEEDS_PER_BATCH:
                    raise RuntimeError(f"too few of the programs run: {dict(self.counts)}")
                self.try_seed(seed, passes)
        finally:
            self.close()
        return self.counts

    def try_seed(self, seed: int, passes: Sequence[Pass]) -> None:
        program, feed_sets = random_program(seed)
        original = Original(program, feed_sets)
        if not original.runs:
            self.counts["programs discarded: they fail on all feeds"] += 1
            return
        self.counts[self.checked] += 1
        changed: Counter[str] = Counter()
        if found := original.first_fault(seed, passes, changed):
            self.report(seed, *found)
            if self.shrinks:
                self.show(shrink(program, feed_sets, found[0]))
        self.counts.update(f"changed by {name}" for name in changed)

    def report(self, seed: int, passes: Sequence[Pass], fault: str) -> None:
        self.counts["faults"] += 1
        print(f"seed {seed}, {','.join(each.name for each in passes)}: {fault}", flush=True)

    def show(self, program: Program) -> None:
        print(rewrite.format_program(program, exact=False), flush=True)

    def close(self) -> None:
        pass


class PaddleFuzzer(Fuzzer):
    """Paddle runs in one worker process, which is started again when a program crashes it."""

    checked = "programs checked in Paddle"
    worker: ProcessPoolExecutor | None = None

    def try_seed(self, seed: int, passes: Sequence[Pass]) -> None:
        program, feed_sets = random_program(seed)
        original = Original(program, feed_sets)
        if not (original.is_defined_in_paddle and self.is_right_in_paddle(program, original)):
            self.counts["programs discarded: Paddle fails, or departs from block order"] += 1
            return
        self.counts[self.checked] += 1
        for pipeline in pipelines_for(seed, passes):
            if self.breaks(original, pipeline):
                self.report(seed, pipeline, "Paddle's results differ")
                if self.shrinks:
                    self.show(self.shrunk(program, feed_sets, pipeline))
                return

    def shrunk(self, program: Program, feed_sets: Any, passes: Sequence[Pass]) -> Program:
        def is_faulty(candidate: Program) -> bool:
            try:
                original = Original(candidate, feed_sets)
                return (
                    original.is_defined_in_paddle
                    and self.breaks(original, passes)
                    and self.is_right_in_paddle(candidate, original)
                )
            except rewrite.PirwError:
                return False

        return shrink_while(program, is_faulty)

    def breaks(self, original: Original, passes: Sequence[Pass]) -> bool:
        rewritten = original.rewritten(passes)
        return rewritten is not None and not self.is_right_in_paddle(rewritten, original)

    def is_right_in_paddle(self, program: Program, original: Original) -> bool:
        """Each set of feeds runs twice in one scope, since a run can spoil the next."""
        runs = original.runs * 2
        with tempfile.TemporaryDirectory() as folder:
            rewrite.save(program, Path(folder) / "inference.json")
            got = self.in_worker(folder, [feeds for feeds, _ in runs])
        return got is not None and all(map(agree, got, (outputs for _, outputs in runs)))

    def in_worker(self, folder: str, feed_sets: list[Any]) -> list[Any] | None:
        if self.worker is None:
            context = multiprocessing.get_context("forkserver")
            context.set_forkserver_preload(["paddle"])  # so that a new worker is ready at once
            self.worker = ProcessPoolExecutor(1, context)
        try:
            return self.worker.submit(_run_in_paddle, folder, feed_sets).result()
        except BrokenProcessPool:
            self.close()
            return None

    def close(self) -> None:
        if self.worker is not None:
            self.worker.shutdown()
        self.worker = None


def _run_in_paddle(folder: str, feed_sets: list[Any]) -> list[Any] | None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())  # Paddle logs every run
    import paddle

    # A loop that Paddle never ends must end this process instead.
    faulthandler.dump_traceback_later(_PADDLE_SECONDS, exit=True)
    paddle.disable_signal_handler()
    paddle.enable_static()
    try:
        with paddle.static.scope_guard(paddle.static.Scope()):
            executor = paddle.static.Executor(paddle.CPUPlace())
            loaded, _, fetches = paddle.static.load_inference_model(f"{folder}/inference", executor)
            copies = ({name: a.copy() for name, a in feeds.items()} for feeds in feed_sets)
            return [list(map(np.array, executor.run(loaded, feeds, fetches))) for feeds in copies]
    except Exception:  # Paddle raises many kinds
        return None
    finally:
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    sys.exit(main())
