import pytest

from passes.dce import dead_code
from rewrite.testing import assert_rewrites, assert_unchanged
from tests.support.regions import branch, loop, text

KEPT = "%t = tanh(%x); fetch(%t)"


@pytest.mark.parametrize(
    "dead",
    [
        "%a = sin(%x); %b = cos(%a)",
        "%a = sin(%x); %b = relu_(%a); %c = tanh_(%a)",
        branch("%y", "%p", "%a = sin(%x); yield(%a)", "yield(%x)"),
        "%s = sin(%x); " + loop("%y", "%s", "%a", "%b = relu_(%a)", "%b"),
    ],
    ids=["chain", "writes", "if", "while"],
)
def test_what_no_output_needs_goes(dead):
    assert_rewrites(dead_code, text(dead, KEPT), text(KEPT))


@pytest.mark.parametrize(
    "lines",
    [
        "%a = sin(%x); %b = relu_(%a); fetch(%a)",
        "%a = sin(%x); " + branch("", "%p", "%b = relu_(%a); yield()", "yield()") + "; fetch(%a)",
        "%r = uniform(shape=[2], min=0.0, max=1.0); " + KEPT,
        "%s = sin(%x); " + loop("%y", "%s", "%a", "%b = sin(%a)", "%b") + "; fetch(%go)",
    ],
    ids=["write", "write in a branch", "random", "a loop whose condition is read"],
)
def test_what_has_an_effect_stays(lines):
    assert_unchanged(dead_code, text(lines))


def test_a_write_goes_once_its_reader_in_the_next_iteration_has_gone():
    body = "%u = cos(%t); %v = relu_(%t); %b = sin(%a)"
    before = text("%s = sin(%x); %t = exp(%x)", loop("%y", "%s", "%a", body, "%b"), "fetch(%y)")
    after = text("%s = sin(%x)", loop("%y", "%s", "%a", "%b = sin(%a)", "%b"), "fetch(%y)")
    assert_rewrites(dead_code, before, after)
