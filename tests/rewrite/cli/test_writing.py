"""No command loses a file: not its input, not another program's weights, not in a race."""

import errno
import os
import shutil
import stat
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import passes
import rewrite
from rewrite.errors import FormatError, UsageError
from rewrite.formats import files, write_file
from rewrite.formats.outputs import program_output
from tests.support.zoo import snapshot, start_pirw

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it needs links, pipes and modes")

PROGRAM = """
    %w = parameter(name="w", values=2) : f32[4]
    %unused = parameter(name="unused") : f32[9]
    %x = data(name="x") : f32[4]
    %y = multiply(%x, %w)
    fetch(%y)
"""
COMMANDS = {
    "optimize": ("optimize", "--no-check"),
    "edit": ("edit", "--rename", "x=image"),
    "grad": ("grad", "--wrt", "x"),
    "retarget": ("retarget", "--paddle", "3.3"),
}
EACH_COMMAND = pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
SOURCE, WEIGHTS = Path("m/inference.json"), Path("m/inference.pdiparams")
RUN = ("run", SOURCE, "--inputs", "x.npz")


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rewrite.save(rewrite.parse(PROGRAM), SOURCE)
    np.savez("x.npz", x=np.ones(4, "float32"))


@pytest.fixture
def refused(pirw, tmp_path):
    def check(cause, *arguments):
        before = snapshot(tmp_path)
        result = pirw(*arguments)
        assert result.exit_code != 0 and cause in result.stderr
        assert snapshot(tmp_path) == before

    return check


@EACH_COMMAND
@pytest.mark.parametrize("output", ["m", "m/../m", "alias", "m/inference.JSON"])
def test_the_input_is_not_replaced_unasked(refused, command, output):
    Path("alias").symlink_to("m")
    refused("--in-place", *command, SOURCE, "-o", output)
    refused("--in-place", *command, "m", "-o", SOURCE)


@EACH_COMMAND
@pytest.mark.parametrize("source", ["m", SOURCE])
def test_in_place_gives_the_same_files_and_keeps_their_modes(pirw, command, source):
    SOURCE.chmod(0o640)
    WEIGHTS.chmod(0o600)
    assert pirw(*command, SOURCE, "-o", "out").exit_code == 0
    assert pirw(*command, source, "--in-place").exit_code == 0
    Path("m/.pirw-record").unlink(missing_ok=True)
    assert snapshot(Path("m")) == snapshot(Path("out"))
    assert [stat.S_IMODE(path.stat().st_mode) for path in (SOURCE, WEIGHTS)] == [0o640, 0o600]


@EACH_COMMAND
@pytest.mark.parametrize("source", ["m", SOURCE])
def test_the_weights_of_a_legacy_program_are_kept(refused, command, source):
    Path("old").mkdir()
    for name in ("inference.pdmodel", "inference.pdiparams"):
        Path("old", name).write_text("legacy")
    refused("inference.pdmodel shares its weights", *command, source, "-o", "old")


@EACH_COMMAND
@pytest.mark.parametrize("output", ["m", "middle"])
def test_weights_behind_the_inputs_links_are_kept(refused, command, output):
    for folder, behind in (("middle", "m"), ("front", "middle")):
        Path(folder).mkdir()
        shutil.copy(SOURCE, folder)
        Path(folder, WEIGHTS.name).symlink_to(f"../{behind}/{WEIGHTS.name}")
    for source in ("front", "front/inference.json"):
        refused("--in-place", *command, source, "-o", output)


@pytest.mark.parametrize("other", ["inference.pdmodel", "inference.Json", "linked.json"])
def test_save_deletes_no_weights_of_another_program(other, refused):
    shutil.copytree("m", "new")
    shutil.copy(SOURCE, Path("m", other))
    Path("m/linked.pdiparams").symlink_to(WEIGHTS.name)
    before = snapshot(Path("m"))
    with pytest.raises(UsageError, match=f"{other} shares its weights"):
        rewrite.save(rewrite.parse('%x = data(name="x") : f32[4] fetch(%x)'), SOURCE)
    assert snapshot(Path("m")) == before
    refused("shares its weights", "optimize", "new", "-o", "m")


