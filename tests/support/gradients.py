"""Checking gradients against finite differences, and against Paddle's run of the saved file."""

import importlib.util
import tempfile
import warnings

import numpy as np

import passes
import rewrite
from passes.gradients import UnusedValueWarning
from rewrite.analysis import check_types, settle_types
from rewrite.analysis.views import find_hazards
from rewrite.ir import ArrayWeight, TensorType, VectorType
from tests.support.oracle import assert_close

HAS_PADDLE = importlib.util.find_spec("paddle") is not None


def is_real(value):
    return isinstance(value.type, TensorType) and value.dtype in ("float32", "float64")


def weighed_sum(b, values):
    """A loss that weighs each element of each value differently."""
    total = b.full(shape=[], value=0, dtype="float64")
    for i, value in enumerate(values):
        flat = b.cast(b.reshape(value, [-1]), dtype="float64")
        places = b.cumsum(b.full_like(flat, 1 + i, dtype="float64"), 0)
        total = total + b.sum(flat * b.sin(places))
    return total


def with_loss(program):
    """A copy whose first output is a loss on all its float outputs."""
    program = program.clone()
    settle_types(program)
    outputs = program.outputs
    for fetch in program.fetches:
        program.erase(fetch)
    b = rewrite.Builder(program)
    for output in (weighed_sum(b, filter(is_real, outputs)), *outputs):
        b.output(output)
    return program


def in_float64(program):
    """The same program and weights, with float64 wherever it has float32."""
    program = program.clone()

    def widened(type):
        if hasattr(type, "members"):
            return VectorType(tuple(map(widened, type.members)))
        return type.with_dtype("float64") if getattr(type, "dtype", None) == "float32" else type

    for op in program.walk():
        if op.attrs.get("dtype") == "float32":
            program.set_attrs(op, {**op.attrs, "dtype": "float64"})
        if op.weight is not None and op.weight.dtype == "float32":
            op.weight = ArrayWeight(op.weight.array().astype(np.float64))
        for value in (*op.results, *(a for block in op.blocks for a in block.arguments)):
            program.set_type(value, widened(value.type))
    return program


def feeds_in_float64(feeds):
    return {k: v.astype(np.float64) if v.dtype == np.float32 else v for k, v in feeds.items()}


def differentiated(program, names):
    """A copy that also gives the gradients of its first output by these inputs."""
    copy = program.clone()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UnusedValueWarning)
        passes.append_backward(copy, copy.outputs[0], [copy.inputs[name] for name in names])
    assert [problem.message for problem in check_types(copy) if problem.is_error] == []
    assert not find_hazards(copy) or find_hazards(program)
    return copy


def assert_slopes(program, feeds, gradients, step=1e-6, tolerance=1e-6):
    """Each gradient, by name, gives the slope of the summed first output in random directions."""
    run, rng = rewrite.Evaluator(program), np.random.default_rng(0)
    for name, gradient in gradients.items():
        x = feeds[name]
        assert (gradient.dtype, gradient.shape) == (x.dtype, x.shape), name
        for _ in range(2):
            direction = rng.standard_normal(x.shape)
            ahead, behind = (
                run(feeds | {name: np.asarray(x + h * direction)})[0] for h in (step, -step)
            )
            slope = (ahead - behind).sum() / (2 * step)
            scale = 1 + np.abs(gradient * direction).sum() + 1e-3 * np.abs(ahead).sum()
            assert abs((gradient * direction).sum() - slope) <= tolerance * scale, (name, slope)


def assert_gradients(program, *feed_sets, in_paddle=HAS_PADDLE, rounding=0):
    """Check the gradients by all float64 inputs, and return the program that computes them.

    The other outputs must stay exactly as they were, or within `rounding`.
    """
    names = [name for name, value in program.inputs.items() if value.dtype == "float64"]
    result, count = differentiated(program, names), len(program.outputs)
    for feeds in feed_sets:
        outputs = rewrite.evaluate(result, feeds)
        assert_close(outputs[:count], rewrite.evaluate(program, feeds), rounding)
        assert_slopes(program, feeds, dict(zip(names, outputs[count:], strict=True)))
    if in_paddle:
        assert_paddle_agrees(result, feed_sets)
    return result


def assert_ordinary(program, *feed_sets, in_paddle=HAS_PADDLE):
    """The program prints and optimizes, and the optimized one gives the same, in Paddle too."""
    assert rewrite.parse(rewrite.format_program(program)).op_count == program.op_count
    optimized = program.clone()
    passes.optimize(optimized, inputs=feed_sets[0])
    for feeds in feed_sets:
        assert_alike(rewrite.evaluate(optimized, feeds), rewrite.evaluate(program, feeds))
    if in_paddle:
        assert_paddle_agrees(optimized, feed_sets)


def assert_paddle_agrees(program, feed_sets, tolerance=1e-6):
    """Paddle runs the saved file twice on each set in one scope, so that leftovers would show."""
    import paddle

    paddle.enable_static()
    with tempfile.TemporaryDirectory() as folder, paddle.static.scope_guard(paddle.static.Scope()):
        rewrite.save(program, f"{folder}/inference.json")
        executor = paddle.static.Executor(paddle.CPUPlace())
        loaded, _, fetches = paddle.static.load_inference_model(f"{folder}/inference", executor)
        run = rewrite.Evaluator(rewrite.load(folder))
        for feeds, expected in [(feeds, run(feeds)) for feeds in feed_sets] * 2:
            copies = {name: np.array(array, order="C") for name, array in feeds.items()}
            got = [np.array(output) for output in executor.run(loaded, copies, fetches)]
            assert_alike(got, expected, tolerance)


def assert_alike(got, expected, tolerance=1e-6):
    """Paddle holds some constants of its kernels in float32, so this is the accuracy of those."""
    assert [(a.dtype, a.shape) for a in got] == [(a.dtype, a.shape) for a in expected]
    for a, b in zip(got, expected, strict=True):
        scale = 1 + np.abs(b).max(initial=0)
        np.testing.assert_allclose(a, b, rtol=tolerance, atol=tolerance * scale)
