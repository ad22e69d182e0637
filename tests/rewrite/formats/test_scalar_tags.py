"""Paddle stores the bias of `scale` and the exponent of `pow` as f32, for every dtype."""

import json

import numpy as np
import pytest

import rewrite
from rewrite.formats import format_program
from tests.support.oracle import needs_paddle


def stored(program, path):
    """The first attribute of the op before the fetch, as the file has it."""
    rewrite.save(program, path)
    ops = json.loads(path.read_text())["program"]["regions"][0]["blocks"][0]["ops"]
    return ops[-2]["A"][0]["AT"]


def one_op(dtype, call):
    return rewrite.parse(f'%x = data(name="x") : {dtype}[2]\n%y = {call}\nfetch(%y)')


@pytest.mark.parametrize("call", ["scale(%x, bias={})", "scale_(%x, bias={})", "pow(%x, y={})"])
@pytest.mark.parametrize(
    ("dtype", "number", "tag", "value"),
    [
        ("f32", 0.1, "f32", 0.10000000149011612),
        ("f64", 0.5, "f32", 0.5),
        ("i64", 3, "f32", 3),
        ("f64", 0.1, "f64", 0.1),
        ("i64", 2**24 + 1, "f64", 2**24 + 1),
        ("i64", 2**53 + 1, "i64", 2**53 + 1),
    ],
)
def test_only_a_number_that_is_needed_in_full_is_not_f32(tmp_path, call, dtype, number, tag, value):
    program = one_op(dtype, call.format(number))
    assert stored(program, tmp_path / "m.json") == {"#": f"0.a_{tag}", "D": value}


@pytest.mark.parametrize("tag", ["f32", "f64"])
def test_the_tag_of_a_file_survives_the_text_form(tmp_path, tag):
    first = stored(one_op("f32", f"scale(%x, bias=0.1:{tag})"), tmp_path / "m.json")
    text = format_program(rewrite.load(tmp_path / "m.json"))
    assert stored(rewrite.parse(text), tmp_path / "again.json") == first
    assert first["#"] == f"0.a_{tag}"


@needs_paddle
def test_paddle2onnx_reads_the_bias_of_a_new_scale(runtimes, tmp_path):
    rewrite.save(one_op("f32", "scale(%x, 2.0, bias=0.25)"), tmp_path / "m.json")
    calls = runtimes.run(tmp_path / "m.json", "onnx", [{"x": np.float32([0, 1])}], rounds=1)
    np.testing.assert_array_equal(calls, [[[0.25, 2.25]]])


def test_a_rebuilt_op_keeps_the_tag_of_its_release(tmp_path):
    """Paddle 3.3.0 and 3.3.1 both write version 4, and each crashes on the other's epsilon."""
    for tag in ("f32", "f64"):
        program = rewrite.Program(4)
        b = rewrite.Builder(program)
        norm = b.emit("group_norm", b.input("x", [1, 2, 2, 2]), None, None, groups=1)
        norm.tags = {"epsilon": tag}
        b.output(b.rebuild(norm, epsilon=0.5))
        assert stored(program, tmp_path / "m.json") == {"#": f"0.a_{tag}", "D": 0.5}


def test_a_size_that_paddle_passes_as_float32_is_not_rounded():
    assert rewrite.Builder().eye(2**24 + 1, 1).shape == (2**24 + 1, 1)
