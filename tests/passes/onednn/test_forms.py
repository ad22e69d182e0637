"""The forms for oneDNN: each is taken where it is right, and gives Paddle's own result there."""

import pytest

import passes
import rewrite
from passes.onednn import biases, broadcasts, bypasses, channels, pools, upsampling
from tests.support.loaders import random_feeds
from tests.support.oracle import needs_paddle
from tests.support.parity import distance

PASSES = (
    *(pools.pool_forms, channels.channel_forms, biases.fold_into_sums, biases.bias_forms),
    *(upsampling.upsampling_forms, bypasses.carry_bypasses, broadcasts.tile_broadcasts),
)
RULES = {rule.name: rule for each in PASSES for rule in each.rules}
OWN_MODE = "scale=[2.0,4.0], align_corners=false, align_mode=0"
MORE_EXAMPLES = [
    ("mean_as_pool", "axis=[2,3], keepdim=true", "axis=[-1,-2]"),
    ("pool_before_scaling", "strides=[2,2]", "adaptive=true"),
    ("split_by_convolutions", "split(%shuffled", "split(%x"),
    ("convolve_before_shuffling", "relu(%shifted)", "flip(%shifted, axis=[2])"),
    ("resize_by_products", OWN_MODE, "scale=[3.0,5.0], align_corners=true"),
    ("resize_by_products", OWN_MODE, "out_h=90, out_w=81, align_corners=false, align_mode=1"),
]


def program_of(rule, old="", new=""):
    text = RULES[rule].examples[0]
    assert old in text
    return rewrite.parse(text.replace(old, new))


@needs_paddle
@pytest.mark.parametrize(
    ("rule", "old", "new"), [*((name, "", "") for name in RULES), *MORE_EXAMPLES]
)
def test_onednn_gives_what_the_executor_gave(rule, old, new, runtimes, tmp_path):
    program = program_of(rule, old, new)
    inputs = [random_feeds(program)]
    rewrite.save(program, original := tmp_path / "original" / "inference.json")
    report = passes.optimize(program, [RULES[rule], "suit-onednn"], target="onednn", check=False)
    assert report.rewrites[rule]
    rewrite.save(program, result := tmp_path / "result" / "inference.json")
    (expected,) = runtimes.run(original, "executor", inputs, rounds=1)
    assert distance(runtimes.run(result, "onednn", inputs)[-1], expected) < 1e-5


UNDER_LOG = ("fetch(%y)", "%log = log(%y) fetch(%log)")
SENSITIVE_RULES = (
    *("mean_as_pool", "mean_as_convolution", "pool_before_scaling", "resize_by_products"),
    *("fold_into_summed_layers", "shift_as_batch_norm", "pool_before_widening"),
    *("enlarge_by_convolution", "carry_bypass", "fold_through_flatten"),
)
NEAR_MISSES = [
    *((name, *UNDER_LOG) for name in SENSITIVE_RULES),
    ("mean_as_pool", "axis=[2,3]", "axis=[1,3]"),
    ("mean_as_convolution", "axis=[1]", "axis=[2]"),
    ("pool_before_widening", "f32[32,2,1,1]", "f32[32,2,3,3]"),
    ("pool_before_widening", "kernel_size=[1,1]", "kernel_size=[2,2]"),
    ("pool_before_widening", 'pooling_type="avg"', 'pooling_type="max"'),
    ("pool_before_scaling", "strides=[2,2]", "paddings=[2,2]"),
    ("pool_before_scaling", "kernel_size=[2,2]", "kernel_size=[5,5]"),
    ("pool_before_scaling", "fetch(%y)", "fetch(%y) fetch(%scaled)"),
    ("shuffle_weights", "fetch(%y)", "fetch(%y) %big = tanh(%w) fetch(%big)"),
    ("shuffle_depthwise_weights", "groups=6)", "groups=6) fetch(%filtered)"),
    ("split_by_convolutions", "fetch(%y)", "fetch(%y) fetch(%kept)"),
    ("split_by_convolutions", *UNDER_LOG),
    ("carry_bypass", "relu(%input)", "tanh(%input)"),
    ("carry_bypass", "values=[0.0,1.0]", "values=[0.0,-1.0]"),
    ("carry_bypass", "paddings=[1,1]", "paddings=[0,2,1,1]"),
    ("carry_bypass", "relu(%wide)", "tanh(%wide)"),
    ("carry_bypass", "fetch(%y)", "fetch(%y) fetch(%filtered)"),
    ("tile_inner_broadcast", "f32[2,30,1,1,2]", "f32[2,30,1,1,1]"),
    ("tile_inner_broadcast", "f32[2,30,1,1,2]", "f32[2,1,1,12,2]"),
    ("tile_inner_broadcast", "f32[2,30,8,12,2]", "f32[2,30,-1,12,2]"),
    ("fold_through_flatten", "0.8)", "0.8, bias=1.0)"),
    ("fold_into_summed_layers", "fetch(%y)", "fetch(%y) fetch(%a)"),
    ("fold_into_summed_layers", "f32[1,4,1,1]", "f32[4]"),
    ("shift_as_batch_norm", "scale(%c, 1.0", "scale(%c, 2.0"),
    ("enlarge_by_convolution", "scale=[2.0,2.0]", "scale=[2.0,1.5]"),
    ("enlarge_by_convolution", "-1,16,", "-1,3,"),
    ("resize_by_products", "scale=[2.0,4.0]", "scale=[2.5,4.0]"),
    ("resize_by_products", "f32[1,32,24,32]", "f32[1,8,2,2]"),
    ("convolve_before_shuffling", "%w, strides=[2,2]", "%w, strides=[1,1]"),
    ("convolve_before_shuffling", "%w, strides=[2,2]", "%w, strides=[2,2], paddings=[1,1]"),
    ("convolve_before_shuffling", "f32[3,1,2,2]", "f32[3,17,2,2]"),
    ("activate_before_shuffling", "sigmoid(%image)", "softmax(%image)"),
]


@pytest.mark.parametrize(("rule", "old", "new"), NEAR_MISSES)
def test_a_near_miss_is_left_alone(rule, old, new):
    program = program_of(rule, old, new)
    last = next(each for each in program.walk() if each.results and each.result.label == "y")
    passes.optimize(program, [RULES[rule]], target="onednn", check=False)
    assert last.program is program


@pytest.mark.parametrize("axis", ["[2,3]", "[1]"])
@pytest.mark.parametrize(("margin", "is_rewritten"), [(0, False), (1, True)])
def test_a_mean_stays_if_its_image_may_be_cropped_to_nothing(axis, margin, is_rewritten):
    program = rewrite.parse(f"""
        %x = data(name="x") : f32[1,2,-1,-1]
        %w = data(name="w") : f32[2,2,3,3]
        %c = conv2d(%x, %w, paddings=[1,{margin}])
        %r = relu(%c)
        %y = mean(%r, axis={axis}, keepdim=true)
        fetch(%y)
    """)
    assert bool(passes.optimize(program, [pools.pool_forms], check=False).rewrites) == is_rewritten
