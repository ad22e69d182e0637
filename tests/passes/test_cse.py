import pytest

from passes import optimize
from passes.cse import common_subexpressions
from rewrite import Builder
from rewrite.analysis import verify
from rewrite.compat import merged_outputs, separate_outputs
from rewrite.formats import parse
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


def test_operands_of_two_dtypes_are_not_swapped():
    lines = '%d = cast(%x, dtype="float64"); %a = equal(%x, %d); %b = equal(%d, %x)'
    assert_unchanged(common_subexpressions, text(lines, "%y = logical_and(%a, %b); fetch(%y)"))


COUNT = 40
CHAIN = [f"%c{i + 1} = assign(%c{i})" for i in range(COUNT)]


def fetch_all(*names):
    return f"fetch({', '.join(f'%{name}{i + 1}' for name in names for i in range(COUNT))})"


@pytest.mark.parametrize(
    "lines",
    [
        [f"%d{i + 1} = sin(%x)" for i in range(COUNT)],
        ["%d0 = sin(%x)", *(line.replace("%c", "%d") for line in CHAIN)],
    ],
    ids=["equal ops", "two chains"],
)
def test_each_equal_output_takes_one_rewrite_at_most(lines):
    program = parse(text("%c0 = sin(%x)", *CHAIN, *lines, fetch_all("c", "d")))
    report = optimize(program, [common_subexpressions])
    assert 0 < sum(report.rewrites.values()) <= COUNT + 1 and not merged_outputs(program)


def test_outputs_are_separated_with_few_copies():
    others = [f"%d{i + 1} = sin(%x)" for i in range(COUNT)]
    program = parse(text("%c0 = sin(%x)", *CHAIN, *others, fetch_all("d", "c")))
    before = program.op_count
    separate_outputs(program)
    assert not merged_outputs(program) and program.op_count <= before + 2 * COUNT
    verify(program)


def test_a_chain_of_copies_may_be_longer_than_pythons_stack():
    b = Builder()
    x = b.input("x", [2], "float32")
    program = b.finish([b.relu(x) for _ in range(600)])
    optimize(program, target="paddle", check=False)
    assert [op.short_name for op in program.walk()].count("relu") == 1
