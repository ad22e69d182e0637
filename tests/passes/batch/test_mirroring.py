"""What goes where."""

import errno
import json
import os

import pytest

from passes import optimize_tree
from rewrite.errors import UsageError
from tests.support.zoo import assert_optimized, make_zoo, save_model, snapshot, statuses

pytestmark = pytest.mark.usefixtures("no_workers")


def test_a_tree_is_mirrored_and_a_damaged_program_costs_one_file(zoo, out):
    (zoo / "b/inference.pdiparams").write_bytes(b"")
    (zoo / "a/dicts").mkdir()
    copied = ["a/config.json", "a/dicts/字.txt", "README"]
    for name in [*copied, "old.pdmodel", "old.pdiparams"]:
        (zoo / name).write_text(f'"{name}"', encoding="utf-8")
    before = snapshot(zoo)
    report = optimize_tree(zoo, out)
    expected = {"a": "optimized", "b": "failed", "c": "optimized", "old.pdmodel": "failed"}
    assert statuses(report) == expected
    assert report.failed[0].cause.startswith("inference.pdiparams: it ends after 0 tensors")
    assert_optimized(out / "a/inference.json", "a", 2)
    assert_optimized(out / "c/inference.json", "c", 4)
    copied += [f"{name}/inference.yml" for name in "abc"]
    made = [f"{name}/inference.{kind}" for name in "ac" for kind in ("json", "pdiparams")]
    written = {name: data for name, data in snapshot(out).items() if data is not None}
    assert set(written) == {*copied, *made, ".pirw-record"}
    assert all(written[name] == before[name] for name in copied)
    assert report.copied == len(copied)
    assert snapshot(zoo) == before


def test_json_as_people_save_it_gives_the_same_output(tmp_path, out):
    encodings = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"]
    plain = tmp_path / "zoo/plain.json"
    save_model(plain, "图像")
    text = json.dumps(json.loads(plain.read_bytes()), indent=2, sort_keys=True, ensure_ascii=False)
    for encoding in [*encodings, "gbk"]:
        path = plain.with_name(f"{encoding}.json")
        save_model(path, "图像")
        path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    (failure,) = optimize_tree(plain.parent, out).failed
    assert failure.name == "gbk.json" and "save it as UTF-8" in failure.cause
    for encoding in encodings:
        assert (out / f"{encoding}.json").read_bytes() == (out / "plain.json").read_bytes()


def test_an_output_inside_the_input_is_no_input(zoo):
    optimize_tree(zoo, zoo / "a/out")
    assert statuses(optimize_tree(zoo, zoo / "a/out")) == dict.fromkeys("abc", "up to date")


def test_no_output_may_replace_an_input(tmp_path, zoo, out):
    out.mkdir()
    (out / "b").symlink_to(zoo / "c")
    make_zoo(zoo / "zoo", "a")
    make_zoo(tmp_path / "far", "a")
    make_zoo(tmp_path / "near", "a")
    (tmp_path / "near/a/inference.pdiparams").unlink()
    (tmp_path / "near/a/inference.pdiparams").symlink_to(tmp_path / "far/a/inference.pdiparams")
    before = snapshot(tmp_path)
    pairs = [(zoo, zoo), (zoo, out), (zoo, tmp_path), (tmp_path / "near", tmp_path / "far")]
    for source, output in pairs:
        with pytest.raises(UsageError, match="--in-place"):
            optimize_tree(source, output)
    assert snapshot(tmp_path) == before


def test_in_place_each_program_is_optimized_once(zoo):
    (zoo / "latest").symlink_to("a")
    assert statuses(optimize_tree(zoo, in_place=True)) == dict.fromkeys("abc", "optimized")
    assert_optimized(zoo / "latest/inference.json", "a", 2)
    save_model(zoo / "b/inference.json", "b", 7)
    expected = {"a": "up to date", "b": "optimized", "c": "up to date"}
    assert statuses(optimize_tree(zoo, in_place=True)) == expected
    assert_optimized(zoo / "b/inference.json", "b", 7)


def test_in_place_weights_that_are_shared_stay_right_for_all(zoo):
    save_model(zoo / "c/inference.json", "c", 2, 300)
    (zoo / "c/inference.pdiparams").unlink()
    (zoo / "c/inference.pdiparams").symlink_to(zoo / "a/inference.pdiparams")
    (zoo / "b/inference.pdmodel").touch()
    legacy = snapshot(zoo / "b")
    (failure,) = optimize_tree(zoo, in_place=True).failed
    assert "inference.pdmodel shares its weights" in failure.cause
    assert snapshot(zoo / "b") == legacy
    assert_optimized(zoo / "c/inference.json", "c", 2)


def test_an_old_output_stays_whole_when_its_input_goes_bad(zoo, out):
    optimize_tree(zoo, out)
    old = snapshot(out / "a")
    (zoo / "a/inference.json").write_text("{")
    (zoo / "a/inference.yml").write_text("for the new model")
    (failure,) = optimize_tree(zoo, out).failed
    assert failure.warnings == ("the output of an earlier run is still there",)
    assert snapshot(out / "a") == old


def test_a_program_is_not_written_without_the_files_beside_it(zoo, out):
    (out / "a/inference.yml").mkdir(parents=True)
    failed = [outcome.name for outcome in optimize_tree(zoo, out).failed]
    assert failed == ["a/inference.json", "a/inference.yml"]
    assert not (out / "a/inference.json").exists()


def test_a_folder_of_the_output_may_be_on_another_disk(zoo, out, monkeypatch):
    def across(source, target):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(os, "rename", across)
    assert not optimize_tree(zoo, out).failed
    assert_optimized(out / "a/inference.json", "a", 2)
