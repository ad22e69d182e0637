"""A rerun does what is missing or changed, and no more."""

import os
import shutil
import sys

import numpy as np
import pytest

from passes import Settings
from passes.batch import digests, optimize_tree
from passes.batch.record import Entry, Record
from passes.batch.report import Figures
from rewrite.analysis.views.detection import OFF_SWITCH
from tests.support.zoo import X, assert_optimized, make_zoo, save_model, snapshot

pytestmark = pytest.mark.usefixtures("no_workers")

# As the first release wrote it. Every later one must read it.
VERSION_1 = """\
{"format": "pirw-record", "version": 1}
{"name": "a.json", "recipe": "01", "input": "02", "damage": "the file is empty"}
{"name": "b.json", "recipe": "01", "input": "03", "output": "04", "figures": {"ops_before": 6, \
"ops_after": 4, "bytes_before": 90, "bytes_after": 70, "hazards": 1, "check": "checked"}}
"""


def redone(*arguments, **options):
    """The first letters of the programs that got a job."""
    names = []
    optimize_tree(*arguments, **options, progress=lambda done, *_: names.append(done.name[0]))
    return "".join(sorted(names))


def test_content_decides_and_not_times_or_places(zoo, out, tmp_path):
    (zoo / "c/inference.json").write_text("{")
    first = optimize_tree(zoo, out)
    os.utime(zoo / "a/inference.json", (0, 0))
    zoo, out = shutil.move(zoo, tmp_path / "moved"), shutil.move(out, tmp_path / "moved-out")
    assert redone(zoo, out) == ""
    again = optimize_tree(zoo, out)
    facts = [[(o.figures, o.cause) for o in report.outcomes] for report in (first, again)]
    assert facts[0] == facts[1] and again.copied == 0

    weights = zoo / "b/inference.pdiparams"
    status = weights.stat()
    save_model(zoo / "b/inference.json", "b", 9, 200)
    os.utime(weights, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert weights.stat().st_size == status.st_size
    save_model(zoo / "c/inference.json", "c")
    assert redone(zoo, out) == "bc"
    assert_optimized(out / "b/inference.json", "b", 9)
    assert redone(zoo, out, force=True) == "abc"


def test_outputs_that_are_missing_or_changed_are_made_again(zoo, out):
    optimize_tree(zoo, out)
    whole = snapshot(out)
    (out / "a/inference.json").unlink()
    shutil.copy(out / "c/inference.pdiparams", out / "b")
    (out / "c/inference.yml").write_text("name: x\n")
    assert redone(zoo, out) == "ab"
    assert snapshot(out) == whole


def test_all_that_decides_an_output_is_in_the_recipe(tmp_path, monkeypatch):
    plugin, helper, inputs = tmp_path / "mine.py", tmp_path / "mine_util.py", tmp_path / "x.npz"
    plugin.write_text("def later():\n    import mine_util")
    helper.write_text("")
    np.savez(inputs, a=X)
    full = Settings(plugins=[plugin], inputs=inputs)
    others = [{}, {"check": False}, {"strict": True}, {"tolerance": 1}, {"passes": ["a"]}]
    others += [{"skip": ["a"]}, {"options": {"a": {"b": 1}}}, {"target": "generic"}]
    seen = [digests.digest_recipe(Settings(**each)) for each in [*others, {"shapes": {"a": [1]}}]]
    for change in (
        lambda: None,
        lambda: helper.write_text("FACTOR = 2"),
        lambda: plugin.write_text(""),
        lambda: np.savez(inputs, a=-X),
        lambda: monkeypatch.setenv(OFF_SWITCH, "1"),
        lambda: monkeypatch.setattr("importlib.metadata.Distribution.version", "99"),
    ):
        change()
        seen.append(digests.digest_recipe(full))
    assert len(set(seen)) == len(seen)


def test_another_recipe_redoes_all(zoo, out):
    optimize_tree(zoo, out, Settings(check=False))
    assert redone(zoo, out) == "abc"


def test_a_record_of_version_1_opens(tmp_path):
    (tmp_path / ".pirw-record").write_text(VERSION_1)
    assert Record(tmp_path).entries == {
        "a.json": Entry("01", "02", damage="the file is empty"),
        "b.json": Entry("01", "03", "04", Figures(6, 4, 90, 70, 1, "checked")),
    }


@pytest.mark.parametrize(
    ("damage", "expected", "note"),
    [
        (lambda data: data[:-30], "c", "some lines are damaged"),
        (lambda data: data.replace(b'"hazards": 0', b'"hazards": []', 1), "a", "some lines"),
        (lambda data: b"\xff\0" + data, "abc", "it is damaged"),
        (lambda data: b"", "abc", "it is damaged"),
        (lambda data: data.replace(b'"version": 1', b'"version": 2'), "abc", "of version 2"),
    ],
)
def test_a_damaged_or_newer_record_only_costs_work(damage, expected, note, zoo, out):
    optimize_tree(zoo, out)
    whole = snapshot(out)
    (out / ".pirw-record").write_bytes(damage(whole[".pirw-record"]))
    assert note in optimize_tree(zoo, out, dry_run=True).notes[0]
    assert redone(zoo, out) == expected
    assert snapshot(out) == whole


def test_two_trees_may_share_an_output(zoo, out, tmp_path):
    optimize_tree(zoo, out)
    optimize_tree(make_zoo(tmp_path / "more", "de"), out)
    assert redone(zoo, out) == ""


def test_an_input_that_changes_meanwhile_is_not_replaced(zoo, monkeypatch):
    jobs = sys.modules["passes.batch.jobs"]
    save = jobs.save

    def save_and_meddle(program, path):
        save(program, path)
        if not (zoo / "meddled").exists():
            (zoo / "meddled").touch()
            (zoo / "a/inference.json").write_text("a new export")

    monkeypatch.setattr(jobs, "save", save_and_meddle)
    (failure,) = optimize_tree(zoo, in_place=True).failed
    assert "changed while" in failure.cause
    assert (zoo / "a/inference.json").read_text() == "a new export"
