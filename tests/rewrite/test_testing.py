"""The assertions must fail when they should, and the variants must catch the usual mistakes."""

import pytest

from rewrite import const, op, rule, var
from rewrite.pipeline import Registry
from rewrite.testing import assert_rewrites, assert_unchanged, try_rule

x = var("x")
X = '%x = data(name="x") : f32[3,3]\n'
TWO_RELUS = X + "%a = relu(%x)\n%y = relu(%a)\nfetch(%y)"
RELUS = op("relu", op("relu", x).named("inner"))
right = rule(RELUS)(lambda b, x: b.relu(x))


@pytest.mark.parametrize("own", Registry().rules.values(), ids=lambda own: own.name)
def test_each_of_our_rules_passes_its_trial(own):
    trial = try_rule(own)
    assert trial.failures == []
    assert trial.fired


@pytest.mark.parametrize(
    ("function", "after", "message"),
    [
        (lambda b, x: b.decline("never"), None, "(?s)nothing was rewritten.*never"),
        (lambda b, x: b.abs(x), None, "changes the results"),
        (lambda b, x: b.relu(x), X + "%y = abs(%x)\nfetch(%y)", "but should be"),
        (
            lambda b, x: b.clip(x, 0, 1e9),
            X + "%y = clip(%x, min=0, max=1e8)\nfetch(%y)",
            "but should be",
        ),
    ],
)
def test_assert_rewrites_fails(function, after, message):
    with pytest.raises(AssertionError, match=message):
        assert_rewrites(rule(RELUS)(function), TWO_RELUS, after)


def test_assert_rewrites_fails_when_the_result_cannot_be_checked():
    with pytest.raises(AssertionError, match="not checked"):
        assert_rewrites(right, TWO_RELUS + '\n%z = "mystery"() : f32[1]\nfetch(%z)')


def test_assert_rewrites_fails_when_a_second_run_does_more():
    def copy_output(program):
        from rewrite import Builder

        (fetch,) = program.fetches
        program.set_operand(fetch, 0, Builder(program, fetch).assign(fetch.operand(0)))

    with pytest.raises(AssertionError, match="a second run"):
        assert_rewrites(copy_output, TWO_RELUS)


def test_assert_unchanged_fails():
    with pytest.raises(AssertionError, match="was rewritten"):
        assert_unchanged(right, TWO_RELUS)
    with pytest.raises(AssertionError, match="not because 'it rains'"):
        assert_unchanged(right, X + "%y = relu(%x)\nfetch(%y)", because="it rains")


def failures(pattern, example, function):
    return "\n".join(try_rule(rule(pattern, example=example)(function)).failures)


def test_other_sizes_catch_a_rule_that_knows_only_its_example():
    example = X + "%y = mean(%x, axis=[0])\nfetch(%y)"
    found = failures(op("mean", x, const("axis")), example, lambda b, x, axis: b.sum(x, axis) / 3)
    assert "with size 7 for 3" in found


def test_other_inputs_catch_a_rule_that_holds_only_near_zero():
    example = X + "%y = clip(%x, min=-400, max=400)\nfetch(%y)"
    assert "with inputs scaled" in failures(op("clip", x), example, lambda b, x: b.assign(x))


def test_an_extra_reader_catches_a_rule_that_edits_an_inner_op():
    def negate_early(b, root, inner):
        b.program.set_operand(inner, 0, inner.operand(0).op.operand(0))
        return inner.result

    example = X + "%n = scale(%x, scale=-1)\n%s = sin(%n)\n%y = scale(%s, scale=-1)\nfetch(%y)"
    pattern = op("scale", op("sin", op("scale", x, -1, bias=0)).named("inner"), -1, bias=0)
    assert "with another reader of %s" in failures(pattern, example, negate_early)


def test_a_write_catches_a_rule_that_edits_without_asking():
    def bypass(b, root, x):
        b.program.replace_uses(root.result, x)
        b.program.erase(root)
        return True

    example = X + "%c = assign(%x)\n%y = tanh(%c)\nfetch(%y)"
    assert "with a write to %x" in failures(op("assign", x), example, bypass)


def test_a_loop_catches_a_rule_that_takes_every_operand_for_a_result():
    def by_name(b, x):
        return b.relu(b.program.inputs["x"])

    assert "inside a loop" in failures(RELUS, TWO_RELUS, by_name)


def test_pirw_test_rules_exits_1_for_a_rule_without_an_example(pirw, tmp_path):
    file = tmp_path / "rules.py"
    file.write_text("from rewrite import *\n@rule(op('relu'))\ndef idle(b): pass")
    result = pirw("test-rules", file)
    assert result.exit_code == 1
    assert "it has no example" in result.stdout
