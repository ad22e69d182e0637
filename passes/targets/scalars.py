"""The bias of `scale` and the exponent of `pow`, when they are not stored as Paddle stores them.

Paddle writes both as f32, and so do we, unless an op on float64 or integers needs more digits.
Files from other tools may have another tag too.
"""

from rewrite import Builder, Op, Value, op
from rewrite.formats.pir.writer import attribute_tag
from rewrite.patterns import Fault

_NUMBERS = {"scale": "bias", "pow": "y"}
_EXAMPLE = """
    %x = data(name="x") : {}[3,4]
    %y = {}
    fetch(%y)
"""


def _has_unusual_tag(result: Value) -> bool:
    source = result.op
    assert source is not None
    name = _NUMBERS[source.short_name.removesuffix("_")]
    return name in source.attrs and attribute_tag(source, name, result.program.version) != "f32"


def store_number_as_usual(b: Builder, root: Op) -> Value | None:
    """A new op has the usual tag, and a number that needs more digits becomes an operand."""
    again: Value = b.rebuild(root)
    if not _has_unusual_tag(again):
        return again
    x = root.operand(0)
    if root.short_name.endswith("_") or x.dtype == "bool":
        return b.decline("there is no such op with the number as an operand")
    number = b.full(shape=[], value=root.attrs[_NUMBERS[root.short_name]], dtype=x.dtype)
    if root.short_name == "pow":
        return b.elementwise_pow(x, number)
    if root.attrs["bias_after_scale"]:
        return b.add(b.scale(x, root.operand(1)), number)
    return b.scale(b.add(x, number), root.operand(1))


in_onednn = Fault(
    "onednn-scale-tag",
    op(("scale", "scale_")).where(dtype="float32", test=_has_unusual_tag),
    "with oneDNN on, paddle.inference may crash on a scale whose bias is not stored as f32",
    store_number_as_usual,
    example=_EXAMPLE.format("f32", "scale(%x, 2.0, bias=0.1:f64)"),
)

in_onnx = Fault(
    "onnx-number-tag",
    op(("scale", "scale_", "pow", "pow_")).where(test=_has_unusual_tag),
    "paddle2onnx reads the bias of a scale, or the exponent of a pow, as 0 unless it is f32",
    store_number_as_usual,
    example=[
        _EXAMPLE.format("f32", "scale(%x, 2.0, bias=0.1:f64)"),
        _EXAMPLE.format("f64", "scale(%x, 2.0, bias=0.1)"),
        _EXAMPLE.format("f64", "scale(%x, 2.0, bias=0.1, bias_after_scale=false)"),
        _EXAMPLE.format("i64", "scale(%x, 2.0, bias=16777217)"),
        _EXAMPLE.format("f64", "pow(%x, y=0.1)"),
    ],
)
