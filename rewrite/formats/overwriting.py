"""What a write must not replace: a command's inputs, and weights that another program uses.

A write replaces a link, not the file behind it. So it changes what a path reads only if it
replaces that path, or one of the links and the file that the path leads through.
"""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from rewrite.errors import UsageError

_JSON_SUFFIXES = ["." + "".join(each) for each in itertools.product("jJ", "sS", "oO", "nN")]
_PROGRAM_SUFFIXES = (*_JSON_SUFFIXES, ".pdmodel")
_MOST_LINKS = 40  # where Linux gives up


def weights_path(program_path: Path) -> Path:
    """The weights file that goes with a program file."""
    return program_path.with_suffix(".pdiparams")


def link_chain(path: Path) -> Iterator[Path]:
    """Yield the path and each one that it links to in turn, with their folders resolved."""
    for _ in range(_MOST_LINKS):
        yield (path := Path(os.path.realpath(path.parent), path.name))
        if not path.is_symlink():
            return
        path = path.parent / path.readlink()


def is_same_entry(first: Path, second: Path) -> bool:
    """Whether both name one entry of one folder, also where the file system ignores case."""
    return (
        first.name.casefold() == second.name.casefold()
        and os.path.lexists(first)
        and os.path.lexists(second)
        and os.path.samestat(first.lstat(), second.lstat())
        and first.parent.samefile(second.parent)
    )


def replaces(written: Path, read: Path) -> bool:
    """Whether writing one path changes what the other reads."""
    return any(is_same_entry(written, step) for step in link_chain(read))


def programs_using(weights: Path) -> list[Path]:
    """The programs that read a weights file by its name, legacy ones too."""
    return [path for path in map(weights.with_suffix, _PROGRAM_SUFFIXES) if path.exists()]


def refuse_shared_weights(target: Path) -> None:
    """Raise if a program saved at `target` would have the weights file of another."""
    for other in programs_using(weights_path(target)):
        if not is_same_entry(other, target):
            raise _shared_with(other, target)


def refuse_linked_weights(target: Path) -> None:
    """Raise if another program in the folder reads the weights of `target` through a link."""
    weights = weights_path(target)
    if not os.path.lexists(weights):
        return
    for link in target.parent.glob("*.pdiparams"):
        if link.is_symlink() and not is_same_entry(link, weights) and replaces(weights, link):
            for other in programs_using(link):
                if not replaces(target, other):  # else it is only a second name for the pair
                    raise _shared_with(other, target)


def _shared_with(other: Path, target: Path) -> UsageError:
    return UsageError(
        f"{other.name} shares its weights, and would be broken by new ones; "
        "write under another name, or to another folder",
        target,
    )
