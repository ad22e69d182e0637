"""Optimizing one saved program."""

import os
from collections.abc import Sequence
from pathlib import Path

from passes.optimizer import optimize
from passes.settings import Settings
from rewrite import load, save
from rewrite.cli import about, read_arrays
from rewrite.formats import find_program
from rewrite.patterns import Observer
from rewrite.pipeline import Report, WrongRewriteError


def optimize_file(
    source: str | os.PathLike[str],
    target: str | os.PathLike[str],
    settings: Settings | None = None,
    observers: Sequence[Observer] = (),
) -> Report:
    """Load, optimize and save; `target` is a .json, and may be the source. Errors name the file.

    After an error no program is written. For a wrong rewrite, a reproducer is saved in the folder
    NAME-reproducer beside `target`.
    """
    settings = settings or Settings()
    passes = settings.pipeline()
    inputs = None if settings.inputs is None else read_arrays(settings.inputs)
    program = load(source)
    with about(find_program(source)):
        try:
            report = optimize(
                program,
                passes,
                settings.check,
                strict=settings.strict,
                tolerance=settings.tolerance,
                shapes=settings.shapes,
                inputs=inputs,
                observers=observers,
            )
        except WrongRewriteError as error:
            if error.reproducer is not None:
                folder = Path(target).with_name(f"{Path(target).stem}-reproducer")
                path, size = error.reproducer.save(folder), error.reproducer.program.op_count
                error.message += f"\n  a reproducer of {size} ops, with inputs.npz: {path}"
            error.message += "\n  no model was written"
            raise
        save(program, target)
    return report
