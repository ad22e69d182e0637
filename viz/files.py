"""Drawing into files."""

from collections.abc import Sequence
from pathlib import Path

from rewrite.errors import RefusedError, UsageError, about
from rewrite.formats import load, write_file
from rewrite.formats.outputs import check_output
from viz.dot import GRAPH_NAME, build_dot
from viz.picture import Picture
from viz.render import TIME_LIMIT, NoGraphvizError, render
from viz.views import View, program_panels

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
    program = load(source, require_weights=False)
    changed = None if other is None else load(other, require_weights=False)
    with about(source):
        panels = program_panels(program, view, changed)
    write_panels(panels, output, str(source), time_limit)


def format_of(output: Path) -> str:
    format = output.suffix.lower()[1:]
    if format not in FORMATS:
        raise UsageError(f"its name must end in one of .{', .'.join(FORMATS)}", output)
    return format


def write_panels(panels: Sequence[Picture], output: Path, title: str, time_limit: float) -> None:
    """Write the format that the name asks for. Without Graphviz, write DOT beside it and raise."""
    format, source = format_of(output), build_dot(panels).to_string()
    try:
        with about(output):
            if format == "dot":
                contents = source.encode()
            elif format == "html":
                from viz.page import drawing_page

                contents = drawing_page(title, render(source, "svg", time_limit), panels)
            else:
                contents = render(source, format, time_limit)
    except NoGraphvizError as error:
        spare = _spare_path(output)
        write_file(spare, source.encode())
        raise RefusedError(f"{error.message}; wrote {spare} instead", output) from None
    write_file(output, contents)


def _spare_path(output: Path) -> Path:
    """OUT.dot, unless that is a file which we did not write."""
    path = output.with_suffix(".dot")
    try:
        is_free = path.is_file() and path.read_bytes().startswith(f"digraph {GRAPH_NAME} ".encode())
    except OSError:
        is_free = False
    return path if is_free or not path.exists() else output.with_name(f"{output.name}.dot")
