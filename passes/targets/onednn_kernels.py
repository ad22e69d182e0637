"""Single ops that the predictor of Paddle 3.3 gets wrong with oneDNN on, as it is by default."""

from collections.abc import Sequence

import numpy as np

from passes.targets.onednn_layouts import FLOATS
from rewrite import Builder, Op, Value, const, op, var
from rewrite.ops import Ints
from rewrite.patterns import fault

_X = var("x", dtype=FLOATS)
_IMAGE = '%x = data(name="x") : f32[2,2,5,4] {} fetch(%y)'


@fault(
    "onednn-split-rest",
    op("split", _X, const("sections", test=lambda sizes: -1 in sizes[:-1]), const("axis")),
    "with oneDNN on, a split takes the pieces after a section of -1 from the wrong place",
    example=[
        f"""%x = data(name="x") : f32[2,{size}] %parts = split(%x, [1,-1,1], 1)
        %a, %b, %y = builtin.split(%parts) fetch(%y)"""
        for size in (5, -1)
    ],
)
def spell_out_rest(b: Builder, x: Value, sections: Ints, axis: int) -> Sequence[Value]:
    """The rest has a known size, or else the split runs in float64, which oneDNN does not take."""
    if x.shape[axis] < 0:
        parts = b.split(b.cast(x, dtype="float64"), sections, axis)
        return [b.cast(part, dtype=x.dtype) for part in parts]
    rest = x.shape[axis] - sum(sections) - 1
    return b.split(x, [rest if size == -1 else size for size in sections], axis)


@fault(
    "onednn-prelu-format",
    op("prelu", _X, mode="all", data_format=const(test=lambda name: name in ("NC", "NCL"))),
    "with oneDNN on, its default, paddle.inference fails on a prelu for fewer than four axes",
    example=_IMAGE.format(
        """%rows = sin(%x) %slope = parameter(name="slope", values=[0.3]) : f32[1]
        %y = prelu(%rows, %slope, data_format="NCL")"""
    ),
)
def name_four_axes(b: Builder, root: Op) -> Value:
    """With one slope, the layout makes no difference."""
    result: Value = b.rebuild(root, data_format="NCHW")
    return result


@fault(
    "onednn-batch-norm",
    op(("batch_norm", "batch_norm_"), _X).when(lambda norm: None in norm.operands[3:]),
    "with oneDNN on, its default, paddle.inference crashes on a batch norm that lacks a weight",
    example=_IMAGE.format(
        '%v = parameter(name="v", values=[0.3,2.0]) : f32[2] %y = batch_norm_(%x, %v, %v, %v, _)'
    ),
)
def give_norm_weights(b: Builder, root: Op) -> bool | None:
    """A weight that is absent is ones or zeros."""
    x, mean, variance, scale, bias = root.operands
    if mean is None or not mean.size:
        return b.decline("the number of channels is not known")
    scale = scale or b.parameter(np.ones(mean.size), mean.dtype, name="scale", stop_gradient=True)
    bias = bias or b.parameter(np.zeros(mean.size), mean.dtype, name="bias", stop_gradient=True)
    b.program.set_operands(root, [x, mean, variance, scale, bias])
    return True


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
        %x = data(name="x") : f32[{shape}]
        %w = parameter(name="w", values=[1.0,2.0,3.0,4.0]) : f32[4]
        %v = parameter(name="v", values=[1.0,2.0]) : f32[2]
        %y = layer_norm(%x, {rest})
        fetch(%y)
        """
        for shape, rest in (
            ("2,2,2", "%w, %w, begin_norm_axis=1"),
            ("2,2,2", "%v, _, begin_norm_axis=2"),
            ("2,2,-1", "_, _, begin_norm_axis=1"),
        )
    ],
)
def normalize_last_axis(b: Builder, root: Op, x: Value) -> Value | None:
    """Several axes are flattened into one, and a weight that is absent is ones or zeros."""
    first = root.attrs["begin_norm_axis"] % x.rank
    sizes, (scale, bias) = x.shape[first:], root.operands[1:]
    if (given := scale or bias) and not (scale and bias):
        if not given.size:
            return b.decline("its one weight has no fixed size")
        scale = scale or b.constant(np.ones(given.size), given.dtype)
        bias = bias or b.constant(np.zeros(given.size), given.dtype)
    rows = b.flatten(x, start_axis=first, stop_axis=x.rank - 1) if len(sizes) > 1 else x
    y = b.layer_norm(rows, scale, bias, epsilon=root.attrs["epsilon"], begin_norm_axis=first)
    if len(sizes) == 1:
        return y
    # For an empty tensor a 0 is the size 0, so it can stand for only one dynamic size.
    is_known = x.shape.count(-1) <= 1 and -1 not in sizes
    return b.reshape(y, [max(n, 0) for n in x.shape] if is_known else b.shape64(x))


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


FAULTS = (
    normalize_last_axis,
    transpose_before_matmul,
    spell_out_rest,
    name_four_axes,
    give_norm_weights,
)
