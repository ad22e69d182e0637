"""Programs to draw, and reading a picture back as a person would."""

import importlib.util
import shutil
from typing import NamedTuple
from xml.etree import ElementTree

import pytest

import rewrite
import viz
from viz.render import render

SVG = "{http://www.w3.org/2000/svg}"

needs_graphviz = pytest.mark.skipif(
    not (shutil.which("dot") or importlib.util.find_spec("pygraphviz")),
    reason="neither dot nor pygraphviz is installed",
)

HOSTILE_NAMES = [
    "say \"hi\" 'x'",
    "<b>a&b</b>",
    "&lt;&nbsp;&#65;",
    "\\N\\G\\l end\\",
    "port:n {a|b}; ]]> -->",
    "</script><script>alert(1)</script>",
    "权重 é",
]


def named(name):
    """A program with this text as an input, a weight, an output, a layer, an op and a value."""
    program = rewrite.parse("""
        %w = parameter(name="w") : f32[2]
        %x = data(name="x") : f32[2]
        %a = add(%x, %w)
        %b = "custom_op.f"(%a, mode="m":str) : f32[2]
        fetch(%b)
    """)
    weight, data, add, custom, fetch = program.walk()
    weight.attrs["parameter_name"] = f"w {name}"
    data.attrs["name"], fetch.attrs["name"] = f"in {name}", f"out {name}"
    custom.name, custom.attrs["mode"] = f"my.{name}", name
    add.attrs["struct_name"] = custom.attrs["struct_name"] = f"/{name}/"
    return program


def layered(layers, ops_each):
    """A chain of relu ops in the layers /Net/Block_0/, /Net/Block_1/ and so on."""
    lines = ['%v0 = data(name="x") : f32[2]']
    for i in range(layers * ops_each):
        lines.append(f'%v{i + 1} = relu(%v{i}) @{{struct_name="/Net/Block_{i // ops_each}/"}}')
    return "\n".join([*lines, f"fetch(%v{layers * ops_each})"])


class Drawing(NamedTuple):
    """The lines of text in each box, each edge as (kind, tail's lines, head's), and the rest."""

    boxes: list
    edges: list
    frames: list
    footer: list

    @property
    def titles(self):
        return [box[0] for box in self.boxes]

    def box(self, title):
        (found,) = [box for box in self.boxes if box[0] == title]
        return found

    def links(self, kind):
        return sorted((tail[0], head[0]) for flow, tail, head in self.edges if flow == kind)


def read_svg(svg):
    def lines(element):
        return [text.text.replace("\xa0", " ") for text in element.findall(f"{SVG}text")]

    graph = ElementTree.fromstring(svg).find(f"{SVG}g")
    groups = [(g.get("class").split(), g.findtext(f"{SVG}title"), g) for g in graph.iter(f"{SVG}g")]
    boxes = {name: lines(g) for kind, name, g in groups if kind == ["node"]}
    edges = [
        (kind[1], *(boxes[end] for end in name.split("->")))
        for kind, name, _ in groups
        if kind[0] == "edge" and len(kind) > 1
    ]
    frames = [lines(g)[0] for kind, _, g in groups if kind == ["cluster"]]
    return Drawing(list(boxes.values()), edges, frames, lines(graph))


def drawn(program, diff=None, **options):
    """Draw a program, or its text, through Graphviz."""
    program, diff = (rewrite.parse(p) if isinstance(p, str) else p for p in (program, diff))
    return read_svg(render(viz.to_dot(program, diff=diff, **options).to_string(), "svg"))
