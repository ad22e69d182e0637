"""`pirw test-rules`."""

import sys
from pathlib import Path

import click

from rewrite.cli.options import PATH, plugin_option
from rewrite.cli.output import say
from rewrite.errors import UsageError
from rewrite.pipeline import Registry
from rewrite.testing import try_rule

_MOST_FAILURES = 2


@click.command("test-rules")
@click.argument("file", metavar="FILE.py", type=PATH)
@plugin_option
def command(file: Path) -> None:
    """Test each rule of a file, from the example that it carries.

    \b
    A rule gets its example, in the text form, as @rule(pattern, example="...").
    It must rewrite that, and must not change the results of any variant of it:
      other inputs and sizes, another reader of each inner value,
      a write in between, the same code inside a loop, and a second run.

    Exits with 1 if a rule fails.
    """
    passes = [inner for each in Registry([file]).plugged_in for inner in each.walk()]
    rules = dict.fromkeys(rule for each in passes for rule in each.rules)
    if not rules:
        raise UsageError("it has no rule; make one with @rule(pattern)", file)
    failed = 0
    for rule in rules:
        trial = try_rule(rule)
        if not trial.failures:
            say(f"ok    {rule.name}: right on {trial.programs} programs, rewrote {trial.fired}")
            continue
        failed += 1
        say(f"FAIL  {rule.name} ({rule.location})")
        for failure in trial.failures[:_MOST_FAILURES]:
            say(f"  {failure}")
        if len(trial.failures) > _MOST_FAILURES:
            say(f"  and on {len(trial.failures) - _MOST_FAILURES} more programs")
    say(f"{len(rules) - failed} passed, {failed} failed")
    sys.exit(1 if failed else 0)
