"""Every kernel that is declared for the device runs on the strict stand-in for CuPy.

The host's result, which other tests compare with Paddle's, is the reference.
"""

import numpy as np
import pytest

import rewrite
from rewrite.errors import EvaluationError
from rewrite.evaluator import describe_plan
from rewrite.ops import DEFINITIONS, Kind
from tests.support import strict_cupy
from tests.support.oracle import as_inputs, assert_close


def floats(*shape):
    return np.random.default_rng(sum(shape)).uniform(0.1, 0.9, shape).astype("float32")


def case(*operands, **attrs):
    return operands, attrs


X, IMAGE, VOLUME = floats(3, 4), floats(2, 4, 5, 6), floats(1, 2, 3, 4, 5)
IDS, CHANNELS, FILTER = np.array([2, 0, 1]), floats(4), floats(4, 4, 3, 3)
RNN = case(
    floats(3, 2, 4),
    [floats(1, 2, 5)],
    [floats(15, 4), floats(15, 5), floats(15), floats(15)],
    np.array([3, 1], "int32"),
    np.zeros(1, "uint8"),
    input_size=4,
    hidden_size=5,
    mode="GRU",
)
REGION = {"starts": [1], "ends": [3], "steps": [1], "axes": [1]}
CASES = {
    **dict.fromkeys(["sum", "mean", "max", "min", "cumsum", "softmax", "log_softmax"], case(X)),
    **dict.fromkeys(["any", "all"], case(X > 0.5, axis=[1])),
    **dict.fromkeys(["argmax", "argmin", "argsort"], case(np.where(X > 0.7, np.nan, X))),
    **dict.fromkeys(["layer_norm", "instance_norm", "flatten", "squeeze"], case(IMAGE)),
    **dict.fromkeys(["share_data", "unbind", "unstack"], case(X)),
    **dict.fromkeys(["concat", "stack", "add_n"], case([X, X])),
    **dict.fromkeys(["conv2d", "conv2d_transpose"], case(IMAGE, FILTER, paddings=[1, 1])),
    **dict.fromkeys(["conv3d", "conv3d_transpose"], case(VOLUME, floats(2, 2, 2, 2, 2))),
    **dict.fromkeys(
        ["depthwise_conv2d", "depthwise_conv2d_transpose"],
        case(IMAGE, floats(4, 1, 3, 3), groups=4),
    ),
    **dict.fromkeys(
        ["nearest_interp", "bilinear_interp", "bicubic_interp"],
        case(IMAGE, out_h=7, out_w=4, align_corners=False),
    ),
    **dict.fromkeys(["gather", "index_select"], case(X, IDS - 1)),
    **dict.fromkeys(["floor_divide", "remainder"], case(IDS * 5 - 4, IDS + 1)),
    **dict.fromkeys(["bitwise_and", "bitwise_or", "bitwise_xor"], case(IDS, IDS + 1)),
    **dict.fromkeys(["matmul", "bmm"], case(floats(2, 3, 4), floats(2, 4, 5))),
    **dict.fromkeys(["reshape", "tile"], case(X, [4, 3])),
    "acosh": case(X + 1),
    "arange": case(1, 200, 2, dtype="int64"),
    "assign_out": case(X, X + 1),
    "assign_value": case(X, shape=[2], values=[1.0, 2.0]),
    "batch_norm": case(IMAGE, *[CHANNELS] * 4),
    "bitwise_not": case(IDS),
    "cast": case(X * 9, dtype="int32"),
    "clip": case(X, 0.3, 0.6),
    "dropout": case(X, is_test=True),
    "embedding": case(IDS, X, padding_idx=1),
    "expand": case(X, [2, 3, 4]),
    "expand_as": case(X, floats(2, 3, 4)),
    "fill": case(X, 2.0),
    "flip": case(X, axis=[1]),
    "full": case(shape=[100, 100], value=2.0),
    "full_like": case(X, 2.0),
    "full_with_tensor": case(floats(1), [2, 3]),
    "gather_nd": case(X, IDS[:, None]),
    "grid_sample": case(IMAGE, floats(2, 3, 3, 2) * 3 - 1.5),
    "group_norm": case(IMAGE, groups=2),
    "increment": case(np.array([3])),
    "linear_interp": case(floats(1, 2, 3), out_w=5),
    "logical_not": case(X > 0.5),
    "meshgrid": case([CHANNELS, floats(3)]),
    "one_hot": case(IDS, 4),
    "pad": case(X, paddings=[1, 0, 2, 1]),
    "pad3d": case(VOLUME, [1] * 6, mode="reflect"),
    "pool2d": case(IMAGE, [3, 3], paddings=[1, 1], pooling_type="avg"),
    "pool3d": case(VOLUME, kernel_size=[3, 2, 2]),
    "prelu": case(X - 0.5, floats(1)),
    "rnn": RNN,
    "roll": case(X, [1], axis=[1]),
    "select_input": case(np.array([1], "int32"), X, X + 1),
    "set_value": case(X, values=[5.0], **REGION),
    "set_value_with_tensor": case(X, floats(3, 2), **REGION),
    "slice": case(X, [1], [2], axes=[0], decrease_axis=[0]),
    "split": case(X, [1, 3], 1),
    "split_with_num": case(X, 1, num=2),
    "strided_slice": case(X, [3], [0], [-2], axes=[1]),
    "topk": case(floats(2, 600), 3),
    "transpose": case(X, perm=[1, 0]),
    "trilinear_interp": case(VOLUME, out_d=2, out_h=5, out_w=7),
    "unsqueeze": case(X, [1]),
    "view_shape": case(X, dims=[4, 3]),
    "where": case(X > 0.5, X, -X),
}
LISTS = """
    %x = data(name="x") : f32[3,4]
    %zero = full(value=0) : i64[1]
    %one = full(value=1) : i64[1]
    %array = create_array(dtype="float32")
    %a = array_write_(%array, %x, %zero)
    %b = array_write_(%a, %x, %zero)
    %listed = assign_value(values=[1.0,2.0,3.0,4.0], shape=[4], dtype="float32")
    %negated = scale_(%listed, scale=-1.0)
    %y = multiply(%x, %negated)
    %c = array_write_(%b, %y, %one)
    %same = assign_array_(%c)
    %copy = assign_array(%same)
    %part = slice_array(%copy, starts=[0], ends=[2])
    %joined, %sizes = array_to_tensor(%part)
    %second = slice_array_dense(%c, starts=[1])
    %rest, %last = array_pop(%c)
    %first = array_read(%rest, %zero)
    %both = combine(%first, %last)
    %p, %q = builtin.split(%both)
    %stack, %inlet, %outlet = cf.stack_create()
    cf.tuple_push(%inlet, %q)
    %popped = cf.tuple_pop(%outlet) : f32[3,4]
    fetch(%joined, %sizes, %second, %p, %popped)
"""
ON_LISTS = {op.name for op in rewrite.parse(LISTS).walk() if op.short_name not in CASES}
ON_DEVICE = sorted(name for name, each in DEFINITIONS.items() if each.device)


