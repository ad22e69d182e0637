import pytest

from passes.dce import dead_code
from passes.fusion import fold_affine
from tests.passes.fusion.support import batch_norm, fed, rewrites, stays, stored

IMAGE, LAST = [2, 4, 7, 6], [2, 7, 6, 4]
NHWC = 'data_format="NHWC"'
CONV = "; ".join([fed("x", IMAGE), stored("w", [6, 4, 3, 3]), "%c = conv2d(%x, %w)"])
MATMUL = "; ".join([fed("x", [2, 3, 4]), stored("w", [4, 6]), "%c = matmul(%x, %w)"])

# Each has 4 inputs and 4 or 8 outputs: op, attributes, input, weight, outputs, whether it pads.
LAYERS = [
    ("conv2d", "groups=1", IMAGE, [4, 4, 3, 2], 4, False),
    ("conv2d", "groups=2, strides=[2,1]", IMAGE, [4, 2, 3, 3], 4, False),
    ("conv2d", "dilations=[2,1]", [-1, 4, 7, -1], [4, 4, 3, 1], 4, False),
    ("conv2d", "paddings=[1,1]", IMAGE, [4, 4, 3, 3], 4, True),
    ("conv2d", "paddings=[0,0,0,2]", IMAGE, [4, 4, 3, 3], 4, True),
    ("conv2d", 'padding_algorithm="SAME", strides=[2,2]', IMAGE, [4, 4, 3, 3], 4, True),
    ("conv2d", 'padding_algorithm="SAME", strides=[2,2]', IMAGE, [4, 4, 1, 1], 4, False),
    ("conv2d", 'padding_algorithm="VALID", paddings=[1,1]', IMAGE, [4, 4, 3, 3], 4, False),
    ("conv2d", f"{NHWC}, groups=2", LAST, [4, 2, 3, 3], 4, False),
    ("depthwise_conv2d", "groups=4", IMAGE, [4, 1, 3, 3], 4, False),
    ("depthwise_conv2d", "groups=4, paddings=[1,1]", IMAGE, [8, 1, 3, 3], 8, True),
    ("conv3d", "groups=2", [2, 4, 3, 4, 5], [4, 2, 2, 3, 1], 4, False),
    ("conv3d", 'data_format="NDHWC", paddings=[0,1,0]', [2, 3, 4, 5, 4], [4, 4, 2, 3, 1], 4, True),
    ("conv2d_transpose", "strides=[2,2], output_padding=[1,0]", IMAGE, [4, 8, 2, 3], 8, True),
    ("conv2d_transpose", "groups=2, dilations=[1,2]", IMAGE, [4, 4, 3, 3], 8, True),
    ("conv2d_transpose", NHWC, LAST, [4, 8, 2, 2], 8, True),
    ("depthwise_conv2d_transpose", "groups=4", IMAGE, [4, 1, 2, 2], 4, True),
    ("conv3d_transpose", "groups=2", [2, 4, 3, 4, 5], [4, 2, 2, 3, 1], 4, True),
    ("matmul", "transpose_y=false", [2, 3, 4], [4, 4], 4, False),
    ("matmul", "transpose_y=true", [-1, 4], [4, 4], 4, False),
    ("matmul", "transpose_y=true", [4], [4, 4], 4, False),
]
each_layer = pytest.mark.parametrize(("op", "attrs", "shape", "kernel", "outputs", "pads"), LAYERS)


def by_channel(op, attrs, shape, count):
    is_last = op == "matmul" or "HWC" in attrs
    return [count] if is_last else [count, *[1] * (len(shape) - 2)]


@each_layer
def test_a_factor_and_a_shift_go_into_the_layer_before(op, attrs, shape, kernel, outputs, pads):
    constant = by_channel(op, attrs, shape, outputs)
    rewrites(
        fold_affine,
        *(fed("x", shape), stored("w", kernel), stored("k", constant), stored("s", constant)),
        f"%c = {op}(%x, %w, {attrs}); %a = add(%c, %s); %y = multiply(%k, %a)",
        into=f"{op} add",
    )


