"""Loading and saving a program with its weights."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from rewrite.analysis import verify
from rewrite.errors import FormatError
from rewrite.formats.atomic import backup_path, partial_path, write_together
from rewrite.formats.impostors import LEGACY, identify_impostor
from rewrite.formats.json_reader import read_program
from rewrite.formats.json_writer import write_program
from rewrite.formats.pdiparams import attach_weights, write_weights
from rewrite.ir import Program
from rewrite.ir.collector import paused_collector

MAX_PROGRAM_BYTES = 1 << 30


def load(path: str | os.PathLike[str], *, require_weights: bool = True) -> Program:
    """Read a program from its `.json`, that file's prefix, or its folder.

    Weights are read only when something asks for them. Without `require_weights`, a program whose
    weights file is missing loads all the same: it can be printed and drawn, but not run or saved.
    """
    with _reading(Path(path)):
        source = find_program(path)
    with _reading(source):
        _refuse_impostor(source)
        if source.stat().st_size > MAX_PROGRAM_BYTES:
            raise FormatError(
                f"it is over the limit of {MAX_PROGRAM_BYTES >> 20} MiB for a program"
            )
        program = read_program(source.read_bytes())
    weights = weights_path(source)
    with _reading(weights):
        if weights.exists():
            _refuse_impostor(weights)
            attach_weights(program, weights)
        elif require_weights and (count := len(program.parameters)):
            raise FormatError(f"the weights file is missing; {source.name} has {count} parameters")
    return program


def save(program: Program, path: str | os.PathLike[str]) -> None:
    """Write the `.json` at `path` and the `.pdiparams` beside it; they may be the program's own.

    An interruption leaves the old pair, the new pair, or a state that `load` refuses.
    """
    target = Path(path)
    if target.suffix.lower() != ".json":
        raise FormatError("the name of a program file must end in .json", target)

    def write_json(file: BinaryIO) -> None:
        # A lone surrogate can only have come from a \u escape, and goes back to being one.
        file.writelines(text.encode(errors="backslashreplace") for text in write_program(program))

    def write_records(file: BinaryIO) -> None:
        write_weights(program, file)

    with paused_collector(), _reading(target):
        verify(program)
        records = write_records if program.parameters else None
        write_together(target, write_json, weights_path(target), records)


def move_program(source: Path, target: Path) -> None:
    """Move a saved program and its weights over another pair, as safely as `save` replaces it."""
    with _reading(target):
        weights = weights_path(source) if weights_path(source).exists() else None
        write_together(target, source, weights_path(target), weights)


def recover_program(path: Path) -> None:
    """Clear up after a save that was killed: if it was between the renames, undo them."""
    weights = weights_path(path)
    with _reading(path):
        if backup_path(path).exists() and not path.exists():
            if backup_path(weights).exists():
                backup_path(weights).replace(weights)
            elif not read_program(backup_path(path).read_bytes()).parameters:
                weights.unlink(missing_ok=True)  # they can only be the new program's
            backup_path(path).replace(path)
        if path.exists():
            for file in (weights, path):
                for leftover in (partial_path(file), backup_path(file)):
                    if os.path.lexists(leftover):
                        leftover.unlink()


def weights_path(program_path: Path) -> Path:
    return program_path.with_suffix(".pdiparams")


def find_program(path: str | os.PathLike[str]) -> Path:
    """Return the program file that a file name, a prefix or a folder stands for."""
    given = Path(path)
    if given.is_dir():
        return _find_in_folder(given)
    prefixed = given.with_name(f"{given.name}.json")
    if given.suffix == ".pdiparams":
        if given.exists() and not given.with_suffix(".json").exists():
            raise FormatError("it holds only weights, and there is no .json beside it", given)
        prefixed = given.with_suffix(".json")
    elif given.exists():
        return given
    if prefixed.is_file():
        return prefixed
    for candidate in (given, prefixed):
        _refuse_interrupted(candidate)
    for legacy in (given.with_name(f"{given.name}.pdmodel"), given.with_suffix(".pdmodel")):
        if legacy.is_file():
            raise FormatError(LEGACY, legacy)
    raise FormatError("there is no such file or folder", given)


def _find_in_folder(folder: Path) -> Path:
    usual = folder / "inference.json"
    if usual.exists():
        return usual
    _refuse_interrupted(usual)
    found = sorted(path for path in folder.glob("*.json") if looks_like_program(path))
    if len(found) > 1:
        names = ", ".join(path.name for path in found)
        raise FormatError(f"the folder has several programs; name one of {names}", folder)
    if found:
        return found[0]
    for backup in sorted(folder.glob(backup_path(Path("*.json")).name)):
        _refuse_interrupted(backup.with_suffix(""))
    for legacy in sorted(folder.glob("*.pdmodel")):
        raise FormatError(LEGACY, legacy)
    raise FormatError("the folder has no program, such as an inference.json", folder)


def looks_like_program(path: Path) -> bool:
    """Tell a program, even a damaged one, from other JSON."""
    if path.suffix.lower() != ".json":
        return False
    if path.name == "inference.json" or weights_path(path).exists():
        return True
    if not path.is_file():
        return False
    mark, tail = b"base_code", b""
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            tail = tail[-len(mark) :] + chunk.replace(b"\0", b"")  # UTF-16 and UTF-32 too
            if mark in tail:
                return True
    return False


def _refuse_interrupted(path: Path) -> None:
    if backup_path(path).exists():
        raise FormatError(
            "a save was interrupted here. The old files are whole: to get them back, take "
            f"'.pirw-old' off the name of {backup_path(weights_path(path)).name}, if it is there, "
            f"and then off {backup_path(path).name}",
            path,
        )


def _refuse_impostor(path: Path) -> None:
    if not path.is_file():
        raise FormatError("it is not a regular file")
    if (problem := identify_impostor(path)) is not None:
        raise FormatError(problem)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Make each error name the file."""
    try:
        yield
    except OSError as error:
        raise FormatError(f"cannot use it: {error.strerror or error}", path) from error
    except FormatError as error:
        error.path = error.path or path
        raise
