import json

import numpy as np
import pytest

import passes
import rewrite
from passes.tuning import sizes
from passes.tuning.choices import Chooser, choosing, is_faster, usual_shape
from passes.tuning.saved import Choices
from rewrite import Builder, op, rule, var
from rewrite.errors import FormatError
from rewrite.pipeline import CostModel, Target, WrongRewriteError

SITE = "abs: relu(2x4) -> 2x4"


def image(*shape):
    b = Builder()
    return b, b.input("x", shape, "float32")


def rectifier():
    b, x = image(-1, 4)
    b.output(b.relu(x))
    return b.program


@pytest.mark.parametrize(
    ("declared", "given", "expected"),
    [
        ((-1, 3, -1, -1), {}, (1, 3, 640, 640)),
        ((-1, 3, 48, -1), {}, (1, 3, 48, 320)),
        ((-1, -1, 16), {}, (1, 128, 16)),
        ((-1, 3, 48, -1), {"x": (6, 3, 48, 100)}, (6, 3, 48, 100)),
        ((-1, 3, 48, -1), {"x": (6, 3, 32, 100), "y": (1,)}, (1, 3, 48, 320)),
    ],
)
def test_an_input_has_the_given_shape_if_it_fits_and_else_a_guess(declared, given, expected):
    with choosing(Chooser(shapes=given)):
        assert usual_shape(image(*declared)[1]) == expected


def test_new_values_need_a_walk_only_if_their_shape_is_computed(monkeypatch):
    walks, types_at = [], sizes.types_at
    monkeypatch.setattr(sizes, "types_at", lambda *given: walks.append(1) or types_at(*given))
    b, x = image(-1, 3, -1, -1)
    assert usual_shape(x) == (1, 3, 640, 640)
    y = b.conv2d(x, b.constant(np.ones((5, 3, 2, 2), "float32")), strides=[2, 4])
    assert usual_shape(b.concat([y, b.relu(y)], 1)) == (1, 10, 320, 160)
    assert len(walks) == 1
    assert usual_shape(b.reshape(b.transpose(y, perm=[3, 2, 1, 0]), b.shape64(y))) == usual_shape(y)
    assert len(walks) == 2


def test_a_program_that_rejects_the_guess_still_gets_an_answer():
    b, x = image(-1, -1)
    y = b.matmul(x, b.constant(np.ones((7, 5), "float32")))
    assert usual_shape(y) == (1, 5)


def test_the_cost_model_weighs_what_is_saved_against_what_is_added():
    root = rectifier().outputs[0].op
    with choosing(Chooser(CostModel(1e-3, 1e6, 1e3))):
        assert is_faster(root, "f", ops=-2, multiply_adds=1001, bytes=1)
        assert not is_faster(root, "f", ops=-2, multiply_adds=999, bytes=1)
        assert not is_faster(root, "f")


@rule(op("relu", var("x")))
def wrongly_abs(b, root, x):
    """It trades an op for 1000 bytes a row."""
    saved = 1000 * usual_shape(x)[0]
    return b.abs(x) if is_faster(root, "abs", ops=-1, bytes=saved) else None


def rewrites(**options):
    return passes.optimize(rectifier(), [wrongly_abs], check=False, **options).rewrites


def test_the_shapes_and_the_target_decide_unless_a_choice_was_saved():
    assert not rewrites()
    assert rewrites(shapes={"x": (501, 4)})
    assert rewrites(target=Target("cheap-ops", costs=CostModel(seconds_per_op=0)))
    assert rewrites(choices=Choices({"x": (2, 4)}, {SITE: True}))
    assert not rewrites(choices=Choices({"x": (501, 4)}, {"abs: relu(501x4) -> 501x4": False}))


def test_blame_replays_the_choices():
    with pytest.raises(WrongRewriteError) as caught:
        passes.optimize(rectifier(), [wrongly_abs], choices=Choices({"x": (2, 4)}, {SITE: True}))
    assert caught.value.culprit == wrongly_abs.name


def test_choices_for_another_model_are_warned_of():
    report = passes.optimize(rectifier(), [], check=False, choices=Choices({}, {SITE: True}))
    assert [SITE in text for kind, text in report.warnings if kind == "choices"] == [True]


def test_the_folder_gives_the_sizes_and_shape_overrules_it(tmp_path):
    def is_rewritten(**options):
        settings = passes.Settings(passes=[wrongly_abs], check=False, **options)
        return bool(passes.optimize_file(source, tmp_path / "out.json", settings).rewrites)

    rewrite.save(rectifier(), source := tmp_path / "inference.json")
    assert not is_rewritten()
    ranges = {"trt_dynamic_shapes": {"x": [[1, 4], [600, 4], [900, 4]]}}
    config = {"Hpi": {"backend_configs": {"paddle_infer": ranges}}}
    (tmp_path / "inference.yml").write_text(json.dumps(config))
    assert is_rewritten()
    assert not is_rewritten(shapes={"x": (1, 4)})


VERSION_1 = {
    "format": "pirw choices",
    "version": 1,
    "shapes": {"x": [2, 4]},
    "answers": {"k": True},
}


def test_the_file_of_version_1(tmp_path):
    choices = Choices({"x": (2, 4)}, {"k": True})
    choices.save(tmp_path / "choices.json")
    assert json.loads((tmp_path / "choices.json").read_text()) == VERSION_1
    assert Choices.load(tmp_path / "choices.json") == choices


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not a file that"),
        pytest.param("[" * 100_000, "not a file that", id="deep"),
        (json.dumps(VERSION_1 | {"version": 2}), "version 2"),
        (json.dumps(VERSION_1 | {"shapes": {"x": [-1]}}), "list of sizes"),
        (json.dumps(VERSION_1 | {"answers": {"k": "no"}}), "true or false"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, cause):
    (tmp_path / "choices.json").write_text(text)
    with pytest.raises(FormatError, match=f"choices.json: .*{cause}"):
        Choices.load(tmp_path / "choices.json")
