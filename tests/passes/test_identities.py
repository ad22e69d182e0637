import pytest

from passes.identities import remove_identities
from tests.passes.fusion.support import fed, rewrites, stays, stored
from tests.passes.test_shape_arithmetic import size


def source(shape=(2, 3), dtype="f32"):
    return fed("x", shape, dtype) + "; %t = flip(%x, axis=[0])"


CONSTANTS = stored("zeros", [3], 0.0), stored("one", [1, 1], 1.0)


@pytest.mark.parametrize(
    "identity",
    [
        "assign(%t)",
        'cast(%t, dtype="float32")',
        'dropout(%t, _, p=0.25, is_test=true, mode="upscale_in_train")',
        "dropout(%t, _, p=0.0, is_test=true)",
        "scale(%t, 1.0, bias_after_scale=false)",
        "add(%zeros, %t)",
        "subtract(%t, %zeros)",
        "multiply(%one, %t)",
        "divide(%t, %one)",
        "transpose(%t, perm=[-2,1])",
        "reshape(%t, shape=[0,3])",
        "reshape(%t, shape=[-1,3])",
        "flatten(%t, start_axis=1, stop_axis=-1)",
        "squeeze(%t, axis=[1])",
        "tile(%t, repeat_times=[1])",
        "expand(%t, shape=[-1,-1])",
        "slice(%t, starts=[0,0], ends=[2147483647,3], axes=[0,-1])",
        "slice(%t, starts=[-3], ends=[2147483647], axes=[1])",
        "strided_slice(%t, starts=[0,-7], ends=[2147483647,3], strides=[1,1], axes=[0,1])",
        "concat([%t], axis=1)",
    ],
)
def test_an_identity_goes(identity):
    rewrites(remove_identities, source([-1, 3]), *CONSTANTS, f"%y = {identity}", into="flip")


@pytest.mark.parametrize(
    ("shape", "op"),
    [
        ([2, 3], 'cast(%t, dtype="float64")'),
        ([2, 3], 'dropout(%t, _, p=0.25, mode="upscale_in_train")'),
        ([2, 3], "scale(%t, 1.0, bias=1e-30)"),
        ([2, 3], "scale(%t, 1.0000001)"),
        ([2, 3], "subtract(%zeros, %t)"),
        ([2, 3], "divide(%one, %t)"),
        ([2, 1], "add(%t, %zeros)"),
        ([2, -1], "add(%t, %zeros)"),
        ([3], "multiply(%t, %one)"),
        ([3, 3], "transpose(%t, perm=[1,0])"),
        ([2, 3], "reshape(%t, shape=[3,2])"),
        ([-1, -1], "reshape(%t, shape=%sizes)"),
        ([-1, 3], "squeeze(%t, axis=[0]) : f32[-1,3]"),
        ([-1, 3], "tile(%t, repeat_times=[2,1])"),
        ([2, 3], "tile(%t, repeat_times=[1,1,1])"),
        ([-1, 3], "expand(%t, shape=[4,3])"),
        ([2, 3], "slice(%t, starts=[1], ends=[3], axes=[1])"),
        ([2, 3], "slice(%t, starts=[0], ends=[-1], axes=[1])"),
        ([-1, 3], "slice(%t, starts=[0], ends=[1000], axes=[0])"),
        ([1, 3], "slice(%t, starts=[0], ends=[1], axes=[0], decrease_axis=[0])"),
        ([2, 3], "slice(%t, starts=[-2], ends=[3], axes=[1])"),
        ([-1, 3], "slice(%t, starts=[-1000], ends=[2147483647], axes=[0])"),
        ([2, 3], "slice(%t, starts=[0,0], ends=%sizes, axes=[0,1])"),
        ([2, 3], "strided_slice(%t, starts=[0], ends=[3], strides=[2], axes=[1])"),
        ([2, 3], "concat([%t, %t], axis=0)"),
    ],
)
def test_what_may_change_something_stays(shape, op):
    stays(remove_identities, source(shape), *CONSTANTS, fed("sizes", [2], "i64"), f"%y = {op}")


