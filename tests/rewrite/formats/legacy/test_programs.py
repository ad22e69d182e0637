"""Whole programs: those of Paddle's own exporter, and control flow that is written by hand."""

import importlib.util
import os
import subprocess
import sys

import numpy as np
import pytest

import passes
import rewrite
from rewrite.analysis.types import check_types
from tests.support import legacy_exports
from tests.support.legacy import ARRAY, SCOPES, LegacyModel, longs

VISION = {"squeezenet1_1": (2, 3, 48, 80), "shufflenet_v2_x0_25": (1, 3, 64, 64)}
X = np.arange(6, dtype=np.float32).reshape(2, 3) / 4
INPUT_SETS = [{"x": X, "n": np.array(n)} for n in (4, 0, 1, 3)]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    if importlib.util.find_spec("paddle") is None:
        pytest.skip("it needs Paddle")
    folder = tmp_path_factory.mktemp("legacy")
    command = [sys.executable, legacy_exports.__file__, folder, *VISION]
    subprocess.run(command, check=True, env=os.environ | {"FLAGS_enable_pir_api": "0"})
    return folder


def assert_agrees(runtimes, source, input_sets, folder, expected=None):
    """As translated and as optimized, in our evaluator and in Paddle."""
    expected = expected or runtimes.run(source, "legacy", input_sets, rounds=1)
    program = rewrite.load(source)
    assert [problem.message for problem in check_types(program) if problem.is_error] == []
    found = [rewrite.evaluate(program, feeds) for feeds in input_sets]
    rewrite.save(program, folder / "new.json")
    found += runtimes.run(folder / "new.json", "executor", input_sets, rounds=1)
    passes.optimize(program, check=False)
    rewrite.save(program, folder / "new.json")
    found += runtimes.run(folder / "new.json", "predictor", input_sets, rounds=1)
    for outputs, right in zip(found, expected * 3, strict=True):
        for got, want in zip(outputs, right, strict=True):
            np.testing.assert_allclose(got, want, atol=1e-4 * np.abs(want).max(), strict=True)
    return program


@pytest.mark.parametrize("name", legacy_exports.PROGRAMS)
def test_exported_control_flow_agrees(name, exported, runtimes, tmp_path):
    assert_agrees(runtimes, exported / name / "inference.pdmodel", INPUT_SETS, tmp_path)


@pytest.mark.parametrize(("name", "other"), VISION.items())
def test_a_vision_model_agrees_at_each_size_that_it_takes(
    name, other, exported, runtimes, tmp_path
):
    rng = np.random.default_rng(0)
    images = [{"x": rng.random(shape, np.float32)} for shape in ((1, 3, 64, 64), other)]
    assert_agrees(runtimes, exported / name / "inference.pdmodel", images, tmp_path)


def test_an_if_and_its_else_become_one_op(exported):
    names = [op.short_name for op in rewrite.load(exported / "if_else").walk()]
    assert (names.count("if"), names.count("select_input")) == (1, 0)


def started():
    """A model with the inputs x and n, and c = n > 2."""
    m = LegacyModel(2006000)
    m.feed("x", X, (-1, 3))
    m.feed("n", np.array(0))
    m.op(
        "fill_constant",
        {},
        {"Out": m.declare("two", (), "int64")},
        shape=longs(),
        value=2.0,
        dtype=3,
    )
    m.op("greater_than", {"X": "n", "Y": "two"}, {"Out": m.declare("c", (), "bool")})
    m.op("scale", {"X": "x"}, {"Out": m.declare("y", (-1, 3))}, scale=-1.0)
    return m


def test_a_block_on_a_list_runs_unless_that_is_empty(runtimes, tmp_path):
    m = started()
    m.op(
        "slice",
        {"Input": "x", "EndsTensorList": "n"},
        {"Out": m.declare("rows", (-1, 3))},
        axes=[0],
        starts=[0],
        ends=[-1],
    )
    body = m.nested(lambda: m.op("assign", {"X": "x"}, {"Out": "y"}))
    outputs = {"Out": "y", "Scope": m.declare("scope", kind=SCOPES)}
    m.op("conditional_block", {"Cond": "rows", "Input": "x"}, outputs, sub_block=body)
    assert_agrees(
        runtimes, m.fetch("y").save(tmp_path), INPUT_SETS, tmp_path, [[X], [-X], [X], [X]]
    )


