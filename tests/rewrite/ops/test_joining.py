import numpy as np
import pytest

from rewrite import Builder
from rewrite.errors import TypeCheckError
from tests.support.op_cases import REAL, check, generated, kernel


@generated
def test_concat(draw):
    shape, dtype = draw.shape(1), draw.choice((*REAL, "bool"))
    axis, members = draw.axis(len(shape)), []
    for _ in range(draw.randint(1, 3)):
        shape[axis] = draw.randint(0, 3)
        members.append(draw.tensor(shape, dtype))
    check("concat", members, axis)


@generated
def test_stack(draw):
    x = draw.tensor([draw.randint(1, 3), *draw.shape(0, 3)])
    check("stack", [np.array(member) for member in x], axis=draw.axis(x.ndim))


@generated
def test_split(draw):
    shape, sections = draw.shape(1), draw.shape(1)
    axis = draw.randrange(len(shape))
    shape[axis] = sum(sections)
    if draw.flag():
        sections[draw.randrange(len(sections))] = -1
    check("split", draw.tensor(shape), tuple(sections), axis)


@generated
def test_split_with_num(draw):
    shape, num = draw.shape(1), draw.randint(1, 3)
    axis = draw.randrange(len(shape))
    shape[axis] *= num
    check("split_with_num", draw.tensor(shape), axis, num=num)


@generated
def test_unbind_and_unstack(draw):
    x = draw.tensor(draw.shape(1, empty=False))
    axis = draw.axis(x.ndim)
    check("unbind", x, axis=axis, needs_sizes=True)
    check("unstack", x, axis=axis, num=x.shape[axis])


@generated
def test_meshgrid(draw):
    dtype = draw.choice(REAL)
    check("meshgrid", [draw.tensor(draw.shape(0, 1), dtype) for _ in range(draw.randint(2, 3))])


@pytest.mark.parametrize("sections", [(1, 1), (4, -1), (-1, -1), (5, -2)])
def test_sections_must_add_up(sections):
    with pytest.raises(ValueError, match="sections"):
        kernel("split")(np.zeros(3), sections, 0)


def test_a_split_that_paddle_gets_wrong_cannot_be_built():
    b = Builder()
    with pytest.raises(TypeCheckError, match="axis must be in the range"):
        b.split(b.input("x", [2, 4]), [1, 3], -1)