@each_layer
def test_a_factor_goes_into_the_layer_after(op, attrs, shape, kernel, outputs, pads):
    rewrites(
        fold_affine,
        *(fed("x", shape), stored("w", kernel), stored("k", by_channel(op, attrs, shape, 4))),
        f"%a = multiply(%x, %k); %y = {op}(%a, %w, {attrs})",
        into=op,
    )


@each_layer
def test_a_shift_passes_a_layer_only_without_padding(op, attrs, shape, kernel, outputs, pads):
    lines = (
        *(fed("x", shape), stored("w", kernel), stored("s", by_channel(op, attrs, shape, 4))),
        f"%a = add(%x, %s); %b = scale(%a, scale=2.0); %y = {op}(%b, %w, {attrs})",
    )
    if pads:
        stays(fold_affine, *lines[:-1], f"%a = add(%x, %s); %y = {op}(%a, %w, {attrs})")
    else:
        rewrites(fold_affine, *lines, into=f"{op} add")


@pytest.mark.parametrize(
    ("step", "left"),
    [
        ("multiply(%c, %k)", ""),
        ("multiply(%k, %c)", ""),
        ("divide(%c, %k)", ""),
        ("subtract(%k, %c)", "add"),
        ("scale(%c, scale=-3.0, bias=2.0)", "add"),
        ("scale(%c, scale=-3.0, bias=2.0, bias_after_scale=false)", "add"),
    ],
)
@pytest.mark.parametrize("shape", [[], [1, 1, 1, 1], [6, 1, 1], [1, 6, 1, 1]])
def test_each_kind_of_step_and_of_constant(step, left, shape):
    rewrites(fold_affine, CONV, stored("k", shape), f"%y = {step}", into=f"conv2d {left}")


def test_a_subtracted_constant_joins_the_bias():
    lines = "%d = subtract(%c, %k); %y = scale(%d, scale=2.0)"
    rewrites(fold_affine, MATMUL, stored("k", [6]), lines, into="matmul add")


@pytest.mark.parametrize(
    "shape", [[4], [5, 1], [2, 1, 1, 1], [6, 5, 1], [6, 5, 4], [1, 1, 6, 1, 1], [1, 1, 1, 1, 1]]
)
def test_a_constant_that_is_not_by_channel_stays(shape):
    stays(fold_affine, CONV, stored("k", shape), "%y = multiply(%c, %k)")


def test_a_constant_that_widens_one_channel_stays():
    conv = CONV.replace("[6,", "[1,")
    stays(fold_affine, conv, stored("k", [6, 1, 1]), "%y = multiply(%c, %k)")


def test_a_constant_over_a_result_is_not_affine():
    stays(fold_affine, CONV, stored("k", [6, 1, 1]), "%y = divide(%k, %c)")


def test_a_factor_along_another_axis_stays_before_the_layer():
    lines = fed("x", [4, 4]), stored("k", [4, 1]), stored("w", [4, 4])
    stays(fold_affine, *lines, "%a = multiply(%x, %k); %y = matmul(%a, %w)", because="by channel")


@pytest.mark.parametrize("attributes", ["epsilon=0.25", "is_test=false, use_global_stats=true"])
def test_a_batch_norm_folds(attributes):
    rewrites(fold_affine, CONV, batch_norm("y", "c", 6, attributes), into="conv2d add")


def test_a_batch_norm_with_its_channels_last_folds():
    conv = fed("x", LAST), stored("w", [6, 4, 3, 3]), f"%c = conv2d(%x, %w, {NHWC})"
    rewrites(fold_affine, *conv, batch_norm("y", "c", 6, NHWC), into="conv2d add")


def test_a_batch_norm_without_scale_and_bias_folds():
    weights = stored("m", [6]), stored("v", [6], 2.0)
    rewrites(fold_affine, CONV, *weights, "%y = batch_norm(%c, %m, %v, _, _)", into="conv2d add")


