"""Optimize random Paddle models, and run them in Paddle's three runtimes and in ONNX Runtime.

PYTHONPATH=. python benchmarks/parity.py --seeds 0:3000 --keep failures
"""

import argparse
import contextlib
import sys
import tempfile
import time
from pathlib import Path

from passes.runtimes.client import RUNTIMES, Runtimes
from tests.support.parity import TARGETS, Trial, reduced, write_report
from tests.support.random_models import Model


def seeds(text: str) -> list[int]:
    start, colon, stop = text.partition(":")
    return [*range(int(start), int(stop) if colon else int(start) + 1)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", type=seeds, nargs="+", default=[range(100)], metavar="A:B")
    parser.add_argument("--targets", nargs="+", default=TARGETS)
    parser.add_argument("--runtimes", nargs="+", choices=RUNTIMES, default=[*RUNTIMES])
    parser.add_argument("--keep", type=Path, metavar="DIR", help="reduce and save what fails")
    options = parser.parse_args()
    judged, invalid, failed, start = 0, 0, [], time.monotonic()
    with (
        contextlib.suppress(KeyboardInterrupt),  # a search that is cut short still has its count
        Runtimes(timeout=60) as runner,
        tempfile.TemporaryDirectory() as scratch,
    ):
        for seed in (seed for group in options.seeds for seed in group):
            trial = Trial(Model.random(seed), runner, Path(scratch, "trial"))
            failures = list(trial.failures(options.targets, options.runtimes))
            judged, invalid = judged + bool(trial.expected), invalid + (not trial.expected)
            failed += [seed] * bool(failures)
            for failure in failures:
                print(f"{seed} {failure.target} {failure.runtime}: {failure.detail}", flush=True)
            if failures and options.keep:
                folder = options.keep / str(seed)
                write_report(*reduced(trial.model, failures[0], runner, folder))
    print(f"{judged} models, {len(failed)} failed: {' '.join(map(str, failed))}")
    print(f"{invalid} more that Paddle cannot run; {time.monotonic() - start:.0f} seconds")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
