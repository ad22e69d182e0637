"""The `pirw` command. It imports a subcommand only to run it, and turns errors into messages."""

import importlib
import io
import sys
from typing import Any

import click

from rewrite.cli.output import say_error
from rewrite.errors import PirwError
from rewrite.ir.plugins import entry_points, load_entry_point

_OWN_COMMANDS = ("check", "diff", "info", "passes", "print", "run", "test-rules")


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*_OWN_COMMANDS, *entry_points("pirw.commands")})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None = None
        if cmd_name in _OWN_COMMANDS:
            command = importlib.import_module(f"rewrite.cli.{cmd_name.replace('-', '_')}").command
        elif cmd_name in entry_points("pirw.commands"):
            command = load_entry_point("pirw.commands", cmd_name)
        return command

    def main(self, *args: Any, **kwargs: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # a name must not crash a narrow terminal
                stream.reconfigure(errors="backslashreplace")
        try:
            return super().main(*args, **kwargs)
        except PirwError as error:
            say_error(error)
            sys.exit(error.exit_status)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pir-rewrite")
def main() -> None:
    """Optimize, check, run and draw the programs that PaddlePaddle 3 saves, without Paddle.

    A program is named by its .json file, that file's prefix, or its folder.

    Exit status: 0 done; 1 an error or a hazard was found, results differ, or part of a batch
    failed; 2 the input or the arguments are unusable.
    """
