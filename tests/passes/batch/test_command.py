"""`pirw optimize` on folders."""

import json
import os
import sys

import pytest

import rewrite
from tests.support.zoo import assert_optimized, save_model, snapshot, start_pirw, statuses

WRONG_RULE = """
from rewrite import op, rule, var

@rule(op("matmul", var("x"), var("w")))
def forget_the_weights(b, x, w):
    return x
"""


def test_a_tree_gets_a_line_for_each_program_and_a_table(pirw, zoo, out, no_workers):
    (zoo / "b/inference.json").write_text("")
    result = pirw("optimize", zoo, "-o", out, "--no-check")
    assert result.exit_code == 1
    assert "[1/3] a/inference.json: optimized" in result.stderr
    assert result.stderr.count(f"{zoo / 'b/inference.json'}: error: the file is empty") == 1
    _, first, _, failed, _, summary = result.stdout.splitlines()
    assert first.split()[:4] == ["a/inference.json", "7", "->", "4"]
    assert first.endswith("not checked: the check was turned off")
    assert failed.endswith("failed: the file is empty")
    assert summary.startswith("2 optimized, 1 failed; 3 other files copied")

    again = pirw("optimize", zoo, "-o", out, "--no-check", "--json")
    assert again.exit_code == 1 and "error: the file is empty" in again.stderr
    program = json.loads(again.stdout)["programs"][0]
    sizes = [sum(p.stat().st_size for p in root.glob("a/*.[jp]*")) for root in (zoo, out)]
    assert [program["bytes_before"], program["bytes_after"]] == sizes


def test_hazards_are_counted_and_fail_under_strict(pirw, zoo, out, no_workers):
    text = """
        %x = data(name="x") : f32[2,2]
        %y = exp(%x)
        %view = transpose(%y, perm=[1,0])
        %written = tanh_(%y)
        fetch(%view, %written)
    """
    rewrite.save(rewrite.parse(text), zoo / "a/inference.json")
    result = pirw("optimize", zoo, "-o", out, "--json")
    assert [each["hazards"] for each in json.loads(result.stdout)["programs"]] == [1, 0, 0]
    assert result.exit_code == 0 and "warning: tanh_ writes" in result.stderr
    assert statuses(pirw("optimize", zoo, "-o", out, "--json", "--strict").stdout)["a"] == "failed"


def test_a_dry_run_says_why_and_writes_nothing(pirw, zoo, out, no_workers, tmp_path):
    assert "3 to do; 3 other files to copy" in pirw("optimize", zoo, "-o", out, "--dry-run").stdout
    assert "would write" in pirw("optimize", zoo / "a", "-o", out / "x.json", "--dry-run").stdout
    assert not out.exists()
    pirw("optimize", zoo, "-o", out)
    save_model(zoo / "a/inference.json", "a", 5)
    before = snapshot(tmp_path)
    assert "to do: the input has changed" in pirw("optimize", zoo, "-o", out, "--dry-run").stdout
    assert snapshot(tmp_path) == before


def test_a_folder_of_one_model_is_mirrored_with_the_full_report(pirw, zoo, out):
    result = pirw("optimize", zoo / "a", "-o", out)
    assert result.exit_code == 0 and "merge-rearrangements" in result.stdout
    assert (out / "inference.yml").read_text() == "name: a\n"
    assert_optimized(out / "inference.json", "a", 2)
    assert "up to date" in pirw("optimize", zoo / "a", "-o", out).stdout
    watched = pirw("optimize", zoo / "a", "-o", out, "--print-after", "detect-views", "--json")
    assert "transpose(" in watched.stderr and json.loads(watched.stdout)["ops_after"] == 4


def test_a_folder_of_one_model_and_a_json_is_the_job_for_one_file(pirw, tmp_path, out):
    save_model(tmp_path / "zoo/deep/down.json", "a")
    assert pirw("optimize", tmp_path / "zoo", "-o", out / "m.json").exit_code == 0
    assert sorted(snapshot(out)) == ["m.json", "m.pdiparams"]


