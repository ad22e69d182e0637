"""The driver's contract: safety, staging, following change, and a bound on work."""

import re

import numpy as np
import pytest

import passes
from rewrite import chain, const, format_program, op, parse, rule, var
from rewrite.errors import RuleError
from rewrite.patterns import Observer
from rewrite.testing import assert_rewrites, assert_unchanged

x = var("x")
X = '%x = data(name="x") : f32[2,3]\n'
TWO_RELUS = X + "%a = relu(%x)\n%y = relu(%a)\nfetch(%y)"


@rule(op("relu", op("relu", x)))
def one_relu(b, x):
    return b.relu(x)


@rule(op("abs", x), op("square", x))
def share_abs(b, x):
    size = b.abs(x)
    return size, size * size


def run(program, *rules, **options):
    return passes.optimize(program, rules, check=False, **options)


def test_inner_ops_go_unless_something_else_reads_them():
    assert_rewrites(one_relu, TWO_RELUS, X + "%y = relu(%x)\nfetch(%y)")
    assert_rewrites(
        one_relu,
        X + "%a = relu(%x)\n%y = relu(%a)\n%z = sin(%a)\nfetch(%y, %z)",
        X + "%a = relu(%x)\n%y = relu(%x)\n%z = sin(%a)\nfetch(%y, %z)",
    )


@pytest.mark.parametrize("target", ["%x", "%a"])
def test_a_write_between_the_matched_ops_stops_the_rule(target):
    program = X + f"%a = relu(%x)\n%w = sin_({target})\n%y = relu(%a)\nfetch(%y, %w)"
    assert_unchanged(one_relu, program, because=f"sin_ writes {target}")


def test_an_unknown_op_may_write_its_operand_but_nothing_else():
    program = (
        X + '%z = data(name="z") : f32[2]\n%a = relu(%x)\n"mystery"({})\n%y = relu(%a)\nfetch(%y)'
    )
    assert_unchanged(one_relu, program.format("%x"), because="mystery writes %x")
    assert run(parse(program.format("%z")), one_relu).rewrites == {"one_relu": 1}


def test_an_in_place_root_is_replaced_only_if_nothing_else_sees_its_target():
    pure = rule(op("relu_", x))(lambda b, x: b.relu(x))
    assert_rewrites(pure, X + "%t = tanh(%x)\n%y = relu_(%t)\nfetch(%y)")
    assert_unchanged(
        pure, X + "%t = tanh(%x)\n%y = relu_(%t)\nfetch(%y, %t)", because="others may see"
    )


def test_a_used_result_without_a_replacement_keeps_the_op():
    largest = rule(op("topk", x, 1))(lambda b, x: b.max(x, [-1], keepdim=True))
    assert_rewrites(largest, X + "%v, %i = topk(%x, k=1)\nfetch(%v)")
    assert_unchanged(largest, X + "%v, %i = topk(%x, k=1)\nfetch(%v, %i)", because="%i is in use")


def test_a_lone_value_replaces_the_result_that_the_pattern_picked():
    place = rule(op("topk", x, 1).result(1))(lambda b, x: b.argmax(x, -1, keepdims=True))
    assert_rewrites(place, X + "%v, %i = topk(%x, k=1)\nfetch(%i)")
    assert_unchanged(place, X + "%v, %i = topk(%x, k=1)\nfetch(%v, %i)", because="%v is in use")


@rule(op("split_with_num", x, 0, num=2))
def slice_halves(b, x):
    return x[:1], x[1:]


def test_a_list_is_replaced_member_by_member():
    halves = X + "%a, %b = split_with_num(%x, axis=0, num=2)\n"
    program = assert_rewrites(slice_halves, halves + "fetch(%b, %a)")
    assert not any("split" in each.name for each in program.walk())
    second = rule(op("split_with_num", x, 0, num=2).result(1))(lambda b, x: x[1:])
    assert_rewrites(second, halves + "fetch(%b)")
    assert_unchanged(second, halves + "fetch(%a, %b)", because="%a is in use")