def test_a_batch_copies_no_stray_weights_over_those_of_a_program(pirw):
    rewrite.save(rewrite.parse(PROGRAM), "out/stray.json")
    Path("m/stray.pdiparams").write_text("of nothing")
    assert "weights of stray.json" in pirw("optimize", "m", "-o", "out").stderr
    assert Path("out/stray.pdiparams").read_bytes() == WEIGHTS.read_bytes()


def test_python_may_name_the_source_but_not_only_its_weights():
    with pytest.raises(UsageError, match="shares its weights"):
        passes.optimize_file(SOURCE, "m/inference.JSON")
    passes.optimize_file("m", SOURCE)
    assert list(rewrite.load(SOURCE).parameters) == ["w"]


@pytest.mark.parametrize("output", ["notes.txt", "new.pdiparams", "other/inference.json"])
def test_run_replaces_no_file_of_another_kind(refused, output):
    Path("notes.txt").write_text("mine")
    shutil.copytree("m", "other")
    refused("could be lost", *RUN, "-o", output)


def test_run_replaces_its_earlier_output_under_any_name(pirw):
    Path("result").touch()
    assert [pirw(*RUN, "-o", "result").exit_code for _ in range(2)] == [0, 0]
    assert np.load("result")["0"].tolist() == [2] * 4


@pytest.mark.parametrize(
    "arguments",
    [
        (*RUN, "-o", "pipe.npz"),
        ("draw", SOURCE, "-o", "pipe.dot"),
        ("optimize", SOURCE, "-o", "pipe.json"),
        ("optimize", SOURCE, "-o", "out", "--report", "pipe.html"),
    ],
)
def test_a_pipe_is_not_replaced(refused, arguments):
    os.mkfifo(arguments[-1])
    refused("not a regular file", *arguments)
    with pytest.raises(FormatError, match="not a regular file"):
        write_file(arguments[-1], b"")
    assert Path(arguments[-1]).is_fifo()


@EACH_COMMAND
def test_a_file_in_the_place_of_the_output_folder_is_named(refused, command):
    Path("notes").write_text("mine")
    refused("notes is a file, not a folder", command[0], SOURCE, *command[1:], "-o", "notes/a.json")


def test_a_picture_does_not_replace_its_program(refused):
    shutil.copy(SOURCE, "program.dot")
    refused("would be lost", "draw", "program.dot", "-o", "program.dot")


def test_a_second_edit_in_place_waits_and_builds_on_the_first():
    def rename(old, new):
        with program_output(SOURCE, None, in_place=True) as target:
            program = rewrite.load(SOURCE)
            passes.surgery.rename(program, {old: new})
            rewrite.save(program, target)

    with ThreadPoolExecutor(1) as pool, program_output(SOURCE, None, in_place=True):
        second = pool.submit(rename, "first", "second")
        with pytest.raises(TimeoutError):
            second.result(0.3)
        rename("x", "first")
    second.result()
    assert list(rewrite.load(SOURCE).inputs) == ["second"]
    assert sorted(snapshot(Path("m"))) == [SOURCE.name, WEIGHTS.name]


def test_saves_at_once_leave_one_whole_pair():
    programs = [rewrite.parse(f'parameter(name="{n}", values={n}) : f32[4]') for n in range(4)]
    start = threading.Barrier(len(programs))

    def save_often(program):
        start.wait()
        for _ in range(10):
            rewrite.save(program, SOURCE)

    with ThreadPoolExecutor(len(programs)) as pool:
        list(pool.map(save_often, programs))
    ((name, value),) = rewrite.load(SOURCE).parameters.items()
    assert value.op.weight.array().tolist() == [int(name)] * 4