def test_a_batch_norm_along_the_rows_of_a_product_stays():
    stays(fold_affine, MATMUL, batch_norm("y", "c", 3), because="does not scale the channels")


@pytest.mark.parametrize(
    "attributes",
    ["is_test=false, use_global_stats=false", "use_global_stats=false, trainable_statistics=true"],
)
def test_a_batch_norm_that_takes_the_statistics_of_the_batch_stays(attributes):
    stays(fold_affine, CONV, batch_norm("y", "c", 6, attributes))


def test_a_batch_norm_whose_other_results_are_read_stays():
    norm = batch_norm("y", "c", 6).replace("%y =", "%y, %m, _, _, _, _ =")
    stays(fold_affine, CONV, norm, "fetch(%y, %m)")


def test_a_batch_norm_on_statistics_that_are_fed_stays():
    stays(fold_affine, CONV, fed("v", [6]), "%y = batch_norm(%c, %v, %v, _, _)")


@pytest.mark.parametrize("variance", [0.0, 1e-12, 1e-38])
def test_a_tiny_variance_folds_where_the_mean_is_small(variance):
    norm = batch_norm("y", "c", 6, variance=variance, mean=0.01)
    rewrites(fold_affine, CONV, norm, into="conv2d add")


@pytest.mark.parametrize(("variance", "mean"), [(1e-12, 1.0), (0.0, 0.0), (-1.0, 0.0)])
def test_a_variance_that_would_cancel_or_overflow_stays(variance, mean):
    norm = batch_norm("y", "c", 6, "epsilon=0.0", variance, mean)
    stays(fold_affine, CONV, norm, because="overflow, vanish or cancel")


@pytest.mark.parametrize("size", [1e30, 1e-25])
@pytest.mark.parametrize(
    "lines",
    ["%c = matmul(%x, %w); %y = multiply(%c, %k)", "%a = multiply(%x, %k); %y = matmul(%a, %w)"],
)
def test_a_weight_that_would_leave_float32_stays(size, lines):
    weights = stored("w", [3, 3], size), stored("k", [3], size)
    stays(fold_affine, fed("x", [2, 3]), *weights, lines, because="overflow, vanish")


@pytest.mark.parametrize("dtype", ["f16", "f64", "i32", "i64"])
def test_only_float32_is_folded(dtype):
    lines = fed("x", [2, 3], dtype), stored("w", [3, 3], dtype=dtype), stored("k", [3], 3, dtype)
    body = "%a = multiply(%x, %k); %c = matmul(%a, %w); %d = divide(%c, %k); %y = multiply(%d, %k)"
    stays(fold_affine, *lines, body)


def test_a_constant_of_another_dtype_stays():
    stays(fold_affine, MATMUL, stored("k", [6], dtype="f64"), "%y = multiply(%k, %c)")


@pytest.mark.parametrize(
    "product",
    [
        stored("w", [3, 3]) + "; %c = matmul(%x, %w, transpose_x=true)",
        stored("w", [3, 3]) + "; %c = matmul(%w, %x)",
        stored("w", [2, 3, 3]) + "; %c = matmul(%x, %w)",
        stored("w", [3]) + "; %c = matmul(%x, %w)",
        fed("w", [3, 3]) + "; %c = matmul(%x, %w)",
        stored("w", [3, 3]) + "; %c = matmul(%x, %w); %v = relu_(%w)",
    ],
    ids=["transposed input", "on the left", "batched", "vector", "fed", "written"],
)
def test_a_product_that_is_no_layer_stays(product):
    stays(fold_affine, fed("x", [3, 3]), product, stored("k", [3]), "%y = multiply(%c, %k)")


def test_another_reader_of_the_layer_keeps_it():
    stays(fold_affine, CONV, "%y = scale(%c, scale=2.0); fetch(%y, %c)", because="nothing else")


