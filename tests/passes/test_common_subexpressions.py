import pytest

from passes.common_subexpressions import common_subexpressions
from rewrite.testing import assert_rewrites, assert_unchanged
from tests.support.regions import branch, find, loop, text


def test_equal_ops_become_one():
    assert_rewrites(
        common_subexpressions,
        text(
            "%s = sin(%x); %a = add(%s, %x); %t = sin(%x); %b = add(%x, %t)",
            "%y = divide(%a, %b); fetch(%y)",
        ),
        text("%s = sin(%x); %a = add(%s, %x); %y = divide(%a, %a); fetch(%y)"),
    )


def test_a_branch_reuses_outer_work_but_not_the_other_branchs():
    both = branch("%y", "%p", "%a = sin(%x); %b = cos(%a); yield(%b)", "%c = cos(%s); yield(%c)")
    program = assert_rewrites(common_subexpressions, text("%s = sin(%x)", both, "fetch(%y)"))
    assert (len(find(program, "sin")), len(find(program, "cos"))) == (1, 2)


@pytest.mark.parametrize(
    "lines",
    [
        "%t = exp(%x); %a = sin(%t); %u = relu_(%t); %b = sin(%t)",
        "%a = sin(%x); %u = relu_(%a); %b = sin(%x)",
        "%a = sin(%x); %b = sin(%x); %u = relu_(%b)",
        "%a = sin(%x); %view = unsqueeze(%a, [0]); %u = relu_(%view); %b = sin(%x)",
        "%a = full(value=0.0) : f32[2]; %b = full(value=-0.0) : f32[2]",
        "%a = sin(%x); " + branch("%b", "%p", "%s = sin(%x); yield(%s)", "%c = cos(%x); yield(%c)"),
        branch("%a, %b", "%p", "%s = sin(%x); %t = sin(%x); yield(%s, %t)", "yield(%x, %x)"),
    ],
    ids=[
        "operand written",
        "first written",
        "second written",
        "view of the first written",
        "signed zero",
        "yielded",
        "twice",
    ],
)
def test_what_keeps_equal_ops_apart(lines):
    assert_unchanged(common_subexpressions, text(lines, "%y = add(%a, %b); fetch(%y)"))


def test_a_loops_operands_stay_its_own():
    whole = loop("%y", "%s", "%a", "%b = cos(%a)", "%b")
    twins = "%t = sin(%x); %c = less_than(%zero, %n); %z = add(%y, %t); %d = logical_not(%c)"
    assert_unchanged(common_subexpressions, text("%s = sin(%x)", whole, twins, "fetch(%z, %d)"))


def test_a_block_keeps_its_own_list():
    both = branch("%y", "%p", "%a = add_n([%x, %x]); yield(%a)", "%b = cos(%x); yield(%b)")
    assert_unchanged(common_subexpressions, text("%s = stack([%x, %x])", both, "fetch(%y, %s)"))


def test_the_second_of_two_equal_outputs_is_a_copy():
    before = text("%a = sin(%x); %b = sin(%x); fetch(%a, %b)")
    after = text("%a = sin(%x); %b = assign(%a); fetch(%a, %b)")
    assert_rewrites(common_subexpressions, before, after)


@pytest.mark.parametrize("write", ["%u = relu_(%t)", "%u = relu_(%a)"])
def test_it_is_not_after_a_write(write):
    lines = "%t = exp(%x); %a = sin(%t)", write, "%b = sin(%t); fetch(%a, %b)"
    assert_unchanged(common_subexpressions, text(*lines))


def test_two_copies_that_are_outputs_form_a_chain():
    before = text("%a = assign(%x); %b = assign(%x); fetch(%a, %b)")
    after = text("%a = assign(%x); %b = assign(%a); fetch(%a, %b)")
    assert_rewrites(common_subexpressions, before, after)


def test_three_equal_outputs_form_a_chain_in_one_run():
    before = text("%a = sin(%x); %b = sin(%x); %c = sin(%x); fetch(%a, %b, %c)")
    after = text("%a = sin(%x); %b = assign(%a); %c = assign(%b); fetch(%a, %b, %c)")
    assert_rewrites(common_subexpressions, before, after)
