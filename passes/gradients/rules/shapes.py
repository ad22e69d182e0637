"""The ops that reshape, join and cut tensors, each of which another such op undoes."""

from collections.abc import Sequence

from passes.gradients.forward import Forward
from passes.gradients.registry import gradient_rule
from passes.gradients.tensors import known_axes, sum_to, zeros, zeros_like
from rewrite import Builder, Value


@gradient_rule("reshape", "flatten", "squeeze", "unsqueeze", "view_shape")
def reshape(b: Builder, forward: Forward, grad: Value) -> Value:
    return b.reshape(grad, forward.shape())


@gradient_rule("transpose")
def transpose(b: Builder, grad: Value, perm: Sequence[int]) -> Value:
    return b.transpose(grad, perm=sorted(range(len(perm)), key=lambda i: perm[i] % len(perm)))


@gradient_rule("expand", "expand_as")
def expand(b: Builder, x: Value, grad: Value) -> Value:
    return sum_to(b, grad, x)


@gradient_rule("flip", "tril", "triu")
def own_transpose(b: Builder, forward: Forward, grad: Value) -> Value:
    return b.emit(forward.op.name.removesuffix("_"), grad, **forward.attrs).result


@gradient_rule("concat")
def concat(b: Builder, forward: Forward, axis: Value, grad: Value) -> list[Value]:
    (along,) = known_axes(axis, grad.rank)
    parts: list[Value] = []
    start: int | Value = 0
    for shape in forward.shapes():
        end = start + shape[along]
        parts.append(b.slice(grad, [start], [end], axes=[along], infer_flags=[-1]))
        start = end
    return parts


@gradient_rule("stack")
def stack(b: Builder, forward: Forward, grad: Value, axis: int) -> list[Value]:
    return list(b.unstack(grad, axis=axis % grad.rank, num=len(forward.shapes())))


@gradient_rule("split", "split_with_num")
def split(b: Builder, axis: Value, grads: list[Value]) -> Value:
    return b.concat(grads, axis)


@gradient_rule("unbind", "unstack")
def unbind(b: Builder, grads: list[Value], axis: int) -> Value:
    return b.stack(grads, axis=axis)


@gradient_rule("meshgrid")
def meshgrid(b: Builder, forward: Forward, grads: list[Value]) -> list[Value]:
    gradients = []
    for i, (grad, shape) in enumerate(zip(grads, forward.shapes(), strict=True)):
        others = [axis for axis in range(len(grads)) if axis != i]
        gradients.append(b.reshape(b.sum(grad, others) if others else grad, shape))
    return gradients


@gradient_rule("embedding")
def embedding(
    b: Builder, forward: Forward, x: Value, grad: Value, padding_idx: int
) -> tuple[None, Value]:
    ids = b.unsqueeze(x, [x.rank])
    if padding_idx != -1:
        is_padding = b.equal(ids, padding_idx)
        grad = grad * b.cast(~is_padding, dtype=grad.dtype)
        ids = b.where(is_padding, zeros_like(b, ids), ids)
    return None, b.scatter_nd_add(zeros(b, forward.shape("weight"), grad.dtype), ids, grad)


@gradient_rule("scatter_nd_add")
def scatter_nd_add(b: Builder, index: Value, grad: Value) -> tuple[Value, None, Value]:
    return grad, None, b.gather_nd(grad, index)


@gradient_rule("index_add")
def index_add(b: Builder, index: Value, grad: Value, axis: int) -> tuple[Value, None, Value]:
    return grad, None, b.index_select(grad, index, axis=axis)


@gradient_rule("affine_grid")
def affine_grid(b: Builder, grad: Value, align_corners: bool) -> Value:
    """The grid is the product of the matrices with the points, which the identity gives."""
    rank = grad.rank - 2
    identity = b.unsqueeze(b.tril(b.triu(zeros(b, [rank, rank + 1], grad.dtype) + 1)), [0])
    sizes = b.shape64(grad)
    shape: list[int | Value] = [1, 1, *(sizes[axis] for axis in range(1, rank + 1))]
    points = b.reshape(b.affine_grid(identity, shape, align_corners=align_corners), [-1, rank])
    points = b.concat([points, zeros_like(b, points[:, :1]) + 1], 1)
    return b.matmul(b.flatten(grad, start_axis=1, stop_axis=rank), points, transpose_x=True)
