"""Colours and line styles.

Fills are from Paul Tol's light scheme and lines from Okabe and Ito's, both made for colour-blind
readers. No meaning rests on colour alone: lines differ in dashes, and marks are also words.
"""

from typing import NamedTuple

from rewrite.ops import DEFINITIONS
from viz.picture import Flow, Mark

FONT = "Helvetica,Arial,sans-serif"
INK = "#1c2430"
FAINT_INK = "#4a5565"
OUTLINE = "#7d8794"
MUTED_FILL = "#f3f4f6"


class Family(NamedTuple):
    fill: str
    modules: str  # the modules of `rewrite.ops` whose ops belong to it


FAMILIES = {
    "network": Family(
        "#b5d1ee",
        "convolution correlation linalg normalization pooling recurrent interpolation sampling "
        "detection images proposals losses",
    ),
    "math": Family(
        "#f5e9b0",
        "activations arithmetic elementwise transcendental logic reductions sorting gradients "
        "derivatives statistics signals",
    ),
    "shape and index": Family(
        "#b2e2d4",
        "shapes rearranging joining slicing indexing scattering selection padding diagonals",
    ),
    "control and arrays": Family("#f6c3ae", "control_flow arrays stacks"),
    "data": Family("#e2e2e2", "structure creation random"),
    "other": Family("#ffffff", ""),
}
_FAMILY_OF_MODULE = {
    module: name for name, family in FAMILIES.items() for module in family.modules.split()
}


def family_of(op_name: str) -> str:
    definition = DEFINITIONS.get(op_name)
    return _FAMILY_OF_MODULE.get(definition.family, "other") if definition else "other"


class Line(NamedTuple):
    meaning: str
    sample: str  # stands for the line in the legend
    colour: str
    style: str = "solid"
    width: float = 1
    arrow: str = "normal"


LINES: dict[Flow, Line] = {
    "data": Line("value", "───►", "#566170"),
    "capture": Line("captured from outside", "- - - -►", "#0072b2", "dashed"),
    "carry": Line(
        "carried to the next iteration", "◄◄──", "#a8508a", width=1.8, arrow="normalnormal"
    ),
    "write": Line("written in place", "───■", "#d55e00", width=2.6, arrow="box"),
    "view": Line("viewed, in eager mode", "───○", "#00805d", width=1.4, arrow="odot"),
    "control": Line("may run", "· · · · ·►", OUTLINE, "dotted", arrow="vee"),
}


class Highlight(NamedTuple):
    meaning: str
    line: str
    fill: str


_RED, _BLUE, _AMBER = ("#c23b00", "#ffd9c7"), ("#0067a5", "#c9e6ff"), ("#8f6a00", "#fff3b8")
MARKS: dict[Mark, Highlight] = {
    "removed": Highlight("- removed", *_RED),
    "added": Highlight("+ added", *_BLUE),
    "changed": Highlight("~ changed", *_AMBER),
    "view": Highlight("the view", *_BLUE),
    "write": Highlight("the write", *_RED),
    "read": Highlight("the read", *_AMBER),
    "matched": Highlight("matched", *_BLUE),
    "miss": Highlight("where the match stops", *_RED),
    "focus": Highlight("the value asked for", *_AMBER),
}
