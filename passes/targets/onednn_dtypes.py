"""Ops that the predictor of Paddle 3.3 fuses for oneDNN, though that has no kernel for their dtype.

If a plain op has the name of the fused one, it runs without what it took in. If none has, the
program fails to load.
"""

from collections.abc import Collection, Mapping

from passes.targets.onednn_fusions import NO_BIAS, is_fc
from passes.targets.onednn_layouts import ACTIVATIONS, CONVOLUTIONS, made_by, read_copy, taken_in
from rewrite import Builder, Op, Value
from rewrite.analysis import constant_value, known_ints
from rewrite.ir import full_name
from rewrite.patterns import Fault
from rewrite.patterns.language import op_among

_Fusions = Mapping[str, Collection[str]]  # for each op, the readers that it takes in

_WITH_KERNELS = ("float32", "bfloat16")
_DROPPED: _Fusions = {
    "add": (*ACTIVATIONS, "scale"),
    "subtract": (*ACTIVATIONS, "scale"),
    "multiply": (*ACTIVATIONS, "scale", "unsqueeze"),
    "divide": ("scale",),
    "batch_norm": ("relu",),
}
_UNKNOWN: _Fusions = {
    "matmul": (*ACTIVATIONS, "scale", "add"),
    "scale": ("matmul",),
    "softplus": ACTIVATIONS,
    "squeeze": ("transpose",),
    "transpose": ("unsqueeze", "reshape", "matmul"),
    **dict.fromkeys(CONVOLUTIONS, (*ACTIVATIONS, "add", "batch_norm")),
}


def _is_factor(scale: Op) -> bool:
    return abs(scale.attrs["bias"]) <= NO_BIAS and constant_value(scale.operand(1)) is not None


def _is_plain_fc(total: Value) -> bool:
    """Whether it is a linear layer in float64, for which an `fc` has a plain kernel."""
    is_layer = total.dtype == "float64" and is_fc(total)
    return bool(is_layer and total.op and total.op.operand(1).shape == total.shape[-1:])


def _is_fused(x: Value, y: Value) -> bool:
    """Whether the settings of two ops, of kinds that the predictor fuses, let it do so."""
    assert x.op is not None and y.op is not None
    kinds = made_by(x), made_by(y)
    if _is_plain_fc(x) or (kinds[0] == "matmul" and _is_plain_fc(y)):
        return False
    if "scale" in kinds:
        return _is_factor(y.op if kinds[1] == "scale" else x.op)
    if kinds == ("transpose", "matmul"):
        return made_by(taken_in(x)) == "reshape"
    if kinds == ("transpose", "reshape"):
        return all(known_ints(y.op.operand(1)) or [0]) or made_by(taken_in(x)) == "matmul"
    return True


def _fused_operand(reader: Op, fusions: _Fusions) -> int | None:
    y = reader.results[0]
    if getattr(y.type, "dtype", "float32") in _WITH_KERNELS:
        return None
    for position, x in enumerate(reader.operands[:2]):
        is_pair = x and x.use_count == 1 and made_by(y) in fusions.get(made_by(x), ())
        if x and is_pair and x.dtype == y.dtype and _is_fused(x, y):
            return position
    return None


def _fault(name: str, fusions: _Fusions, effect: str, *examples: str) -> Fault:
    def keep_apart(b: Builder, root: Op) -> bool:
        """The predictor does not look through a copy."""
        return read_copy(b, root, _fused_operand(root, fusions) or 0)

    keep_apart.__name__ = f"keep_{name.replace('-', '_')}_apart"
    readers = {full_name(n) + mark for each in fusions.values() for n in each for mark in ("", "_")}
    return Fault(
        f"onednn-{name}",
        op_among(readers, "an op that is fused").when(
            lambda reader: _fused_operand(reader, fusions) is not None
        ),
        f"with oneDNN on, {effect}",
        keep_apart,
        reach=3,
        example=[f'%x = data(name="x") : {each} fetch(%y)' for each in examples],
    )


dropped_step = _fault(
    "dropped-step",
    _DROPPED,
    "paddle.inference drops this op after arithmetic on integers or float64",
    "i64[2,3] %n = scale(%x, 1.0, bias=3.0) %sum = add(%x, %n) %y = scale(%sum, 2.0)",
    "i32[2,3] %product = multiply(%x, %x) %y = unsqueeze(%product, [0])",
    "f64[2,3] %s = sin(%x) %less = subtract(%s, %x) %y = tanh(%less)",
    "f64[2,3] %e = exp(%x) %share = divide(%x, %e) %y = scale(%share, 2.0)",
    """f64[2,2,3,3] %v = parameter(name="v", values=[0.5,2.0]) : f64[2]
    %n = batch_norm_(%x, %v, %v, %v, %v) %y = relu(%n)""",
)
unknown_fusion = _fault(
    "unknown-fusion",
    _UNKNOWN,
    "paddle.inference fuses this op with the one before, and has no kernel for their dtype",
    "i64[2,3] %t = transpose(%x, perm=[1,0]) %y = reshape(%t, [6])",
    "bool[2,3] %t = transpose(%x, perm=[1,0]) %y = unsqueeze(%t, [0])",
    "i64[2,1,3] %s = squeeze(%x, [1]) %y = transpose(%s, perm=[1,0])",
    "f64[2,2] %s = scale(%x, 2.0) %y = matmul(%x, %s)",
    "f64[2,3,3] %p = matmul(%x, %x) %y = add(%x, %p)",
    'i64[2,2] %v = parameter(name="v", values=[1,2]) : i64[2] %p = matmul(%x, %x) %y = add(%p, %v)',
    "f64[2,2] %one = full(value=1.0) : f64[1] %p = matmul(%x, %x) %y = add(%p, %one)",
    "f64[2,3] %s = softplus(%x) %y = tanh(%s)",
    'f64[1,2,3,3] %w = parameter(name="w") : f64[2,2,1,1] %c = conv2d(%x, %w) %y = relu(%c)',
    "f64[2,4,4] %r = reshape(%x, [2,4,2,2]) %t = transpose(%r, perm=[0,2,1,3])"
    " %m = full(shape=[2,2,2,3], value=0.5) : f64[2,2,2,3] %y = matmul(%t, %m)",
    "f64[2,3,4,4] %p = matmul(%x, %x) %t = transpose(%p, perm=[0,2,1,3])"
    " %y = reshape(%t, [0,0,12])",
)