def test_a_chain_folds_up_to_its_other_reader():
    lines = "%a = scale(%c, scale=2.0); %y = scale(%a, scale=3.0); fetch(%y, %a)"
    rewrites(fold_affine, CONV, lines, into="conv2d scale")


def test_another_reader_of_the_input_keeps_its_factor():
    lines = "%a = scale(%x, scale=2.0); %y = matmul(%a, %w); fetch(%y, %a)"
    stays(fold_affine, fed("x", [2, 3]), stored("w", [3, 3]), lines, because="for it alone")


def test_a_write_to_the_source_keeps_the_factor():
    lines = "%t = tanh(%x); %a = scale(%t, scale=2.0); %r = relu_(%t); %y = matmul(%a, %w)"
    stays(fold_affine, fed("x", [2, 3]), stored("w", [3, 3]), lines, "fetch(%y, %r)")


def test_a_layer_is_not_moved_into_a_branch():
    branch = "%y = if(%p) { %s = scale(%c, scale=2.0) yield(%s) } else { yield(%x) }"
    stays(fold_affine, MATMUL.replace("[4, 6]", "[4, 4]"), fed("p", [1], "bool"), branch)


def test_a_shared_weight_is_copied_and_its_other_reader_keeps_it():
    lines = "%y = scale(%c, scale=2.0); %t = tanh(%x); %z = matmul(%t, %w); fetch(%y, %z)"
    after = rewrites(fold_affine, MATMUL, lines, into="matmul tanh matmul")
    assert sorted(after.parameters) == ["w", "w.folded"]


@pytest.mark.parametrize(
    "lines",
    [
        "%c = matmul(%x, %w); %y = scale(%c, scale=2.0)",
        "%a = scale(%x, scale=2.0); %y = matmul(%a, %w)",
    ],
)
def test_a_large_shared_weight_is_not_copied(lines):
    tied = fed("x", [1, 1024]), stored("w", [1024, 1024], 0.5), lines, "fetch(%y, %w)"
    stays(fold_affine, *tied, because="too large to copy")


def test_a_shift_passes_a_widening_layer_only_to_join_its_bias():
    lines = fed("x", [2, 3]), stored("w", [3, 8]), "%a = scale(%x, scale=1.0, bias=2.0)"
    stays(fold_affine, *lines, "%y = matmul(%a, %w)", because="a new bias would cost more")
    biased = stored("s", [8]), "%c = matmul(%a, %w); %y = add(%c, %s)"
    rewrites(fold_affine, *lines, *biased, into="matmul add")


@pytest.mark.parametrize(
    ("shape", "constant", "left"),
    [
        ([2, 3, 4, 5], [1], "scale"),
        ([2, 3, 4, 5], [3, 1, 1], "batch_norm_"),
        ([-1, 3, 4], [3, 1], "batch_norm_"),
        ([2, 3, 2, 4, 5], [3, 1, 1, 1], "batch_norm_"),
        ([2, 3, 4, 5], [5], "multiply add"),
        ([2, 3], [3], "multiply add"),
        ([2, 3], [2, 1], "multiply add"),
    ],
)
def test_a_chain_alone_takes_its_shortest_form(shape, constant, left):
    lines = "%a = multiply(%x, %k); %b = add(%a, %k); %y = scale(%b, scale=3.0, bias=1.0)"
    rewrites(fold_affine, fed("x", shape), stored("k", constant), lines, into=left)


def test_a_long_chain_is_folded_at_once():
    steps = [f"%c{i + 1} = {('add', 'multiply')[i % 2]}(%c{i}, %{'ks'[i % 2]})" for i in range(40)]
    constants = stored("k", [6]), stored("s", [1], 0.9)
    lines = MATMUL.replace("%c =", "%c0 ="), *constants, *steps, "fetch(%c40)"
    rewrites(fold_affine, *lines, into="matmul add")


def test_steps_that_undo_each_other_go():
    lines = "%t = tanh(%x); %a = scale(%t, scale=2.0, bias=1.0); %y = scale(%a, 0.5, bias=-0.5)"
    rewrites(fold_affine, fed("x", [2, 3]), lines, into="tanh")


