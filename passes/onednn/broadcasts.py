"""Broadcasts for which oneDNN has only a reference kernel, at some 200 ns an element."""

import math

from passes.fusion.affine import is_plain
from passes.tuning.choices import is_faster, usual_shape
from rewrite import Builder, Op, Value, op, rule, rule_pass, var

_REFERENCE_BYTES = 500  # what can be moved in the time that it takes for one element


@rule(
    op(("add", "subtract", "multiply"), var(test=is_plain), var(test=is_plain)),
    example="""
        %x = data(name="x") : f32[2,30,8,12,2]
        %centres = data(name="centres") : f32[2,30,1,1,2]
        %y = add(%centres, %x)
        fetch(%y)
    """,
)
def tile_inner_broadcast(b: Builder, root: Op) -> Value | None:
    """An operand that varies along axis 1 and again after a broadcast axis is repeated first."""
    shape = root.result.shape
    for name, operand in (("x", root.operand(0)), ("y", root.operand(1))):
        sizes = (1,) * (len(shape) - operand.rank) + operand.shape
        repeats = [
            n if size == 1 and axis else 1
            for axis, (size, n) in enumerate(zip(sizes, shape, strict=True))
        ]
        first = next((axis for axis, n in enumerate(repeats) if n != 1), 0)
        if first < 2 or sizes[1] == 1 or set(sizes[first:]) == {1} or min(repeats) < 1:
            continue
        saved = _REFERENCE_BYTES * math.prod(usual_shape(root.result))
        if is_faster(root, "tile", ops=-1, bytes=saved):
            result: Value = b.rebuild(root, **{name: b.tile(operand, repeats)})
            return result
    return b.decline("oneDNN has a quick kernel for this broadcast, or it is small or dynamic")


tile_broadcasts = rule_pass("tile-broadcasts", tile_inner_broadcast)
