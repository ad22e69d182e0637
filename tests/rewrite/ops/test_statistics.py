import numpy as np
import pytest

from tests.support.op_cases import FLOAT, REAL, check, generated, kernel
from tests.support.oracle import needs_paddle


def distinct(draw, shape, dtypes=REAL):
    """No two elements are equal, so positions do not depend on how Paddle sorts."""
    size = int(np.prod(shape))
    return np.reshape(draw.sample(range(-size, size), size), shape).astype(draw.choice(dtypes))


@generated
def test_medians(draw):
    for name in ("median", "nanmedian"):
        x = distinct(draw, draw.shape(empty=False))
        if x.dtype.kind == "f":
            x = draw.with_nans(x)
        axis = [axis - x.ndim * draw.flag() for axis in draw.axes(x.ndim, 0)]
        attrs = {"keepdim": draw.flag(), "mode": draw.choice(["avg", "min"])}
        has_nan = name == "median" and np.isnan(x).any()
        check(name, x, axis=axis, **attrs, results=[0] if has_nan else [0, 1])


@generated
def test_mode(draw):
    x = draw.indices(draw.shape(empty=False), 0, 3, draw.choice(REAL))
    check("mode", x, axis=draw.axis(x.ndim or 1), keepdim=x.ndim > 0 and draw.flag())


@generated
def test_nansum(draw):
    x = draw.tensor(draw.shape(empty=False), (*REAL, "bool"))
    x = draw.with_nans(x) if x.dtype.kind == "f" else x
    dtype = draw.choice([{}, {"dtype": "float64"}, {"dtype": "int32"}])
    check("nansum", x, axis=draw.axes(x.ndim, 0), keepdim=draw.flag(), **dtype)


@generated
def test_spreads(draw):
    for name in ("var", "std"):
        x = draw.tensor([size + 2 for size in draw.shape(1, 3)], FLOAT)
        attrs = {"unbiased": draw.flag(), "correction": draw.choice([0, 1, 1, 2.5])}
        check(name, x, axis=draw.axes(x.ndim, 0), keepdim=draw.flag(), **attrs)


@generated
def test_bincount(draw):
    x = draw.indices(draw.shape(1, 1, empty=False), 0, 5)
    weights = draw.choice([None, draw.tensor(x.shape)])
    check("bincount", x, weights, draw.choice([0, 7]), exact=False)


@generated
def test_histogram(draw):
    x = draw.tensor(draw.shape(empty=False))
    low, high = draw.choice([(0, 0), (-3.5, 4.5), (-6, 6)])
    weight = draw.choice([None, abs(draw.tensor(x.shape, x.dtype))])
    check("histogram", x, weight, bins=draw.randint(1, 9), min=low, max=high, density=draw.flag())


@pytest.mark.parametrize("name", ["median", "nansum", "var", "bincount", "histogram"])
def test_what_paddle_makes_of_no_elements_is_not_guessed_at(name):
    with pytest.raises(NotImplementedError):
        kernel(name)(np.zeros(0, "int64"))


@needs_paddle
@pytest.mark.parametrize("mode", ["avg", "min"])
@pytest.mark.parametrize("corner", [1, np.nan])
def test_rows_without_a_number(mode, corner):
    check("nanmedian", np.array([[np.nan] * 3, [np.nan, np.nan, corner]]), axis=[1], mode=mode)
