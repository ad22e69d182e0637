"""Runs of transposes, and runs of reshapes."""

from rewrite import Builder, Op, Value, const, op, rule, rule_pass, var
from rewrite.ops import PURE, Ints
from rewrite.ops.definition import ops_where
from rewrite.patterns.language import op_among

x = var("x")

RESHAPES = ops_where(lambda d: d.reshapes and d.effects == PURE)
_OTHER_RESHAPES = ops_where(lambda d: d.name in RESHAPES and d.name != "pd_op.reshape")
_reshaped = op_among(RESHAPES, "a reshaping op", x)


@rule(
    op("transpose", op("transpose", x, perm=const("inner")), perm=const("outer")),
    example="""
        %x = data(name="x") : f32[2,3,4]
        %t = transpose(%x, perm=[1,0,2])
        %y = transpose(%t, perm=[0,2,1])
        fetch(%y)
    """,
)
def merge_transposes(b: Builder, x: Value, inner: Ints, outer: Ints) -> Value:
    """Two transposes are one."""
    return b.transpose(x, perm=[inner[i] for i in outer])


@rule(
    op("reshape", _reshaped.bind("between"), shape=const("shape")),
    example="""
        %x = data(name="x") : f32[2,3,4]
        %rows = reshape(%x, shape=[6,-1])
        %y = reshape(%rows, shape=[3,-1])
        fetch(%y)
    """,
)
def merge_reshapes(b: Builder, x: Value, between: Value, shape: Ints) -> Value | None:
    """Reshaping keeps the order of elements, so only the last shape matters."""
    if 0 in shape and not between.size:
        return b.decline("a 0 in the shape copies a size, unless the tensor turns out to be empty")
    return b.reshape(x, shape=[size or between.shape[i] for i, size in enumerate(shape)])


@rule(
    op_among(_OTHER_RESHAPES, "a reshaping op", _reshaped.where(uses=1)),
    example="""
        %x = data(name="x") : f32[2,3,4]
        %wide = unsqueeze(%x, axis=[1])
        %y = flatten(%wide, start_axis=1, stop_axis=3)
        fetch(%y)
    """,
)
def merge_into_reshape(b: Builder, root: Op, x: Value) -> Value | None:
    """Flattening, squeezing and unsqueezing are reshapes too, to a shape that their type gives."""
    shape = root.result.shape
    if shape.count(-1) > 1 or 0 in shape:
        return b.decline("a reshape can work out only one size, and none of an empty tensor")
    return b.reshape(x, shape=shape)


merge_rearrangements = rule_pass(
    "merge-rearrangements",
    *(merge_transposes, merge_reshapes, merge_into_reshape),
    summary="Make one transpose of several, and one reshape of several.",
)
