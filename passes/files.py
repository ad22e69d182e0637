"""Optimizing one saved program."""

import os
from collections.abc import Sequence
from pathlib import Path

from passes.optimizer import optimize
from passes.settings import Settings
from passes.tuning.paddlex import configured_shapes
from passes.tuning.saved import Choices
from rewrite import Pass, Program, load, save
from rewrite.errors import FormatError, ResultsDifferError, about
from rewrite.formats import find_program
from rewrite.formats.files import check_target
from rewrite.formats.legacy.paths import is_legacy
from rewrite.formats.legacy.untranslated import refuse_untranslated
from rewrite.formats.npz import read_arrays
from rewrite.formats.outputs import program_output
from rewrite.formats.overwriting import is_same_entry
from rewrite.patterns import Observer
from rewrite.pipeline import Report, VerifyEach, WrongRewriteError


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
    passes = settings.pipeline()  # first, since plug-ins may define the program's ops
    source, target = find_program(source), Path(target)
    check_target(target)
    in_place = is_same_entry(source, target)
    with program_output(source, None if in_place else target, in_place), about(source):
        program = load(source)
        report = optimize_loaded(program, passes, settings, observers, source, target)
        save(program, target)
    return report


def optimize_loaded(
    program: Program,
    passes: Sequence[Pass],
    settings: Settings,
    observers: Sequence[Observer],
    source: Path,
    target: Path,
) -> Report:
    """The step between loading and saving.

    The folder of `source` may say what sizes the model runs at. A reproducer goes beside `target`.
    """
    refuse_untranslated(program)  # before the work, since it could not be saved
    usual, warnings = {}, []
    try:
        usual = configured_shapes(program, source)
    except FormatError as error:
        warnings.append(("sizes", f"the sizes in inference.yml are not used: {error.message}"))
    try:
        report = optimize(
            program,
            passes,
            settings.check,
            target=settings.find_target(),
            strict=settings.strict,
            tolerance=settings.tolerance,
            device=settings.device,
            shapes=settings.shapes,
            inputs=None if settings.inputs is None else read_arrays(settings.inputs),
            observers=[*observers, VerifyEach()] if settings.verify_each else observers,
            verify=settings.verify,
            python=settings.python,
            choices=settings.choices or Choices({**usual, **(settings.shapes or {})}),
            legacy=source if is_legacy(source) else None,
        )
    except ResultsDifferError as error:
        if isinstance(error, WrongRewriteError) and error.reproducer is not None:
            path = error.reproducer.save(target.with_name(f"{target.stem}-reproducer"))
            size = error.reproducer.program.op_count
            error.message += f"\n  a reproducer of {size} ops, with inputs.npz: {path}"
        error.message += "\n  no model was written"
        raise
    report.warnings += warnings
    return report
