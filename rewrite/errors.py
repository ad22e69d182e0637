"""The errors that we raise on purpose. The command prints each as a message, with no traceback."""

import difflib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

__all__ = [
    "DeviceError",
    "EvaluationError",
    "FormatError",
    "PatternError",
    "PirwError",
    "RefusedError",
    "ResultsDifferError",
    "RuleError",
    "StructureError",
    "TypeCheckError",
    "UsageError",
    "ViewHazardError",
    "printable",
    "suggestion",
]


class PirwError(Exception):
    """The base of all our errors; `path` is the file that it is about, when there is one."""

    exit_status = 2

    def __init__(self, message: str, path: str | os.PathLike[str] | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.path = path

    def __str__(self) -> str:
        return self.message if self.path is None else f"{os.fspath(self.path)}: {self.message}"


class FormatError(PirwError, ValueError):
    """A file cannot be read or written."""


class UsageError(PirwError, ValueError):
    """An argument names something that does not exist, or asks for the impossible."""


class StructureError(PirwError, ValueError):
    """A program is malformed, or an edit would make it so."""


class TypeCheckError(PirwError, ValueError):
    """An op is given dtypes, shapes or attributes that it does not accept."""


class EvaluationError(PirwError, RuntimeError):
    """A program cannot be run, or fails on the inputs given."""


class DeviceError(PirwError, RuntimeError):
    """The GPU cannot be used, or has run out of memory. That says nothing about the program."""


class PatternError(PirwError, ValueError):
    """A pattern or a rule is ill-formed."""


class RuleError(PirwError, RuntimeError):
    """A rule or a pass raised, gave a replacement of the wrong type, or never settles."""

    exit_status = 1


class RefusedError(PirwError, RuntimeError):
    """The input is sound, but the work cannot be done safely, or `strict` forbids it."""

    exit_status = 1


class ResultsDifferError(PirwError, RuntimeError):
    """The rewritten program computes something else than the original."""

    exit_status = 1


class ViewHazardError(PirwError, ValueError):
    """A write through a view makes the saved program differ from the eager code."""

    exit_status = 1


def printable(text: str) -> str:
    """Escape all but newlines that a terminal would act on, since programs bring their own text."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return "; did you mean 'x'?" for the nearest choice, or nothing when none is near."""
    known = list(choices)
    completed = [choice for choice in known if len(word) > 1 and choice.startswith(word)]
    nearest = difflib.get_close_matches(word, completed, n=1, cutoff=0.5)
    nearest = nearest or difflib.get_close_matches(word, known, n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


@contextmanager
def about(path: str | os.PathLike[str]) -> Iterator[None]:
    """Make our errors inside the `with` name this file, unless they name another."""
    try:
        yield
    except PirwError as error:
        error.path = error.path or path
        raise


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


@contextmanager
def failing_to(action: str, path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn an `OSError` inside the `with` into "cannot ACTION: its cause", about this file."""
    try:
        yield
    except OSError as error:
        raise FormatError(f"cannot {action}: {error.strerror or error}", path) from error
