"""Self-contained HTML pages whose pictures have pan, zoom, search and details on a click."""

import base64
import hashlib
import html
import re
from collections.abc import Sequence
from importlib import resources

from rewrite.errors import printable
from viz.dot import node_id
from viz.picture import Picture

_TEMPLATE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{style}</style>
</head>
<body class="{kind}">
<header>
<h1>{title}</h1>
<output id="found"></output>
<input id="search" type="search" aria-label="Search" placeholder="Search ops, values, layers ( / )">
</header>
<main>
{body}
</main>
<aside id="details" hidden><button aria-label="Close">close</button><pre></pre></aside>
<script>{script}</script>
</body>
</html>
"""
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


def figure(svg: bytes, panels: Sequence[Picture]) -> str:
    """The picture as an element, with each node's details on the node."""
    details = {
        node_id(index, key): "\n".join([node.details or node.title, *node.notes])
        for index, panel in enumerate(panels)
        for key, node in panel.nodes.items()
    }
    markup = svg.decode()
    markup = _NOISE.sub("", markup[markup.index("<svg") :])
    markup = _NODE.sub(lambda node: f'<g data-details="{text(details[node[1]])}"', markup)
    return f"<figure>{_TOOLS}{markup}</figure>"


def page(title: str, kind: str, body: str) -> bytes:
    """The policy lets nothing load, and no script run but ours."""
    script, style = (
        resources.files("viz").joinpath(name).read_text("utf-8") for name in ("page.js", "page.css")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"{_LOAD_NOTHING}; script-src 'sha256-{digest}'"
    parts = {"policy": policy, "style": style, "script": script, "kind": kind, "body": body}
    return _TEMPLATE.format(title=text(title), **parts).encode()


def drawing_page(title: str, svg: bytes, panels: Sequence[Picture]) -> bytes:
    return page(title, "drawing", figure(svg, panels))
