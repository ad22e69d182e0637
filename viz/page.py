"""Self-contained HTML pages: the frame around the pictures, with the data, script and styles."""

import base64
import hashlib
import html
import json
import re
from collections.abc import Sequence
from typing import Any

from rewrite.errors import printable
from viz import web
from viz.dot import node_id
from viz.items import Items
from viz.picture import Picture

_LOAD_NOTHING = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_TOOLS = (
    '<div class="tools"><button data-zoom="1.4" aria-label="Zoom in">+</button>'
    '<button data-zoom="0.7" aria-label="Zoom out">&minus;</button>'
    '<button data-zoom="fit">fit</button></div>'
)
# Graphviz's comments, tooltips and ids name nothing of use, and the ids repeat between pictures.
_NOISE = re.compile(r'<!--.*?-->\n?|<title>[^<]*</title>\n?|(?<=<g) id="(?!p\d+_)[^"]*"', re.DOTALL)
_NODE = re.compile(r'<g id="(p\d+_\w+)"')


def text(words: object) -> str:
    """Make anything safe as the text of an element or an attribute."""
    return html.escape(printable(str(words)))


def pane() -> str:
    """An empty place in which the script draws the levels of a program."""
    return (
        '<section class="pane"><nav aria-label="Path"></nav>'
        f'<figure>{_TOOLS}<svg tabindex="-1"></svg></figure></section>'
    )


def figure(svg: bytes, panels: Sequence[Picture], items: Items, title: str = "") -> str:
    """A picture that Graphviz drew, as an element. Its nodes are added to `items`."""
    sides = []
    for panel in panels:
        root = items.add("program", panel.title, None, name=printable(title))
        sides.append({key: items.add_node(node, root) for key, node in panel.nodes.items()})
    if len(sides) == 2:
        items.pair(panels[0].nodes, *sides)
    item_of = {node_id(i, key): item for i, side in enumerate(sides) for key, item in side.items()}
    markup = svg.decode()
    markup = _NOISE.sub("", markup[markup.index("<svg") :])
    markup = _NODE.sub(
        lambda node: f'<g data-item="{item_of[node[1]]}" tabindex="0" role="button"', markup
    )
    return f'<figure class="static">{_TOOLS}{markup}</figure>'


def page(title: str, kind: str, body: str, contents: dict[str, Any]) -> bytes:
    """`contents` is for the script. The policy lets nothing load, and no script run but ours."""
    script = web.script()
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    encoded = json.dumps(contents, ensure_ascii=False, separators=(",", ":"))
    filled = web.read("page.html").format(
        policy=f"{_LOAD_NOTHING}; script-src 'sha256-{digest}'",
        title=text(title),
        style=web.styles(),
        kind=kind,
        body=body,
        contents=encoded.replace("<", "\\u003c"),  # so that no name can end the element
        script=script,
    )
    return filled.encode(errors="backslashreplace")


def picture_page(title: str, svg: bytes, panels: Sequence[Picture]) -> bytes:
    """A page of one picture in which nothing opens, such as that of a rule."""
    items = Items()
    body = figure(svg, panels, items)
    return page(title, "drawing", body, items.as_json())
