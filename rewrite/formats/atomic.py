"""Replacing files so that no interruption leaves a mixture of old and new that looks whole."""

import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rewrite.errors import FormatError, UsageError, failing_to

Writer = Callable[[BinaryIO], object]
Contents = Writer | Path  # a path is a finished file, which is moved

PARTIAL = ".pirw-new"
BACKUP = ".pirw-old"
LOCK = ".pirw-lock"


def partial_path(path: Path) -> Path:
    """Where the new contents wait until they are complete."""
    return path.with_name(path.name + PARTIAL)


def backup_path(path: Path) -> Path:
    """Where the old contents wait until all new files are in place."""
    return path.with_name(path.name + BACKUP)


def locked(path: Path) -> AbstractContextManager[None]:
    """Wait until nobody else writes this file. A program and its weights have one lock."""
    return hold_lock(path.with_name(path.stem + LOCK), path, wait=True)


@contextmanager
def hold_lock(lock_file: Path, subject: Path, *, wait: bool) -> Iterator[None]:
    """Hold a lock on `subject`, which errors name. Without `wait`, a busy lock is an error.

    The system frees the lock of a process that dies, so a file that is left stops nobody.
    """
    import filelock  # slow to import, and only writers need it

    with ExitStack() as held:
        with failing_to("write it", subject):
            lock_file.parent.mkdir(parents=True, exist_ok=True)
            # One object for each file lets a thread that holds a lock through without waiting.
            lock = filelock.FileLock(lock_file.parent.resolve() / lock_file.name, is_singleton=wait)
            try:
                held.enter_context(lock.acquire(blocking=wait))
            except filelock.Timeout:
                raise UsageError("another run is writing here", subject) from None
        if lock.lock_counter == 1:  # removed while held: filelock then has a waiter start over
            held.callback(_clear_away, [lock_file])
        yield


def refuse_special_file(path: Path) -> None:
    """A rename would put a regular file in the place of a device or a pipe."""
    for folder in filter(Path.is_file, path.parents):
        raise FormatError(f"cannot write it: {folder} is a file, not a folder", path)
    if path.exists() and not path.is_file():
        kind = "a folder" if path.is_dir() else "not a regular file"
        raise FormatError(f"cannot write it: it is {kind}", path)


def write_file(path: str | os.PathLike[str], contents: bytes | Writer) -> None:
    """Write one file, and its folders, all or nothing. A file that is replaced keeps its mode."""
    path = Path(path)
    write = contents if callable(contents) else lambda file: file.write(contents)
    with locked(path), _staged({path: write}, path):
        partial_path(path).replace(path)


def write_together(
    main: Path, write_main: Contents, companion: Path, write: Contents | None
) -> None:
    """Write a file and its companion; with no `write`, remove the companion.

    No two renames are atomic together, so `main` is the first to leave and the last to arrive:
    while it is absent, readers refuse the pair. The old files are kept until it is back.
    The caller holds the lock.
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


def _keep_access(path: Path, old: Path) -> None:
    """Give a new file the mode of the old one, if any, and its owners as far as we may."""
    if old.exists():
        status = old.stat()
        if hasattr(os, "chown"):
            with suppress(OSError):
                os.chown(path, -1, status.st_gid)
                os.chown(path, status.st_uid, -1)
        with suppress(PermissionError):  # FAT has no modes
            path.chmod(stat.S_IMODE(status.st_mode))


def _write(path: Path, write: Writer, old: Path) -> None:
    with path.open("xb") as file:
        _keep_access(path, old)  # first, so that private weights are never open to others
        write(file)
        file.flush()
        os.fsync(file.fileno())


def _copy(source: str, target: str) -> None:
    with Path(source).open("rb") as original:
        _write(Path(target), lambda file: shutil.copyfileobj(original, file), Path(source))


@contextmanager
def _staged(writers: Mapping[Path, Contents], reported: Path) -> Iterator[None]:
    """Write each file under its partial name, and remove whatever is left of those in the end."""
    staged: list[Path] = []
    with ExitStack() as undo, failing_to("write it", reported):
        undo.callback(_clear_away, staged)
        for path, write in writers.items():
            refuse_special_file(path)
            old = path if path.exists() else reported
            partial = partial_path(path)
            partial.unlink(missing_ok=True)
            staged.append(partial)
            if isinstance(write, Path):
                _keep_access(write, old)
                shutil.move(write, partial, copy_function=_copy)
            else:
                _write(partial, write, old)
        yield


def _clear_away(paths: Iterable[Path]) -> None:
    """A leftover does no harm, and on some file systems even removing fails on a full disk."""
    for path in paths:
        with suppress(OSError):
            path.unlink()
