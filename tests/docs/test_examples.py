"""Each example does what it says."""

import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import rewrite
from rewrite.pipeline.registry import load_plugin
from rewrite.testing import assert_rewrites, assert_unchanged
from tests.support.oracle import assert_close, run_in_paddle

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PACKAGE = EXAMPLES / "plugin_package"
X = {"x": np.linspace(-2, 2, 6, dtype=np.float32).reshape(2, 3)}


def pirw_apart(*arguments, folder=None):
    """In a process of its own, whose ops and entry points do not reach other tests."""
    command = [sys.executable, "-c", "from rewrite.cli import main; main()", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    "name",
    [
        "attention_op",
        "fuse_attention_scale",
        "join_activations",
        "unroll_twice",
        "squared_relu",
        "unroll_single_iteration",
        "plugin_package/pirw_rsqrt",
    ],
)
def test_the_rule_passes_its_trial(name):
    assert "1 passed, 0 failed" in pirw_apart("test-rules", EXAMPLES / f"{name}.py")


def test_short_sequences_keep_their_scale():
    example = load_plugin(EXAMPLES / "fuse_attention_scale.py")
    assert_unchanged(example.scale_queries, example.EXAMPLE.replace("64", "4"), because="no larger")


def test_paddle_runs_the_unrolled_loop():
    example = load_plugin(EXAMPLES / "unroll_single_iteration.py")
    program = assert_rewrites(example.unroll_single_iteration, example.EXAMPLE)
    assert [op.short_name for op in program.walk()] == ["data", "assign", "tanh", "fetch"]
    assert_close(run_in_paddle(program, {"x": X["x"][0]}), [np.tanh(X["x"][0])])


def test_the_critical_path_leaves_out_a_shortcut(pirw, tmp_path):
    text = '%x = data(name="x") : f32[2] %a = sin(%x) %b = sin(%a) %c = cos(%x) %y = add(%b, %c)'
    rewrite.save(rewrite.parse(f"{text} fetch(%y)"), tmp_path / "a.json")
    options = ("--plugin", EXAMPLES / "critical_path.py", "--passes", "critical-path")
    result = pirw("optimize", tmp_path / "a.json", "-o", tmp_path / "b.json", *options)
    assert "5 of 6 ops are on the critical path: 2 sin" in result.stderr


def test_int8_weights_take_a_quarter_and_paddle_runs_them():
    weight = np.random.default_rng(0).normal(size=(3, 400)).astype(np.float32)
    b = rewrite.Builder()
    program = b.finish(b.matmul(b.input("x", [2, 3]), b.parameter(weight)))
    program = assert_rewrites(load_plugin(EXAMPLES / "int8_weights.py").int8_matrix, program)
    assert [value.dtype for value in program.parameters.values()] == ["int8"]
    step = np.abs(weight).max() / 127
    errors = np.abs(run_in_paddle(program, X)[0] - X["x"] @ weight)
    assert (errors <= np.abs(X["x"]).sum(1, keepdims=True) * step / 2).all()


def test_an_installed_package_offers_its_pass(tmp_path):
    project = tomllib.loads((PACKAGE / "pyproject.toml").read_text())["project"]
    ((group, entries),) = project["entry-points"].items()
    record = tmp_path / "pirw_rsqrt-0.1.0.dist-info"  # what pip would leave, without the network
    record.mkdir()
    (record / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    lines = [f"[{group}]", *(f"{name} = {target}" for name, target in entries.items())]
    (record / "entry_points.txt").write_text("\n".join(lines))
    (tmp_path / "pirw_rsqrt.py").write_bytes((PACKAGE / "pirw_rsqrt.py").read_bytes())
    rewrite.save(rewrite.parse(load_plugin(PACKAGE / "pirw_rsqrt.py").EXAMPLE), tmp_path / "a.json")

    pirw_apart("optimize", "a.json", "-o", "b.json", "--passes", "use-rsqrt", folder=tmp_path)
    left = [op.short_name for op in rewrite.load(tmp_path / "b.json").walk()]
    assert left == ["data", "exp", "rsqrt", "fetch"]
