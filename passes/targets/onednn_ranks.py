"""Changes of rank that the predictor fuses for oneDNN, and then leaves with a wrong type."""

from passes.targets.onednn_layouts import (
    ACTIVATIONS,
    ARITHMETIC,
    CONVOLUTIONS,
    FLOATS,
    IN_ONEDNN,
    TAKE_IN_UNSQUEEZE,
    made_by,
    read_copy,
)
from rewrite import Builder, Op, Value, const, one_of, op
from rewrite.ir import COMBINE
from rewrite.patterns import Pattern, fault

_EXAMPLE = """
    %x = data(name="x") : f32[2,4,4,4]
    %w = parameter(name="w") : f32[4,4,1,1]
    %row = parameter(name="row", values=[0.5,1.0,2.0,4.0]) : f32[4]
    {}
    fetch(%y)
"""


def _misleads_next_fusion(transpose: Op) -> bool:
    """With the squeeze taken in, the result is typed as if it still had the axis."""
    squeeze = transpose.operand(0).op
    if squeeze is None or squeeze.short_name != "squeeze":
        return False
    source = squeeze.operand(0)
    if source.use_count > 1 and made_by(source) in IN_ONEDNN:
        return True  # the axis is dropped from the operand itself, for its other readers too
    y, columns = transpose.result, source.shape[-1]

    def is_misled(user: Op) -> bool:
        name = user.short_name.removesuffix("_")
        if name == "matmul":
            readers = [each.short_name for each in user.result.users]
            if len(readers) == 1 and readers[0] in ("scale", *ACTIVATIONS):
                return True
            return user.operands[0] is y and columns > 0 and user.operand(1).shape[:1] == (columns,)
        if name in (*ARITHMETIC, "softplus"):
            return user.result.use_count == 1  # it may take in its reader
        return name in (*CONVOLUTIONS, "batch_norm", "transpose")

    return any(map(is_misled, y.users))


@fault(
    "onednn-squeezed-transpose",
    op("transpose", op("squeeze").where(dtype=FLOATS, uses=1)).when(_misleads_next_fusion),
    "with oneDNN on, a squeeze and a transpose are fused, and ops nearby get wrong shapes",
    example=[
        _EXAMPLE.format(
            f"""%u = data(name="u") : f32[2,1,4,4,4] %s = squeeze(%u, axis=[1])
            %t = transpose(%s, perm=[0,3,1,2]) {layer}"""
        )
        for layer in (
            "%c = conv2d(%t, %w) %y = relu(%c)",
            "%p = matmul(%x, %t) %h = scale(%p, 0.5) %y = add_n([%h, %h])",
            "%r = relu(%u) %q = squeeze(%r, axis=[1]) %p = transpose(%q, perm=[1,0,2,3])"
            " fetch(%p) %y = tanh(%r)",
            '%k = parameter(name="k") : f32[2,1,1,1] %a = add(%t, %k) %y = tanh(%a)',
            '%m = parameter(name="m") : f32[4,4] %p = matmul(%t, %m) %y = add(%p, %row)',
        )
    ],
)
def keep_squeeze_apart(b: Builder, root: Op) -> bool:
    """The predictor does not look through a copy."""
    return read_copy(b, root)


def _is_read_late(y: Value) -> bool:
    """Whether it goes into a list, or into a nested block, whose fusions come later."""
    return any(user.name == COMBINE or user.block is not y.block for user in y.users)


def _is_misread(y: Value) -> bool:
    turned = (user.result for user in y.users if user.short_name == "transpose")
    later = (x.users[0].short_name for x in turned if x.use_count == 1)
    return _is_read_late(y) or "unsqueeze" in later


def _taken_in(*names: str) -> Pattern:
    return op(names).where(dtype=FLOATS, uses=1)


@fault(
    "onednn-listed-reshape",
    one_of(
        op("unsqueeze", _taken_in(*TAKE_IN_UNSQUEEZE)).where(_is_misread),
        op("transpose", _taken_in("squeeze")).where(_is_read_late),
        op("reshape", _taken_in("transpose"), const(test=all))  # a 0 in the shape stops the fusion
        .where(_is_read_late)
        .when(lambda reshape: reshape.result.rank != reshape.operand(0).rank),
    ),
    "with oneDNN on, paddle.inference fuses this change of rank, and then fails on a reader",
    example=[
        _EXAMPLE.format(f"{steps} %y = concat([%h, %h], axis=1)")
        for steps in (
            "%p = multiply(%x, %x) %h = unsqueeze(%p, axis=[1])",
            """%u = data(name="u") : f32[4,4,1,1] %s = squeeze(%u, axis=[2])
            %h = transpose(%s, perm=[0,2,1])""",
            "%t = transpose(%x, perm=[0,2,3,1]) %h = reshape(%t, shape=[-1,16,4])",
            """%u = data(name="u") : f32[2,2,2,4,4] %t = transpose(%u, perm=[0,2,1,3,4])
            %r = reshape(%t, shape=[-1,4,4,4]) %s = sum(%x, axis=[]) %yes = equal(%s, %s)
            %h = if(%yes) {
                %c = conv2d(%r, %w) %n = batch_norm_(%c, %row, %row, %row, %row)
                %a = sin(%n) yield(%a)
            } else { yield(%x) }""",
            """%p = multiply(%x, %x) %u = unsqueeze(%p, axis=[1])
            %t = transpose(%u, perm=[0,2,1,4,3]) %v = unsqueeze(%t, axis=[2]) %h = sin(%v)""",
        )
    ],
)
def keep_change_of_rank_apart(b: Builder, root: Op) -> bool:
    """The predictor does not look through a copy."""
    return read_copy(b, root)


FAULTS = (keep_change_of_rank_apart, keep_squeeze_apart)
