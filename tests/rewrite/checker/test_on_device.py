"""The check and the commands on the device, through the strict stand-in for CuPy."""

import sys

import numpy as np
import pytest
from click.testing import CliRunner

import rewrite
from passes.commands.optimize import optimize
from rewrite.checker import Checker
from rewrite.checker.jitter import Jitter
from rewrite.checker.rounding import RandomRounding
from rewrite.cli.diff import command as diff
from rewrite.cli.print import command as show
from rewrite.cli.run import command as run
from rewrite.errors import DeviceError
from tests.support import strict_cupy
from tests.support.oracle import assert_close

TEXT = """
    %x = data(name="x") : f32[-1,4]
    %y = sin(%x)
    %z = scale(%y, scale=2.0)
    %best = argmax(%z, axis=1)
    fetch(%z, %best)
"""
X = np.linspace(0.1, 0.9, 12, dtype="float32").reshape(3, 4)


@pytest.fixture
def copies():
    with strict_cupy.installed() as counts:
        yield counts


@pytest.mark.parametrize(("factor", "status"), [("2.0", "checked"), ("2.01", "differs")])
def test_the_verdict_is_that_of_the_host(factor, status, copies):
    program, other = rewrite.parse(TEXT), rewrite.parse(TEXT.replace("2.0", factor))
    result = Checker(program, device="cuda").check(other)
    assert result.status == status and copies["h2d"]
    assert result == Checker(program).check(other)


@pytest.mark.parametrize("make", [lambda: Jitter(0.5, 0), lambda: RandomRounding(0)])
def test_noise_reaches_the_operands_on_the_device(make, copies):
    program = rewrite.parse(TEXT)
    got, expected = (
        rewrite.evaluate(program, {"x": X}, probes=[make()], device=d) for d in ("cuda", "cpu")
    )
    assert_close(got, expected, 0)
    assert not all(map(np.array_equal, got, rewrite.evaluate(program, {"x": X})))


def test_running_out_of_memory_is_no_verdict(copies, monkeypatch):
    def full(*arguments, **keywords):
        raise strict_cupy.OutOfMemoryError("Out of memory allocating 512 bytes")

    program = rewrite.parse(TEXT)
    checker = Checker(program, device="cuda")
    monkeypatch.setattr(strict_cupy.cupy, "array", full)
    for attempt in (lambda: checker.check(program), lambda: Checker(program, device="cuda")):
        with pytest.raises(DeviceError, match=r"out of memory .* smaller inputs"):
            attempt()


@pytest.mark.parametrize(
    ("command", "arguments"),
    [(run, "m --inputs x.npz"), (diff, "m m"), (optimize, "m/inference.json -o out/m.json")],
)
def test_a_command_uses_the_device_or_fails(command, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rewrite.save(rewrite.parse(TEXT), "m/inference.json")
    np.savez("x.npz", x=X)
    arguments = [*arguments.split(), "--device", "cuda"]
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert isinstance(CliRunner().invoke(command, arguments).exception, DeviceError)
    assert "memcpy_h2d" in CliRunner().invoke(show, ["m", "--lowered", "--device", "cuda"]).output
    with strict_cupy.installed() as copies:
        assert CliRunner().invoke(command, arguments).exit_code == 0
    assert copies["h2d"]
