"""The output tree: what may be written there, and the files that are only copied."""

import contextlib
import functools
import os
import posixpath
import shutil
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from passes.batch.jobs import cause_of
from passes.batch.record import NAME, Record
from rewrite.errors import PirwError, UsageError, failing_to
from rewrite.formats import Tree, recover_program, write_file
from rewrite.formats.atomic import LOCK, hold_lock
from rewrite.formats.files import naming
from rewrite.formats.legacy.paths import json_name
from rewrite.formats.origins import origin_of
from rewrite.formats.overwriting import (
    link_chain,
    programs_using,
    refuse_linked_weights,
    refuse_shared_weights,
)

_CHUNK = 1 << 20
_EARLIER_OUTPUT = "it is the output of an earlier run"

_is_link = os.path.islink  # on strings: making a `Path` for each file would be most of a rerun


class Mirror:
    """The places of a tree's files under `output`, which in place is the tree's own root."""

    def __init__(self, tree: Tree, output: Path, in_place: bool) -> None:
        self.tree, self.output = tree, output
        self._in_place = in_place
        self._has_linked_weights = functools.cache(_has_linked_weights)
        self._real_folders: dict[tuple[Path, str], str] = {}
        self._firsts = {json_name(name): name for name in reversed(tree.programs)}
        self._uncopied: dict[str, list[str]] = {}
        if not in_place:
            self._refuse_overlap()
            homes = {"", *map(posixpath.dirname, tree.programs)}
            for name in tree.others:
                if name in self._firsts:  # a file beside a legacy program, with its output's name
                    tree.skipped[name] = f"the output of {self._firsts[name]} takes its place"
                    continue
                home = posixpath.dirname(name)
                while home not in homes:
                    home = posixpath.dirname(home)
                self._uncopied.setdefault(home, []).append(name)

    def target(self, program: str) -> Path:
        """Where a program goes; a legacy one gets the name of a PIR file."""
        return self.output / json_name(program)

    def take_copies(self, program: str | None = None) -> list[str]:
        """Hand out, once, the other files in and under a program's folder, or all that remain."""
        homes = list(self._uncopied) if program is None else [posixpath.dirname(program)]
        return [name for home in homes for name in self._uncopied.pop(home, ())]

    def has_copy(self, name: str) -> bool:
        source, target = self.tree.root / name, self.output / name
        try:
            if not target.is_file() or source.stat().st_size != target.stat().st_size:
                return False
            with source.open("rb") as original, target.open("rb") as copy:
                while chunk := original.read(_CHUNK):
                    if chunk != copy.read(_CHUNK):
                        return False
        except OSError:
            return False
        return True

    def copy(self, name: str) -> None:
        target = self.output / name
        with naming(target):
            if target.suffix == ".pdiparams" and (users := programs_using(target)):
                raise UsageError(f"a copy would replace the weights of {users[0].name}", target)
        _copy(self.tree.root / name, target)

    def obstacle(self, name: str) -> str | None:
        """Why a program must not be written to its place, if so."""
        target = self.target(name)
        if self._firsts[json_name(name)] != name:
            return f"its output would be that of {self._firsts[json_name(name)]} too"
        try:
            with naming(target):
                refuse_shared_weights(target)
                if not self._in_place and self._has_linked_weights(target.parent):
                    refuse_linked_weights(target)
        except PirwError as error:
            return cause_of(error, target)
        return None

    def recover(self) -> None:
        """Clear up after the saves of a run that was killed."""
        leftovers = functools.cache(lambda folder: _has_leftovers(self.output / folder))
        for name in self.tree.programs:
            if leftovers(posixpath.dirname(name)):
                with contextlib.suppress(PirwError):  # then its job fails, with the cause
                    recover_program(self.target(name))
        for folder in filter(leftovers, {"", *map(posixpath.dirname, self.tree.others)}):
            for stale in (self.output / folder).glob(f"?*{LOCK}"):
                with contextlib.suppress(PirwError), hold_lock(stale, stale, wait=False):
                    pass  # letting go removes it

    def aliases(self) -> dict[str, str]:
        """The programs that links to folders make appear again, each with its first name."""
        first: dict[str, str] = {}
        names = {n: first.setdefault(self._place(self.tree.root, n), n) for n in self.tree.programs}
        return {name: original for name, original in names.items() if name != original}

    def unshare(self) -> None:
        """Turn links to another program's files into copies, before those change in place."""
        root = self.tree.root
        places = {self._place(root, name) for name in self._program_files()}
        for name in (*self._program_files(), *self._legacy_weights()):
            if _is_link(root / name) and not places.isdisjoint(_behind(root / name)):
                _copy(root / name, root / name)

    def _refuse_overlap(self) -> None:
        root = self.tree.root
        names = [*self._program_files(), *self.tree.others]
        inputs = {self._place(root, name) for name in (*names, *self._legacy_weights())}
        inputs |= {step for place in inputs if _is_link(place) for step in _behind(Path(place))}
        saved = [file for name in self._firsts for file in (name, *self.tree.weights_of(name))]
        for name in (*saved, *self.tree.others):
            if self._place(self.output, name) in inputs:
                raise UsageError(
                    "this output would replace an input; name another folder, or use --in-place",
                    self.output / name,
                )

    def _program_files(self) -> Iterator[str]:
        for name in self.tree.programs:
            yield name
            yield from self.tree.weights_of(name)

    def _legacy_weights(self) -> list[str]:
        return [file for name in self.tree.legacy for file in self.tree.weights_of(name)]

    def _place(self, root: Path, name: str) -> str:
        """What a write to this name replaces: links to folders are followed, one to a file not."""
        folder, file = posixpath.split(name)
        return f"{self._real_folder(root, folder).removesuffix(os.sep)}{os.sep}{file}"

    def _real_folder(self, root: Path, name: str) -> str:
        """As `realpath`, but each folder of the tree is looked at only once."""
        if (real := self._real_folders.get((root, name))) is None:
            real = self._place(root, name) if name else os.path.realpath(root)
            if _is_link(real):
                real = os.path.realpath(real)
            self._real_folders[root, name] = real
        return real


