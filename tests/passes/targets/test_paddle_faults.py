"""Each known fault of Paddle's runtimes, against those runtimes themselves."""

import numpy as np
import pytest

import passes
import rewrite
from passes.runtimes.client import RuntimeFailure
from passes.targets import ONEDNN, TARGETS, onednn_empty, onednn_fusions, predictor, resizes
from rewrite.pipeline import run_passes
from tests.support.loaders import random_feeds
from tests.support.oracle import needs_paddle
from tests.support.parity import distance

pytestmark = needs_paddle
ROUNDING = 1e-5
# These need a program, a format version or a processor that not every example or machine has.
NOT_ALWAYS_SHOWN = {"onednn-outer-product", "onednn-prelu-layout", "onednn-scale-tag"}
EXAMPLES = [
    pytest.param(fault, text, id=f"{fault.name}-{i}")
    for fault in ONEDNN.faults
    if fault is not resizes.rename_any_resize  # test_resizes.py has it
    for i, text in enumerate(fault.examples)
]


@pytest.fixture
def error_in(runtimes, tmp_path):
    """How far the last call of a runtime is from what the Executor makes of the original."""

    def measure(runtime, original, program, inputs=None):
        feeds = random_feeds(original)
        inputs = inputs or [{name: np.flip(x) for name, x in feeds.items()}, feeds]
        expected, got = (tmp_path / name / "inference.json" for name in ("original", "result"))
        rewrite.save(original, expected)
        rewrite.save(program, got)
        right = runtimes.run(expected, "executor", inputs, rounds=1)[-1]
        try:
            return distance(runtimes.run(got, runtime, inputs)[-1], right)
        except RuntimeFailure:
            return np.inf

    return measure


def parse(text):
    return rewrite.parse(f"pirw_text 1 (version=4)\n{text}")


@pytest.mark.parametrize(("fault", "text"), EXAMPLES)
def test_the_runtime_has_the_fault_and_the_remedy_cures_it(fault, text, error_in):
    runtime = "predictor" if fault in predictor.FAULTS else "onednn"
    original, mended = parse(text), parse(text)
    assert fault.find(original)
    if fault.name not in NOT_ALWAYS_SHOWN:
        assert error_in(runtime, original, original) > ROUNDING
    run_passes(mended, [ONEDNN.pipeline[-1]], target=ONEDNN)
    assert not fault.find(mended)
    assert error_in(runtime, original, mended) < ROUNDING


@pytest.mark.parametrize(("fault", "text"), EXAMPLES)
def test_optimizing_again_keeps_the_remedy(fault, text):
    program = parse(text)
    assert passes.optimize(program, target="onednn").checked
    once = rewrite.format_program(program)
    assert not fault.find(program)
    passes.optimize(program, target="onednn", check=False)
    assert rewrite.format_program(program) == once


