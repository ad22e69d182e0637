import pytest

from rewrite import parse
from rewrite.analysis import settle_types
from rewrite.analysis.symbolic_dims import Axis, have_one_size
from tests.support.regions import branch, value

INPUTS = """
    %x = data(name="x") : f32[-1,4]
    %other = data(name="other") : f32[-1,4]
    %w = data(name="w") : f32[4,4]
    %p = data(name="p") : bool[1]
    %image = reshape(%x, shape=[-1,1,2,2])
    %filter = reshape(%w, shape=[4,1,2,2])
"""
TANH = "%a = tanh(%x); yield(%a)"


def keeps_rows(lines):
    """Whether the first axis of %y is found to be that of %x."""
    program = parse(INPUTS + lines.replace("; ", "\n"))
    settle_types(program)
    x, y = value(program, "x"), value(program, "y")
    return have_one_size(Axis(x, -2), Axis(y, -y.rank))


@pytest.mark.parametrize(
    "lines",
    [
        "%a = matmul(%x, %w); %b = softmax(%a); %y = add(%b, %x)",
        "%y = matmul(%x, %other, transpose_y=true)",
        "%y = conv2d(%image, %filter)",
        '%any = data(name="any") : f32[-1,-1]; %a = matmul(%x, %any); %y = matmul(%a, %w)',
        "%t = transpose(%x, perm=[1,0]); %y = sum(%t, axis=[0])",
        "%y = concat([%x, %x], axis=1)",
        "%y = reshape(%x, shape=[0,2,2])",
        "%list = split_with_num(%x, axis=1, num=2); %a, %y = builtin.split(%list)",
        "%y = slice(%x, starts=[0], ends=[2147483647], axes=[0])",
        branch("%y", "%p", TANH, "%b = matmul(%x, %w); yield(%b)"),
    ],
)
def test_a_size_is_traced(lines):
    assert keeps_rows(lines)


@pytest.mark.parametrize(
    "lines",
    [
        "%y = add(%x, %other)",
        "%y = add(%other, %x)",
        "%a = unsqueeze(%x, axis=[1]); %b = unsqueeze(%other, axis=[2]); %y = matmul(%a, %b)",
        "%y = matmul(%other, %x, transpose_y=true)",
        "%y = concat([%x, %x], axis=0)",
        '%y = "custom_op.thing"(%x) : f32[-1,4]',
        "%y = reshape(%x, shape=[-1,2])",
        '%any = data(name="any") : f32[4,-1]; %a = matmul(%x, %any); %y = reshape(%a, shape=[0,2])',
        "%y = slice(%x, starts=[0], ends=[1000000], axes=[0])",
        "%y = slice(%x, starts=[1], ends=[2147483647], axes=[0])",
        "%s = shape64(%other); %y = expand(%x, shape=%s)",
        "%y = tanh(%x); %u = assign_out_(%other, %y)",
        branch("%y", "%p", TANH, "%b = tanh(%other); yield(%b)"),
    ],
)
def test_a_size_that_may_differ_is_not(lines):
    assert not keeps_rows(lines)


def test_a_long_chain_of_ifs_is_not_searched_again_for_each():
    lines = ["%y0 = tanh(%x); %y1 = tanh(%other)"]
    for i in range(2, 60):
        sides = f"%a{i} = add(%y{i - 1}, %y{i - 2}); yield(%a{i})", f"yield(%y{i - 2})"
        lines.append(branch(f"%y{i}", "%p", *sides))
    assert not keeps_rows("; ".join([*lines, "%y = tanh(%y59)"]))
