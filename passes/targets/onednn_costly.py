"""Single ops that oneDNN gets wrong, and whose remedies cost time.

So only the target for oneDNN applies them. Most go through float64, for which it has no kernels.
"""

from passes.targets.onednn_layouts import CONVOLUTIONS, FLOATS
from rewrite import Builder, Op, Value, const, one_of, op, var
from rewrite.analysis import known_ints
from rewrite.analysis.traversal import reachable, values_read
from rewrite.ir import INPUTS
from rewrite.ops import find_definition
from rewrite.patterns import fault

_HARMLESS_THRESHOLD = 12  # above it, softplus is linear to within float32's rounding
_X = var("x", dtype=FLOATS)
_IMAGE = '%x = data(name="x") : f32[2,2,5,4] {} fetch(%y)'


@fault(
    "onednn-softplus",
    op(
        "softplus",
        _X,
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
    op("pad", _X),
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
    starts, ends = (known_ints(cut.operand(i)) or [None] * len(axes) for i in (1, 2))
    for axis, start, end in zip(axes, starts, ends, strict=False):
        size = x.shape[axis]
        if (start, end) == (-1, 0) or 0 < size < max(abs(start or 0), -(end or 0)):
            return True
    return False


def _has_unusual_windows(pool: Op) -> bool:
    """oneDNN averages in any adaptive pool, and counts all of an overhang as padding."""
    attrs, is_average = pool.attrs, pool.attrs["pooling_type"] == "avg"
    windows = [each or 0 for each in known_ints(pool.operand(1)) or ()]
    sides = [*zip(pool.operand(0).shape[2:], windows, strict=False)]
    if attrs["adaptive"]:  # only the first run decides whether the windows are equal
        may_vary = any(size < 0 and count > 1 for size, count in sides)
        return not is_average or any(attrs["paddings"]) or may_vary
    is_wider = any(0 < size < window - 2 * min(attrs["paddings"]) for size, window in sides)
    may_overhang = attrs["ceil_mode"] or attrs["padding_algorithm"] == "SAME" or is_wider
    return is_average and may_overhang and not (attrs["exclusive"] or attrs["global_pooling"])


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
            '%y = pool2d(%x, [2,5], strides=[2,2], exclusive=false, pooling_type="avg")',
            "%v = unsqueeze(%x, axis=[2]) %y = pad3d(%v, paddings=[1,-1,0,0,0,0])",
            "%s = sum(%x, axis=[]) %y = flatten(%s, start_axis=0, stop_axis=0)",
            "%y = mish(%x, lambda=0.5)",
        )
    ],
)
def run_in_float64(b: Builder, root: Op, x: Value) -> Value:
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
    """Paddle's plain kernel reads the filter in each run."""
    return _widened(b, root, x, filter=b.cast(w, dtype="float64"))


FAULTS = (spell_out_threshold, pad_in_float64, run_in_float64, convolve_in_float64)
