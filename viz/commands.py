"""`pirw draw`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from rewrite.cli import PATH, about, parse_shapes, plugins, say, say_error
from rewrite.errors import FormatError, PirwError, UsageError
from rewrite.formats import find_program, load, scan_tree
from rewrite.formats.outputs import check_output
from viz.files import FORMATS, draw_file, format_of, write_panels
from viz.render import TIME_LIMIT
from viz.trees import draw_tree
from viz.views import View


@click.command()
@click.argument("source", metavar="IN", type=PATH, required=False)
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    type=PATH,
    required=True,
    help="A .svg, .png, .pdf, .dot or .html file; for a folder tree, a folder.",
)
@click.option(
    "--format", type=click.Choice(FORMATS), help="Of the pictures in a folder.  [default: svg]"
)
@click.option(
    "--depth",
    type=click.IntRange(min=0),
    metavar="N",
    help="Open N levels of layers and regions.  [default: as many as can be read]",
)
@click.option("--inside", metavar="LAYER|OP", help="Draw one layer, or the if or while at op OP.")
@click.option("--around", metavar="VALUE", help="Draw only what is near a value, such as %12.")
@click.option(
    "--radius",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"How many edges from VALUE to go.  [default: {View.radius}]",
)
@click.option("--hazards", is_flag=True, help="Mark each hazard's view, write and read.")
@click.option("--diff", metavar="OTHER", type=PATH, help="Mark what OTHER removes, adds, changes.")
@click.option(
    "--shape",
    "shapes",
    metavar="NAME=1,3,64,96",
    multiple=True,
    help="Count the costs in an .html page at this input shape.",
)
@click.option("--rule", metavar="NAME", help="Draw a rule's pattern; with IN, its nearest miss.")
@plugins(passed=True)
@click.option(
    "--time-limit",
    type=click.FloatRange(min=0, max=86400, min_open=True),
    metavar="SECONDS",
    default=TIME_LIMIT,
    show_default=True,
    help="Stop a layout that takes longer.",
)
def draw(
    source: Path | None,
    output: Path,
    format: str | None,
    diff: Path | None,
    rule: str | None,
    plugins: tuple[Path, ...],
    time_limit: float,
    **chosen: Any,
) -> None:
    """Draw a program, its view hazards, what a rewrite changed, or why a rule misses.

    With a folder as the output, every program under IN is drawn into a mirrored tree.

    \b
    Examples:
      pirw draw model/inference.json -o model.html
      pirw draw model/inference.json --around %120 --radius 2 -o part.svg
      pirw draw model/inference.json --diff fast/inference.json -o diff.svg
      pirw draw model/inference.json --rule my_rule --plugin my_rules.py -o miss.svg
      pirw draw zoo/ -o pictures/ --format html
    """
    if chosen["radius"] is not None and chosen["around"] is None:
        raise UsageError("--radius needs --around")
    chosen["shapes"] = parse_shapes(chosen["shapes"])
    view = View(**{name: value for name, value in chosen.items() if value is not None})
    if source and source.is_dir() and rule is None and _names_a_folder(output):
        _report(draw_tree(source, output, format or "svg", view, diff, time_limit))
        return
    if format is not None:
        raise UsageError("--format is for a folder tree; the name of a file gives its format")
    if rule is not None:
        if diff is not None or view != View():
            raise UsageError("--rule chooses what is drawn, so it takes no other such option")
        _draw_rule(rule, plugins, source, output, time_limit)
    elif source is None:
        raise UsageError("name a program to draw, or a rule with --rule")
    else:
        _refuse_tree(source)
        draw_file(source, output, view, other=diff, time_limit=time_limit)
    say(f"wrote {output}")


def _names_a_folder(path: Path) -> bool:
    return path.is_dir() or not path.suffix[1:].isalpha()  # "v1.2" is a folder, "a.jpg" is not


def _refuse_tree(source: Path) -> None:
    try:
        find_program(source)
    except FormatError:
        if not source.is_dir():
            raise
        example = scan_tree(source).programs[0]
        advice = f"give a folder as the output, or name one program, such as {example}"
        raise UsageError(f"it is a folder tree; {advice}", source) from None


def _report(outcomes: Iterable[Path | PirwError]) -> None:
    has_failed = False
    for outcome in outcomes:
        if isinstance(outcome, PirwError):
            has_failed = True
            say_error(outcome)
        else:
            say(f"wrote {outcome}")
    if has_failed:
        sys.exit(1)


def _draw_rule(
    name: str, plugins: tuple[Path, ...], source: Path | None, output: Path, time_limit: float
) -> None:
    from viz.rules import find_rule, rule_panels

    check_output(output, f".{format_of(output)}", source)
    rule = find_rule(name, plugins)
    program = None if source is None else load(source, require_weights=False)
    with about(source or output):
        panels = rule_panels(rule, program)
    write_panels(panels, output, rule.name, time_limit)
