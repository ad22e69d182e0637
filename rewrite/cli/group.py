"""The `pirw` command. It imports a subcommand only to run it, and turns errors into messages."""

import importlib
import io
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from rewrite.cli.output import discard, say_aside, say_error
from rewrite.errors import FormatError, PirwError, RuleError
from rewrite.ir.plugins import entry_points, load_entry_point

_OWN_COMMANDS = ("check", "diff", "info", "passes", "print", "run", "test-rules", "weights")
_INTERRUPTED = 130  # as a shell reports Ctrl-C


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
        except OSError as error:
            say_error(FormatError(error.strerror or str(error), error.filename))
            try:
                sys.stdout.flush()
            except OSError:
                discard(sys.stdout)
            sys.exit(FormatError.exit_status)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _early_exits():  # --help imports every command
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _early_exits():
            return super().invoke(ctx)


@contextmanager
def _early_exits() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:  # click would exit with 1, which means a finding
        say_aside("pirw: interrupted")
        sys.exit(_INTERRUPTED)
    except SystemExit as stop:
        _refuse_exit_of_plugin(stop)
        raise


def _refuse_exit_of_plugin(stop: SystemExit) -> None:
    """Only commands may exit. The engine never does, so an exit from inside it is a plug-in's."""
    frames = list(traceback.walk_tb(stop.__traceback__))
    modules = [frame.f_globals.get("__name__", "") for frame, _ in frames]
    if any(re.match(r"pirw_plugin_|rewrite\.(?!cli)", module) for module in modules):
        frame, line = frames[-1]
        raise RuleError(
            f"a plug-in called sys.exit({stop.code!r}) at {frame.f_code.co_filename}:{line}, "
            "so the command did not finish"
        )


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pir-rewrite")
@click.pass_obj
def main(on_start: Callable[[], object] | None) -> None:
    """Optimize, check, run and draw the programs that PaddlePaddle 3 saves, without Paddle.

    A program is named by its .json file, that file's prefix, or its folder.

    Exit status: 0 done; 1 an error or a hazard was found, results differ, or part of a batch
    failed; 2 the input or the arguments are unusable; 130 interrupted by Ctrl-C.
    """
    if on_start is not None:  # the subcommand is imported by now, and has not begun
        on_start()
