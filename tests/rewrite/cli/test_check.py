import json

import pytest

import rewrite

START = '%x = data(name="x") : f32[3,4] %view = transpose(%x, perm=[1,0]) '
HAZARD = START + "exp_(%x) fetch(%view)"
HARMLESS = START + "%y = exp_(%view) fetch(%y)"
ILL_TYPED = START + "%y = add(%x, %view) : f32[3,4] fetch(%y)"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="model"):
        (tmp_path / name).mkdir(parents=True)
        rewrite.save(rewrite.parse(text), tmp_path / name / "inference.json")
        return tmp_path / name

    return save


def test_a_hazard_fails_and_shows_its_three_ops(pirw, saved):
    result = pirw("check", saved(HAZARD))
    assert result.exit_code == 1
    lines = result.stdout.splitlines()
    assert lines[0].endswith("json: error: exp_ writes %0 while a view of it is still to be read")
    assert [line.split()[-1] for line in lines[1:4]] == ["view", "write", "read"]
    assert "%1 = transpose(%0, perm=[1,0])" in lines[1]


def test_json_has_the_same(pirw, saved):
    result = pirw("check", saved(HAZARD), "--json")
    report = json.loads(result.stdout)
    (finding,) = report["findings"]
    assert (result.exit_code, report["ok"], finding["certain"]) == (1, False, True)
    assert [finding[role]["op"] for role in ("view", "write", "read")] == [1, 2, 3]


def test_only_paddles_verdict_rejects_a_harmless_write(pirw, saved):
    folder = saved(HARMLESS)
    assert pirw("check", folder).exit_code == 0
    result = pirw("check", folder, "--like-paddle")
    assert result.exit_code == 1
    assert "Paddle's own check rejects this" in result.stdout


def test_the_environment_turns_hazards_off_but_not_silently(pirw, saved, monkeypatch):
    monkeypatch.setenv("stride_in_no_check_dy2st_diff", "1")
    result = pirw("check", saved(HAZARD))
    assert result.exit_code == 0
    assert "not checked" in result.stderr


def test_a_type_error_fails(pirw, saved):
    result = pirw("check", saved(ILL_TYPED))
    assert result.exit_code == 1
    assert "do not broadcast" in result.stdout


def test_a_type_warning_does_not(pirw, saved):
    stale = "%l = combine(%x, %x) : vec<f32[9,4], f32[9,4]> %y = concat(%l) : f32[6,4] fetch(%y)"
    result = pirw("check", saved(START + stale))
    assert result.exit_code == 0
    assert ": warning: " in result.stdout


def test_a_tree_goes_on_past_a_damaged_program(pirw, saved, tmp_path):
    (saved(HARMLESS, "a") / "inference.json").write_text("{")
    saved(HAZARD, "b/deep")
    saved(HARMLESS, "c")
    saved(HAZARD, ".git/d")
    (tmp_path / "c/inference.pdmodel").touch()
    result = pirw("check", tmp_path, "--json")
    assert "inference.pdmodel: not handled" in result.stderr
    kinds = [[f["kind"] for f in p["findings"]] for p in json.loads(result.stdout)["programs"]]
    assert (result.exit_code, kinds) == (1, [["structure"], ["hazard"], []])
    assert pirw("check", tmp_path).stdout.endswith("3 programs checked, 2 failed\n")
    assert pirw("check", tmp_path / "a").exit_code == 2


@pytest.mark.parametrize("name", ["absent.json", "."])
def test_no_program_is_unusable_input(pirw, tmp_path, name):
    assert pirw("check", tmp_path / name).exit_code == 2
