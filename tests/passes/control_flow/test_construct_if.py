import numpy as np
import pytest

import passes
import rewrite
from passes.control_flow import construct_if
from rewrite.ir import MAX_NESTING
from rewrite.testing import assert_rewrites, assert_unchanged
from tests.support.oracle import assert_close
from tests.support.regions import branch, find, names, text

ZEROS = "%z = full(value=0.0) : f32[2,3]; yield(%z)"
FIRST = branch("%y", "%c", "%a = tanh(%x); yield(%a)", "%b = sin(%x); yield(%b)")
SECOND = branch("%w", "%c", "%d = exp(%t); yield(%d)", "%e = cos(%t); yield(%e)")
START = "%c = logical_and(%p, %q); %t = relu(%x)"


def one_sided(*between):
    return text(
        branch("%yes", "%p", "%a = concat([%x, %x], axis=0); yield(%a)", ZEROS),
        "%not = logical_not(%p)",
        branch("%no", "%not", "%b = sin(%x); yield(%b)", ZEROS.replace("%z", "%z2")),
        '%mask = cast(%p, dtype="int32")',
        *between,
        "%y = select_input(%mask, %no, %yes); fetch(%y)",
    )


def test_two_one_sided_ifs_become_one():
    program = assert_rewrites(construct_if, one_sided())
    assert names(program.block)[4:] == ["if", "fetch"]
    (merged,) = find(program, "if")
    assert [r.shape for r in merged.results] == [(-1, 3)]
    assert [[n for n in names(b) if n not in ("assign", "yield")] for b in merged.blocks] == [
        ["combine", "full", "concat"],
        ["sin"],
    ]


def test_the_mark_of_a_fake_branch_goes():
    marked = one_sided().replace("if(%p) {", "if(%p) @{fake_false_branch=true} {")
    assert "fake_false_branch" in find(rewrite.parse(marked), "if")[0].attrs
    assert "fake_false_branch" not in find(assert_rewrites(construct_if, marked), "if")[0].attrs


def test_a_reader_before_the_select_does_not_keep_it_apart():
    program = assert_rewrites(construct_if, one_sided("%s = tanh(%no); fetch(%s)"))
    assert len(find(program, "if")) == 1


def test_a_select_by_a_number_stays():
    lines = '%mask = cast(%n, dtype="int32"); %s = sin(%x); %y = select_input(%mask, %s, %x)'
    assert_unchanged(construct_if, text(lines, "fetch(%y)"))


@pytest.mark.parametrize("written", ["%u = logical_not_(%c)", "%u = scale_(%mask, scale=0.0)"])
def test_a_select_whose_mask_is_stale_stays(written):
    mask, select = '%mask = cast(%c, dtype="int32")', "%y = select_input(%mask, %t, %x); fetch(%y)"
    assert_unchanged(construct_if, text(START, mask, written, select), because="writes")


def test_a_select_of_three_stays():
    select = '%mask = cast(%p, dtype="int32"); %y = select_input(%mask, %x, %x, %x); fetch(%y)'
    assert_unchanged(construct_if, text(select), because="two tensors")


@pytest.mark.parametrize(
    ("yes", "fake", "declared"),
    [
        ("sum(%x, axis=[0])", "full(value=0.0) : f32[3]", "f32[-1]"),
        ("sum(%x)", "full(value=0.0) : f32[]", "f32[-1]"),
    ],
)
def test_a_select_between_two_ranks_goes(yes, fake, declared):
    before = text(
        branch("%yes", "%p", f"%a = {yes}; yield(%a)", f"%f = {fake}; yield(%f)"),
        "%not = logical_not(%p)",
        branch("%no", "%not", "%b = sin(%x); yield(%b)", ZEROS),
        '%mask = cast(%p, dtype="int32")',
        f"%y = select_input(%mask, %no, %yes) : {declared}; fetch(%y)",
    )
    program = assert_rewrites(construct_if, before)
    assert names(program.block)[4:] == ["if", "fetch"]
    assert not program.outputs[0].trusted


def writing_ifs(rows):
    """What a translated `cond` without results looks like: it writes an outer value."""
    yes = "%a = sin(%x); %u = assign_out_(%a, %t); yield(%u)"
    no = "%b = cos(%rows); %v = assign_out_(%b, %first); yield(%v)"
    return text(
        f'%rows = data(name="rows") : f32[{rows},3]; %t = relu(%x)',
        branch("%first", "%p", yes, "yield(%t)"),
        "%not = logical_not(%p)",
        branch("%second", "%not", no, "yield(%first)"),
        "%y = tanh(%second); %z = exp(%t); fetch(%y, %z)",
    )


def test_one_sided_ifs_that_write_one_value_become_one():
    assert len(find(assert_rewrites(construct_if, writing_ifs(2)), "if")) == 1


def test_they_do_not_if_a_write_may_change_the_shape_under_one_name():
    assert_unchanged(construct_if, writing_ifs(-1), because="assign_out_ writes %first")


