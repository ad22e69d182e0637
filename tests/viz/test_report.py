"""`pirw optimize --report`."""

import html
import re
from pathlib import Path

import pytest

import passes
import rewrite
from tests.support.pictures import needs_graphviz
from tests.support.random_programs import random_program
from tests.support.samples import json_of
from viz.recorder import Recorder

pytestmark = needs_graphviz

DEMO = Path(__file__).resolve().parents[2] / "examples" / "demo"
WRONG_RULE = """
from rewrite import op, rule, var

@rule(op("softmax", var("x")))
def forget_softmax(b, x):
    return b.exp(x)
"""


def marks(text, pipeline, key):
    recorder = Recorder()
    passes.optimize(rewrite.parse(text), pipeline, check=False, observers=[recorder])
    (sides,) = recorder.stories[key].examples.values()
    return [[(n.mark, n.title) for n in side.nodes.values() if n.mark] for side in sides]


@pytest.fixture
def page_of(pirw, tmp_path):
    def run(source, *options):
        page = tmp_path / "report.html"
        result = pirw("optimize", source, "-o", tmp_path / "out", "--report", page, *options)
        assert page.exists(), result.output
        return result, page.read_text("utf-8")

    return run


@pytest.mark.parametrize("source", [DEMO, DEMO / "inference.json"], ids=["folder", "file"])
def test_the_page_has_what_the_terminal_has(page_of, source):
    result, page = page_of(source)
    (verdict,) = re.findall(r"^checked: .*", result.stdout, re.MULTILINE)
    assert html.escape(verdict) in page
    named_passes = re.findall(r"^([a-z-]+) .*\d +-> +\d+ +\d", result.stdout, re.MULTILINE)
    assert set(re.findall(r"<td><b>(.*?)</b>", page)) == set(named_passes)
    sections = {re.search(r">(\S+)", part)[1]: part for part in page.split("<h3")[1:]}
    rules = re.findall(r"^  (\w+) +\d", result.stdout, re.MULTILINE)
    assert "merge_transposes" in rules
    assert all("<svg" in sections[rule] for rule in rules)


def test_a_failed_check_still_gives_a_page(page_of, tmp_path):
    (tmp_path / "wrong.py").write_text(WRONG_RULE)
    options = ("--plugin", tmp_path / "wrong.py", "--passes", "forget_softmax")
    result, page = page_of(DEMO / "inference.json", *options)
    assert result.exit_code == 1
    assert "The run failed." in page
    assert "+ exp</text>" in page


def test_without_graphviz_the_page_has_dot(page_of, no_graphviz):
    result, page = page_of(DEMO, "--no-check")
    assert result.exit_code == 0
    assert result.stderr.count("pir-rewrite[render]") == 1
    assert "digraph" in page


def test_an_op_beyond_the_pattern_is_shown_as_removed():
    text = '%x = data(name="x") : f32[2] %s = sigmoid(%x) %y = multiply(%x, %s) fetch(%y)'
    before, after = marks(text, ["fuse-activations"], ("fuse-activations", "fuse_gated_activation"))
    assert before == [("removed", "sigmoid"), ("removed", "multiply")]
    assert after == [("added", "swish")]


def test_a_pass_without_rules_has_a_picture():
    text = '%x = data(name="x") : f32[2] %dead = sin(%x) %y = cos(%x) fetch(%y)'
    assert marks(text, ["dead-code"], ("dead-code", None)) == [[("removed", "sin")], []]


@pytest.mark.parametrize("seed", range(5))
def test_recording_changes_no_result(seed):
    watched, alone = random_program(seed)[0], random_program(seed)[0]
    passes.optimize(watched, check=False, observers=[Recorder()])
    passes.optimize(alone, check=False)
    assert json_of(watched) == json_of(alone)
