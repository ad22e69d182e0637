"""The markup, scripts and styles of the pages, and joining them so that a page is one file."""

import re
from importlib import resources

# Each module comes after those that it imports. They end up in one scope, so their names differ.
_MODULES = "dom items address camera costs level panes details search lists keys main"
_STYLE_SHEETS = "theme frame picture sidebar report"
_IMPORT_OR_EXPORT = re.compile(r"^import [^;]*;\n|^export ", re.MULTILINE)


def read(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text("utf-8")


def script() -> str:
    return "".join(_IMPORT_OR_EXPORT.sub("", read(f"{name}.js")) for name in _MODULES.split())


def styles() -> str:
    return "".join(read(f"{name}.css") for name in _STYLE_SHEETS.split())