@pytest.mark.parametrize(
    "ops",
    [
        "%y = slice(%x, [-5], [99], axes=[2])",
        '%y = pool2d(%x, [1,2], adaptive=true, pooling_type="avg")',
        '%y = pool2d(%x, [2,2], strides=[2,2], ceil_mode=true, pooling_type="avg")',
        "%y = pool2d(%x, [2,2], strides=[2,2], ceil_mode=true, exclusive=false)",
        "%parts = split(%x, [1,-1], 2) %a, %y = builtin.split(%parts)",
        "%taps = tanh(%w) %y = conv2d(%x, %taps)",
        "%c = conv2d_transpose(%x, %w) %y = slice(%c, [1], [2], axes=[2])",
        "%c = conv2d_transpose(%x, %w) %k = max(%x, axis=[3], keepdim=true) %y = add(%c, %k)",
        "%t = transpose(%x, perm=[0,2,3,1]) %r = reshape(%t, [0,20,2]) %y = concat([%r, %r], 1)",
        '%y = pool2d(%x, [2,4], strides=[2,2], exclusive=false, pooling_type="avg")',
        *(
            f'%d = cast(%x, dtype="float64") {steps}'
            for steps in (
                "%p = multiply(%d, %d) %y = scale(%p, 2.0, bias=1.0)",
                "%p = multiply(%d, %d) %k = max(%x, axis=[]) %y = scale(%p, %k)",
                "%p = multiply(%d, %d) %t = tanh(%p) %y = add(%p, %t)",
                "%t = transpose(%d, perm=[0,2,3,1]) %y = reshape(%t, [0,20,2])",
                "%t = transpose(%d, perm=[0,1,3,2]) %y = matmul(%t, %d)",
                """%m = parameter(name="m") : f64[4,3] %v = parameter(name="v") : f64[3]
                %p = matmul(%d, %m) %s = add(%p, %v) %y = tanh(%s)""",
            )
        ),
    ],
)
def test_what_onednn_gets_right_is_no_fault(ops, error_in):
    program = parse(f"""
        %x = data(name="x") : f32[2,2,5,4]
        %w = parameter(name="w") : f32[2,2,1,1]
        {ops} fetch(%y)
    """)
    assert error_in("onednn", program, program) < ROUNDING
    assert not [fault for fault in ONEDNN.faults if fault.find(program)]


def test_an_adaptive_pool_is_right_on_sizes_other_than_its_first(error_in):
    original = parse("""
        %x = data(name="x") : f32[1,2,4,-1]
        %y = pool2d(%x, [1,3], adaptive=true, pooling_type="avg")
        fetch(%y)
    """)
    inputs = [{"x": np.float32(np.arange(8 * n).reshape(1, 2, 4, n) % 7)} for n in (6, 11)]
    assert error_in("onednn", original, original, inputs) > ROUNDING
    passes.optimize(program := original.clone(), target="onednn")
    assert error_in("onednn", original, program, inputs) < ROUNDING


def test_a_size_that_is_declared_last_lets_no_reader_overwrite_a_cast(error_in):
    original = parse("""
        %x = data(name="x") : f32[-1] %s = scale(%x, 9.0) %n = cast(%s, dtype="int64")
        %column = reshape(%n, [0,-1]) %one = full(value=1) : i64[1] %more = add(%column, %one)
        %flat = flatten(%more, start_axis=0) %y = equal(%flat, %n) fetch(%y)
    """)
    passes.optimize(program := original.clone())
    assert error_in("onednn", original, program) < ROUNDING


def test_a_product_and_a_new_axis_in_a_loop_stay_apart_in_float64(error_in):
    original = parse("""
        %x = data(name="x") : f32[2,2] %zero = full(value=0) : i64[] %go = full(value=1) : bool[]
        %n, %y = while(%go, %zero, %x) { ^(%i, %a)
            %one = full(value=1) : i64[] %j = add(%i, %one) %more = less_than(%i, %one)
            %p = multiply(%a, %x) %u = unsqueeze(%p, [1]) %next = max(%u, axis=[1])
            yield(%more, %j, %next)
        }
        fetch(%y)
    """)
    report = passes.optimize(program := original.clone(), target="onednn")
    assert "small_ops_in_float64" in report.rewrites
    assert error_in("onednn", original, program) < ROUNDING


@pytest.mark.parametrize("norm", ["batch_norm(%x, %v, %v, _, %v)", "layer_norm(%x, %v, _)"])
def test_no_weight_is_made_for_a_norm_of_an_unknown_size(norm):
    program = parse(f"""
        %x = data(name="x") : f32[2,-1] %v = data(name="v") : f32[-1] %y = {norm} fetch(%y)
    """)
    report = run_passes(program, ONEDNN.pipeline[-1:], target=ONEDNN)
    assert not report.rewrites
    assert ["could not be mended" in text for _, text in report.warnings] == [True]


