"""A pass answers to its aliases wherever its name is taken."""

import json

import pytest
from click.testing import CliRunner

import passes
from passes.optimizer import adjust
from rewrite import parse, program_pass, save
from rewrite.cli import main
from rewrite.pipeline import PrintAfter, Registry

NAMES = [("dce", "dead-code"), ("cse", "common-subexpressions"), ("licm", "hoist-invariants")]
PROGRAM = '%x = data(name="x", shape=[2], dtype="float32")\n%y = sin(%x)\nfetch(%y)'


@pytest.fixture
def optimize(tmp_path):
    save(parse(PROGRAM), source := tmp_path / "in.json")
    arguments = ["optimize", str(source), "-o", str(tmp_path / "out.json"), "--no-check", "--json"]
    return lambda *more: CliRunner().invoke(main, [*arguments, *map(str, more)])


def ran(result):
    return [each["name"] for each in json.loads(result.stdout)["passes"]]


@pytest.mark.parametrize(("name", "alias"), NAMES)
def test_the_command_takes_either_name(optimize, name, alias):
    assert ran(optimize("--passes", f"{alias},{name}")) == [alias, name]
    assert ran(optimize("--passes", f"{alias},infer-types", "--skip", name)) == ["infer-types"]
    assert f"# after {name}" in optimize("--print-after", alias).stderr
    assert f"# after {alias}" in optimize("--passes", alias, "--print-after", name).stderr
    assert name not in ran(optimize("--skip", alias))


@pytest.mark.parametrize(("name", "alias"), NAMES)
def test_python_takes_either_name(name, alias):
    assert Registry().passes[alias].aliases == (name,)
    shown = []
    passes.optimize(parse(PROGRAM), check=False, observers=[PrintAfter([alias], shown.append)])
    assert shown[0].startswith(f"# after {name}")


def test_both_names_are_listed():
    listed = json.loads(CliRunner().invoke(main, ["passes", "--json"]).stdout)
    aliases = {each["name"]: each["aliases"] for each in listed}
    assert all((aliases[name], aliases[alias]) == ([alias], [name]) for name, alias in NAMES)


def test_an_option_is_set_through_an_alias():
    @program_pass("new", aliases=("old",))
    def limited(program, *, limit=1):
        pass

    assert adjust([limited], [], {"old": {"limit": 2}})[0].options == {"limit": 2}


def test_a_bad_value_names_the_pipeline_file_only_if_it_is_there(optimize, tmp_path):
    (file := tmp_path / "p.toml").write_text('passes = ["dcee"]')
    assert optimize("--pipeline", file).stderr.startswith(f"{file}: error: no pass or rule")
    file.write_text('passes = ["dead-code"]')
    assert optimize("--pipeline", file, "--skip", "x").stderr.startswith("pirw: error:")
