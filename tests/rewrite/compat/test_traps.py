"""Each trap is found, and the very command that `pirw check` prints gets Paddle past it."""

import json
import shlex

import numpy as np
import pytest

import rewrite
from rewrite.compat import find_traps
from tests.support.corpus import cases
from tests.support.loaders import PaddleFailure, assert_runs, random_feeds, run_in
from tests.support.oracle import assert_close, needs_paddle

X = '%x = data(name="x") : f32[2,3] %v = sin(%x) '
DEEP = """
    %x = data(name="x") : f32[2,3]
    %v = sin(%x)
    {before}
    %s = sum(%x) %c = equal(%s, %s)
    if(%c) {{ {direct} if(%c) {{ %w = exp_(%v) }} }}
    {after}
"""
LATE = "%a = cos(%x) %b = cos(%a) %d = cos(%b) %e = cos(%d) %y = add(%e, %v)"
TRAPS = {
    "onednn-resize": '%x = data(name="x") : f32[1,1,2,3] '
    "%y = bilinear_interp(%x, out_h=4, out_w=4) fetch(%y)",
    "onednn-softplus": X + "%y = softplus(%v, threshold=0.1) fetch(%y)",
    "release": X + "%y = leaky_relu_(%v) fetch(%y)",
    "attribute": X + '%y = "pd_op.transpose"(%v, perm=[1,0]:i64[]) : f32[3,2] '
    '%z = "pd_op.softmax"(%y) : f32[3,2] fetch(%z)',
    "nan": 'pirw_text 1 (spellings=["NaN"]) ' + X + "%n = full(value=nan) : f32[2] fetch(%n, %v)",
    "negative-zero": X + "%a = full(value=0.0) : f32[2] %b = full(value=-0.0) : f32[3] "
    "%c = reciprocal(%a) %d = reciprocal(%b) fetch(%c, %d, %v)",
    "listed-bytes": X + "%z = full(value=0.0) : u8[2] "
    "%a = assign_value_(%z, shape=[2], dtype=u8, values=[1,2]) fetch(%a, %v)",
    "not-trainable": "pirw_text 1 (trainable=false) "
    + X
    + '%p = parameter(name="p") : f32[3] !none '
    "%y = add(%v, %p) fetch(%y)",
    "parameter-name": X + '%p = parameter(name="x") : f32[2,3] %y = add(%v, %p) fetch(%y)',
    "stored-input": X + '%m = data(name="m", values=0.5) : f32[3] !{persistable=[true]} '
    "%y = add(%v, %m) fetch(%y)",
    "feed": '%x = feed(name="x") : f32[2,3] %y = sin(%x) fetch(%y)',
    "output-order": X + 'fetch(%v, name="a", col=1) %y = cos(%x) fetch(%y, name="b", col=0)',
    "output-name": X + 'fetch(%v, name="a") %y = cos(%x) fetch(%y, name="a")',
    "shared-output": X + "%a = add(%x, %v) %u = sin(%x) %b = add(%u, %x) fetch(%a, %b, %a)",
    "deep-write": DEEP.format(before="", direct="", after="%y = cos(%v) fetch(%y)"),
}
# Where each goes wrong. The rest crash the process, or read memory that was never set.
FAILS_IN = {
    **dict.fromkeys(("onednn-resize", "onednn-softplus"), "onednn"),
    **dict.fromkeys(("stored-input", "output-order", "shared-output"), "predictor"),
    **dict.fromkeys(("nan", "negative-zero", "listed-bytes", "parameter-name"), "executor"),
    **dict.fromkeys(("output-name", "deep-write"), "executor"),
    "feed": "jit",
}


def kinds(text):
    return [trap.kind for trap in find_traps(rewrite.parse(text))]


def traps_in(pirw, folder):
    result = pirw("check", folder, "--json")
    assert result.exit_code == 0
    return [each for each in json.loads(result.stdout)["findings"] if each["kind"] == "trap"]


@pytest.fixture
def mend(pirw, tmp_path, monkeypatch):
    def run(folder, kind):
        monkeypatch.chdir(tmp_path)
        (trap,) = traps_in(pirw, folder)
        assert trap["trap"] == kind
        assert f"To mend it: {trap['command']}\n" in pirw("check", folder).stdout
        assert pirw(*shlex.split(trap["command"])[1:]).exit_code == 0
        assert traps_in(pirw, "OUT") == []
        return tmp_path / "OUT"

    return run


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my model"


