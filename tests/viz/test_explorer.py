"""What the page of `pirw draw` is given to draw. The browser's part is in test_browser.py."""

import json
import re

import numpy as np
import pytest

import rewrite
from rewrite.ir import ArrayWeight
from tests.support.pictures import layered, needs_graphviz
from tests.support.random_programs import random_program
from viz import layout
from viz.explorer import explorer_page
from viz.views import View, marked_panels

pytestmark = needs_graphviz


def contents(program, other=None, **options):
    program, other = (rewrite.parse(p) if isinstance(p, str) else p for p in (program, other))
    page = explorer_page("", marked_panels(program, View(**options), other), {}, 60).decode()
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("depth", [None, 0])
def test_each_op_is_listed_once_and_all_is_placed(seed, depth):
    program = random_program(seed)[0]
    page = contents(program, depth=depth)
    numbers = sorted(item["number"] for item in page["items"] if item["kind"] == "op")
    assert numbers == list(range(program.op_count))
    for level in page["levels"].values():
        placed = page["layouts"][level["layout"]]
        counts = [len(level[part]) for part in ("boxes", "frames", "edges")]
        assert counts == [len(placed[part]) for part in ("boxes", "frames", "curves")]


def test_like_layers_are_laid_out_once_in_one_run(monkeypatch):
    runs, render = [], layout.render
    monkeypatch.setattr(layout, "render", lambda *given: runs.append(given) or render(*given))
    page = contents(layered(40, 40))
    assert len(page["levels"]) > 40
    assert (len(runs), len(page["layouts"]) < 12) == (1, True)


def test_no_level_is_too_large_to_lay_out():
    lines = [f'%x{i} = data(name="x{i}") : f32[2] %y{i} = sin(%x{i})' for i in range(400)]
    page = contents("\n".join([*lines, *(f"fetch(%y{i})" for i in range(400))]))
    assert max(len(level["boxes"]) for level in page["levels"].values()) <= 150


def test_a_dense_level_has_all_its_edges_and_routes_few():
    lines = ['%v0 = data(name="x") : f32[2]']
    lines += [
        f'%v{n} = "my.f"({", ".join(f"%v{i}" for i in range(n))}) : f32[2]' for n in range(1, 12)
    ]
    page = contents("\n".join(lines))
    assert (len(page["levels"]["0"]["edges"]), len(page["layouts"][0]["curves"])) == (66, 11)


def test_pygraphviz_lays_out_every_level(no_dot):
    pytest.importorskip("pygraphviz")
    page = contents(layered(3, 40))
    assert len(page["layouts"]) == len({level["layout"] for level in page["levels"].values()}) > 1


def test_without_graphviz_dot_is_written_for_a_page_too(pirw, saved, tmp_path, no_graphviz):
    assert pirw("draw", saved(layered(1, 2)), "-o", tmp_path / "a.html").exit_code == 1
    assert [path.name for path in tmp_path.glob("a.*")] == ["a.dot"]


def test_costs_are_counted_at_the_given_shape(pirw, saved, tmp_path):
    path = saved('%x = data(name="x") : f32[-1,-1] %y = matmul(%x, %x) fetch(%y)')
    page = tmp_path / "a.html"
    assert "Costs were not counted" in contents(rewrite.load(path))["costNotes"][0]  # at [1,128]
    assert pirw("draw", path, "--shape", "x=1,2", "-o", page).exit_code == 2
    assert pirw("draw", path, "--shape", "x=3,3", "-o", tmp_path / "a.svg").exit_code == 2
    assert not list(tmp_path.glob("a.*"))
    assert pirw("draw", path, "--shape", "x=3,3", "-o", page).exit_code == 0
    assert '"cost":[27,0,36]' in page.read_text("utf-8")


def test_a_faulty_program_is_drawn():
    program = rewrite.parse(
        '%x = data(name="x") : f32[2,3] %y = transpose(%x, perm=[1,0]) fetch(%y)'
    )
    del list(program.walk())[1].attrs["perm"]
    assert "transpose" in [item["title"] for item in contents(program)["items"]]


def test_swapped_operands_are_a_change_and_a_replaced_producer_is_only_one():
    def changes(first, last):
        text = '%x = data(name="x") : f32[2] %a = {}(%x) %y = subtract({}) fetch(%y)'
        page = contents(text.format("sin", "%x, %a"), text.format(first, last))
        return [(page["items"][i]["mark"], page["items"][i]["title"]) for i in page["changes"]]

    assert changes("sin", "%a, %x") == [("changed", "subtract")]
    assert changes("cos", "%x, %a") == [("removed", "sin"), ("added", "cos")]


def test_a_cropped_diff_lists_only_its_own_changes():
    old = layered(4, 30)
    new = old.replace("relu(%v10)", "sin(%v10)").replace("relu(%v70)", "cos(%v70)")
    page = contents(old, new, inside="Block_2")
    assert [page["items"][i]["title"] for i in page["changes"]] == ["relu", "cos"]


@pytest.mark.parametrize(
    ("type", "array", "words"),
    [
        ("f16[3]", np.array([0.5, np.nan, -np.inf], "float16"), "from -inf to 0.5, and NaN"),
        ("i64[2]", np.array([2**53 + 1, -1]), "from -1 to 9007199254740993"),
        ("c64[2]", np.array([3 + 4j, 1], "complex64"), "magnitudes from 1 to 5"),
        ("bool[2]", np.array([True, False]), "from 0 to 1"),
        ("f32[0]", np.zeros(0, "float32"), "empty"),
    ],
)
def test_the_range_of_a_weight(type, array, words):
    program = rewrite.parse(f'%w = parameter(name="w") : {type} fetch(%w)')
    program.parameters["w"].op.weight = ArrayWeight(array)
    assert contents(program)["items"][1]["rows"] == [["gives", "", "%w", f"{type}\n{words}"]]
