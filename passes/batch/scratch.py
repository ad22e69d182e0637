"""Keeping a second run out of an output folder, and clearing away what a run leaves."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from rewrite.errors import failing_to
from rewrite.formats.atomic import LOCK, hold_lock

_SCRATCH = ".pirw-work-"


@contextlib.contextmanager
def claim(folder: Path) -> Iterator[Path]:
    """Hold a folder, and yield a scratch folder in it. If it was made in vain, it goes again."""
    made = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    scratch = folder.absolute() / f"{_SCRATCH}{uuid.uuid4().hex}"
    with contextlib.ExitStack() as undo:
        undo.callback(_remove_empty, made)
        with failing_to("write into it", folder):
            folder.mkdir(parents=True, exist_ok=True)
            undo.enter_context(hold_lock(folder / LOCK, folder, wait=False))
            undo.callback(_remove_scratch, folder)
            _remove_scratch(folder)
            scratch.mkdir()
        yield scratch


def _remove_scratch(folder: Path) -> None:
    for scratch in folder.glob(f"{_SCRATCH}*"):
        shutil.rmtree(scratch, ignore_errors=True)


def _remove_empty(folders: list[Path]) -> None:
    with contextlib.suppress(OSError):
        for folder in folders:
            folder.rmdir()
