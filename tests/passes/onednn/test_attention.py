"""The forms of attention and of loop bodies: oneDNN gives Paddle's own result for each of them."""

import numpy as np
import pytest

import passes
import rewrite
from passes.onednn import heads, literals, loops, sampling, windows
from rewrite.testing.structural_equality import structurally_equal
from tests.support.oracle import needs_paddle
from tests.support.parity import distance

PASSES = (
    *(heads.head_forms, windows.window_forms, sampling.sampling_forms),
    *(loops.plain_layers, loops.widen_small_ops, literals.unshare_literals),
)
RULES = {rule.name: rule for each in PASSES for rule in each.rules}
LINEAR_INPUT = '%x = data(name="x") : f32[-1,5,8]'
WINDOWED_INPUT = '%image = data(name="x") : f32[-1,10,8] %x = reshape(%image, shape=[-1,5,8])'
FOR_BOTH_HEADS = ("near", "far", "attention")
MORE_EXAMPLES = [
    ("unpack_heads", {"[-1,5,3,2,4]": "[0,-1,3,2,4]"}),
    ("unpack_heads", {"starts=[2], ends=[3]": "starts=[-1], ends=[9]"}),
    ("unpack_heads", {LINEAR_INPUT: WINDOWED_INPUT}),
    ("unpack_heads", {LINEAR_INPUT: WINDOWED_INPUT, "[-1,5,3,2,4]": "[0,0,3,2,4]"}),
    ("gather_windows", {"f32[-1,24,16]": "f32[-1,48,16]"}),
    ("gather_windows", {"[-1,6,16]": "[-1,24,16]"}),
    ("gather_patches", {"[1,0]": "[1,1]"}),
]


def program_of(rule, changes):
    text = RULES[rule].examples[0]
    if rule == "look_up_samples":  # its example has one item, as the batches depend on each other
        text = text.replace("f32[1,18,", "f32[-1,18,").replace("f32[2,", "f32[-1,")
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    return rewrite.parse(text)


def feeds_of(program, batch):
    random, feeds = np.random.default_rng(0), {}
    for name, x in program.inputs.items():
        items = 2 * batch if name in FOR_BOTH_HEADS else batch
        feeds[name] = random.standard_normal([items if n < 0 else n for n in x.shape], "f4")
    return feeds


def is_rewritten(program, rule):
    report = passes.optimize(program, [RULES[rule], "suit-onednn"], target="onednn", check=False)
    return bool(report.rewrites.get(rule))


def assert_agrees(runtime, rule, changes, batches, runtimes, folder):
    program = program_of(rule, changes)
    inputs = [feeds_of(program, batch) for batch in batches]
    rewrite.save(program, original := folder / "original" / "inference.json")
    assert is_rewritten(program, rule)
    rewrite.save(program, result := folder / "result" / "inference.json")
    expected = runtimes.run(original, "executor", inputs, rounds=1)
    found = runtimes.run(result, runtime, inputs, rounds=1)
    assert max(distance(*pair) for pair in zip(found, expected, strict=True)) < 1e-5


@needs_paddle
@pytest.mark.parametrize(("rule", "changes"), [*((name, {}) for name in RULES), *MORE_EXAMPLES])
def test_onednn_gives_what_the_executor_gave(rule, changes, runtimes, tmp_path):
    assert_agrees("onednn", rule, changes, (3, 1), runtimes, tmp_path)


@needs_paddle
@pytest.mark.parametrize("rule", RULES)
def test_an_empty_batch_still_runs(rule, runtimes, tmp_path):
    assert_agrees("executor", rule, {}, (0,), runtimes, tmp_path)


