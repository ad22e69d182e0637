import pytest

from passes.control_flow import (
    drop_unused_results,
    flags_to_logic,
    inline_known_branches,
    lift_shared_work,
)
from rewrite.testing import assert_rewrites, assert_unchanged
from tests.support.regions import branch, find, loop, names, text

TANH, SIN = "%a = tanh(%x); yield(%a)", "%b = sin(%x); yield(%b)"
TRUE = "%c = full(value=1.0) : bool[1]"


@pytest.mark.parametrize(
    ("condition", "taken"),
    [
        (TRUE, "tanh"),
        ("%c = full(value=0.0) : bool[]", "sin"),
        ("%c = combine(%p, %x)", "tanh"),
        ("%none = full(value=1.0) : bool[0]; %c = combine(%p, %none)", "sin"),
    ],
)
def test_an_if_on_a_constant_is_its_block(condition, taken):
    before = text(condition, branch("%y", "%c", TANH, SIN), "fetch(%y)")
    assert_rewrites(inline_known_branches, before, text(f"%y = {taken}(%x); fetch(%y)"))


def test_a_constant_that_is_written_is_none():
    program = text(TRUE, "%d = assign_out_(%p, %c)", branch("%y", "%c", TANH, SIN), "fetch(%y)")
    assert_unchanged(inline_known_branches, program, because="no constant")


def test_an_outer_value_does_not_become_a_loops_initial_value():
    program = assert_rewrites(
        inline_known_branches,
        text(
            TRUE,
            branch("%y", "%c", "yield(%x)", SIN),
            loop("%r", "%y", "%v", "%w = sin(%v)", "%w"),
            "%s = add(%r, %x); fetch(%s)",
        ),
    )
    assert find(program, "while")[0].operand(2).op.short_name == "assign"


def test_two_outputs_stay_two_values():
    both = branch("%y, %z", "%c", "%a = tanh(%x); yield(%a, %a)", "yield(%x, %x)")
    program = assert_rewrites(inline_known_branches, text(TRUE, both, "fetch(%y, %z)"))
    assert len(set(program.outputs)) == 2


def test_an_array_that_grows_under_one_name_keeps_both():
    program = text(
        TRUE,
        "%list = create_array(); %i = array_length(%list)",
        branch("%same", "%c", "yield(%list)", "yield(%list)"),
        "%l = array_write_(%same, %x, %i); %length = array_length(%list); fetch(%length)",
    )
    for each in (inline_known_branches, lift_shared_work):
        assert_unchanged(each, program)


def test_a_write_to_the_blocks_own_result_is_no_obstacle():
    before = text(TRUE, branch("%y", "%c", TANH, SIN), "%z = relu_(%y); fetch(%z)")
    assert_rewrites(inline_known_branches, before, text("%y = tanh(%x); %z = relu_(%y); fetch(%z)"))


@pytest.mark.parametrize(
    ("outer", "inner", "taken"),
    [("%p", "%p", "sin"), ("%p", "%not", "tanh"), ("%not", "%p", "tanh"), ("%not", "%not", "sin")],
)
def test_a_branch_knows_its_condition(outer, inner, taken):
    nested = branch("%z", inner, TANH, SIN) + "; yield(%z)"
    whole = branch("%y", outer, "%e = exp(%x); yield(%e)", nested)
    program = assert_rewrites(
        inline_known_branches, text("%not = logical_not(%p)", whole, "fetch(%y)")
    )
    assert names(find(program, "if")[0].blocks[1]) == [taken, "yield"]


def test_a_branch_that_writes_its_condition_does_not_know_it():
    nested = "%d = logical_not_(%c); " + branch("%z", "%c", TANH, SIN) + "; yield(%z)"
    program = text("%c = assign(%p)", branch("%y", "%c", nested, "yield(%x)"), "fetch(%y)")
    assert_unchanged(inline_known_branches, program, because="logical_not_ writes %c")


def test_an_unused_result_goes_with_its_work():
    both = branch(
        "%y, %z", "%p", "%e = exp(%x); %a = tanh(%x); yield(%e, %a)", "%b = sin(%x); yield(%x, %b)"
    )
    after = text(branch("%z", "%p", TANH, SIN), "fetch(%z)")
    assert_rewrites(drop_unused_results, text(both, "fetch(%z)"), after)


