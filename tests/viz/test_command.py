"""`pirw draw`: formats, renderers, rules and refusals."""

import os
import subprocess
import sys

import pytest

from tests.support.pictures import layered, needs_graphviz, read_svg
from tests.support.samples import SAMPLE

pytestmark = needs_graphviz

STARTS = {
    "svg": b"<?xml",
    "png": b"\x89PNG",
    "pdf": b"%PDF",
    "dot": b"digraph",
    "html": b"<!DOCTYPE html>",
}
TRANSPOSES = """
    %x = data(name="x") : f32[3,4]
    %turned = transpose(%x, perm=[1,0])
    {between}
    %y = transpose(%turned, perm=[1,0])
    fetch(%y)
"""


@pytest.mark.parametrize("format", STARTS)
@pytest.mark.parametrize("renderer", ["dot", "pygraphviz"])
def test_each_format(pirw, saved, tmp_path, format, renderer, request):
    if renderer == "pygraphviz":
        pytest.importorskip("pygraphviz")
        request.getfixturevalue("no_dot")
    output = tmp_path / "new" / f"picture.{format}"
    assert pirw("draw", saved(SAMPLE), "-o", output).exit_code == 0
    assert output.read_bytes().startswith(STARTS[format])


def test_a_folder_without_weights_is_drawn(pirw, saved, tmp_path):
    path = saved(SAMPLE)
    path.with_suffix(".pdiparams").unlink()
    assert pirw("draw", path.parent, "--diff", path, "-o", tmp_path / "a.svg").exit_code == 0
    assert "matmul" in read_svg((tmp_path / "a.svg").read_bytes()).titles


def test_a_tree_is_mirrored_and_a_damaged_program_fails_alone(pirw, saved, tmp_path):
    damaged = saved(SAMPLE, "zoo/a")
    damaged.write_bytes(damaged.read_bytes()[:200])
    saved(SAMPLE, "zoo/b/v1")
    result = pirw("draw", tmp_path / "zoo", "-o", tmp_path / "pics", "--format", "html")
    assert result.exit_code == 1
    assert result.stderr.startswith(f"{damaged}: error:")
    assert list((tmp_path / "pics").rglob("*.*")) == [tmp_path / "pics/b/v1/inference.html"]


def test_two_trees_are_compared_by_name(pirw, saved, tmp_path):
    for name, changed in (("a", SAMPLE), ("b", SAMPLE.replace("scale=0.5", "scale=2"))):
        saved(SAMPLE, f"zoo/{name}")
        saved(changed, f"fast/{name}")
    result = pirw("draw", tmp_path / "zoo", "--diff", tmp_path / "fast", "-o", tmp_path / "pics")
    assert result.exit_code == 0
    pictures = [(tmp_path / f"pics/{name}/inference.svg").read_bytes() for name in "ab"]
    assert ["~ scale" in read_svg(picture).titles for picture in pictures] == [False, True]


def test_a_tree_does_not_fit_in_one_picture(pirw, saved, tmp_path):
    saved(SAMPLE, "zoo/a")
    result = pirw("draw", tmp_path / "zoo", "-o", tmp_path / "a.svg")
    assert result.exit_code == 2
    assert "give a folder as the output" in result.stderr


def test_without_graphviz_dot_is_written(pirw, saved, tmp_path, no_graphviz):
    result = pirw("draw", saved(SAMPLE), "-o", tmp_path / "a.svg")
    assert result.exit_code == 1
    assert "pip install 'pir-rewrite[render]'" in result.stderr
    assert (tmp_path / "a.dot").read_text("utf-8").startswith("digraph")
    assert not (tmp_path / "a.svg").exists()
    assert pirw("draw", tmp_path / "model", "-o", tmp_path / "b.dot").exit_code == 0


def test_the_spare_dot_replaces_no_file_of_the_users(pirw, saved, tmp_path, no_graphviz):
    (tmp_path / "a.dot").write_text("digraph mine {}")
    assert "a.svg.dot" in pirw("draw", saved(SAMPLE), "-o", tmp_path / "a.svg").stderr
    assert (tmp_path / "a.dot").read_text() == "digraph mine {}"


