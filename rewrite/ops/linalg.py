"""Products of vectors, matrices and tensors."""

import math
import string

import numpy as np

from rewrite.ir import DYNAMIC, Shape, TensorType
from rewrite.ops.common import FLOATS, broadcast_shapes, common_dtype
from rewrite.ops.definition import define
from rewrite.ops.elementwise import (
    WIDE_NUMBERS,
    broadcast_type,
    converting_type,
    matched,
    narrowed,
    widened,
)
from rewrite.ops.schema import Tensor, Tensors


def _same_size(a: int, b: int) -> int:
    if a != b and DYNAMIC not in (a, b):
        raise ValueError(f"the sizes {a} and {b} must be equal")
    return max(a, b)


def _require_ranks(types: tuple[TensorType, ...], *ranks: int) -> None:
    common_dtype(*types)
    if tuple(type.rank for type in types) != ranks:
        raise ValueError(f"the inputs must have the ranks {' and '.join(map(str, ranks))}")


def _infer_matmul(
    x: TensorType, y: TensorType, transpose_x: bool = False, transpose_y: bool = False
) -> TensorType:
    if not (x.rank and y.rank):
        raise ValueError("a 0-d tensor is no matrix or vector")
    *rows, left = x.shape[-2:][:: -1 if transpose_x else 1]
    right, *columns = y.shape[-2:][:: -1 if transpose_y else 1]
    _same_size(left, right)
    batch = converting_type(x.with_shape(x.shape[:-2]), y.with_shape(y.shape[:-2]))
    return batch.with_shape((*batch.shape, *rows, *columns))


@define("matmul", dtypes=WIDE_NUMBERS, infer=_infer_matmul)
def matmul(x: Tensor, y: Tensor, *, transpose_x: bool = False, transpose_y: bool = False) -> Tensor:
    """The matrix product over the last two axes; the others broadcast. A vector is not turned."""
    x = matched(x, y)
    a = widened(x.mT if transpose_x and x.ndim > 1 else x)
    b = widened(y.mT if transpose_y and y.ndim > 1 else y)
    if a.ndim > 2 and b.ndim == 2:  # one large product is faster than one for each matrix
        rows = a.reshape(math.prod(a.shape[:-1]), a.shape[-1])
        return narrowed((rows @ b).reshape(*a.shape[:-1], b.shape[1]), x)
    return narrowed(a @ b, x)


def _infer_bmm(x: TensorType, y: TensorType) -> TensorType:
    _require_ranks((x, y), 3, 3)
    _same_size(x.shape[0], y.shape[0])
    return _infer_matmul(x, y)


@define("bmm", dtypes=FLOATS, infer=_infer_bmm)
def bmm(x: Tensor, y: Tensor) -> Tensor:
    """The products of two equally long batches of matrices."""
    return matmul(x, y)


def _infer_mv(x: TensorType, vec: TensorType) -> TensorType:
    _require_ranks((x, vec), 2, 1)
    return _infer_matmul(x, vec)


@define("mv", dtypes=FLOATS, infer=_infer_mv)
def mv(x: Tensor, vec: Tensor) -> Tensor:
    """The product of a matrix and a vector."""
    return matmul(x, vec)


def _infer_dot(x: TensorType, y: TensorType) -> TensorType:
    if x.rank != y.rank or x.rank not in (1, 2):
        raise ValueError("the inputs must both have rank 1 or both rank 2")
    return TensorType(common_dtype(x, y), tuple(map(_same_size, x.shape, y.shape))[:-1])


@define("dot", dtypes=WIDE_NUMBERS, infer=_infer_dot, commutative=True)
def dot(x: Tensor, y: Tensor) -> Tensor:
    """The inner product of two vectors, or of each pair of rows."""
    return narrowed((widened(x) * widened(y)).sum(-1), x)


def _infer_addmm(input: TensorType, x: TensorType, y: TensorType) -> TensorType:
    _require_ranks((x, y), 2, 2)
    return broadcast_type(input, _infer_matmul(x, y))


@define("addmm", dtypes=FLOATS, infer=_infer_addmm, inplace=True)
def addmm(input: Tensor, x: Tensor, y: Tensor, *, beta: float = 1.0, alpha: float = 1.0) -> Tensor:
    """beta * input + alpha * (x @ y). With a beta of 0, the input is not read."""
    out = alpha * (widened(x) @ widened(y))
    return narrowed(out + beta * widened(input) if beta else out, x)


def _einsum_shape(equation: str, shapes: list[Shape]) -> Shape:
    terms, arrow, result = equation.replace(" ", "").partition("->")
    if terms.count(",") + 1 != len(shapes):
        raise ValueError(f"{equation!r} is not an equation for {len(shapes)} inputs")
    sizes: dict[str, Shape] = {}  # for each label its size, and for "." those of the ellipsis
    for term, shape in zip(terms.replace("...", ".").split(","), shapes, strict=True):
        spare = len(shape) - len(term.replace(".", ""))
        if spare < 0 or (spare and "." not in term):
            raise ValueError(f"{term!r} does not label the shape {list(shape)}")
        for label in term:
            width = spare if label == "." else 1
            sizes[label] = broadcast_shapes(sizes.get(label, ()), shape[:width])
            shape = shape[width:]
    if not arrow:
        result = "..." + "".join(c for c in sorted(string.ascii_letters) if terms.count(c) == 1)
    sizes.setdefault(".", ())
    return tuple(size for label in result.replace("...", ".") for size in sizes[label])


def _infer_einsum(
    x: list[TensorType], equation: str
) -> tuple[TensorType, list[TensorType], list[TensorType]]:
    out = TensorType(common_dtype(*x), _einsum_shape(equation, [type.shape for type in x]))
    return out, x, x


@define("einsum", dtypes=WIDE_NUMBERS, infer=_infer_einsum, auxiliary_results=True)
def einsum(x: Tensors, *, equation: str) -> tuple[Tensor, list[Tensor], list[Tensor]]:
    """A sum of products in Einstein's notation. The other results serve Paddle's gradient."""
    out = np.einsum(equation, *map(widened, x), optimize=len(x) > 1)
    return narrowed(out, x[0]), list(x), list(x)
