import itertools

import numpy as np
import pytest

import passes
import rewrite
from passes.compat import copy_nearest, hide_bilinear, suit_onednn
from rewrite.compat import find_traps, separate_outputs
from rewrite.testing import assert_rewrites, assert_unchanged
from tests.support.loaders import (
    OLD_PYTHON,
    PaddleFailure,
    needs_old_paddle,
    random_feeds,
    run_in,
)
from tests.support.oracle import assert_close, needs_paddle

X = '%x = data(name="x") : f32[2,3,7,10] '
SIZES = """
    %size = data(name="size") : i32[2]
    %h = slice(%size, [0], [1], axes=[0], infer_flags=[1], decrease_axis=[0])
    %w = slice(%size, [1], [2], axes=[0], infer_flags=[1])
    %scale = data(name="scale") : f32[2]
"""
WAYS_TO_SIZE = [
    *(f"scale={s}" for s in ("[2.0,2.0]", "[1.0,3.0]", "[7.0,41.0]", "[0.5,2.5]", "[0.7,1.7]")),
    *("scale=[1.0625,1.0625]", "out_h=14,out_w=30", "out_h=1,out_w=23", "out_h=7,out_w=4"),
    *("%size", "%size, scale=[2.0,2.0]", "_, [%h, %w]", "_, [%h, %w], scale=[2.0,2.0]"),
    "_, _, %scale",
]


def every_resize(method, shape, layout, version):
    """One program with an output for each way to size and to align."""
    aligns = ["align_corners=true", "align_corners=false, align_mode=0"]
    aligns += ["align_corners=false, align_mode=1"] * (method == "bilinear")
    lines = [
        f'%y{i} = {method}_interp(%x, {way}, {align}, data_format="{layout}") fetch(%y{i})'
        for i, (way, align) in enumerate(itertools.product(WAYS_TO_SIZE, aligns))
    ]
    head = f'pirw_text 1 (version={version}) %x = data(name="x") : f32[{shape}] {SIZES}'
    program = rewrite.parse(
        "\n".join([head, '%p = parameter(name="p") : f32[1] fetch(%p)', *lines])
    )
    sizes = {"size": np.int32([9, 6]), "scale": np.float32([1.5, 0.75])}
    return program, random_feeds(program) | sizes


@needs_paddle
@pytest.mark.parametrize("method", ["nearest", "bilinear"])
@pytest.mark.parametrize(
    ("shape", "layout", "version"),
    [("2,3,7,10", "NCHW", 1), ("-1,3,-1,-1", "NCHW", 4), ("-1,-1,-1,2", "NHWC", 1)],
)
def test_every_resize_runs_under_onednn_with_paddles_own_result(method, shape, layout, version):
    program, feeds = every_resize(method, shape, layout, version)
    expected = run_in("executor", program, feeds)
    with pytest.raises(PaddleFailure, match="ConvertPirAttribute2RuntimeAttribute"):
        run_in("onednn", program, feeds)
    passes.optimize(program, [copy_nearest, suit_onednn], check=False)
    separate_outputs(program)  # some of the ways come to the same ops
    for loader in ("executor", "onednn"):
        assert_close(run_in(loader, program, feeds), expected, tolerance=0)


@needs_old_paddle
@pytest.mark.parametrize("method", ["nearest", "bilinear"])
@pytest.mark.parametrize("shape", ["2,3,7,10", "-1,3,-1,-1"])
def test_paddle_3_0_gives_what_it_gave(method, shape):
    program, feeds = every_resize(method, shape, "NCHW", 1)
    expected = run_in("executor", program, feeds, OLD_PYTHON)
    passes.optimize(program, [copy_nearest, suit_onednn], check=False)
    assert_close(run_in("executor", program, feeds, OLD_PYTHON), expected, tolerance=0)


@needs_paddle
@pytest.mark.parametrize("way", ["scale=[2.0,1.0,3.0]", "out_d=3,out_h=9,out_w=2"])
def test_volumes(way):
    program = rewrite.parse(f"""
        %x = data(name="x") : f32[-1,2,-1,4,-1]
        %y = nearest_interp(%x, {way}, align_corners=false)
        fetch(%y)
    """)
    feeds = random_feeds(program)
    expected = run_in("executor", program, feeds)
    passes.optimize(program)
    assert_close(run_in("onednn", program, feeds), expected, tolerance=0)