def leave_out_earlier_outputs(tree: Tree) -> None:
    """Drop the folders and programs that were made from other programs of the tree."""
    programs = set(tree.programs)
    folders = {name[:end] for name in programs for end, sign in enumerate(name) if sign == "/"}
    for folder in sorted(folders):
        if not os.path.lexists(f"{tree.root}/{folder}/{NAME}"):
            continue
        entries = Record(tree.root / folder).entries
        if any(
            str(above / name) in programs and not entry.in_place
            for name, entry in entries.items()
            for above in PurePosixPath(folder).parents
        ):
            tree.programs = [name for name in tree.programs if not name.startswith(f"{folder}/")]
            tree.others = [name for name in tree.others if not name.startswith(f"{folder}/")]
            tree.skipped[folder] = _EARLIER_OUTPUT
    for name in tree.programs:
        if (origin := origin_of(f"{tree.root}/{name}")) is not None:
            source = posixpath.normpath(posixpath.join(posixpath.dirname(name), origin))
            if source in programs:
                tree.skipped[name] = _EARLIER_OUTPUT
    tree.programs = [name for name in tree.programs if name not in tree.skipped] or tree.programs


def _behind(link: Path) -> list[str]:
    return [str(step) for step in link_chain(link)][1:]


def _has_linked_weights(folder: Path) -> bool:
    return any(map(_is_link, folder.glob("*.pdiparams")))


def _has_leftovers(folder: Path) -> bool:
    try:
        with os.scandir(folder) as listing:
            return any(".pirw-" in entry.name[1:] for entry in listing)
    except OSError:
        return False


def _copy(source: Path, target: Path) -> None:
    with failing_to("read it", source):
        original = source.open("rb")
    with original:
        write_file(target, lambda file: shutil.copyfileobj(original, file, _CHUNK))