@pytest.mark.parametrize("shape", ["-1,3,2,2", "-1,-1,2,2"])
def test_a_norm_over_two_axes_keeps_the_sizes_of_an_empty_batch(shape):
    program = parse(f"""
        %x = data(name="x") : f32[{shape}]
        %y = layer_norm(%x, _, _, begin_norm_axis=2)
        fetch(%y)
    """)
    assert "normalize_last_axis" in passes.optimize(program, check=False).rewrites
    (y,) = rewrite.evaluate(program, {"x": np.zeros((0, 3, 2, 2), "float32")})
    assert y.shape == (0, 3, 2, 2)


IMAGE = """
    %x = data(name="x") : f32[-1,2,2,2]
    %w = parameter(name="w", values=[1.0,-2.0,0.5,3.0]) : f32[2,2,1,1]
    %features = conv2d(%x, %w)
"""
ROWS = """
    %x = data(name="x") : f32[-1,2]
    %w = parameter(name="w", values=[1.0,-2.0,0.5,3.0]) : f32[2,2]
    %row = parameter(name="row", values=[0.5,1.0]) : f32[2]
    %product = matmul(%x, %w)
"""
# Programs that Paddle runs right, and that the passes would break if nothing stopped them.
TEMPTATIONS = {
    "onednn-matmul-layout": IMAGE + "%t = transpose(%features, perm=[0,1,3,2]) %y = matmul(%x, %t)",
    "onednn-leaky-relu": IMAGE
    + "%s = scale(%features, 2.0) %y = leaky_relu(%s, negative_slope=0.1)",
    "onednn-leaky-relu/residual": IMAGE
    + """%c = conv2d(%features, %w) %s = scale(%c, 0.5) %t = add(%features, %s)
    %y = leaky_relu(%t, negative_slope=0.1)""",
    "onednn-conv-addend": IMAGE
    + """%row = parameter(name="row", values=[0.5,1.0]) : f32[2]
    %k = parameter(name="k", values=[0.5,3.0]) : f32[1,2,1,1]
    %s = multiply(%features, %k) %y = add(%s, %row)""",
    "onednn-two-activations": ROWS
    + "%z = add(%product, %row) %g = sigmoid(%z) %s = multiply(%z, %g) %y = sigmoid(%s)",
    "onednn-dropped-step": ROWS
    + """%s = scale(%product, 9.0) %n = cast(%s, dtype="int64") %sum = add(%n, %n)
    %copy = assign(%sum) %y = scale(%copy, 3.0)""",
    "predictor-written-constant": ROWS
    + """%zero = full(shape=[1], value=0.0) %zeros = full_with_tensor(%zero, shape=[2])
    %sum = sum(%product, axis=[0]) %total = add_(%zeros, %sum) %y = tanh(%total)""",
}


@pytest.mark.parametrize("name", TEMPTATIONS)
def test_no_rewrite_brings_a_fault_in(name, error_in):
    (fault,) = (each for each in ONEDNN.faults if each.name == name.partition("/")[0])
    runtime = "predictor" if fault in predictor.FAULTS else "onednn"
    original = parse(f"{TEMPTATIONS[name]} fetch(%y)")
    run_passes(unguarded := original.clone(), ONEDNN.passes)
    assert fault.find(unguarded) and not fault.find(original)
    for target in TARGETS:
        passes.optimize(program := original.clone(), target=target, check=False)
        assert error_in(runtime, original, program) < ROUNDING


def test_a_branch_that_fills_an_outer_array_keeps_its_result(error_in):
    side = "{{ %{0} = {0}(%x) %{0}s = array_write_(%list, %{0}, %first) yield(%list) }}"
    original = parse(f"""{ROWS.replace("-1", "3")}
        %flag = data(name="flag") : bool[1]
        %list = create_array(dtype="float32")
        %first = full(shape=[1], value=0) : i64[1]
        %filled = if(%flag) : array<f32[3,2]> {side.format("sin")} else {side.format("cos")}
        %item = array_read(%filled, %first)
        %y = matmul(%item, %w)
        fetch(%y)
    """)
    run_passes(unguarded := original.clone(), ONEDNN.passes)
    assert predictor.dropped_branch.find(unguarded)
    passes.optimize(program := original.clone())
    assert error_in("predictor", original, program) < ROUNDING


