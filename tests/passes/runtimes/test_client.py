import sys

import numpy as np
import pytest

import rewrite
from passes.runtimes.client import RUNTIMES, RuntimeFailure, Runtimes
from rewrite.errors import UsageError
from tests.support.oracle import needs_paddle

pytestmark = needs_paddle

ROWS = [{"x": np.arange(-3, 3, dtype="float32").reshape(2, 3)}, {"x": np.ones((1, 3), "float32")}]
WEIGHT = np.arange(6, dtype="float32").reshape(3, 2)


def saved(folder, compute):
    b = rewrite.Builder(rewrite.Program())
    b.output(compute(b, b.input("x", [-1, 3], "float32")))
    rewrite.save(b.program, folder / "model.json")
    return folder / "model.json"


def layer(b, x):
    return b.relu(b.matmul(x, b.constant(WEIGHT)))


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_all_input_sets_are_run_in_order_twice(runtimes, tmp_path, runtime):
    calls = runtimes.run(saved(tmp_path, layer), runtime, ROWS)
    for (output,), inputs in zip(calls, ROWS * 2, strict=True):
        np.testing.assert_array_equal(output, np.maximum(inputs["x"] @ WEIGHT, 0))


def test_an_error_tells_the_call_and_keeps_the_outputs_before_it(runtimes, tmp_path):
    path = saved(tmp_path, lambda b, x: b.reshape(x, shape=[6]))
    with pytest.raises(RuntimeFailure, match=r"predictor fails in call 2: .*shape") as caught:
        runtimes.run(path, "predictor", ROWS)
    assert (caught.value.cause, caught.value.stage) == ("error", "run")
    np.testing.assert_array_equal(caught.value.outputs, [[np.arange(-3, 3)]])


def test_a_failed_conversion_is_told_apart(runtimes, tmp_path):
    path = saved(tmp_path, lambda b, x: b.channel_shuffle(b.reshape(x, [-1, 3, 1, 1]), groups=3))
    with pytest.raises(RuntimeFailure, match=r"paddle2onnx .*unsupported operators") as caught:
        runtimes.run(path, "onnx", ROWS)
    assert caught.value.stage == "convert"


def test_the_next_job_runs_after_a_hang(runtimes, tmp_path):
    with pytest.raises(RuntimeFailure, match="hangs") as caught:
        runtimes.run(saved(tmp_path, layer), "executor", ROWS, rounds=10**9, timeout=0.2)
    assert caught.value.cause == "time-out"
    assert len(runtimes.run(tmp_path / "model.json", "executor", ROWS)) == 4


@pytest.mark.parametrize("fork", {False, sys.platform == "linux"})
def test_each_job_is_answered_after_a_crash(tmp_path, monkeypatch, fork):
    crashing = "import os\n__version__ = '0'\ndisable_signal_handler = seed = int\n"
    (tmp_path / "paddle.py").write_text(f"{crashing}enable_static = lambda: os._exit(7)\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with Runtimes(fork=fork) as runtimes:
        for _ in range(2):
            with pytest.raises(RuntimeFailure, match="crashes on loading: exit status 7"):
                runtimes.run(tmp_path / "model.json", "executor", ROWS)


def test_without_paddle_it_says_what_to_install(tmp_path, monkeypatch):
    (tmp_path / "paddle.py").write_text("raise ImportError('not here')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with Runtimes() as runtimes, pytest.raises(UsageError, match="pip install paddlepaddle`"):
        runtimes.versions("executor")


def test_a_python_that_does_not_exist_is_named(tmp_path):
    with Runtimes(tmp_path / "py") as runtimes, pytest.raises(UsageError, match=r"start .*py: No"):
        runtimes.versions("executor")
