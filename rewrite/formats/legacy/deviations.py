"""Where the legacy executor of Paddle 3 no longer computes what a legacy op means."""

from collections.abc import Iterator
from pathlib import Path

from rewrite.formats.legacy.description import OpDescription, describe

# The attributes that it ignores, each with the value that it assumes.
_IGNORED: dict[str, dict[str, object]] = {
    "hard_swish": {"offset": 3, "threshold": 6, "scale": 6},
    "swish": {"beta": 1},
    "relu6": {"threshold": 6},
    "quantize_linear": {"bit_length": 8},
    "dequantize_linear": {"bit_length": 8},
    "conv2d": {"fuse_activation": ""},
    "depthwise_conv2d": {"fuse_activation": ""},
}


def executor_deviations(source: Path) -> list[str]:
    """What that executor does wrong on this file, each as words that follow "it is known to"."""
    ops = describe(source.read_bytes()).block.walk()
    return list(dict.fromkeys(text for op in ops for text in _deviations(op)))


def _deviations(op: OpDescription) -> Iterator[str]:
    if "conv2d" in op.type and "Bias" in op.inputs:
        yield f"ignore the Bias of {op.type}"
    for name, assumed in _IGNORED.get(op.type, {}).items():
        if op.attrs.get(name, assumed) != assumed:
            yield f"ignore the {name} of {op.type}"
    if op.type in ("reduce_amax", "reduce_amin") and op.attrs.get("reduce_all"):
        yield f"ignore the reduce_all of {op.type}"
    if op.type == "round":
        yield "round halves to even"
    if op.type.endswith("_interp") and ("Scale" in op.inputs or op.attrs.get("scale", 0) % 1):
        yield f"take other steps in {op.type} at a fractional scale"
    if op.type == "multiclass_nms":
        yield "give [[-1]] for no boxes"
    if op.type == "reduce_sum" and any(
        each.type and each.type.dtype == "int32" for each in op.outputs.get("Out", ())
    ):
        yield "sum int32 to int64"
