"""The ops for which Paddle has an op NAME_grad, whose operands and attributes are named alike."""

from typing import Any

from passes.gradients.forward import Forward
from passes.gradients.registry import gradient_rule
from passes.gradients.tensors import as_dtype
from rewrite import Builder, Value
from rewrite.ops import FLOATS, Kind, find_definition

_UNARY = """
    abs acos acosh asin asinh atan atanh celu cos cosh elu erf exp expm1 gelu hardshrink hardsigmoid
    hardswish hardtanh log log10 log1p log2 logsigmoid mish pow reciprocal relu relu6 rsqrt selu
    sigmoid silu sin sinh softshrink softsign sqrt square stanh swish tan tanh tanh_shrink
    thresholded_relu
"""
_BINARY = "multiply divide maximum minimum elementwise_pow prelu"
_PRODUCTS = "bmm mv dot"
_REDUCTIONS = "amax amin cumsum frobenius_norm logsumexp max min mean_all p_norm squared_l2_norm"
_IMAGES = """
    conv2d conv3d depthwise_conv2d conv2d_transpose conv3d_transpose pool2d pool3d grid_sample
    linear_interp bilinear_interp bicubic_interp trilinear_interp
"""


@gradient_rule(*f"{_UNARY} {_BINARY} {_PRODUCTS} {_REDUCTIONS} {_IMAGES}".split())
def by_grad_op(b: Builder, forward: Forward, grad: Value) -> tuple[Value, ...]:
    """The results of the gradient op are the gradients of the leading operands."""
    return emit_grad_op(b, forward.op.short_name.removesuffix("_"), forward, grad)


@gradient_rule("depthwise_conv2d_transpose")
def depthwise_conv2d_transpose(b: Builder, forward: Forward, grad: Value) -> tuple[Value, ...]:
    return emit_grad_op(b, "conv2d_transpose", forward, grad)


def emit_grad_op(b: Builder, name: str, forward: Forward, grad: Value) -> tuple[Value, ...]:
    definition = find_definition(f"{name}_grad")
    arguments: dict[str, Any] = {
        key: value for key, value in forward.attrs.items() if key in definition.attributes
    }
    for spec in definition.operands:
        if spec.name == "out_grad":
            value: Value | None = grad
        else:
            value = forward.result() if spec.name == "out" else forward.operand(spec.name)
        if value and spec.kind is Kind.TENSOR and not spec.optional and value.dtype in FLOATS:
            value = as_dtype(b, value, grad.dtype)  # the forward op may have mixed two
        arguments[spec.name] = value
    return b.emit(definition.name, **arguments).results
