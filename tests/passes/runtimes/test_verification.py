"""`--verify`. The plug-in has a target that knows no fault, so that nothing refuses its rules."""

import contextlib
import json
import sys

import numpy as np
import pytest

import rewrite
from passes import optimize
from passes.runtimes import verification
from rewrite.errors import RefusedError, ResultsDifferError
from rewrite.pipeline import Target, WrongRewriteError, load_plugin
from tests.support.oracle import needs_paddle

pytestmark = needs_paddle

PLUGIN = '''
from rewrite import op, rule, var
from rewrite.pipeline import Target

x = var("x")
BARE = Target("bare", runtimes=("executor", "onednn"))


@rule(op("square", x))
def square_as_product(b, x):
    return x * x


@rule(op("where", op("greater_than", x, 0.5), x, op("softplus", x)))
def use_threshold(b, x):
    """True, but oneDNN ignores the threshold."""
    return b.softplus(x, threshold=0.5)


@rule(op("assign", x))
def copy_by_pad(b, x):
    """True, but oneDNN crashes on a pad."""
    return b.pad(x, paddings=[0, 1, 2, 0], pad_value=0.5)[:-1, 2:]
'''
SPELLED_OUT = """
    %x = data(name="x") : f32[-1,4]
    %a = square(%x)
    %half = full(value=0.5) : f32[]
    %large = greater_than(%a, %half)
    %soft = softplus(%a)
    %b = where(%large, %a, %soft)
    %y = square(%b)
    fetch(%y)
"""
WRONG_WITH_ONEDNN = """
    %x = data(name="x") : f32[2,4]
    %soft = softplus(%x, threshold=0.5)
    %y = square(%soft)
    fetch(%y)
"""
ONEDNN_ALONE = Target("bare", runtimes=("onednn",))


@pytest.fixture(autouse=True)
def one_child_for_all_tests(runtimes, monkeypatch):
    start = verification.Runtimes
    monkeypatch.setattr(
        verification,
        "Runtimes",
        lambda python: start(python) if python else contextlib.nullcontext(runtimes),
    )


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "rules.py").write_text(PLUGIN)
    return tmp_path / "rules.py"


def saved(text, path):
    rewrite.save(rewrite.parse(text), path)
    return path


def one_op(call, shape="2,4"):
    return f'%x = data(name="x") : f32[{shape}]\n%y = {call}\nfetch(%y)'


def test_a_rule_that_is_wrong_only_with_onednn_is_named(pirw, plugin, tmp_path):
    command = ("optimize", saved(SPELLED_OUT, tmp_path / "m.json"), "--plugin", plugin)
    unverified = pirw(*command, "--target", "bare", "-o", tmp_path / "trusted.json")
    assert "checked in: pirw's evaluator only" in unverified.stdout

    result = pirw(*command, "--target", "bare", "-o", tmp_path / "out.json", "--verify")
    assert result.exit_code == 1 and not (tmp_path / "out.json").exists()
    assert "rule use_threshold" in result.stderr and "number 2 of 3" in result.stderr
    assert "predictor with oneDNN, output 0 differs" in result.stderr
    reproducer = rewrite.load(tmp_path / "out-reproducer/reproducer.json")
    assert not {"pd_op.square", "pd_op.multiply"} & {op.name for op in reproducer.walk()}


def test_a_crash_is_blamed_without_the_check_and_the_program_is_put_back(plugin):
    program, rule = rewrite.parse(one_op("assign(%x)")), load_plugin(plugin).copy_by_pad
    with pytest.raises(WrongRewriteError, match=r"oneDNN (crashes|fails)") as caught:
        optimize(program, [rule], check=False, target=ONEDNN_ALONE, verify=True)
    assert caught.value.culprit == "copy_by_pad"
    assert program.outputs[0].op.short_name == "assign"


def test_a_result_that_is_wrong_only_on_an_empty_batch_is_caught():
    @rewrite.rule(rewrite.op("sum", rewrite.var("x")))
    def needs_a_row(b, x):
        return b.mean(x) * b.cast(b.numel(x), dtype="float32")

    program = rewrite.parse(one_op("sum(%x)", "-1,4"))
    target = Target("bare", runtimes=("executor",))
    with pytest.raises(WrongRewriteError, match=r"an edge case, x=\[0,4\]"):
        optimize(program, [needs_a_row], check=False, target=target, verify=True)


def test_a_runtime_in_which_the_original_is_wrong_is_only_reported(plugin):
    program, rule = rewrite.parse(WRONG_WITH_ONEDNN), load_plugin(plugin).square_as_product
    inputs = {"x": np.ones((2, 4), "float32")}
    report = optimize(program, [rule], target=ONEDNN_ALONE, verify=True, inputs=inputs)
    assert report.checked_in == ["evaluator"]
    assert "onednn: not checked: the original fails too" in report.format()
    with pytest.raises(RefusedError, match="needs a verified result"):
        optimize(program, [rule], target=ONEDNN_ALONE, verify=True, inputs=inputs, strict=True)


