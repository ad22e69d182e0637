"""Finding the programs in a folder tree."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from rewrite.errors import FormatError
from rewrite.formats.atomic import BACKUP, LOCK, PARTIAL
from rewrite.formats.files import is_finder_data, is_superseded, looks_like_program, weights_files
from rewrite.formats.legacy.paths import has_legacy_name, json_name

_VERSION_CONTROL = (".git", ".hg", ".svn")


@dataclass
class Tree:
    """The files under `root`, each named relative to it with forward slashes, in sorted order.

    Damaged `programs` are among them; weights go with their program and are in no list. The
    dictionaries give a reason for each name: `legacy` has the legacy programs with a PIR one of
    the same name beside them, `unreadable` the folders that may hide programs, and `skipped` loops
    of links and what is no regular file.
    """

    root: Path
    programs: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    legacy: dict[str, str] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    def weights_of(self, program: str) -> list[str]:
        """The names of the files that hold a program's weights, or would."""
        if json_name(program) == program:  # without a `Path`, as a rerun asks this of every one
            return [f"{program[: -len('json')]}pdiparams"]
        files = weights_files(self.root / program)
        return [file.relative_to(self.root).as_posix() for file in files]


def scan_tree(root: str | os.PathLike[str], exclude: str | os.PathLike[str] | None = None) -> Tree:
    """List a folder tree without the folder `exclude`. A tree with no program is an error.

    Links are followed, except to a folder that holds the link.
    """
    tree = Tree(Path(root))
    excluded = None if exclude is None else Path(os.path.realpath(exclude))
    pending: list[tuple[str, tuple[Path, ...]]] = [("", (Path(os.path.realpath(root)),))]
    while pending:
        prefix, trail = pending.pop()
        try:
            folders = _scan_folder(tree, prefix)
        except OSError as error:
            reason = f"cannot list it: {error.strerror}"
            if not prefix:
                raise FormatError(reason, root) from error
            tree.unreadable[prefix[:-1]] = reason
            continue
        for folder in folders:
            real = trail[-1] / folder.name
            if folder.is_symlink():
                real = Path(os.path.realpath(real))
                if any(visited.is_relative_to(real) for visited in trail):
                    tree.skipped[prefix + folder.name] = "it links to a folder that holds it"
                    continue
                if excluded in real.parents and excluded not in trail[0].parents:
                    continue
            if real != excluded:
                pending.append((f"{prefix}{folder.name}/", (*trail, real)))
    tree.programs.sort()
    legacy = [name for name in (*tree.programs, *tree.legacy) if json_name(name) != name]
    weights = {file for name in legacy for file in tree.weights_of(name)}
    tree.others = sorted(name for name in tree.others if name not in weights)
    tree.legacy, tree.unreadable, tree.skipped = (
        dict(sorted(reasons.items())) for reasons in (tree.legacy, tree.unreadable, tree.skipped)
    )
    if not tree.programs:
        for name, reason in tree.unreadable.items():
            raise FormatError(reason, tree.root / name)
        raise FormatError("the folder has no program, such as an inference.json", root)
    return tree


def _scan_folder(tree: Tree, prefix: str) -> list[os.DirEntry[str]]:
    """Sort the files of one folder into the tree, and return its folders."""
    with os.scandir(tree.root / prefix) as listing:
        entries = [entry for entry in listing if not _is_working_file(entry)]
    folders, others, programs = [], [], set()
    for entry in entries:
        name = entry.name
        is_link = entry.is_symlink()  # asking the entry about a loop of links would raise
        if Path(entry).is_dir() if is_link else entry.is_dir():
            folders.append(entry)
        elif name.lower().endswith(f".json{BACKUP}"):
            programs.add(name.removesuffix(BACKUP))  # else an interrupted save would go unseen
        elif name.lower().endswith(".json") and _is_program(Path(entry)):
            programs.add(name)
        elif has_legacy_name(name) and _is_program(Path(entry)):
            if is_superseded(Path(entry)):
                tree.legacy[prefix + name] = f"{json_name(name)} beside it is used in its place"
            else:
                tree.programs.append(prefix + name)
        elif not (Path(entry).is_file() if is_link else entry.is_file()):
            tree.skipped[prefix + name] = "it is a broken link, or no regular file"
        elif not name.endswith(BACKUP):
            others.append(name)
    weights = {name[: -len("json")] + "pdiparams" for name in programs}
    tree.programs += (prefix + name for name in programs)
    tree.others += (prefix + name for name in others if name not in weights)
    return folders


def _is_working_file(entry: os.DirEntry[str]) -> bool:
    """What we, or version control, keep in a tree for our own use."""
    name = entry.name
    if name.endswith("-reproducer"):
        return os.path.lexists(Path(entry, "reproducer.json"))
    return name.startswith(".pirw-") or name.endswith((PARTIAL, LOCK)) or name in _VERSION_CONTROL


def _is_program(path: Path) -> bool:
    try:
        return not is_finder_data(path) and looks_like_program(path)
    except OSError:
        return True  # it may be one, and loading it will name the cause
