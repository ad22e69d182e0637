"""Finding the programs in a folder tree."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from rewrite.errors import FormatError
from rewrite.formats.atomic import BACKUP, LOCK, PARTIAL
from rewrite.formats.files import looks_like_program
from rewrite.formats.sniffing import LEGACY

_VERSION_CONTROL = (".git", ".hg", ".svn")


@dataclass
class Tree:
    """The files under `root`, each named relative to it with forward slashes, in sorted order.

    Damaged `programs` are among them; weights go with their program and are in no list. The
    dictionaries give a reason for each name: `legacy` has the .pdmodel files, `unreadable` the
    folders that may hide programs, and `skipped` loops of links and what is no regular file.
    """

    root: Path
    programs: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    legacy: dict[str, str] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)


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
    tree.others.sort()
    tree.legacy, tree.unreadable, tree.skipped = (
        dict(sorted(reasons.items())) for reasons in (tree.legacy, tree.unreadable, tree.skipped)
    )
    if not tree.programs:
        for name, reason in (tree.unreadable | tree.legacy).items():
            raise FormatError(reason, tree.root / name)
        raise FormatError("the folder has no program, such as an inference.json", root)
    return tree


def _scan_folder(tree: Tree, prefix: str) -> list[os.DirEntry[str]]:
    """Sort the files of one folder into the tree, and return its folders."""
    with os.scandir(tree.root / prefix) as listing:
        entries = [entry for entry in listing if not _is_working_file(entry)]
    folders, others, programs, weights = [], [], set(), set()
    for entry in entries:
        name = entry.name
        is_link = entry.is_symlink()  # asking the entry about a loop of links would raise
        if Path(entry).is_dir() if is_link else entry.is_dir():
            folders.append(entry)
        elif name.lower().endswith(f".json{BACKUP}"):
            programs.add(name.removesuffix(BACKUP))  # else an interrupted save would go unseen
        elif name.lower().endswith(".json") and _is_program(Path(entry)):
            programs.add(name)
        elif name.endswith(".pdmodel") and not _is_finder_data(Path(entry)):
            tree.legacy[prefix + name] = LEGACY
            weights.add(name.removesuffix("model") + "iparams")
        elif not (Path(entry).is_file() if is_link else entry.is_file()):
            tree.skipped[prefix + name] = "it is a broken link, or no regular file"
        elif not name.endswith(BACKUP):
            others.append(name)
    weights.update(name[: -len("json")] + "pdiparams" for name in programs)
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
        return not _is_finder_data(path) and looks_like_program(path)
    except OSError:
        return True  # it may be one, and loading it will name the cause


def _is_finder_data(path: Path) -> bool:
    """Archives made on macOS hold a ._NAME with the attributes of each NAME."""
    return path.name.startswith("._") and os.path.lexists(path.with_name(path.name[2:]))
