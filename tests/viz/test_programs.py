"""What the picture of one program says."""

import pydot
import pytest

import rewrite
import viz
from rewrite.ops import DEFINITIONS
from tests.support import corpus
from tests.support.pictures import HOSTILE_NAMES, drawn, layered, named, needs_graphviz
from tests.support.random_programs import random_program
from tests.support.samples import SAMPLE, json_of
from viz.style import family_of

pytestmark = needs_graphviz

LOOP = """
    %x = data(name="x") : f32[3]
    %limit = data(name="limit") : f32[]
    %go = data(name="go") : bool[]
    %grown = while(%go, %x) {
        ^(%old)
        %new = exp(%old)
        %total = sum(%new)
        %again = less_than(%total, %limit)
        yield(%again, %new)
    }
    fetch(%grown)
"""
NESTED = """
    %x = data(name="x") : f32[3]
    %p = data(name="p") : bool[]
    %y = if(%p) {
        %z = if(%p) { %a = sin(%x) yield(%a) } else { %b = cos(%x) yield(%b) }
        yield(%z)
    } else { %c = exp(%x) yield(%c) }
    fetch(%y)
"""
HAZARD = '%x = data(name="x") : f32[3,4] %v = transpose(%x, perm=[1,0]) exp_(%x) %y = sin(%v) '


def test_constants_and_weights_are_in_their_users():
    picture = drawn("""
        %w = parameter(name="w") : f32[6,4]
        %x = data(name="x") : f32[2,4]
        %y = matmul(%x, %w, transpose_x=false, transpose_y=true)
        %z = reshape(%y, shape=[3,4])
        fetch(%z)
    """)
    assert sorted(picture.titles) == ["data", "fetch", "matmul", "reshape"]
    assert picture.box("matmul")[1:] == ["y = f32[6,4] w", "transpose_y = true", "%y : f32[2,6]"]
    assert picture.box("reshape")[1:] == ["shape = [3,4]", "%z : f32[3,4]"]


def test_a_constant_that_is_written_keeps_its_box():
    picture = drawn("%c = full(value=1) : f32[2] exp_(%c) %y = sin(%c) fetch(%y)")
    assert picture.links("write") == [("full", "exp_")]


def test_the_order_of_operands_is_told():
    picture = drawn('%x = data(name="x") : f32[2] %s = sin(%x) %y = subtract(%s, %x) fetch(%y)')
    assert "of %s, %x" in picture.box("subtract")


def test_a_loop_has_back_edges_and_captures():
    picture = drawn(LOOP)
    assert picture.frames == ["while at op 3"]
    assert picture.links("carry") == [("carried", "exp"), ("while", "less_than")]  # drawn reversed
    assert picture.links("capture") == [("data", "less_than")]
    assert picture.box("carried")[1:] == ["start = %x", "next = %new", "%old : f32[3]"]
    assert {"carried to the next iteration", "captured from outside"} <= set(picture.footer)
    assert "written in place" not in picture.footer


def test_branches_are_nested_clusters():
    def shape(graph):
        return [shape(inner) for inner in graph.get_subgraphs()]

    outer_if = [[[[], []]], []]
    assert shape(viz.to_dot(rewrite.parse(NESTED))) == [outer_if]
    assert sorted(drawn(NESTED).frames) == sorted(
        ["if at op 2", "if at op 3", *["true", "false"] * 2]
    )


def test_a_deep_capture_is_named_beside_its_user():
    links = drawn(NESTED).links("capture")
    assert {("%x", "sin"), ("%x", "cos"), ("%x", "exp"), ("data", "if")} <= set(links)
    assert ("data", "sin") not in links


def test_writes_and_views_are_told_apart():
    picture = drawn(HAZARD + "fetch(%y)")
    assert picture.links("view") == [("data", "transpose")]
    assert picture.links("write") == [("data", "exp_")]
    assert {"written in place", "viewed, in eager mode"} <= set(picture.footer)


def test_every_op_of_ours_has_a_family():
    ours = [name for name in DEFINITIONS if name.startswith(("pd_op.", "builtin.", "cf."))]
    assert [name for name in ours if family_of(name) == "other"] == []


def test_a_hazard_marks_the_view_the_write_and_the_read():
    picture = drawn(HAZARD + "fetch(%y)", hazards=True)
    notes = [picture.box(title)[-1] for title in ("transpose", "exp_", "sin")]
    assert notes == ["the view (op 1)", "the write (op 2)", "the read (op 3)"]


def test_no_hazard_is_said_in_words():
    assert "No view hazard was found." in drawn(LOOP, hazards=True).footer


def test_a_hazard_stays_in_sight_in_a_large_program():
    chain = layered(10, 20).replace("fetch", "%w = reshape(%v200, shape=[1,2]) exp_(%v200) fetch")
    picture = drawn(chain + " fetch(%w)", hazards=True)
    assert picture.box("exp_")[-1].startswith("the write")
    assert len(picture.boxes) < 70


@pytest.mark.parametrize("name", HOSTILE_NAMES)
@pytest.mark.parametrize("renderer", ["dot", "pygraphviz"])
def test_names_stay_text(name, renderer, request):
    if renderer == "pygraphviz":
        pytest.importorskip("pygraphviz")
        request.getfixturevalue("no_dot")
    picture = drawn(named(name), depth=9)
    assert picture.box("data")[1] == f"in {name}"
    assert picture.box("fetch")[1] == f"out {name}"
    assert picture.box("add")[1] == f"y = f32[2] w {name}"
    assert picture.box(f"my.{name}")[1] == f"mode = {name}"
    assert picture.frames == [name]


def test_control_characters_are_spelled_out():
    assert drawn(named("a\0\x1b\n\ud800")).box("data")[1] == "in a\\x00\\x1b\\n\\ud800"


def test_an_empty_program_is_drawn():
    assert "The program has no ops." in drawn(rewrite.Program()).footer


def test_drawing_leaves_the_program_as_it_was():
    program = rewrite.parse(SAMPLE)
    before = json_of(program)
    assert isinstance(viz.to_dot(program, hazards=True), pydot.Dot)
    assert json_of(program) == before


@pytest.mark.parametrize("seed", range(8))
def test_every_op_of_a_random_program_is_shown(seed):
    program, _ = random_program(seed)
    folded = {"full", "full_int_array", "assign_value", "parameter", "yield"}
    assert {op.short_name for op in program.walk()} - folded <= set(drawn(program, depth=9).titles)


@pytest.mark.parametrize("folder", corpus.cases("published", "exported", "format", "control_flow"))
def test_the_corpus_is_drawn_in_few_boxes(folder):
    picture = drawn(rewrite.load(folder, require_weights=False))
    assert 0 < len(picture.boxes) <= 90


def test_a_notebook_gets_a_picture():
    bundle = rewrite.parse(LOOP)._repr_mimebundle_()
    assert ">less_than</text>" in bundle["image/svg+xml"]


def test_a_notebook_without_graphviz_gets_advice(no_graphviz):
    (text,) = rewrite.parse(LOOP)._repr_mimebundle_().values()
    assert "pir-rewrite[render]" in text
