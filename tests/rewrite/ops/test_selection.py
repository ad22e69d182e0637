import numpy as np
import pytest

from tests.support.op_cases import REAL, check, generated, kernel


@generated
def test_where(draw):
    x = draw.tensor(draw.shape())
    condition, y = draw.tensor(x.shape, "bool"), draw.tensor(x.shape, x.dtype)
    check("where" + "_" * draw.flag(), condition, x, y)


def test_where_does_not_broadcast():
    with pytest.raises(ValueError, match="must be equal"):
        kernel("where")(np.array([True]), np.zeros(2), np.zeros(2))


@generated
def test_masked_fill(draw):
    x = draw.tensor(draw.shape())
    mask = draw.tensor([draw.choice([1, size]) for size in x.shape[draw.flag() :]], "bool")
    value = draw.tensor(draw.choice([(), x.shape]), x.dtype)
    check("masked_fill" + "_" * draw.flag(), x, mask, value)


@generated
def test_masked_select(draw):
    x = draw.tensor(draw.shape())
    check("masked_select", x, draw.tensor(x.shape[draw.flag() :], "bool"), exact=False)


@generated
def test_nonzero(draw):
    check("nonzero", draw.tensor(draw.shape(1), ("bool", "int32", "float32")), exact=False)


@generated
def test_unique(draw):
    x = draw.indices(draw.shape(1, 3, empty=False), 0, 3, draw.choice(REAL))
    wanted = {"return_index": True, "return_inverse": True, "return_counts": True}
    axis, dtype = draw.choice([[], [draw.randrange(-1, x.ndim)]]), draw.choice(["int32", "int64"])
    check("unique", x, **wanted, axis=axis, dtype=dtype, exact=False)
    check("unique", x.ravel(), **wanted, is_sorted=False, exact=False)


@generated
def test_unique_consecutive(draw):
    x = draw.indices(draw.shape(0, 3, empty=False), 0, 2, draw.choice(REAL))
    axis = [draw.axis(x.ndim)] if x.ndim and draw.flag() else []
    check("unique_consecutive", x, axis=axis, results=[0], exact=False)
    attrs = {"return_inverse": True, "return_counts": True, "axis": axis}
    check("unique_consecutive", x, **attrs, dtype=draw.choice(["int32", "int64"]), exact=False)
