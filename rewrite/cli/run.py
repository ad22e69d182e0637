"""`pirw run`: run a program with numpy, and look inside the run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from rewrite.cli.options import PATH, device_option, plugin_option
from rewrite.cli.output import say, say_aside
from rewrite.errors import UsageError, about
from rewrite.evaluator import Evaluator
from rewrite.evaluator.probes import summarize
from rewrite.evaluator.running import MAX_ITERATIONS
from rewrite.formats import load
from rewrite.formats.npz import holds_arrays, read_arrays, write_arrays
from rewrite.formats.outputs import check_output
from rewrite.ir import Names
from rewrite.ops import Tensor
from rewrite.pipeline.tables import format_table


@click.command("run")
@click.argument("source", metavar="IN", type=PATH)
@click.option("--inputs", type=PATH, metavar="X.npz", help="The feeds, keyed by input name.")
@click.option("-o", "--output", type=PATH, metavar="Y.npz", help="Where to write the outputs.")
@click.option(
    "--fetch",
    "fetched",
    multiple=True,
    metavar="NAME",
    help="Also give this value, named as `pirw print` shows it, such as %12. Repeatable.",
)
@click.option("--trace", is_flag=True, help="Print figures on the results of each op as it runs.")
@click.option("--stop-on-nan", is_flag=True, help="Stop at the first op that gives a NaN.")
@click.option("--eager", is_flag=True, help="Let views share memory, as they do in eager Paddle.")
@click.option(
    "--max-iterations",
    type=click.IntRange(min=0),
    default=MAX_ITERATIONS,
    show_default=True,
    metavar="N",
    help="Stop a loop that has not ended after N iterations.",
)
@device_option
@plugin_option
def command(
    source: Path,
    inputs: Path | None,
    output: Path | None,
    fetched: tuple[str, ...],
    trace: bool,
    **options: Any,
) -> None:
    """Run a program with numpy, without Paddle.

    Outputs are keyed by position ("0", "1"), and each --fetch by its name.

    \b
    pirw run model/ --inputs x.npz -o y.npz
    pirw run model/ --inputs x.npz --fetch %12 --stop-on-nan
    """
    program = load(source)
    feeds = {} if inputs is None else read_arrays(inputs)
    if output is not None:
        suffix = output.suffix.lower() if holds_arrays(output) else ".npz"
        check_output(output, suffix, source, inputs)
    with about(source):
        if inputs is None and program.inputs:
            listed = ", ".join(f"{name} ({value.type})" for name, value in program.inputs.items())
            raise UsageError(f"give --inputs X.npz, with an array for each of: {listed}")
        values = {str(position): op.result for position, op in enumerate(program.fetches)}
        names = Names(program)
        values |= {f"%{name}" if name.isdecimal() else name: names.find(name) for name in fetched}
        fetch = list(values.values()) if fetched else None
        results = Evaluator(program, fetch=fetch, trace=say if trace else None, **options)(feeds)
    named = dict(zip(values, results, strict=True))
    for name in (name for name, result in named.items() if result is None):
        say_aside(f"warning: {name} has no value: it is absent, or its block did not run")
    if output is not None:
        write_arrays(output, dict(pair for item in named.items() for pair in _tensors(*item)))
    rows = [
        (f"output {name}" if name.isdecimal() else name, summarize(result))
        for name, result in named.items()
        if result is not None
    ]
    say(format_table(rows, "<<") if rows else "the program has no outputs")


def _tensors(name: str, value: Any) -> Iterator[tuple[str, Tensor]]:
    """The members of a list are keyed as "%12.0", "%12.1"."""
    if isinstance(value, list):
        for position, member in enumerate(value):
            yield from _tensors(f"{name}.{position}", member)
    elif value is not None:
        yield name, value