def test_a_batch_in_place_keeps_an_edit_that_came_while_it_worked(pirw, monkeypatch):
    from passes.batch.run import Batch

    def edit_first(batch, *arguments, accept=Batch._accept):
        rewrite.save(rewrite.parse(PROGRAM.replace('"x"', '"edited"')), SOURCE)
        accept(batch, *arguments)

    monkeypatch.setattr(Batch, "_accept", edit_first)
    assert "was changed while" in pirw("optimize", "m", "--in-place").stderr
    assert list(rewrite.load(SOURCE).inputs) == ["edited"]


def test_a_load_never_pairs_the_old_program_with_new_weights(monkeypatch):
    def save_first(program, path, attach=files.attach_weights):
        rewrite.save(rewrite.parse(PROGRAM.replace("values=2", "values=3")), SOURCE)
        attach(program, path)

    monkeypatch.setattr(files, "attach_weights", save_first)
    with pytest.raises(FormatError, match="replaced while it was being read"):
        rewrite.load(SOURCE)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("source", ["m", SOURCE])
def test_no_file_is_renamed_while_it_is_open(pirw, monkeypatch, source):
    def as_on_windows(old, new, replace=os.replace):
        is_open = {os.path.realpath(each) for each in Path("/proc/self/fd").iterdir()}
        if is_open & {os.path.realpath(old), os.path.realpath(new)}:
            raise PermissionError(errno.EACCES, "the file is in use")
        replace(old, new)

    rewrite.save(rewrite.parse(PROGRAM.replace("[4]", "[400000]")), SOURCE)
    monkeypatch.setattr(os, "replace", as_on_windows)
    assert pirw("optimize", source, "--in-place", "--no-check").exit_code == 0
    assert (rewrite.load(SOURCE).parameters["w"].op.weight.array() == 2).all()


def test_an_earlier_output_is_no_input_but_a_folder_optimized_in_place_is(pirw):
    rewrite.save(rewrite.parse(PROGRAM), "m/part/inference.json")
    pirw("optimize", "m/part", "--in-place")
    pirw("optimize", "m/part", "-o", "m/part/fast")
    result = pirw("optimize", "m", "-o", "out", "--dry-run")
    assert "fast: left out: it is the output of an earlier run" in result.stderr
    assert "part/inference.json" in result.stdout and "fast" not in result.stdout


@EACH_COMMAND
@pytest.mark.parametrize(
    ("source", "output"), [(SOURCE, "m/new"), (SOURCE, "m/a/b/new.json"), ("m", "m/new.json")]
)
def test_the_earlier_output_of_one_program_is_no_input(pirw, command, source, output):
    assert pirw(*command, source, "-o", output).exit_code == 0
    result = pirw("optimize", "m", "-o", "out", "--no-check")
    assert "left out: it is the output of an earlier run" in result.stderr
    assert set(snapshot(Path("out"))) == {SOURCE.name, WEIGHTS.name, ".pirw-record"}


def test_a_folder_with_a_program_and_its_output_still_names_that_program(pirw):
    rewrite.save(rewrite.parse(PROGRAM), "zoo/net.json")
    for _ in range(2):
        assert pirw("optimize", "zoo", "-o", "zoo/fast.json", "--no-check").exit_code == 0


@pytest.mark.parametrize("since", ["edited", "left alone", "damaged note", "beside a file"])
def test_an_output_that_stands_for_itself_is_an_input(pirw, since):
    output = "m/new.json" if since == "beside a file" else "m/new/new.json"
    pirw(*COMMANDS["optimize"], SOURCE, "-o", output)
    if since == "edited":
        pirw(*COMMANDS["edit"], output, "--in-place")
    elif since == "left alone":
        SOURCE.rename("m/other.json")
    elif since == "damaged note":
        Path("m/new/.pirw-origin-new").write_text("[")
    assert "new.json" in pirw("optimize", "m", "-o", "out", "--dry-run").stdout


