from tests.support.op_cases import REAL, check, generated


def plane(draw, rank):
    return [axis - rank * draw.flag() for axis in draw.sample(range(rank), 2)]


@generated
def test_diagonal(draw):
    x = draw.tensor(draw.shape(2))
    first, second = plane(draw, x.ndim)
    check("diagonal", x, offset=draw.randint(-3, 3), axis1=first, axis2=second)


@generated
def test_diag(draw):
    x = draw.tensor(draw.shape(0, 2, empty=False))
    check("diag", x, offset=draw.randint(-1, 1), padding_value=draw.choice([0, 2.5]))


@generated
def test_diag_embed(draw):
    x = draw.tensor(draw.shape(1, 3, empty=False))
    first, second = plane(draw, x.ndim + 1)
    check("diag_embed", x, offset=draw.randint(-2, 2), dim1=first, dim2=second)


@generated
def test_fill_diagonal(draw):
    shape = draw.choice([[7, 2], [8, 3], [2, 5], [3, 3, 3]])
    name, offset = draw.choice(["fill_diagonal", "fill_diagonal_"]), draw.randint(-2, 2)
    check(name, draw.tensor(shape), value=9.5, offset=offset, wrap=draw.flag())


@generated
def test_fill_diagonal_tensor(draw):
    x = draw.tensor([size + 1 for size in draw.shape(2)])
    (first, second), offset = draw.sample(range(x.ndim), 2), draw.randint(-1, 1)
    y = draw.tensor(x.diagonal(offset, first, second).shape, x.dtype)
    name = draw.choice(["fill_diagonal_tensor", "fill_diagonal_tensor_"])
    check(name, x, y, offset=offset, dim1=first, dim2=second)


@generated
def test_the_diagonal_of_a_matrix_may_come_as_a_row(draw):
    x = draw.tensor([3, 4])
    check("fill_diagonal_tensor_", x, draw.tensor([1, 3], x.dtype))


@generated
def test_triangles(draw):
    for name in ("tril", "triu"):
        x = draw.tensor(draw.shape(2), (*REAL, "bool"))
        check(name + "_" * draw.flag(), x, diagonal=draw.randint(-3, 3))


@generated
def test_trace(draw):
    x = draw.tensor(draw.shape(2), (*REAL, "complex64"))
    first, second = plane(draw, x.ndim)
    check("trace", x, offset=draw.randint(-3, 3), axis1=first, axis2=second)


@generated
def test_indices_of_triangles(draw):
    rows, columns = draw.randint(1, 5), draw.randint(1, 5)
    attrs = {"offset": draw.randint(-5, 5), "dtype": draw.choice(["int32", "int64"])}
    check("tril_indices", rows=rows, cols=columns, **attrs)
    check("triu_indices", row=rows, col=columns, **attrs)