def test_a_file_can_be_replaced_and_can_time_out(pirw, zoo, traps):
    path, before = zoo / "a/inference.json", snapshot(zoo)
    traps.set(a="hang")
    late = pirw("optimize", path, "--in-place", "--timeout", 0.1, "--plugin", traps.plugin)
    assert (late.exit_code, late.stderr) == (1, f"{path}: error: it timed out after 0.1 s\n")
    assert snapshot(zoo) == before
    assert "checked" in pirw("optimize", path, "--in-place", "--timeout", 100).stdout
    assert_optimized(path, "a", 2)
    assert snapshot(zoo).keys() == before.keys()


@pytest.mark.parametrize(
    ("name", "cause"),
    [("inference.json", "is empty"), ("m.pdmodel", "is empty"), ("notes.json", "no program")],
)
def test_a_folder_with_nothing_usable_is_bad_input(name, cause, pirw, tmp_path, out):
    (tmp_path / "model").mkdir()
    for each in (name, "inference.yml"):
        (tmp_path / "model" / each).touch()
    result = pirw("optimize", tmp_path / "model", "-o", out / "deep")
    assert result.exit_code == 2 and cause in result.stderr
    assert result.stderr.startswith(str(tmp_path / "model")) and not out.exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o out --timing", "--timing is for one program, and the folder has 3"),
        ("-o out --print-after simplify", "--print-after is for one program"),
        ("-o out.json", "several programs"),
        ("-o out --passes nothing", "no pass or rule"),
        ("-o out --inputs gone.npz", "gone.npz"),
        ("-o out -j 0", "1 or more"),
        ("-o out --timeout 0", "more than 0"),
        ("-o out -j 2 --scheduler unused", "does not go with"),
        ("-o out --in-place", "not both"),
        ("-o zoo", "--in-place"),
        ("-o zoo/a/inference.yml", "this is a file"),
        ("-o zoo/a/inference.yml/out", "cannot write into it"),
        ("", "say where to write"),
    ],
)
def test_unusable_arguments(options, cause, pirw, zoo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = snapshot(tmp_path)
    result = pirw("optimize", "zoo", *options.split())
    assert result.exit_code == 2 and cause in result.stderr
    assert snapshot(tmp_path) == before


def test_a_wrong_rewrite_leaves_a_reproducer_and_no_model(pirw, zoo, out, tmp_path, no_workers):
    (tmp_path / "wrong.py").write_text(WRONG_RULE)
    result = pirw("optimize", zoo, "-o", out, "--plugin", tmp_path / "wrong.py")
    assert result.exit_code == 1 and "forget_the_weights" in result.stderr
    assert {path.name for path in (out / "a").iterdir()} == {
        "inference-reproducer",
        "inference.yml",
    }


def test_the_report_page_is_written_after_success_and_after_failure(pirw, zoo, out, tmp_path):
    page, wrong = tmp_path / "page.html", tmp_path / "wrong.py"
    assert pirw("optimize", zoo / "a", "-o", out, "--report", page).exit_code == 0
    assert "merge-rearrangements" in page.read_text(encoding="utf-8")
    wrong.write_text(WRONG_RULE)
    failed = pirw("optimize", zoo / "a", "-o", out / "m.json", "--report", page, "--plugin", wrong)
    assert failed.exit_code == 1 and "no model was written" in page.read_text(encoding="utf-8")
    assert "is for one program" in pirw("optimize", zoo, "-o", out, "--report", page).stderr


def test_one_file_imports_nothing_of_the_batch(zoo, out):
    prelude = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    command = start_pirw("optimize", zoo / "a/inference.json", "-o", out, prelude=prelude)
    modules = set(command.communicate()[0].split())
    assert "passes.files" in modules
    assert not modules & {"passes.batch", "multiprocessing", "rich", "dask", "distributed"}


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_a_terminal_gets_a_bar_in_place_of_lines(zoo, out):
    (zoo / "[red].json").write_text('"base_code"')
    ours, theirs = os.openpty()
    env = {"TERM": "xterm", "COLUMNS": "200"}
    command = start_pirw("optimize", zoo, "-o", out, "-j", 1, stderr=theirs, env=env)
    os.close(theirs)
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as terminal:
        try:
            while chunk := terminal.read(4096):
                shown += chunk
        except OSError:  # how Linux says that the other side is closed
            pass
    assert "3 optimized, 1 failed" in command.communicate()[0]
    assert b"4/4" in shown and b"[4/4]" not in shown and b"[red].json: error" in shown
