import pytest

from passes.control_flow import (
    drop_unentered_loops,
    drop_unread_stacks,
    drop_unused_results,
    hoist_invariants,
    inline_known_branches,
    optimize_update,
)
from rewrite import parse
from rewrite.pipeline import run_passes
from rewrite.testing import assert_rewrites, assert_unchanged
from tests.support.regions import branch, find, loop, names, text

STARTS = "%s = sin(%x); %t = cos(%x)"
NEVER = "%never = full(value=0.0) : bool[1]"


def test_an_unchanged_argument_is_the_outer_value():
    assert_rewrites(
        optimize_update,
        text(
            STARTS,
            loop("%y, %z", "%s, %t", "%a, %b", "%c = add(%a, %b)", "%c, %b"),
            "fetch(%y, %z)",
        ),
        text(STARTS, loop("%y", "%s", "%a", "%c = add(%a, %t)", "%c"), "fetch(%y, %t)"),
    )


def test_a_block_does_not_come_to_yield_an_outer_value():
    inner = loop("%r", "%s", "%a", "", "%a") + "; yield(%r)"
    whole = branch("%y", "%p", inner, "%e = exp(%x); yield(%e)")
    program = assert_rewrites(optimize_update, text("%s = sin(%x)", whole, "fetch(%y)"))
    assert find(program, "if")[0].blocks[0].yielded[0].op.short_name == "assign"


def test_swapped_arguments_stay():
    assert_unchanged(
        optimize_update,
        text(STARTS, loop("%y, %z", "%s, %t", "%a, %b", "", "%b, %a"), "fetch(%y, %z)"),
    )


def test_values_that_feed_only_each_other_go():
    body = branch("%c, %d", "%p", "%e = sin(%a); %f = add(%b, %a); yield(%e, %f)", "yield(%a, %b)")
    program = assert_rewrites(
        drop_unused_results,
        text(STARTS, loop("%y, %z", "%s, %t", "%a, %b", body, "%c, %d"), "fetch(%y)"),
    )
    assert [len(op.results) for op in program.walk() if op.regions] == [2, 1]
    assert not find(program, "cos")


@pytest.mark.parametrize("use", ["%c = add(%a, %b)", "%u = add_(%a, %b); %c = sin(%a)"])
def test_a_value_that_is_read_only_inside_stays(use):
    whole = loop("%y, %z", "%s, %t", "%a, %b", f"{use}; %d = tanh(%b)", "%c, %d")
    assert_unchanged(drop_unused_results, text(STARTS, whole, "fetch(%y)"))


def test_a_loop_that_is_never_entered_gives_its_initial_values():
    whole = loop("%y", "%s", "%a", "%c = relu_(%a)", "%c", first="%never")
    before = text("%s = sin(%x)", NEVER, whole, "%z = tanh_(%y); fetch(%z)")
    assert_rewrites(drop_unentered_loops, before, text("%s = sin(%x); %z = tanh_(%s); fetch(%z)"))


def test_a_false_condition_that_is_written_first_is_not_false():
    whole = loop("%y", "%s", "%a", "%c = tanh(%a)", "%c", first="%never")
    program = text(STARTS, NEVER, "%u = assign_out_(%p, %never)", whole, "fetch(%y)")
    assert_unchanged(drop_unentered_loops, program, because="may be entered")


def test_an_unentered_loop_keeps_an_array_apart_from_its_initial_value():
    whole = loop("%y", "%list", "%a", "", "%a", first="%never")
    after = "%u = array_write_(%y, %x, %zero); %length = array_length(%list); fetch(%length)"
    program = text("%list = create_array()", NEVER, whole, after)
    assert_unchanged(drop_unentered_loops, program, because="array_write_ writes")


def hoisted(work, *, first=None, start=""):
    """Whether the op that gives %w leaves a loop."""
    whole = loop("%y", "%s", "%a", f"{work}; %c = add(%a, %w)", "%c", first=first)
    program = parse(text(STARTS, start, whole, "fetch(%y)"))
    run_passes(program, [hoist_invariants])
    return next(op for op in program.walk() if op.results and op.result.label == "w").parent is None


def test_invariant_work_runs_once():
    whole = loop("%y", "%s", "%a", "%e = exp(%t); %w = multiply(%e, %x); %c = add(%a, %w)", "%c")
    program = assert_rewrites(hoist_invariants, text(STARTS, whole, "fetch(%y)"))
    assert names(find(program, "while")[0].blocks[0]) == ["add", "scale", "less_than", "yield"]


DYNAMIC = """
    %rows = data(name="rows") : f32[-1,3]
    %other = data(name="other") : f32[-1,3]
    %any = data(name="any") : f32[2,-1]
    %m = data(name="m") : f32[3,3]
    %k = data(name="k") : i64[1]
    %gain = data(name="gain") : f32[3]
    %gain0 = data(name="gain0") : f32[1]
"""


