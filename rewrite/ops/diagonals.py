"""Ops that read, make or overwrite diagonals and triangles."""

import numpy as np

from rewrite.ir import DYNAMIC, Place, Shape, TensorType
from rewrite.ops.common import ALL, common_dtype, normalize_axis
from rewrite.ops.definition import Family
from rewrite.ops.dimensions import check_rank, common_shape, total, without_axes
from rewrite.ops.elementwise import WIDE_NUMBERS, narrowed, widened
from rewrite.ops.schema import DType, Long, Tensor
from rewrite.ops.structure import UNSET, convert

define = Family("diagonals")


def _plane(rank: int, axis1: int, axis2: int) -> tuple[int, int]:
    axes = normalize_axis(axis1, rank), normalize_axis(axis2, rank)
    if axes[0] == axes[1]:
        raise ValueError(f"a diagonal needs two different axes, not {axis1} and {axis2}")
    return axes


def _diagonal_shape(shape: Shape, offset: int, axis1: int, axis2: int) -> Shape:
    axes = _plane(len(shape), axis1, axis2)
    rows, columns = shape[axes[0]], shape[axes[1]]
    length = max(min(rows + min(offset, 0), columns - max(offset, 0)), 0)
    return (*without_axes(shape, axes), DYNAMIC if DYNAMIC in (rows, columns) else length)


@define(
    "diagonal",
    infer=lambda x, **plane: x.with_shape(_diagonal_shape(x.shape, **plane)),
    dtypes=ALL,
    view=True,
)
def diagonal(x: Tensor, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """The diagonals of the planes of two axes, along a new last axis."""
    view = x.diagonal(offset, axis1, axis2)
    if x.flags.writeable:
        view.flags.writeable = True  # numpy's is read-only, Paddle's is not
    return view


def _embedded_shape(shape: Shape, offset: int, dim1: int, dim2: int) -> Shape:
    sizes, side = list(shape[:-1]), total((shape[-1], abs(offset)))
    for axis in sorted(_plane(len(shape) + 1, dim1, dim2)):
        sizes.insert(axis, side)
    return tuple(sizes)


@define(
    "diag_embed",
    infer=lambda input, **plane: input.with_shape(_embedded_shape(input.shape, **plane)),
    dtypes=ALL,
)
def diag_embed(input: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Square planes of zeros, with the last axis of the input on their diagonals."""
    out = np.zeros(_embedded_shape(input.shape, offset, dim1, dim2), input.dtype)
    diagonal(out, offset=offset, axis1=dim1, axis2=dim2)[...] = input
    return out


def _diag_shape(shape: Shape, offset: int) -> Shape:
    check_rank(shape, 0, 1, 2)
    if len(shape) == 2:
        return _diagonal_shape(shape, offset, 0, 1)
    return _embedded_shape(shape or (1,), offset, 0, 1)


@define("diag", infer=lambda x, offset: x.with_shape(_diag_shape(x.shape, offset)), dtypes=ALL)
def diag(x: Tensor, *, offset: int = 0, padding_value: float = 0.0) -> Tensor:
    """The diagonal of a matrix, or the matrix that has a vector as its diagonal."""
    if x.ndim == 2:
        return x.diagonal(offset).copy()
    out = np.full(_diag_shape(x.shape, offset), convert(padding_value, x.dtype.name))
    diagonal(out, offset=offset)[...] = x
    return out


def _matrices(x: TensorType) -> TensorType:
    if x.rank < 2:
        raise ValueError(f"the rank must be at least 2, not {x.rank}")
    return x


@define("fill_diagonal", infer=_matrices, dtypes=ALL, inplace=True, scatters=True)
def fill_diagonal(x: Tensor, *, value: float = 0.0, offset: int = 0, wrap: bool = False) -> Tensor:
    """Set a diagonal to one value; with `wrap`, a tall matrix has it again and again."""
    out, columns = x.copy(), x.shape[1]
    step = sum(out.strides) // out.itemsize if out.size else 1
    places = np.arange(0, out.size if wrap else min(out.size, columns * columns), step)
    shifted = places % max(columns, 1) + offset
    out.flat[places[(shifted >= 0) & (shifted < columns)] + offset] = convert(value, x.dtype.name)
    return out


def _with_diagonal(x: TensorType, y: TensorType, offset: int, dim1: int, dim2: int) -> TensorType:
    common_dtype(x, y)
    shape = _diagonal_shape(x.shape, offset, dim1, dim2)
    is_row = len(shape) == 1 and y.rank == 2  # how Paddle saves the diagonal of one matrix
    common_shape((1, *shape) if is_row else shape, y.shape)
    return x


@define("fill_diagonal_tensor", infer=_with_diagonal, dtypes=ALL, inplace=True, scatters=True)
def fill_diagonal_tensor(
    x: Tensor, y: Tensor, *, offset: Long = 0, dim1: int = 0, dim2: int = 1
) -> Tensor:
    """Put y on the diagonals of the planes of two axes."""
    out = x.copy()
    diagonal(out, offset=offset, axis1=dim1, axis2=dim2)[...] = y
    return out


@define(
    "tril", infer=_matrices, dtypes=ALL, inplace=True, passes_sizes=True, succeeds="known_sizes"
)
def tril(x: Tensor, *, diagonal: int = 0) -> Tensor:
    """Zero what lies above a diagonal of the last two axes."""
    return np.tril(x, diagonal)


@define(
    "triu", infer=_matrices, dtypes=ALL, inplace=True, passes_sizes=True, succeeds="known_sizes"
)
def triu(x: Tensor, *, diagonal: int = 0) -> Tensor:
    """Zero what lies below a diagonal of the last two axes."""
    return np.triu(x, diagonal)


@define(
    "trace",
    infer=lambda x, **plane: x.with_shape(_diagonal_shape(x.shape, **plane)[:-1]),
    dtypes=WIDE_NUMBERS,
)
def trace(x: Tensor, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """The sum of each diagonal."""
    return narrowed(widened(x).trace(offset, axis1, axis2), x)


def _lower_count(rows: int, columns: int, offset: int) -> int:
    """How many elements lie on and below a diagonal."""

    def triangle(side: int) -> int:
        return max(side, 0) * (side + 1) // 2

    whole = triangle(rows + offset) - triangle(offset)  # if the rows had no end
    return whole - (triangle(rows + offset - columns) - triangle(offset - columns))


@define(
    "tril_indices",
    infer=lambda rows, cols, offset, dtype: TensorType(
        dtype, (2, _lower_count(rows, cols, offset))
    ),
)
def tril_indices(
    *, rows: int, cols: int, offset: int = 0, dtype: DType = "int64", place: Place = UNSET
) -> Tensor:
    """The rows and the columns of the elements that `tril` keeps."""
    if not (rows and cols):
        raise NotImplementedError("the indices of an empty matrix")
    return np.array(np.tril_indices(rows, offset, cols), dtype)


@define(
    "triu_indices",
    infer=lambda row, col, offset, dtype: TensorType(dtype, (2, _lower_count(col, row, -offset))),
)
def triu_indices(
    *, row: int, col: int, offset: int = 0, dtype: DType = "int64", place: Place = UNSET
) -> Tensor:
    """The rows and the columns of the elements that `triu` keeps."""
    if not (row and col):
        raise NotImplementedError("the indices of an empty matrix")
    return np.array(np.triu_indices(row, offset, col), dtype)
