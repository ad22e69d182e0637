"""Reading a legacy model: its program, translated to PIR, and its weights."""

from pathlib import Path

from rewrite.analysis import verify
from rewrite.errors import FormatError, StructureError, about, counted, failing_to
from rewrite.formats.legacy.description import describe
from rewrite.formats.legacy.paths import combined_weights, variable_file
from rewrite.formats.legacy.sizes import open_input_sizes
from rewrite.formats.legacy.translator import Translator
from rewrite.formats.legacy.untranslated import untranslated_ops
from rewrite.formats.overwriting import weights_path
from rewrite.formats.pir.pdiparams import attach_records
from rewrite.formats.sniffing import refuse_other_kind
from rewrite.ir import Program, Value
from rewrite.ir.collector import paused_collector


def read_legacy(data: bytes, source: Path, require_weights: bool) -> Program:
    """Translate the bytes of the file `source`, and attach the weights that lie beside it."""
    with paused_collector():
        try:
            translator = Translator(describe(data))
            _attach_weights(translator.b.program.parameters, source, require_weights)
            program = translator.run()
            verify(program)
        except StructureError as error:
            raise FormatError(f"it is damaged: {error.message}") from None
        if untranslated_ops(program) is None:  # else the declared types are all that we know
            open_input_sizes(program)
    return program


def _attach_weights(parameters: dict[str, Value], source: Path, required: bool) -> None:
    if (combined := combined_weights(source)) is not None:
        _attach(parameters, combined)
        return
    files = {name: variable_file(source, name) for name in parameters}
    missing = [name for name, file in files.items() if not file.exists()]
    if not missing:
        for name, file in files.items():
            _attach({name: parameters[name]}, file)
    elif required and len(missing) < len(files):
        count = counted(len(missing), "variable")
        raise FormatError(f"the weights of {count} are missing, such as this", files[missing[0]])
    elif required:
        raise FormatError(
            f"the weights file is missing; {source.name} has {len(files)} parameters",
            weights_path(source) if source.suffix else source.with_name("__params__"),
        )


def _attach(parameters: dict[str, Value], path: Path) -> None:
    with about(path), failing_to("use it", path):
        refuse_other_kind(path)
        attach_records(parameters, path)
