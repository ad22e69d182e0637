"""Paddle's scheduler does not see a write two regions deep, which the evaluator cannot show."""

import numpy as np
import pytest

import passes
import rewrite
from passes.control_flow import (
    construct_if,
    deep_write_fences,
    drop_unused_results,
    inline_known_branches,
    lift_shared_work,
    optimize_update,
)
from passes.dce import dead_code
from rewrite.compat import unordered_writes
from rewrite.testing import assert_rewrites, assert_unchanged
from tests.support.oracle import assert_close, needs_paddle, run_in_paddle
from tests.support.regions import branch, find, loop, text

FEEDS = {
    "x": np.ones((2, 3), np.float32),
    "p": np.array([True]),
    "q": np.array([True]),
    "n": np.array([2]),
}
# True, but ready so late that an unordered reader goes first.
LATE = "%c0 = less_than(%n, %n); " + "; ".join(f"%c{i + 1} = logical_not(%c{i})" for i in range(9))


def when(condition, work):
    return branch("", condition, f"{work}; yield()", "yield()")


APPEND = "%k = array_length(%a); %u = array_write_(%a, %x, %k)"
WRITE = when("%q", "%u = scale_(%a, scale=2.0, bias=1.0)")
DEEPER = when("%c9", WRITE) + "; yield(%a)"
READ, MEASURE = "%z = cos(%y); fetch(%z)", "%z = array_length(%y); fetch(%z)"

ORDERED_BY_A_RESULT = {
    "a loop's tensor": (
        optimize_update,
        ["%s = sin(%x)", loop("%y", "%s", "%a", WRITE, "%a", first="%c9"), READ],
    ),
    "an array that an inner loop fills": (
        optimize_update,
        [
            "%s = create_array()",
            loop(
                "%y", "%s", "%b", loop("%r", "%b", "%a", APPEND, "%a", tag="2"), "%r", first="%c9"
            ),
            MEASURE,
        ],
    ),
    "a shared result": (
        lift_shared_work,
        ["%a = sin(%x)", branch("%y", "%c9", WRITE + "; yield(%a)", "yield(%a)"), READ],
    ),
    "an inlined block": (
        inline_known_branches,
        [
            "%a = sin(%x); %t = full(value=1.0) : bool[1]",
            branch("%y", "%t", DEEPER, "yield(%a)"),
            READ,
        ],
    ),
    "a merged block": (
        construct_if,
        [
            "%a = sin(%x)",
            branch("%y", "%p", DEEPER, "yield(%a)"),
            branch("%z", "%p", "%e = cos(%y); yield(%e)", "%f = sin(%y); yield(%f)"),
            "fetch(%z)",
        ],
    ),
}
cases = pytest.mark.parametrize(
    ("rewrite_pass", "lines"), ORDERED_BY_A_RESULT.values(), ids=ORDERED_BY_A_RESULT
)


@cases
def test_readers_still_wait_when_the_result_has_gone(rewrite_pass, lines):
    assert not unordered_writes(assert_rewrites(rewrite_pass, text(LATE, *lines)))


@needs_paddle
@cases
def test_paddle_agrees(rewrite_pass, lines):
    program = rewrite.parse(text(LATE, *lines))
    expected = run_in_paddle(program, FEEDS)
    for pipeline in ([rewrite_pass], None):
        passes.optimize(program, pipeline, check=False)
        assert_close(run_in_paddle(program, FEEDS), expected)


def test_a_write_that_paddle_sees_gets_no_company():
    whole = loop("%y", "%s", "%a", "%u = sin_(%a); " + WRITE.replace("%u", "%v"), "%a")
    assert not find(assert_rewrites(optimize_update, text("%s = sin(%x)", whole, READ)), "assign_")


def test_an_unused_carried_value_may_be_what_kept_a_reader_back():
    writing = branch("%w", "%p", WRITE + "; %e = exp(%x); yield(%e)", "%f = sin(%x); yield(%f)")
    reading = loop("%y, %unused", "%s, %w", "%b, %c", "%d = add(%b, %a); %g = sin(%c)", "%d, %g")
    before = rewrite.parse(text("%a = sin(%x); %s = cos(%x)", writing, reading, READ))
    assert not unordered_writes(before)
    assert not unordered_writes(assert_rewrites(drop_unused_results, before))


@needs_paddle
@pytest.mark.parametrize(
    ("start", "body", "end"),
    [("%a = sin(%x)", WRITE, READ), ("%a = create_array()", when("%q", APPEND), MEASURE)],
    ids=["tensor", "array"],
)
def test_a_write_that_nothing_orders_is_fenced(start, body, end):
    whole = loop("%r", "%s", "%b", body, "%b", first="%c9")
    before = rewrite.parse(text(LATE, start, "%s = cos(%x)", whole, end.replace("%y", "%a")))
    after = assert_rewrites(deep_write_fences, before)
    assert_close(run_in_paddle(after, FEEDS), rewrite.evaluate(before, FEEDS))


def test_a_deep_push_is_left_alone():
    pushing = when("%p", when("%q", "tuple_push(%inlet, %x)"))
    stack, test = "%stack, %inlet, %outlet = stack_create()", "%r = has_elements(%stack)"
    assert_unchanged(deep_write_fences, text(stack, pushing, test, "fetch(%r)"))


def test_dead_code_keeps_a_fence_that_only_earlier_readers_need():
    deep = branch("%w", "%q", "%u = sin_(%a); %e = exp(%a); yield(%e)", "%f = sin(%x); yield(%f)")
    outer = branch("%y", "%p", deep + "; %m = assign_(%a); yield(%w)", "%g = sin(%x); yield(%g)")
    assert_unchanged(
        dead_code, text("%a = sin(%x); %before = cos(%a)", outer, "fetch(%y, %before)")
    )
