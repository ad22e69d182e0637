"""`pirw draw`."""

from pathlib import Path
from typing import Any

import click

from rewrite.cli import PATH, about, plugins, say
from rewrite.errors import UsageError
from rewrite.formats import load
from viz.files import draw_file, write_panels
from viz.render import TIME_LIMIT
from viz.views import View


@click.command()
@click.argument("source", metavar="IN", type=PATH, required=False)
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    type=PATH,
    required=True,
    help="A .svg, .png, .pdf, .dot or .html file.",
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
    diff: Path | None,
    rule: str | None,
    plugins: tuple[Path, ...],
    time_limit: float,
    **chosen: Any,
) -> None:
    """Draw a program, its view hazards, what a rewrite changed, or why a rule misses.

    \b
    Examples:
      pirw draw model/inference.json -o model.html
      pirw draw model/inference.json --around %120 --radius 2 -o part.svg
      pirw draw model/inference.json --diff fast/inference.json -o diff.svg
      pirw draw model/inference.json --rule my_rule --plugin my_rules.py -o miss.svg
    """
    if chosen["radius"] is not None and chosen["around"] is None:
        raise UsageError("--radius needs --around")
    view = View(**{name: value for name, value in chosen.items() if value is not None})
    if rule is not None:
        if diff is not None or view != View():
            raise UsageError("--rule chooses what is drawn, so it takes no other such option")
        _draw_rule(rule, plugins, source, output, time_limit)
    elif source is None:
        raise UsageError("name a program to draw, or a rule with --rule")
    else:
        draw_file(source, output, view, other=diff, time_limit=time_limit)
    say(f"wrote {output}")


def _draw_rule(
    name: str, plugins: tuple[Path, ...], source: Path | None, output: Path, time_limit: float
) -> None:
    from viz.rules import find_rule, rule_panels

    rule = find_rule(name, plugins)
    program = None if source is None else load(source, require_weights=False)
    with about(source or output):
        panels = rule_panels(rule, program)
    write_panels(panels, output, rule.name, time_limit)
