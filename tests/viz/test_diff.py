"""What a diff marks."""

import pytest

from tests.support.pictures import drawn, layered, needs_graphviz
from tests.support.samples import SAMPLE

pytestmark = needs_graphviz

X = '%x = data(name="x") : f32[2,2] '


def marked(before, after, **options):
    return sorted(title for title in drawn(before, after, **options).titles if title[0] in "-+~")


def test_equal_programs_have_no_mark():
    assert marked(SAMPLE, SAMPLE) == []
    assert "The two programs have the same ops and edges." in drawn(SAMPLE, SAMPLE).footer


def test_removed_and_added_ops():
    before = X + "%s = sigmoid(%x) %m = multiply(%x, %s) %y = exp(%m) fetch(%y)"
    after = X + "%m = swish(%x) %y = exp(%m) fetch(%y)"
    assert marked(before, after) == ["+ swish", "- multiply", "- sigmoid"]
    assert sorted(drawn(before, after).frames) == ["after: 4 ops", "before: 5 ops"]


@pytest.mark.parametrize(
    ("old", "new", "title"),
    [
        ("negative_slope=0.1", "negative_slope=0.2", "leaky_relu"),
        ("scale=0.5", "scale=0.25", "scale"),
        ('name="权重")', 'name="权重", values=1)', "matmul"),
    ],
    ids=["attribute", "constant", "weight"],
)
def test_a_changed_op_is_marked_on_both_sides(old, new, title):
    assert marked(SAMPLE, SAMPLE.replace(old, new)) == [f"~ {title}"] * 2


def test_an_op_that_left_its_branch_has_moved():
    start = X + '%p = data(name="p") : bool[] '
    before = start + "%y = if(%p) { %s = sin(%x) yield(%s) } else { yield(%x) } fetch(%y)"
    after = start + "%s = sin(%x) %y = if(%p) { yield(%s) } else { yield(%x) } fetch(%y)"
    assert [box[0] for box in drawn(before, after).boxes if box[-1] == "moved"] == ["~ sin"]


def test_swapped_operands_show_even_in_a_collapsed_box():
    layer = '@{struct_name="/Net/"}'
    before = X + f"%s = sin(%x) {layer} %y = subtract(%s, %x) {layer} fetch(%y)"
    assert marked(before, before.replace("%s, %x", "%x, %s"), depth=0) == ["~ Net"] * 2


def test_a_large_diff_opens_the_layer_that_changed():
    before = layered(10, 20)
    after = before.replace("relu(%v110)", "tanh(%v110)")
    assert marked(before, after) == ["+ tanh", "- relu"]
    assert {"Fewer in all: 1 relu.", "More in all: 1 tanh."} <= set(drawn(before, after).footer)


def test_around_crops_both_sides_alike():
    before = layered(10, 20)
    after = before.replace("relu(%v110)", "tanh(%v110)")
    titles = drawn(before, after, around="%v111", radius=1).titles
    assert sorted(titles) == ["+ tanh", "- relu", *["relu"] * 4]
