"""`pirw edit`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from passes.surgery import add_output, cut, join, rename, set_input_shapes
from passes.surgery.cutting import End
from rewrite import Program, load, save
from rewrite.cli import PATH, format_table, json_option, plugin_option, say, say_aside, say_json
from rewrite.cli.info import describe_interface, interface_rows
from rewrite.cli.options import output_options
from rewrite.compat import mend_traps
from rewrite.errors import UsageError, about
from rewrite.formats import find_program
from rewrite.formats.outputs import program_output, program_target
from rewrite.ir import Names

_END = "[NAME=]VALUE"


@click.command()
@click.argument("source", metavar="IN", type=PATH)
@output_options
@click.option(
    "--weights", metavar="W.npz", type=PATH, help="Replace the weights that this file holds."
)
@click.option("--from", "starts", metavar=_END, multiple=True, help="Cut here: feed this value.")
@click.option("--to", "ends", metavar=_END, multiple=True, help="Cut here: fetch only this value.")
@click.option("--add-output", "added", metavar=_END, multiple=True, help="Fetch this value too.")
@click.option(
    "--rename", "renames", metavar="OLD=NEW", multiple=True, help="Of an input or output."
)
@click.option(
    "--shape", "shapes", metavar="NAME=1,3,-1,-1", multiple=True, help="Of an input; -1 is free."
)
@click.option("--then", metavar="B", type=PATH, help="Feed the outputs to this program.")
@click.option("--mend", is_flag=True, help="Mend the traps for which `pirw check` names this.")
@plugin_option
@json_option
def edit(
    source: Path,
    output: Path | None,
    in_place: bool,
    weights: Path | None,
    then: Path | None,
    mend: bool,
    as_json: bool,
    **edits: Sequence[str],
) -> None:
    """Cut or join programs, replace weights, or change inputs, outputs and their shapes.

    A VALUE is the name of an input, an output or a parameter, or a name such as %12 from
    `pirw print IN`. Options take effect in the order of this help, and most may be repeated.

    \b
    Examples:
      pirw edit model/ --from features=%120 --to %245 -o middle/
      pirw edit model/ --add-output logits=%245 --rename x=image -o out/
      pirw edit model/ --shape x=1,3,-1,-1 -o out/
      pirw edit backbone/ --then head/ -o whole/
    """
    if not (mend or weights or then or any(edits.values())):
        raise UsageError(
            "say what to change: --from, --to, --add-output, --rename, --shape, --mend, "
            "--weights, --then"
        )
    with program_output(source, output, in_place) as output:
        program, path = load(source), find_program(source)
        ops_before = program.op_count
        if then is not None:
            program_target(then, output, in_place=False)  # the output must not replace B either
        second = None if then is None else load(then)
        if weights is not None:
            _put_weights(program, weights)
        with about(path):
            warnings = _apply(program, **edits)
            if second is not None:
                join(program, second)
            mended = mend_traps(program) if mend else []
        for warning in warnings:
            say_aside(f"{path}: warning: {warning}")
        save(program, output)
    interface = describe_interface(program)
    if as_json:
        facts = {"ops_before": ops_before, "mended": mended, "warnings": warnings}
        facts |= {"ops_after": program.op_count, **interface}
        say_json({"input": str(source), "output": str(output), **facts})
    else:
        rows = [*interface_rows(interface), *(("mended", kind) for kind in mended)]
        say(format_table([*rows, ("ops", f"{ops_before} -> {program.op_count}")], "<<"))
        say(f"wrote {output}")


def _put_weights(program: Program, file: Path) -> None:
    from rewrite.formats.arrays import read_weights  # few edits need safetensors

    with about(file):
        for name, array in read_weights(file).items():
            program.set_weight(name, array)


def _apply(
    program: Program,
    starts: Sequence[str],
    ends: Sequence[str],
    added: Sequence[str],
    renames: Sequence[str],
    shapes: Sequence[str],
) -> list[str]:
    new_names = _assignments(renames, "--rename takes OLD=NEW")
    sizes = _assignments(shapes, "--shape takes NAME=1,3,-1,-1")
    names = Names(program)  # before any edit, so that all mean what `pirw print IN` shows
    inputs, outputs, extra = (
        [_end(text, names) for text in each] for each in (starts, ends, added)
    )
    if inputs or outputs:
        own = [op.attrs["name"] for op in program.fetches] if extra else []
        cut(program, inputs, [*(outputs or own), *extra])
    else:
        for name, value in [(name, names.find(shown)) for name, shown in map(_pair, extra)]:
            add_output(program, value, name)
    rename(program, new_names)
    inputs_now = program.inputs
    wanted = {
        name if name in inputs_now else new_names.get(name, name): _shape(text)
        for name, text in sizes.items()
    }
    return set_input_shapes(program, wanted) if wanted else []


def _end(text: str, names: Names) -> End:
    """Read [NAME=]VALUE. The name of a value may itself hold an equals sign."""
    try:
        names.find(text)
    except UsageError:
        if "=" not in text:
            raise
        name, _, value = text.partition("=")
        return name, value
    return text


def _pair(end: Any) -> tuple[str | None, str]:
    return end if isinstance(end, tuple) else (None, end)


def _assignments(texts: Sequence[str], usage: str) -> dict[str, str]:
    assigned: dict[str, str] = {}
    for text in texts:
        name, _, value = text.rpartition("=")
        if not name:
            raise UsageError(f"{usage}, not {text!r}")
        if name in assigned:
            raise UsageError(f"{usage}, once for each name, but {name!r} is given twice")
        assigned[name] = value
    return assigned


def _shape(text: str) -> list[int]:
    sizes = [size.strip() for size in text.strip(" []").split(",")] if text.strip(" []") else []
    if not all(re.fullmatch(r"-1|[0-9]{1,18}", size) for size in sizes):
        raise UsageError(f"a shape is sizes and -1 between commas, such as 1,3,-1,-1, not {text!r}")
    return [int(size) for size in sizes]