def test_a_list_that_is_read_whole_stays():
    whole = "%list = split_with_num(%x, axis=0, num=2)\n%y = concat(%list, axis=1)\nfetch(%y)"
    assert_unchanged(slice_halves, X + whole, because="%list is in use")


def test_a_member_is_not_replaced_by_what_is_written_before_the_list_is_unpacked():
    alone = rule(op("split_with_num", x, 0, num=1))(lambda b, x: [x])
    text = X + "%list = split_with_num(%x, axis=0, num=1)\n{}\n%a = builtin.split(%list)\nfetch(%a)"
    assert_rewrites(alone, text.format(""))
    assert_unchanged(alone, text.format("%w = exp_(%x)"), because="exp_ writes %x")


def test_a_forgotten_return_is_pointed_out():
    def forgetful(b, x):
        b.relu(x)

    assert_unchanged(rule(op("relu", x))(forgetful), TWO_RELUS, because="`return` missing")


def test_a_forgotten_parameter_is_pointed_out():
    with pytest.raises(RuleError, match="x is the pattern here"):
        run(parse(TWO_RELUS), rule(op("relu", x))(lambda b: -x))


def test_a_rule_that_declines_and_goes_on_is_an_error():
    with pytest.raises(RuleError, match="but went on"):
        run(parse(TWO_RELUS), rule(op("relu", x))(lambda b, x: b.decline("no") or b.abs(x)))


def test_several_roots_are_replaced_before_the_first_reader():
    assert_rewrites(
        share_abs,
        X + "%s = square(%x)\n%early = tanh(%s)\n%a = abs(%x)\nfetch(%early, %a)",
        X + "%a = abs(%x)\n%s = multiply(%a, %a)\n%early = tanh(%s)\nfetch(%early, %a)",
    )


def test_several_roots_stay_if_a_write_comes_between_them():
    program = X + "%s = square(%x)\n%w = sin_(%x)\n%a = abs(%x)\nfetch(%s, %a)"
    assert_unchanged(share_abs, program, because="sin_ writes %x")


def test_several_roots_stay_if_one_depends_on_the_other():
    y, z = var("y"), var("z")

    @rule(op("subtract", x, y), op("subtract", x, z))
    def from_the_first(b, x, y, z):
        first = x - y
        return first, first + (y - z)

    program = (
        X + "%y = sin(%x)\n%p = subtract(%x, %y)\n%z = cos(%p)\n%q = subtract(%x, %z)\nfetch(%q)"
    )
    assert_unchanged(from_the_first, program, because="is not defined there")


def test_declining_undoes_what_the_rule_built():
    @rule(op("relu", x))
    def dithers(b, x):
        b.tanh(x + np.ones(3, "float32").cumsum())
        return b.decline("on second thoughts")

    assert_unchanged(dithers, TWO_RELUS, because="on second thoughts")


def test_a_rule_that_raises_leaves_no_trace_and_is_named():
    @rule(op("relu", op("relu", x)))
    def crashes(b, root, x):
        b.program.set_operand(root, 0, b.tanh(x))
        return 1 / 0

    program = parse(TWO_RELUS)
    before = format_program(program)
    with pytest.raises(RuleError) as caught:
        run(program, crashes)
    assert format_program(program) == before
    assert re.search(
        r"crashes \(.*test_driver.py:\d+\) raised ZeroDivisionError in line \d+", str(caught.value)
    )
    assert "%y = relu(%a)" in str(caught.value)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda b, root, x: b.sum(x), "replaced a result of type f32[2,3] with one of f32[]"),
        (lambda b, root, x: np.zeros((2, 3)), "not a value"),
        (lambda b, root, x: root.result, "not defined before"),
        (lambda b, root, x: b.tanh(root.result), "reads a value not yet defined"),
        (lambda b, root, x: True, "changed nothing"),
        (lambda b, root, x: (x, x), "2 values for 1 results"),
        (lambda b, root, x: b.rleu(x), "did you mean 'relu'"),
    ],
)
def test_a_broken_contract_is_an_error_and_changes_nothing(function, message):
    program = parse(TWO_RELUS)
    with pytest.raises(RuleError, match=re.escape(message)):
        run(program, rule(op("relu", x))(function))
    assert format_program(program) == format_program(parse(TWO_RELUS))


