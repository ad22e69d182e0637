"""Literal operands that belong to one op each, so that the predictor can fuse that op."""

from rewrite import Builder, Op, op, rule, rule_pass
from rewrite.analysis import is_constant

# The ops with a literal operand that the predictor makes part of a convolution or a product.
_FUSED = ("reshape", "squeeze", "unsqueeze", "scale", "clip")
_LITERALS = ("full", "full_int_array")


@rule(
    op(_FUSED),
    example="""
        %x = data(name="x") : f32[2,3,8]
        %z = data(name="z") : f32[2,3,8]
        %heads = full_int_array(value=[0,0,2,4])
        %a = reshape(%x, shape=%heads)
        %b = reshape(%z, shape=%heads)
        %q = transpose(%a, perm=[0,2,1,3])
        %k = transpose(%b, perm=[0,2,3,1])
        %y = matmul(%q, %k)
        fetch(%y)
    """,
)
def copy_shared_literals(b: Builder, root: Op) -> bool | None:
    """The predictor fuses an op together with its literals, so nothing else may read them."""
    shared = [
        (position, value.op)
        for position, value in enumerate(root.operands)
        if position and value and value.op and value.op.short_name in _LITERALS
        if value.use_count > 1 and is_constant(value)
    ]
    if not shared:
        return b.decline("it shares no literal with another op")
    for position, literal in shared:
        b.program.set_operand(root, position, b.rebuild(literal))
    return True


unshare_literals = rule_pass("unshare-literals", copy_shared_literals)
