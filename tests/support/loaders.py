"""Running saved programs in each of Paddle's loaders, in a process that may crash.

Set PIRW_PADDLE_3_0 to a Python that has Paddle 3.0 installed, to run the tests that need it too.
"""

import atexit
import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import rewrite
from tests.support.oracle import assert_close

OLD_PYTHON = os.environ.get("PIRW_PADDLE_3_0")
needs_old_paddle = pytest.mark.skipif(not OLD_PYTHON, reason="PIRW_PADDLE_3_0 is not set")


class PaddleFailure(Exception):
    """Paddle raised, or its process died."""


@functools.cache
def _worker(python):
    command = [python, "-P", str(Path(__file__).with_name("loaders_worker.py"))]
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=nowhere, text=True)
    atexit.register(worker.communicate)
    return worker


def run_in(loader, program, feeds, python=sys.executable):
    """`loader` is executor, jit, predictor or onednn; `program` may be the folder of one."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = program
        if isinstance(program, rewrite.Program):
            rewrite.save(program, (folder := Path(scratch)) / "inference.json")
        np.savez(f"{scratch}/feeds.npz", **feeds)
        worker = _worker(python)
        print(loader, folder, scratch, sep="\t", file=worker.stdin, flush=True)
        answer = worker.stdout.readline().strip()
        if answer != "ok":
            if not answer:
                atexit.unregister(worker.communicate)
                worker.communicate()
                _worker.cache_clear()
            raise PaddleFailure(answer or "Paddle died")
        with np.load(f"{scratch}/outputs.npz") as outputs:
            return list(outputs.values())


def assert_runs(program, feeds, expected, loaders=("executor", "predictor"), **options):
    for loader in loaders:
        assert_close(run_in(loader, program, feeds, **options), expected)


def random_feeds(program, free=(3, 5, 7, 10, 6)):
    """Seeded floats; a free dimension gets the size at its place in `free`."""
    rng = np.random.default_rng(0)
    return {
        name: rng.normal(size=[free[i] if n < 0 else n for i, n in enumerate(x.shape)]).astype(
            x.dtype
        )
        for name, x in program.inputs.items()
    }
