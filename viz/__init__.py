"""Pictures of programs.

`sketch` turns ops into a `picture`, which `views`, `diff` and `levels` mark, crop and collapse.
`dot` turns that into pydot, `render` runs Graphviz, and `page` and `report` wrap its SVG in HTML.
`explorer` makes the page in which layers open: `nesting` cuts a picture into levels, `layout` has
Graphviz place their boxes, `items` lists what can be selected, and the scripts in `web` draw it.
`rules` makes pictures of patterns, and `recorder` of what a pipeline does.
"""

import pydot

from rewrite.ir import Program
from viz.dot import build_dot
from viz.views import View, program_panels

__all__ = ["to_dot"]


def to_dot(
    program: Program,
    *,
    depth: int | None = None,
    inside: str | None = None,
    around: str | None = None,
    radius: int = View.radius,
    hazards: bool = False,
    diff: Program | None = None,
) -> pydot.Dot:
    """Draw a program. The keywords are the options of `pirw draw`, and the program is only read."""
    view = View(depth=depth, inside=inside, around=around, radius=radius, hazards=hazards)
    return build_dot(program_panels(program, view, diff))
