"""A hazard in words, and as data."""

import re
from collections.abc import Callable
from typing import Any

from rewrite.analysis.views.hazards import Hazard
from rewrite.ir import Names, Op

Show = Callable[[Op], str]

_FRAME = re.compile(r'\s*File "(.*)", line (\d+)')
_LIBRARY = re.compile(r"[/\\]paddle[/\\]|^<")


def describe_hazard(hazard: Hazard, names: Names, show: Show | None = None) -> str:
    """A headline, then the three ops with their source lines, the consequence and the remedy."""
    record = hazard_record(hazard, names, show)
    steps = {role: record[role] for role in ("view", "write", "read") if record[role]}
    number_width = max(len(str(step["op"])) for step in steps.values())
    text_width = max(len(step["text"]) for step in steps.values())
    lines, location = [record["message"]], ""
    for role, step in steps.items():
        if step["location"] != location:
            location = step["location"]
            lines.append(f"  {location or 'at the top level'}")
        number, text = f"op {step['op']:<{number_width}}", f"{step['text']:<{text_width}}"
        lines.append(f"    {number}   {text}    the {role}")
        if step["source"]:
            lines.append(f"    {'':<{len(number)}}   from {step['source']}")
    return "\n".join([*lines, f"  {record['consequence']}", f"  {record['remedy']}"])


def hazard_record(hazard: Hazard, names: Names, show: Show | None = None) -> dict[str, Any]:
    """What `describe_hazard` says, ready for JSON."""

    def step(op: Op) -> dict[str, Any]:
        return {
            "op": names.number(op),
            "name": op.name,
            "text": (show(op) if show else _show_plainly(op, names)).partition("\n")[0],
            "location": names.location(op),
            "source": _source(op),
        }

    aim = "make them agree" if hazard.read else "get past it"
    return {
        "message": _headline(hazard, names),
        "certain": hazard.certain,
        "view": step(hazard.view),
        "write": step(hazard.write),
        "read": step(hazard.read) if hazard.read else None,
        "consequence": _consequence(hazard, names),
        "remedy": f"To {aim}, write to a copy: call paddle.assign on the tensor first.",
    }


def _headline(hazard: Hazard, names: Names) -> str:
    write = f"{hazard.write.short_name} writes {names[hazard.written]}"
    if hazard.stale is None:
        return f"{write}, which Paddle takes to share memory through {hazard.view.short_name}"
    stale = names[hazard.stale]
    if not hazard.certain:
        return f"possible hazard: {write} while {stale}, which may overlap it, is still to be read"
    if hazard.stale.op is hazard.view and hazard.view.operands[0] is hazard.written:
        return f"{write} while a view of it is still to be read"
    return f"{write} while {stale}, which shares its memory, is still to be read"


def _consequence(hazard: Hazard, names: Names) -> str:
    if hazard.read is None:
        return "Paddle's own check rejects this, whether or not any result would change."
    number = names.number(hazard.read)
    is_earlier = number <= names.number(hazard.write) and hazard.read.parent is not None
    when = " in the next iteration" if is_earlier else ""
    lets = "lets" if hazard.certain else "may let"
    return f"Eager Paddle {lets} op {number} see the write{when}; the saved program does not."


def _show_plainly(op: Op, names: Names) -> str:
    operands = ", ".join("none" if value is None else names[value] for value in op.operands)
    results = ", ".join(names[value] for value in op.results)
    return f"{results}{' = ' if results else ''}{op.short_name}({operands})"


def source_line(op: Op) -> str:
    """The user's innermost line in the op's call stack, or "" if there is none."""
    stack = op.attrs.get("op_callstack")
    entries = stack if isinstance(stack, tuple | list) else [stack]
    lines = [line for entry in entries if isinstance(entry, str) for line in entry.splitlines()]
    found = ""
    for line, code in zip(lines, [*lines[1:], ""], strict=False):
        if (frame := _FRAME.match(line)) and not _LIBRARY.search(frame[1]):
            quoted = "" if _FRAME.match(code) or not code.strip() else f": {code.strip()}"
            found = f"{frame[1]}:{frame[2]}{quoted}"
    return found


def _source(op: Op) -> str | None:
    """The user's line that made the op, and the layer that it belongs to."""
    found = [line] if (line := source_line(op)) else []
    if (layer := op.attrs.get("struct_name")) and layer != "/":
        found.append(f"layer {layer}")
    return ", in ".join(found) or None
