"""Write docs/api.md from the docstrings: `python -m scripts.api_reference`."""

import inspect
import pkgutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scripts.public_surface import is_function_or_class, is_ours, public_modules, signature

PAGE = Path(__file__).resolve().parents[1] / "docs/api.md"

HEAD = """\
# Python reference

The names that most users need come first, and then all others by package. A name that is not on
this page is private, and may change. `help(NAME)` has the methods of a class.

`python -m scripts.api_reference` makes this page from the docstrings.
"""

FIRST = {
    "Load, optimize and save": (
        "rewrite.load rewrite.save passes.optimize passes.optimize_file passes.optimize_tree "
        "passes.Settings rewrite.pipeline.Report rewrite.PirwError"
    ),
    "Run, compare and look": (
        "rewrite.evaluate rewrite.Evaluator rewrite.checker.Checker rewrite.format_program "
        "rewrite.parse viz.to_dot"
    ),
    "Build and edit programs": (
        "rewrite.Program rewrite.Op rewrite.Value rewrite.Builder passes.cut passes.add_output "
        "passes.rename passes.set_input_shapes passes.append_backward passes.retarget"
    ),
    "Write rules and passes": (
        "rewrite.rule rewrite.op rewrite.var rewrite.const rewrite.rule_pass rewrite.program_pass "
        "rewrite.define rewrite.testing.assert_rewrites rewrite.testing.assert_unchanged"
    ),
}


def description(thing: Any) -> str:
    """Its own docstring or summary. A constant has neither."""
    if is_function_or_class(thing):
        text = thing.__doc__ or "" if is_ours(thing) else ""
        is_made_up = text.startswith(f"{thing.__name__}(")  # as dataclasses do
        return "" if is_made_up else inspect.cleandoc(text)
    return (
        str(vars(thing).get("summary", "")) if is_ours(thing) and hasattr(thing, "__dict__") else ""
    )


def _in_full(path: str) -> str:
    thing = pkgutil.resolve_name(path)
    call = f"```text\n{path}{signature(thing)}\n```\n\n" if signature(thing) else ""
    text = description(thing) or description(type(thing))
    return f"### `{path}`\n\n{call}{text}\n"


def _in_brief(shown: set[tuple[str, int]]) -> Iterator[str]:
    """Each name is described once, in the first package that has it."""
    for module in sorted(public_modules(), key=lambda m: (m.__name__[0] != "r", m.__name__)):
        rows, constants, again = [], [], []
        for name in sorted(module.__all__, key=str.lower):
            thing = getattr(module, name)
            if (name, id(thing)) in shown:
                again.append(f"`{name}`")
            elif text := description(thing):
                summary = " ".join(text.partition("\n\n")[0].split()).replace("|", r"\|")
                rows.append(f"| `{name}` | {summary} |")
            else:
                constants.append(f"`{name}`")
            shown.add((name, id(thing)))
        yield f"### `{module.__name__}`\n\n{(inspect.getdoc(module) or '').splitlines()[0]}\n"
        if rows:
            yield "\n".join(["| Name | What it is |", "| --- | --- |", *rows, ""])
        for title, names in (("Constants and types", constants), ("Described above", again)):
            if names:
                yield f"{title}: {', '.join(names)}.\n"


def page() -> str:
    parts, shown = [HEAD], set()
    for title, listed in FIRST.items():
        paths = listed.split()
        parts += [f"## {title}\n", *map(_in_full, paths)]
        shown |= {(path.rpartition(".")[2], id(pkgutil.resolve_name(path))) for path in paths}
    return "\n".join([*parts, "## All other names\n", *_in_brief(shown)])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
    sys.stdout.write("wrote docs/api.md\n")
