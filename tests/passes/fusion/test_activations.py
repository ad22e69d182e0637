import pytest

from passes.fusion import fuse_activations
from tests.passes.fusion.support import fed, rewrites, stays, stored

X = fed("x", [-1, 3, 8])
SWISH = "%g = sigmoid(%x); %y = multiply(%x, %g)"
HARDSWISH = "%s = scale(%x, 1.0, bias=3.0); %g = relu6(%s); %m = multiply(%x, %g)"
SIXTH = "%g = hardsigmoid(%x, slope=0.1666667); %y = multiply(%g, %x)"
GELU = (
    "%s = scale(%x, 0.70710678); %e = erf(%s); %g = scale(%e, 1.0, bias=1.0); "
    "%h = scale(%x, 0.5); %y = multiply(%h, %g)"
)
GELU_BY_TANH = (
    "%c = pow(%x, y=3.0); %d = scale(%c, 0.044715); %p = add(%x, %d); %s = scale(%p, 0.79788456); "
    "%t = tanh(%s); %g = scale(%t, 0.5, bias=0.5); %y = multiply(%x, %g)"
)
FAST_GELU = (
    "%c = multiply(%x, %x); %d = scale(%c, 0.044715, bias=1.0); %p = scale(%x, 0.79788456); "
    "%s = multiply(%p, %d); %t = tanh(%s); %g = scale(%t, 0.5, bias=0.5); %y = multiply(%x, %g)"
)
MISH = "%s = softplus(%x); %g = tanh(%s); %y = multiply(%x, %g)"


@pytest.mark.parametrize(
    ("lines", "into"),
    [
        (SWISH, "swish"),
        (SWISH.replace("%x, %g", "%g, %x"), "swish"),
        ("%g = sigmoid(%x); %h = scale(%g, -2.0); %y = multiply(%x, %h)", "swish scale"),
        (HARDSWISH + "; fetch(%m)", "hardswish scale"),
        (HARDSWISH.replace("relu6(%s)", "clip(%s, 0.0, 6.0)") + "; fetch(%m)", "hardswish scale"),
        (SIXTH, "hardswish"),
        (GELU, "gelu"),
        (GELU.replace("scale(%x, 0.70710678)", "divide(%x, %root)"), "gelu"),
        (GELU_BY_TANH, "gelu"),
        (FAST_GELU, "gelu"),
        (MISH, "mish"),
    ],
)
def test_an_activation_becomes_its_op(lines, into):
    rewrites(fuse_activations, X, stored("root", [], 1.41421356), lines, into=into)


@pytest.mark.parametrize(
    ("lines", "old", "new"),
    [
        (SWISH, "%g = sigmoid(%x)", "%s = scale(%x, 1.702); %g = sigmoid(%s)"),
        (SWISH, "%g = sigmoid(%x)", "%s = sigmoid(%x); %g = scale(%s, 1.0, bias=1.0)"),
        (SWISH, "%g = sigmoid(%x)", "%s = tanh(%x); %g = sigmoid(%s)"),
        (SWISH, "%y = multiply(%x", "%s = scale(%x, 1.0, bias=1.0); %y = multiply(%s"),
        (SWISH, "%y =", "%r = relu_(%x); %y ="),
        (SWISH, "%y =", "%r = tanh_(%g); %y ="),
        (HARDSWISH + "; fetch(%m)", "bias=3.0", "bias=2.0"),
        (HARDSWISH + "; fetch(%m)", "scale(%x, 1.0, bias=3.0)", "add(%x, %threes)"),
        (SIXTH, "0.1666667", "0.2"),
        (SIXTH, "0.1666667", "0.1666667, offset=0.4"),
        (GELU, "0.70710678", "0.707"),
        (GELU, "bias=1.0", "bias=0.5"),
        (GELU_BY_TANH, "0.044715", "0.05"),
        (GELU_BY_TANH, "y=3.0", "y=2.0"),
        (GELU_BY_TANH, "y=3.0", "y=3.5"),
        (GELU_BY_TANH, "bias=0.5", "bias=1.0"),
        (GELU_BY_TANH, "add(%x, %d)", "subtract(%x, %d)"),
        (GELU_BY_TANH, "%d = scale", "%r = relu_(%c); %d = scale"),
        (MISH, "softplus(%x)", "softplus(%x, beta=2.0)"),
        (MISH, "softplus(%x)", "softplus(%x, threshold=1.0)"),
        (MISH, "%s = softplus(%x)", "%t = tanh(%x); %s = softplus(%t)"),
    ],
)
def test_a_near_miss_stays(lines, old, new):
    stays(fuse_activations, X, stored("threes", [5, 1, 1, 1], 3.0), lines.replace(old, new))


