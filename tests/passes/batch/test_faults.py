"""Real processes that die, hang and are interrupted, and writes that fail."""

import errno
import itertools
import os
import shutil
import signal
import sys
import warnings

import pytest

import rewrite
from passes import Settings
from passes.batch import optimize_tree
from passes.batch.pools import ThisProcess
from rewrite.errors import FormatError, UsageError
from tests.support.zoo import assert_optimized, make_zoo, snapshot, start_pirw, statuses

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals")


@pytest.fixture
def undisturbed(tmp_path, monkeypatch):
    """What a run leaves when nothing goes wrong."""

    def run(source, settings=None):
        with monkeypatch.context() as patch:
            patch.setattr("passes.batch.run.LocalPool", lambda recipe, *_: ThisProcess(recipe, ()))
            assert not optimize_tree(source, tmp_path / "undisturbed", settings).failed
        return snapshot(tmp_path / "undisturbed")

    return run


def test_workers_are_kept_take_the_largest_first_and_have_one_thread(zoo, out, traps, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "8")
    make_zoo(zoo, "cab")
    optimize_tree(zoo, out, Settings(plugins=[traps.plugin]), jobs=1)
    names, processes, threads = zip(*traps.visits(), strict=True)
    assert names == ("c", "a", "b") and set(threads) == {"1"}
    assert len(set(processes)) == 1 and processes[0] != str(os.getpid())


def test_the_bytes_depend_on_neither_jobs_nor_hash_seed(zoo, out, tmp_path):
    for jobs, output in ((1, out), (3, tmp_path / "other")):
        seed = {"PYTHONHASHSEED": str(jobs)}
        command = start_pirw("optimize", zoo, "-o", output, "-j", jobs, "--json", env=seed)
        assert statuses(command.communicate()[0]) == dict.fromkeys("abc", "optimized")
    assert snapshot(out) == snapshot(tmp_path / "other")


def test_an_exception_a_death_or_a_timeout_costs_one_program(zoo, out, traps, undisturbed):
    make_zoo(zoo, "abcdef")
    settings = Settings(plugins=[traps.plugin])
    traps.set(a="hang", b="die", c="raise", d="exit")
    report = optimize_tree(zoo, out, settings, jobs=2, timeout=5)
    causes = ["timed out after 5 s", "killed by signal 9", "trapped", "SystemExit(3)"]
    for failure, cause in zip(report.failed, causes, strict=True):
        assert cause in failure.cause
    assert_optimized(out / "f/inference.json", "f", 7)
    traps.clear(*"abcd")
    again = optimize_tree(zoo, out, settings, jobs=1)
    assert again.counts["optimized"] == 4 and again.counts["up to date"] == 2
    assert snapshot(out) == undisturbed(zoo, settings)


@pytest.mark.parametrize("how", ["Ctrl-C", "kill -9"])
def test_a_run_that_is_stopped_takes_its_workers_along(how, zoo, out, traps, undisturbed):
    settings = Settings(plugins=[traps.plugin])
    traps.set(b="hang")
    arguments = ("optimize", zoo, "-o", out, "-j", 1, "--plugin", traps.plugin)
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = start_pirw(*arguments, prelude=listen, start_new_session=True)
    try:
        traps.hanging(command)
        while "[1/3]" not in (line := command.stderr.readline()):
            assert line
        with pytest.raises(UsageError, match="another run is writing"):
            optimize_tree(zoo, out)
        os.killpg(command.pid, signal.SIGINT) if how == "Ctrl-C" else command.kill()
        _, errors = command.communicate(timeout=60)  # the worker holds this pipe while it lives
    finally:
        traps.clear("b")
        command.kill()
    assert "Traceback" not in errors
    assert command.returncode == (130 if how == "Ctrl-C" else -9)
    again = optimize_tree(zoo, out, settings, jobs=1)
    assert statuses(again) == {"a": "up to date", "b": "optimized", "c": "optimized"}
    assert snapshot(out) == undisturbed(zoo, settings)


def strike(patch, step, fault):
    """Call `fault` in place of the file operation of this number. The list says whether it came."""
    steps, struck = itertools.count(), []

    def counted(function):
        def call(*arguments, **options):
            if next(steps) == step:
                struck.append(step)
                fault()
            return function(*arguments, **options)

        return call

    for name in ("replace", "rename", "fsync", "unlink"):
        patch.setattr(os, name, counted(getattr(os, name)))
    return struck


def killed_at(step, run):
    """Run in a copy of this process, which gets SIGKILL at that step."""
    with warnings.catch_warnings(action="ignore"):  # of threads that other tests have left
        child = os.fork()
    if child == 0:
        try:
            strike(pytest.MonkeyPatch(), step, lambda: os.kill(os.getpid(), signal.SIGKILL))
            run()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


def disk_full_at(step, run):
    def fault():
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.MonkeyPatch.context() as patch:
        struck = strike(patch, step, fault)
        run()
    return bool(struck)


@pytest.mark.usefixtures("no_workers")
@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("disturb", [killed_at, disk_full_at])
def test_a_fault_at_any_step_leaves_no_mixture_and_a_rerun_heals(disturb, in_place, tmp_path):
    """The old and the new weights have the same types, so `load` would not notice a mixture."""
    start, work = tmp_path / "start", tmp_path / "work"
    make_zoo(start / "zoo", "a")
    if not in_place:
        optimize_tree(make_zoo(tmp_path / "old", "ba") / "a", start / "out/a")
        (start / "out/a/.pirw-record").unlink()
    folder = work / ("zoo" if in_place else "out")
    settings = Settings(check=False)

    def run():
        return optimize_tree(work / "zoo", folder, settings, in_place=in_place)

    def pair():
        return [(folder / f"a/inference.{kind}").read_bytes() for kind in ("json", "pdiparams")]

    shutil.copytree(start, work)
    old = pair()
    run()
    new, whole = pair(), snapshot(work)
    for step in itertools.count():
        shutil.rmtree(work)
        shutil.copytree(start, work)
        if not disturb(step, run):
            break
        if (folder / "a/inference.json").exists():
            assert pair() in (old, new)
        else:
            with pytest.raises(FormatError, match="interrupted"):
                rewrite.load(folder / "a")
        assert not run().failed
        assert snapshot(work) == whole
    assert step > 10


def test_a_write_that_the_system_refuses_fails_that_program(zoo, out, undisturbed):
    b = rewrite.Builder()
    rewrite.save(b.finish(b.fc(b.input("x", [1, 100]), 100)), zoo / "b/inference.json")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))"
    no_caches = {"PYTHONDONTWRITEBYTECODE": "1"}  # the limit would cut those short too
    command = start_pirw("optimize", zoo, "-o", out, "-j", 1, prelude=limit, env=no_caches)
    _, errors = command.communicate()
    assert f"{out / 'b/inference.json'}: cannot write it: File too large" in errors
    assert command.returncode == 1 and list(snapshot(out / "b")) == ["inference.yml"]
    assert optimize_tree(zoo, out).counts["optimized"] == 1
    assert snapshot(out) == undisturbed(zoo)
