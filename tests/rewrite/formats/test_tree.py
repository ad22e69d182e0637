import os

import pytest

from rewrite.errors import FormatError
from rewrite.formats import scan_tree


def make(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def test_programs_are_told_from_other_files_even_when_damaged(tmp_path):
    programs = {
        "a/inference.json": "",
        "a/paired.json": "{",
        "b/c/marked.json": '{"base_code"',
        "b/c/wide.JSON": '{"base_code"'.encode("utf-16"),
    }
    others = {"a/._inference.json": "", "a/config.json": "{}", "b/alone.pdiparams": "", "z.txt": ""}
    legacy = {"old/m.pdmodel": "", "old/m.pdiparams": "", "a/inference.pdmodel": ""}
    tree = scan_tree(make(tmp_path, programs | others | legacy | {"a/paired.pdiparams": ""}))
    assert (tree.programs, tree.others) == ([*programs, "old/m.pdmodel"], list(others))
    assert list(tree.legacy) == ["a/inference.pdmodel"]


def test_an_interrupted_save_counts_as_a_program_and_working_files_as_nothing(tmp_path):
    names = ["m.json.pirw-old", "m.pdiparams.pirw-old", "m.json.pirw-new", "m.pdiparams"]
    names += [".pirw-record", ".git/x/inference.json", "m-reproducer/reproducer.json"]
    tree = scan_tree(make(tmp_path, dict.fromkeys([*names, "my-reproducer/notes"], "base_code")))
    assert (tree.programs, tree.others) == (["m.json"], ["my-reproducer/notes"])


def test_links_are_followed_but_not_round_a_loop_or_into_the_excluded_folder(tmp_path):
    make(tmp_path, dict.fromkeys(["zoo/out/m/inference.json", "far/inference.json"], ""))
    zoo = tmp_path / "zoo"
    links = {"zoo/near": "../far", "far/back": "../zoo", "zoo/up": "..", "zoo/self": "self"}
    links |= {"zoo/done": "out/m", "zoo/inference.json": "gone", "zoo/gone.txt": "gone"}
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    os.mkfifo(zoo / "pipe.json")
    tree = scan_tree(zoo, exclude=zoo / "out")
    assert (tree.programs, tree.others) == (["inference.json", "near/inference.json"], [])
    assert list(tree.skipped) == ["gone.txt", "near/back", "pipe.json", "self", "up"]


def test_a_folder_that_cannot_be_listed_is_named(tmp_path, monkeypatch):
    make(tmp_path, {"a/inference.json": "", "shut/inference.json": ""})
    scandir = os.scandir

    def refuse(path):
        if path.name == "shut":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse)
        tree = scan_tree(tmp_path)
    assert tree.unreadable == {"shut": "cannot list it: Permission denied"}


def test_a_tree_without_a_program_is_an_error(tmp_path):
    with pytest.raises(FormatError, match="no program"):
        scan_tree(make(tmp_path, {"x.txt": ""}))