def test_rules_that_undo_each_other_are_named():
    @rule(op("silu", x))
    def to_swish(b, x):
        return b.swish(x)

    @rule(op("swish", x))
    def to_silu(b, x):
        return b.silu(x)

    with pytest.raises(RuleError, match=r"no end after") as caught:
        run(parse(X + "%y = silu(%x)\nfetch(%y)"), one_relu, to_swish, to_silu)
    assert set(re.findall(r"(\w+) \(", str(caught.value))) == {"to_swish", "to_silu"}


def test_a_value_that_loses_a_use_brings_its_last_user_back():
    alone = rule(op("relu", op("relu", x).where(uses=1)))(lambda b, x: b.relu(x))
    zero = rule(op("scale", x, 0))(lambda b, x: b.full(shape=x.shape, value=0))
    program = X + "%a = relu(%x)\n%y = relu(%a)\n%z = scale(%a, scale=0)\nfetch(%y, %z)"
    assert_rewrites(
        [alone, zero], program, X + "%y = relu(%x)\n%z = full(shape=[2,3], value=0)\nfetch(%y, %z)"
    )


@pytest.mark.parametrize(
    "between", [op("tanh", op("tanh", op("silu", x))), chain("tanh", op("silu", x))]
)
def test_a_late_change_reaches_the_root_of_a_deep_pattern(between):
    """The swish is rewritten only after the exp has had its turn."""
    deep = rule(op("exp", between).named("top"))(lambda b, top: b.expm1(top.operand(0)) + 1)
    late = rule(op("swish", var("x", uses=1)))(lambda b, x: b.silu(x))
    zero = rule(op("scale", x, 0))(lambda b, x: b.full(shape=x.shape, value=0))
    program = (
        X
        + """
        %s = swish(%x)
        %t = tanh(%s)
        %u = tanh(%t)
        %y = exp(%u)
        %z = scale(%x, scale=0)
        fetch(%y, %z)"""
    )
    result = assert_rewrites([deep, late, zero], program)
    assert "expm1" in [each.short_name for each in result.walk()]


def test_work_grows_with_the_program_and_no_faster():
    class Attempts(Observer):
        count = 0

        def explains(self, rule):
            return True

        def missed(self, miss):
            self.count += 1

    lines = [f"%v{i + 1} = relu(%v{i})" for i in range(2000)]
    program, misses = (
        parse("\n".join([X.replace("%x", "%v0"), *lines, "fetch(%v2000)"])),
        Attempts(),
    )
    assert run(program, one_relu, observers=[misses]).rewrites == {"one_relu": 1999}
    assert misses.count <= 2000


def test_new_ops_remember_their_rule_and_inherit_the_layer():
    reshape = rule(op("flatten", x, start_axis=const()))(lambda b, x: b.reshape(x, [6]))
    program = parse(X + '%y = flatten(%x, start_axis=0) @{struct_name="/Head/"}\nfetch(%y)')
    run(program, reshape)
    made = [(each.origin, each.attrs["struct_name"]) for each in program.walk()[1:-1]]
    assert made == [("<lambda>", "/Head/")] * 2


def test_a_wrong_declared_type_is_not_trusted():
    static = rule(op("shape64", x))(lambda b, x: b.constant(np.array(x.shape)))
    program = parse(X + "%t = tanh(%x) : f32[7,7]\n%s = shape64(%t)\nfetch(%s)")
    assert passes.optimize(program, [static]).checked
