"""Try every pass on random programs, against the evaluator or against Paddle.

PYTHONPATH=. python benchmarks/fuzz.py --programs 10000
PYTHONPATH=. python benchmarks/fuzz.py --programs 300 --paddle
"""

import argparse
import faulthandler
import gc
import itertools
import multiprocessing
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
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

_PADDLE_SECONDS = 20


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--programs", type=int, default=1000, help="how many to check")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--paddle", action="store_true", help="run before and after in Paddle")
    parser.add_argument("--no-shrink", action="store_true", help="do not show reduced programs")
    options = parser.parse_args()
    fuzzer = (PaddleFuzzer if options.paddle else Fuzzer)(not options.no_shrink)
    gc.set_threshold(100_000)  # programs are full of cycles, which the collector would walk often
    for seed in itertools.count(options.first_seed):
        if fuzzer.counts["programs checked"] >= options.programs:
            break
        fuzzer.try_seed(seed)
    fuzzer.close()
    for name, count in (*fuzzer.counts.items(), *sorted(fuzzer.changed.items())):
        print(f"{count:8}  {name}")
    print(f"{fuzzer.faults.total():8}  faults")
    return 1 if fuzzer.faults else 0


class Fuzzer:
    def __init__(self, shrinks: bool) -> None:
        self.shrinks, self.passes = shrinks, result_keeping_passes()
        self.counts: Counter[str] = Counter()
        self.changed: Counter[str] = Counter()  # how many programs each pass changed
        self.faults: Counter[tuple[str, str]] = Counter()

    def try_seed(self, seed: int) -> None:
        program, feed_sets = random_program(seed)
        original = Original(program, feed_sets)
        self.counts["programs checked" if original.runs else "discarded: fails on all feeds"] += 1
        found = original.runs and original.first_fault(seed, self.passes, self.changed)
        if found and self.report(seed, *found):
            self.show(shrink(program, feed_sets, found[0]))

    def report(self, seed: int, passes: Sequence[Pass], fault: str) -> bool:
        """Print a fault, and say whether its program is worth showing: the first of its kind."""
        names = ",".join(each.name for each in passes)
        kind = (names if len(passes) == 1 else "", fault.partition("\n")[0])
        self.faults[kind] += 1
        is_first = self.faults[kind] == 1
        print(f"seed {seed}, {names}: {fault if is_first else kind[1]}", flush=True)
        return self.shrinks and is_first

    def show(self, program: Program) -> None:
        print(rewrite.format_program(program, exact=False), flush=True)

    def close(self) -> None:
        pass


class PaddleFuzzer(Fuzzer):
    """Paddle runs in one worker process, which is started again when a program crashes it."""

    worker: ProcessPoolExecutor | None = None

    def try_seed(self, seed: int) -> None:
        program, feed_sets = random_program(seed)
        original = Original(program, feed_sets)
        if not original.runs or not self.is_right_in_paddle(program, original):
            self.counts["discarded: Paddle fails on it, or departs from block order"] += 1
            return
        self.counts["programs checked"] += 1
        for passes in pipelines_for(seed, self.passes):
            if self.breaks(original, passes):
                self.report(seed, passes, f"Paddle's results differ (seed {seed})")
                if self.shrinks:
                    self.show(self.shrunk(program, feed_sets, passes))
                return

    def shrunk(self, program: Program, feed_sets: Any, passes: Sequence[Pass]) -> Program:
        def is_faulty(candidate: Program) -> bool:
            try:
                original = Original(candidate, feed_sets)
                return self.breaks(original, passes) and self.is_right_in_paddle(
                    candidate, original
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
            self.worker = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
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
