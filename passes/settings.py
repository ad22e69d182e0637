"""All that decides what optimizing a file gives. It is plain data, so it can go to a worker."""

import dataclasses
import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from passes.optimizer import DEFAULT, adjust, make_pipeline
from passes.targets import DEFAULT_TARGET, FORMER_PASSES
from passes.tuning.saved import Choices
from rewrite import Pass
from rewrite.errors import UsageError, suggestion
from rewrite.pipeline import Registry, Target

_FILE_KEYS = {"passes": list, "plugins": list, "skip": list, "target": str, "options": dict}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The fields are the options of `pirw optimize`; `inputs` names an .npz file."""

    passes: Sequence[str] | None = None
    plugins: Sequence[str | os.PathLike[str]] = ()
    skip: Sequence[str] = ()
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    target: str = DEFAULT_TARGET
    check: bool = True
    strict: bool = False
    verify_each: bool = False
    tolerance: float = 1e-4
    shapes: Mapping[str, Sequence[int]] | None = None
    inputs: str | os.PathLike[str] | None = None
    device: str = "cpu"
    verify: bool = False
    python: str | os.PathLike[str] | None = None
    choices: Choices | None = None

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str]) -> Self:
        """Read a pipeline file. Its plug-ins are named relative to it."""
        try:
            data = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise UsageError(f"cannot read the pipeline: {error.strerror}", path) from None
        except ValueError as error:
            raise UsageError(f"it is not valid TOML in UTF-8: {error}", path) from None
        for key, value in data.items():
            if key not in _FILE_KEYS:
                raise UsageError(f"there is no key {key!r}{suggestion(key, _FILE_KEYS)}", path)
            if not _has_form(value, _FILE_KEYS[key]):
                form = {list: "a list of strings", str: "a string", dict: "a table for each pass"}
                raise UsageError(f"{key} must be {form[_FILE_KEYS[key]]}", path)
        data["plugins"] = [Path(path).parent / plugin for plugin in data.get("plugins", ())]
        return cls(**data)

    def merged(self, **changes: Any) -> Self:
        """Lay the command line over a pipeline file: plug-ins, skips and options add up."""
        changes["plugins"] = [*self.plugins, *changes.get("plugins", ())]
        changes["skip"] = [*self.skip, *changes.get("skip", ())]
        added = changes.get("options", {})
        changes["options"] = {
            name: {**self.options.get(name, {}), **added.get(name, {})}
            for name in (*self.options, *added)
        }
        return dataclasses.replace(self, **{k: v for k, v in changes.items() if v is not None})

    def pipeline(self) -> list[Pass]:
        """Load the plug-ins, and return the passes to run."""
        passes = make_pipeline(self.passes, Registry(self.plugins), self.find_target())
        former = FORMER_PASSES.get(self.target, {}) if self.passes in (None, [DEFAULT]) else {}
        skip = [name for each in self.skip for name in former.get(each, (each,))]
        return adjust(passes, skip, self.options)

    def find_target(self) -> Target:
        """Load the plug-ins, and return the target that `target` names."""
        return Registry(self.plugins).find_target(self.target)


def _has_form(value: Any, kind: type) -> bool:
    if not isinstance(value, kind):
        return False
    if isinstance(value, dict):
        return all(isinstance(table, dict) for table in value.values())
    return isinstance(value, list | str) and all(isinstance(item, str) for item in value)
