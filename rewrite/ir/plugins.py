"""Entry points: how the engine finds commands, passes and pictures that it must not import."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from rewrite.errors import UsageError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint, EntryPoints

LOADED_PACKAGES: set[str] = set()  # those that an entry point was loaded from


@functools.cache
def _installed() -> EntryPoints:
    from importlib import metadata

    return metadata.EntryPoints(e for d in metadata.distributions() for e in d.entry_points)


def entry_points(group: str) -> dict[str, EntryPoint]:
    """The entry points of a group by name, in an order that does not depend on the disk."""
    found: dict[str, EntryPoint] = {}
    for entry in _installed():
        if entry.group == group:  # `select` takes twenty times as long
            found.setdefault(entry.name, entry)
    return dict(sorted(found.items()))


def load_entry_point(group: str, name: str) -> Any:
    """Import what an installed package offers under this name."""
    entry = entry_points(group).get(name)
    if entry is None:
        raise UsageError(f"no installed package provides {name!r} in the group {group}")
    LOADED_PACKAGES.add(entry.module.partition(".")[0])
    try:
        return entry.load()
    except Exception as error:
        raise UsageError(f"cannot load {entry.value}, of the group {group}: {error!r}") from error
