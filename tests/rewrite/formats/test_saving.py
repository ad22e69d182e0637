"""A save leaves the old pair, the new pair, or a state that `load` refuses, and loses nothing."""

import errno
import itertools
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import rewrite
from rewrite.errors import FormatError
from rewrite.formats import parse, write_file
from tests.support.samples import contents, save_sample

# Old and new weights have one type, so that `load` could not tell a mixture by its shapes.
OLD = '%w = parameter(name="old") : f32[4] fetch(%w)'
NEW = '%w = parameter(name="new") : f32[4] fetch(%w)'
BARE = '%x = data(name="x") : f32[4] fetch(%x)'
CHANGES = pytest.mark.parametrize(
    ("old", "new"),
    [(OLD, NEW), (OLD, BARE), (BARE, NEW), (None, NEW)],
    ids=["weights change", "weights go", "weights come", "first save"],
)
STEPS = ("replace", "unlink", "fsync")

KILL_AT_EACH_STEP = f"""
import os, signal, sys
import rewrite.formats

program, calls = rewrite.formats.parse(sys.argv[1]), []
def deadly(real):
    def call(*args):
        calls.append(real)
        if len(calls) > step:
            os.kill(os.getpid(), signal.SIGKILL)
        return real(*args)
    return call

for step, path in enumerate(sys.argv[2:]):
    if os.fork() == 0:
        for name in {STEPS}:
            setattr(os, name, deadly(getattr(os, name)))
        rewrite.save(program, path)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def saved(text, folder):
    folder.mkdir(exist_ok=True)
    if text is not None:
        rewrite.save(parse(text), folder / "m.json")
    return contents(folder)


def pair_in(folder):
    return {name: data for name, data in contents(folder).items() if ".pirw-" not in name}


def save_with_hook(text, folder, monkeypatch, hook):
    """Call `hook` before and after each step that changes the file system."""

    def hooked(real):
        return lambda *args: (hook(), real(*args), hook())

    with monkeypatch.context() as patch:
        for name in STEPS:
            patch.setattr(os, name, hooked(getattr(os, name)))
        rewrite.save(parse(text), folder / "m.json")


def assert_whole_or_recoverable(folder, old, new):
    if (folder / "m.json").exists():
        assert pair_in(folder) in (old, new)
        return
    with pytest.raises(FormatError, match="interrupted" if old else "no such file"):
        rewrite.load(folder / "m.json")
    for name, data in old.items():  # as the message advises
        backup = folder / f"{name}.pirw-old"
        assert (backup if backup.exists() else folder / name).read_bytes() == data


@CHANGES
@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_an_exception_at_any_step_leaves_a_whole_pair(old, new, error, tmp_path, monkeypatch):
    after = saved(new, tmp_path / "new")
    for step in itertools.count():
        before, calls = saved(old, folder := tmp_path / str(step)), itertools.count()

        def fail(step=step, calls=calls):
            if next(calls) == step:
                raise error

        try:
            save_with_hook(new, folder, monkeypatch, fail)
        except (KeyboardInterrupt, FormatError):
            assert pair_in(folder) in (before, after)
        else:
            break
    assert step > 8
    assert contents(folder) == after


@CHANGES
@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks a process for each step")
def test_a_kill_at_any_step_loses_nothing_nor_does_a_second(old, new, tmp_path, monkeypatch):
    before, after = saved(old, tmp_path / "old"), saved(new, tmp_path / "new")
    folders = [shutil.copytree(tmp_path / "old", tmp_path / str(step)) for step in range(18)]
    command = [sys.executable, "-c", KILL_AT_EACH_STEP, new, *(f / "m.json" for f in folders)]
    statuses = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.split()
    assert (statuses[0], statuses[-1]) == (b"-9", b"0")
    for folder in folders:
        assert_whole_or_recoverable(folder, before, after)
        kept = pair_in(folder) if (folder / "m.json").exists() else before
        save_with_hook(
            new,
            folder,
            monkeypatch,
            lambda f=folder, k=kept: assert_whole_or_recoverable(f, k, after),
        )
        assert contents(folder) == after


def test_a_failing_write_names_the_file_and_leaves_no_trace(tmp_path):
    def fill_the_disk(file):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "a.txt").write_bytes(b"old")
    with pytest.raises(FormatError, match=r"a\.txt: cannot write it: No space left"):
        write_file(tmp_path / "a.txt", fill_the_disk)
    assert contents(tmp_path) == {"a.txt": b"old"}


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        (NEW, "m.pdiparams", "must end in .json"),
        (NEW, "m.json/inner.json", "cannot write it"),
        ('parameter(name="w", values=omitted) : f32[2]', "m.json", "no weights to save"),
        ("full(value=complex(inf, 0)) : c64[1]", "m.json", "cannot hold inf"),
    ],
)
def test_a_save_that_cannot_be_done_changes_nothing(text, name, cause, tmp_path):
    before = saved(OLD, tmp_path)
    with pytest.raises(FormatError, match=cause):
        rewrite.save(parse(text), tmp_path / name)
    assert contents(tmp_path) == before


def test_stale_weights_are_removed(tmp_path):
    saved(OLD, tmp_path)
    assert list(saved(BARE, tmp_path)) == ["m.json"]


def test_saving_over_the_input_keeps_its_weights_readable(tmp_path):
    b, large = rewrite.Builder(), np.arange(400_000, dtype="float32")  # too large to be preloaded
    b.parameter(np.ones(7, "float32"), name="a")
    b.output(b.parameter(large, name="b"))
    rewrite.save(b.program, path := tmp_path / "m.json")
    program = rewrite.load(path)
    program.erase(program.parameters["a"].op)
    for _ in range(2):
        rewrite.save(program, path)
    for each in (program, rewrite.load(path)):
        np.testing.assert_array_equal(each.parameters["b"].op.weight.array(), large)


def test_weights_that_change_under_a_loaded_program_are_an_error(tmp_path):
    saved('parameter(name="w") : f32[400000]', tmp_path)
    program = rewrite.load(tmp_path)
    (tmp_path / "m.pdiparams").write_bytes(b"")
    with pytest.raises(FormatError, match="changed after it was opened"):
        program.parameters["w"].op.weight.array()


def test_an_interrupted_save_is_explained_for_a_folder_too(tmp_path):
    source, _ = save_sample(tmp_path)
    source.rename(tmp_path / "other.json.pirw-old")
    with pytest.raises(FormatError, match="a save was interrupted"):
        rewrite.load(tmp_path)