@pytest.mark.parametrize(("lines", "read"), [(SWISH, "%g"), (GELU, "%e"), (GELU, "%g")])
def test_a_gate_with_another_reader_stays(lines, read):
    stays(fuse_activations, X, lines, f"fetch(%y, {read})")


@pytest.mark.parametrize(("lines", "into"), [(GELU, "gelu scale"), (MISH, "mish softplus")])
def test_a_gate_s_argument_is_kept_for_its_other_reader(lines, into):
    rewrites(fuse_activations, X, lines, "fetch(%y, %s)", into=into)


@pytest.mark.parametrize("dtype", ["f16", "f64"])
def test_only_float32_activations_are_fused(dtype):
    stays(fuse_activations, fed("x", [2, 3], dtype), SWISH)


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_a_clip_to_six_is_relu6(dtype):
    lines = fed("x", [8, 3], dtype), "%s = scale(%x, 8.0); %y = clip(%s, 0.0, 6.0)"
    rewrites(fuse_activations, *lines, into="scale relu6")


@pytest.mark.parametrize(("dtype", "bounds"), [("i32", "0, 6"), ("f32", "0, 5"), ("f32", "-1, 6")])
def test_other_clips_stay(dtype, bounds):
    stays(fuse_activations, fed("x", [2, 3], dtype), f"%y = clip(%x, {bounds})")


NORM = (
    "%m = mean(%x, axis=[-1], keepdim=true); %c = subtract(%x, %m); %q = square(%c); "
    "%v = mean(%q, axis=[2], keepdim=true); %p = scale(%v, 1.0, bias=0.001); "
    "%d = sqrt(%p); %y = divide(%c, %d)"
)
EPSILONS = (
    stored("e", [1], 0.001),
    stored("deep", [1, 1, 1, 1], 0.001),
    stored("row", [3, 1], 0.001),
)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"square(%c)": "pow(%c, y=2.0)"},
        {"square(%c)": "multiply(%c, %c)"},
        {"%q = square(%c)": "%k = subtract(%x, %m); %q = square(%k)"},
        {"scale(%v, 1.0, bias=0.001)": "add(%e, %v)"},
        {"bias=0.001": "bias=0.001, bias_after_scale=false"},
        {"sqrt(%p); %y = divide(%c, %d)": "rsqrt(%p); %y = multiply(%d, %c)"},
        {"[-1]": "[1,2]", "[2]": "[-1,-2]"},
    ],
    ids=str,
)
def test_a_layer_norm_becomes_its_op(changes):
    lines = NORM
    for old, new in changes.items():
        lines = lines.replace(old, new)
    rewrites(fuse_activations, X, *EPSILONS, lines, into="layer_norm")


@pytest.mark.parametrize(("read", "kept"), [("%m", "mean"), ("%v", "mean subtract square mean")])
def test_the_statistics_are_kept_for_their_other_readers(read, kept):
    rewrites(fuse_activations, X, NORM, f"fetch(%y, {read})", into=f"layer_norm {kept}")


@pytest.mark.parametrize(
    ("old", "new", "because"),
    [
        ("[2]", "[1]", "last axes"),
        ("[-1]", "[1]", "last axes"),
        ("[-1]", "[]", "last axes"),
        ("bias=0.001", "bias=0.01", "epsilon"),
        ("bias=0.001", "bias=-0.001", "epsilon"),
        ("scale(%v, 1.0, bias=0.001)", "add(%v, %deep)", "epsilon"),
        ("scale(%v, 1.0, bias=0.001)", "add(%v, %row)", "epsilon"),
        ("scale(%v, 1.0", "scale(%v, 2.0", None),
        ("square(%c)", "pow(%c, y=4.0)", None),
        ("square(%c)", "square(%x)", None),
    ],
)
def test_what_is_no_layer_norm_stays(old, new, because):
    stays(fuse_activations, X, *EPSILONS, NORM.replace(old, new), because=because)


@pytest.mark.parametrize("x", [fed("x", [2, 3, -1]), fed("x", [2, 3, 8], "f64")])
def test_a_norm_of_a_free_size_or_another_dtype_stays(x):
    stays(fuse_activations, x, NORM, because="fixed size, in a float32")
