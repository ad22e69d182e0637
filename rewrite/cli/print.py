"""`pirw print`: a program as text."""

import click

from rewrite.cli.options import plugin_option
from rewrite.cli.output import say
from rewrite.errors import about
from rewrite.formats import find_program, format_program, load


@click.command("print")
@click.argument("source", metavar="IN")
@click.option("--brief", is_flag=True, help="Inline constants; leave out annotations and flags.")
@click.option("--lowered", is_flag=True, help="Show the evaluator's plan instead.")
@click.option(
    "--device",
    type=click.Choice(["cpu", "cuda"]),
    help="With --lowered, plan for this device. That needs no GPU.",
)
@plugin_option
def command(source: str, brief: bool, lowered: bool, device: str | None) -> None:
    """Print a program in the text form, which rewrite.parse reads back.

    Nothing is lost but large weights, which are marked as omitted. The weights file may be missing.
    """
    if brief and lowered:
        raise click.UsageError("--brief and --lowered are different views; choose one")
    if device and not lowered:
        raise click.UsageError("--device is for --lowered, so give that too")
    program = load(source, require_weights=False)
    with about(find_program(source)):
        if lowered:
            from rewrite.evaluator import describe_plan  # only this view needs the evaluator

            text = describe_plan(program, device or "cpu")
        else:
            text = format_program(program, exact=not brief)
    say(text.removesuffix("\n"))
