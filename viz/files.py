"""Drawing into files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rewrite.errors import RefusedError, UsageError, about
from rewrite.formats import load, write_file
from rewrite.formats.outputs import check_output
from viz.dot import GRAPH_NAME, build_dot
from viz.picture import Picture
from viz.render import TIME_LIMIT, NoGraphvizError, render
from viz.views import View, marked_panels

FORMATS = ("svg", "png", "pdf", "dot", "html")


def draw_file(
    source: Path,
    output: Path,
    view: View,
    *,
    other: Path | None = None,
    time_limit: float = TIME_LIMIT,
) -> None:
    """Draw the program at `source`, or how `other` differs from it. No weights are needed."""
    check_output(output, f".{format_of(output)}", source, other)
    if view.shapes and format_of(output) != "html":
        raise UsageError("--shape is for costs, which only an .html page shows", output)
    program = load(source, require_weights=False)
    changed = None if other is None else load(other, require_weights=False)
    with about(source):
        panels = marked_panels(program, view, changed)

    def pictures() -> list[Picture]:
        return [panel.collapsed() for panel in panels]

    if format_of(output) != "html":
        write_panels(pictures(), output, str(source), time_limit)
        return
    from viz.explorer import explorer_page

    title = str(source) if other is None else f"{source} → {other}"
    with _or_dot(output, pictures):
        write_file(output, explorer_page(title, panels, view.shapes, time_limit))


def format_of(output: Path) -> str:
    format = output.suffix.lower()[1:]
    if format not in FORMATS:
        raise UsageError(f"its name must end in one of .{', .'.join(FORMATS)}", output)
    return format


def write_panels(panels: Sequence[Picture], output: Path, title: str, time_limit: float) -> None:
    """Write the format that the name asks for. Without Graphviz, write DOT beside it and raise."""
    format, source = format_of(output), build_dot(panels).to_string()
    with _or_dot(output, lambda: panels):
        if format == "dot":
            contents = source.encode()
        elif format == "html":
            from viz.page import picture_page

            contents = picture_page(title, render(source, "svg", time_limit), panels)
        else:
            contents = render(source, format, time_limit)
    write_file(output, contents)


@contextmanager
def _or_dot(output: Path, pictures: Callable[[], Sequence[Picture]]) -> Iterator[None]:
    try:
        with about(output):
            yield
    except NoGraphvizError as error:
        spare = _spare_path(output)
        write_file(spare, build_dot(pictures()).to_string().encode())
        raise RefusedError(f"{error.message}; wrote {spare} instead", output) from None


def _spare_path(output: Path) -> Path:
    """OUT.dot, unless that is a file which we did not write."""
    path = output.with_suffix(".dot")
    try:
        is_free = path.is_file() and path.read_bytes().startswith(f"digraph {GRAPH_NAME} ".encode())
    except OSError:
        is_free = False
    return path if is_free or not path.exists() else output.with_name(f"{output.name}.dot")
