"""Ways around the ops that Paddle 3.3's predictor gets wrong when oneDNN is on.

All resize ops share one kernel, which goes by the rank and by `interp_method`, not by the op's
name. `trilinear_interp` has no oneDNN kernel, so under that name a resize runs, bit for bit as it
does without oneDNN.
"""

from rewrite import Builder, Op, Value, const, op, rule, rule_pass, var
from rewrite.compat import (
    is_cut_off_softplus,
    is_failing_pad,
    is_failing_resize,
    is_fused_leaky_relu,
)

_STAND_IN = "trilinear_interp"
_NAMES = {"nearest": "nearest_interp", "bilinear": "bilinear_interp"}


@rule(
    op("bilinear_interp", interp_method="bilinear", data_format="NCHW"),
    example="""
        %x = data(name="x") : f32[-1,3,-1,-1]
        %y = bilinear_interp(%x, scale=[2.0,2.0], align_corners=false, align_mode=0)
        fetch(%y)
    """,
)
def rename_bilinear(b: Builder, root: Op) -> Op | None:
    """This costs nothing, and a converter that goes by the name still finds a linear resize."""
    return _hidden(b, root)


@rule(
    op(_NAMES.values()),
    example="""
        %x = data(name="x") : f32[-1,3,-1,-1]
        %scale = assign_value(values=[1.5,2.5]) : f32[2]
        %y = nearest_interp(%x, _, _, %scale, align_corners=false)
        fetch(%y)
    """,
)
def rename_any_resize(b: Builder, root: Op) -> Op | Value | None:
    """The last resort for a nearest resize: a converter that goes by the name would misread it."""
    if root.attrs["data_format"] == "NCHW" or not is_failing_resize(root) or _has_nhwc_layers(b):
        return _hidden(b, root)
    # Before an op that says NHWC, oneDNN turns a tensor's axes, rightly only after such a layer.
    x, sizes, last = root.operand(0), root.operands[1:], root.result.rank - 1
    first = b.transpose(x, perm=[0, last, *range(1, last)])
    resized = b.create(_STAND_IN, [first, *sizes], {**root.attrs, "data_format": "NCHW"})
    return b.transpose(resized.result, perm=[0, *range(2, last + 1), 1])


def _has_nhwc_layers(b: Builder) -> bool:
    layers = (each for each in b.program.walk() if not each.name.endswith("_interp"))
    return any(each.attrs.get("data_format") == "NHWC" for each in layers)


def _hidden(b: Builder, resize: Op) -> Op | None:
    if not is_failing_resize(resize):
        return b.decline("oneDNN does not take this dtype, so the resize runs as it is")
    return _renamed(b, resize, _STAND_IN)


@rule(
    op(_STAND_IN, interp_method=const("method", test=_NAMES.__contains__)),
    example="""
        %x = data(name="x") : f32[1,3,4,4]
        %y = trilinear_interp(%x, scale=[2.0,2.0], interp_method="bilinear")
        fetch(%y)
    """,
)
def name_resize_by_method(b: Builder, root: Op, method: str) -> Op:
    """Converters go by a resize's name, so for them it must agree with `interp_method`."""
    return _renamed(b, root, _NAMES[method])


def _renamed(b: Builder, resize: Op, name: str) -> Op:
    return b.create(name, resize.operands, resize.attrs, [resize.result.type])


@rule(
    op(("leaky_relu", "leaky_relu_"), var("x"), negative_slope=const("slope")),
    example="""
        %x = data(name="x") : f32[1,3,4,4]
        %w = parameter(name="w") : f32[2,3,1,1]
        %features = conv2d(%x, %w)
        %y = leaky_relu(%features, negative_slope=0.1)
        fetch(%y)
    """,
)
def leaky_relu_as_prelu(b: Builder, root: Op, x: Value, slope: float) -> Value | None:
    """A prelu with one slope is the same, and the predictor does not fuse it into a convolution."""
    if not is_fused_leaky_relu(root):
        return b.decline("it follows no convolution that oneDNN runs")
    alpha = b.parameter([slope], x.dtype, name="slope", stop_gradient=True)
    return b.prelu(x, alpha, mode="all")


@rule(
    op("softplus", var("x"), beta=const("beta"), threshold=const("threshold")),
    example="""
        %x = data(name="x") : f32[3,4]
        %y = softplus(%x, beta=2.0, threshold=0.5)
        fetch(%y)
    """,
)
def spell_out_threshold(
    b: Builder, root: Op, x: Value, beta: float, threshold: float
) -> Value | None:
    """oneDNN ignores the threshold above which a softplus is its input, so a `where` applies it."""
    if not is_cut_off_softplus(root):
        return b.decline("oneDNN gives the same, to within rounding")
    return b.where(b.greater_than(b.scale(x, beta), threshold), x, b.softplus(x, beta=beta))


@rule(
    op("pad", var("x")),
    example="""
        %x = data(name="x") : f32[3,4]
        %y = pad(%x, paddings=[0,1,2,0], pad_value=0.5)
        fetch(%y)
    """,
)
def pad_in_float64(b: Builder, root: Op, x: Value) -> Value | None:
    """oneDNN takes no float64, and there and back is exact."""
    if not is_failing_pad(root):
        return b.decline("oneDNN does not take this dtype, so the pad runs as it is")
    return b.cast(b.rebuild(root, x=b.cast(x, dtype="float64")), dtype=x.dtype)


hide_bilinear = rule_pass(
    "hide-bilinear",
    rename_bilinear,
    summary="Give bilinear resizes a name under which they run with oneDNN too.",
)

suit_onednn = rule_pass(
    "suit-onednn",
    *(rename_any_resize, leaky_relu_as_prelu, spell_out_threshold, pad_in_float64),
    summary="Replace what else the predictor gets wrong with oneDNN, at some cost without it.",
)

restore_resizes = rule_pass("restore-resizes", name_resize_by_method)
