from tests.support.op_cases import check, generated


@generated
def test_scatter(draw):
    x = draw.tensor(draw.shape(1, empty=False))
    index = draw.indices(draw.choice([[], [4], [3, 1]]), -len(x), len(x))
    updates = draw.tensor(index.shape[:1] + x.shape[1:], x.dtype)
    check("scatter" + "_" * draw.flag(), x, index, updates, overwrite=draw.flag())


@generated
def test_scatter_nd_add(draw):
    x = draw.tensor(draw.shape(1, empty=False))
    batch, depth = draw.shape(1, 2, empty=False), draw.randint(0, x.ndim)
    index = draw.indices([*batch, depth], -min(x.shape), min(x.shape))
    check("scatter_nd_add", x, index, draw.tensor([*batch, *x.shape[depth:]], x.dtype))


@generated
def test_index_add(draw):
    x = draw.tensor(draw.shape(1, empty=False))
    axis = draw.axis(x.ndim)
    index = draw.indices([3], 0, x.shape[axis])
    added = draw.tensor(x.take(index, axis).shape, x.dtype)
    check("index_add" + "_" * draw.flag(), x, index, added, axis=axis)


@generated
def test_index_put(draw):
    x = draw.tensor(draw.shape(1, empty=False))
    sizes = x.shape[: draw.randint(1, x.ndim)]
    indices = [draw.indices([draw.choice([1, 3])], -size, size, "int64") for size in sizes]
    if draw.random() < 0.3:
        indices = [draw.tensor(sizes, "bool")]
    value = draw.tensor(draw.choice([[1], x[tuple(indices)].shape]), x.dtype)
    check("index_put" + "_" * draw.flag(), x, indices, value, accumulate=draw.flag())


@generated
def test_put_along_axis(draw):
    for reduce in ("assign", "add", "multiply", "mean", "amax", "amin"):
        x = draw.tensor(draw.shape(1, 3, empty=False))
        axis, shape = draw.randrange(x.ndim), [draw.randint(1, size) for size in x.shape]
        indices = draw.indices(shape, -x.shape[axis], x.shape[axis])
        attrs = {"axis": axis, "reduce": reduce, "include_self": draw.flag()}
        check(
            "put_along_axis" + "_" * draw.flag(), x, indices, draw.tensor(shape, x.dtype), **attrs
        )
