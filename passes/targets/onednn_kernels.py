"""Single ops that the predictor of Paddle 3.3 gets wrong with oneDNN on, as it is by default."""

import math

import numpy as np

from passes.targets.onednn_layouts import FLOATS
from rewrite import Builder, Op, Value, const, op, var
from rewrite.patterns import fault

_HARMLESS_THRESHOLD = 12  # above it, softplus is linear to within float32's rounding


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


def _is_unusual_norm(y: Value) -> bool:
    norm = y.op
    assert norm is not None
    has_one_weight = (norm.operands[1] is None) != (norm.operands[2] is None)
    return has_one_weight or norm.attrs["begin_norm_axis"] % y.rank < y.rank - 1


@fault(
    "onednn-layer-norm",
    op("layer_norm", var("x", dtype=FLOATS)).where(_is_unusual_norm),
    "with oneDNN on, a layer_norm works only over the last axis, and with both weights or none",
    example=[
        f"""
        %x = data(name="x") : f32[2,2,2]
        %w = parameter(name="w", values=[1.0,2.0,3.0,4.0]) : f32[4]
        %v = parameter(name="v", values=[1.0,2.0]) : f32[2]
        %y = layer_norm(%x, {rest})
        fetch(%y)
        """
        for rest in ("%w, %w, begin_norm_axis=1", "%v, _, begin_norm_axis=2")
    ],
)
def normalize_last_axis(b: Builder, root: Op, x: Value) -> Value | None:
    """Several axes are flattened into one, and a weight that is absent is ones or zeros."""
    first = root.attrs["begin_norm_axis"] % x.rank
    sizes, (scale, bias) = x.shape[first:], root.operands[1:]
    if min(sizes) < 1:
        return b.decline("the normalized axes have no fixed size")
    if (scale is None) != (bias is None):
        scale = scale or b.constant(np.ones(math.prod(sizes)), root.operand(2).dtype)
        bias = bias or b.constant(np.zeros(math.prod(sizes)), root.operand(1).dtype)
    rows = b.flatten(x, start_axis=first, stop_axis=x.rank - 1) if len(sizes) > 1 else x
    y = b.layer_norm(rows, scale, bias, epsilon=root.attrs["epsilon"], begin_norm_axis=first)
    if len(sizes) == 1:
        return y
    # For an empty tensor a 0 is the size 0, so it can stand for only one dynamic size.
    return b.reshape(y, b.shape64(x) if x.shape.count(-1) > 1 else [max(n, 0) for n in x.shape])


def _may_have_one_column(y: Value) -> bool:
    return y.rank > 1 and y.shape[-1] in (1, -1) and y.shape[-2] != 1


@fault(
    "onednn-outer-product",
    op("matmul", y=var("y", dtype=FLOATS, test=_may_have_one_column), transpose_y=True),
    "with oneDNN on, a matmul with transpose_y is wrong when the sum has only one term",
    example="""
        %x = data(name="x") : f32[2,4,1]
        %z = data(name="z") : f32[2,3,1]
        %y = matmul(%x, %z, transpose_y=true)
        fetch(%y)
    """,
)
def transpose_before_matmul(b: Builder, root: Op, y: Value) -> Value:
    """The flag stands for a transpose of the last two axes."""
    turned = b.transpose(y, perm=[*range(y.rank - 2), y.rank - 1, y.rank - 2])
    result: Value = b.rebuild(root, y=turned, transpose_y=False)
    return result


# Without oneDNN these remedies cost time, so only the target for oneDNN applies them.
COSTLY = (spell_out_threshold, pad_in_float64)
FAULTS = (normalize_last_axis, transpose_before_matmul)
