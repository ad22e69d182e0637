"""`pirw grad`."""

import warnings
from pathlib import Path

import click

from passes.gradients import UnusedValueWarning, append_backward
from rewrite import load, save
from rewrite.cli import PATH, json_option, plugin_option, say, say_aside, say_json
from rewrite.cli.options import output_options
from rewrite.errors import UsageError, about
from rewrite.formats import find_program
from rewrite.formats.outputs import program_output
from rewrite.ir import Names, Program, Value


@click.command()
@click.argument("source", metavar="IN", type=PATH)
@output_options
@click.option("--loss", metavar="VALUE", help="What to differentiate.  [default: the only output]")
@click.option("--wrt", metavar="A,B", multiple=True, help="The values to differentiate by.")
@plugin_option
@json_option
def grad(
    source: Path,
    output: Path | None,
    in_place: bool,
    loss: str | None,
    wrt: tuple[str, ...],
    as_json: bool,
) -> None:
    """Add the gradients of a value to a program, as outputs called NAME@GRAD.

    A value is the name of an input, an output or a parameter, or a name such as %12 from
    `pirw print`. A loss that is not a scalar is summed. Without --wrt, every input and parameter
    that reaches the loss gets a gradient, and stop_gradient is honoured.

    \b
    Example:
      pirw grad model/inference.json --loss fetch_name_0 --wrt x -o saliency/inference.json
    """
    with program_output(source, output, in_place) as output:
        program, path = load(source), find_program(source)
        with about(path), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UnusedValueWarning)
            names = Names(program)
            chosen = [names.find(name.strip()) for text in wrt for name in text.split(",")]
            target = _only_output(program) if loss is None else names.find(loss)
            pairs = append_backward(program, target, chosen or None)
        for warning in caught:
            say_aside(f"{path}: warning: {warning.message}")
        save(program, output)
    added = [
        {"position": op.attrs["col"], "name": op.attrs["name"], "type": str(value.type)}
        for op, (value, _) in zip(program.fetches[-len(pairs) :], pairs, strict=True)
    ]
    if as_json:
        say_json({"input": str(source), "output": str(output), "gradients": added})
    else:
        for entry in added:
            say("output {position}: {name} {type}".format(**entry))
        say(f"wrote {output}")


def _only_output(program: Program) -> Value:
    if len(program.outputs) != 1:
        listed = ", ".join(op.attrs["name"] for op in program.fetches) or "none"
        raise UsageError(f"say with --loss what to differentiate; the outputs are: {listed}")
    return program.outputs[0]
