import re
from pathlib import Path

import numpy as np
import pytest

from rewrite.builder import ConditionalBlock, If, cond, fc, while_loop
from rewrite.errors import StructureError, TypeCheckError, ViewHazardError
from tests.support.built import X, assert_gives, counter, ops_named


def test_if_takes_its_results_from_the_yields(b, x):
    branch = If(b.sum(x) > 0)
    with branch.true_block():
        b.yield_(x * 2, x)
    with branch.false_block():
        b.yield_([x - 1, x[:1]])
    assert branch.results == ()
    assert [result.shape for result in branch.update_output()] == [(2, 3), (-1, 3)]
    program = b.finish(branch.results)
    assert_gives(program, {"x": X}, X * 2, X)
    assert_gives(program, {"x": -X}, -X - 1, -X[:1])


def test_a_list_condition_holds_when_no_member_is_empty(b, x):
    rows = b.input("rows", [-1])
    branch = b.If([x, rows])
    with branch.true_block():
        b.yield_(x + 1)
    with branch.false_block():
        b.yield_(x - 1)
    program = b.finish(branch.update_output())
    assert_gives(program, {"x": X, "rows": np.float32([0])}, X + 1)
    assert_gives(program, {"x": X, "rows": np.float32([])}, X - 1)


def test_branches_must_agree(b, x):
    branch = If(b.sum(x) > 0)
    with branch.true_block():
        b.yield_(x)
    with pytest.raises(StructureError, match="yields 1 values, and the false block 0"):
        branch.update_output()
    count = b.program.op_count
    with pytest.raises(StructureError, match=r"found \[value, value\] and value"):
        cond(branch.op.operands[0], lambda: (x, x), lambda: x + 1)
    with pytest.raises(TypeCheckError, match="dtype and rank must agree"):
        cond(branch.op.operands[0], lambda: x[0], lambda: x)
    assert b.program.op_count == count


def test_cond_nests_and_returns_what_its_functions_do(b, x):
    total = b.sum(x)
    found = cond(
        total > 0,
        lambda: {"y": b.cond(total > 10, lambda: x * 10, lambda: x + 1), "n": (total, 1)},
        lambda: {"n": (0, 2), "y": -x},
    )
    program = b.finish(found["y"], found["n"])
    assert_gives(program, {"x": X}, X + 1, X.sum(), 1)
    assert_gives(program, {"x": X * 4}, X * 40, X.sum() * 4, 1)
    assert_gives(program, {"x": -X}, X, np.float32(0), 2)


def test_cond_with_one_function_works_by_writing(b, x):
    out, positive = x * 1, b.sum(x) > 0

    def double():
        b.assign_out_(x * 2, out)

    assert cond(positive) is None
    assert cond(positive, double) is None
    program = b.finish(out)
    assert_gives(program, {"x": X}, X * 2)
    assert_gives(program, {"x": -X}, -X)


def test_bad_conditions_and_functions_are_type_errors(b, x):
    flag = b.sum(x) > 0
    for attempt in (
        lambda: If(b.sum(x)),
        lambda: If(x > 0),
        lambda: b.If(True),
        lambda: b.If([]),
        lambda: cond(flag, x, lambda: x),
        lambda: cond(flag, lambda: x, 1),
        lambda: cond(x > 0, lambda: x, lambda: x),
        lambda: ConditionalBlock([flag, flag], is_scalar_condition=True),
        lambda: while_loop(lambda v: v > 0, lambda v: v, [x]),
        lambda: while_loop(lambda v: flag, None, [x]),
        lambda: while_loop(lambda v: flag, lambda v: v, x),
    ):
        with pytest.raises(TypeError):
            attempt()
    assert not ops_named(b.program, "if") + ops_named(b.program, "while")