def test_a_neutral_operand_of_a_wider_dtype_stays():
    stays(remove_identities, source(), stored("one", [1], 1.0, "f64"), "%y = multiply(%t, %one)")


def test_a_copy_that_a_write_tells_apart_stays():
    stays(remove_identities, source(), "%y = assign(%t); %r = relu_(%t); fetch(%y, %r)")


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_the_older_dropout_is_a_factor(dtype):
    lines = source(dtype=dtype), "%y = dropout(%t, _, p=0.1, is_test=true)"
    rewrites(remove_identities, *lines, into="flip scale")


@pytest.mark.parametrize(("dtype", "outputs"), [("f16", "%y"), ("f32", "%y, %mask")])
def test_a_dropout_in_half_precision_or_with_its_mask_read_stays(dtype, outputs):
    lines = f"%y, %mask = dropout(%t, _, p=0.1, is_test=true); fetch({outputs})"
    stays(remove_identities, source(dtype=dtype), lines)


def casts(dtype, between, last):
    return source(dtype=dtype), f'%c = cast(%t, dtype="{between}"); %y = cast(%c, dtype="{last}")'


@pytest.mark.parametrize(
    ("dtypes", "left"),
    [
        (("f32", "float64", "float32"), ""),
        (("i32", "float64", "int32"), ""),
        (("bool", "float32", "bool"), ""),
        (("i32", "int64", "uint8"), "cast"),
        (("f32", "float64", "int64"), "cast"),
        (("bool", "int32", "float32"), "cast"),
    ],
)
def test_a_cast_that_loses_nothing_is_skipped(dtypes, left):
    rewrites(remove_identities, *casts(*dtypes), into=f"flip {left}")


def test_a_skipped_cast_is_kept_for_its_other_reader():
    lines = *casts("f32", "float64", "float32"), "fetch(%y, %c)"
    rewrites(remove_identities, *lines, into="flip cast")


@pytest.mark.parametrize(
    "dtypes",
    [
        ("f32", "float16", "float32"),
        ("f32", "int64", "float32"),
        ("i32", "float32", "int32"),
        ("i64", "float64", "int64"),
        ("i64", "int32", "int64"),
        ("i8", "uint8", "int32"),
        ("f32", "bool", "float32"),
        ("i32", "float64", "uint8"),
    ],
)
def test_a_cast_that_may_lose_something_stays(dtypes):
    stays(remove_identities, *casts(*dtypes))


def test_unpacking_gives_what_was_packed():
    lines = "%v = combine(%x, %t); %a, %b = builtin.split(%v); %y = subtract(%b, %a)"
    after = rewrites(remove_identities, source(), lines, into="flip subtract")
    assert after.outputs[0].op.operand(1) is after.inputs["x"]


@pytest.mark.parametrize(
    "ends", ["%e = stack([%n])", '%c = cast(%n, dtype="int32"); %e = stack([%c])']
)
def test_a_slice_up_to_the_tensor_s_own_size_goes(ends):
    lines = fed("x", [-1, -1]), "%t = tanh(%x)", size("n", "x", 1), ends
    rewrites(remove_identities, *lines, "%y = slice(%t, [0], %e, axes=[1])", into="tanh")
    stays(remove_identities, *lines, "%y = slice(%t, [0], %e, axes=[0])")


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize(("parts", "left"), [("%none, %t", ""), ("%t, %none, %x", "concat")])
def test_an_empty_part_is_not_joined(axis, parts, left):
    lines = f"%none = slice(%t, [2], [2], axes=[{axis % 2}]); %y = concat([{parts}], axis={axis})"
    rewrites(remove_identities, source([-1, 3]), lines, into=f"flip {left}")


def test_parts_that_are_empty_along_another_axis_stay():
    stays(remove_identities, source([0, 3]), "%y = concat([%t, %x], axis=1)")
