"""Products of vectors, matrices and tensors, and their inverses."""

import functools
import itertools
import math
import string

import numpy as np

from rewrite.ir import DYNAMIC, Shape, TensorType
from rewrite.ops.common import COMPLEX, FLOATS, broadcast_shapes, common_dtype
from rewrite.ops.definition import CannotInfer, Family
from rewrite.ops.dimensions import check_rank, common_shape, product
from rewrite.ops.elementwise import (
    WIDE_NUMBERS,
    broadcast_type,
    converting_type,
    matched,
    narrowed,
    widened,
)
from rewrite.ops.namespaces import is_on_device
from rewrite.ops.schema import Tensor, Tensors

define = Family("linalg", costly=True, accumulates="products")
_SOLVABLE = COMPLEX | {"float32", "float64"}
_FIRST_OF_THREE = 9
_FEW_ROWS = 3  # BLAS takes longer to pack a matrix than to multiply so many vectors by it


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


def _row_products(x: TensorType, result: TensorType) -> int:
    return math.prod(result.shape) * x.shape[-1]


def _matmul_products(x: TensorType, transpose_x: bool, result: TensorType) -> int:
    return math.prod(result.shape) * x.shape[-2 if transpose_x and x.rank > 1 else -1]


@define(
    "matmul",
    dtypes=WIDE_NUMBERS,
    infer=_infer_matmul,
    passes_sizes=True,
    multiply_adds=_matmul_products,
    device=True,
)
def matmul(x: Tensor, y: Tensor, *, transpose_x: bool = False, transpose_y: bool = False) -> Tensor:
    """The matrix product over the last two axes; the others broadcast. A vector is not turned."""
    x = matched(x, y)
    a = widened(x.mT if transpose_x and x.ndim > 1 else x)
    b = widened(y.mT if transpose_y and y.ndim > 1 else y)
    if a.ndim == b.ndim == 2 and len(a) <= _FEW_ROWS and not is_on_device(a):
        return narrowed((a[:, None] @ b)[:, 0], x)
    if a.ndim > 2 and b.ndim == 2:  # one large product is faster than one for each matrix
        rows = a.reshape(math.prod(a.shape[:-1]), a.shape[-1])
        return narrowed((rows @ b).reshape(*a.shape[:-1], b.shape[1]), x)
    return narrowed(a @ b, x)


def _infer_bmm(x: TensorType, y: TensorType) -> TensorType:
    _require_ranks((x, y), 3, 3)
    _same_size(x.shape[0], y.shape[0])
    return _infer_matmul(x, y)


@define(
    "bmm",
    dtypes=FLOATS,
    infer=_infer_bmm,
    passes_sizes=True,
    succeeds="known_sizes",
    multiply_adds=_row_products,
    device=True,
)
def bmm(x: Tensor, y: Tensor) -> Tensor:
    """The products of two equally long batches of matrices."""
    return matmul(x, y)


def _infer_mv(x: TensorType, vec: TensorType) -> TensorType:
    _require_ranks((x, vec), 2, 1)
    return _infer_matmul(x, vec)


@define("mv", dtypes=FLOATS, infer=_infer_mv, multiply_adds=_row_products)
def mv(x: Tensor, vec: Tensor) -> Tensor:
    """The product of a matrix and a vector."""
    return matmul(x, vec)


def _infer_dot(x: TensorType, y: TensorType) -> TensorType:
    if x.rank != y.rank or x.rank not in (1, 2):
        raise ValueError("the inputs must both have rank 1 or both rank 2")
    return TensorType(common_dtype(x, y), tuple(map(_same_size, x.shape, y.shape))[:-1])


@define("dot", dtypes=WIDE_NUMBERS, infer=_infer_dot, commutative=True, multiply_adds=_row_products)
def dot(x: Tensor, y: Tensor) -> Tensor:
    """The inner product of two vectors, or of each pair of rows."""
    return narrowed((widened(x) * widened(y)).sum(-1), x)


def _infer_addmm(input: TensorType, x: TensorType, y: TensorType) -> TensorType:
    _require_ranks((x, y), 2, 2)
    return broadcast_type(input, _infer_matmul(x, y))


@define("addmm", dtypes=FLOATS, infer=_infer_addmm, inplace=True, multiply_adds=_row_products)
def addmm(input: Tensor, x: Tensor, y: Tensor, *, beta: float = 1.0, alpha: float = 1.0) -> Tensor:
    """beta * input + alpha * (x @ y). With a beta of 0, the input is not read."""
    out = alpha * (widened(x) @ widened(y))
    return narrowed(out + beta * widened(input) if beta else out, x)


@define(
    "baddbmm",
    dtypes=FLOATS,
    infer=lambda x, y: _infer_bmm(x, y),
    inplace=True,
    multiply_adds=_row_products,
)
def baddbmm(
    input: Tensor, x: Tensor, y: Tensor, *, beta: float = 1.0, alpha: float = 1.0
) -> Tensor:
    """`addmm` on batches of matrices."""
    if input.ndim != 3:
        raise NotImplementedError("Paddle does not broadcast an input of lower rank as numpy does")
    return addmm(input, x, y, beta=beta, alpha=alpha)


def _infer_linear(
    input: TensorType, weight: TensorType, bias: TensorType, transpose_weight: bool
) -> TensorType:
    check_rank(weight.shape, 2)
    common_dtype(input, weight, bias)
    return _infer_matmul(input, weight, transpose_y=transpose_weight)


