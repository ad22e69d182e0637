"""Loading and saving a program with its weights."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rewrite.analysis import verify
from rewrite.errors import FormatError, failing_to
from rewrite.formats.atomic import (
    Contents,
    backup_path,
    locked,
    partial_path,
    refuse_special_file,
    write_together,
)
from rewrite.formats.legacy.paths import (
    combined_weights,
    has_legacy_name,
    is_legacy,
    json_name,
    variable_file,
)
from rewrite.formats.legacy.untranslated import refuse_untranslated
from rewrite.formats.overwriting import refuse_linked_weights, refuse_shared_weights, weights_path
from rewrite.formats.pir.pdiparams import attach_weights, release_weights, write_weights
from rewrite.formats.pir.reader import read_program
from rewrite.formats.pir.writer import write_program
from rewrite.formats.sniffing import refuse_other_kind
from rewrite.ir import Program
from rewrite.ir.collector import paused_collector

MAX_PROGRAM_BYTES = 1 << 30


def load(path: str | os.PathLike[str], *, require_weights: bool = True) -> Program:
    """Read a program from its `.json` or legacy `.pdmodel`, that file's prefix, or its folder.

    Weights are read only when something asks for them. Without `require_weights`, a program whose
    weights file is missing loads all the same: it can be printed and drawn, but not run or saved.
    """
    with paused_collector():
        return _load(find_program(path), require_weights)


def _load(source: Path, require_weights: bool) -> Program:
    with naming(source):
        refuse_other_kind(source)
        status = source.stat()
        if status.st_size > MAX_PROGRAM_BYTES:
            raise FormatError(
                f"it is over the limit of {MAX_PROGRAM_BYTES >> 20} MiB for a program"
            )
        if is_legacy(source):
            from rewrite.formats.legacy.reader import read_legacy  # with all its translations

            return read_legacy(source.read_bytes(), source, require_weights)
        program = read_program(source.read_bytes())
    weights = weights_path(source)
    with naming(weights):
        if weights.exists():
            refuse_other_kind(weights)
            attach_weights(program, weights)
        elif require_weights and (count := len(program.parameters)):
            raise FormatError(f"the weights file is missing; {source.name} has {count} parameters")
    with naming(source):
        # A save takes the program away first, so while it stays, the weights are its own.
        if not os.path.samestat(status, source.stat()):
            raise FormatError("it was replaced while it was being read; try again")
    return program


def save(program: Program, path: str | os.PathLike[str]) -> None:
    """Write the `.json` at `path` and the `.pdiparams` beside it; they may be the program's own.

    An interruption leaves the old pair, the new pair, or a state that `load` refuses. Weights that
    another program in the folder uses are never replaced: that is an error.
    """
    target = Path(path)
    check_target(target)

    def write_json(file: BinaryIO) -> None:
        # A lone surrogate can only have come from a \u escape, and goes back to being one.
        file.writelines(text.encode(errors="backslashreplace") for text in write_program(program))

    def write_records(file: BinaryIO) -> None:
        write_weights(program, file)

    with paused_collector(), naming(target):
        refuse_untranslated(program)
        verify(program)
        records = write_records if program.parameters else None
        _replace_pair(target, write_json, records)


def weights_files(source: Path) -> list[Path]:
    """The files that hold a program's weights, or would. A legacy one may have one per variable."""
    if not is_legacy(source):
        return [weights_path(source)]
    if (combined := combined_weights(source)) is not None:
        return [combined]
    from rewrite.formats.legacy.description import describe

    with suppress(OSError, FormatError):  # loading it will name the cause
        if source.is_file() and source.stat().st_size <= MAX_PROGRAM_BYTES:
            names = sorted(describe(source.read_bytes()).stored)
            return [variable_file(source, name) for name in names]
    return []


def check_target(target: Path) -> None:
    """Raise if no program may be saved at `target`."""
    if target.suffix.lower() != ".json":
        raise FormatError("the name of a program file must end in .json", target)
    with naming(target):
        refuse_special_file(target)
        refuse_special_file(weights_path(target))
        refuse_shared_weights(target)
        refuse_linked_weights(target)


def move_program(source: Path, target: Path) -> None:
    """Move a saved program and its weights over another pair, as safely as `save` replaces it."""
    with naming(target):
        weights = weights_path(source) if weights_path(source).exists() else None
        _replace_pair(target, source, weights)


def _replace_pair(target: Path, program: Contents, weights: Contents | None) -> None:
    with locked(target):
        refuse_shared_weights(target)
        release_weights(weights_path(target))
        write_together(target, program, weights_path(target), weights)


def recover_program(path: Path) -> None:
    """Clear up after a save that was killed: if it was between the renames, undo them."""
    weights = weights_path(path)
    with naming(path), locked(path):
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


def find_program(path: str | os.PathLike[str]) -> Path:
    """Return the program file that a file name, a prefix or a folder stands for."""
    with naming(Path(path)):
        return _find(Path(path))


def _find(given: Path) -> Path:
    if given.is_dir():
        return _find_in_folder(given)
    prefixed = given.with_name(f"{given.name}.json")
    if given.suffix == ".pdiparams":
        prefixed = given.with_suffix(".json")
    elif given.exists():
        return given
    if prefixed.is_file():
        return prefixed
    for candidate in (given, prefixed):
        _refuse_interrupted(candidate)
    if (legacy := prefixed.with_suffix(".pdmodel")).is_file():
        return legacy
    if given.exists():
        raise FormatError("it holds only weights, and there is no .json beside it", given)
    raise FormatError("there is no such file or folder", given)


def _find_in_folder(folder: Path) -> Path:
    usual = folder / "inference.json"
    if usual.exists():
        return usual
    _refuse_interrupted(usual)
    for backup in sorted(folder.glob(backup_path(Path("*.json")).name)):
        if not any(map(looks_like_program, folder.glob("*.json"))):
            _refuse_interrupted(backup.with_suffix(""))
    found = sorted(filter(looks_like_program, folder.iterdir()))
    found = [path for path in found if not (is_finder_data(path) or is_superseded(path))]
    if (usual := folder / "inference.pdmodel") in found and all(map(is_legacy, found)):
        return usual
    if len(found) > 1:
        names = ", ".join(path.name for path in found)
        raise FormatError(f"the folder has several programs; name one of {names}", folder)
    if found:
        return found[0]
    raise FormatError("the folder has no program, such as an inference.json", folder)


def looks_like_program(path: Path) -> bool:
    """Tell a program, even a damaged one, from other files."""
    if has_legacy_name(path.name):
        return is_legacy(path)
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


def is_superseded(path: Path) -> bool:
    """Whether a legacy program has a PIR one of its name beside it, which then counts."""
    newer = path.with_name(json_name(path.name))
    return newer != path and os.path.lexists(newer) and looks_like_program(newer)


def is_finder_data(path: Path) -> bool:
    """Archives made on macOS hold a ._NAME with the attributes of each NAME."""
    return path.name.startswith("._") and os.path.lexists(path.with_name(path.name[2:]))


def _refuse_interrupted(path: Path) -> None:
    if backup_path(path).exists():
        raise FormatError(
            "a save was interrupted here. The old files are whole: to get them back, take "
            f"'.pirw-old' off the name of {backup_path(weights_path(path)).name}, if it is there, "
            f"and then off {backup_path(path).name}",
            path,
        )


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Make each error name the file."""
    try:
        with failing_to("use it", path):
            yield
    except FormatError as error:
        error.path = error.path or path
        raise
