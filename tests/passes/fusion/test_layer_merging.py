import pytest

from passes.fusion import merge_layers, merge_siblings
from tests.passes.fusion.support import batch_norm, fed, rewrites, stays, stored

IMAGE = fed("x", [2, 4, 8, 8])
NHWC = 'data_format="NHWC"'


def layer(result, kernel, attrs="", source="x", op="conv2d", dtype="f32"):
    weight = stored(f"w{result}", kernel, dtype=dtype)
    return f"{weight}; %{result} = {op}(%{source}, %w{result}{attrs and ', '}{attrs})"


def summed(first, second, common="", op="conv2d"):
    """Each of the two is a window and its own attributes."""
    convs = (
        layer(name, [4, 2 if "groups=2" in common else 4, *window], joined(attrs, common), op=op)
        for name, (window, attrs) in zip("ab", (first, second), strict=True)
    )
    return *convs, "%y = add(%a, %b)"


def joined(*attributes):
    return ", ".join(filter(None, attributes))


WIDE, POINT = ([3, 3], "paddings=[1,1]"), ([1, 1], "")


@pytest.mark.parametrize(
    ("first", "second", "common"),
    [
        (WIDE, POINT, ""),
        (POINT, WIDE, "strides=[2,3]"),
        (WIDE, WIDE, "groups=2"),
        (WIDE, ([1, 3], "paddings=[0,1]"), ""),
        (WIDE, ([2, 2], "paddings=[1,0,0,1]"), ""),
        (([5, 5], "paddings=[1,1]"), ([3, 3], 'padding_algorithm="VALID", paddings=[2,2]'), ""),
        (WIDE, ([1, 1], 'padding_algorithm="SAME"'), "strides=[2,2]"),
    ],
)
def test_summed_convolutions_become_one(first, second, common):
    rewrites(merge_layers, IMAGE, *summed(first, second, common), into="conv2d")


def test_summed_convolutions_with_channels_last_and_free_sizes():
    rewrites(merge_layers, fed("x", [-1, -1, -1, 4]), *summed(WIDE, POINT, NHWC), into="conv2d")


def test_summed_convolutions_of_volumes():
    convs = summed(([3, 1, 3], "paddings=[1,0,1]"), ([1, 1, 1], ""), op="conv3d")
    rewrites(merge_layers, fed("x", [2, 4, 3, 4, 5]), *convs, into="conv3d")


