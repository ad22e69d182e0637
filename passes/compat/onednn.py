"""Ways around the ops on which Paddle 3.3's predictor fails when oneDNN is on.

That release widened some attributes to float64, and its oneDNN code still reads them as float32.
"""

from rewrite import Builder, Op, Value, const, op, rule, rule_pass, var

_NAMES = {"nearest": "nearest_interp", "bilinear": "bilinear_interp"}
# By the rank of the input. These have no oneDNN kernel, so the predictor leaves them alone.
_STAND_INS = {4: "bicubic_interp", 5: "trilinear_interp"}


@rule(
    op(_NAMES.values(), var("x")),
    example="""
        %x = data(name="x") : f32[-1,3,-1,-1]
        %y = bilinear_interp(%x, scale=[2.0,2.0], align_corners=false, align_mode=0)
        fetch(%y)
    """,
)
def hide_resize_from_onednn(b: Builder, root: Op, x: Value) -> Op | None:
    """All resize ops share one CPU kernel, which goes by `interp_method` and not by their name."""
    if x.dtype not in ("float32", "bfloat16", "float16", "uint8"):
        return b.decline("oneDNN does not take this dtype, so the resize runs as it is")
    if x.rank not in _STAND_INS:
        return b.decline("a resize takes 4 or 5 dimensions")
    return _renamed(b, root, _STAND_INS[x.rank])


@rule(
    op(_STAND_INS.values(), interp_method=const("method", test=_NAMES.__contains__)),
    example="""
        %x = data(name="x") : f32[1,3,4,4]
        %y = bicubic_interp(%x, scale=[2.0,2.0], interp_method="bilinear")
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
        %y = leaky_relu(%x, negative_slope=0.1)
        fetch(%y)
    """,
)
def leaky_relu_as_prelu(b: Builder, x: Value, slope: float) -> Value | None:
    """A prelu with one slope is the same, and the predictor does not fuse it into a convolution."""
    if x.rank != 4 or x.dtype != "float32":
        return b.decline("it cannot follow a convolution that oneDNN runs")
    return b.prelu(x, b.parameter([slope], name="slope", stop_gradient=True), mode="all")


avoid_onednn_crashes = rule_pass(
    "avoid-onednn-crashes",
    *(hide_resize_from_onednn, leaky_relu_as_prelu),
    summary="Replace the ops on which Paddle 3.3's predictor fails with oneDNN.",
)

restore_resizes = rule_pass("restore-resizes", name_resize_by_method)