def test_steps_along_two_axes_stay_apart():
    lines = stored("k", [3]), stored("j", [3, 1]), "%a = multiply(%x, %k); %y = multiply(%a, %j)"
    stays(fold_affine, fed("x", [3, 3]), *lines)


def test_a_large_shift_that_is_taken_off_again_stays():
    lines = (
        "%a = scale(%x, 1.0, bias=12582912.0); %y = scale(%a, 1.0, bias=-12582912.0)"  # rounds x
    )
    stays(fold_affine, fed("x", [2, 3]), lines, because="cancel")


@pytest.mark.parametrize(
    "use",
    [
        "%y = floor(%q)",
        '%y = cast(%q, dtype="int32")',
        "%y = equal(%q, %x)",
        "%s = stack([%q, %x]); %y = ceil(%s)",
    ],
)
def test_a_chain_that_is_rounded_keeps_its_last_digit(use):
    lines = (
        stored("k", [1], 82.0),
        "%a = scale(%x, scale=2.0); %q = divide(%a, %k)",
    )  # 41 * (1/41) < 1
    stays(fold_affine, fed("x", [3]), *lines, use, because="the last digit counts")


NORM = fed("x", [2, 3, 4]), stored("g", [4]), stored("k", [4])


@pytest.mark.parametrize("own", ["_, _", "%g, _", "_, %g", "%g, %k"])
def test_a_layer_norm_takes_in_what_follows(own):
    norm = f"%n = layer_norm(%x, {own}, begin_norm_axis=2, epsilon=0.001)"
    lines = "%a = multiply(%n, %k); %y = scale(%a, scale=2.0, bias=1.0)"
    rewrites(fold_affine, *NORM, norm, lines, into="layer_norm")


@pytest.mark.parametrize(
    ("lines", "because"),
    [
        ("%n = layer_norm(%x, _, _, begin_norm_axis=1); %y = add(%n, %k)", "fixed last axis"),
        (
            stored("j", [3, 1])
            + "; %n = layer_norm(%x, _, _, begin_norm_axis=2); %y = add(%n, %j)",
            "fixed last axis",
        ),
        (
            "%n, %m, _ = layer_norm(%x, _, _, begin_norm_axis=2); %y = add(%n, %k); fetch(%y, %m)",
            "statistics are read",
        ),
        (
            "_, %m, _ = layer_norm(%x, _, _, begin_norm_axis=2); %y = scale(%m, scale=2.0)",
            "statistics are read",
        ),
        (
            "%n = layer_norm(%x, _, _, begin_norm_axis=2); %y = add(%n, %k); fetch(%y, %n)",
            "a layer norm that nothing else reads",
        ),
        (
            fed("f", [4]) + "; %n = layer_norm(%x, %f, _, begin_norm_axis=2); %y = add(%n, %k)",
            "may change",
        ),
    ],
)
def test_a_layer_norm_that_cannot(lines, because):
    stays(fold_affine, *NORM, lines, because=because)


MOVED = "%r = reshape(%c, shape=[0,3,2,3]); %t = transpose(%r, perm=[0,2,1,3])"


def test_a_factor_passes_reshapes_and_transposes_into_a_layer():
    lines = MATMUL, MOVED, "%y = scale(%t, scale=0.5, bias=1.0)"
    rewrites([fold_affine, dead_code], *lines, into="matmul add reshape transpose")


@pytest.mark.parametrize("read", ["%c", "%r", "%t"])
def test_a_factor_passes_nothing_that_has_another_reader(read):
    stays(fold_affine, MATMUL, MOVED, f"%y = scale(%t, scale=0.5); fetch(%y, {read})")


def test_a_factor_is_not_moved_without_a_layer_to_take_it():
    stays(fold_affine, fed("c", [2, 3, 6]), MOVED, "%y = scale(%t, scale=0.5)", because="no layer")
