"""Zero padding that a convolution can do itself."""

from passes.fusion.layers import CONVS, Layer, Margins, explicit_padding
from rewrite import Builder, Op, Value, const, one_of, op, rule, rule_pass, var
from rewrite.analysis.symbolic_dims import may_be_cropped_away
from rewrite.ops import Ints
from rewrite.ops.padding import volume_borders

x = var("x")


def _pad3d(source: object) -> object:
    paddings, layout = const("sides"), const("layout")
    return op("pad3d", source, paddings, mode="constant", pad_value=0, data_format=layout)


_PADDED = one_of(
    op("pad", x, 0, paddings=const("sides")),
    _pad3d(x),
    # What `paddle.nn.functional.pad` makes of an image.
    op("squeeze", _pad3d(op("unsqueeze", x, const("added"))), const("removed")),
)


@rule(
    op(CONVS, _PADDED),
    example="""
        %x = data(name="x") : f32[2,3,5,5]
        %w = parameter(name="w") : f32[4,3,3,3]
        %p = pad(%x, 0.0, paddings=[0,0,0,0,1,1,0,2])
        %y = conv2d(%p, %w)
        fetch(%y)
    """,
)
def pad_in_conv(
    b: Builder,
    root: Op,
    x: Value,
    sides: Ints,
    layout: str | None,
    added: Ints | None,
    removed: Ints | None,
) -> Value | None:
    """Zeros put around an image before a convolution add to the convolution's own."""
    margins: Margins = list(zip(sides[::2], sides[1::2], strict=True))
    if layout is not None:
        margins = list(volume_borders(sides, layout))
    if added is not None and (added != removed or len(added) != 1 or any(margins.pop(added[0]))):
        return b.decline("the axis that is removed is not the unpadded one that was added")
    conv = Layer(root)
    if root.attrs["padding_algorithm"] == "SAME" or conv.margins is None:
        return b.decline("the convolution's own padding depends on the size of its input")
    if any(margins.pop(conv.axis)) or any(margins.pop(0)) or min(sides) < 0:
        return b.decline("it pads the batch or the channels, or crops")
    if may_be_cropped_away(x):
        return b.decline("the image may have no pixels, and a convolution cannot pad that")
    total = [(p + r, q + s) for (p, q), (r, s) in zip(margins, conv.margins, strict=True)]
    return conv.emit(b, x, **explicit_padding(total))


absorb_padding = rule_pass("absorb-padding", pad_in_conv)
