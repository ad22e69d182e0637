"""`pirw bench` and `pirw optimize --tune`, in Paddle. No test depends on which form is faster."""

import contextlib
import json

import numpy as np
import pytest

import rewrite
from passes.commands import bench, tuning
from passes.runtimes import tuner
from passes.runtimes.client import RuntimeFailure
from tests.support.oracle import needs_paddle

PLUGIN = '''
from passes.tuning import is_faster
from rewrite import op, rule, var

@rule(op("square", var("x")))
def as_product(b, root, x):
    """A square is a product."""
    return b.multiply(x, x) if is_faster(root, "product") else None
'''


@pytest.fixture(autouse=True)
def one_child(runtimes, monkeypatch):
    for module in (bench, tuning):
        monkeypatch.setattr(module, "Runtimes", lambda python: contextlib.nullcontext(runtimes))
    monkeypatch.setattr(tuner, "_SECONDS_PER_RACE", 0)


def saved(folder, name="x", finish=lambda b, y: y):
    b = rewrite.Builder()
    x = b.input(name, [-1, 3, -1, -1], "float32")
    y = b.square(b.conv2d(x, b.parameter(np.ones((4, 3, 3, 3), "float32"), name="w")))
    b.output(finish(b, y))
    rewrite.save(b.program, folder / "inference.json")
    (folder / "inference.yml").write_text("Preprocess:\n- {target_size: [8, 12]}")
    return folder


@pytest.fixture
def model(tmp_path):
    return saved(tmp_path / "model")


@needs_paddle
@pytest.mark.parametrize("flag", ["--onednn", "--no-onednn"])
def test_one_model_is_timed_and_profiled_at_the_size_in_its_folder(pirw, model, flag):
    report = json.loads(pirw("bench", model, flag, "--seconds", 0, "--json").stdout)
    (found,) = report["models"]
    assert (report["shapes"], report["speed_up"], found["calls"]) == ({"x": [1, 3, 8, 12]}, None, 7)
    assert 0 < found["ms"]["min"] <= found["ms"]["median"] <= found["ms"]["max"]
    conv = "onednn_op.conv2d" if flag == "--onednn" else "pd_op.conv2d"
    assert {op["name"]: op["runs"] for op in found["ops"]}[conv] == 1
    assert sum(op["share"] for op in found["ops"]) == pytest.approx(1)


@needs_paddle
@pytest.mark.parametrize(
    ("options", "text"), [(["--threads", 2], "2 threads; wall time"), (["--onnx"], "ONNX Runtime")]
)
def test_two_models_are_compared(pirw, model, options, text):
    result = pirw("bench", model, model, "--shape", "x=2,3,5,5", "--seconds", 0, *options)
    assert all(each in result.stdout for each in ("2,3,5,5", text, "times as fast as A"))


@needs_paddle
def test_a_model_that_fails_with_onednn_is_timed_without(pirw, model, runtimes, monkeypatch):
    def run(program, runtime, *given, **options):
        if runtime == "onednn":
            raise RuntimeFailure(runtime, "error", "run", "no kernel")

    monkeypatch.setattr(runtimes, "run", run)
    result = pirw("bench", model, "--seconds", 0, "--top", 0, "--json")
    assert json.loads(result.stdout)["models"][0]["runtime"] == "predictor"
    assert "timed without oneDNN" in result.stderr
    assert pirw("bench", model, "--onednn").exit_code == 1


@needs_paddle
def test_a_failure_names_the_model(pirw, model, tmp_path):
    other = saved(tmp_path / "other", finish=lambda b, y: b.reshape(y, shape=[7]))
    result = pirw("bench", model, other, "--no-onednn")
    assert result.exit_code == 1
    assert result.stderr.startswith(f"{other / 'inference.json'}: error: Paddle's predictor fails")


def test_unusable_arguments_are_refused(pirw, model, tmp_path):
    optimize, both = ("optimize", model, "-o", tmp_path / "out"), tmp_path / "both.json"
    for arguments, cause in [
        (("bench", model, "--shape", "x=1,4,8,8"), "its shape cannot be"),
        (("bench", model, "--shape", "x=1,3,99999,99999"), "too large"),
        (("bench", model, saved(tmp_path / "other", "image")), "'x'"),
        (("bench", model, "--onnx", "--onednn"), "does not go with"),
        ((*optimize, "--tune-seconds", 5), "is for --tune"),
        ((*optimize, "--tune", "--save-choices", model / "inference.json"), "would be lost"),
        (("optimize", model, "-o", both, "--tune", "--save-choices", both), "here too"),
        ((*optimize, "--choices", tmp_path / "none.json"), "cannot read it"),
        (("optimize", tmp_path, "--in-place", "--tune"), "is for one program"),
    ]:
        result = pirw(*arguments)
        assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr


@needs_paddle
def test_tuned_choices_are_saved_and_replayed(pirw, model, tmp_path):
    def optimized(*options):
        common = ("--plugin", tmp_path / "product.py", "--passes", "as-product")
        result = pirw("optimize", model, "-o", tmp_path / "out", *common, *options)
        assert result.exit_code == 0, result.stderr
        return result.stdout, "multiply" in (tmp_path / "out/inference.json").read_text()

    (tmp_path / "product.py").write_text(PLUGIN)
    path, site = tmp_path / "choices.json", "product: square(1x4x6x10) -> 1x4x6x10"
    said, is_product = optimized("--tune", "--save-choices", path)
    assert "with oneDNN: 1 change tried" in said
    data = json.loads(path.read_text())
    assert data["answers"] == {site: is_product}
    for answer in (True, False):
        path.write_text(json.dumps(data | {"answers": {site: answer}}))
        assert optimized("--choices", path)[1] == answer
