import numpy as np
import pytest

from tests.support.oracle import assert_op_matches_paddle, needs_paddle

pytestmark = needs_paddle


@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
@pytest.mark.parametrize(
    ("dtype", "value"),
    [("float32", 0.1), ("float64", -np.inf), ("int32", -2.7), ("int64", 2**62 + 1), ("bool", 2)],
)
def test_full(shape, dtype, value):
    assert_op_matches_paddle("full", shape=shape, value=value, dtype=dtype, tolerance=0)


def test_full_int_array():
    assert_op_matches_paddle("full_int_array", value=[2**63 - 1, -1])


@pytest.mark.parametrize("dtype", ["bool", "int32", "int64", "float32", "float64"])
def test_assign_value(dtype):
    attrs = {"shape": (2, 2), "dtype": dtype, "values": (0, 1, 2, -3)}
    assert_op_matches_paddle("assign_value", **attrs)
    assert_op_matches_paddle("assign_value_", np.zeros((2, 2), dtype), **attrs)


def test_assign():
    assert_op_matches_paddle("assign", np.arange(6).reshape(2, 3))
    assert_op_matches_paddle("assign_out_", np.arange(6.0), np.zeros(2))
