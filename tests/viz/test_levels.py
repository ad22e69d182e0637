"""Collapsing and cropping."""

import pytest

from rewrite.errors import UsageError
from tests.support.pictures import drawn, layered, needs_graphviz
from tests.support.samples import SAMPLE

pytestmark = needs_graphviz


def test_sixty_ops_are_never_collapsed():
    assert len(drawn(layered(2, 29)).boxes) == 60


def test_a_large_program_shows_its_layers():
    picture = drawn(layered(20, 20))
    assert set(picture.titles) == {*(f"Block_{i}" for i in range(20)), "data", "fetch"}
    assert picture.box("Block_1")[1:] == ["20 ops: 20 relu", "%v40 : f32[2]"]
    assert ("Block_1", "Block_2") in picture.links("data")


def test_a_large_program_without_layers_is_collapsed_too():
    picture = drawn(layered(1, 2000))
    assert 3 < len(picture.boxes) <= 70
    counts = [int(box[1].split()[0]) if "…" in box[0] else 1 for box in picture.boxes]
    assert sum(counts) == 2002


@pytest.mark.parametrize(("depth", "boxes"), [(0, 1), (1, 3), (2, 12)])
def test_depth_opens_layers(depth, boxes):
    assert len(drawn(layered(3, 4), depth=depth).boxes) == boxes + 2


def test_depth_zero_closes_regions():
    picture = drawn(SAMPLE, depth=0)
    assert {"if at op 6", "while at op 13"} <= set(picture.titles)
    assert picture.frames == []


def test_a_box_gives_what_is_read_outside_it():
    text = """
        %x = data(name="x") : f32[2]
        %kept = sin(%x) @{struct_name="/Net/"}
        %unread = cos(%x) @{struct_name="/Net/"}
        fetch(%kept)
    """
    assert drawn(text, depth=0).box("Net")[2:] == ["%kept : f32[2]"]


@pytest.mark.parametrize("radius", [0, 1, 3])
def test_around_goes_so_many_edges_both_ways(radius):
    picture = drawn(layered(10, 20), around="%v100", radius=radius)
    wanted = {f"%v{i} : f32[2]" for i in range(100 - radius, 101 + radius)}
    assert {line for box in picture.boxes for line in box if " : " in line} == wanted
    assert any("not shown" in line for box in picture.boxes for line in box)


def test_around_a_weight_gives_it_a_box():
    assert sorted(drawn(SAMPLE, around="权重", radius=1).titles) == ["matmul", "parameter"]


def test_inside_shows_one_layer_and_its_neighbours():
    assert drawn(layered(10, 20), inside="Block_3").titles == ["relu"] * 22


def test_inside_shows_one_loop():
    titles = drawn(SAMPLE, inside="13").titles
    assert "logical_not" in titles
    assert "matmul" not in titles


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"around": "%prodct"}, "did you mean '%product'"),
        ({"inside": "Liner"}, "did you mean 'Linear'"),
        ({"inside": "0"}, "these have: 6, 13"),
        ({"depth": -1}, "negative"),
        ({"hazards": True, "diff": SAMPLE}, "a picture each"),
    ],
)
def test_what_cannot_be_drawn_is_named(options, message):
    with pytest.raises(UsageError, match=message):
        drawn(SAMPLE, **options)
