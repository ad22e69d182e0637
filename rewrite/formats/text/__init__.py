"""The text form of a program, to read and to write tests in. docs/formats.md has its grammar.

The reader and the printer are imported on first use, since most commands need neither.
"""

import os
import re

from rewrite.errors import FormatError, printable
from rewrite.formats.text.lexer import TextError
from rewrite.ir import Names, Op, Program
from rewrite.ir.collector import paused_collector

_LINE_END = re.compile(r"\r\n?|\n")
_EXCERPT = 60  # characters on each side of a fault


def parse(text: str, *, path: str | os.PathLike[str] | None = None) -> Program:
    """Read the text form. A fault is a `FormatError` with its line and column, about `path`."""
    from rewrite.formats.text.reader import read_text

    try:
        with paused_collector():
            return read_text(text)
    except TextError as error:
        raise FormatError(_locate(error, text), path) from None


def format_program(program: Program, *, exact: bool = True) -> str:
    """Write the text form, which leaves out large weights and marks them as `omitted`.

    If `exact`, it parses to a program with the very same JSON. Otherwise constants are inlined,
    annotations and flags are left out, and it parses to a program that computes the same.
    """
    from rewrite.formats.text.printer import Printer

    with paused_collector():
        lines = Printer(Names(program), program, exact).lines(program)
    return "".join(f"{line}\n" for line in lines)


def format_op(op: Op, names: Names) -> str:
    """One line for a message, without regions, annotations or weights."""
    from rewrite.formats.text.printer import Printer

    return Printer(names, op.program, exact=False).summary(op)


def _locate(error: TextError, text: str) -> str:
    *earlier, before = _LINE_END.split(text[: error.offset])
    after = _LINE_END.split(text[error.offset :], maxsplit=1)[0].rstrip()
    line = len(earlier) + 1
    lead = printable(before[-_EXCERPT:].lstrip())
    return (
        f"line {line}, column {len(before) + 1}: {printable(error.message)}\n"
        f"  {lead}{printable(after[:_EXCERPT])}\n  {' ' * len(lead)}^"
    )
