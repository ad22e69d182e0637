"""Paddle as the oracle. It is imported on first use, and tests skip where it has no wheel."""

import importlib.util
import tempfile
from pathlib import Path

import numpy as np
import pytest

import rewrite
from rewrite.ir import TensorType, compatible
from rewrite.ops import find_definition
from tests.support import strict_cupy

needs_paddle = pytest.mark.skipif(
    importlib.util.find_spec("paddle") is None, reason="Paddle has no wheel for this platform"
)


def run_in_paddle(program, feeds):
    """Save the program, and return what Paddle's Executor makes of the file."""
    import paddle

    paddle.enable_static()
    with tempfile.TemporaryDirectory() as folder, paddle.static.scope_guard(paddle.static.Scope()):
        rewrite.save(program, Path(folder) / "inference.json")
        executor = paddle.static.Executor(paddle.CPUPlace())
        loaded, _, fetches = paddle.static.load_inference_model(f"{folder}/inference", executor)
        copies = {name: np.array(array, order="C") for name, array in feeds.items()}
        outputs = executor.run(loaded, copies, fetches, return_numpy=False)  # some carry a LoD
        return [np.array(output) for output in outputs]


def assert_close(got, expected, tolerance=1e-4):
    """Equal dtypes and shapes; floats within `tolerance` of each output's scale, the rest equal."""
    assert len(got) == len(expected)
    for a, b in zip(got, expected, strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        if b.dtype.kind in "fc":
            scale = np.abs(b[np.isfinite(b)]).max(initial=0) or 1
            np.testing.assert_allclose(a, b, rtol=0, atol=tolerance * scale)
        else:
            np.testing.assert_array_equal(a, b)


def assert_op_matches_paddle(name, *operands, version=4, results=None, tolerance=1e-5, **attrs):
    """Check one op's kernel, type rule and encoding against Paddle.

    An array is fed, a list of arrays is a list operand, and the builder encodes anything else.
    `results` picks the results to compare; by default all but the auxiliary ones.
    """
    definition = find_definition(name)
    program, op, feeds = _one_op_program(name, operands, attrs, version, dynamic=False)
    got = definition.run([_run_time_value(value, feeds) for value in op.operands], op.attrs)
    if results is None:
        results = [0] if definition.auxiliary_results else range(len(op.results))
    b = rewrite.Builder(program)
    for i in results:
        is_list = isinstance(got[i], list)
        for value in (
            b.create("builtin.split", [op.results[i]]).results if is_list else [op.results[i]]
        ):
            b.output(value)
    expected = run_in_paddle(program, feeds)
    assert_close(_flat(got[i] for i in results), expected, tolerance)
    if definition.device:
        with strict_cupy.installed():
            assert_close(rewrite.evaluate(program, feeds, device="cuda"), expected, tolerance)

    _, loose, _ = _one_op_program(name, operands, attrs, version, dynamic=True)
    for inferred in (op, loose):
        types = (inferred.results[i].type for i in results)
        for type, array in zip(
            _flat(getattr(t, "members", t) for t in types), expected, strict=True
        ):
            assert compatible(type, TensorType(array.dtype.name, array.shape)), (type, array.shape)


def as_inputs(operands, make_input):
    """The operands with `make_input(name, array)` in place of each array, and the feeds."""
    feeds = {}

    def fed(operand):
        if isinstance(operand, list) and any(isinstance(item, np.ndarray) for item in operand):
            return [fed(item) for item in operand]
        if not isinstance(operand, np.ndarray):
            return operand
        feeds[feed := f"x{len(feeds)}"] = operand
        return make_input(feed, operand)

    return [fed(operand) for operand in operands], feeds


def _one_op_program(name, operands, attrs, version, dynamic):
    b = rewrite.Builder(rewrite.Program(version))
    inputs, feeds = as_inputs(
        operands, lambda feed, x: b.input(feed, [-1] * x.ndim if dynamic else x.shape, x.dtype)
    )
    return b.program, b.emit(name, *inputs, **attrs), feeds


def _run_time_value(value, feeds):
    if value is None:
        return None
    op = value.op
    if op.name == "pd_op.data":
        array = feeds[op.attrs["name"]].copy()
        array.flags.writeable = False  # no kernel may change an operand
        return array
    if op.weight is not None:
        return op.weight.array()
    operands = [_run_time_value(operand, feeds) for operand in op.operands]
    return find_definition(op.name).run(operands, op.attrs)[value.index]


def _flat(items):
    return [leaf for item in items for leaf in (item if isinstance(item, list | tuple) else [item])]
