import numpy as np
import pytest

import passes
from rewrite import evaluate, parse
from rewrite.analysis import can_merge, can_move, can_read_later, is_pure
from rewrite.analysis.safety import can_swap
from rewrite.ir import Names
from tests.support.oracle import assert_close, needs_paddle, run_in_paddle
from tests.support.regions import branch, find, loop, text, value

COS = "%c = cos(%x); yield(%c)"
LENDS = "%t = exp(%x); " + branch("%r", "%p", "yield(%t)", COS)
REUSE = "%m = scale(%r, scale=2.0, bias=1.0); %y = multiply(%m, %t); fetch(%y)"
LOOP = loop("%y", "%s", "%a", "%b = cos(%a)", "%b")


def reason(program, verdict):
    return "" if verdict else verdict.describe(Names(program))


@pytest.mark.parametrize(
    ("lines", "because"),
    [
        ("%new = sin(%x); %old = sin(%x); %y = add(%new, %old); fetch(%y)", ""),
        ("%new = sin(%x); %u = relu_(%new); %old = assign(%new); fetch(%old)", ""),
        ("%new = sin(%x); %old = sin(%x); %u = relu_(%new); fetch(%old)", "relu_ writes %new"),
        ("%new = sin(%x); %old = sin(%x); fetch(%new, %old)", "two outputs"),
        (
            "%t = cos(%x); %new = add(%x, %t); %swapped = add(%t, %x); %old = assign(%new); "
            "fetch(%swapped, %old)",
            "two outputs",
        ),
        (f"%new = sin(%x); %old = sin(%x); {LOOP.replace('%s', '%old')}; fetch(%y)", "frees"),
        (
            "%new = sin(%x); %old = sin(%x); %v = transpose(%new, perm=[1,0]); %u = relu_(%v); "
            "fetch(%old, %u)",
            "in eager mode",
        ),
        (
            "%new = logical_not(%p); %old = logical_not(%p); %s = sin(%x); "
            + loop("%y", "%s", "%a", "", "%a", first="%new")
            + "; fetch(%old)",
            "while writes %new",
        ),
        (
            "%new = sin(%x); "
            + branch("%y", "%p", "%old = sin(%x); yield(%old)", COS)
            + "; fetch(%y)",
            "share a buffer",
        ),
        (LENDS.replace("%t", "%new") + "; %old = exp(%x); fetch(%r, %old)", "share a buffer"),
        (LENDS.replace("%r", "%new") + "; %old = assign(%new); fetch(%old)", "share a buffer"),
    ],
)
def test_can_merge(lines, because):
    program = parse(text(lines))
    found = reason(program, can_merge(value(program, "old"), value(program, "new")))
    assert because in found
    assert bool(found) == bool(because)


def test_a_value_that_is_freed_or_lent_gets_no_later_reader():
    for lines, label, because in ((f"%s = sin(%x); {LOOP}", "s", "frees"), (LENDS, "t", "buffer")):
        program = parse(text(lines, "%z = tanh(%x); fetch(%z)"))
        early = value(program, label)
        assert because in reason(program, can_read_later(early, early.op, program.fetches[0]))


def test_a_loop_is_not_pure():
    program = parse(text("%s = sin(%x)", LOOP, "fetch(%y)"))
    assert not is_pure(find(program, "while")[0])


def test_an_op_moves_neither_past_a_write_nor_past_its_reader():
    program = parse(text("%t = exp(%x); %a = sin(%t); %b = cos(%x); %u = relu_(%t); fetch(%a, %b)"))
    sin, cos = value(program, "a").op, value(program, "b").op
    assert can_move(cos, sin)
    assert reason(program, can_move(sin, program.fetches[0])) == "relu_ writes %t"
    assert "could not see" in reason(program, can_move(value(program, "t").op, cos))


def test_random_ops_keep_their_order():
    draw = "= uniform(shape=[2], min=0.0, max=1.0)"
    program = parse(text(f"%a {draw}; %b {draw}; %c = sin(%x); fetch(%a, %b, %c)"))
    a, b, c = (value(program, label).op for label in "abc")
    assert not can_swap(a, b)
    assert can_swap(b, c)


@needs_paddle
@pytest.mark.parametrize(
    "lines",
    [
        LENDS.replace("yield(%t)", "%a = assign(%t); yield(%a)"),
        branch(
            "%r, %t",
            "%p",
            "%a = sin(%x); %b = sin(%x); yield(%a, %b)",
            "%c = cos(%x); %d = tanh(%x); yield(%c, %d)",
        ),
        "%t = exp(%x); %s = sin(%x); " + loop("%r", "%s", "%a", "%b = exp(%x)", "%b"),
    ],
    ids=["a copy of an outer value", "two equal results", "an invariant that is carried"],
)
def test_paddle_does_not_overwrite_what_an_optimized_region_yields(lines):
    program = parse(text(lines, REUSE))
    flag = np.array([True])
    feeds = {
        "x": np.linspace(0, 1, 6, dtype="float32").reshape(2, 3),
        "p": flag,
        "q": flag,
        "n": np.array([2]),
    }
    expected = run_in_paddle(program, feeds)
    assert_close(evaluate(program, feeds), expected)
    passes.optimize(program)
    assert_close(run_in_paddle(program, feeds), expected)