@needs_paddle
@pytest.mark.parametrize("kind", TRAPS)
def test_the_command_mends_the_trap(kind, folder, mend):
    program = rewrite.parse(TRAPS[kind])
    rewrite.save(program, folder / "inference.json")
    feeds = random_feeds(program)
    mended = mend(folder, kind)
    reference = rewrite.load(mended) if kind == "parameter-name" else program
    expected = rewrite.evaluate(reference, feeds)
    if kind in FAILS_IN:
        with pytest.raises((PaddleFailure, AssertionError)):
            assert_close(run_in(FAILS_IN[kind], folder, feeds), expected)
    assert_runs(mended, feeds, expected, ["executor", FAILS_IN.get(kind, "predictor"), "jit"])


@needs_paddle
def test_the_largest_integer(folder, mend):
    text = X + "%a = full(value=9223372036854775808.0) : i64[1] fetch(%a)"
    rewrite.save(rewrite.parse(text), folder / "inference.json")
    feeds = {"x": np.zeros((2, 3), np.float32)}
    assert_runs(mend(folder, "int64-overflow"), feeds, [np.int64([2**63 - 1])])


def test_traps_in_the_files(folder, mend):
    rewrite.save(rewrite.parse(X + "fetch(%v)"), path := folder / "inference.json")
    sound = path.read_bytes()
    path.write_text(sound.decode(), encoding="utf-16")
    assert (mend(folder, "encoding") / path.name).read_bytes() == sound
    path.write_bytes(sound)
    (folder / "inference.pdiparams").touch()
    assert list(mend(folder, "empty-weights").iterdir()) == [folder.parent / "OUT" / path.name]


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("float8", '%y = cast(%v, dtype="float8_e5m2")'),
        ("dialect", '%y = "onednn_op.relu"(%v) : f32[2,3]'),
        ("constant", '%y = "builtin.constant"(value="w") : f32[2,3]'),
        ("unloaded-parameter", '%y = parameter(name="w") : f32[2] !{persistable=[false]}'),
    ],
)
def test_traps_that_no_command_mends(kind, text):
    (trap,) = find_traps(rewrite.parse(f"{X} {text} fetch(%y)"))
    assert (trap.kind, trap.remedy) == (kind, None)


@pytest.mark.parametrize(
    "text",
    [
        X + "fetch(%x, %x)",
        X + "%a = assign(%v) %b = assign(%a) fetch(%v, %a, %b)",
        X + "%a = assign(%v) %w = relu_(%v) %b = assign(%v) fetch(%a, %b)",
        X + "%a = subtract(%x, %v) %b = subtract(%v, %x) fetch(%a, %b)",
        DEEP.format(before="", direct="%u = assign_(%v)", after="%y = cos(%v) fetch(%y)"),
        DEEP.format(before="%u = relu_(%v)", direct="", after="fetch(%s)"),
        X + "%s = sum(%v) %c = equal(%s, %s) if(%c) { if(%c) { %w = exp_(%v) } } fetch(%s)",
        X + "%s = sum(%x) %c = equal(%s, %s) "
        "%r = if(%c) { if(%c) { %w = exp_(%v) } %t = cos(%x) yield(%t) } "
        "else { %t2 = tanh(%x) yield(%t2) } %y = add(%r, %v) fetch(%y)",
    ],
)
def test_what_only_looks_like_a_trap(text):
    assert kinds(text) == []


@needs_paddle
def test_a_deep_write_to_an_array(folder, mend):
    text = f"""{X} %array = create_array(dtype=f32) %i = full(value=0) : i64[1]
        %s = sum(%x) %c = equal(%s, %s)
        if(%c) {{ if(%c) {{ array_write_(%array, %v, %i) }} }}
        %n = array_length(%array) fetch(%n)
    """
    rewrite.save(rewrite.parse(text), folder / "inference.json")
    feeds = {"x": np.ones((2, 3), np.float32)}
    assert_runs(mend(folder, "deep-write"), feeds, [np.int64([1])], ["executor"])


def test_an_earlier_reader_may_run_after_a_deep_write():
    assert kinds(DEEP.format(before=LATE, direct="", after="fetch(%y)")) == ["deep-write"]


@pytest.mark.parametrize("case", cases("exported", "published"))
def test_real_models_have_no_trap_but_their_resizes(case):
    program = rewrite.load(case, require_weights=False)
    resizes = any(op.name.endswith("_interp") for op in program.walk())
    branches = case.name == "ppyoloe_plus_s"  # it tests weights, and fails in the predictor
    expected = ["predictor-constant-condition"] * branches + ["onednn-resize"] * resizes
    expected += ["onednn-unusual-settings"] * (case.name == "pp_liteseg")  # its adaptive pools
    assert [trap.kind for trap in find_traps(program)] == expected
