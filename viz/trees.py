"""Drawing every program in a folder tree."""

from collections.abc import Iterator
from pathlib import Path

from rewrite.errors import FormatError, PirwError, UsageError
from rewrite.formats import scan_tree
from viz.files import draw_file
from viz.views import View


def draw_tree(
    source: Path, output: Path, format: str, view: View, other: Path | None, time_limit: float
) -> Iterator[Path | PirwError]:
    """Mirror the tree in pictures, and yield each one's path, or the error in its place.

    Each program is compared with the one of the same name in the tree `other`, if given.
    """
    if other is not None and not other.is_dir():
        raise UsageError("a folder tree can only be compared with a folder tree", other)
    tree = scan_tree(source)
    for name, reason in tree.unreadable.items():
        yield FormatError(reason, source / name)
    for name in tree.programs:
        picture = (output / name).with_suffix(f".{format}")
        partner = None if other is None else other / name
        try:
            draw_file(source / name, picture, view, other=partner, time_limit=time_limit)
        except PirwError as error:
            yield error
        else:
            yield picture
