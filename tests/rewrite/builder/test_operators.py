import operator

import numpy as np
import pytest

from rewrite.errors import TypeCheckError
from tests.support.built import X, assert_gives

ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod]
COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge]
LOGIC = [operator.and_, operator.or_, operator.xor]
CUBE = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
INDICES = np.s_[
    1, -1, 1:, :-1, ::2, ::-1, 3:0:-2, None, ..., [2, 0, -1],
    np.s_[..., 2], np.s_[1, 2, -3], np.s_[:, None, 1:3, None], np.s_[0, None, ..., ::-2],
    np.s_[:, 1, [4, 0]], np.s_[1:, [1, 1]], CUBE > 50, np.array([True, False, True]),
]  # fmt: skip


def test_floats_with_numbers_and_arrays_on_either_side(b, x):
    def formulas(x):
        y = abs(x) + 1
        pairs = [(x, y), (x, 2), (2.5, y), (np.float32([1, 2, 3]), y)]
        results = [
            f(*pair) for f in [*ARITHMETIC, *COMPARISONS, operator.truediv] for pair in pairs
        ]
        return [*results, -x, y**2, 2**x, y**x, x @ X.T, X.T @ x]

    assert_gives(b.finish(formulas(x)), {"x": X}, *formulas(X))


def test_integers_and_bools(b):
    def formulas(n):
        big, odd = n > 2, n % 2 > 0
        results = [f(n, 3) for f in ARITHMETIC + LOGIC] + [f(big, odd) for f in LOGIC]
        return [*results, 6 & n, True ^ big, ~n, ~big, -n, n**2, n + 2**60]

    numbers = np.array([-7, 0, 3, 10])
    assert_gives(b.finish(formulas(b.input("n", [4], "int64"))), {"n": numbers}, *formulas(numbers))


def test_dtypes_are_promoted_as_in_paddle(b, x):
    n, wide = b.input("n", [1], "int32"), b.input("wide", [], "float64")
    program = b.finish(n / 2, n * 0.5, x + wide)
    feeds = {"x": X, "n": np.int32([3]), "wide": np.array(0.1)}
    assert_gives(program, feeds, np.float32([1.5]), np.float32([1.5]), np.float64(X) + 0.1)


def test_operands_that_do_not_fit_leave_nothing_behind(b, x):
    n = b.input("n", [3], "int8")
    with pytest.raises(TypeCheckError, match="float32 and int8; cast"):
        x + n
    with pytest.raises(TypeCheckError, match="300 does not fit int8"):
        n + 300
    with pytest.raises(TypeCheckError, match="broadcast"):
        x + np.ones(4)
    with pytest.raises(TypeError, match="not 'one'"):
        x + "one"
    assert b.program.op_count == 2


@pytest.mark.parametrize("shape", [(3, 4, 5), (-1, -1, -1)])
def test_indexing_is_numpys(b, shape):
    cube = b.input("cube", shape)
    program = b.finish([cube[index] * 1 for index in INDICES])
    assert_gives(program, {"cube": CUBE}, *(CUBE[index] for index in INDICES))


@pytest.mark.parametrize("at", [0, 2, -1])
def test_indexing_with_values(b, at):
    cube, i = b.input("cube", CUBE.shape), b.input("i", [], "int64")
    program = b.finish(cube[i], cube[1, i:], cube[i, :, 2])
    assert_gives(program, {"cube": CUBE, "i": np.array(at)}, CUBE[at], CUBE[1, at:], CUBE[at, :, 2])


@pytest.mark.parametrize("index", [2, (0, 0, 0), (..., ...), ([0], [1]), (0, None, [1])], ids=str)
def test_an_index_that_is_wrong_or_beyond_us_is_refused(b, x, index):
    with pytest.raises(IndexError):
        x[index]
    assert b.program.op_count == 1


@pytest.mark.parametrize("test", [lambda x: x > 0, lambda x: ~(x > 0), lambda x: 0 < x < 1])
def test_python_cannot_branch_on_a_comparison(b, x, test):
    with pytest.raises(TypeError, match="no truth"):
        bool(test(x))
