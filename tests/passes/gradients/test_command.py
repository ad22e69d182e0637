import json

import numpy as np
import pytest

import rewrite
from passes.gradients import registry

PROGRAM = """
    %x = data(name="x") : f32[2]
    %ids = data(name="ids") : i64[2]
    %w = parameter(name="w", values=[3.0,4.0]) : f32[2]
    %y = multiply(%x, %w)
    %odd = lgamma(%x)
    fetch(%y, name="y")
    fetch(%odd, name="odd")
"""
FEEDS = {"x": np.float32([1, 2]), "ids": np.array([0, 1])}


@pytest.fixture
def source(tmp_path):
    rewrite.save(rewrite.parse(PROGRAM), tmp_path / "model.json")
    return tmp_path / "model.json"


def test_the_saved_file_gives_its_gradients(pirw, source, tmp_path):
    result = pirw("grad", source, "--loss", "y", "--wrt", "x,w", "-o", tmp_path / "out")
    target = tmp_path / "out" / "model.json"
    assert result.stdout == f"output 2: x@GRAD f32[2]\noutput 3: w@GRAD f32[2]\nwrote {target}\n"
    outputs = rewrite.evaluate(rewrite.load(target), FEEDS)
    assert [output.tolist() for output in outputs[2:]] == [[3, 4], [1, 2]]
    assert pirw("check", target).exit_code == 0


def test_json_lists_the_outputs_and_a_warning_goes_aside(pirw, source, tmp_path):
    result = pirw(
        "grad", source, "--loss", "y", "--wrt", "odd", "-o", tmp_path / "o.json", "--json"
    )
    listed = json.loads(result.stdout)["gradients"]
    assert listed == [{"position": 2, "name": "odd@GRAD", "type": "f32[2]"}]
    assert f"{source}: warning: the loss does not depend on odd" in result.stderr


def test_a_plugin_adds_a_rule(pirw, source, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_added", {})
    plugin, target = tmp_path / "steep.py", tmp_path / "out.json"
    plugin.write_text(
        "from passes import gradient_rule\n"
        "@gradient_rule('lgamma')\n"
        "def steep(b, grad):\n"
        "    return grad * 7\n"
    )
    pirw("grad", source, "--loss", "odd", "--wrt", "x", "-o", target, "--plugin", plugin)
    assert rewrite.evaluate(rewrite.load(target), FEEDS)[2].tolist() == [7, 7]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ([], 2, "the outputs are: y, odd"),
        (["--loss", "oddd"], 2, "no value 'oddd'; did you mean 'odd'?"),
        (["--loss", "y", "--wrt", "x,"], 2, "no value ''"),
        (["--loss", "y", "--wrt", "ids"], 2, "must be a float tensor"),
        (["--loss", "odd", "--wrt", "x"], 1, "cannot differentiate lgamma (op 4)"),
    ],
)
def test_a_bad_request_names_the_file_and_writes_nothing(pirw, source, options, status, message):
    result = pirw("grad", source, "-o", source.with_name("out.json"), *options)
    assert result.exit_code == status
    assert result.stderr.startswith(f"{source}: error: ")
    assert message in result.stderr
    assert not source.with_name("out.json").exists()


def test_unusable_files_are_named(pirw, source, tmp_path):
    blocked = pirw("grad", source, "--loss", "y", "--wrt", "x", "-o", source / "out.json")
    assert (blocked.exit_code, "out.json: error: " in blocked.stderr) == (2, True)
    source.write_text(source.read_text()[:100])
    for path in (source, tmp_path / "absent.json"):
        result = pirw("grad", path, "-o", tmp_path / "out.json")
        assert (result.exit_code, result.stderr.startswith(f"{path}: error: ")) == (2, True)
