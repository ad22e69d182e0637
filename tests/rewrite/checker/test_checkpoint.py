import numpy as np
import pytest

from rewrite import evaluate, parse
from rewrite.checker import Checker
from rewrite.checker.checkpoint import Checkpointing, Resuming, ops_before_decisions
from rewrite.ops import DEFINITIONS
from rewrite.ops.random import seeded

X = {"x": np.array([0.9, 0.8999999, -0.1, 0.2], "float32")}
BEGINNINGS = {
    "plain": "%a = sin(%x)\n%s = exp(%a)",
    "list": "%a, %b = split(%x, sections=[2,2], axis=0)\n%s = concat([%b, %a], axis=0)",
    "written later": "%a = sin(%x)\n%b = exp(%a)\n%c = relu_(%a)\n%s = add(%b, %c)",
    "random": "%r = uniform(shape=[4])\n%s = add(%x, %r)",
    "branch": """
        %a = sin(%x)
        %c = full(shape=[1], value=1, dtype="bool")
        %s = if(%c) {
            %b = exp(%a)
            yield(%b)
        } else {
            yield(%a)
        }
    """,
    "output": "%a = sin(%x)\nfetch(%a)\n%s = exp(%a)",
}


def deciding(beginning):
    return f"""
        %x = data(name="x") : f32[4]
        {beginning}
        %i = argmax(%s, axis=0)
        %u = uniform(shape=[4])
        %y = add(%s, %u)
        fetch(%i, %y)
    """


@pytest.mark.parametrize("limit", [0, 1000])
@pytest.mark.parametrize("beginning", BEGINNINGS.values(), ids=BEGINNINGS)
def test_a_resumed_run_gives_what_a_whole_one_does(beginning, limit):
    program = parse(deciding(beginning))
    keeper = Checkpointing(ops_before_decisions(program), limit)
    with seeded(0):
        whole = evaluate(program, X, probes=[keeper])
    with seeded(0):
        np.testing.assert_equal(evaluate(program, X, probes=[Resuming(keeper.checkpoint)]), whole)


@pytest.mark.parametrize(("memory_limit", "runs"), [(10_000, 1), (200, 2)])
def test_breaking_ties_repeats_the_start_only_if_it_was_too_large_to_keep(
    monkeypatch, memory_limit, runs
):
    original = parse(deciding("%s = tan(%x)"))
    nudged = "%n = assign_value(shape=[4], values=[0.0,1e-6,0.0,0.0])\n%m = add(%x, %n)"
    candidate = parse(deciding(f"{nudged}\n%a = sin(%m)\n%b = cos(%m)\n%s = divide(%a, %b)"))
    calls = []
    monkeypatch.setattr(DEFINITIONS["pd_op.tan"], "kernel", lambda x: calls.append(x) or np.tan(x))
    result = Checker(original, inputs=X, memory_limit=memory_limit).check(candidate)
    assert result.status == "checked" and any("near ties" in note for note in result.notes)
    assert len(calls) == runs
