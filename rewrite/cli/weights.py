"""`pirw weights`."""

from pathlib import Path

import click

from rewrite.cli.options import PATH, plugin_option
from rewrite.cli.output import say
from rewrite.errors import about, counted
from rewrite.formats import load
from rewrite.formats.arrays import suffix_for, write_weights
from rewrite.formats.outputs import check_output
from rewrite.pipeline.tables import format_table


@click.command("weights")
@click.argument("source", metavar="IN", type=PATH)
@click.option("-o", "--output", metavar="W.npz", type=PATH, help="An .npz or .safetensors file.")
@plugin_option
def command(source: Path, output: Path | None) -> None:
    """List the weights, or export them by name. `pirw edit --weights` puts them back."""
    program = load(source, require_weights=output is not None)
    if output is None:
        rows = [(name, value.type) for name, value in program.parameters.items()]
        say(format_table(rows, "<<") if rows else "the program has no weights")
        return
    check_output(output, suffix_for(output), source)
    with about(source):
        arrays = {name: program.get_weight(name) for name in program.parameters}
    write_weights(output, arrays)
    say(f"wrote {counted(len(arrays), 'weight')} to {output}")