def test_a_promised_runtime_must_be_right_where_the_original_is_not():
    target = Target("bare", runtimes=("onednn",), promised=("onednn",))
    with pytest.raises(ResultsDifferError, match=r"(?s)not right for the target.*original"):
        optimize(rewrite.parse(WRONG_WITH_ONEDNN), target=target, verify=True)


def test_the_target_onednn_keeps_its_promise():
    report = optimize(rewrite.parse(WRONG_WITH_ONEDNN), target="onednn", verify=True)
    assert report.checked_in == ["evaluator", "executor", "predictor", "onednn"]
    assert "the original is not right" in report.runtimes["onednn"].notes[0]


def test_a_rule_is_named_though_the_original_needs_a_remedy(plugin):
    from passes.targets.onednn_costly import spell_out_threshold

    target = Target(
        "bare", faults=(spell_out_threshold,), runtimes=("onednn",), promised=("onednn",)
    )
    text = WRONG_WITH_ONEDNN.replace("fetch(%y)", "%z = assign(%y)\nfetch(%z)")
    rules = load_plugin(plugin)
    passes = [rules.square_as_product, rules.copy_by_pad, "default"]
    with pytest.raises(WrongRewriteError) as caught:
        optimize(rewrite.parse(text), passes, target=target, verify=True)
    assert caught.value.culprit == "copy_by_pad"


def test_a_program_that_the_evaluator_cannot_run_is_verified(monkeypatch):
    program = rewrite.parse(
        one_op("tanh(%x)", "-1,4").replace("fetch(%y)", "%z = square(%y)\nfetch(%z)")
    )
    monkeypatch.delitem(rewrite.ops.DEFINITIONS, "pd_op.tanh")
    wrong = rewrite.rule(rewrite.op("square", rewrite.var("x")))(lambda b, x: x + x)
    assert optimize(program, [], target=ONEDNN_ALONE, verify=True).checked_in == ["onednn"]
    with pytest.raises(WrongRewriteError):
        optimize(program, [wrong], target=ONEDNN_ALONE, verify=True)


def test_amplified_rounding_is_no_difference_but_a_wrong_rule_still_is():
    text = """
        %x = data(name="x") : f32[64,64]
        %third = scale(%x, 0.3)
        %large = scale(%third, 7000.0)
        %y = sin(%large)
        fetch(%y)
    """
    pattern = rewrite.op("scale", rewrite.op("scale", rewrite.var("x")))

    def verified(factor):
        merge = rewrite.rule(pattern)(lambda b, x: b.scale(x, factor))
        return optimize(rewrite.parse(text), [merge], False, target=ONEDNN_ALONE, verify=True)

    assert verified(2100.0).runtimes["onednn"].error > 1e-4
    with pytest.raises(WrongRewriteError):
        verified(2100.1)


def test_a_flipped_near_tie_is_no_difference_but_another_winner_is():
    rows = np.float32([[0.3, 0.3, 0.1], [0.2, 0.9, 0.8], [0.5, 0.1, 0.2], [0.1, 0.2, 0.7]])

    def verified(nudge):
        @rewrite.rule(rewrite.op("argmax", rewrite.op("assign", rewrite.var("x"))))
        def inexact(b, root, x):
            return b.rebuild(root, x=x + np.float32(nudge))

        b = rewrite.Builder()
        b.output(b.argmax(b.assign(b.input("x", rows.shape)), 1, dtype="int64"))
        options = {"target": ONEDNN_ALONE, "verify": True, "inputs": {"x": rows}}
        return optimize(b.program, [inexact], check=False, **options)

    assert verified([0, 1e-7, 0]).checked_in == ["onednn"]
    with pytest.raises(WrongRewriteError):
        verified([0, 0, 0.15])


def test_a_batch_records_where_it_was_checked(pirw, tmp_path, monkeypatch):
    monkeypatch.setattr("passes.batch.digests._runtime_versions", lambda settings: {"paddle": "3"})
    saved(one_op("relu(%x)"), tmp_path / "in/m.json")

    def outcome(*options):
        command = ("optimize", tmp_path / "in", "-o", tmp_path / "out", "--target", "generic")
        (program,) = json.loads(pirw(*command, "--json", *options).stdout)["programs"]
        return program["status"], program["checked_in"]

    everywhere = ["evaluator", "executor", "predictor", "onednn", "onnx"]
    assert outcome() == ("optimized", ["evaluator"])
    assert outcome("--verify") == ("optimized", everywhere)
    assert outcome("--verify") == ("up to date", everywhere)


def test_without_paddle_it_says_what_to_install(pirw, tmp_path, monkeypatch):
    (tmp_path / "paddle.py").write_text("raise ImportError('not here')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    command = ("optimize", saved(SPELLED_OUT, tmp_path / "m.json"), "-o", tmp_path / "out.json")
    result = pirw(*command, "--verify", "--python", sys.executable)
    assert result.exit_code == 2 and "pip install paddlepaddle" in result.stderr
    assert "give that too" in pirw(*command, "--python", sys.executable).stderr
    assert not (tmp_path / "out.json").exists()