def test_selections_without_a_block(runtimes, tmp_path):
    m = started()
    m.op("cast", {"X": "n"}, {"Out": m.declare("mask", (), "int32")}, in_dtype=3, out_dtype=2)
    m.op("scale", {"X": "x"}, {"Out": m.declare("z", (-1, 3))}, scale=3.0)
    m.op("select_input", {"X": ["x", "y", "z"], "Mask": "mask"}, {"Out": m.declare("out", (-1, 3))})
    m.op("select_output", {"X": "x", "Mask": "mask"}, {"Out": ["z", "y", m.declare("w", (-1, 3))]})
    input_sets = [{"x": X, "n": np.array(n)} for n in range(3)]
    assert_agrees(runtimes, m.fetch("out", "y", "z").save(tmp_path), input_sets, tmp_path)


def test_assigning_an_array_copies_it(runtimes, tmp_path):
    m = started()
    first, second = (m.declare(name, (-1, 3), kind=ARRAY) for name in ("first", "second"))
    m.op("lod_array_length", {"X": first}, {"Out": m.declare("i", (1,), "int64")})
    m.op("write_to_array", {"X": "x", "I": "i"}, {"Out": first})
    m.op("assign", {"X": first}, {"Out": second})
    m.op("write_to_array", {"X": "y", "I": "i"}, {"Out": first})
    for array in (first, second):
        m.op("read_from_array", {"X": array, "I": "i"}, {"Out": m.declare(f"{array}.0", (-1, 3))})
    source = m.fetch("first.0", "second.0").save(tmp_path)
    assert_agrees(runtimes, source, INPUT_SETS[:1], tmp_path, [[-X, X]])


def test_an_array_is_joined_along_any_axis(runtimes, tmp_path):
    m = started()
    array = m.declare("array", (-1, 3), kind=ARRAY)
    for element in ("x", "y"):
        m.op("lod_array_length", {"X": array}, {"Out": m.declare(f"{element}.i", (1,), "int64")})
        m.op("write_to_array", {"X": element, "I": f"{element}.i"}, {"Out": array})
    for i, attrs in enumerate(
        [{}, {"axis": 1}, {"use_stack": True}, {"axis": 2, "use_stack": True}]
    ):
        outputs = {"Out": m.declare(f"out{i}"), "OutIndex": m.declare(f"sizes{i}", (-1,), "int32")}
        m.op("tensor_array_to_tensor", {"X": array}, outputs, **attrs)
        m.fetch(f"out{i}")
    assert_agrees(runtimes, m.save(tmp_path), INPUT_SETS[:1], tmp_path)


def test_a_weight_that_is_written_keeps_its_value_for_the_next_run(runtimes, tmp_path):
    m = started()
    m.op(
        "assign", {"X": m.weight("calls", np.zeros(1, np.float32))}, {"Out": m.declare("old", (1,))}
    )
    m.op("increment", {"X": "calls"}, {"Out": "calls"})
    rewrite.save(rewrite.load(m.fetch("old").save(tmp_path)), tmp_path / "new.json")
    calls = runtimes.run(tmp_path / "new.json", "executor", INPUT_SETS[:3], rounds=1)
    assert [old.item() for (old,) in calls] == [0, 1, 2]


def test_an_assertion_is_kept(tmp_path):
    m = started()
    m.op("assert", {"Cond": "c", "Data": "n"}, {})
    program = rewrite.load(m.fetch("y").save(tmp_path))
    rewrite.evaluate(program, INPUT_SETS[0])
    with pytest.raises(rewrite.PirwError, match="assertion"):
        rewrite.evaluate(program, INPUT_SETS[1])
