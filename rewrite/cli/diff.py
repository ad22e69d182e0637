"""`pirw diff`: compare two programs by running them."""

from pathlib import Path

import click

from rewrite.checker import Checker
from rewrite.cli.divergence import first_difference, format_first
from rewrite.cli.options import (
    PATH,
    check_options,
    device_option,
    json_option,
    parse_shapes,
    plugin_option,
)
from rewrite.cli.output import say, say_json
from rewrite.errors import UsageError, about
from rewrite.formats import load
from rewrite.formats.npz import read_arrays, write_arrays


@click.command("diff")
@click.argument("first", metavar="A", type=PATH)
@click.argument("second", metavar="B", type=PATH)
@check_options
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Draw other inputs.")
@click.option("--eager", is_flag=True, help="Run A as eager Paddle would, with shared views.")
@click.option("--first", "locate", is_flag=True, help="Name the first op whose result differs.")
@click.option("--strict", is_flag=True, help="Exit with 1 also when A cannot be run.")
@click.option(
    "--save-inputs",
    type=PATH,
    metavar="X.npz",
    help="If the programs differ, write the inputs that show it to this new file.",
)
@json_option
@device_option
@plugin_option
def command(
    first: Path,
    second: Path,
    shapes: tuple[str, ...],
    inputs: Path | None,
    tolerance: float,
    seed: int,
    eager: bool,
    locate: bool,
    strict: bool,
    save_inputs: Path | None,
    as_json: bool,
    device: str,
) -> None:
    """Run two programs on the same inputs, and exit with 1 if their outputs differ.

    Inputs that are not given are drawn from a seed, in sizes that A accepts. Integers must be
    equal, and floats within the tolerance. Rounding that flips a near tie is no difference.
    """
    if save_inputs is not None and save_inputs.exists():
        raise UsageError("it exists already, and --save-inputs writes a new file", save_inputs)
    sizes = parse_shapes(shapes)
    arrays = None if inputs is None else read_arrays(inputs)
    original, candidate = load(first), load(second)
    with about(first):
        checker = Checker(
            original,
            shapes=sizes,
            inputs=arrays,
            tolerance=tolerance,
            eager=eager,
            seed=seed,
            device=device,
        )
    result = checker.check(candidate)
    if len(candidate.fetches) > len(original.fetches):
        result.notes.append(f"B's outputs from {len(original.fetches)} on are not in A")
    if save_inputs is not None and result.feeds is not None:
        write_arrays(save_inputs, result.feeds)
    start = None
    if locate and (result.feeds is not None or result.status == "checked"):
        feeds = checker.samples[0].feeds if result.feeds is None else result.feeds
        start = first_difference(original, candidate, feeds, tolerance)
    if as_json:
        say_json(result.to_json() | ({"first": start} if locate else {}))
    else:
        say(f"{result.status}: {result.summary}")
        for note in result.notes:
            say(f"  note: {note}")
        if locate:
            say(format_first(start) if start else "no op was found whose result differs")
    if result.status == "differs" or (strict and result.status == "not checked"):
        raise click.exceptions.Exit(1)
