"""The elementwise ops that no gradient op of Paddle's serves on every input and format version."""

from passes.gradients.forward import Forward
from passes.gradients.registry import gradient_rule
from passes.gradients.tensors import as_dtype, has_shape, sum_to, zeros, zeros_like
from rewrite import Builder, Value

Pair = tuple[Value, Value]


def _only(b: Builder, condition: Value, grad: Value) -> Value:
    """`grad` where the condition, of the same shape, holds; elsewhere 0, even for an infinity."""
    return b.where(condition, grad, zeros_like(b, grad))


@gradient_rule(
    *("assign", "assign_array", "cast", "increment", "print", "share_data", "conj"),
    *("memcpy", "memcpy_d2h", "memcpy_h2d"),
)
@gradient_rule("assign_out_", ignores=("output",))
def copy(b: Builder, grad: Value) -> Value:
    return grad


@gradient_rule("assign_value_", ignores=("output",))
@gradient_rule("create_array_like", ignores=("array",))
def no_inputs(b: Builder) -> None:
    """Nothing flows in, so there is no gradient to give."""


@gradient_rule("ceil", "floor", "rint", "round", "sign", "trunc")
def step_function(b: Builder, grad: Value) -> Value:
    return zeros_like(b, grad)


@gradient_rule("floor_divide")
def floor_divide(b: Builder, x: Value, y: Value) -> Pair:
    return zeros_like(b, x), zeros_like(b, y)


@gradient_rule("add")
def add(b: Builder, x: Value, y: Value, grad: Value) -> Pair:
    for_x, for_y = b.add_grad(as_dtype(b, x, grad.dtype), as_dtype(b, y, grad.dtype), grad)
    return (grad if has_shape(x, grad) else for_x), (grad if has_shape(y, grad) else for_y)


@gradient_rule("subtract")
def subtract(b: Builder, x: Value, y: Value, grad: Value) -> Pair:
    for_x, for_y = add(b, x, y, grad)
    return for_x, -for_y


@gradient_rule("add_n")
def add_n(b: Builder, forward: Forward, grad: Value) -> list[Value]:
    return [grad] * len(forward.shapes("inputs"))


@gradient_rule("scale")
def scale(
    b: Builder, x: Value, scale: Value, grad: Value, bias: float, bias_after_scale: bool
) -> Pair:
    scaled = x if bias_after_scale else x + bias
    return b.scale(grad, scale), _total(b, grad * scaled, scale)


def _total(b: Builder, terms: Value, number: Value) -> Value:
    """The gradient of an operand that holds one number."""
    return b.reshape(b.sum(terms), [1] * number.rank)


@gradient_rule("full_like", "fill", ignores=("x",))
def fill(b: Builder, value: Value, grad: Value) -> tuple[None, Value]:
    return None, _total(b, grad, value)


@gradient_rule("full_with_tensor")
def full_with_tensor(b: Builder, value: Value, grad: Value) -> Value:
    return _total(b, grad, value)


@gradient_rule("clip")
def clip(b: Builder, x: Value, min: Value, max: Value, grad: Value) -> tuple[Value, ...]:
    below, above = (as_dtype(b, b.reshape(bound, []), x.dtype) for bound in (min, max))
    return (
        _only(b, (x >= below) & (x <= above), grad),
        _total(b, _only(b, x < below, grad), min),
        _total(b, _only(b, x > above, grad), max),
    )


@gradient_rule("leaky_relu")
def leaky_relu(b: Builder, x: Value, grad: Value, negative_slope: float) -> Value:
    return b.where(x < 0, grad * negative_slope, grad)


@gradient_rule("softplus")
def softplus(b: Builder, x: Value, grad: Value, beta: float, threshold: float) -> Value:
    return b.where(x * beta > threshold, grad, grad * b.sigmoid(x * beta))


@gradient_rule("logit")
def logit(b: Builder, x: Value, grad: Value, eps: float) -> Value:
    slope = grad / (x * (1 - x))
    return _only(b, (x >= eps) & (x <= 1 - eps), slope) if eps else slope


@gradient_rule("fmax", "fmin")
def chosen_one(b: Builder, x: Value, y: Value, out: Value, grad: Value) -> Pair:
    is_x = b.equal(as_dtype(b, x, out.dtype), out)
    return sum_to(b, _only(b, is_x, grad), x), sum_to(b, _only(b, ~is_x, grad), y)


@gradient_rule("remainder")
def remainder(b: Builder, x: Value, y: Value, out: Value, grad: Value) -> Pair:
    return sum_to(b, grad, x), sum_to(b, grad * b.round((out - x) / y), y)


@gradient_rule("copysign")
def copysign(b: Builder, x: Value, y: Value, out: Value, grad: Value) -> Pair:
    return sum_to(b, grad * b.sign(x) * b.sign(out), x), zeros_like(b, y)


@gradient_rule("heaviside")
def heaviside(b: Builder, x: Value, y: Value, grad: Value) -> Pair:
    is_zero = b.equal(x + zeros_like(b, grad), 0)
    return zeros_like(b, x), sum_to(b, _only(b, is_zero, grad), y)


@gradient_rule("atan2")
def atan2(b: Builder, x: Value, y: Value, grad: Value) -> Pair:
    share = grad / (x * x + y * y)
    return sum_to(b, share * y, x), -sum_to(b, share * x, y)


@gradient_rule("lerp")
def lerp(b: Builder, x: Value, y: Value, weight: Value, grad: Value) -> tuple[Value, ...]:
    return (
        sum_to(b, grad * (1 - weight), x),
        sum_to(b, grad * weight, y),
        sum_to(b, grad * (y - x), weight),
    )


@gradient_rule("where")
def where(b: Builder, condition: Value, grad: Value) -> tuple[None, Value, Value]:
    return None, _only(b, condition, grad), _only(b, ~condition, grad)


@gradient_rule("masked_fill")
def masked_fill(b: Builder, x: Value, mask: Value, value: Value, grad: Value) -> tuple[object, ...]:
    filled = zeros_like(b, grad) + as_dtype(b, mask, grad.dtype) > 0
    return sum_to(b, _only(b, ~filled, grad), x), None, sum_to(b, _only(b, filled, grad), value)


@gradient_rule("select_input")
def select_input(b: Builder, forward: Forward, mask: Value, grad: Value) -> tuple[object, ...]:
    """The inputs may differ in shape, so each gets a branch and no `where`."""

    def share(position: int) -> Value:
        unused = zeros(b, forward.shape(position), grad.dtype)
        taken: Value = b.cond(
            b.equal(mask, position - 1), lambda: b.assign(grad), lambda: b.assign(unused)
        )
        return taken

    return None, *map(share, range(1, len(forward.op.operands)))
