import dataclasses
import pickle

import pytest

import rewrite
from rewrite.ir import (
    SelectedRowsType,
    StackType,
    TensorArrayType,
    TensorType,
    VectorType,
    compatible,
    create_shaped_type,
    join,
)


def f32(*shape):
    return TensorType("float32", shape)


def one_of_each():
    return [
        f32(2, 3),
        TensorType("float32", [2, 3], "NHWC"),
        SelectedRowsType("float32", [2, 3]),
        TensorArrayType("float32", [2, 3]),
        VectorType([f32(2, 3)]),
        StackType("inlet"),
    ]


def test_types_are_immutable_and_equal_by_value():
    assert one_of_each() == one_of_each() == pickle.loads(pickle.dumps(one_of_each()))
    assert len({*one_of_each(), *one_of_each()}) == len(one_of_each())
    with pytest.raises(dataclasses.FrozenInstanceError):
        f32(2).shape = (3,)


@pytest.mark.parametrize("type", one_of_each()[:3], ids=str)
def test_tensors_and_rows_take_another_shape(type):
    shaped = create_shaped_type(type, [-1, 2])
    assert (shaped.__class__, shaped.layout, shaped.shape) == (type.__class__, type.layout, (-1, 2))
    with pytest.raises(ValueError, match="a size or -1"):
        create_shaped_type(type, [-2])


@pytest.mark.parametrize("type", one_of_each()[3:], ids=str)
def test_other_types_do_not(type):
    with pytest.raises(ValueError, match="only dense tensors and selected rows"):
        create_shaped_type(type, [2])
    with pytest.raises(ValueError, match="only dense tensors and selected rows"):
        rewrite.Builder().create("custom.op", result_types=[type]).result.set_shape([2])


def test_join_and_compatible():
    assert join(f32(2, 3), f32(4, 3)) == f32(-1, 3)
    assert join(VectorType([f32(2)]), VectorType([f32(3)])) == VectorType([f32(-1)])
    assert compatible(f32(2, -1), f32(-1, 3))
    assert not compatible(f32(2, 3), f32(4, 3))
    for other in (f32(2), TensorType("int32", (2, 3)), SelectedRowsType("float32", (2, 3))):
        assert join(f32(2, 3), other) is None
        assert not compatible(f32(2, 3), other)


def test_a_dtype_error_names_the_op_the_input_and_the_dtypes():
    b = rewrite.Builder()
    with pytest.raises(ValueError, match=r"pow: input x is int8, but must be one of .*float32"):
        b.pow(b.input("x", [2], "int8"), y=2)
