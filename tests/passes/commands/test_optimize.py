"""`pirw optimize` on one program, from file to file."""

import json

import numpy as np
import pytest

import rewrite
from rewrite.cli import main
from tests.support.oracle import assert_close, run_in_paddle
from tests.support.samples import contents

PROGRAM = """
    %w = parameter(name="w") : f32[6,4]
    %unused = parameter(name="unused") : f32[100]
    %z = data(name="z") : f32[-1,4]
    %a = data(name="a") : f32[-1,4]
    %flipped = transpose(%w, perm=[1,0])
    %sum = add(%z, %a)
    %y = matmul(%sum, %flipped)
    fetch(%y, name="second")
    fetch(%sum, name="first")
"""
FEEDS = {name: np.arange(8, dtype=np.float32).reshape(2, 4) - i for i, name in enumerate("za")}


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "模型 一" / "inference.json"
    rewrite.save(rewrite.parse(PROGRAM), path)
    return path


def test_paddle_gets_the_same_from_a_smaller_file(pirw, source, tmp_path):
    result = pirw("optimize", source, "-o", tmp_path / "new" / "small.json")
    assert result.exit_code == 0
    assert "\nchecked: " in result.stdout
    before, after = rewrite.load(source), rewrite.load(tmp_path / "new" / "small.json")
    assert after.op_count < before.op_count
    assert len(after.parameters) == 1
    assert list(after.inputs) == ["z", "a"]
    assert [fetch.attrs["name"] for fetch in after.fetches] == ["second", "first"]
    assert_close(run_in_paddle(after, FEEDS), run_in_paddle(before, FEEDS))


def test_the_output_may_be_the_input(pirw, source, tmp_path):
    pirw("optimize", source, "-o", tmp_path / "other" / "inference.json")
    assert pirw("optimize", source, "-o", source).exit_code == 0
    assert contents(source.parent) == contents(tmp_path / "other")


def test_a_shape_or_inputs_replace_the_checks_own(pirw, source, tmp_path):
    np.savez(tmp_path / "x.npz", **FEEDS)
    for options, shown in (
        (("--shape", "z=7,4"), "z=[7,4]"),
        (("--inputs", tmp_path / "x.npz"), "z=[2,4]"),
    ):
        result = pirw("optimize", source, "-o", tmp_path / "out.json", "--json", *options)
        check = json.loads(result.stdout)["check"]
        assert check["status"] == "checked"
        assert shown in check["summary"]


def test_an_unknown_op_is_written_unchecked_unless_strict(pirw, tmp_path):
    text = '%x = data(name="x") : f32[2] %y = "custom_op.f"(%x) : f32[2] fetch(%y)'
    rewrite.save(rewrite.parse(text), tmp_path / "a.json")
    arguments = ("optimize", tmp_path / "a.json", "-o", tmp_path / "b.json")
    assert pirw(*arguments, "--strict").exit_code == 1
    assert not (tmp_path / "b.json").exists()
    result = pirw(*arguments)
    assert result.exit_code == 0
    assert "not checked" in result.stdout
    assert "custom_op.f" in result.stdout
    assert (tmp_path / "b.json").read_bytes() == (tmp_path / "a.json").read_bytes()


@pytest.mark.parametrize("check", ["--check", "--no-check"])
@pytest.mark.parametrize(
    ("suffix", "keep", "cause"),
    [
        (".json", 200, "cut short"),
        (".pdiparams", 200, "cut short"),
        (".pdiparams", None, "missing"),
    ],
)
def test_bad_input_leaves_no_output(pirw, source, tmp_path, suffix, keep, cause, check):
    damaged = source.with_suffix(suffix)
    damaged.write_bytes(damaged.read_bytes()[:keep]) if keep else damaged.unlink()
    before = contents(source.parent)
    result = pirw("optimize", source, "-o", tmp_path / "out" / "inference.json", check)
    assert result.exit_code == 2
    assert damaged.name in result.stderr
    assert cause in result.stderr
    assert contents(source.parent) == before
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--shape", "q=1,4"), "'q'"),
        (("--shape", "z=1,5"), "z"),
        (("--shape", "z=big"), "NAME=1,3,64,96"),
        (("--inputs", "absent.npz"), "absent.npz"),
        (("--passes", "dead-cod"), "did you mean 'dead-code'"),
    ],
)
def test_a_bad_option_exits_2(pirw, source, tmp_path, options, cause):
    result = pirw("optimize", source, "-o", tmp_path / "out.json", *options)
    assert result.exit_code == 2
    assert cause in result.stderr
    assert not (tmp_path / "out.json").exists()


@pytest.mark.parametrize("command", main.list_commands(None))
def test_each_command_has_help(pirw, command):
    result = pirw(command, "--help")
    assert result.exit_code == 0
    assert f"  {command} " in pirw("--help").stdout


@pytest.mark.parametrize("name", ["fuse-for-speed", "merge-siblings", "merge_sibling_matmuls"])
def test_what_the_released_onednn_target_could_skip_it_still_can(name):
    from passes import Settings

    pipeline = Settings(target="onednn", skip=[name]).pipeline()
    assert ("fuse-for-onednn" in [each.name for each in pipeline]) == (name != "fuse-for-speed")
