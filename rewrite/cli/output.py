"""What commands print: reports on standard output, progress and errors on standard error."""

import json
import os
from collections.abc import Iterator, Sequence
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


def format_table(rows: Sequence[Sequence[object]], align: str) -> str:
    """Lay rows out in columns; `align` has "<" or ">" for each column."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    formats = [f"{side}{width}" for side, width in zip(align, widths, strict=False)]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in cells)


def format_bytes(count: float) -> str:
    for unit in ("B", "kB", "MB"):
        if count < 1000:
            return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"
        count /= 1000
    return f"{count:.1f} GB"


@contextmanager
def about(path: str | os.PathLike[str]) -> Iterator[None]:
    """Make our errors inside the `with` name this file, unless they name another."""
    try:
        yield
    except PirwError as error:
        error.path = error.path or path
        raise
