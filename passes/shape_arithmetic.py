"""Sizes that are computed at run time, though the types say enough."""

import numpy as np

from rewrite import Builder, Op, Value, op, rule, rule_pass, var
from rewrite.analysis import is_constant, known_ints
from rewrite.analysis.symbolic_dims import is_size, listed_sizes, zero_copies
from rewrite.ir import TensorType

_INDICES = ("int32", "int64")


@rule(
    op(("shape", "shape64", "slice", "cast", "stack", "concat")),
    example="""
        %x = data(name="x") : f32[-1,3]
        %shape = shape64(%x)
        %y = slice(%shape, starts=[1], ends=[2], axes=[0])
        fetch(%y)
    """,
)
def fold_known_sizes(b: Builder, root: Op) -> Value | None:
    """Sizes that the types fix are constants, even where they are cut from a dynamic shape."""
    result = root.result
    is_integer = isinstance(result.type, TensorType) and result.dtype in _INDICES
    sizes = known_ints(result) if is_integer else None
    if sizes is None or None in sizes:
        return b.decline("not all of its elements are known")
    return b.constant(np.array(sizes, result.dtype).reshape(result.shape))


@rule(
    op("reshape", var("x")),
    example="""
        %x = data(name="x") : f32[-1,6]
        %shape = shape64(%x)
        %rows = slice(%shape, starts=[0], ends=[1], axes=[0], decrease_axis=[0])
        %two = full(shape=[], value=2, dtype="int64")
        %rest = full(shape=[], value=-1, dtype="int64")
        %sizes = stack([%rows, %two, %rest])
        %y = reshape(%x, shape=%sizes)
        fetch(%y)
    """,
)
def fix_reshape_sizes(b: Builder, root: Op, x: Value) -> Value | None:
    """A reshape copies a size given as 0 and works out one given as -1: neither is frozen."""
    shape = root.operand(1)
    known = None if is_constant(shape) else known_ints(shape)
    if known is None or not x.trusted:
        return b.decline("its shape is a constant, or not even of a known length")
    sizes, members = list(known), listed_sizes(shape)
    if -1 in sizes and len(members) == len(sizes):
        for axis, member in enumerate(members[: x.rank]):
            if sizes[axis] is None and zero_copies(x, axis) and is_size(member, x, axis):
                sizes[axis] = 0
    if sizes.count(None) + sizes.count(-1) > 1:
        return b.decline("more than one size is known only at run time")
    if None in sizes and 0 in sizes and not x.size:
        return b.decline("beside a 0, another size of an empty tensor cannot be worked out")
    return b.reshape(x, shape=[-1 if size is None else size for size in sizes])


reduce_shape_arithmetic = rule_pass(
    "shape-arithmetic",
    *(fold_known_sizes, fix_reshape_sizes),
    summary="Replace the sizes that are computed at run time by what the types say of them.",
)
