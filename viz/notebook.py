"""How a `Program` displays in a notebook."""

from rewrite.errors import PirwError
from rewrite.ir import Program
from viz import to_dot
from viz.render import render

_TIME_LIMIT = 20.0  # seconds


def mimebundle(program: Program) -> dict[str, str]:
    """The picture and a line of text; when there can be no picture, the text says why."""
    try:
        svg = render(to_dot(program).to_string(), "svg", _TIME_LIMIT)
    except PirwError as error:
        return {"text/plain": f"{program!r}\n{error}"}
    return {"image/svg+xml": svg.decode(), "text/plain": repr(program)}