@pytest.mark.parametrize(("op", "groups"), [("conv2d", 1), ("conv2d", 2), ("depthwise_conv2d", 4)])
def test_a_repvgg_block_becomes_one_convolution(op, groups):
    rewrites(
        merge_layers,
        IMAGE,
        layer("a", [4, 4 // groups, 3, 3], f"paddings=[1,1], groups={groups}", op=op),
        layer("b", [4, 4 // groups, 1, 1], f"groups={groups}", op=op),
        *(batch_norm(f"n{name}", name, 4) for name in "abx"),
        "%s = add(%na, %nb); %y = add(%nx, %s)",
        into=f"{op} add",
    )


def test_summed_products_and_their_input_become_one():
    products = layer("a", [4, 4], op="matmul"), layer("b", [4, 4], "transpose_y=true", op="matmul")
    lines = "%s = add(%a, %b); %y = add(%s, %x)"
    rewrites(merge_layers, fed("x", [-1, 3, 4]), *products, lines, into="matmul")


@pytest.mark.parametrize(
    ("first", "second", "because"),
    [
        (([3, 1], "paddings=[1,0]"), ([1, 3], "paddings=[0,1]"), "do not line up"),
        (([8, 8], ""), POINT, "do not line up"),
        (([3, 3], "paddings=[2,2], dilations=[2,2]"), POINT, "do not line up"),
        (([3, 3], 'padding_algorithm="SAME"'), POINT, "do not line up"),
        (([1, 1], "strides=[8,8]"), POINT, "differ in"),
    ],
    ids=["more work", "broadcast", "dilated", "same", "strides"],
)
def test_convolutions_that_cannot_be_summed(first, second, because):
    stays(merge_layers, IMAGE, *summed(first, second), because=because)


@pytest.mark.parametrize(
    ("other", "because"),
    [
        (layer("b", [4, 2, 1, 1], "groups=2"), "differ in"),
        (layer("b", [1, 4, 1, 1]), "differ in"),
        (layer("b", [4, 4, 1, 1], NHWC), "differ in"),
        (layer("b", [4, 4], op="matmul"), "differ in"),
        (layer("b", [4, 4, 1, 1], op="conv2d_transpose"), "do not line up"),
        ("%t = tanh(%x); " + layer("b", [4, 4, 1, 1], source="t"), "on one input"),
        (stored("k", [4]) + "; %b = multiply(%x, %k)", "not scaled by channel"),
        (batch_norm("b", "x", 4, "epsilon=0.0", variance=1e-12, mean=1.0), "cancel"),
    ],
    ids=["groups", "outputs", "layout", "product", "transposed", "input", "axis", "variance"],
)
def test_terms_that_cannot_be_summed(other, because):
    lines = fed("x", [2, 4, 4, 4]), layer("a", [4, 4, 1, 1]), other, "%y = add(%a, %b)"
    stays(merge_layers, *lines, because=because)


@pytest.mark.parametrize(
    ("kernel", "attrs"), [([1, 4, 1, 1], ""), ([4, 4, 1, 1], "strides=[8,8]"), ([4, 4, 8, 8], "")]
)
def test_an_input_that_is_added_by_broadcasting_stays(kernel, attrs):
    stays(merge_layers, IMAGE, layer("a", kernel, attrs), "%y = add(%a, %x)")


@pytest.mark.parametrize("read", ["%a", "%b"])
def test_a_term_with_another_reader_stays(read):
    stays(merge_layers, IMAGE, *summed(WIDE, POINT), f"fetch(%y, {read})")


def test_a_write_between_the_terms_keeps_both():
    first, second, total = summed(WIDE, POINT)
    stays(merge_layers, IMAGE, first, "%r = relu_(%x)", second, total)


def test_a_large_shared_weight_is_not_summed():
    lines = "%a = matmul(%x, %w); %y = add(%a, %x); fetch(%y, %w)"
    weight = stored("w", [1024, 1024], 0.5)
    stays(merge_layers, fed("x", [1, 1024]), weight, lines, because="too large to copy")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (([8, 4, 1, 1], ""), ([3, 8, 3, 2], "paddings=[1,0,2,1], strides=[2,1]")),
        (([8, 4, 1, 1], ""), ([3, 8, 3, 3], 'padding_algorithm="SAME"')),
        (([8, 4, 3, 3], "paddings=[1,1], dilations=[2,1]"), ([3, 8, 1, 1], "")),
        (([8, 4, 1, 1], "strides=[2,2]"), ([3, 8, 1, 1], "")),
    ],
)
@pytest.mark.parametrize(("shape", "layout"), [([2, 4, 8, 8], ""), ([2, 8, 8, 4], NHWC)])
def test_convolutions_in_a_row_become_one(first, second, shape, layout):
    rewrites(
        merge_layers,
        fed("x", shape),
        layer("a", first[0], joined(first[1], layout)),
        layer("y", second[0], joined(second[1], layout), "a"),
        into="conv2d",
    )


def test_products_in_a_row_become_one():
    products = (
        layer("a", [8, 4], "transpose_y=true", op="matmul"),
        layer("y", [8, 3], "", "a", "matmul"),
    )
    rewrites(merge_layers, fed("x", [-1, 4]), *products, into="matmul")


@pytest.mark.parametrize(
    ("first", "second", "because"),
    [
        (([4, 4, 3, 3], ""), ([4, 4, 3, 3], ""), "both have a window"),
        (([4, 4, 1, 1], "strides=[2,2]"), ([4, 4, 3, 3], ""), "both have a window"),
        (([4, 4, 3, 3], ""), ([4, 4, 1, 1], "paddings=[1,1]"), "both have a window"),
        (([4, 4, 1, 1], ""), ([4, 2, 1, 1], "groups=2"), "have groups"),
        (([1, 4, 1, 1], ""), ([8, 1, 1, 1], ""), "more work"),
        (([8, 4, 1, 1], ""), ([4, 8, 1, 1], NHWC), "different axes"),
    ],
)
def test_convolutions_in_a_row_that_stay(first, second, because):
    stays(merge_layers, IMAGE, layer("a", *first), layer("y", *second, "a"), because=because)


def test_a_depthwise_convolution_is_not_given_more_channels():
    second = layer("y", [1, 1, 1, 2], "strides=[4,4]", "a", "depthwise_conv2d")
    stays(merge_layers, IMAGE, layer("a", [1, 4, 1, 1]), second)


def test_layers_in_a_row_with_another_reader_stay():
    convs = layer("a", [8, 4, 1, 1]), layer("y", [3, 8, 1, 1], "", "a")
    stays(merge_layers, IMAGE, *convs, "fetch(%y, %a)", because="nothing else reads")


@pytest.mark.parametrize(("size", "value", "because"), [(600, 0.5, "too large"), (2, 1e30, "over")])
def test_weights_that_cannot_be_multiplied(size, value, because):
    weights = stored("v", [size, size], value), stored("w", [size, size], value)
    lines = "%a = matmul(%x, %v); %y = matmul(%a, %w)"
    stays(merge_layers, fed("x", [1, size]), *weights, lines, because=because)


@pytest.mark.parametrize("dtype", ["f16", "f64", "i32"])
def test_only_float32_layers_are_merged(dtype):
    products = [layer(r, [4, 4], "", x, "matmul", dtype) for r, x in ("ax", "ba", "cx")]
    stays(merge_layers, fed("x", [2, 4], dtype), *products, "%y = add(%c, %x); fetch(%y, %b)")


def siblings(between="", bias_of_last=(3,), size=4):
    return (
        layer("a", [size, 2], op="matmul"),
        stored("s", [2]) + "; %q = add(%a, %s)",
        between,
        layer("b", [5, size], "transpose_y=true", op="matmul"),
        stored("t", [1]) + "; %k = add(%t, %b)",
        layer("c", [size, 3], op="matmul"),
        stored("u", bias_of_last) + "; %v = add(%c, %u)",
    )


@pytest.mark.parametrize("shape", [[4], [-1, 4], [2, 3, 4]])
def test_three_small_layers_on_one_input_become_one(shape):
    lines = fed("x", shape), *siblings("%early = tanh(%q)"), "fetch(%early, %k, %v)"
    rewrites(merge_siblings, *lines, into="matmul add split tanh")


@pytest.mark.parametrize(
    ("shape", "layers", "also_read"),
    [
        ([100, 4], siblings(), ""),
        ([3, 4], siblings(bias_of_last=[3, 1]), ""),
        ([3, 4], siblings("%r = relu_(%x)"), ""),
        ([3, 4], siblings("%r = relu_(%q)"), ""),
        ([3, 4], siblings(), ", %b"),
        ([3, 4], siblings(), ", %wb"),
        ([1, 20000], siblings(size=20000), ""),
    ],
    ids=["many rows", "bias by row", "input written", "result written", "read", "tied", "large"],
)
def test_siblings_that_stay_apart(shape, layers, also_read):
    stays(merge_siblings, fed("x", shape), *layers, f"fetch(%q, %k, %v{also_read})")
