import numpy as np
import pytest

import passes
import rewrite
from passes.control_flow.unrolling import unroll_loop, unroll_loops
from rewrite.errors import UsageError
from rewrite.pipeline import Registry, run_passes
from rewrite.testing import assert_rewrites, assert_unchanged
from tests.support.corpus import cases, input_sets
from tests.support.oracle import assert_close, run_in_paddle

(COUNTED,) = unroll_loop.examples
FED = COUNTED.replace("full(value=3)", 'data(name="n")')
X = np.float32([0.5, -2])


def test_a_counted_loop_becomes_copies_of_its_body():
    program = assert_rewrites([unroll_loops, "simplify"], COUNTED)
    assert [op.short_name for op in program.walk()] == ["data", "tanh", *["sin"] * 3, "fetch"]


@pytest.mark.parametrize(
    ("text", "because"),
    [
        (FED, "not known to end"),
        (COUNTED.replace("value=3", "value=17"), "within 16"),
        (COUNTED.replace("sin(%a)", "sin_(%a)"), "written in place"),
        (COUNTED.replace("fetch(%y)", "fetch(%y, %go)"), "read the condition"),
    ],
)
def test_loops_that_stay(text, because):
    assert_unchanged(unroll_loops, text, because=because)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_paddle_runs_a_peeled_loop(count):
    program, expected = rewrite.parse(FED), np.tanh(X)
    assert passes.optimize(program, "peel-loops").rewrites["iterations"] == 1
    for _ in range(count):
        expected = np.sin(expected)
    assert_close(run_in_paddle(program, {"x": X, "n": np.int64([count])}), [expected])


@pytest.mark.parametrize("folder", cases("control_flow"))
def test_paddles_loops_keep_their_results(folder):
    for name in ("peel-loops", "unroll-loops"):
        program = rewrite.load(folder)
        if run_passes(program, Registry().resolve(name)).rewrites:
            for feeds, expected in input_sets(folder):
                assert_close(rewrite.evaluate(program, feeds), expected)


def test_a_block_is_cloned_into_another_program_with_its_constants():
    (body,) = next(op for op in rewrite.parse(COUNTED).walk() if op.regions).blocks
    b = rewrite.Builder()
    fed = [b.input("i", [1], "int64"), b.input("a", [2])]
    with pytest.raises(UsageError, match="each argument"):
        b.clone_block(body)
    with pytest.raises(UsageError, match="another program"):
        b.clone(body.first)
    program = b.finish(b.clone_block(body, dict(zip(body.arguments, fed, strict=True))))
    got = rewrite.evaluate(program, {"i": np.int64([2]), "a": X})
    assert_close(got, [np.array([False]), np.int64([3]), np.sin(X)])
