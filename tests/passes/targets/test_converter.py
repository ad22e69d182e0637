"""Each known fault of paddle2onnx, against the converter itself."""

import numpy as np
import pytest

import passes
import rewrite
from passes.runtimes.client import RuntimeFailure
from passes.targets import converter
from tests.support.loaders import random_feeds
from tests.support.oracle import assert_close, needs_paddle, run_in_paddle
from tests.support.parity import distance

pytestmark = needs_paddle
FAULTS = (*converter.MISREAD, *converter.UNSUPPORTED)
ROUNDING = 1e-5


def by_name(faults):
    return pytest.mark.parametrize("fault", faults, ids=lambda fault: fault.name)


@pytest.fixture
def onnx_error(runtimes, tmp_path):
    """How far a converted program is from what the Executor makes of the original."""

    def measure(original, program):
        inputs = [random_feeds(original)]
        expected, got = (tmp_path / name / "inference.json" for name in ("original", "converted"))
        rewrite.save(original, expected)
        rewrite.save(program, got)
        outputs = runtimes.run(got, "onnx", inputs, rounds=1)[0]
        return distance(outputs, runtimes.run(expected, "executor", inputs, rounds=1)[0])

    return measure


def example_of(fault):
    program = rewrite.parse(fault.examples[0])
    assert fault.find(program)
    return program


def optimized(program, target):
    result = program.clone()
    passes.optimize(result, target=target)
    return result


@by_name([fault for fault in converter.MISREAD if fault.examples])
def test_the_converter_misreads(fault, onnx_error):
    program = example_of(fault)
    assert onnx_error(program, program) > ROUNDING


@by_name(converter.UNSUPPORTED)
def test_the_conversion_fails(fault, onnx_error):
    program = example_of(fault)
    with pytest.raises(RuntimeFailure) as raised:
        onnx_error(program, program)
    assert raised.value.runtime == "onnx"


@by_name([fault for fault in FAULTS if fault.remedy])
def test_the_generic_target_mends(fault, onnx_error):
    program = example_of(fault)
    assert onnx_error(program, optimized(program, "generic")) < ROUNDING


def test_a_spelled_out_gelu_is_right_with_onednn(runtimes, tmp_path):
    text = '%x = data(name="x") : f32[2,3,8,5] %r = relu(%x) %y = gelu(%r, approximate=true)'
    program = rewrite.parse(f"{text} fetch(%y)")
    rewrite.save(optimized(program, "generic"), path := tmp_path / "inference.json")
    feeds = random_feeds(program)
    expected = run_in_paddle(program, feeds)
    assert_close(runtimes.run(path, "onednn", [feeds])[-1], expected)


X = '%x = data(name="x") : f32[4,3,8]'

# Programs that convert right, and that the passes would turn into a fault if nothing stopped them.
TEMPTATIONS = {
    "onnx-approximate-gelu": """
        %cube = pow(%x, y=3.0) %small = scale(%cube, scale=0.044715) %cubic = add(%x, %small)
        %inner = scale(%cubic, scale=0.7978845608) %t = tanh(%inner)
        %gate = scale(%t, scale=0.5, bias=0.5) %y = multiply(%x, %gate) fetch(%y)
    """,
    "onnx-loop-variable": """
        %first = tanh(%x) %second = sin(%x)
        %start = full(value=0) : i64[] %limit = full(value=3) : i64[]
        %go = less_than(%start, %limit)
        %n, %y, %z = while(%go, %start, %first, %second) { ^(%i, %a, %b)
            %one = full(value=1) : i64[] %j = add(%i, %one) %more = less_than(%j, %limit)
            %sum = add(%a, %b) %copy = assign(%a)
            yield(%more, %j, %sum, %copy)
        }
        fetch(%y) fetch(%z)
    """,
    "onnx-layer-norm": """
        %mean = mean(%x, axis=[1,2], keepdim=true) %centred = subtract(%x, %mean)
        %squares = square(%centred) %variance = mean(%squares, axis=[1,2], keepdim=true)
        %padded = scale(%variance, scale=1.0, bias=0.00001) %deviation = sqrt(%padded)
        %y = divide(%centred, %deviation) fetch(%y)
    """,
    "onnx-output-name": """
        %y = scale(%x, scale=1.0) fetch(%y)
        %w = parameter(name="w", values=[1.0,2.0]) : f32[2] %z = tanh(%w) fetch(%z)
    """,
}


@pytest.mark.parametrize("name", TEMPTATIONS)
def test_no_rewrite_brings_a_fault_in(name, onnx_error):
    program = rewrite.parse(X + TEMPTATIONS[name])
    (fault,) = (each for each in FAULTS if each.name == name)
    unguarded = program.clone()
    rewrite.pipeline.run_passes(unguarded, [passes.pipelines.fuse_for_size])
    assert fault.find(unguarded) and not fault.find(program)
    for target in ("generic", "paddle") if fault in converter.MISREAD else ("generic",):
        assert onnx_error(program, optimized(program, target)) < ROUNDING


def test_a_rule_of_a_user_cannot_bring_in_an_op_without_a_mapper():
    @rewrite.rule(rewrite.op("scale", rewrite.op("exp", rewrite.var("x")), 1, bias=-1))
    def use_expm1(b, x):
        return b.expm1(x)

    text = f"{X} %e = exp(%x) %y = scale(%e, scale=1.0, bias=-1.0) fetch(%y)"
    for target, is_used in (("paddle", True), ("generic", False)):
        passes.optimize(program := rewrite.parse(text), [use_expm1], target=target)
        assert bool(converter.unknown_op.find(program)) == is_used


@pytest.mark.parametrize("layout", ["NCDHW", "NDHWC"])
def test_the_default_target_pads_right_in_onnx_and_on_an_empty_image(layout, onnx_error):
    program = rewrite.parse(f"""pirw_text 1 (version=4)
        %x = data(name="x") : f32[2,2,-1,-1,3]
        %y = pad3d(%x, paddings=[0,2,1,1,3,0], pad_value=-2.5, data_format="{layout}")
        fetch(%y)
    """)
    result = optimized(program, "paddle")
    assert onnx_error(program, result) == 0
    borders = [(0, 0), (3, 0), (1, 1), (0, 2)]
    borders.insert(layout.index("C"), (0, 0))
    x = np.zeros((2, 2, 0, 1, 3), "float32")
    assert_close(rewrite.evaluate(result, {"x": x}), [np.pad(x, borders, constant_values=-2.5)])


def test_a_pad_that_crops_is_left_to_paddle():
    program = rewrite.parse("""pirw_text 1 (version=4)
        %x = data(name="x") : f32[1,2,1,4,3] %y = pad3d(%x, paddings=[1,-1,0,0,0,0]) fetch(%y)
    """)
    assert converter.concatenate_borders.find(optimized(program, "generic"))


def test_a_size_that_a_reshape_copies_is_still_declared(onnx_error):
    original = rewrite.parse("""
        %x = data(name="x") : f32[-1,4,6]
        %heads = reshape(%x, [0,0,2,-1]) : f32[-1,4,2,3]
        %s = sin(%heads) : f32[-1,4,2,3]
        %rows = reshape(%s, [0,-1]) : f32[-1,24]
        %halves = split_with_num(%rows, 1, num=2) : vec<f32[-1,12], f32[-1,12]>
        %first, %y = builtin.split(%halves) : f32[-1,12], f32[-1,12]
        fetch(%y)
    """)
    result = optimized(original, "generic")
    assert result.outputs[0].shape == (-1, 12)
    assert onnx_error(original, result) < 1e-6
