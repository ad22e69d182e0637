"""`pirw passes`."""

from pathlib import Path
from typing import Any

import click

from rewrite.cli.options import json_option, plugins
from rewrite.cli.output import say, say_json
from rewrite.pipeline import Pass, Registry
from rewrite.pipeline.tables import format_table


@click.command("passes")
@click.option("--rules", "with_rules", is_flag=True, help="List each pass's rules too.")
@plugins(passed=True)
@json_option
def command(with_rules: bool, plugins: tuple[Path, ...], as_json: bool) -> None:
    """List the passes that `pirw optimize --passes` can name, with their options."""
    passes = Registry(plugins).passes.values()
    if as_json:
        say_json([_describe(each) for each in passes])
        return
    rows: list[tuple[str, str]] = []
    for each in passes:
        if known := [name for name, _ in rows if name in each.aliases]:
            rows.append((each.name, f"Another name for {known[0]}."))
            continue
        rows.append((each.name, each.summary or ", ".join(rule.name for rule in each.rules)))
        if each.passes:
            rows.append(("", f"repeats {', '.join(inner.name for inner in each.passes)}"))
        rows += [("", f"option {name} = {value!r}") for name, value in each.options.items()]
        rows += [(f"  {rule.name}", rule.summary) for rule in each.rules if with_rules]
    say(format_table(rows, "<<"))


def _describe(each: Pass) -> dict[str, Any]:
    return {
        "name": each.name,
        "aliases": each.aliases,
        "summary": each.summary,
        "options": {name: repr(value) for name, value in each.options.items()},
        "rules": [rule.name for rule in each.rules],
        "repeats": [inner.name for inner in each.passes],
    }