@pytest.mark.parametrize(
    ("work", "is_safe"),
    [
        ("%w = matmul(%rows, %m)", True),
        ("%w = matmul(%any, %m)", False),
        ("%w = tanh(%rows)", True),
        ("%w = add(%rows, %other)", False),
        ("%w = reshape(%x, shape=[2,3])", True),
        ("%w = reshape(%rows, shape=[2,3])", False),
        ("%w = gather(%x, %k, axis=0)", False),
        ('%d = floor_divide(%n, %k); %w = cast(%d, dtype="float32")', False),
        ("%w = divide(%x, %t)", True),
        ("%e = matmul(%rows, %m); %w = add(%e, %rows)", True),
        ("%w = softmax(%rows)", True),
        ("%e = squeeze(%rows, axis=[0]) : f32[3]; %w = tanh(%e)", False),
        ("%w = max(%rows, axis=[0])", False),
        ("%w, %mean, %var = layer_norm(%rows, %gain, %gain, begin_norm_axis=1)", True),
        ("%w, %mean, %var = layer_norm(%any, %gain, %gain, begin_norm_axis=1)", False),
        ("%w = clip(%x, %gain0, %gain0)", False),
        (branch("%w", "%p", "%e = exp(%x); yield(%e)", "%f = sin(%x); yield(%f)"), True),
        (
            branch("%w", "%p", "%e = add(%rows, %other); yield(%e)", "%f = sin(%x); yield(%f)"),
            False,
        ),
    ],
)
def test_only_what_cannot_fail_leaves_a_loop_that_may_not_run(work, is_safe):
    assert hoisted(work, start=DYNAMIC) == is_safe
    always = "; %always = full(value=1.0) : bool[1]"
    assert hoisted(work, start=DYNAMIC + always, first="%always")


@pytest.mark.parametrize(
    "work",
    [
        "%w = exp(%t); %u = sin_(%t)",
        "%w = exp(%t); %u = sin_(%w)",
        "%w = uniform(shape=[2,3], min=0.0, max=1.0)",
        "%w = exp(%t); " + loop("%r", "%w", "%v", "%o = sin(%v)", "%o", tag="2"),
        branch("%w", "%p", "%e = exp(%a); yield(%e)", "%f = sin(%x); yield(%f)"),
        branch("%w", "%p", "%e = exp(%x); yield(%e)", "yield(%t)"),
    ],
    ids=["operand written", "result written", "random", "freed", "captures", "lends"],
)
def test_what_only_looks_invariant(work):
    assert not hoisted(work)


def test_an_inner_loops_condition_is_made_anew_each_time():
    inner = "%always = full(value=1.0) : bool[1]; %b = sin(%a); "
    inner += loop("%r", "%b", "%v", "%o = sin(%v)", "%o", tag="2", first="%always")
    program = assert_rewrites(
        hoist_invariants, text(STARTS, loop("%y", "%s", "%a", inner, "%r"), "fetch(%y)")
    )
    outer, inner = find(program, "while")
    assert inner.operand(0).op.parent is outer


def test_a_list_leaves_a_loop_only_with_its_reader():
    assert hoisted("%w = concat([%t], axis=0)")
    whole = loop("%y", "%s", "%a", "%w = concat([%t], axis=0)", "%w")
    program = assert_rewrites(hoist_invariants, text(STARTS, whole, "fetch(%y)"))
    assert find(program, "combine")[0].block is find(program, "concat")[0].block


def test_a_yielded_value_stays_in_its_block():
    program = text(STARTS, loop("%y", "%s", "%a", "%w = exp(%t)", "%w"), "fetch(%y)")
    assert "exp" in names(find(assert_rewrites(hoist_invariants, program), "while")[0].blocks[0])


STACK = "%stack, %inlet, %outlet = stack_create()"
PUSHING = loop("%y", "%s", "%a", "%c = sin(%a); %e = exp(%a); tuple_push(%inlet, %e)", "%c")


def test_a_stack_that_nobody_reads_goes():
    after = text("%s = sin(%x)", loop("%y", "%s", "%a", "%c = sin(%a)", "%c"), "fetch(%y)")
    assert_rewrites(drop_unread_stacks, text(STACK, "%s = sin(%x)", PUSHING, "fetch(%y)"), after)


@pytest.mark.parametrize(
    "reader", ["%r = has_elements(%stack)", "%r = tuple_pop(%outlet) : f32[2,3]"]
)
def test_a_stack_that_is_read_stays(reader):
    program = text(STACK, STARTS, PUSHING, reader, "fetch(%y, %r)")
    assert_unchanged(drop_unread_stacks, program, because="the stack is read")


@pytest.mark.parametrize(
    ("dropping", "region"),
    [
        (
            drop_unentered_loops,
            loop("%y", "%s", "%a", "tuple_push(%inlet, %t)", "%a", first="%never"),
        ),
        (inline_known_branches, branch("", "%never", "tuple_push(%inlet, %t); yield()", "yield()")),
    ],
    ids=["while", "if"],
)
def test_the_push_of_a_stack_that_is_read_stays_though_it_never_runs(dropping, region):
    start = text(STACK, STARTS, NEVER, region, "")
    read = "%r = has_elements(%stack)\nfetch(%r)"
    assert_unchanged(dropping, start + read, because="read elsewhere")
    assert not find(assert_rewrites(dropping, start + "fetch(%t)"), "tuple_push")


def test_a_stack_whose_inlet_is_handed_on_stays():
    program = text(STACK, '"custom_op.keep"(%inlet)', "%y = sin(%x); fetch(%y)")
    assert_unchanged(drop_unread_stacks, program, because="handed on")
