"""`pirw retarget`."""

import dataclasses
from pathlib import Path

import click

from passes import retargeting
from rewrite import load, save
from rewrite.cli import PATH, about, json_option, plugin_option, say, say_aside, say_json
from rewrite.cli.options import output_options
from rewrite.formats import find_program
from rewrite.formats.outputs import program_output


@click.command()
@click.argument("source", metavar="IN", type=PATH)
@output_options
@click.option("--paddle", metavar="RELEASE", required=True, help="3.0, 3.1, 3.2 or 3.3.")
@plugin_option
@json_option
def retarget(source: Path, output: Path | None, in_place: bool, paddle: str, as_json: bool) -> None:
    """Convert a program for an older or a newer release of Paddle.

    If that release has no counterpart of an op, the op is named and nothing is written.
    `pirw info` says which releases load a file as it is.

    \b
    Example:
      pirw retarget model/inference.json --paddle 3.0 -o old/inference.json
    """
    with program_output(source, output, in_place) as output:
        program, path = load(source), find_program(source)
        with about(path):
            conversion = retargeting.retarget(program, paddle)
        for warning in conversion.warnings:
            say_aside(f"{path}: warning: {warning}")
        save(program, output)
    if as_json:
        say_json({"input": str(source), "output": str(output), **dataclasses.asdict(conversion)})
        return
    listed = ", ".join(f"{count} {name}" for name, count in conversion.converted.items())
    say(f"format version {conversion.version_before} -> {conversion.version_after}")
    say(f"converted {listed or 'no op'}\nwrote {output}")
