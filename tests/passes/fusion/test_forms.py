import pytest

from passes.fusion import fast_forms, plain_forms
from tests.passes.fusion.support import batch_norm, fed, rewrites, stays, stored


def biased(shape, bias, op="conv2d", attrs="groups=1", dtype="f32"):
    return (
        *(fed("x", shape, dtype), stored("w", [4, 4, 3, 3], dtype=dtype)),
        stored("b", bias, dtype=dtype),
        f"%c = {op}(%x, %w, {attrs}); %y = add(%c, %b)",
    )


@pytest.mark.parametrize("op", ["conv2d", "conv2d_transpose"])
@pytest.mark.parametrize("bias", [[4, 1, 1], [1, 4, 1, 1]])
def test_a_bias_becomes_a_batch_norm(op, bias):
    after = rewrites(fast_forms, *biased([-1, 4, 6, -1], bias, op), into=f"{op} batch_norm_")
    assert after.outputs[0].shape[0] == -1


def test_a_convolution_with_another_reader_gets_its_batch_norm_too():
    lines = biased([2, 4, 6, 6], [4, 1, 1])
    rewrites(fast_forms, *lines, "fetch(%y, %c)", into="conv2d batch_norm_")


@pytest.mark.parametrize(
    "lines",
    [
        biased([1, 4, 6, 6], [1, 4, 1, 1]),
        biased([2, 4, 3, 3], [1, 4, 1, 1]),
        biased([2, 4, 6, 6], [1, 1, 4, 1]),
        biased([2, 6, 6, 4], [1, 1, 1, 4], attrs='data_format="NHWC"'),
        biased([2, 4, 6, 6], [1, 4, 1, 1], dtype="f16"),
    ],
    ids=["one image", "one pixel", "by row", "channels last", "float16"],
)
def test_other_biases_stay(lines):
    stays(fast_forms, *lines)


@pytest.mark.parametrize("step", ["multiply(%k, %x)", "add(%x, %k)", "subtract(%k, %x)"])
@pytest.mark.parametrize("shape", [[], [1, 1]])
def test_a_single_number_becomes_a_scale(step, shape):
    rewrites(fast_forms, fed("x", [-1, 3]), stored("k", shape), f"%y = {step}", into="scale")


@pytest.mark.parametrize(
    ("x", "k", "step"),
    [
        (fed("x", [2, 3]), stored("k", [1]), "divide(%x, %k)"),
        (fed("x", [2, 3]), stored("k", [1, 1, 1]), "multiply(%x, %k)"),
        (fed("x", [1]), stored("k", [1]), "multiply(%x, %k)"),
        (fed("x", [2, 3], "i64"), stored("k", [1], 3, "i64"), "multiply(%x, %k)"),
        (fed("x", [2, 3], "f64"), stored("k", [1], 0.1, "f64"), "add(%x, %k)"),
        (fed("x", [2, 3]), stored("k", [1], "inf"), "multiply(%x, %k)"),
    ],
    ids=["divide", "adds an axis", "one element", "integers", "float64", "infinite"],
)
def test_a_single_number_that_stays(x, k, step):
    stays(fast_forms, x, k, f"%y = {step}")


@pytest.mark.parametrize("step", ["subtract(%x, %k)", "divide(%k, %x)"])
@pytest.mark.parametrize(
    ("given", "aligned"),
    [([1, 3, 1, 1], (3, 1, 1)), ([1, 1, 4, 5], (4, 5)), ([3, 1, 5], (3, 4, 5))],
)
def test_a_constant_is_aligned_for_the_quick_loop(step, given, aligned):
    lines = fed("x", [-1, 3, 4, 5]), stored("k", given), f"%y = {step}"
    after = rewrites(fast_forms, *lines, into=step.partition("(")[0])
    assert aligned in [value.shape for value in after.outputs[0].op.operands]


@pytest.mark.parametrize(
    ("shape", "given", "because"),
    [
        ([2, 3, -1, 5], [3, 1, 5], "dynamic"),
        ([2, 1, 4], [1, 3, 1], "broadcast too"),
        ([2, 3], [1, 1, 3], "does not broadcast"),
        ([2, 3, 4], [3, 1], "already"),
        ([1, 3, 4], [1, 3, 1], "already"),
        ([2, 1 << 19, 2], [2, 1, 2], "too large"),
    ],
)
def test_a_constant_that_is_not_aligned(shape, given, because):
    stays(fast_forms, fed("x", shape), stored("k", given), "%y = add(%x, %k)", because=because)


