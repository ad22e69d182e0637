import pytest

from passes.constant_folding import fold_constants
from passes.identities import remove_identities
from tests.passes.fusion.support import fed, rewrites, stays, stored
from tests.support.regions import INPUTS, branch, loop

X = fed("x", [2, 3])


@pytest.mark.parametrize("dtype", ["f32", "f64", "i32", "i64"])
def test_ops_on_constants_fold_in_their_own_dtype(dtype):
    weights = stored("w", [3, 2], [7, -7, 5, 1, 0, 9], dtype), stored("k", [3], [2, 3, -4], dtype)
    lines = "%t = transpose(%w, perm=[1,0]); %q = divide(%t, %k); %y = add(%x, %q)"
    rewrites(fold_constants, fed("x", [2, 3], dtype), *weights, lines, into="add")


@pytest.mark.parametrize(
    "lines",
    [
        "%a, %b = split_with_num(%w, axis=0, num=2); %c = concat([%b, %a], axis=0)",
        '%a, %b = topk(%w, k=3); %c = cast(%b, dtype="float32")',
        "%z = full(value=0.0) : f32[3]; %n = sign(%z); %c = copysign(%w, %n)",
        "%z = full(value=0.0) : f32[2,3]; "
        '%c = assign_value_(%z, shape=[2,3], values=[1,2,3,4,5,6], dtype="float32")',
    ],
    ids=["lists", "second result", "literal", "assign_value_"],
)
def test_each_kind_of_operand_and_result(lines):
    passes = [fold_constants, remove_identities, fold_constants]
    rewrites(passes, X, stored("w", [2, 3]), lines, "%y = add(%x, %c)", into="add")


def test_a_shared_weight_stays_for_its_other_reader():
    lines = "%c = exp(%w); %a = add(%x, %c); %y = add(%a, %w)"
    after = rewrites(fold_constants, X, stored("w", [3]), lines, into="add add")
    assert sorted(after.parameters) == ["w", "w.folded"]


def test_a_constant_in_a_branch_becomes_a_parameter_at_the_top():
    lines = branch("%y", "%p", "%c = exp(%w); %a = add(%x, %c); yield(%a)", "yield(%x)")
    rewrites(fold_constants, INPUTS, stored("w", [3]), lines, into="if add yield yield")


@pytest.mark.parametrize(
    ("lines", "because"),
    [
        ("%c = bernoulli(%w)", "random"),
        ("%c = dropout(%w, _, p=0.5)", "random"),
        ('%c = "custom_op.f"(%w) : f32[3]', None),
        ("%c = exp(%w); %r = relu_(%w)", None),
        ("%c = nonzero(%w)", "not known beforehand"),
        (stored("i", [1], 5, "i64") + "; %c = gather(%w, %i, axis=0)", "it fails"),
        ("%c = tile(%w, repeat_times=[100000])", "would grow"),
    ],
)
def test_what_cannot_be_folded(lines, because):
    stays(fold_constants, stored("w", [3], 0.5), lines, "%y = assign(%c)", because=because)


TIED = stored("w", [4], [2.0, 1.0, 2.0, 2.0])


@pytest.mark.parametrize("ranking", ["topk(%w, k=2)", "argsort(%w)", "kthvalue(%w, k=3)"])
def test_the_order_among_ties_is_left_to_paddle(ranking):
    stays(fold_constants, TIED, f"%values, %y = {ranking}", because="equal elements")


def test_a_stable_sort_of_ties_folds():
    rewrites(fold_constants, TIED, "%values, %y = argsort(%w, stable=true)", into="")


def test_growth_is_an_option_and_freed_weights_count_against_it():
    strict = fold_constants.with_options(max_growth=12)
    lines = X, stored("w", [3]), "%c = tile(%w, repeat_times=[2,1]); %y = add(%x, %c)"
    rewrites(strict, *lines, into="add")
    stays(strict, *lines, "fetch(%y, %w)", because="more than 12 bytes")


def test_a_huge_result_is_judged_before_it_is_computed():
    lines = "%c = expand(%w, shape=[1000000,1000000,3]); %y = add(%c, %x)"
    generous = fold_constants.with_options(max_growth=1 << 60)
    stays(generous, fed("x", [3]), stored("w", [3]), lines, because="too much memory")


def test_a_result_that_is_written_is_made_afresh_in_each_run():
    lines = X, stored("w", [2, 3]), "%c = exp(%w); %y = add_(%c, %x)"
    after = rewrites(fold_constants, *lines, into="add_")
    assert not after.parameters


@pytest.mark.parametrize(("shape", "values"), [([300], None), ([2], [-1.0, 1.0])])
def test_a_written_result_that_no_literal_can_hold_stays(shape, values):
    lines = fed("x", shape), stored("w", shape, values), "%c = sqrt(%w); %y = add_(%c, %x)"
    stays(fold_constants, *lines, because="must stay a fresh tensor")


def test_a_loop_gets_no_parameter_to_free():
    lines = "%c = exp(%w)", loop("%y", "%c", "%a", "%b = add(%a, %x)", "%b")
    left = "less_than while add scale less_than yield"
    assert not rewrites(fold_constants, INPUTS, stored("w", [2, 3]), *lines, into=left).parameters


SQUARE = fed("x", [20, 20])  # too large for a literal
FILLED = (
    "%z = full(value=0.0) : f32[20,20]",
    "%a = set_value_(%z, [0], [2], [1], axes=[1], values=[5.0], shape=[1])",
    "%m = set_value_(%a, [1], [2], [1], axes=[0], values=[7.0], shape=[1])",
)


def test_a_mask_that_is_filled_in_is_a_constant():
    rewrites(fold_constants, SQUARE, *FILLED, "%y = add(%x, %m)", into="add")


@pytest.mark.parametrize(
    "lines",
    [
        (*FILLED, "%y = add_(%m, %x)"),
        (*FILLED, "%s = add(%x, %m); %y = add(%s, %z)"),
        (*FILLED[:2], "%s = add(%x, %a)", FILLED[2], "%y = add(%s, %m)"),
        (stored("z", [20, 20]), *FILLED[1:], "%y = add(%x, %m)"),
        (FILLED[0], "%m = set_value_with_tensor_(%z, %x, [0], [20], [1], axes=[0]); %y = exp(%m)"),
    ],
    ids=["written again", "first name read", "read early", "parameter", "not constant"],
)
def test_a_mask_that_is_no_constant_stays(lines):
    stays(fold_constants, SQUARE, *lines)
