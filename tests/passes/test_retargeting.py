import json

import numpy as np
import pytest

import passes
import rewrite
from rewrite.errors import UsageError
from tests.support.corpus import CORPUS, needs_corpus
from tests.support.loaders import OLD_PYTHON, assert_runs, needs_old_paddle, random_feeds, run_in
from tests.support.oracle import needs_paddle

X = '%x = data(name="x") : f32[1,2,10,10] %v = sin(%x) '
VERSIONED = """
    %a = pool2d(%v, kernel_size=[2,2], strides=[2,2])
    %b = leaky_relu(%v, negative_slope=0.1)
    %c = repeat_interleave(%v, repeats=2, axis=1)
    %d, %i = kthvalue(%v, k=2)
    %e = bilinear_interp(%v, scale=[0.7,1.5])
    %f = nearest_interp(%v, out_h=3, out_w=3)
    %g = pool2d_grad(%v, %a, %a, kernel_size=[2,2], strides=[2,2])
    %h = leaky_relu_(%v, negative_slope=0.3)
    fetch(%a, %b, %c, %d, %e, %f, %g, %h)
"""


def program(version, text):
    return rewrite.parse(f"pirw_text 1 (version={version}) {X} {text}")


@needs_corpus
@pytest.mark.parametrize("source", [1, 2, 3, 4])
@pytest.mark.parametrize("target", [1, 2, 3, 4])
def test_the_attributes_are_those_that_the_release_itself_writes(source, target, pirw, tmp_path):
    def attributes(folder):
        data = json.loads((folder / "inference.json").read_text(), parse_float=np.float32)
        ops = data["program"]["regions"][0]["blocks"][0]["ops"]
        named = [(op["#"], {a["N"]: a["AT"] for a in op["A"]}) for op in ops if op["#"] != "p"]
        return data["base_code"], named

    start, goal = (CORPUS / f"format/versioned_attrs_v{v}" for v in (source, target))
    assert pirw("retarget", start, "--paddle", f"3.{target - 1}", "-o", tmp_path).exit_code == 0
    assert attributes(tmp_path) == attributes(goal)


@needs_paddle
def test_there_and_back_gives_the_same_results():
    converted = program(4, VERSIONED)
    feeds = random_feeds(converted)
    expected = run_in("executor", converted, feeds)
    down = passes.retarget(converted, "3.0.0")
    assert (down.version_before, down.version_after, sum(down.converted.values())) == (4, 1, 8)
    passes.retarget(converted, "3.3")
    assert_runs(converted, feeds, expected)


@needs_paddle
@needs_old_paddle
def test_paddle_3_0_gives_the_same_results():
    converted = program(4, VERSIONED)
    feeds = random_feeds(converted)
    expected = run_in("executor", converted, feeds)
    passes.retarget(converted, "3.0")
    assert_runs(converted, feeds, expected, python=OLD_PYTHON)


@pytest.mark.parametrize(
    ("version", "text", "paddle", "message"),
    [
        (4, "%y = rint_(%v)", "3.0", "rint_ came with Paddle 3.1"),
        (4, '%y = "pd_op.linear_v2_grad"(%v) : f32[1]', "3.2", "linear_v2_grad came with"),
        (4, "%y = silu_(%v)", "3.1", "silu_ came with Paddle 3.2"),
        (3, '%y = "pd_op.rms_norm"(%v) : f32[1]', "3.3", "rms_norm has had another signature"),
        (1, '%y = "pd_op.fused_moe"(%v) : f32[1]', "3.1", "fused_moe was removed"),
        (4, "%i = cast(%v, dtype=i64) %y = floor(%i)", "3.1", "floor takes int64"),
        (4, "%s = sum(%v) %y = nextafter(%v, %s)", "3.0", "nextafter broadcasts"),
        (4, "%y = softplus(%v, threshold=1e300)", "3.2", "1e.300 in threshold, which is no f32"),
        (4, "%y = logit(%v, eps=1e-60)", "3.2", "1e-60 in eps"),
        (4, "%y = pool2d(%v, [1,1], strides=[1,4294967296])", "3.0", "strides, which is no i32"),
        (4, "%y = bicubic_interp(%v, scale=[0.69999999,1.0])", "3.0", "another size for 10"),
    ],
)
def test_what_has_no_counterpart_is_refused_by_name(version, text, paddle, message):
    refused = program(version, f"%k = leaky_relu(%v) {text} fetch(%y, %k)")
    before = rewrite.format_program(refused)
    with pytest.raises(UsageError, match=message):
        passes.retarget(refused, paddle)
    assert rewrite.format_program(refused) == before


@pytest.mark.parametrize(
    ("text", "last_alike", "message"),
    [
        ("%y = round(%v)", "3.1", "a half goes to the even"),
        (
            '%g = data(name="g") : f32[1,2,2,2] %y = grid_sample(%v, %g, mode="nearest")',
            "3.2",
            "pix",
        ),
        (
            '%f = data(name="f") : f32[1,1,-1,2] %y = bicubic_interp(%f, scale=[0.29,1.0])',
            "3.3",
            "100",
        ),
    ],
)
def test_a_kernel_that_changed_gives_a_warning(text, last_alike, message):
    converted = program(4, f"{text} fetch(%y)")
    assert passes.retarget(converted.clone(), last_alike).warnings == []
    (warning,) = passes.retarget(converted, "3.0").warnings
    assert message in warning


def test_ops_in_regions_are_converted():
    text = "%s = sum(%v) %c = equal(%s, %s) if(%c) { %y = leaky_relu_(%v) } fetch(%v)"
    assert passes.retarget(program(4, text), "3.2").converted == {"leaky_relu_": 1}


def test_the_command_writes_nothing_after_a_refusal(pirw, tmp_path):
    rewrite.save(program(4, "%y = rint(%v) fetch(%y)"), source := tmp_path / "in.json")
    for paddle, message in (("3.0", "op 2   %2 = rint(%1)"), ("3.30", "choose from 3.0, 3.1")):
        result = pirw("retarget", source, "--paddle", paddle, "-o", tmp_path / "out.json")
        assert (result.exit_code, list(tmp_path.iterdir())) == (2, [source])
        assert message in result.stderr