def test_an_if_without_used_results_keeps_its_writes():
    writing = branch("%y", "%p", "%a = sin_(%t); yield(%a)", SIN)
    program = assert_rewrites(drop_unused_results, text("%t = exp(%x)", writing, "fetch(%t)"))
    assert [names(block) for block in find(program, "if")[0].blocks] == [
        ["sin_", "yield"],
        ["yield"],
    ]


def test_shared_ops_and_results_are_lifted():
    assert_rewrites(
        lift_shared_work,
        text(
            branch(
                "%y, %z",
                "%p",
                "%e = exp(%x); %s = sin(%e); %a = tanh(%s); yield(%a, %x)",
                "%f = exp(%x); %t = sin(%f); %b = cos(%t); yield(%b, %x)",
            ),
            "%sum = add(%y, %z); fetch(%sum)",
        ),
        text(
            "%e = exp(%x); %s = sin(%e)",
            branch("%y", "%p", "%a = tanh(%s); yield(%a)", "%b = cos(%s); yield(%b)"),
            "%sum = add(%y, %x); fetch(%sum)",
        ),
    )


@pytest.mark.parametrize(
    "second",
    [
        "%u = sin_(%t); %f = exp(%t); %b = cos(%f); yield(%b)",
        "%f = exp(%t); %u = sin_(%f); %b = cos(%f); yield(%b)",
        "%f = exp(%t); yield(%f)",
    ],
    ids=["operand written", "result written", "result yielded"],
)
def test_what_keeps_a_shared_op_inside(second):
    both = branch("%y", "%p", "%e = exp(%t); %a = tanh(%e); yield(%a)", second)
    assert_unchanged(lift_shared_work, text("%t = relu(%x)", both, "fetch(%y)"))


def test_a_list_stays_with_its_readers():
    sides = "%a = concat([%x, %x], axis=0); yield(%a)", "%b = concat([%x, %x], axis=1); yield(%b)"
    assert_unchanged(lift_shared_work, text(branch("%y", "%p", *sides), "fetch(%y)"))


def test_an_op_that_both_sides_yield_is_lifted_with_its_result():
    both = branch("%y", "%p", TANH, "%b = tanh(%x); yield(%b)")
    assert_rewrites(lift_shared_work, text(both, "fetch(%y)"), text("%y = tanh(%x); fetch(%y)"))


SET, CLEAR = (f"%c = full(value={value}) : bool[1]; yield(%c)" for value in (1.0, 0.0))


@pytest.mark.parametrize(
    ("sides", "logic"),
    [
        ((SET, "yield(%q)"), "%y = logical_or(%p, %q)"),
        (("yield(%q)", CLEAR), "%y = logical_and(%p, %q)"),
        (("yield(%q)", SET), "%not = logical_not(%p); %y = logical_or(%not, %q)"),
        ((CLEAR, "yield(%q)"), "%not = logical_not(%p); %y = logical_and(%not, %q)"),
    ],
)
def test_an_if_that_sets_a_flag_is_logic(sides, logic):
    before = text(branch("%y", "%p", *sides), "fetch(%y)")
    assert_rewrites(flags_to_logic, before, text(logic, "fetch(%y)"))


@pytest.mark.parametrize(
    ("if_true", "if_false", "after", "because"),
    [
        ("%u = logical_not_(%flag); " + SET, "yield(%flag)", "", "more than choose"),
        ("%c = full(value=1.0) : i64[1]; yield(%c)", "yield(%n)", "", "one bool"),
        ("%c = full(value=1.0) : bool[]; yield(%c)", "yield(%scalar)", "", "one bool"),
        (SET, "yield(%flag)", "%u = logical_not_(%flag)", "logical_not_ writes %y"),
        ("yield(%q)", "yield(%flag)", "", "a constant and an outer value"),
        (SET, CLEAR.replace("%c", "%d"), "", "a constant and an outer value"),
    ],
)
def test_what_keeps_it_an_if(if_true, if_false, after, because):
    flags = "%flag = logical_not(%q); %scalar = any(%q)"
    program = text(flags, branch("%y", "%p", if_true, if_false), after, "fetch(%y)")
    assert_unchanged(flags_to_logic, program, because=because)
