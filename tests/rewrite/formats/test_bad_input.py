"""Unusable input gets exit status 2 and a message with the file and the cause."""

import pickle
import struct

import pytest

import rewrite
from rewrite.errors import FormatError
from rewrite.formats import files, parse
from rewrite.ir import MAX_NESTING
from tests.support.samples import SAMPLE, contents, edit_json, json_of, save_sample

LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"
HTML = b"\n<!DOCTYPE html>\n<html><body>Sign in</body></html>"
PDMODEL = b"\x0a\x9c\x05\x08\x00\x10" + b"\xff" * 9 + b"\x01"
HUGE = struct.pack("<IQIi", 0, 0, 0, 9) + b"\x08\x05\x10\x80\x80\x80\x80\x80\x20"


@pytest.fixture
def assert_refused(pirw, tmp_path):
    def check(given, named, cause):
        before = contents(tmp_path)
        result = pirw("print", given)
        assert (result.exit_code, result.stdout) == (2, "")
        assert result.stderr.startswith(f"{named}: error: ")
        assert cause in result.stderr.removeprefix(str(named))
        assert contents(tmp_path) == before

    return check


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:900], "cut short"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: data[: data.index("权".encode()) + 1], "cut short"),
        (lambda data: b"", "empty"),
        (lambda data: b" \r\n", "empty"),
        (lambda data: data + data, "not valid JSON"),
        (lambda data: data[:-1] + b",}", "not valid JSON"),
        (lambda data: b'{"model": "x"}', "no Paddle program"),
        (lambda data: b"[1]", "no Paddle program"),
        (lambda data: LFS, "git lfs pull"),
        (lambda data: HTML, "HTML page"),
        (lambda data: PDMODEL, "end its name in .pdmodel"),
        (lambda data: data.decode().encode("gbk"), "save it as UTF-8"),
        (lambda data: data.replace(b'"version":1', b'"version":5'), "version 5 is newer"),
        (lambda data: data.replace(b'"version":1', b'"version":0'), "header is invalid"),
        (lambda data: data.replace(b":0.5", b":NaN"), "NaN, which is not JSON"),
        (lambda data: data.replace(b":0.5", b":1e999"), "too large"),
        (lambda data: b"[" * 200_000, "nested deeper"),
    ],
)
def test_a_damaged_program_file(damage, cause, tmp_path, assert_refused):
    source, _ = save_sample(tmp_path)
    source.write_bytes(damage(source.read_bytes()))
    assert_refused(tmp_path, source, cause)


def nest_type(document, op):
    for _ in range(40):
        op("1.add")["O"][0]["TT"] = {"#": "0.t_vec", "D": [op("1.add")["O"][0]["TT"]]}


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda _, op: op("1.add")["I"][0].update({"%": 999}), "value 999, which is undefined"),
        (lambda _, op: op("1.add")["O"][0].update({"%": 1}), "value id 1 is repeated"),
        (lambda _, op: op("1.add").update(I=op("1.if")["O"] * 2), "defined only later"),
        (lambda _, op: op("1.add").update(I=op("1.add")["O"] * 2), "defined only later"),
        (lambda _, op: op("1.fetch").update(I=op("1.clip")["O"]), "outside its block"),
        (lambda _, op: op("2.yield")["I"].clear(), "yields 0 values for 1 results"),
        (lambda _, op: op("1.while")["regions"][0]["blocks"][0]["ops"].pop(), "yields 0 values"),
        (lambda _, op: op("1.add").pop("I"), "lacks the field 'I'"),
        (lambda _, op: op("0.a_i32").update(D=2**31), "holds 2147483648"),
        (lambda _, op: op("0.a_array").update(D={}), "where a list belongs"),
        (nest_type, "nested deeper than the limit of 32"),
    ],
)
def test_a_malformed_program(edit, cause, tmp_path, assert_refused):
    source, _ = save_sample(tmp_path)
    edit_json(source, edit)
    assert_refused(source, source, cause)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "ends after 0 tensors"),
        (lambda data: data[:10], "cut short"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: data + data, "surplus"),
        (lambda data: LFS, "git lfs pull"),
        (lambda data: HTML, "HTML page"),
        (lambda data: pickle.dumps({"w": [1.0]}), "export the model again"),
        (lambda data: HUGE + data, f"claims {4 << 40} bytes"),
    ],
)
def test_a_damaged_weights_file(damage, cause, tmp_path, assert_refused):
    source, weights = save_sample(tmp_path)
    weights.write_bytes(damage(weights.read_bytes()))
    assert_refused(source, weights, cause)


@pytest.mark.parametrize("type", ["f32[3,4]", "i32[4,3]"])
def test_weights_of_another_model_with_as_many_bytes(type, tmp_path, assert_refused):
    source, weights = save_sample(tmp_path)
    other = f'parameter(name="b") : f32[3] parameter(name="w") : {type}'
    rewrite.save(parse(other), tmp_path / "other.json")
    (tmp_path / "other.pdiparams").replace(weights)
    assert_refused(source, weights, "weights of another model")


def test_missing_weights_stop_all_but_looking(tmp_path, pirw):
    source, weights = save_sample(tmp_path)
    weights.unlink()
    with pytest.raises(FormatError, match=r"inference\.pdiparams: the weights file is missing"):
        rewrite.load(source)
    assert 'parameter(name="b", values=omitted)' in pirw("print", source).stdout


@pytest.mark.parametrize("given", ["", "model", "model.pdmodel", "model.pdiparams"])
def test_a_legacy_model_is_found_by_any_of_its_names(given, tmp_path, assert_refused):
    (tmp_path / "model.pdmodel").write_bytes(PDMODEL)
    assert_refused(tmp_path / given, tmp_path / "model.pdmodel", "cut short")


def test_a_pickle_of_weights_gets_advice(tmp_path, assert_refused):
    (path := tmp_path / "best.pdparams").write_bytes(pickle.dumps({"w": [1.0]}, protocol=2))
    assert_refused(path, path, "export the model again")


def test_no_program_or_several(tmp_path, assert_refused):
    assert_refused(tmp_path, tmp_path, "has no program")
    assert_refused(tmp_path / "m.json", tmp_path / "m.json", "no such file")
    for name in ("a.json", "b.json"):
        rewrite.save(parse(SAMPLE), tmp_path / name)
    assert_refused(tmp_path, tmp_path, "name one of a.json, b.json")


def test_a_file_past_the_size_limit(tmp_path, assert_refused, monkeypatch):
    source, _ = save_sample(tmp_path)
    monkeypatch.setattr(files, "MAX_PROGRAM_BYTES", 1000)
    assert_refused(source, source, "over the limit")


def test_nesting_is_read_up_to_the_limit_and_no_further(tmp_path, assert_refused):
    program = parse('%c = data(name="c") : bool[]' + "if(%c) {" * MAX_NESTING + "}" * MAX_NESTING)
    rewrite.save(program, source := tmp_path / "deep.json")
    assert json_of(rewrite.load(source)) == json_of(program)

    def wrap(document, op):
        outer, empty = op("1.if"), {"blocks": [{"args": [], "ops": []}]}
        outer["regions"] = [{"blocks": [{"args": [], "ops": [dict(outer)]}]}, empty]

    edit_json(source, wrap)
    assert_refused(source, source, f"limit of {MAX_NESTING}")