def one_op(name, operands, attrs):
    """The op, and after it an op that wants its result on the device."""
    b = rewrite.Builder()
    inputs, feeds = as_inputs(operands, lambda feed, x: b.input(feed, x.shape, x.dtype))
    op = b.emit(name, *inputs, **attrs)
    for result in op.results:
        is_list = hasattr(result.type, "members")
        for value in b.create("builtin.split", [result]).results if is_list else [result]:
            b.output(b.assign(value))
    return b.program, op, feeds


def assert_same_on_device(program, ops, feeds):
    plan = describe_plan(program, "cuda").splitlines()
    for op in ops:
        lines = [line for line in plan if f" {op.short_name}(" in line and " kernel " in line]
        assert lines and all("cuda>" in line for line in lines), op.name
    with strict_cupy.installed():
        outputs = rewrite.evaluate(program, feeds, device="cuda")
    assert_close(outputs, rewrite.evaluate(program, feeds), 1e-6)


@pytest.mark.parametrize("name", [name for name in ON_DEVICE if name not in ON_LISTS])
def test_a_kernel_gives_on_the_device_what_it_gives_on_the_host(name):
    tensors = [operand for operand in DEFINITIONS[name].operands if operand.kind is Kind.TENSOR]
    elementwise = case(*[X, X[::-1]][: len(tensors) or 1])
    short = name.partition(".")[2].rstrip("_")
    assert short in CASES or DEFINITIONS[name].elementwise, "add a case for this op"
    operands, attrs = CASES.get(short, elementwise)
    if name == "pd_op.assign_value":
        operands, attrs = (), {"shape": [5000], "values": list(range(5000))}
    program, op, feeds = one_op(name, operands, attrs)
    assert_same_on_device(program, [op], feeds)


def test_the_kernels_of_lists_give_the_same():
    program = rewrite.parse(LISTS)
    ops = [op for op in program.walk() if op.name in ON_LISTS.intersection(ON_DEVICE)]
    assert_same_on_device(program, [op for op in ops if op.results and op.operands], {"x": X})


@pytest.mark.parametrize(
    ("name", "operands"),
    [("gather", [X, IDS + 1]), ("gather_nd", [X, IDS[:, None] - 4]), ("embedding", [IDS - 1, X])],
)
def test_an_index_out_of_range_is_an_error_and_does_not_wrap_around(name, operands):
    program, _, feeds = one_op(name, operands, {})
    with strict_cupy.installed(), pytest.raises(EvaluationError, match="is not in the range"):
        rewrite.evaluate(program, feeds, device="cuda")


@pytest.mark.parametrize(
    "misuse", [np.asarray, bool, lambda x: x + np.ones(1), lambda x: np.maximum.reduce(x)]
)
def test_the_stand_in_is_strict(misuse):
    with pytest.raises(strict_cupy.Misuse):
        misuse(strict_cupy.cupy.ones(1))