@pytest.fixture
def fake_dot(tmp_path, monkeypatch):
    def install(script):
        (tmp_path / "dot").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "dot").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    if os.name != "posix":
        pytest.skip("it needs a shell script")
    return install


def test_a_slow_layout_ends_with_advice(pirw, saved, tmp_path, fake_dot):
    fake_dot("exec sleep 600")
    result = pirw("draw", saved(SAMPLE), "-o", tmp_path / "a.svg", "--time-limit", 0.2)
    assert result.exit_code == 1
    assert "more than 0.2 s; draw less with --depth" in result.stderr


def test_a_failing_layout_is_quoted_and_keeps_the_old_picture(pirw, saved, tmp_path, fake_dot):
    fake_dot("echo out of memory >&2; exit 1")
    (tmp_path / "a.svg").write_text("old")
    result = pirw("draw", saved(SAMPLE), "-o", tmp_path / "a.svg")
    assert "Graphviz failed: out of memory" in result.stderr
    assert (tmp_path / "a.svg").read_text() == "old"


def test_the_dot_is_the_same_under_any_hash_seed(saved, tmp_path):
    large = layered(10, 20)
    paths = [saved(SAMPLE, "a"), saved(large, "b"), saved(large.replace("relu(%v1", "sin(%v1"))]
    script = """if True:
        import sys, rewrite, viz
        sample, large, other = map(rewrite.load, sys.argv[1:])
        for program, options in [
            (sample, {"hazards": True}),
            (sample, {"around": "%5"}),
            (large, {"inside": "Block_2"}),
            (large, {"diff": other}),
        ]:
            print(ascii(viz.to_dot(program, **options).to_string()))
    """
    command = [sys.executable, "-c", script, *paths]
    outputs = {
        subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "012"
    }
    assert len(outputs) == 1


def test_a_pattern_is_drawn(pirw, tmp_path):
    assert pirw("draw", "--rule", "merge_transposes", "-o", tmp_path / "a.svg").exit_code == 0
    picture = read_svg((tmp_path / "a.svg").read_bytes())
    assert picture.links("data") == [("transpose", "transpose"), ("x", "transpose")]


def test_every_pattern_of_ours_is_drawn():
    from rewrite.pipeline import Registry
    from viz.dot import build_dot
    from viz.render import render
    from viz.rules import rule_panels

    rules = Registry().rules.values()
    panels = [panel for rule in rules for panel in rule_panels(rule)]
    picture = read_svg(render(build_dot(panels).to_string(), "svg"))
    assert sorted(picture.frames) == sorted(rule.name for rule in rules)


@pytest.mark.parametrize(
    ("between", "words"), [("relu_(%x)", "relu_ writes"), ("", "makes 1 rewrite.")]
)
def test_a_near_miss_says_why(pirw, saved, tmp_path, between, words):
    path = saved(TRANSPOSES.format(between=between))
    pirw("draw", path, "--rule", "merge_transposes", "-o", tmp_path / "a.svg")
    assert words in " ".join(read_svg((tmp_path / "a.svg").read_bytes()).footer)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "a.jpg"], "must end in one of"),
        (["--format", "png"], "--format is for a folder tree"),
        (["--radius", "2"], "--radius needs --around"),
        (["--around", "%999"], "no value '%999'"),
        (["--diff", "absent.json"], "absent.json"),
        (["--rule", "merge_transpose"], "did you mean 'merge_transposes'"),
        (["--rule", "merge_transposes", "--hazards"], "no other such option"),
    ],
)
def test_bad_arguments_write_nothing(pirw, saved, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    result = pirw("draw", saved(SAMPLE), "-o", "a.svg", *options)
    assert (result.exit_code, list(tmp_path.glob("a.*"))) == (2, [])
    assert message in result.stderr
