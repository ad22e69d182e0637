"""The words on a node: attributes, and the constants that are folded into it."""

import struct
from collections.abc import Callable
from typing import Any

from rewrite.analysis.views.wording import source_line
from rewrite.errors import printable
from rewrite.ir import ANNOTATIONS, PARAMETER, Op, OpaqueAttribute, Place, Value, is_stored
from rewrite.ops import DEFINITIONS
from viz.picture import WIDEST_LINE, Details, Node, Row

Namer = Callable[[Value], str]

_LITERALS = {"pd_op.full": "value", "pd_op.full_int_array": "value", "pd_op.assign_value": "values"}
_MOST_ELEMENTS = 32
_MOST_LINES = 8
_WIDEST_NOTE = 70
_SIGNS = {"removed": "- ", "added": "+ ", "changed": "~ "}
_GREATEST_SINGLE = 3.4e38
# Said by the types already, or of no concern to what is computed.
_UNSAID = ANNOTATIONS | {"place", "is_distributed", "is_parameter", "need_clip"}


def spell(value: Any) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 2**53 else f"{value:.7g}"
    if isinstance(value, OpaqueAttribute):
        return value.json
    if isinstance(value, tuple | list) and not isinstance(value, Place):
        rest = ",…" if len(value) > _MOST_ELEMENTS else ""
        return f"[{','.join(map(spell, value[:_MOST_ELEMENTS]))}{rest}]"
    return str(value)


def is_constant_op(op: Op) -> bool:
    """Whether the op is a literal or a weight. Unlike the analysis, this needs no weights file."""
    is_source = op.name in _LITERALS or op.name == PARAMETER or (op.results and is_stored(op))
    return bool(is_source) and len(op.results) == 1 and not op.operands and not op.regions


def constant_text(op: Op) -> str:
    """A weight's type and name, or a literal's contents."""
    type = op.result.type
    if op.name not in _LITERALS:
        return f"{type} {op.attrs.get('parameter_name', op.attrs.get('name', ''))}"
    number = op.attrs.get(_LITERALS[op.name], "?")
    contents = spell(
        bool(number) if op.attrs.get("dtype") == "bool" and number in (0, 1) else number
    )
    is_plain = op.name == "pd_op.full_int_array" or op.attrs.get("shape") in ((), (1,))
    return contents if is_plain else f"{type} of {contents}"


def operand_name(op: Op, position: int) -> str:
    definition = DEFINITIONS.get(op.name)
    if definition is None or definition.variadic or not definition.accepts_count(len(op.operands)):
        return f"operand {position}"
    return definition.operands[position].name


def telling_attributes(op: Op) -> list[str]:
    """The attributes that differ from their defaults, and that the result's type does not say."""
    definition = DEFINITIONS.get(op.name)
    declared = definition.attributes if definition else {}
    lines = []
    for name, value in op.attrs.items():
        if name in _UNSAID or (not op.operands and declared and name in ("shape", "dtype")):
            continue
        text = spell(value)
        if name not in declared or text != spell(declared[name].default):
            lines.append(f"{name} = {text}")
    return lines


def essence(op: Op) -> str:
    """All that the op is, apart from its operands, whatever the format version rounds floats to."""
    kept = sorted((name, _rounded(v)) for name, v in op.attrs.items() if name not in _UNSAID)
    return f"{op.name}{kept}{[str(result.type) for result in op.results]}"


def _rounded(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_rounded(item) for item in value]
    if isinstance(value, float) and abs(value) < _GREATEST_SINGLE:
        return struct.unpack("f", struct.pack("f", value))[0]
    return value


def details(op: Op, name: Namer, number: int | None) -> Details:
    """What a click on the op shows: every operand, attribute and result."""
    rows = [
        operand_row(operand_name(op, position), value, name)
        for position, value in enumerate(op.operands)
        if value is not None
    ]
    rows += [Row("gives", "", name(result), str(result.type), op.weight) for result in op.results]
    attributes = tuple((key, spell(v)) for key, v in op.attrs.items() if key != "op_callstack")
    source = source_line(op) if "op_callstack" in op.attrs else ""
    return Details(op.name, rows, attributes, op, number, source, op.origin or "")


def operand_row(label: str, value: Value, name: Namer) -> Row:
    if value.op is not None and is_constant_op(value.op):
        return Row("reads", label, name(value), constant_text(value.op), value.op.weight)
    return Row("reads", label, name(value), str(value.type))


def box_lines(node: Node) -> list[tuple[str, str]]:
    """The lines on a node's box, each with its role: "title", "fact", "result" or "note"."""
    facts = [f"of {node.reads}"] * bool(node.reads) + _shortened(node.facts)
    results = [f"{name} : {type}" if name else type for name, type in node.gives]
    return [
        ("title", clipped(_SIGNS.get(node.mark or "", "") + node.title)),
        *(("fact", clipped(line)) for line in facts),
        *(("result", clipped(line)) for line in _shortened(results)),
        *(("note", clipped(line, _WIDEST_NOTE)) for line in _shortened(node.notes)),
    ]


def clipped(text: str, width: int = WIDEST_LINE) -> str:
    """One line of at most `width` characters, with control characters spelled out."""
    text = printable(text).replace("\n", "\\n")
    return text if len(text) <= width else text[: width - 1] + "…"


def _shortened(lines: list[str]) -> list[str]:
    if len(lines) <= _MOST_LINES:
        return lines
    return [*lines[: _MOST_LINES - 1], f"… and {len(lines) - _MOST_LINES + 1} more"]
