"""Checking a built program against known results, in the evaluator and in Paddle."""

import importlib.util

import numpy as np

import rewrite
from rewrite.analysis.types import check_types
from rewrite.ir import TensorType, compatible
from tests.support.oracle import assert_close, run_in_paddle

X = np.arange(6, dtype=np.float32).reshape(2, 3) - 2


def assert_gives(program, feeds, *expected):
    """The types hold, and both the evaluator and Paddle, where it is installed, give `expected`."""
    expected = [np.asarray(array) for array in expected]
    assert [problem.message for problem in check_types(program)] == []
    for output, array in zip(program.outputs, expected, strict=True):
        assert compatible(output.type, TensorType(array.dtype.name, array.shape)), output.type
    assert_close(rewrite.evaluate(program, feeds), expected)
    if importlib.util.find_spec("paddle") is not None:
        assert_close(run_in_paddle(program, feeds), expected)


def counter(b, value=0):
    return b.full(shape=[1], value=value, dtype="int64")


def ops_named(program, name):
    return [op for op in program.walk() if op.short_name == name]