def test_conditional_block(b, x):
    always, sometimes, positive = x * 0, x * 0, b.sum(x) > 0
    with ConditionalBlock([positive]).block():
        b.assign_out_(fc(x, 3, weights=[np.eye(3)], bias=1), always)
    with b.ConditionalBlock([positive], is_scalar_condition=True).block():
        b.assign_out_(x, sometimes)
    program = b.finish(always, sometimes)
    assert_gives(program, {"x": X}, X + 1, X)
    assert_gives(program, {"x": -X}, 1 - X, 0 * X)


def test_while_loop_carries_only_what_changes(b, x):
    limit = b.input("limit", [1], "int64")
    i, same, y = while_loop(
        lambda i, limit, y: i < limit,
        lambda i, limit, y: (i + 1, limit, y * 2),
        [counter(b), limit, x + 0],
    )
    assert same is limit
    assert len(i.op.results) == 2
    program = b.finish(i, y)
    assert_gives(program, {"x": X, "limit": np.array([3])}, [3], X * 8)
    assert_gives(program, {"x": X, "limit": np.array([0])}, [0], X)


def test_nested_loops_with_numbers_for_variables(b, x):
    def outer(i, y):
        return i + 1, b.while_loop(lambda j, y: j < i, lambda j, y: [j + 1, y + x], [0, y])[1]

    _, y = b.while_loop(lambda i, y: i < 4, outer, [0, x * 0])
    assert_gives(b.finish(y), {"x": X}, X * 6)


def test_a_growing_variable_gets_a_dynamic_dimension(b, x):
    _, grown, before = while_loop(
        lambda i, *_: i < 2,
        lambda i, y, before: (i + 1, b.concat([y, y]), y * 1),
        [counter(b), x + 0, x + 0],
    )
    assert grown.shape == before.shape == (-1, 3)
    assert_gives(b.finish(grown, before), {"x": X}, np.tile(X, (4, 1)), np.tile(X, (2, 1)))


def test_initial_values_that_outlive_their_loop_are_copied(b, x):
    zero, weight = counter(b), b.parameter(X)
    step = (lambda i, y: i < 2), (lambda i, y: (i + 1, y * 2))
    first, second = while_loop(*step, [zero, x])[1], while_loop(*step, [zero, weight])[1]
    program = b.finish(first + x, second)
    assert [op.operands[0] for op in ops_named(program, "assign")] == [zero, x, weight]
    assert_gives(program, {"x": X}, X * 5, X * 4)


def test_a_condition_that_outlives_its_loop_is_copied(b, x):
    entered = b.sum(x) > 0
    _, y = while_loop(lambda go, _: go, lambda _, y: (b.sum(y) < 10, y * 2), [entered, x + 0])
    assert_gives(b.finish(entered & (b.sum(y) > 0)), {"x": X}, True)


def test_fc_sums_its_inputs(b, x):
    cube, ones = b.input("cube", [-1, 2, 2]), np.ones((2, 2, 2), np.float32)
    first, second = np.float32(np.arange(6).reshape(3, 2)), np.ones((4, 2), np.float32)
    given = fc([x, cube], 2, weights=[first, second], bias=[1, -20], activation="relu")
    drawn = b.fc(cube, 5, num_flatten_dims=2, bias=False, name="drawn")
    matrix = b.program.parameters["drawn.w"].op.weight.array()
    assert 0 < np.abs(matrix).max() <= np.sqrt(6 / 7)
    expected = np.maximum(X @ first + 4 + np.float32([1, -20]), 0), ones @ matrix
    assert_gives(b.finish(given, drawn), {"x": X, "cube": ones}, *expected)


def test_finish_refuses_a_write_under_a_view(b, x):
    base = x * 1
    view = b.transpose(base, perm=[1, 0])
    b.relu_(base)
    with pytest.raises(ViewHazardError):
        b.finish(view)
    assert b.program.outputs == []


def test_the_examples_in_the_manual_run():
    page = (Path(__file__).parents[3] / "docs" / "builder.md").read_text("utf-8")
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert examples
    exec("\n".join(examples), {})
