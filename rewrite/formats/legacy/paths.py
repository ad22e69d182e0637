"""Which files make up a legacy model, and what its translation is called."""

import os
from pathlib import Path, PureWindowsPath

from rewrite.errors import FormatError
from rewrite.formats.overwriting import weights_path
from rewrite.formats.sniffing import starts_as_legacy

IN_PLACE = "a legacy program is never replaced; write its translation to another folder, with -o"

_BARE_NAMES = ("__model__", "model")  # what Paddle 1 and its model suites call a program


def has_legacy_name(name: str) -> bool:
    return name.lower().endswith(".pdmodel") or name in _BARE_NAMES


def is_legacy(path: Path) -> bool:
    """Whether a file is a legacy program: by its name, or else by its first bytes."""
    if path.suffix.lower() == ".pdmodel" or path.name == "__model__":
        return True
    return path.suffix.lower() != ".json" and path.is_file() and starts_as_legacy(path)


def json_name(name: str) -> str:
    """The name, with any folders before it, under which a program is saved."""
    if name.lower().endswith(".json"):
        return name
    if os.path.basename(name) == "__model__":  # noqa: PTH119
        return name.removesuffix("__model__") + "inference.json"
    return os.path.splitext(name)[0] + ".json"  # noqa: PTH122


def combined_weights(program: Path) -> Path | None:
    """The one file with all weights of a legacy program, if there is one."""
    bare = () if program.suffix else ("__params__", "params")
    candidates = (weights_path(program), *map(program.with_name, bare))
    return next((path for path in candidates if path.exists()), None)


def variable_file(program: Path, name: str) -> Path:
    """The file of one variable. As in Paddle, a name that starts with / is in the folder too."""
    parts = name.replace("\\", "/").split("/")
    if ".." in parts or "\0" in name or any(PureWindowsPath(part).drive for part in parts):
        raise FormatError(f"the variable name {name!r} leaves the model's folder", program)
    return program.parent.joinpath(*name.split("/"))
