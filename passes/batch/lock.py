"""Keeping a second run out of an output folder, and clearing away what a run leaves."""

import contextlib
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path

from rewrite.errors import FormatError, UsageError

_LOCK = ".pirw-lock"
_SCRATCH = ".pirw-work-"


@contextlib.contextmanager
def claim(folder: Path) -> Iterator[Path]:
    """Hold a folder, and yield a scratch folder in it. If it was made in vain, it goes again."""
    made = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    scratch = folder.absolute() / f"{_SCRATCH}{uuid.uuid4().hex}"
    with contextlib.ExitStack() as undo:
        undo.callback(_remove_empty, made)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            undo.enter_context(_locked(folder / _LOCK))
            undo.callback(_remove_scratch, folder)
            _remove_scratch(folder)
            scratch.mkdir()
        except OSError as error:
            raise FormatError(f"cannot write into it: {error.strerror}", folder) from error
        yield scratch


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """The system frees the lock of a process that dies, so a file that is left stops nobody."""
    with path.open("ab") as file:
        try:
            _lock(file.fileno())
            # The run before may have removed the file between our opening and locking it.
            is_ours = os.path.samestat(os.fstat(file.fileno()), path.stat())
        except (BlockingIOError, PermissionError, FileNotFoundError):
            is_ours = False
        if not is_ours:
            raise UsageError("another run is writing into this folder", path.parent)
        try:
            yield
        finally:
            if sys.platform == "win32":
                file.close()  # there an open file cannot be removed
            with contextlib.suppress(OSError):
                path.unlink()


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import errno
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:  # some cluster file systems have no locks
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                raise


def _remove_scratch(folder: Path) -> None:
    for scratch in folder.glob(f"{_SCRATCH}*"):
        shutil.rmtree(scratch, ignore_errors=True)


def _remove_empty(folders: list[Path]) -> None:
    with contextlib.suppress(OSError):
        for folder in folders:
            folder.rmdir()
