"""Plug-in files, pipeline files and the options of `pirw optimize` that go with them."""

import json

import pytest

import rewrite

PROGRAM = """
    %x = data(name="x") : f32[2,3]
    %a = relu(%x)
    %b = relu(%a)
    %c = assign(%b)
    %y = tanh(%c)
    fetch(%y)
"""
PLUGIN = """
import passes  # the package, even when this file has its name
from rewrite import op, rule, var

assert passes.optimize

@rule(op("relu", op("relu", var("x"))))
def one_relu(b, x, *, enabled=True):
    return b.relu(x) if enabled else b.decline("it is turned off")
"""


@pytest.fixture
def optimize(pirw, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rewrite.save(rewrite.parse(PROGRAM), "in.json")
    (tmp_path / "mine.py").write_text(PLUGIN)
    return lambda *options: pirw("optimize", "in.json", "-o", "out.json", *options)


def ops_left():
    return [op.short_name for op in rewrite.load("out.json").walk()[1:-1]]


@pytest.mark.parametrize("name", ["mine.py", "passes.py"])
def test_a_plugins_rules_run_after_the_default_passes(optimize, tmp_path, name):
    (tmp_path / name).write_text(PLUGIN)
    report = json.loads(optimize("--plugin", name, "--json").stdout)
    assert report["passes"][-1]["rewrites"] == {"one_relu": 1}
    assert ops_left() == ["relu", "tanh"]


@pytest.mark.parametrize("name", ["one_relu", "one-relu", "mine"])
def test_passes_may_name_a_plugins_rule_or_its_file(optimize, name):
    assert optimize("--plugin", "mine.py", "--passes", name).exit_code == 0
    assert ops_left() == ["relu", "assign", "tanh"]


@pytest.mark.parametrize("name", ["remove-identities", "drop_copy"])
def test_skip(optimize, name):
    assert optimize("--skip", name).exit_code == 0
    assert "assign" in ops_left()


def test_a_plugin_that_makes_nothing_gets_a_warning(optimize, tmp_path):
    (tmp_path / "idle.py").write_text("def one_relu(b, x): pass")
    assert "is a @rule missing" in optimize("--plugin", "idle.py").stderr
    assert optimize("--plugin", "mine.py").stderr == ""


def test_an_option_and_its_explanation(optimize):
    result = optimize(
        "--plugin", "mine.py", "--option", "mine.enabled=false", "--explain", "one_relu"
    )
    assert "matched, but it is turned off" in result.stdout


def test_a_pipeline_file_finds_its_plugins_beside_it(optimize, tmp_path):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/p.toml").write_text(
        'plugins = ["../mine.py"]\npasses = ["mine", "default"]\n[options.mine]\nenabled = false'
    )
    optimize("--pipeline", "conf/p.toml")
    assert ops_left() == ["relu", "relu", "tanh"]
    optimize("--pipeline", "conf/p.toml", "--option", "mine.enabled=true")
    assert ops_left() == ["relu", "tanh"]


def test_a_wrong_rule_exits_1_with_a_reproducer_and_no_model(optimize, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN.replace("b.relu(x)", "b.abs(x)"))
    result = optimize("--plugin", "mine.py")
    assert result.exit_code == 1
    assert "rule one_relu (mine.py:7) changes the results" in result.stderr
    assert not (tmp_path / "out.json").exists()
    assert rewrite.load("out-reproducer").op_count == 4


@pytest.mark.parametrize(
    ("file", "text", "options", "message"),
    [
        ("mine.py", "def f(:", ["--plugin", "mine.py"], "mine.py: error: line 1"),
        (
            "mine.py",
            PLUGIN.replace('op("relu", v', 'op("rleu", v'),
            ["--plugin", "mine.py"],
            "line 7: no op is called 'rleu'; did you mean",
        ),
        ("mine.py", "", ["--plugin", "absent.py"], "absent.py: error: cannot read"),
        ("p.toml", "passes = [", ["--pipeline", "p.toml"], "p.toml: error: it is not valid TOML"),
        ("p.toml", "pases = []", ["--pipeline", "p.toml"], "did you mean 'passes'"),
        ("p.toml", "passes = 3", ["--pipeline", "p.toml"], "a list of strings"),
        ("p.toml", "", ["--skip", "dead-cod"], "did you mean 'dead-code'"),
        ("p.toml", "", ["--option", "enabled"], "PASS.NAME=VALUE"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(optimize, tmp_path, file, text, options, message):
    (tmp_path / file).write_text(text)
    result = optimize(*options)
    assert (result.exit_code, (tmp_path / "out.json").exists()) == (2, False)
    assert message in result.stderr


def test_pirw_passes_lists_ours_and_a_plugins(optimize, pirw):
    listed = pirw("passes", "--rules", "--plugin", "mine.py").stdout
    assert all(name in listed for name in ("construct-if", "isolate-views", "one_relu", "enabled"))
