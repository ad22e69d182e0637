"""What commands print: reports on standard output, progress and errors on standard error."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from rewrite.errors import PirwError, printable


def say(text: str = "") -> None:
    """Print part of a report. Control characters from a program are shown, not obeyed."""
    click.echo(printable(text))


def say_aside(text: str) -> None:
    """Print progress or a warning."""
    click.echo(printable(text), err=True)


def say_error(error: PirwError) -> None:
    subject = "pirw" if error.path is None else os.fspath(error.path)
    say_aside(f"{subject}: error: {error.message}")


def say_json(data: Any) -> None:
    click.echo(json.dumps(data, indent=2))


@contextmanager
def about(path: str | os.PathLike[str]) -> Iterator[None]:
    """Make our errors inside the `with` name this file, unless they name another."""
    try:
        yield
    except PirwError as error:
        error.path = error.path or path
        raise
