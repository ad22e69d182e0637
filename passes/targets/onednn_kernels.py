"""Single ops that the predictor of Paddle 3.3 gets wrong with oneDNN on, as it is by default."""

from collections.abc import Sequence

import numpy as np

from passes.targets.onednn_layouts import CONVOLUTIONS, FLOATS
from rewrite import Builder, Op, Value, const, one_of, op, var
from rewrite.analysis import known_ints
from rewrite.analysis.traversal import reachable, values_read
from rewrite.ir import INPUTS
from rewrite.ops import Ints, find_definition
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


def _widened(b: Builder, root: Op, x: Value, **others: Value) -> Value:
    first = find_definition(root.name).operands[0].name
    return b.cast(b.rebuild(root, **{first: b.cast(x, dtype="float64")}, **others), dtype=x.dtype)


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
    return _widened(b, root, x)


def _has_unusual_bounds(cut: Op) -> bool:
    """oneDNN clips only an end that is too large, and always leaves an axis."""
    x, axes = cut.operand(0), cut.attrs["axes"]
    if not cut.result.rank or min(axes, default=0) < 0:
        return True
    starts, ends = (
        known_ints(bounds) or [None] * len(axes) for bounds in cut.operands[1:] if bounds
    )
    for axis, start, end in zip(axes, starts, ends, strict=True):
        size = x.shape[axis]
        if (start, end) == (-1, 0) or 0 < size < max(abs(start or 0), -(end or 0)):
            return True
    return False


def _has_unusual_windows(pool: Op) -> bool:
    """oneDNN averages in any adaptive pool, and counts all of an overhang as padding."""
    attrs, is_average = pool.attrs, pool.attrs["pooling_type"] == "avg"
    if attrs["adaptive"]:
        return not is_average or any(attrs["paddings"])
    may_overhang = attrs["ceil_mode"] or attrs["padding_algorithm"] == "SAME"
    return is_average and may_overhang and not (attrs["exclusive"] or attrs["global_pooling"])


_X = var("x", dtype=FLOATS)
_IMAGE = '%x = data(name="x") : f32[2,2,5,4] {} fetch(%y)'


@fault(
    "onednn-unusual-settings",
    one_of(
        op("slice", _X).when(_has_unusual_bounds),
        op("pool2d", _X).when(_has_unusual_windows),
        op("pad3d", _X, const(test=lambda sides: min(sides) < 0), mode="constant"),
        op(("flatten", "squeeze"), _X.where(rank=0)),
        op("mish", _X, **{"lambda": const(test=lambda limit: limit < _HARMLESS_THRESHOLD)}),
    ),
    "with oneDNN on, its default, paddle.inference fails or is wrong on an op with these settings",
    example=[
        _IMAGE.format(ops)
        for ops in (
            "%y = slice(%x, [-9], [2], axes=[2])",
            "%y = slice(%x, [1], [-9], axes=[2]) %z = sum(%y, axis=[2]) fetch(%z)",
            "%y = slice(%x, [-1], [0], axes=[2], decrease_axis=[2], infer_flags=[-1])",
            "%y = slice(%x, [1], [3], axes=[-1])",
            "%v = sum(%x, axis=[1,2,3]) %y = slice(%v, [0], [1], axes=[0], decrease_axis=[0])",
            "%y = pool2d(%x, [1,2], adaptive=true)",
            '%y = pool2d(%x, [1,2], adaptive=true, paddings=[1,1], pooling_type="avg")',
            "%y = pool2d(%x, [2,2], strides=[2,2], ceil_mode=true, exclusive=false,"
            ' pooling_type="avg")',
            '%y = pool2d(%x, [2,2], padding_algorithm="SAME", exclusive=false, pooling_type="avg")',
            "%v = unsqueeze(%x, axis=[2]) %y = pad3d(%v, paddings=[1,-1,0,0,0,0])",
            "%s = sum(%x, axis=[]) %y = flatten(%s, start_axis=0, stop_axis=0)",
            "%y = mish(%x, lambda=0.5)",
        )
    ],
)
def in_float64(b: Builder, root: Op, x: Value) -> Value:
    """oneDNN takes no float64, so Paddle's plain kernel runs."""
    return _widened(b, root, x)


def _varies_between_runs(weight: Value) -> bool:
    sources = reachable([weight], lambda each: values_read(each.op) if each.op else ())
    return any(x.op is None or (x.op.name in INPUTS and not x.persistable) for x in sources)


@fault(
    "onednn-computed-filter",
    op(CONVOLUTIONS, _X, var("w", test=_varies_between_runs)),
    "with oneDNN on, a convolution keeps its first filter, though an input gives it another",
    example=_IMAGE.format("%taps = mean(%x, axis=[2,3], keepdim=true) %y = conv2d(%x, %taps)"),
)
def convolve_in_float64(b: Builder, root: Op, x: Value, w: Value) -> Value:
    """oneDNN takes no float64, so Paddle's plain kernel runs."""
    return _widened(b, root, x, filter=b.cast(w, dtype="float64"))


@fault(
    "onednn-split-rest",
    op("split", _X, const("sections", test=lambda sizes: -1 in sizes[:-1]), const("axis")),
    "with oneDNN on, a split takes the pieces after a section of -1 from the wrong place",
    example=_IMAGE.format("%parts = split(%x, [1,-1,1], 2) %a, %b, %y = builtin.split(%parts)"),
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
    return b.reshape(
        y, b.shape64(x) if x.shape.count(-1) > 1 or -1 in sizes else [max(n, 0) for n in x.shape]
    )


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
COSTLY = (spell_out_threshold, pad_in_float64, in_float64, convolve_in_float64)
FAULTS = (
    normalize_last_axis,
    transpose_before_matmul,
    spell_out_rest,
    name_four_axes,
    give_norm_weights,
)
