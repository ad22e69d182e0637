"""Passes in sequence, their report, and the check around them."""

import pytest

import passes
from rewrite import format_program, op, parse, program_pass, repeat, rule, rule_pass, var
from rewrite.errors import RefusedError, RuleError, UsageError
from rewrite.pipeline import Explainer, PrintAfter, VerifyEach

x = var("x")
PROGRAM = '%x = data(name="x") : f32[2,3]\n%a = relu(%x)\n%b = relu(%a)\n%c = relu(%b)\nfetch(%c)'
UNKNOWN = '%x = data(name="x") : f32[2]\n%y = "mystery"(%x) : f32[2]\n%z = assign(%y)\nfetch(%z)'


@rule(op("relu", op("relu", x)))
def one_relu(b, x, *, enabled=True):
    return b.relu(x) if enabled else b.decline("it is turned off")


def test_the_report_has_each_pass_with_its_rewrites_and_op_counts():
    report = passes.optimize(parse(PROGRAM), [one_relu, "dead-code"])
    rows = [(p.name, p.ops_before, p.ops_after, p.rewrites) for p in report.passes]
    assert rows == [("one_relu", 5, 3, {"one_relu": 2}), ("dead-code", 3, 3, {})]
    assert report.checked
    assert report.to_json()["check"]["status"] == "checked"
    assert "dead-code" in report.format(timing=True) and "dead-code" not in str(report)


def test_a_program_that_cannot_run_is_rewritten_but_not_checked():
    report = passes.optimize(parse(UNKNOWN))
    assert (report.checked, report.ops_after) == (False, 3)
    assert "not checked" in str(report) and "mystery" in str(report)


def test_strict_refuses_what_is_not_checked_and_puts_the_program_back():
    program = parse(UNKNOWN)
    with pytest.raises(RefusedError, match="not checked"):
        passes.optimize(program, strict=True)
    assert format_program(program) == format_program(parse(UNKNOWN))


def test_options_reach_the_rule_and_are_checked():
    merging = rule_pass("merging", one_relu)
    assert not passes.optimize(parse(PROGRAM), [merging.with_options(enabled=False)]).rewrites
    with pytest.raises(UsageError, match="did you mean 'enabled'"):
        merging.with_options(enable=False)
    with pytest.raises(UsageError, match="takes true or false"):
        merging.with_options(enabled="no")


def test_a_misspelled_pass_gets_a_suggestion():
    with pytest.raises(UsageError, match="did you mean 'dead-code'"):
        passes.optimize(parse(PROGRAM), ["dead-cod"])


def test_a_function_pass_that_raises_is_undone_and_named():
    def crashes(program):
        program.erase(program.fetches[0])
        raise KeyError("oops")

    program = parse(PROGRAM)
    with pytest.raises(RuleError, match=r"pass crashes \(.*test_running.py:\d+\) raised KeyError"):
        passes.optimize(program, [crashes], check=False)
    assert len(program.fetches) == 1


def test_verify_each_names_the_pass_that_breaks_the_program():
    @program_pass("shuffle")
    def shuffle(program):
        program.move(program.walk()[1], program.block)

    with pytest.raises(RuleError, match="pass shuffle left a malformed program"):
        passes.optimize(parse(PROGRAM), [shuffle, "dead-code"], False, observers=[VerifyEach()])


def test_repeated_passes_that_undo_each_other_are_stopped():
    there = rule_pass("there", rule(op("silu", x))(lambda b, x: b.swish(x)))
    back = rule_pass("back", rule(op("swish", x))(lambda b, x: b.silu(x)))
    program = parse(PROGRAM.replace("relu", "silu"))
    with pytest.raises(RuleError, match="circle has no end"):
        passes.optimize(program, [repeat("circle", there, back)], check=False)


def test_print_after_shows_the_program_at_that_point():
    shown = []
    passes.optimize(parse(PROGRAM), [one_relu], observers=[PrintAfter(["one_relu"], shown.append)])
    assert [parse(text).op_count for text in shown] == [3]


def test_explain_puts_the_nearest_miss_first():
    @rule(op("exp", op("relu", op("tanh", x))))
    def deep(b, x):
        return b.decline("not today")

    program = """
        %x = data(name="x") : f32[2]
        %far = exp(%x)
        %r = relu(%far)
        %near = exp(%r)
        %t = tanh(%near)
        %s = relu(%t)
        %whole = exp(%s)
        fetch(%whole)"""
    explainer = Explainer(deep)
    passes.optimize(parse(program), [deep], observers=[explainer])
    assert [line.strip() for line in str(explainer).splitlines() if "at op" in line] == [
        "at op 6: matched, but not today",
        "at op 3: stopped at tanh(x): %far comes from exp, not from tanh",
        "at op 1: stopped at relu(tanh(x)): %x comes from data, not from relu",
    ]


@pytest.mark.parametrize("given", ["sin,cos", ["sin", "cos"]])
def test_a_list_option_takes_the_type_of_its_default(given):
    listing = program_pass("listing")(lambda program, *, only=(): None)
    assert listing.with_options(only=given).options == {"only": ("sin", "cos")}
