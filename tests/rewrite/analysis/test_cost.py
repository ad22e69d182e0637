import pytest

import rewrite
from rewrite.analysis.cost import complete_input_shapes, cost_of, shapes_at, total_cost
from rewrite.errors import UsageError

RESIZED = """
    %x = data(name="x") : f32[-1,3,-1,-1]
    %half = pool2d(%x, [2,2], strides=[2,2])
    %all = shape64(%x)
    %sides = slice(%all, [2], [4], axes=[0])
    %size = cast(%sides, dtype="int32")
    %back = nearest_interp(%half, %size)
    %rows = slice(%all, [0], [1], axes=[0])
    %doubled = scale(%rows, 2.0)
    %rest = full_int_array(value=[-1], dtype="int64")
    %target = concat([%doubled, %rest], 0)
    %y = reshape(%back, %target)
    fetch(%back, %y)
"""


def test_sizes_that_the_program_computes_are_followed():
    program = rewrite.parse(RESIZED)
    revision, shapes = program.revision, shapes_at(program, {"x": (5, 3, 6, 10)})
    assert [shapes[value] for value in program.outputs] == [(5, 3, 6, 10), (10, 90)]
    assert program.revision == revision


def test_the_guess_for_dimensions_that_are_not_given():
    program = rewrite.parse(
        '%x = data(name="x") : f32[-1,3,-1,-1] %t = data(name="t") : i64[-1,-1]'
    )
    assert complete_input_shapes(program) == {"x": (1, 3, 224, 224), "t": (1, 128)}


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"z": (1,)}, "no input 'z'"),
        ({"x": (1, 4, 2, 2)}, "cannot have"),
        ({"x": (1, 3, 3, 3)}, "cannot take"),
    ],
)
def test_wrong_shapes_are_refused(shapes, message):
    with pytest.raises(UsageError, match=message):
        shapes_at(rewrite.parse(RESIZED), shapes)


@pytest.mark.parametrize(
    ("a", "b", "call", "expected"),
    [
        ("2,6,8,8", "4,3,3,3", "conv2d(%a, %b, groups=2)", 2 * 4 * 6 * 6 * 3 * 3 * 3),
        ("2,6,8,8", "6,5,2,2", "conv2d_transpose(%a, %b, strides=[2,2])", 2 * 6 * 64 * 5 * 4),
        ("7,2,3", "3,5", "matmul(%a, %b)", 7 * 2 * 3 * 5),
        ("3,2", "3,5", "matmul(%a, %b, transpose_x=true)", 2 * 3 * 5),
        ("7,2,3", "7,3,5", "bmm(%a, %b)", 7 * 2 * 3 * 5),
        ("7,2,3", "3,5", 'einsum([%a, %b], equation="...j,jk->...k")', 7 * 2 * 3 * 5),
        ("2,3", "3,3", "multi_dot([%a, %b, %b])", 2 * (2 * 3 * 3)),
        ("2,3", "2,3", "add(%a, %b)", 0),
    ],
)
def test_multiply_adds(a, b, call, expected):
    text = f'%a = data(name="a") : f32[{a}] %b = data(name="b") : f32[{b}] %y = {call} fetch(%y)'
    assert total_cost(cost_of(rewrite.parse(text)).values()).multiply_adds == expected
