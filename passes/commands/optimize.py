"""`pirw optimize`."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from passes.files import optimize_file
from passes.pipelines import DEFAULT_TARGET, TARGETS
from passes.settings import Settings
from rewrite import Pass
from rewrite.cli import PATH, json_option, parse_shapes, plugins, say, say_aside, say_json
from rewrite.errors import UsageError, suggestion
from rewrite.formats import find_program
from rewrite.patterns import Observer
from rewrite.pipeline import Explainer, PrintAfter, VerifyEach


@click.command()
@click.argument("source", metavar="IN", type=PATH)
@click.option("-o", "--output", metavar="OUT", type=PATH, required=True, help="Where to write.")
@click.option("--passes", metavar="A,B", help="Run these passes or rules; `default` is the usual.")
@click.option(
    "--target",
    type=click.Choice(list(TARGETS)),
    help=f"What the result is meant for.  [default: {DEFAULT_TARGET}]",
)
@click.option("--skip", metavar="PASS", multiple=True, help="Leave out a pass or rule. Repeatable.")
@click.option(
    "--option", "options", metavar="PASS.NAME=VALUE", multiple=True, help="Set an option of a pass."
)
@click.option(
    "--pipeline", metavar="FILE.toml", type=PATH, help="Read all of the above from a file."
)
@plugins(passed=True)
@click.option("--check/--no-check", default=True, help="Compare the results before and after.")
@click.option("--strict", is_flag=True, help="Fail on a view hazard, or if the check cannot run.")
@click.option(
    "--tolerance",
    type=click.FloatRange(min=0),
    default=1e-4,
    show_default=True,
    help="How far floats may differ, relative to the output's scale.",
)
@click.option(
    "--shape",
    "shapes",
    metavar="NAME=1,3,64,96",
    multiple=True,
    help="Check with this input shape.",
)
@click.option("--inputs", metavar="X.npz", type=PATH, help="Check with these inputs.")
@click.option("--explain", metavar="RULE", multiple=True, help="Show where a rule nearly matched.")
@click.option(
    "--print-after", metavar="PASS", multiple=True, help="Print the program after a pass."
)
@click.option("--verify-each", is_flag=True, help="Verify the structure after every pass.")
@click.option("--timing", is_flag=True, help="List every pass and rule with its time.")
@json_option
def optimize(
    source: Path,
    output: Path,
    pipeline: Path | None,
    explain: tuple[str, ...],
    print_after: tuple[str, ...],
    verify_each: bool,
    timing: bool,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Rewrite a program, check that its results are the same, and save it.

    OUT is a .json file, and may be IN itself; the weights go beside it. The check runs the program
    before and after on seeded inputs. If the results differ, nothing is written and the wrong
    rewrite is named. If the original cannot be run, the report says "not checked" and why.

    \b
    Examples:
      pirw optimize model/inference.json -o fast/inference.json
      pirw optimize model/inference.json -o out.json --plugin my_rules.py
    """
    settings = _settings(pipeline, **chosen)
    passes = settings.pipeline()
    tell = say_aside if as_json else say
    explainers = _explainers(explain, passes)
    observers: list[Observer] = [*explainers, *_watchers(passes, print_after, verify_each, tell)]
    if output.suffix.lower() != ".json":
        output = output / find_program(source).name
    try:
        report = optimize_file(source, output, settings, observers)
    finally:
        for explainer in explainers:
            tell(str(explainer))
    for _, warning in report.warnings:
        say_aside(f"{source}: warning: {warning}")
    if as_json:
        say_json({"input": str(source), "output": str(output), **report.to_json()})
    else:
        say(f"{report.format(timing=timing)}\nwrote {output}")


def _settings(pipeline: Path | None, **chosen: Any) -> Settings:
    if chosen["passes"] is not None:
        chosen["passes"] = _names([chosen["passes"]])
    chosen["skip"] = _names(chosen["skip"])
    chosen["options"] = _parse_options(chosen["options"])
    chosen["shapes"] = parse_shapes(chosen["shapes"]) or None
    return (Settings() if pipeline is None else Settings.from_toml(pipeline)).merged(**chosen)


def _names(lists: Sequence[str]) -> list[str]:
    return [name.strip() for text in lists for name in text.split(",") if name.strip()]


def _parse_options(texts: Sequence[str]) -> dict[str, dict[str, Any]]:
    options: dict[str, dict[str, Any]] = {}
    for text in texts:
        key, equals, written = text.partition("=")
        name, dot, option = key.rpartition(".")
        if not (equals and dot):
            raise UsageError(f"--option takes PASS.NAME=VALUE, not {text!r}")
        try:
            value = tomllib.loads(f"value = {written}")["value"]
        except tomllib.TOMLDecodeError:
            value = written  # a string needs no quotes
        options.setdefault(name, {})[option] = value
    return options


def _explainers(names: Sequence[str], passes: Sequence[Pass]) -> list[Explainer]:
    present = [inner for each in passes for inner in each.walk()]
    rules = {each.name: each.rules for each in present if each.rules}
    rules |= {rule.name: (rule,) for each in present for rule in each.rules}
    for name in names:
        if name not in rules:
            raise UsageError(f"the pipeline has no rule {name!r}{suggestion(name, rules)}")
    return [Explainer(rule) for name in names for rule in rules[name]]


def _watchers(
    passes: Sequence[Pass], print_after: Sequence[str], verify_each: bool, show: Any
) -> list[Observer]:
    known = [inner.name for each in passes for inner in each.walk()]
    for name in (names := _names(print_after)):
        if name not in known:
            raise UsageError(f"the pipeline has no pass {name!r}{suggestion(name, known)}")
    return [*([VerifyEach()] if verify_each else []), *([PrintAfter(names, show)] if names else [])]
