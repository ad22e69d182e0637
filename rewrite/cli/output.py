"""What commands print: reports on standard output, progress and errors on standard error."""

import json
import os
import sys
from contextlib import suppress
from typing import Any, TextIO

import click

from rewrite.errors import FormatError, PirwError, printable


def say(text: str = "") -> None:
    """Print part of a report. Control characters from a program are shown, not obeyed."""
    _echo(printable(text))


def say_aside(text: str) -> None:
    """Print progress or a warning."""
    try:
        click.echo(printable(text), err=True)
    except OSError:  # there is nowhere left to say so, and the work matters more
        discard(sys.stderr)


def say_error(error: PirwError) -> None:
    """Print an error, after the name of its file."""
    subject = "pirw" if error.path is None else os.fspath(error.path)
    say_aside(f"{subject}: error: {error.message}")


def say_json(data: Any) -> None:
    """Print a report as JSON."""
    _echo(json.dumps(data, indent=2))


def _echo(text: str) -> None:
    """A reader that leaves, such as `head`, does not stop the work. A full disk is an error."""
    try:
        click.echo(text)
    except OSError as error:
        discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise FormatError(f"cannot write it: {error.strerror}", "standard output") from error


def discard(stream: TextIO) -> None:
    """Drop what a failed stream holds or gets later, or Python would fail on it again at exit."""
    with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), stream.fileno())
