"""How a command writes: it asks here first, and then calls `save` or `write_file`.

    with program_output(source, output, in_place) as target:
        program = load(source)
        ...
        save(program, target)

    check_output(output, ".npz", source)
    ...
    write_file(output, contents)

Asking comes before the work, so a refusal costs no time.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from rewrite.errors import UsageError
from rewrite.formats.atomic import locked, refuse_special_file
from rewrite.formats.files import (
    check_target,
    find_program,
    looks_like_program,
    naming,
    weights_files,
)
from rewrite.formats.legacy.paths import IN_PLACE, is_legacy, json_name
from rewrite.formats.origins import note_origin
from rewrite.formats.overwriting import is_same_entry, replaces, weights_path


def names_a_program(output: Path) -> bool:
    """Any other output of a command that writes programs is a folder."""
    return output.suffix.lower() == ".json"


def program_target(source: Path, output: Path | None, in_place: bool) -> Path:
    """Return the .json that `-o` or `--in-place` stands for, or raise if a file would be lost."""
    if output is None and not in_place:
        raise UsageError("say where to write, with -o OUT or --in-place")
    if output is not None and in_place:
        raise UsageError("give either an output or --in-place, not both")
    source = find_program(source)
    if output is None:
        if is_legacy(source):
            raise UsageError(IN_PLACE, source)
        target = source
    else:
        target = output if names_a_program(output) else output / _saved_name(source)
        with naming(target):
            if is_same_entry(target, source):
                raise UsageError("it is the input too; to replace it, use --in-place", target)
            for written in (target, weights_path(target)):
                if any(replaces(written, read) for read in (source, *weights_files(source))):
                    hint = "" if is_legacy(source) else ", or use --in-place"
                    raise UsageError(
                        f"the input uses this file; name another output{hint}", written
                    )
    check_target(target)
    return target


def _saved_name(source: Path) -> str:
    return json_name(source.name) if is_legacy(source) else source.name


@contextmanager
def program_output(source: Path, output: Path | None, in_place: bool) -> Iterator[Path]:
    """Yield the `program_target`. Load inside the `with`, so that runs in place take turns."""
    target, origin = program_target(source, output, in_place), find_program(source)
    with locked(target) if in_place else nullcontext():
        yield target
    if not in_place:
        note_origin(source, origin, target)


def check_output(output: Path, suffix: str, *inputs: Path | None) -> None:
    """Raise unless a file of the kind `suffix` can go to `output` with nothing lost.

    `inputs` are the files that the command reads; a program stands for its weights too. A name
    without the suffix will do only if it holds nothing yet.
    """
    with naming(output):
        refuse_special_file(output)
        for source in map(find_program, filter(None, inputs)):
            if any(replaces(output, read) for read in (source, *weights_files(source))):
                raise UsageError("it is an input of this run, and would be lost", output)
        if looks_like_program(output):
            raise UsageError("it is the name of a program, which could be lost", output)
        if output.suffix.lower() == suffix:
            return
        holds_data = os.path.lexists(output) and output.lstat().st_size > 0
        if holds_data or output.suffix.lower() in (".json", ".pdiparams", ".pdmodel"):
            raise UsageError(
                f"it names a file of another kind, which could be lost; end the name in {suffix}",
                output,
            )
