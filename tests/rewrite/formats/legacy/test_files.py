"""Finding a legacy model's files, refusing bad ones, and what the commands make of them."""

import json
import random

import numpy as np
import pytest

import passes
import rewrite
from passes.runtimes.checker import guessed_cases
from passes.runtimes.legacy import check_translation
from rewrite.errors import FormatError, ResultsDifferError
from rewrite.formats.legacy.translation import TRANSLATIONS
from tests.support.legacy import LegacyModel, small_model

LAYOUTS = [
    ("inference.pdmodel", "inference.pdiparams", "inference.json"),
    ("det.v2.pdmodel", "det.v2.pdiparams", "det.v2.json"),
    ("__model__", "__params__", "inference.json"),
    ("model", "params", "model.json"),
    ("__model__", None, "inference.json"),
]


def assert_is_the_small_model(path):
    m, expected = small_model()
    program = rewrite.load(path)
    assert (list(program.inputs), program.fetches[0].attrs["name"]) == (["x"], "y")
    np.testing.assert_allclose(rewrite.evaluate(program, m.feeds)[0], expected, atol=1e-6)


def one_op(type, shape=(2, 3), lod=0, **attrs):
    m = LegacyModel()
    m.op(
        type,
        {"X": m.feed("x", np.ones(shape, "f"), lod=lod)},
        {"Out": m.declare("y", shape)},
        **attrs,
    )
    return m


@pytest.mark.parametrize(("name", "weights", "new"), LAYOUTS)
def test_each_layout_loads_and_converts(name, weights, new, pirw, tmp_path):
    source = small_model()[0].save(tmp_path / "old", name, weights)
    assert_is_the_small_model(source)
    assert_is_the_small_model(source.parent)
    assert pirw("optimize", source, "-o", tmp_path / "new", "--strict").exit_code == 0
    assert_is_the_small_model(tmp_path / "new" / new)


def test_a_tree_may_mix_formats_and_keeps_its_other_files(tmp_path):
    zoo, out, m = tmp_path / "zoo", tmp_path / "out", small_model()[0]
    rewrite.save(rewrite.load(m.save(zoo / "a")), zoo / "c/inference.json")
    m.save(zoo / "b", "__model__", None)
    (zoo / "a/inference.pdiparams.info").write_text("no pickle")
    assert passes.optimize_tree(zoo, out, jobs=1).counts["optimized"] == 3
    pairs = {f"{name}/inference.{kind}" for name in "abc" for kind in ("json", "pdiparams")}
    files = {path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file()}
    assert files == {*pairs, "a/inference.pdiparams.info", ".pirw-record"}
    assert_is_the_small_model(out / "b")
    m.weights["w"] += 1
    m.save(zoo / "b", "__model__", None)
    again = passes.optimize_tree(zoo, out, dry_run=True).outcomes
    assert [each.status for each in again] == ["up to date", "to do", "up to date"]


def test_two_programs_do_not_get_one_output(tmp_path):
    for name, weights, _ in LAYOUTS[0], LAYOUTS[2]:
        small_model()[0].save(tmp_path / "zoo", name, weights)
    (failure,) = passes.optimize_tree(tmp_path / "zoo", tmp_path / "out", dry_run=True).failed
    assert "that of __model__ too" in failure.cause