@pytest.mark.parametrize(
    "command", [("check",), ("print",), ("optimize", "-o", "out"), ("draw", "-o", "out")]
)
@pytest.mark.parametrize("source", ["m", SOURCE])
def test_a_folder_that_may_not_be_entered_is_named(pirw, monkeypatch, command, source):
    def denied(real):
        def call(path=".", **options):
            if str(path).startswith("m/") or (real.__name__ != "stat" and str(path) == "m"):
                raise PermissionError(errno.EACCES, "Permission denied", str(path))
            return real(path, **options)

        return call

    for name in ("stat", "scandir", "listdir"):  # a mode would not stop root
        monkeypatch.setattr(os, name, denied(getattr(os, name)))
    result = pirw(*command, source)
    assert result.exit_code == 2
    assert result.stderr.startswith("m") and "Permission denied" in result.stderr


def plugin(statement, when):
    in_a_pass = f'@rewrite.program_pass("stop")\ndef stop(program):\n    {statement}'
    Path("plugin.py").write_text(
        f"import sys, rewrite\n{statement if when == 'loading' else in_a_pass}\n"
    )
    return ("--plugin", "plugin.py")


@pytest.mark.parametrize("when", ["loading", "running"])
@pytest.mark.parametrize("source", ["m", SOURCE])
@pytest.mark.parametrize(
    ("statement", "status", "said"),
    [("sys.exit(0)", 1, "plugin.py:"), ("raise KeyboardInterrupt", 130, "interrupted")],
)
def test_a_command_that_is_cut_short_says_so(pirw, when, source, statement, status, said):
    result = pirw("optimize", source, "-o", "out", *plugin(statement, when))
    assert result.exit_code == status and said in result.stderr
    assert not Path("out").exists()


CTRL_C = """
import atexit, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def press(): signal.raise_signal(signal.SIGINT)
def at_import(module): sys.addaudithook(lambda _, of: of[:1] == (module,) and press())
"""


@pytest.mark.parametrize(
    "when", ["at_import('numpy')", "at_import('rewrite.cli.group')", "atexit.register(press)"]
)
def test_ctrl_c_before_or_after_the_work_is_quiet(when):
    command = start_pirw("print", SOURCE, prelude=CTRL_C + when)
    assert (command.communicate()[1], command.returncode) == ("", 130)


def test_ctrl_c_during_the_work_cleans_up():
    options = plugin("__import__('signal').raise_signal(2)", "running")
    command = start_pirw("optimize", SOURCE, "--in-place", *options, prelude=CTRL_C)
    assert (command.communicate()[1], command.returncode) == ("pirw: interrupted\n", 130)
    assert sorted(snapshot(Path("m"))) == [SOURCE.name, WEIGHTS.name]


@pytest.mark.parametrize("is_installed", [False, True])
def test_a_file_that_a_plugin_leaves_open_is_flushed(is_installed):
    Path("logger.py").write_text(
        "import rewrite\nlog = open('log', 'w')\n"
        "note = rewrite.program_pass('note')(lambda program: log.write('ran'))\n"
    )
    if is_installed:
        (record := Path("logger-1.dist-info")).mkdir()
        (record / "METADATA").write_text("Name: logger\nVersion: 1\n")
        (record / "entry_points.txt").write_text("[pirw.passes]\nlogger = logger\n")
    options = () if is_installed else ("--plugin", "logger.py")
    command = start_pirw("optimize", SOURCE, "-o", "out", "--passes", "note", *options)
    assert (command.communicate()[1], Path("log").read_text()) == ("", "ran")


def test_the_work_goes_on_after_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    arguments = ("optimize", SOURCE, "-o", "out", "--no-check", "--print-after", "dead-code")
    command = start_pirw(*arguments, stdout=writer)
    os.close(writer)
    assert (command.communicate()[1], command.returncode) == ("", 0)
    assert list(rewrite.load("out").parameters) == ["w"]


@pytest.mark.parametrize("arguments", [("print", SOURCE), ("--help",)])
def test_a_full_disk_on_standard_output_is_one_line(arguments):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    with Path("log").open("w") as log:
        no_caches = {"PYTHONDONTWRITEBYTECODE": "1"}
        command = start_pirw(*arguments, prelude=limit, env=no_caches, stdout=log)
    (line,) = command.communicate()[1].splitlines()
    assert "File too large" in line and command.returncode == 2