def test_the_second_if_reads_what_the_first_yields():
    assert_rewrites(
        construct_if,
        text(START, FIRST, SECOND.replace("%t", "%y"), "fetch(%w); fetch(%t)"),
        text(
            START,
            branch(
                "%w",
                "%c",
                "%a = tanh(%x); %d = exp(%a); yield(%d)",
                "%b = sin(%x); %e = cos(%b); yield(%e)",
            ),
            "fetch(%w); fetch(%t)",
        ),
    )


def test_a_negation_before_the_first_if_goes():
    first = "%not = logical_not(%c); " + FIRST.replace("%c", "%not")
    program = assert_rewrites(construct_if, text(START, first, SECOND, "fetch(%y); fetch(%w)"))
    assert not find(program, "logical_not")
    assert names(find(program, "if")[0].blocks[0]) == ["sin", "exp", "yield"]


def test_an_unrelated_write_between_them_is_no_obstacle():
    between = "%u = sin_(%t)"
    program = assert_rewrites(construct_if, text(START, FIRST, between, SECOND, "fetch(%y, %w)"))
    assert names(program.block)[-4:-2] == ["sin_", "if"]


@pytest.mark.parametrize(
    ("first", "between", "because"),
    [
        (FIRST, "%u = logical_not_(%c)", "logical_not_ writes %c"),
        (FIRST.replace("%a =", "%u = logical_not_(%c); %a ="), "", "logical_not_ writes %c"),
        (FIRST, "%u = exp(%y); fetch(%u)", "exp reads %y"),
        (FIRST.replace("%x", "%t"), "%u = sin_(%t)", "sin_ writes %t"),
        (FIRST.replace("%a =", "%v = sin_(%t); %a ="), "%u = exp(%t); fetch(%u)", "sin_ writes"),
    ],
)
def test_what_keeps_two_ifs_apart(first, between, because):
    program = text(START, first, between, SECOND, "fetch(%y, %w)")
    assert_unchanged(construct_if, program, because=because)


def test_a_stale_negation_is_another_condition():
    between = "%not = logical_not(%c); %u = logical_not_(%not)"
    second = SECOND.replace("%c", "%not")
    assert_unchanged(construct_if, text(START, FIRST, between, second, "fetch(%y, %w)"))


def test_an_array_is_not_yielded_after_the_second_if_has_grown_it():
    program = text(
        "%list = create_array(); %i = array_length(%list)",
        branch("%before", "%p", "yield(%list)", "yield(%list)"),
        branch("", "%p", "%l = array_write_(%list, %x, %i); yield()", "yield()"),
        "%length = array_length(%before); fetch(%length)",
    )
    assert_unchanged(construct_if, program, because="array_write_ writes %list")


def test_a_value_is_not_yielded_twice():
    second = branch("%w", "%c", "yield(%y)", "%e = cos(%t); yield(%e)")
    program = assert_rewrites(construct_if, text(START, FIRST, second, "fetch(%y, %w)"))
    assert len(set(find(program, "if")[0].blocks[0].yielded)) == 2


def where(first, second, *, rows=(2, 2), mask=(1,), between=lambda b, c, x: None):
    """What `paddle.where(c, first(b, x), second(b, x, y))` saves."""
    b = rewrite.Builder()
    x, y = b.input("x", [rows[0], 3]), b.input("y", [rows[1], 3])
    c = b.logical_not(b.input("p", mask, "bool"))
    sides = first(b, x), second(b, x, y)
    zeros = [b.full_like(value, 0.0, dtype=value.dtype) for value in (*sides, c)]
    zero = b.add(b.add(*zeros[:2]), b.cast(zeros[2], dtype="float32"))
    operands = b.cast(b.add(b.cast(c, dtype="float32"), zero), dtype="bool")
    operands = operands, *(b.add(side, zero) for side in sides)
    between(b, c, x)
    b.output(b.where(*operands))
    return b.program


def product(b, x, y=None):
    return b.matmul(
        x, b.parameter(np.random.default_rng(b.program.op_count).normal(size=(3, 3)), "float32")
    )


@pytest.mark.parametrize("rows", [2, -1])
@pytest.mark.parametrize("mask", [(), (1,), (1, 1)])
def test_where_runs_only_the_side_that_it_takes(rows, mask):
    program = assert_rewrites(construct_if, where(product, product, rows=(rows, 2), mask=mask))
    assert [names(block) for block in find(program, "if")[0].blocks] == [["matmul", "yield"]] * 2
    assert not find(program, "full_like")


@pytest.mark.parametrize("rows", [2, -1])
def test_a_smaller_side_is_still_broadcast(rows):
    before = where(product, lambda b, x, y: b.sum(y, axis=[0]), rows=(rows, 2))
    after = assert_rewrites(construct_if, before)
    x, y = np.ones((2 if rows > 0 else 5, 3), "float32"), np.ones((2, 3), "float32")
    feeds = {"x": x, "y": y, "p": np.array([True])}
    assert_close(rewrite.evaluate(after, feeds), [2 * x])


