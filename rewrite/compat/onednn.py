"""The ops that the predictor of Paddle 3.3 gets wrong with oneDNN on, as it is by default.

Mostly, that release widened an attribute to float64, and its oneDNN code still reads a float32.
"""

from rewrite.ir import COMBINE, Op, TensorType

_ONEDNN_FLOATS = ("float32", "float16", "bfloat16")
_RESIZES = {
    "pd_op.nearest_interp": (*_ONEDNN_FLOATS, "int8", "uint8"),
    "pd_op.bilinear_interp": _ONEDNN_FLOATS,
}
_CONVOLUTIONS = {"conv2d", "depthwise_conv2d", "conv2d_transpose", "conv3d"}
# What the predictor takes into a convolution, or removes, before it fuses the activation.
_ABSORBED = {"add", "batch_norm", "affine_channel", "scale", "cast", "dropout", "concat"}
_HARMLESS_THRESHOLD = 12  # above it, softplus is linear to within float32's rounding


def is_failing_resize(op: Op) -> bool:
    """Whether oneDNN would take this resize, and fail to read its scales."""
    return _dtype(op) in _RESIZES.get(op.name, ())


def is_failing_pad(op: Op) -> bool:
    """Whether oneDNN would take this pad, and crash."""
    return op.name == "pd_op.pad" and _dtype(op) in _ONEDNN_FLOATS


def is_fused_leaky_relu(op: Op) -> bool:
    """Whether the predictor may fuse this op into a convolution, and crash on its slope."""
    if op.short_name.removesuffix("_") != "leaky_relu" or _dtype(op) not in _ONEDNN_FLOATS:
        return False
    pending, seen = [op], {op}
    while pending:
        for value in pending.pop().operands:
            if value is None or (source := value.op) is None or source in seen:
                continue
            name = source.short_name.removesuffix("_")
            if name in _CONVOLUTIONS:
                return True
            if name in _ABSORBED or source.name == COMBINE:
                seen.add(source)
                pending.append(source)
    return False


def is_cut_off_softplus(op: Op) -> bool:
    """Whether it shows that oneDNN ignores this op's threshold."""
    if op.name != "pd_op.softplus" or _dtype(op) not in _ONEDNN_FLOATS:
        return False
    threshold = op.attrs.get("threshold")
    return isinstance(threshold, float) and threshold < _HARMLESS_THRESHOLD


def _dtype(op: Op) -> str | None:
    x = op.operands[0] if op.operands else None
    return x.dtype if x is not None and isinstance(x.type, TensorType) else None
