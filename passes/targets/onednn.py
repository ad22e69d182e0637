"""What the predictor of Paddle 3.3 gets wrong with oneDNN on, as it is by default."""

from passes.targets import scalars
from rewrite import Builder, Op, Value, const, op, var
from rewrite.ir import COMBINE
from rewrite.patterns import fault

FLOATS = ("float32", "float16", "bfloat16")  # oneDNN takes no float64

_CONVOLUTIONS = {"conv2d", "depthwise_conv2d", "conv2d_transpose", "conv3d"}
# What the predictor takes into a convolution, or removes, before it fuses the activation.
_ABSORBED = {"add", "batch_norm", "affine_channel", "scale", "cast", "dropout", "concat"}
_HARMLESS_THRESHOLD = 12  # above it, softplus is linear to within float32's rounding


def _follows_convolution(x: Value) -> bool:
    pending, seen = [x], set()
    while pending:
        if (source := pending.pop().op) is None or source in seen:
            continue
        name = source.short_name.removesuffix("_")
        if name in _CONVOLUTIONS:
            return True
        if name in _ABSORBED or source.name == COMBINE:
            seen.add(source)
            pending += filter(None, source.operands)
    return False


@fault(
    "onednn-leaky-relu",
    op(
        ("leaky_relu", "leaky_relu_"),
        var("x", dtype=FLOATS, test=_follows_convolution),
        negative_slope=const("slope"),
    ),
    "with oneDNN on, its default, paddle.inference 3.3 crashes on a leaky_relu after a conv",
    reach=6,
    example="""
        %x = data(name="x") : f32[1,3,4,4]
        %w = parameter(name="w") : f32[2,3,1,1]
        %features = conv2d(%x, %w)
        %y = leaky_relu(%features, negative_slope=0.1)
        fetch(%y)
    """,
)
def leaky_relu_as_prelu(b: Builder, root: Op, x: Value, slope: float) -> Value:
    """A prelu with one slope is the same, and the predictor does not fuse it into a convolution."""
    alpha = b.parameter([slope], x.dtype, name="slope", stop_gradient=True)
    return b.prelu(x, alpha, mode="all")


@fault(
    "onednn-softplus",
    op(
        "softplus",
        var("x", dtype=FLOATS),
        beta=const("beta"),
        threshold=const("threshold", test=lambda threshold: threshold < _HARMLESS_THRESHOLD),
    ),
    "with oneDNN on, its default, paddle.inference ignores the threshold of a softplus",
    example="""
        %x = data(name="x") : f32[3,4]
        %y = softplus(%x, beta=2.0, threshold=0.5)
        fetch(%y)
    """,
)
def spell_out_threshold(b: Builder, root: Op, x: Value, beta: float, threshold: float) -> Value:
    """oneDNN ignores the threshold above which a softplus is its input, so a `where` applies it."""
    return b.where(b.greater_than(b.scale(x, beta), threshold), x, b.softplus(x, beta=beta))


@fault(
    "onednn-pad",
    op("pad", var("x", dtype=FLOATS)),
    "with oneDNN on, its default, paddle.inference 3.3 crashes on a pad",
    example="""
        %x = data(name="x") : f32[3,4]
        %y = pad(%x, paddings=[0,1,2,0], pad_value=0.5)
        fetch(%y)
    """,
)
def pad_in_float64(b: Builder, root: Op, x: Value) -> Value:
    """oneDNN takes no float64, and there and back is exact."""
    return b.cast(b.rebuild(root, x=b.cast(x, dtype="float64")), dtype=x.dtype)


KERNELS = (spell_out_threshold, pad_in_float64)
FUSIONS = (leaky_relu_as_prelu, scalars.in_onednn)
