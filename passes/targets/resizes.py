"""Resizes, on which the predictor of Paddle 3.3 fails when oneDNN is on.

All resize ops share one kernel, which goes by the rank and by `interp_method`, not by the op's
name. `trilinear_interp` has no oneDNN kernel, so under that name a resize runs, bit for bit as it
does without oneDNN.
"""

from passes.targets.onednn_layouts import FLOATS
from rewrite import Builder, Op, const, one_of, op, rule, rule_pass, var
from rewrite.patterns import fault

STAND_IN = "trilinear_interp"
_NAMES = {"nearest": "nearest_interp", "bilinear": "bilinear_interp"}


@rule(
    op("bilinear_interp", var(dtype=FLOATS), interp_method="bilinear", data_format="NCHW"),
    example="""
        %x = data(name="x") : f32[-1,3,-1,-1]
        %y = bilinear_interp(%x, scale=[2.0,2.0], align_corners=false, align_mode=0)
        fetch(%y)
    """,
)
def rename_bilinear(b: Builder, root: Op) -> Op:
    """This costs nothing, and a converter that goes by the name still finds a linear resize."""
    return _renamed(b, root, STAND_IN)


@fault(
    "onednn-resize",
    one_of(
        op("nearest_interp", var(dtype=(*FLOATS, "int8", "uint8"))),
        op("bilinear_interp", var(dtype=FLOATS)),
    ),
    "with oneDNN on, its default, paddle.inference 3.3 fails on this resize",
    example="""
        %x = data(name="x") : f32[-1,3,-1,-1]
        %scale = assign_value(values=[1.5,2.5]) : f32[2]
        %y = nearest_interp(%x, _, _, %scale, align_corners=false)
        fetch(%y)
    """,
)
def rename_any_resize(b: Builder, root: Op) -> Op:
    """The last resort for a nearest resize: a converter that goes by the name would misread it."""
    return _renamed(b, root, STAND_IN)


@rule(
    op(STAND_IN, interp_method=const("method", test=_NAMES.__contains__)),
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


hide_bilinear = rule_pass(
    "hide-bilinear",
    rename_bilinear,
    summary="Give bilinear resizes a name under which they run with oneDNN too.",
)

restore_resizes = rule_pass("restore-resizes", name_resize_by_method)
