import json

import ml_dtypes
import numpy as np
import pytest

import rewrite
from rewrite.cli import parse_shapes, read_arrays
from rewrite.errors import FormatError, UsageError

X = np.array([[-1, 4], [9, -16]], "float32")
TEXT = """
    %x = data(name="x") : f32[-1,2]
    %t = transpose(%x, perm=[1,0])
    %r = relu_(%x)
    %y = sqrt(%t)
    fetch(%y, %r)
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rewrite.save(rewrite.parse(TEXT), "a.json")
    rewrite.save(rewrite.parse(TEXT.replace("relu_", "tanh_")), "b.json")
    np.savez("x.npz", x=X)


def test_run_writes_outputs_by_position_and_fetched_values_by_name(pirw):
    result = pirw("run", "a.json", "--inputs", "x.npz", "-o", "y.npz", "--fetch", "1")
    written = np.load("y.npz")
    assert result.exit_code == 0 and list(written) == ["0", "1", "%1"]
    np.testing.assert_array_equal(written["0"], [[np.nan, 3], [2, np.nan]])
    np.testing.assert_array_equal(written["%1"], X.T)
    assert "sum=5 min=2 max=3 nan=2" in result.stdout


def test_run_eager(pirw):
    pirw("run", "a.json", "--inputs", "x.npz", "-o", "y.npz", "--eager")
    np.testing.assert_array_equal(np.load("y.npz")["0"], [[0, 3], [2, 0]])


def test_run_traces_up_to_the_first_nan_and_writes_nothing(pirw, tmp_path):
    result = pirw("run", "a.json", "--inputs", "x.npz", "-o", "y.npz", "--trace", "--stop-on-nan")
    assert result.exit_code == 1 and "op 3 (sqrt): it gives NaN" in result.stderr
    assert len(result.stdout.splitlines()) == 4 and not (tmp_path / "y.npz").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "with an array for each of: x (f32[-1,2])"),
        (["--inputs", "absent.npz"], "absent.npz: error: cannot read it"),
        (["--inputs", "a.json"], "it is no .npz file"),
        (["--inputs", "x.npz", "--fetch", "%99"], "no value '%99'"),
        (["--inputs", "x.npz", "-o", "a.json"], "would be lost"),
        (["--inputs", "x.npz", "-o", "x.npz"], "would be lost"),
    ],
)
def test_run_refuses_bad_arguments(pirw, arguments, message):
    result = pirw("run", "a.json", *arguments)
    assert result.exit_code == 2 and message in result.stderr


def test_bfloat16_goes_in_and_out_as_bits(pirw):
    rewrite.save(
        rewrite.parse('%x = data(name="x") : bf16[2,2]\n%y = abs(%x)\nfetch(%y)'), "h.json"
    )
    np.savez("x.npz", x=X.astype(ml_dtypes.bfloat16).view("uint16"))
    pirw("run", "h.json", "--inputs", "x.npz", "-o", "y.npz")
    written = np.load("y.npz")["0"]
    assert written.dtype == "uint16" and np.array_equal(written.view(ml_dtypes.bfloat16), abs(X))


def test_diff_of_equal_programs(pirw):
    result = pirw("diff", "a.json", "a.json", "--shape", "x=7,2")
    assert result.exit_code == 0 and result.stdout.startswith("checked: ")
    assert "x=[7,2]" in result.stdout


def test_diff_of_other_programs(pirw):
    result = pirw(
        "diff", "a.json", "b.json", "--inputs", "x.npz", "--json", "--save-inputs", "w.npz"
    )
    report = json.loads(result.stdout)
    assert result.exit_code == 1 and report["summary"].startswith("output 1 differs")
    np.testing.assert_array_equal(read_arrays("w.npz")["x"], X)
    assert pirw("diff", "a.json", "b.json", "--tolerance", "2").exit_code == 0
    assert pirw("diff", "a.json", "b.json", "--save-inputs", "x.npz").exit_code == 2


def test_diff_of_a_program_that_cannot_run(pirw):
    rewrite.save(rewrite.parse(TEXT.replace("sqrt(%t)", "mystery.op(%t) : f32[2,2]")), "u.json")
    result = pirw("diff", "u.json", "u.json")
    assert result.exit_code == 0 and result.stdout.startswith("not checked: no kernel")
    assert pirw("diff", "u.json", "u.json", "--strict").exit_code == 1


def test_objects_are_never_unpickled():
    np.savez("objects.npz", x=np.array([{}], object))
    with pytest.raises(FormatError, match="holds Python objects"):
        read_arrays("objects.npz")


def test_a_cut_file_is_an_error(tmp_path):
    whole = (tmp_path / "x.npz").read_bytes()
    for length in range(0, len(whole), 17):
        (tmp_path / "cut.npz").write_bytes(whole[:length])
        with pytest.raises(FormatError, match=r"cut\.npz"):
            read_arrays("cut.npz")


def test_shapes():
    assert parse_shapes(["x=1,3, 64", "a=b=[2]", "s="]) == {"x": (1, 3, 64), "a=b": (2,), "s": ()}


@pytest.mark.parametrize("texts", [["1,3"], ["x=-1,3"], ["x=1,,3"], ["x=1.5"], ["x=1", "x=2"]])
def test_bad_shapes(texts):
    with pytest.raises(UsageError):
        parse_shapes(texts)
