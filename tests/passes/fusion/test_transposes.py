import pytest

from passes.fusion import absorb_transposes
from tests.passes.fusion.support import fed, rewrites, stays, stored


@pytest.mark.parametrize("dtype", ["f32", "f64"])
@pytest.mark.parametrize("flags", ["transpose_x=false", "transpose_x=true, transpose_y=true"])
def test_transposes_become_flags(dtype, flags):
    rewrites(
        absorb_transposes,
        *(fed("a", [-1, 3, 4], dtype), fed("b", [2, 1, 4, 3], dtype)),
        "%s = transpose(%a, perm=[0,-1,-2]); %t = transpose(%b, perm=[0,1,3,2])",
        f"%y = matmul(%s, %t, {flags})",
        into="matmul",
    )


@pytest.mark.parametrize("operands", ["%t, %v", "%v, %t"])
def test_beside_a_vector_and_with_another_reader(operands):
    lines = f"%t = transpose(%m, perm=[1,0]); %y = matmul({operands}); fetch(%y, %t)"
    after = rewrites(
        absorb_transposes, fed("m", [3, 3]), fed("v", [3]), lines, into="transpose matmul"
    )
    assert after.inputs["m"] in after.outputs[0].op.operands


@pytest.mark.parametrize(
    "lines",
    [
        "%t = transpose(%x, perm=[1,0,2]); %y = matmul(%t, %x)",
        "%t = transpose(%x, perm=[2,1,0]); %y = matmul(%x, %t)",
        "%t = transpose(%x, perm=[0,2,1]); %r = relu_(%x); %y = matmul(%t, %r)",
        "%t = transpose(%x, perm=[0,2,1]); %y = matmul(%t, %w)",
    ],
    ids=["batch", "first and last", "written", "a batch times a matrix"],
)
def test_transposes_that_are_no_flags(lines):
    stays(absorb_transposes, fed("x", [3, 3, 3]), stored("w", [3, 4]), lines)


def test_a_product_of_integers_keeps_its_transpose():
    lines = "%t = transpose(%x, perm=[1,0]); %y = matmul(%t, %x)"
    stays(absorb_transposes, fed("x", [2, 3], "i64"), lines, because="other dtypes")


TURNED = (
    *(fed("x", [-1, 3, 3]), fed("z", [-1, 1, 3])),
    "%t = transpose(%x, perm=[1,2,0]); %u = transpose(%z, perm=[1,-1,0])",
)
BACK = "%y = transpose(%e, perm=[2,0,1])"


@pytest.mark.parametrize(
    ("lines", "into"),
    [
        ("%e = leaky_relu(%t, negative_slope=0.25)", "leaky_relu"),
        ("%e = clip(%t, -1.0, 2.0)", "clip"),
        ('%e = cast(%t, dtype="int32")', "cast"),
        ("%e = scale(%t, 2.0, bias=1.0, bias_after_scale=false)", "scale"),
        ("%r = relu(%t); %e = subtract(%u, %r)", "relu subtract"),
        *(
            (f"{stored('k', k)}; %e = divide(%t, %k)", "divide")
            for k in ([], [3, 1], [3, 1, 1], [3, 3, 1])
        ),
    ],
)
def test_transposes_cancel_through_elementwise_ops(lines, into):
    used = "%m = max(%u); fetch(%y, %m)"
    rewrites(absorb_transposes, *TURNED, lines, BACK, used, into=f"{into} transpose max")


@pytest.mark.parametrize(
    "lines",
    [
        "%e = softmax(%t); " + BACK,
        "%e = relu(%t); %y = transpose(%e, perm=[1,2,0])",
        "%e = add(%t, %other); " + BACK,
        "%v = tanh(%row); %e = add(%t, %v); " + BACK,
        "%e = relu(%t); " + BACK + "; fetch(%y, %e)",
        "%r = relu(%t); %e = tanh(%r); " + BACK + "; fetch(%y, %r)",
        "%r = relu(%t); %e = tanh(%r); %w = relu_(%x); " + BACK,
        "%r = relu(%t); %w = tanh_(%t); %e = tanh(%r); " + BACK,
    ],
    ids=["softmax", "other order", "plain", "low rank", "read", "read inside", "written", "inner"],
)
def test_transposes_that_do_not_cancel(lines):
    stays(absorb_transposes, *TURNED, fed("other", [3, 3, 1]), fed("row", [3, 1]), lines)