@needs_paddle
@pytest.mark.parametrize("layer", ["relu({})", 'conv2d({}, %w, data_format="NHWC")'])
@pytest.mark.parametrize("method", ["nearest", "bilinear"])
def test_channels_last_between_ops_of_onednn(layer, method):
    program = rewrite.parse(f"""
        %x = data(name="x") : f32[2,4,6,3] %w = parameter(name="w") : f32[3,3,1,1]
        %h = {layer.format("%x")}
        %r = {method}_interp(%h, scale=[2.0,2.0], align_corners=false, data_format="NHWC")
        %y = {layer.format("%r")} fetch(%y)
    """)
    feeds = random_feeds(program)
    expected = run_in("executor", program, feeds)
    passes.optimize(program, [copy_nearest, hide_bilinear, suit_onednn])
    assert_close(run_in("onednn", program, feeds), expected)


def test_whole_factors_become_tiles():
    assert_rewrites(
        copy_nearest,
        before=X + "%y = nearest_interp(%x, out_h=7, out_w=30, align_corners=false) fetch(%y)",
        after=X
        + "%c = reshape(%x, [-1,1]) %t = tile(%c, [1,3]) %y = reshape(%t, [2,3,7,30]) fetch(%y)",
    )


@pytest.mark.parametrize(
    ("shape", "arguments", "because"),
    [
        ("f32[2,3,-1,-1]", "scale=[0.7,0.7]", "round the scaled size differently"),
        ("f32[2,3,-1,-1]", "scale=[1.5,1.5]", "ignores a scale"),
        ("f32[2,3,7,10]", "%size, scale=[2.0,2.0]", "both a size and a scale"),
        ("f16[2,3,7,10]", "scale=[2.0,2.0]", "float32 and float64"),
        ("f32[0,3,7,10]", "scale=[2.0,2.0]", "float32 and float64"),
    ],
)
def test_a_nearest_resize_in_doubt_is_not_copied(shape, arguments, because):
    text = f"""
        %x = data(name="x") : {shape} {SIZES}
        %y = nearest_interp(%x, {arguments}, align_corners=false) fetch(%y)
    """
    assert_unchanged(copy_nearest, text, because=because)


def test_what_onednn_leaves_alone_keeps_its_name():
    text = X.replace("f32", "f64") + "%y = bilinear_interp(%x, scale=[2.0,2.0]) fetch(%y)"
    assert_unchanged([hide_bilinear, suit_onednn], text, because="must have dtype")


def test_the_targets():
    text = f"""{X} {SIZES}
        %a = nearest_interp(%x, scale=[2.0,2.0], align_corners=false)
        %b = bilinear_interp(%x, scale=[2.0,2.0])
        %c = nearest_interp(%x, _, _, %scale)
        fetch(%a, %b, %c)
    """

    def resizes(*targets):
        program = rewrite.parse(text)
        for target in targets:
            passes.optimize(program, target=target, check=False)
        return [op.short_name for op in program.walk() if op.name.endswith("_interp")]

    assert resizes("paddle") == ["trilinear_interp", "nearest_interp"]
    assert resizes("onednn") == ["trilinear_interp", "trilinear_interp"]
    assert resizes("generic") == ["nearest_interp", "bilinear_interp", "nearest_interp"]
    assert resizes("onednn", "generic") == ["bilinear_interp", "nearest_interp"]


CONV = X + '%w = parameter(name="w") : f32[3,3,1,1] %c = conv2d(%x, %w) '


@needs_paddle
@pytest.mark.parametrize(
    "rest",
    [
        "%y = leaky_relu(%c, negative_slope=0.1)",
        "%y = leaky_relu_(%c, negative_slope=1.5)",
        "%s = add(%c, %x) %y = leaky_relu(%s, negative_slope=-0.5)",
        "%d = conv2d(%c, %w) %s = concat([%c, %d], axis=1) %y = leaky_relu(%s)",
        "%y = softplus(%c, beta=2.0, threshold=1.0)",
        "%y = pad(%c, paddings=[0,0,0,1,2,2,1,3], pad_value=0.1)",
    ],
)
def test_other_ops_run_under_onednn(rest):
    program = rewrite.parse(f"pirw_text 1 (version=4) {CONV} {rest} fetch(%y)")
    feeds = random_feeds(program)
    expected = run_in("executor", program, feeds)
    assert "optimize --target onednn" in [trap.remedy for trap in find_traps(program)]
    passes.optimize(program, target="onednn")
    assert find_traps(program) == []
    assert_close(run_in("onednn", program, feeds), expected)


@pytest.mark.parametrize(
    ("rest", "because"),
    [
        ("%t = tanh(%c) %y = leaky_relu(%t)", "_follows_fused_layer"),
        ("%y = softplus(%c)", "its threshold is 20.0"),
    ],
)
def test_activations_that_onednn_runs_stay(rest, because):
    assert_unchanged(suit_onednn, f"{CONV} {rest} fetch(%y)", because=because)
