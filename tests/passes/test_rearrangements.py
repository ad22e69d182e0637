import pytest

from passes.rearrangements import merge_rearrangements
from tests.passes.fusion.support import fed, rewrites, stays


@pytest.mark.parametrize("dtype", ["f32", "i64", "bool"])
@pytest.mark.parametrize("perms", [("1,2,0", "0,2,1"), ("-1,0,1", "-2,0,-1")])
def test_transposes_become_one(dtype, perms):
    lines = "%t = transpose(%x, perm=[{}]); %y = transpose(%t, perm=[{}])".format(*perms)
    rewrites(merge_rearrangements, fed("x", [2, -1, 3], dtype), lines, into="transpose")


@pytest.mark.parametrize(
    ("shape", "first", "second"),
    [
        ([2, 3, 4], "reshape(%x, shape=[6,4])", "reshape(%r, shape=[3,-1])"),
        ([2, 3, 4], "reshape(%x, shape=[6,4])", "reshape(%r, shape=[0,2,2])"),
        ([-1, 3, 4], "flatten(%x, start_axis=0, stop_axis=1)", "reshape(%r, shape=[-1,4,1])"),
        ([-1, 3, 4], "unsqueeze(%x, axis=[1])", "flatten(%r, start_axis=1, stop_axis=3)"),
        ([2, 1, -1], "squeeze(%x, axis=[1])", "unsqueeze(%r, axis=[0,-1])"),
        ([1, 1], "reshape(%x, shape=[1])", "squeeze(%r, axis=[0])"),
    ],
)
def test_reshapes_become_one_and_free_sizes_stay_free(shape, first, second):
    lines = fed("x", shape), f"%r = {first}; %y = {second}"
    after = rewrites(merge_rearrangements, *lines, into="reshape")
    assert after.outputs[0].shape.count(-1) == shape.count(-1)


@pytest.mark.parametrize(
    ("shape", "first", "second"),
    [
        ([-1, 3, 4], "reshape(%x, shape=[-1,4])", "reshape(%r, shape=[0,2,2])"),
        ([-1, -1, 4], "unsqueeze(%x, axis=[0])", "unsqueeze(%r, axis=[0])"),
        ([3, 0], "unsqueeze(%x, axis=[0])", "unsqueeze(%r, axis=[0])"),
        ([-1, 3], "unsqueeze(%x, axis=[2])", "squeeze(%r, axis=[0]) : f32[-1,3,1]"),
        ([2, 3], "unsqueeze(%x, axis=[0])", "reshape(%r, shape=%sizes)"),
    ],
    ids=["copies a free size", "two free sizes", "empty", "may squeeze", "sizes are fed"],
)
def test_reshapes_that_stay(shape, first, second):
    lines = fed("x", shape), fed("sizes", [2], "i64"), f"%r = {first}; %y = {second}"
    stays(merge_rearrangements, *lines)


PAIRS = [
    ("transpose(%x, perm=[1,0,2])", "transpose(%r, perm=[0,2,1])"),
    ("reshape(%x, shape=[6,4])", "reshape(%r, shape=[3,-1])"),
]


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_the_inner_result_is_kept_for_its_other_reader(first, second):
    lines = fed("x", [2, 3, 4]), f"%r = {first}; %y = {second}; fetch(%y, %r)"
    after = rewrites(merge_rearrangements, *lines, into=f"{first.partition('(')[0]} " * 2)
    assert after.outputs[0].op.operand(0) is after.inputs["x"]


@pytest.mark.parametrize(("first", "second"), PAIRS)
@pytest.mark.parametrize("written", ["%x", "%r"])
def test_a_write_between_keeps_both(first, second, written):
    lines = f"%r = {first}; %w = relu_({written}); %y = {second}; fetch(%y, %w)"
    stays(merge_rearrangements, fed("x", [2, 3, 4]), lines, because="relu_ writes")
