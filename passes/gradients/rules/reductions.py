"""Sums, products, sorting and contractions."""

import string

from passes.gradients.forward import Forward
from passes.gradients.lists import members
from passes.gradients.registry import NoGradient, gradient_rule
from passes.gradients.rules.grad_ops import emit_grad_op
from passes.gradients.tensors import as_dtype, known_axes, sum_to, zeros, zeros_like
from rewrite import Builder, Value


@gradient_rule("sum", "mean")
def sum_or_mean(b: Builder, forward: Forward, grad: Value) -> tuple[Value, ...]:
    grad = as_dtype(b, grad, forward.op.operand(0).dtype)
    return emit_grad_op(b, forward.op.short_name, forward, grad)


@gradient_rule("prod")
def prod(b: Builder, x: Value, axis: Value, grad: Value, keepdim: bool, reduce_all: bool) -> Value:
    """Each element gets the product of the others. Paddle's op divides, and so fails on a 0."""
    axes = ([] if reduce_all else known_axes(axis, x.rank)) or list(range(x.rank))
    is_zero = as_dtype(b, b.equal(x, 0), x.dtype)
    nonzero = x + is_zero
    other_zeros = b.sum(is_zero, axes, keepdim=True) - is_zero
    others = b.prod(nonzero, axes, keepdim=True) / nonzero
    spread = b.sum_grad(x, grad, axes, keepdim=keepdim)
    return b.where(other_zeros > 0, zeros_like(b, x), spread * others)


@gradient_rule("cumprod")
def cumprod(
    b: Builder, x: Value, out: Value, grad: Value, dim: int, exclusive: bool, reverse: bool
) -> Value:
    """Up to the first 0 an element is divided out again; that 0 gets what a 1 there would."""

    def later_sum(products: Value) -> Value:
        # Always in reverse: Paddle may sum in place, and then gets a forward exclusive sum wrong.
        terms = b.flip(grad * products, axis=[dim]) if reverse else grad * products
        sums = b.cumsum(terms, dim, exclusive=exclusive, reverse=True)
        return b.flip(sums, axis=[dim]) if reverse else sums

    is_zero = as_dtype(b, b.equal(x, 0), x.dtype)
    is_first = is_zero * as_dtype(b, b.equal(b.cumsum(is_zero, dim, reverse=reverse), 1), x.dtype)
    mended = b.cumprod(x + is_first, dim=dim, exclusive=exclusive, reverse=reverse)
    return later_sum(out) / (x + is_zero) + is_first * later_sum(mended)


@gradient_rule("topk", "argsort", "kthvalue")
def ranked(b: Builder, forward: Forward, grad: Value, axis: int) -> Value:
    shape, indices = forward.shape(), forward.result(1)
    if not shape:
        return grad
    axis %= len(shape)
    if grad.rank < len(shape):
        grad, indices = b.unsqueeze(grad, [axis]), b.unsqueeze(indices, [axis])
    return b.put_along_axis(zeros(b, shape, grad.dtype), indices, grad, axis=axis)


@gradient_rule("matmul")
def matmul(
    b: Builder, x: Value, y: Value, grad: Value, transpose_x: bool, transpose_y: bool
) -> tuple[Value, Value]:
    """Paddle's op fails on some vectors, and on batches of unequal rank, so these get more axes."""
    left, right = x, y
    if y.rank == 1:
        right, grad, transpose_y = b.unsqueeze(y, [1]), b.unsqueeze(grad, [grad.rank]), False
    if x.rank == 1:
        left, grad, transpose_x = b.unsqueeze(x, [0]), b.unsqueeze(grad, [grad.rank - 1]), False
    added = [list(range(grad.rank - side.rank)) if side.rank > 2 else [] for side in (left, right)]
    left, right = (b.unsqueeze(v, a) if a else v for v, a in zip((left, right), added, strict=True))
    both = b.matmul_grad(left, right, grad, transpose_x=transpose_x, transpose_y=transpose_y)
    for_x, for_y = (b.squeeze(v, a) if a else v for v, a in zip(both, added, strict=True))
    return (
        b.squeeze(for_x, [0]) if x.rank == 1 else for_x,
        b.squeeze(for_y, [1]) if y.rank == 1 else for_y,
    )


@gradient_rule("addmm")
def addmm(
    b: Builder, input: Value, x: Value, y: Value, grad: Value, alpha: float, beta: float
) -> tuple[Value, ...]:
    return sum_to(b, grad * beta, input), *b.matmul_grad(x, y, grad * alpha)


@gradient_rule("einsum")
def einsum(b: Builder, x: Value, grad: Value, equation: str) -> list[Value]:
    """An operand's gradient is the contraction of `grad` with the others."""
    operands = members(x)
    inputs, output = _subscripts(equation, [operand.rank for operand in operands])
    gradients = []
    for i, (operand, own) in enumerate(zip(operands, inputs, strict=True)):
        terms = [output, *inputs[:i], *inputs[i + 1 :]]
        kept = "".join(letter for letter in own if letter in "".join(terms))
        factors = [grad, *operands[:i], *operands[i + 1 :]]
        partial = b.emit("einsum", factors, equation=f"{','.join(terms)}->{kept}").result
        if summed := [axis for axis, letter in enumerate(own) if letter not in kept]:
            partial = b.unsqueeze(partial, summed)
        gradients.append(sum_to(b, partial + zeros_like(b, operand), operand))
    return gradients


def _subscripts(equation: str, ranks: list[int]) -> tuple[list[str], str]:
    """The letters of each operand and of the result, with more letters in place of "..."."""
    left, arrow, output = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    hidden = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    spare = "".join(c for c in string.ascii_lowercase if c not in equation)[: max(hidden)]
    if not arrow:
        output = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    inputs = [t.replace("...", spare[len(spare) - n :]) for t, n in zip(terms, hidden, strict=True)]
    if any(len(set(term)) < len(term) for term in inputs):
        raise NoGradient("an operand repeats a subscript; take its `diagonal` first")
    return inputs, output.replace("...", spare)