GATED = "%m = multiply(%gate, %x); %y = add(%m, %x)"


def test_a_residual_gate_multiplies_once():
    lines = fed("x", [2, 3, -1, -1]), fed("gate", [2, 3, 1, 1]), GATED
    rewrites(fast_forms, *lines, into="scale multiply")


@pytest.mark.parametrize(
    ("gate", "dtype", "outputs"),
    [([2, 3], "f32", "%y"), ([2, 1], "i64", "%y"), ([2, 1], "f32", "%y, %m")],
)
def test_a_gate_that_stays(gate, dtype, outputs):
    stays(fast_forms, fed("x", [2, 3], dtype), fed("gate", gate, dtype), GATED, f"fetch({outputs})")


@pytest.mark.parametrize("shape", [[3], [-1, 3], [2, 3, 3]])
def test_a_weight_is_stored_as_it_is_read(shape):
    lines = fed("x", shape), stored("w", [4, 3]), "%y = matmul(%x, %w, transpose_y=true)"
    assert not rewrites(fast_forms, *lines, into="matmul").outputs[0].op.attrs["transpose_y"]


@pytest.mark.parametrize(
    ("w", "outputs"),
    [
        (fed("w", [4, 1024]), "%y"),
        (stored("w", [1025, 1024], 0.5), "%y"),
        (stored("w", [1024, 1024], 0.5), "%y, %w"),
    ],
    ids=["fed", "large", "tied"],
)
def test_a_weight_that_stays_transposed(w, outputs):
    lines = f"%y = matmul(%x, %w, transpose_y=true); fetch({outputs})"
    stays(fast_forms, fed("x", [2, 1024]), w, lines)


def shuffled(grouped="-1,2,3,4,5", perm="0,2,1,3,4", back="-1,6,4,5"):
    return (
        f"%g = reshape(%x, shape=[{grouped}]); %t = transpose(%g, perm=[{perm}]); "
        f"%y = reshape(%t, shape=[{back}])"
    )


@pytest.mark.parametrize("grouped", ["-1,2,3,4,5", "0,3,2,4,5"])
def test_a_channel_shuffle_becomes_its_op(grouped):
    rewrites(fast_forms, fed("x", [-1, 6, 4, 5]), shuffled(grouped), into="channel_shuffle")


def test_a_shuffle_keeps_its_steps_for_their_other_readers():
    lines = fed("x", [2, 6, 4, 5]), shuffled(), "fetch(%y, %g)"
    rewrites(fast_forms, *lines, into="reshape channel_shuffle")


@pytest.mark.parametrize(
    ("x", "lines"),
    [
        (fed("x", [2, 6, 4, 5]), shuffled(perm="0,2,1,4,3")),
        (fed("x", [2, 6, 4, 5]), shuffled("-1,4,3,2,5")),
        (fed("x", [2, 6, 4, 5]), shuffled("1,4,3,4,5")),
        (fed("x", [2, 6, 4, 5]), shuffled(back="-1,6,5,4")),
        (fed("x", [2, 6, -1, 5]), shuffled("0,2,3,-1,5", back="0,6,-1,5")),
        (fed("x", [2, 6, 4, 5], "i32"), shuffled()),
    ],
)
def test_what_is_no_channel_shuffle_stays(x, lines):
    stays(fast_forms, x, lines)


@pytest.mark.parametrize(("shape", "layout"), [([2, 3, 4, 5], "NCHW"), ([2, 4, 5, 3], "NHWC")])
def test_a_batch_norm_that_only_shifts_is_an_add(shape, layout):
    weights = stored("ones", [3], 1.0), stored("b", [3])
    norm = f'%y = batch_norm(%x, %ones, %ones, _, %b, epsilon=0.0, data_format="{layout}")'
    rewrites(plain_forms, fed("x", shape), *weights, norm, into="add")


def test_a_batch_norm_that_scales_is_no_add():
    stays(plain_forms, fed("x", [2, 3, 4]), batch_norm("y", "x", 3), because="more than shift")
