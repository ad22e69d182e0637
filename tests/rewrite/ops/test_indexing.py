import numpy as np
import pytest

from tests.support.op_cases import check, generated, kernel


@generated
def test_gather(draw):
    x = draw.tensor(draw.shape(1, empty=False))
    axis = draw.axis(x.ndim)
    index = draw.indices(draw.choice([[], [0], [3], [2, 1]]), -x.shape[axis], x.shape[axis])
    check("gather", x, index, axis)


@generated
def test_index_select(draw):
    x = draw.tensor(draw.shape(1, empty=False))
    axis = draw.axis(x.ndim)
    index = draw.indices(draw.shape(1, 1), -x.shape[axis], x.shape[axis])
    check("index_select", x, index, axis=axis)


@generated
def test_gather_nd(draw):
    x = draw.tensor(draw.shape(1, empty=False))
    index = draw.indices([*draw.shape(0, 2), draw.randint(0, x.ndim)], -min(x.shape), min(x.shape))
    check("gather_nd", x, index, needs_sizes=True)


@generated
def test_index_sample(draw):
    x = draw.tensor(draw.shape(2, 2, empty=False))
    check("index_sample", x, draw.indices([len(x), draw.randint(1, 5)], 0, x.shape[1]))


@generated
def test_take_along_axis(draw):
    x = draw.tensor(draw.shape(1, empty=False))
    axis, shape = draw.randrange(x.ndim), [draw.randint(1, size) for size in x.shape]
    shape[axis] = draw.randint(1, 5)
    check("take_along_axis", x, draw.indices(shape, -x.shape[axis], x.shape[axis]), axis=axis)


@generated
def test_embedding(draw):
    weight, ids = draw.tensor([4, 3], ("float32", "float64")), draw.indices(draw.shape(), 0, 4)
    check("embedding", ids, weight, padding_idx=draw.randint(-1, 2))


@generated
def test_one_hot(draw):
    check("one_hot", draw.indices(draw.shape(), 0, 4), draw.randint(4, 6))


@pytest.mark.parametrize(
    "read",
    [
        lambda x: kernel("gather")(x, np.array([2]), 0),
        lambda x: kernel("index_select")(x, np.array([-3])),
        lambda x: kernel("gather_nd")(x, np.array([0, 3])),
        lambda x: kernel("take_along_axis")(x, np.array([[3]]), axis=1),
        lambda x: kernel("index_sample")(x, np.array([[0], [-1]])),
        lambda x: kernel("embedding")(np.array([-1]), x),
        lambda x: kernel("embedding")(np.array([0, -1]), x, padding_idx=0),
        lambda x: kernel("one_hot")(np.array([-1]), 3),
        lambda x: kernel("one_hot")(np.array([3]), 3),
    ],
)
def test_an_index_out_of_range_raises(read):
    with pytest.raises(IndexError):
        read(np.zeros((2, 3)))


@generated
def test_gather_tree(draw):
    ids = draw.indices(draw.shape(3, 3, empty=False), 0, 99)
    check("gather_tree", ids, draw.indices(ids.shape, 0, ids.shape[2], ids.dtype))