@pytest.mark.parametrize(
    "rest",
    [
        "%t = tanh(%x) %y = multiply(%t, %k)",
        "%t = sin(%x) %y = multiply(%t, %k)",
        """%v = parameter(name="v") : f32[2,2] %w = parameter(name="w") : f32[2,2]
        %row = parameter(name="row") : f32[2] %t = hardswish(%x) %h = matmul(%t, %v)
        %p = matmul(%h, %w) %y = add(%p, %row)""",
        "%t = sin(%x) %u = multiply(%t, %x) %y = add(%u, %k)",
        '%w = parameter(name="w") : f32[2,1] %t = matmul(%x, %w) %u = add(%t, %k)'
        " %g = gelu(%u) %y = scale(%g, 3.0)",
    ],
)
def test_a_program_that_takes_an_empty_batch_still_does(rest, error_in):
    original = parse(f"""
        %x = data(name="x") : f32[-1,2]
        %k = parameter(name="k", values=[3.0]) : f32[1]
        {rest}
        fetch(%y)
    """)
    inputs = [{"x": np.ones((rows, 2), "float32")} for rows in (3, 0)]
    run_passes(unguarded := original.clone(), ONEDNN.passes)
    assert error_in("onednn", original, unguarded, inputs) > ROUNDING
    passes.optimize(program := original.clone())
    assert error_in("onednn", original, program, inputs) < ROUNDING


def test_an_image_cropped_to_nothing_still_runs_though_an_empty_batch_does_not(error_in):
    original = parse("""
        %x = data(name="x") : f32[-1,2,2,-1]
        %w = parameter(name="w") : f32[2,2,1,2]
        %k = parameter(name="k", values=[3.0]) : f32[1]
        %narrower = conv2d(%x, %w) %t = sin(%narrower) %y = multiply(%t, %k) fetch(%y)
        %s = sin(%x) %z = softmax(%s) fetch(%z)
    """)
    inputs = [{"x": np.ones((1, 2, 2, width), "float32")} for width in (3, 1)]
    assert onednn_empty.empty_batch.find(original)
    run_passes(unguarded := original.clone(), ONEDNN.passes)
    assert error_in("onednn", original, unguarded, inputs) > ROUNDING
    passes.optimize(program := original.clone())
    assert error_in("onednn", original, program, inputs) < ROUNDING


OPERANDS = """
    %x = data(name="x") : f32[-1,2,2,2]
    %w = parameter(name="w", values=[1.0,-2.0,0.5,3.0]) : f32[2,2,1,1]
    %m = parameter(name="m", values=[1.0,-2.0,0.5,3.0]) : f32[2,2]
    %row = parameter(name="row", values=[0.5,1.0]) : f32[2]
    %bias = parameter(name="bias", values=[0.5,1.0]) : f32[1,2,1,1]
    %two = full(shape=[1], value=2.0)
    %sine = sin(%x)
"""
STEPS = {
    "conv": "conv2d({}, %w)",
    "bias": "add({}, %bias)",
    "residual": "add({}, %x)",
    "gate": "multiply({}, %x)",
    "norm": "batch_norm_({}, %row, %row, %row, %row)",
    "product": "matmul({}, %m)",
    "row": "add({}, %row)",
    "rows": "mean({}, axis=[2,3])",
    "double": "scale({}, 2.0)",
    "shift": "scale({}, 1.0, bias=1.0)",
    "turn": "transpose({}, perm=[0,2,3,1])",
    "flat": "reshape({}, shape=[-1,8])",
    "kept": "reshape({}, shape=[0,8])",
    "wider": "unsqueeze({}, axis=[1])",
    "cut": "slice({}, [0], [1], axes=[1])",
    "coarse": "batch_norm_({}, %row, %row, %row, %row, epsilon=0.01)",
    "shared": "scale({}, %two)",
    "lines": "mean({}, axis=[3])",
    "pad": "pad3d({}, paddings=[1,1,1,1,0,0])",
    "mirror": 'pad3d({}, paddings=[1,1,1,1,0,0], mode="reflect")',
    "grouped": "reshape({}, shape=[-1,2,1,2,2])",
    "shuffle": "transpose({}, perm=[0,2,1,3,4])",
    "merged": "reshape({}, shape=[-1,2,2,2])",
    "twice": "concat([{}, %x], axis=1)",
    "same": 'cast({}, dtype="float32")',
    "even": 'pool2d({}, [2,1], adaptive=true, pooling_type="avg")',
    "uneven": 'pool2d({}, [3,1], adaptive=true, pooling_type="avg")',
    "back": "conv2d_transpose({}, %w)",
    "late": "add({}, %sine)",
    "halves": "split_with_num({}, 1, num=2)",
    "strips": "split_with_num({}, 2, num=2)",
}