def test_where_sees_that_two_chains_keep_a_dynamic_batch():
    def attention(b, x):
        return b.matmul(b.softmax(b.matmul(product(b, x), x, transpose_y=True)), x)

    def rotated(b, x, y):
        return b.concat([product(b, x)[:, 1:], x[:, :1]], 1)

    program = assert_rewrites(construct_if, where(attention, rotated, rows=(-1, 2)))
    assert all(op.parent for op in find(program, "matmul"))
    assert not find(program, "expand")


def test_a_size_is_not_read_from_a_value_that_a_loop_has_freed():
    def freed(b, x):
        side = product(b, x)
        zero = b.full(shape=[1], value=0, dtype="int64")
        b.output(b.while_loop(lambda i, v: i < 1, lambda i, v: (i + 1, v * 2), [zero, x])[1])
        return side

    program = where(freed, lambda b, x, y: b.sum(product(b, y), axis=[0]), rows=(-1, 2))
    (x,) = (op.result for op in find(program, "data") if op.attrs["name"] == "x")
    readers = len(x.users)
    passes.optimize(program, [construct_if])
    assert len(x.users) == readers


def test_sides_that_may_broadcast_each_other_are_both_needed():
    program = where(product, lambda b, x, y: product(b, y), rows=(-1, -1))
    assert_unchanged(construct_if, program, because="worth skipping")


def test_fetched_work_stays_outside():
    def fetched(b, x):
        b.output(side := product(b, x))
        return side

    program = assert_rewrites(construct_if, where(fetched, product))
    assert [names(b)[0] for b in find(program, "if")[0].blocks] == ["assign", "matmul"]


def test_work_whose_operand_is_written_since_stays_outside():
    program = where(product, product, between=lambda b, c, x: b.sin_(x))
    assert_unchanged(construct_if, program, because="worth skipping")


def test_a_where_whose_condition_is_written_since_stays():
    program = where(product, product, between=lambda b, c, x: b.logical_not_(c))
    assert_unchanged(construct_if, program, because="element to element")


def where_on_zeros(zeros, *between):
    return text(
        '%w = data(name="w") : f32[3,3]; %a = matmul(%x, %w); %b = sin(%x)',
        zeros,
        *between,
        '%number = cast(%p, dtype="float32"); %wide = add(%number, %zeros)',
        '%mask = cast(%wide, dtype="bool"); %y = where(%mask, %a, %b); fetch(%y)',
    )


def test_the_reader_of_a_shared_list_stays_with_it():
    lines = """
        %w = data(name="w") : f32[3,3]
        %list = combine(%x)
        %j = concat(%list, axis=0); %a = matmul(%j, %w); %b = add_n(%list)
        %mask = expand(%p, shape=[2,3]); %y = where(%mask, %a, %b); fetch(%y)
    """
    program = assert_rewrites(construct_if, text(lines))
    assert [op.parent for op in find(program, "combine")[0].result.users] == [None, None]


def test_zeros_that_are_folded_already_still_only_broadcast():
    program = assert_rewrites(construct_if, where_on_zeros("%zeros = full(value=0.0) : f32[2,3]"))
    assert not find(program, "where")


@pytest.mark.parametrize(
    "lines",
    [
        "%zeros = full(value=1.0) : f32[2,3]",
        '%zeros = full_like(%x, value=-1.0, dtype="float32")',
        '%zeros = full_like(%x, value=0.0, dtype="float32"); %u = add_(%zeros, %x)',
        "%zeros = relu(%x)",
    ],
)
def test_a_mask_to_which_anything_else_is_added_is_elementwise(lines):
    assert_unchanged(construct_if, where_on_zeros(lines), because="element to element")


def test_a_where_at_the_limit_of_nesting_stays():
    b = rewrite.Builder()
    x, p = b.input("x", [1, 3]), b.input("p", [1], "bool")

    def nested(depth):
        if depth == MAX_NESTING - 2:
            return b.where(b.expand(p, [1, 3]), product(b, x), x)
        return b.cond(p, lambda: nested(depth + 1), lambda: b.sin(x))

    b.output(nested(0))
    assert_unchanged(construct_if, b.program, because="nested too deeply")


def test_an_elementwise_where_stays():
    assert_unchanged(
        construct_if, where(product, product, mask=(2, 3)), because="element to element"
    )


def test_a_where_of_cheap_sides_stays():
    program = where(lambda b, x: b.sin(x), lambda b, x, y: y)
    assert_unchanged(construct_if, program, because="worth skipping")


def test_a_long_chain_of_wheres_does_not_nest_deeply():
    b = rewrite.Builder()
    x = b.input("x", [1, 3])
    for i in range(20):
        mask = b.expand(b.input(f"p{i}", [1], "bool"), [1, 3])
        x = b.where(mask, b.tanh(product(b, x)), product(b, b.input(f"x{i}", [1, 3])))
    b.output(x)
    program = assert_rewrites(construct_if, b.program)
    assert not find(program, "where")
    assert max(len(list(op.ancestors())) for op in program.walk()) == 6
