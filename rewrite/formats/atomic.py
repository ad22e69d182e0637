"""Replacing files so that no interruption leaves a mixture of old and new that looks whole."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rewrite.errors import FormatError

Writer = Callable[[BinaryIO], object]
Contents = Writer | Path  # a path is a finished file, which is moved

PARTIAL = ".pirw-new"
BACKUP = ".pirw-old"


def partial_path(path: Path) -> Path:
    """Where the new contents wait until they are complete."""
    return path.with_name(path.name + PARTIAL)


def backup_path(path: Path) -> Path:
    """Where the old contents wait until all new files are in place."""
    return path.with_name(path.name + BACKUP)


def write_file(path: str | os.PathLike[str], contents: bytes | Writer) -> None:
    """Write one file, and its folders, all or nothing."""
    path = Path(path)
    write = contents if callable(contents) else lambda file: file.write(contents)
    with _staged({path: write}, path):
        partial_path(path).replace(path)


def write_together(
    main: Path, write_main: Contents, companion: Path, write: Contents | None
) -> None:
    """Write a file and its companion; with no `write`, remove the companion.

    No two renames are atomic together, so `main` is the first to leave and the last to arrive:
    while it is absent, readers refuse the pair. The old files are kept until it is back.
    """
    writers = {main: write_main} | ({companion: write} if write else {})
    with _staged(writers, main):
        if write is None and not companion.exists():
            partial_path(main).replace(main)
        else:
            _swap(main, companion, write is not None)
    _clear_away([backup_path(main), backup_path(companion), partial_path(companion)])


def _swap(main: Path, companion: Path, has_companion: bool) -> None:
    if main.exists():  # then any backups are from a save that did finish
        for path in (companion, main):
            backup_path(path).unlink(missing_ok=True)
    renames = [(p, backup_path(p)) for p in (main, companion)]
    renames = [(old, backup) for old, backup in renames if old.exists() and not backup.exists()]
    renames += [(partial_path(p), p) for p in ([companion, main] if has_companion else [main])]
    if not has_companion and backup_path(companion).exists():
        companion.unlink(missing_ok=True)
    begun = []
    try:
        for source, target in renames:
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.replace(source)
        raise


def _write(path: Path, write: Writer) -> None:
    with path.open("xb") as file:
        write(file)
        file.flush()
        os.fsync(file.fileno())


def _copy(source: str, target: str) -> None:
    with Path(source).open("rb") as original:
        _write(Path(target), lambda file: shutil.copyfileobj(original, file))


@contextmanager
def _staged(writers: Mapping[Path, Contents], reported: Path) -> Iterator[None]:
    """Write each file under its partial name, and remove whatever is left of those in the end."""
    staged = []
    try:
        for path, write in writers.items():
            if path.is_dir():
                raise FormatError("cannot write it: it is a folder", path)
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = partial_path(path)
            partial.unlink(missing_ok=True)
            staged.append(partial)
            if isinstance(write, Path):
                shutil.move(write, partial, copy_function=_copy)
            else:
                _write(partial, write)
        yield
    except OSError as error:
        raise FormatError(f"cannot write it: {error.strerror or error}", reported) from error
    finally:
        _clear_away(staged)


def _clear_away(paths: Iterable[Path]) -> None:
    """A leftover does no harm, and on some file systems even removing fails on a full disk."""
    for path in paths:
        with suppress(OSError):
            path.unlink()
