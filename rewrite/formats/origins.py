"""The note beside an output that lies inside its input's folder, and says what it was made from.

Without it, the next run over that folder would take the output for one more input. A batch has its
record for this.
"""

import hashlib
import json
import os
from pathlib import Path

from rewrite.formats.atomic import write_file


def note_origin(given: Path, source: Path, target: Path) -> None:
    """Call after saving. `given` is how the user named `source`: as a folder, or as a file.

    A program that is put beside a named file is its peer, and gets no note.
    """
    folder = target.parent.resolve()
    is_inside = given.is_dir() and folder.is_relative_to(given.resolve())
    if is_inside or source.parent.resolve() in folder.parents:
        origin = os.path.relpath(source.parent.resolve() / source.name, folder)
        note = {"input": Path(origin).as_posix(), "output": _digest(target)}
        write_file(_note_path(target), json.dumps(note).encode())


def origin_of(program: str) -> str | None:
    """The input of a program, relative to its folder; None if unknown or changed since."""
    if not os.path.isfile(path := _note_path(program)):  # noqa: PTH113
        return None
    try:
        note = json.loads(Path(path).read_bytes())
        return str(note["input"]) if note["output"] == _digest(Path(program)) else None
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None


def _note_path(program: str | Path) -> str:
    """On strings, as a rerun asks this of every program."""
    folder, name = os.path.split(program)
    return os.path.join(folder, f".pirw-origin-{name[: -len('.json')]}")  # noqa: PTH118


def _digest(program: Path) -> str:
    with program.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
