"""The ops that combine elements: reductions, sorting and products."""

import numpy as np
import pytest

import rewrite
from tests.support.op_cases import FLOAT, REAL, check, generated
from tests.support.operands import sample
from tests.support.oracle import assert_op_matches_paddle, needs_paddle

pytestmark = needs_paddle
X = sample((2, 3, 4))


@pytest.mark.parametrize(
    "name", ["sum", "mean", "prod", "max", "min", "amax", "amin", "any", "all"]
)
def test_reductions(name):
    for x, axis, keepdim in [
        (X, [0, -1], True),
        (sample((3, 2), "int32"), [], False),
        (sample((), "float64"), [-1], False),
        (sample((0, 3)), [1], False),
    ]:
        assert_op_matches_paddle(name, x, axis=axis, keepdim=keepdim)


@pytest.mark.parametrize(
    ("name", "attrs"),
    [
        ("sum", {"axis": [1], "dtype": "float64"}),
        ("logsumexp", {"axis": [1]}),
        ("frobenius_norm", {"axis": [1, 2], "keep_dim": True}),
        *(("p_norm", {"porder": p, "axis": 1}) for p in (0, 1, 2.5, np.inf, -np.inf)),
        ("squared_l2_norm", {}),
        ("mean_all", {}),
        ("cumsum", {"axis": 1, "exclusive": True, "reverse": True}),
        ("cumsum", {"flatten": True}),
        ("cumprod", {"dim": 1}),
        ("argmax", {"axis": 1, "dtype": "int32"}),
        ("argmin", {"flatten": True, "keepdims": True}),
        ("argsort", {"axis": 1, "descending": True}),
        ("topk", {"k": 2, "axis": 1, "largest": False}),
        ("kthvalue", {"k": 2, "axis": 1, "keepdim": True}),
    ],
)
def test_attributes(name, attrs):
    assert_op_matches_paddle(name, X, **attrs)


def test_sorting_with_nan_and_ties():
    x = sample((2, 700))
    x[0, 5] = np.nan
    assert_op_matches_paddle("topk", x, 4)
    assert_op_matches_paddle("argmax", x, 1)
    assert_op_matches_paddle("argmax", sample(()), 0)
    assert_op_matches_paddle("argsort", x.round(), descending=True, stable=True)
    assert_op_matches_paddle("searchsorted", np.sort(X), X[..., :2], right=True)


@pytest.mark.parametrize(
    ("name", "shapes", "attrs"),
    [
        ("matmul", [(2, 3, 4), (5, 4)], {"transpose_y": True}),
        ("matmul", [(2, 1, 4, 3), (5, 4, 2)], {"transpose_x": True}),
        ("matmul", [(4,), (2, 4, 3)], {}),
        ("matmul", [(4,), (4,)], {}),
        ("matmul", [(2, 0, 4), (4, 3)], {}),
        ("bmm", [(2, 3, 4), (2, 4, 5)], {}),
        ("mv", [(3, 4), (4,)], {}),
        ("dot", [(3, 4), (3, 4)], {}),
        ("addmm", [(5,), (3, 4), (4, 5)], {"alpha": 2, "beta": 0.5}),
    ],
)
def test_products(name, shapes, attrs):
    assert_op_matches_paddle(name, *(sample(s, seed=i) for i, s in enumerate(shapes)), **attrs)


@pytest.mark.parametrize("equation", ["bij,bjk->bki", "bij,bjk->k"])
def test_einsum(equation):
    assert_op_matches_paddle("einsum", [X, sample((2, 4, 5))], equation=equation)


@generated
def test_running_extremes(draw):
    for name in ("cummax", "cummin"):
        x = draw.indices(draw.shape(), 0, 3, draw.choice(REAL))
        x = draw.with_nans(x) if x.dtype.kind == "f" else x
        check(name, x, axis=draw.axis(x.ndim or 1), dtype=draw.choice(["int32", "int64"]))


@generated
def test_logcumsumexp(draw):
    x = draw.tensor(draw.shape(), FLOAT)
    flags = {name: draw.flag() for name in ("flatten", "exclusive", "reverse")}
    check("logcumsumexp", x, axis=-1 if flags["flatten"] else draw.axis(x.ndim or 1), **flags)


@generated
def test_dist(draw):
    x = draw.tensor(draw.shape(), FLOAT)
    y = draw.tensor([draw.choice([1, size]) for size in x.shape[draw.flag() :]], x.dtype)
    check("dist", x, y, p=draw.choice([0, 1, 2, 2.5, -1, np.inf, -np.inf]))


@pytest.mark.parametrize(("name", "expected"), [("mean", 0.35), ("sum", 0.35 * 40_000)])
def test_a_long_column_adds_up_without_drift(name, expected):
    program = rewrite.parse(f'%x = data(name="x") : f32[-1,2] %y = {name}(%x, axis=[0]) fetch(%y)')
    (got,) = rewrite.evaluate(program, {"x": np.full((40_000, 2), 0.35, "float32")})
    np.testing.assert_allclose(got, expected, rtol=2e-7)


def test_the_norm_of_a_large_even_image_is_zero():
    text = '%x = data(name="x") : f32[1,2,96,96] %y = group_norm(%x, groups=1) fetch(%y)'
    (got,) = rewrite.evaluate(rewrite.parse(text), {"x": np.full((1, 2, 96, 96), 0.7, "float32")})
    assert not got.any()
