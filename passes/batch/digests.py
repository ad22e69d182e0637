"""Digests of all that decides an output, by which a rerun knows that it may leave it."""

import ast
import hashlib
import json
import os
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from passes.settings import Settings
from rewrite.formats.files import weights_files

# The environment variables that a result depends on; they travel to the workers with each job.
SWITCHES = ("stride_in_no_check_dy2st_diff",)
_OPTIONAL = (
    "device",
    "verify",
    "python",
    "choices",
)  # unused, they leave the digests of old records valid


def digest_program(path: Path) -> str | None:
    """The digest of a program and its weights; None unless they are files that can be read."""
    weights = (_digest_file(file) if os.path.lexists(file) else "" for file in weights_files(path))
    parts = [_digest_file(path), *weights]
    return None if None in parts else _digest(parts)


def digest_recipe(settings: Settings) -> str:
    """The digest of the settings and of the code that they run. No path enters it."""
    plugins = [_plugin_files(Path(plugin)) for plugin in settings.plugins]
    return _digest(
        {
            **{k: value for k, value in vars(settings).items() if k not in _OPTIONAL},
            **({"device": settings.device} if settings.device != "cpu" else {}),
            **({"choices": vars(settings.choices)} if settings.choices else {}),
            **({"runtimes": _runtime_versions(settings)} if settings.verify else {}),
            "skip": sorted(set(settings.skip)),
            "plugins": [[_digest_file(file) for file in files] for files in plugins],
            "inputs": settings.inputs and _digest_file(Path(settings.inputs)),
            "switches": [os.environ.get(name) for name in SWITCHES],
            "versions": _versions(),
        }
    )


def _runtime_versions(settings: Settings) -> dict[str, str]:
    """A result that was verified in one Paddle is verified again in another."""
    from passes.runtimes.client import Runtimes
    from passes.runtimes.verification import versions_for

    with Runtimes(settings.python) as runtimes:
        return versions_for(runtimes, settings.find_target())


def _digest(data: object) -> str:
    text = json.dumps(data, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _plain(value: object) -> object:
    return sorted(map(repr, value)) if isinstance(value, set | frozenset) else repr(value)


def _digest_file(path: Path) -> str | None:
    try:
        if not path.is_file():  # opening a pipe would wait for ever
            return None
        with path.open("rb", buffering=0) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def _versions() -> list[tuple[str, str]]:
    """Our version, and those of the installed packages that bring passes or ops."""
    owners = {entry.dist for entry in metadata.entry_points(group="pirw.passes")}
    return sorted({(owner.name, owner.version) for owner in owners if owner is not None})


def _plugin_files(plugin: Path) -> list[Path]:
    """A plug-in, and the modules and packages beside it that it imports, directly or not."""
    folder = plugin.resolve().parent
    files = [plugin.resolve()]
    for file in files:  # it grows
        for name in _imported_names(file):
            if name not in ("rewrite", "passes", "viz"):
                found = [folder / f"{name}.py", *sorted((folder / name).glob("**/*.py"))]
                files += [path for path in found if path not in files and path.is_file()]
    return files


def _imported_names(file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