def chained(steps):
    lines, last = [], "%x"
    for i, step in enumerate(steps.split()):
        lines.append(f"%v{i} = {STEPS.get(step, step + '({})').format(last)}")
        last = f"%v{i}"
        if "split" in lines[-1]:
            lines.append(f"%first{i}, %second{i} = builtin.split({last})")
            last = f"%second{i}"
    return parse(f"{OPERANDS} {' '.join(lines)} fetch({last})")


@pytest.mark.parametrize(
    "chain",
    [
        *("conv bias norm residual", "conv residual", "conv norm bias", "conv bias bias"),
        *("conv residual norm", "conv same", "conv twice", "back"),
        *("product", "product double", "product shift", "product residual", "product bias"),
        *("product row", "double product", "turn product"),
    ],
)
def test_it_is_known_where_a_leaky_relu_crashes(chain, error_in):
    program = chained(f"{chain} leaky_relu")
    crashes = error_in("onednn", program, program) > ROUNDING
    assert bool(onednn_fusions.leaky_relu_as_prelu.find(program)) == crashes


@pytest.mark.parametrize(
    "chain",
    [
        *("conv gelu softmax", "conv gelu tanh softmax", "conv bias norm gelu softmax"),
        *("conv bias residual softmax", "conv bias bias softmax", "norm relu softmax"),
        *("norm gelu softmax", "gate softmax", "gate relu softmax", "gate double", "gate shift"),
        *("sin gate relu", "sin rows softmax", "product", "sin product row", "product row softmax"),
        *("rows sin product", "rows sin product row", "flat", "kept", "turn flat", "twice"),
        *("turn wider softmax", "double wider softmax", "cut", "double cut"),
        *("rows product row tanh gelu softmax", "coarse relu softmax", "shared gate shared"),
        *("lines product row", "turn wider pad", "double wider pad"),
        *("double wider mirror", "grouped shuffle merged", "even softmax", "uneven softmax"),
        *("conv bias late softmax", "conv halves softmax", "double halves", "conv strips"),
        *(
            "double strips softmax",
            "sin strips",
            "sin gate wider",
            "double gate wider",
            "rows wider double product row softmax",
            "rows wider product row",
        ),
    ],
)
def test_it_is_known_where_an_empty_batch_crashes(chain, error_in):
    program = chained(chain)
    inputs = [{"x": np.ones((rows, 2, 2, 2), "float32")} for rows in (3, 0)]
    crashes = error_in("onednn", program, program, inputs) > ROUNDING
    assert any(each.find(program) for each in onednn_empty.FAULTS[:2]) == crashes