@pytest.mark.parametrize("given", ["", "inference.pdmodel"])
def test_the_old_files_are_never_replaced(given, pirw, tmp_path):
    small_model()[0].save(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for where in (["--in-place"], ["-o", tmp_path / "inference.json"]):
        assert pirw("optimize", tmp_path / given, *where).exit_code == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_without_weights_it_is_described_and_checked(pirw, tmp_path):
    small_model()[0].save(tmp_path)
    (tmp_path / "inference.pdiparams").unlink()
    assert "legacy, written by Paddle 2.4.2" in pirw("info", tmp_path).stdout
    assert pirw("check", tmp_path).exit_code == 0
    with pytest.raises(FormatError, match=r"inference\.pdiparams: the weights file is missing"):
        rewrite.load(tmp_path)


def test_inputs_and_outputs_are_in_the_order_of_their_columns(tmp_path):
    m = LegacyModel()
    m.feed("b", np.ones(1, "f"), col=1)
    m.feed("a", np.ones(1, "f"), col=0)
    for name, source, column in (("second", "a", 1), ("first", "b", 0)):
        m.op("relu", {"X": source}, {"Out": m.declare(name, (1,))})
        m.op("fetch", {"X": name}, {"Out": "fetch"}, col=column)
    program = rewrite.load(m.save(tmp_path))
    assert [*program.inputs, *(op.attrs["name"] for op in program.fetches)] == [
        "a",
        "b",
        "first",
        "second",
    ]


def test_a_size_is_opened_unless_the_ops_accept_no_other(tmp_path):
    m = LegacyModel()
    inputs = {
        "X": m.feed("x", np.ones((1, 3, 32, 10), "f")),
        "Y": m.weight("w", np.ones((10, 2), "f")),
    }
    m.op("matmul_v2", inputs, {"Out": m.declare("y", (1, 3, 32, 2))})
    program = rewrite.load(m.fetch("y").save(tmp_path))
    assert (program.inputs["x"].shape, program.outputs[0].shape) == (
        (-1, 3, -1, 10),
        (-1, 3, -1, 2),
    )


def test_all_that_cannot_be_translated_is_named_and_nothing_is_written(pirw, tmp_path):
    m = one_op("gap", lod=1)
    for type in ("gap", "sequence_pool"):
        m.op(type, {"X": "y"}, {"Out": "y"})
    m.op("relu", {"X": "y", "Residual": "x"}, {"Out": "y"})
    m.op("tanh", {"X": "y"}, {"Out": "y"}, fuse_relu=True)
    source = m.fetch("y").save(tmp_path / "old")
    named = [
        "gap (2)",
        "sequence_pool (1): it needs LoD",
        "input 'x' needs LoD",
        "Residual",
        "fuse_relu",
    ]
    for command in (["check"], ["info"], ["optimize", "-o", tmp_path / "new"]):
        result = pirw(*command, source)
        assert all(text in result.output for text in named)
        assert (result.exit_code == 0) == (command == ["info"])
        assert "lowered" not in result.output
    with pytest.raises(FormatError, match="6 legacy ops cannot be translated"):
        rewrite.save(rewrite.load(source), tmp_path / "new/inference.json")
    assert not list(tmp_path.glob("new/*"))
    assert json.loads(pirw("info", source, "--json").stdout)["op_counts"]["legacy.gap"] == 2


def test_a_plug_in_translates_its_own_op(pirw, tmp_path):
    plugin = tmp_path / "plugin.py"
    plugin.write_text(
        "from rewrite.formats.legacy import translates\n"
        "translates('times')(lambda b, op: op.input('X') * op.attr('factor'))\n"
    )
    m = one_op("times", factor=3.0).fetch("y")
    result = pirw("optimize", m.save(tmp_path / "old"), "-o", tmp_path / "new", "--plugin", plugin)
    del TRANSLATIONS["times"]
    assert (result.exit_code, result.stderr) == (0, "")
    assert (rewrite.evaluate(rewrite.load(tmp_path / "new"), m.feeds)[0] == 3).all()


def test_bad_weights_are_refused(tmp_path):
    m = small_model()[0]
    m.save(tmp_path / "some", weights=None)
    (tmp_path / "some/w").unlink()
    m.weights["w"] = m.weights["w"].T
    m.save(tmp_path / "other")
    small_model(bias="../b")[0].save(tmp_path / "outside", weights=None)
    causes = {
        "some": "1 variable",
        "other": "another model",
        "outside": "leaves the model's folder",
    }
    for name, cause in causes.items():
        with pytest.raises(FormatError, match=cause):
            rewrite.load(tmp_path / name)


def test_damaged_bytes_never_give_another_kind_of_error(tmp_path):
    source, rng = small_model()[0].save(tmp_path), random.Random(0)
    data = source.read_bytes()
    for length in range(0, len(data) - 12, 7):  # the last bytes only say which Paddle wrote it
        source.write_bytes(data[:length])
        with pytest.raises(FormatError, match=r"inference\.pdmodel"):
            rewrite.load(source)
    refused = 0
    for at in range(len(data)):
        source.write_bytes(data[:at] + bytes([rng.randrange(256)]) + data[at + 1 :])
        try:
            rewrite.load(source)
        except FormatError:
            refused += 1
    assert refused > len(data) / 2


@pytest.mark.parametrize(("depth", "cause"), [(64, None), (65, "limit of 64"), (0, "used twice")])
def test_blocks_nest_up_to_the_limit_and_never_in_a_circle(depth, cause, tmp_path):
    m = one_op("relu")
    m.op("is_empty", {"X": "x"}, {"Out": m.declare("c", (), "bool")})

    def nest(left):
        if not left:
            return m.op("relu", {"X": "y"}, {"Out": "y"})
        body = m.nested(lambda: nest(left - 1))
        body.value *= bool(depth)
        return m.op("while", {"Condition": "c"}, {"Out": "y"}, sub_block=body)

    nest(depth or 1)
    source = m.fetch("y").save(tmp_path)
    if cause is None:
        assert sum(op.short_name == "while" for op in rewrite.load(source).walk()) == depth
    else:
        with pytest.raises(FormatError, match=cause):
            rewrite.load(source)


@pytest.mark.parametrize(("name", "weights"), [layout[:2] for layout in LAYOUTS[2:]])
def test_verifying_compares_with_the_legacy_executor(name, weights, runtimes, tmp_path):
    source = small_model("b")[0].save(tmp_path, name, weights)
    program = rewrite.load(source)
    cases = guessed_cases(program, 1e-4)
    assert check_translation(runtimes, source, program, cases).status == "checked"
    (fetch,) = program.fetches
    program.set_operand(fetch, 0, rewrite.Builder(program, fetch).exp(fetch.operand(0)))
    with pytest.raises(ResultsDifferError, match="legacy executor"):
        check_translation(runtimes, source, program, cases)


def test_a_known_fault_of_the_legacy_executor_is_no_difference(runtimes, tmp_path):
    source = one_op("relu6", threshold=0.125).fetch("y").save(tmp_path)
    program = rewrite.load(source)
    found = check_translation(runtimes, source, program, guessed_cases(program, 1e-4))
    assert found.status == "not checked" and "ignore the threshold of relu6" in found.summary
