"""The choices that `--tune` made, and the file that keeps them."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from rewrite.analysis.concrete_shapes import InputShapes
from rewrite.errors import FormatError, failing_to
from rewrite.formats.atomic import refuse_special_file, write_file

_FORMAT, _VERSION = "pirw choices", 1
_MOST_BYTES = 1 << 22


@dataclass(frozen=True)
class Choices:
    """The input `shapes` that a model runs at, and for each kind of site whether to use a form.

    The cost model decides at the sites that `answers` leaves out.
    """

    shapes: InputShapes = field(default_factory=dict)
    answers: Mapping[str, bool] = field(default_factory=dict)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON file for `load`."""
        data = {
            "format": _FORMAT,
            "version": _VERSION,
            "shapes": {name: list(shape) for name, shape in self.shapes.items()},
            "answers": dict(sorted(self.answers.items())),
        }
        write_file(path, json.dumps(data, indent=2).encode() + b"\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote, or raise `FormatError`."""
        refuse_special_file(Path(path))
        with failing_to("read it", path), Path(path).open("rb") as file:
            contents = file.read(_MOST_BYTES)
        try:
            data = json.loads(contents)
        except (ValueError, RecursionError):
            data = None
        if not isinstance(data, dict) or data.get("format") != _FORMAT:
            raise FormatError("it is not a file that --save-choices wrote", path)
        if data.get("version") != _VERSION:
            version = data.get("version")
            raise FormatError(f"it has version {version}, and this release reads {_VERSION}", path)
        shapes, answers = data.get("shapes"), data.get("answers")
        if not (isinstance(shapes, dict) and all(map(_is_shape, shapes.values()))):
            raise FormatError('"shapes" must give a list of sizes for each input', path)
        if not (isinstance(answers, dict) and all(type(a) is bool for a in answers.values())):
            raise FormatError('"answers" must give true or false for each site', path)
        return cls({name: tuple(shape) for name, shape in shapes.items()}, answers)


def _is_shape(data: Any) -> bool:
    return isinstance(data, list) and all(type(n) is int and 0 <= n < 1 << 31 for n in data)
