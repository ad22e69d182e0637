"""Plans for the device, and their runs on the strict stand-in for CuPy."""

import re
import sys

import numpy as np
import pytest

import rewrite
from rewrite import Evaluator, evaluate, parse
from rewrite.errors import DeviceError, EvaluationError, UsageError
from rewrite.evaluator import describe_plan
from tests.rewrite.evaluator.test_running import SHARING, SUM_BELOW_N
from tests.support import strict_cupy
from tests.support.corpus import cases, input_sets
from tests.support.oracle import assert_close
from tests.support.random_programs import random_program
from tests.support.view_programs import loop, random_view_program

X = np.linspace(0.1, 0.9, 12, dtype="float32").reshape(3, 4)
FEEDS = {"x": X, "n": np.array([3])}
INPUTS = '%x = data(name="x") : f32[-1,4]\n%n = data(name="n") : i64[1]\n'


@pytest.fixture
def copies():
    with strict_cupy.installed() as counts:
        yield counts


def transfers_of_a_run(text, copies):
    """Compare with the host, and count the transfers of one run to the device and back."""
    program = parse(INPUTS + text)
    evaluator = Evaluator(program, device="cuda")
    copies.clear()
    assert_close(evaluator(FEEDS), evaluate(program, FEEDS), 1e-6)
    return copies["h2d"], copies["d2h"]


@pytest.mark.parametrize("folder", cases("control_flow", "views"))
def test_the_corpus_gives_what_paddle_gave(folder, copies):
    evaluator = Evaluator(rewrite.load(folder), device="cuda")
    for feeds, expected in [*input_sets(folder)] * 2:
        assert_close(evaluator(feeds), expected)


@pytest.mark.parametrize("host_op", [None, "add", "scale", "transpose", "add_"])
@pytest.mark.parametrize("make", [random_program, random_view_program])
def test_random_programs_give_the_same_wherever_their_ops_run(make, host_op, copies, monkeypatch):
    if host_op:
        monkeypatch.setattr(rewrite.ops.find_definition(host_op), "device", False)
    for seed in range(8):
        program, feed_sets = make(seed)
        for eager in (False, True):
            on_host, on_device = (
                Evaluator(program, eager=eager, device=d) for d in ("cpu", "cuda")
            )
            for feeds in feed_sets:
                try:
                    expected = on_host(feeds)
                except EvaluationError:
                    continue
                assert_close(on_device(feeds), expected, 1e-6)
    assert copies["h2d"] and copies["d2h"]


@pytest.mark.parametrize("case", SHARING)
def test_memory_is_shared_as_on_the_host(case, copies):
    program, feeds = parse(SHARING[case]), {"x": X.ravel()}
    assert_close(evaluate(program, feeds, device="cuda"), evaluate(program, feeds))


def test_shapes_stay_on_the_host_and_a_value_is_sent_once(copies):
    text = """
        %shape = shape64(%x)
        %y = sin(%x)
        %z = add(%x, %y)
        %same = reshape(%z, %shape)
        fetch(%same, %same)
    """
    assert transfers_of_a_run(text, copies) == (1, 1)


def test_a_counter_stays_on_the_host():
    assert "(%next on cpu)" in describe_plan(parse(SUM_BELOW_N), "cuda")


def test_a_transfer_leaves_a_loop_that_does_not_write_its_value(copies):
    text = "%first = cos(%x)\n%host = lgamma(%first)\n"
    text += loop("%new = add(%old, %host)", "%first", "%new").replace(", _", ", %last")
    assert transfers_of_a_run(text + "fetch(%last)", copies) == (2, 2)


def test_a_write_makes_an_earlier_copy_stale(copies):
    text = "%y = sin(%x)\n%a = lgamma(%y)\n%b = lgamma(%y)\n%w = exp_(%y)\n%c = lgamma(%y)\n"
    assert transfers_of_a_run(text + "fetch(%a, %b, %c)", copies) == (1, 2)


def test_a_transfer_stays_in_a_loop_that_writes_its_value(copies):
    body = "%seen = lgamma(%y)\n%w = exp_(%y)"
    text = "%y = sin(%x)\n%early = lgamma(%y)\n"
    text += loop(body, "%early", "%seen").replace(", _", ", %last")
    assert transfers_of_a_run(text + "fetch(%last)", copies) == (5, 5)


def test_a_write_on_the_host_reaches_its_target(copies):
    text = "%y = sin(%x)\n%w = lgamma_(%y)\n%z = add(%y, %x)\nfetch(%z)"
    assert transfers_of_a_run(text, copies) == (2, 1)


def test_a_condition_on_the_device_is_read_before_each_iteration(copies):
    text = """
        %limit = full(value=5) : f32[]
        %low = less_than(%x, %limit)
        %go = all(%low)
        %last = while(%go, %x) {
            ^(%old)
            %new = scale(%old, scale=2.0)
            %still = less_than(%new, %limit)
            %again = all(%still)
            yield(%again, %new)
        }
        fetch(%last)
    """
    assert transfers_of_a_run(text, copies) == (1, 5)


def test_a_weight_is_sent_once_and_keeps_its_state(copies):
    b = rewrite.Builder()
    b.output(b.multiply(b.add_(b.parameter(X), b.input("x", [3, 4], "float32")), b.parameter(-X)))
    evaluator = Evaluator(b.program, keep_state=True, device="cuda")
    for times in (2, 3):
        assert_close(evaluator({"x": X}), [-times * X * X])
    assert copies["h2d"] == 4


def test_the_plan_shows_places_and_transfers_without_cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    text = describe_plan(parse(INPUTS + "%y = sin(%x)\nfetch(%y)"), "cuda")
    assert re.search(r"(\$\d+) \(%x on cuda\) = memcpy_h2d.*\n.*\(%y on cuda\) = sin\(\1\)", text)
    assert "sin<float32, NCHW, cuda>" in text and "(%y on cpu) = memcpy_d2h" in text


def test_the_trace_is_that_of_the_host(copies):
    traces = {"cpu": [], "cuda": []}
    for device, lines in traces.items():
        evaluate(
            parse(INPUTS + "%y = sin(%x)\nfetch(%y)"), FEEDS, trace=lines.append, device=device
        )
    assert traces["cpu"] == traces["cuda"]


def test_without_cupy_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(DeviceError, match=r"pip install 'pir-rewrite\[cuda\]'"):
        Evaluator(parse(SUM_BELOW_N), device="cuda")
    with pytest.raises(UsageError, match="must be 'cpu' or 'cuda'"):
        Evaluator(parse(SUM_BELOW_N), device="gpu")


def test_no_gpu_and_tf32_are_refused(copies, monkeypatch):
    def no_driver(*arguments):
        raise RuntimeError("cudaErrorInsufficientDriver")

    monkeypatch.setattr(strict_cupy.cupy, "ones", no_driver)
    with pytest.raises(DeviceError, match=r"no GPU .*InsufficientDriver.*nvidia-smi"):
        Evaluator(parse(SUM_BELOW_N), device="cuda")
    monkeypatch.setenv("CUPY_TF32", "1")
    with pytest.raises(DeviceError, match="CUPY_TF32"):
        Evaluator(parse(SUM_BELOW_N), device="cuda")
