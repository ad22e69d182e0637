"""Arguments and options that several commands share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from rewrite.errors import UsageError
from rewrite.pipeline.registry import load_installed_plugins, load_plugin

PATH = click.Path(path_type=Path, readable=False)  # we give the errors, and they name the cause


def _load(context: click.Context, parameter: click.Parameter, files: tuple[Path, ...]) -> Any:
    load_installed_plugins()
    for file in files:
        load_plugin(file)
    return files


def plugins(*, passed: bool) -> Callable[[Any], Any]:
    """The option `--plugin`, which loads its files; if `passed`, the command gets `plugins`."""
    return click.option(
        "--plugin",
        "plugins",
        type=PATH,
        multiple=True,
        metavar="FILE.py",
        callback=_load,
        expose_value=passed,
        help="Load the ops, rules and passes of a Python file. Repeatable.",
    )


def output_options(command: Any) -> Any:
    """The options `-o` and `--in-place` of a command that writes a program."""
    output = click.option("-o", "--output", metavar="OUT", type=PATH, help="Where to write.")
    return output(click.option("--in-place", is_flag=True, help="Replace the input.")(command))


def check_options(command: Any) -> Any:
    """The options `--shape`, `--inputs` and `--tolerance` of a command that compares results."""
    shape = click.option(
        "--shape", "shapes", metavar="NAME=1,3,64,96", multiple=True, help="Check with this shape."
    )
    inputs = click.option("--inputs", metavar="X.npz", type=PATH, help="Check with these inputs.")
    tolerance = click.option(
        "--tolerance",
        type=click.FloatRange(min=0),
        default=1e-4,
        show_default=True,
        help="How far floats may differ, as a share of their output's greatest magnitude.",
    )
    return shape(inputs(tolerance(command)))


device_option = click.option(
    "--device",
    type=click.Choice(["cpu", "cuda"]),
    default="cpu",
    show_default=True,
    help="Where the evaluator runs programs. cuda needs a GPU and CuPy.",
)
plugin_option = plugins(passed=False)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")


def parse_shapes(texts: Iterable[str]) -> dict[str, tuple[int, ...]]:
    """Read options such as "x=1,3,64,96"; "x=" is a 0-d tensor."""
    shapes = {}
    for text in texts:
        name, _, listed = text.rpartition("=")
        listed = listed.strip(" []")
        sizes = [size.strip() for size in listed.split(",")] if listed else []
        if not name or not all(size.isdecimal() and len(size) < 19 for size in sizes):
            raise UsageError(f"a shape is written NAME=1,3,64,96, with no -1, but this is {text!r}")
        if name in shapes:
            raise UsageError(f"the shape of {name!r} is given twice")
        shapes[name] = tuple(map(int, sizes))
    return shapes
