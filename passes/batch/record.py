"""The record of an output tree: what each program was made from. See docs/batch.md.

An entry holds the digest of the output too, and counts only while the files match it. So an entry
that is lost, damaged or ahead of its files costs work, and never gives a wrong result.
"""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from passes.batch.report import Figures
from rewrite.errors import failing_to
from rewrite.formats import write_file

NAME = ".pirw-record"
VERSION = 1

_HEADER = {"format": "pirw-record", "version": VERSION}


@dataclass(frozen=True, slots=True)
class Entry:
    """Three digests and the figures; or, for input that does not load, two and the `damage`.

    `in_place` tells a folder that was optimized in place from one that is an output.
    """

    recipe: str
    input: str
    output: str | None = None
    figures: Figures | None = None
    damage: str | None = None
    in_place: bool = False


class Record:
    """The entries by program name. `problem` says what could not be read of the file."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / NAME
        self.entries: dict[str, Entry] = {}
        self.problem: str | None = None
        self._can_append = False
        try:
            self._read()
        except FileNotFoundError:
            pass
        except OSError as error:
            self.problem = f"cannot read it: {error.strerror}"

    def add(self, name: str, entry: Entry) -> None:
        """Append an entry, which takes the place of any earlier one of its name."""
        if not self._can_append:
            self._rewrite()
        self._can_append = False  # after a failure, half a line may be there
        with failing_to("write it", self.path), self.path.open("ab") as file:
            file.write(_line(name, entry))
        self._can_append = True
        self.entries[name] = entry

    def settle(self) -> None:
        """Leave one line for each program, in order, whatever the order of the work was."""
        if self.entries or self.path.exists():
            self._rewrite()

    def _rewrite(self) -> None:
        lines = [_line(name, self.entries[name]) for name in sorted(self.entries)]
        contents = b"".join([json.dumps(_HEADER).encode() + b"\n", *lines])
        if self.problem or not self.path.is_file() or self.path.read_bytes() != contents:
            write_file(self.path, contents)

    def _read(self) -> None:
        with self.path.open("rb") as file:
            header = _parse(file.readline())
            if header != _HEADER:
                is_ours = header.get("format") == _HEADER["format"]
                kind = f"of version {header.get('version')!r}, not {VERSION}"
                self.problem = f"it is {kind if is_ours else 'damaged'}, so all is done again"
                return
            for line in file:
                try:
                    fields = _parse(line)
                    name, entry = fields.pop("name"), _entry(fields)
                    self.entries[_typed(name, str)] = entry
                except (KeyError, TypeError):
                    self.problem = "some lines are damaged, so their programs are done again"


def _line(name: str, entry: Entry) -> bytes:
    fields: dict[str, Any] = {"name": name, "recipe": entry.recipe, "input": entry.input}
    if entry.figures is None:
        fields["damage"] = entry.damage
    else:
        fields |= {"output": entry.output, "figures": entry.figures.to_json()}
    if entry.in_place:
        fields["in_place"] = True
    return json.dumps(fields).encode() + b"\n"


def _parse(line: bytes) -> dict[str, Any]:
    try:
        parsed = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _entry(fields: dict[str, Any]) -> Entry:
    digests = _typed(fields["recipe"], str), _typed(fields["input"], str)
    in_place = _typed(fields.get("in_place", False), bool)
    if "damage" in fields:
        return Entry(*digests, damage=_typed(fields["damage"], str), in_place=in_place)
    stored = {"verified_in": ""} | fields["figures"]
    figures = [_typed(stored[f.name], f.type) for f in dataclasses.fields(Figures)]
    return Entry(*digests, _typed(fields["output"], str), Figures(*figures), in_place=in_place)


def _typed(value: Any, kind: Any) -> Any:
    if type(value) is not kind:
        raise TypeError
    return value