UNDER_LOG = {"fetch(%y)": "%log = log(%y) fetch(%log)"}
NEAR_MISSES = [
    ("unpack_heads", {"fetch(%y)": "fetch(%y) fetch(%qkv)"}),
    ("unpack_heads", {"fetch(%y)": "fetch(%y) fetch(%wide)"}),
    ("unpack_heads", {"fetch(%y)": "fetch(%y) fetch(%w)"}),
    ("unpack_heads", {"fetch(%y)": "%z = relu_(%q) fetch(%y) fetch(%z)"}),
    ("unpack_heads", {"[-1,5,3,2,4]": "[-1,10,3,2,2]"}),
    ("unpack_heads", {"f32[24]": "f32[5,1]"}),
    ("unpack_heads", UNDER_LOG),
    ("split_layer", {"fetch(%y)": "fetch(%y) fetch(%first)"}),
    ("split_layer", {"f32[-1,5,8]": "f32[-1,16,8]", "axis=2": "axis=1", "2,4]": "4,4]"}),
    ("gather_windows", {"axis=[1,2]": "axis=[0,2]", "[0,1,3,2,4,5]": "[1,0,3,2,4,5]"}),
    ("gather_windows", {"axis=[1,2]": "axis=[1,3]"}),
    ("gather_windows", {"axis=[1,2]": "axis=[0,2]"}),
    ("gather_windows", {"[-1,2,2,2,3,16]": "[-1,2,16,1,1,12]", "[-1,6,16]": "[-1,8,12]"}),
    ("gather_patches", {"axis=-1": "axis=1"}),
    ("gather_patches", {"axes=[1,2]": "axes=[1,3]", "6,16]": "6,32]"}),
    ("gather_patches", {"%odd = strided_slice(%x": "%z = relu(%x) %odd = strided_slice(%z"}),
    ("look_up_samples", {"align_corners=true": 'padding_mode="border"'}),
    ("look_up_samples", {"align_corners=true": 'mode="nearest"'}),
    ("look_up_samples", {"[-1,32,3,2]": "[-1,32,6,1]"}),
    ("look_up_samples", {"[-1,32,3,2]": "[-1,32,3,4]"}),
    ("look_up_samples", {"%rows, perm=[0,2,1]": "%rows, perm=[0,1,2]"}),
    ("look_up_samples", {"[-1,1,160,8]": "[-1,32,160,8]"}),
    ("look_up_samples", {"axis=[-1]": "axis=[2]"}),
    ("look_up_samples", {",160,": ",1,"}),
    ("look_up_samples", UNDER_LOG),
    ("linear_as_addmm", {"f32[4]\n": "f32[1]\n"}),
    ("linear_as_addmm", {"matmul(%h, %w)": "matmul(%h, %w, transpose_y=true)"}),
    ("linear_as_addmm", UNDER_LOG),
    ("small_ops_in_float64", {"f32[-1,4]": "f32[4096,4]"}),
]


@pytest.mark.parametrize(("rule", "changes"), NEAR_MISSES)
def test_a_near_miss_is_left_alone(rule, changes):
    assert not is_rewritten(program_of(rule, changes), rule)


def test_a_result_whose_last_digit_counts_is_rounded_as_before():
    stepped = {"%gated = multiply(%gate, %left)": "%g = add(%gate, %left) %gated = floor(%g)"}
    program = program_of("small_ops_in_float64", stepped)
    assert is_rewritten(program, "small_ops_in_float64")
    (gate,) = (each.result for each in program.walk() if each.short_name == "sigmoid")
    assert gate.dtype == "float64"
    assert "add" not in [user.short_name for user in gate.users]


def test_no_two_reshapes_share_a_shape():
    program = program_of("copy_shared_literals", {})
    assert is_rewritten(program, "copy_shared_literals")
    shapes = [each.operand(1) for each in program.walk() if each.short_name == "reshape"]
    assert [shape.use_count for shape in shapes] == [1, 1]


@pytest.mark.parametrize("rule", RULES)
def test_optimizing_again_gives_the_same_program(rule):
    program = program_of(rule, {})
    passes.optimize(program, target="onednn", check=False)
    once = program.clone()
    passes.optimize(program, target="onednn", check=False)
    assert structurally_equal(program, once)