@define(
    "linear_v2",
    dtypes=FLOATS,
    infer=_infer_linear,
    since=4,
    multiply_adds=lambda input, result: _row_products(input, result),
)
def linear_v2(
    input: Tensor, weight: Tensor, bias: Tensor, *, transpose_weight: bool = False
) -> Tensor:
    """input @ weight + bias."""
    if bias.ndim > 1:
        raise NotImplementedError(f"a bias of rank {bias.ndim}")
    return matmul(input, weight, transpose_y=transpose_weight) + bias


def _infer_multi_dot(x: list[TensorType]) -> TensorType:
    common_dtype(*x)
    if len(x) < 2 or any(type.rank != 2 for type in x[1:-1]) or max(x[0].rank, x[-1].rank) > 2:
        raise ValueError("it takes two or more matrices, of which the outer ones may be vectors")
    return functools.reduce(_infer_matmul, x)


def _chain_products(x: list[TensorType]) -> int:
    """As if multiplied from left to right."""
    partial = list(itertools.accumulate(x, _infer_matmul))
    return sum(map(_row_products, partial, partial[1:]))


@define("multi_dot", dtypes=FLOATS, infer=_infer_multi_dot, multiply_adds=_chain_products)
def multi_dot(x: Tensors) -> Tensor:
    """The product of a chain of matrices."""
    return narrowed(np.linalg.multi_dot([widened(each) for each in x]), x[0])


def _infer_bilinear(x: TensorType, y: TensorType, weight: TensorType) -> TensorType:
    _require_ranks((x, y, weight), 2, 2, 3)
    common_shape((x.shape[1], y.shape[1]), weight.shape[1:])
    return x.with_shape((_same_size(x.shape[0], y.shape[0]), weight.shape[0]))


@define(
    "bilinear",
    dtypes=FLOATS,
    infer=_infer_bilinear,
    multiply_adds=lambda x, weight: x.shape[0] * math.prod(weight.shape),
)
def bilinear(x: Tensor, y: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x @ weight[k] @ y + bias[k], for each pair of rows and each k."""
    out = (widened(x) @ widened(weight) * widened(y)).sum(-1).T
    return narrowed(out if bias is None else out + bias, x)


def _infer_kron(x: TensorType, y: TensorType) -> TensorType:
    sizes = itertools.zip_longest(x.shape[::-1], y.shape[::-1], fillvalue=1)
    return TensorType(common_dtype(x, y), tuple(map(product, sizes))[::-1])


@define("kron", dtypes=WIDE_NUMBERS, infer=_infer_kron)
def kron(x: Tensor, y: Tensor) -> Tensor:
    """The Kronecker product: a copy of y times each element of x."""
    return narrowed(np.kron(x, y), x)


@define(
    "cross",
    dtypes=WIDE_NUMBERS,
    infer=lambda x, y: TensorType(common_dtype(x, y), common_shape(x.shape, y.shape)),
)
def cross(x: Tensor, y: Tensor, *, axis: int = _FIRST_OF_THREE) -> Tensor:
    """The cross product along an axis; the default stands for the first whose size is 3."""
    if axis == _FIRST_OF_THREE:
        axis = x.shape.index(3) if 3 in x.shape else 0
    _same_size(x.shape[axis], 3)
    return narrowed(np.cross(widened(x), widened(y), axis=axis), x)


def _infer_square(x: TensorType) -> TensorType:
    if x.rank < 2:
        raise ValueError(f"{x} holds no matrices")
    _same_size(*x.shape[-2:])
    return x


@define("inverse", dtypes=_SOLVABLE, infer=_infer_square)
def inverse(x: Tensor) -> Tensor:
    """The inverse of each matrix."""
    return np.linalg.inv(x)


@define("det", dtypes=_SOLVABLE, infer=lambda x: _infer_square(x).with_shape(x.shape[:-2]))
def det(x: Tensor) -> Tensor:
    """The determinant of each matrix."""
    return narrowed(np.linalg.det(x), x)


def _infer_solve(x: TensorType, y: TensorType) -> TensorType:
    common_dtype(x, y)
    if 1 < y.rank == x.rank - 1:
        if DYNAMIC in x.shape + y.shape:
            raise CannotInfer("y may be a batch of vectors or of matrices")
        if y.shape == _infer_square(x).shape[:-1]:
            return y
    return _infer_matmul(_infer_square(x), y)


@define("solve", dtypes=_SOLVABLE - COMPLEX, infer=_infer_solve)
def solve(x: Tensor, y: Tensor) -> Tensor:
    """What x must be multiplied by to give y. A y shaped as x less its last axis holds vectors."""
    if y.shape == x.shape[:-1]:
        return np.linalg.solve(x, y[..., None])[..., 0]
    return np.linalg.solve(x, y)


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


def _einsum_products(x: list[TensorType], equation: str) -> int:
    """One for each combination of the labels, as a single loop nest would take."""
    terms = equation.partition("->")[0]
    labels = "".join(sorted(set(terms) & set(string.ascii_letters)))
    sizes = _einsum_shape(f"{terms}->...{labels}", [type.shape for type in x])
    return math.prod(sizes) * (len(x) - 1)


@define(
    "einsum",
    dtypes=WIDE_NUMBERS,
    infer=_infer_einsum,
    auxiliary_results=True,
    multiply_adds=_einsum_products,
)
def einsum(x: Tensors, *, equation: str) -> tuple[Tensor, list[Tensor], list[Tensor]]:
    """A sum of products in Einstein's notation. The other results serve Paddle's gradient."""
    out = np.einsum(equation, *map(widened, x), optimize=len(x) > 1)
    return narrowed(out, x[0]), list(x), list(x)
