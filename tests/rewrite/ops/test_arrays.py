"""The kernels' refusals. tests/rewrite/builder/test_arrays.py holds their results to Paddle's."""

import numpy as np
import pytest

from rewrite.errors import EvaluationError
from rewrite.ops import find_definition

ONE, TWO = np.ones(1), np.ones(2)


@pytest.mark.parametrize(
    ("name", "operands", "message"),
    [
        ("array_read", ([ONE], np.array(1)), "index 1 is out of range"),
        ("array_read", ([ONE], np.array(-1)), "index -1 is out of range"),
        ("array_read", ([None, ONE], np.array(0)), "never written"),
        ("array_write_", ([], ONE, np.array(-1)), "cannot write at index -1"),
        ("array_write_", ([], ONE, np.array(2**60)), "cannot write at index"),
        ("array_pop", ([],), "out of range"),
        ("slice_array", ([ONE], np.array([1]), np.array([2])), "is empty"),
        ("array_to_tensor", ([],), "empty array"),
        ("array_to_tensor", ([ONE, TWO],), r"one shape, but have \[1\] and \[2\]"),
        ("tuple_pop", ([],), "stack is empty"),
        ("select_input", (np.array(-1), ONE, TWO), "the mask is -1"),
    ],
)
def test_refusals(name, operands, message):
    with pytest.raises(EvaluationError, match=message):
        find_definition(name).run(operands, {})


def test_a_write_copies_and_may_leave_a_gap():
    array, x = [], np.ones(2)
    find_definition("array_write_").run((array, x, np.array(1)), {})
    x[:] = 5
    assert array[0] is None
    assert array[1].tolist() == [1, 1]