@pytest.mark.parametrize(
    "rest",
    [
        """%each = parameter(name="each", values=[1.0,-2.0]) : f32[2,1,1,1]
        %y = depthwise_conv2d_transpose(%x, %each, groups=2, data_format="NHWC")""",
        """%first = conv2d(%x, %w) %zero = full(value=0) : i64[] %go = full(value=1) : bool[]
        %n, %y = while(%go, %zero, %first) { ^(%i, %a)
            %one = full(value=1) : i64[] %j = add(%i, %one) %more = less_than(%i, %one)
            %next = softmax(%a) yield(%more, %j, %next)
        }""",
        *(
            f"""%first = conv2d(%x, %w) %zero = full(value=0) : i64[] %go = full(value=1) : bool[]
            %n, %y = while(%go, %zero, %first) {{ ^(%i, %a)
                %one = full(value=1) : i64[] %j = add(%i, %one) %more = less_than(%j, %one)
                %c = conv2d(%a, %w) %next = {last} yield(%more, %j, %next)
            }}"""
            for last in ("softmax(%c)", "subtract(%bias, %c)")
        ),
        """%m1 = parameter(name="m1") : f32[2,1] %b1 = parameter(name="b1", values=[0.6]) : f32[1]
        %p = matmul(%x, %m1) %a = add(%p, %b1) %y = group_norm(%a, groups=1, data_format="NHWC")""",
        """%t = transpose(%x, perm=[0,1,3,2]) %v = unsqueeze(%t, [2])
        %y = pad3d(%v, [1,0,0,1,0,0], pad_value=0.5)""",
        """%h = scale(%x, -1.0) %c = conv2d(%h, %w) %b = add(%c, %bias) %r = add(%h, %b)
        %s = sin(%h) fetch(%s) %y = conv2d(%r, %w)""",
    ],
    ids=[
        "channels first",
        "a copied loop variable",
        "two copies",
        "one turn",
        "a trade",
        "a pad",
        "a residual",
    ],
)
def test_a_remedy_does_not_make_an_empty_batch_crash(rest, error_in):
    original = parse(f"{OPERANDS} {rest} fetch(%y)")
    inputs = [{"x": np.ones((rows, 2, 2, 2), "float32")} for rows in (3, 0)]
    passes.optimize(program := original.clone())
    assert error_in("onednn", original, program, inputs) < ROUNDING


@pytest.mark.parametrize("target", ["paddle", "onednn"])
def test_the_bias_between_two_transposed_convolutions_brings_no_nans(target, error_in):
    original = parse(f"""{OPERANDS.replace("-1", "2")}
        %other = parameter(name="other") : f32[2,2,1,1]
        %c = conv2d_transpose(%x, %w) %a = add(%c, %bias) %t = tanh(%a)
        %y = conv2d_transpose(%t, %other) fetch(%y)
    """)
    assert (
        "bias_as_batch_norm" in passes.optimize(program := original.clone(), target=target).rewrites
    )
    assert error_in("onednn", original, program) < ROUNDING


def test_a_where_stays_if_its_result_may_be_empty(error_in):
    original = parse(f"""{ROWS}
        %flag = data(name="flag") : bool[1]
        %sizes = shape64(%x)
        %mask = expand(%flag, %sizes)
        %other = sin(%x)
        %y = where(%mask, %product, %other)
        fetch(%y)
    """)
    inputs = [{"x": np.ones((rows, 2), "float32"), "flag": np.array([True])} for rows in (3, 0)]
    run_passes(unguarded := original.clone(), ONEDNN.passes)
    assert error_in("predictor", original, unguarded, inputs) > ROUNDING
    passes.optimize(program := original.clone())
    assert error_in("predictor", original, program, inputs) < ROUNDING


def test_the_predictor_gets_an_exclusive_cumsum_wrong(runtimes, tmp_path):
    program = parse("""
        %x = data(name="x") : f32[3,4]
        %s = sin(%x)
        %c = cumsum(%s, axis=1, exclusive=true)
        %y = cos(%c)
        fetch(%y)
    """)
    assert predictor.exclusive_cumsum.find(program)
    rewrite.save(program, path := tmp_path / "inference.json")
    x = np.arange(12, dtype="float32").reshape(3, 4)
    right = np.cos(np.sin(x).cumsum(axis=1) - np.sin(x))
    assert distance(runtimes.run(path, "predictor", [{"x": x}])[-1], [right]) > 0.1
