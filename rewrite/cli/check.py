"""`pirw check`: the faults of a program, or of each program in a folder tree."""

import functools
import json
import shlex
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from rewrite.analysis import Memory
from rewrite.analysis.types import check_types, settle_types
from rewrite.analysis.views import describe_hazard, find_hazards, hazard_record
from rewrite.analysis.views.detection import OFF_SWITCH, detection_is_off
from rewrite.cli.options import PATH, json_option, plugins
from rewrite.cli.output import say, say_aside, say_json
from rewrite.compat.traps import MEND, loader_traps
from rewrite.errors import PirwError, about, counted
from rewrite.formats import find_program, format_op, load, scan_tree, weights_path
from rewrite.formats.legacy.paths import is_legacy
from rewrite.formats.legacy.untranslated import untranslated_ops
from rewrite.ir import Names, Program
from rewrite.ops import DEFINITIONS
from rewrite.pipeline import Registry
from rewrite.pipeline.targets import runtime_traps

_SHOWN = 3  # of the ops that a trap is about


@dataclass(frozen=True)
class Finding:
    """`text` is for people, and its first line is the message; `details` is the rest for JSON."""

    kind: str
    is_error: bool
    text: str
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def severity(self) -> str:
        return "error" if self.is_error else "warning"

    def to_json(self) -> dict[str, Any]:
        message = self.text.partition("\n")[0]
        return {"kind": self.kind, "severity": self.severity, "message": message, **self.details}


@dataclass
class Subject:
    """The program being checked, and the options."""

    program: Program
    path: Path
    like_paddle: bool
    registry: Registry

    @functools.cached_property
    def names(self) -> Names:
        return Names(self.program)


def _type_findings(subject: Subject) -> Iterator[Finding]:
    for problem in check_types(subject.program):
        names, op = subject.names, problem.op
        number, shown, location = names.number(op), format_op(op, names), names.location(op)
        lines = [problem.message, *([f"  {location}"] if location else [])]
        text = "\n".join([*lines, f"    op {number}   {shown}"])
        details = {"op": number, "name": op.name, "text": shown, "location": location}
        yield Finding("type", problem.is_error, text, details)


def _hazard_findings(subject: Subject) -> Iterator[Finding]:
    if Memory.of(subject.program).has_writers:
        settle_types(subject.program)  # a declared size may hold for a loop's first round only
    for hazard in find_hazards(subject.program, like_paddle=subject.like_paddle):
        names = subject.names
        show = functools.partial(format_op, names=names)
        text = describe_hazard(hazard, names, show)
        yield Finding("hazard", True, text, hazard_record(hazard, names, show))


def _trap_findings(subject: Subject) -> Iterator[Finding]:
    traps = loader_traps(subject.program)
    settle_types(subject.program)
    for trap in traps + runtime_traps(subject.program, subject.registry.targets.values()):
        names = subject.names
        shown = [f"    op {names.number(op)}   {format_op(op, names)}" for op in trap.ops[:_SHOWN]]
        if len(trap.ops) > _SHOWN:
            shown.append(f"    and {len(trap.ops) - _SHOWN} more")
        text, numbers = "\n".join([trap.message, *shown]), list(map(names.number, trap.ops))
        yield _trap_finding(subject, trap.kind, text, trap.remedy, numbers)


def _kernel_findings(subject: Subject) -> Iterator[Finding]:
    for name, count in Counter(op.name for op in subject.program.walk()).items():
        definition = DEFINITIONS.get(name)
        if name.startswith("custom_op.") or (definition and not definition.is_built_in):
            text = (
                f"Paddle needs a kernel for {name} ({counted(count, 'op')}); "
                "a definition in a plug-in serves pirw alone"
            )
            yield Finding("kernel", False, text, {"name": name})


def _file_findings(subject: Subject) -> Iterator[Finding]:
    """The traps that lie in the files, and that loading hides. Any save mends them."""
    if (message := untranslated_ops(subject.program)) is not None:
        yield Finding("structure", True, message)
    if is_legacy(subject.path):
        return
    with subject.path.open("rb") as file:
        if not json.detect_encoding(file.read(4)).startswith("utf-8"):
            yield _trap_finding(subject, "encoding", "Paddle reads only UTF-8", MEND, [])
    if not subject.program.parameters and weights_path(subject.path).exists():
        text = "an empty weights file breaks paddle.jit.load and paddle.inference"
        yield _trap_finding(subject, "empty-weights", text, MEND, [])


def _trap_finding(
    subject: Subject, kind: str, text: str, remedy: str | None, ops: list[int]
) -> Finding:
    command = remedy and f"pirw {remedy} {shlex.quote(str(subject.path))} -o OUT"
    text += f"\n  To mend it: {command}" if command else ""
    return Finding("trap", False, text, {"trap": kind, "ops": ops, "command": command})


# Types come first, since later sources may settle them.
SOURCES: tuple[Callable[[Subject], Iterator[Finding]], ...] = (
    _type_findings,
    _hazard_findings,
    _trap_findings,
    _kernel_findings,
    _file_findings,
)


@click.command("check")
@click.argument("source", metavar="IN", type=PATH)
@click.option(
    "--like-paddle", is_flag=True, help="Judge views as Paddle's own, coarser check does."
)
@json_option
@plugins(passed=True)
def command(source: Path, like_paddle: bool, as_json: bool, plugins: tuple[Path, ...]) -> None:
    """Check structure, types, view hazards, and the known faults of loaders and runtimes.

    IN is a program, or a folder tree of them. The weights file may be missing. The exit status is 1
    after an error or a hazard; warnings, which come with the command that mends them, do not fail.
    """
    if detection_is_off():
        say_aside(f"view hazards are not checked, because {OFF_SWITCH}=1")
    tree = _programs_in_tree(source)
    reports, registry = [], Registry(plugins)
    for path in tree or [find_program(source)]:
        try:
            findings = _check(path, like_paddle, registry)
        except PirwError as error:
            if not tree:
                raise
            cause = error.message if error.path == path else str(error)
            findings = [Finding("structure", True, cause)]
        listed = [finding.to_json() for finding in findings]
        is_ok = not any(finding.is_error for finding in findings)
        reports.append({"path": str(path), "ok": is_ok, "findings": listed})
        if not as_json:
            _say_findings(path, findings)
    failed = sum(not report["ok"] for report in reports)
    if as_json:
        say_json({"ok": not failed, "programs": reports} if tree else reports[0])
    elif tree:
        say(f"{counted(len(tree), 'program')} checked, {failed} failed")
    sys.exit(1 if failed else 0)


def _check(path: Path, like_paddle: bool, registry: Registry) -> list[Finding]:
    with about(path):
        subject = Subject(load(path, require_weights=False), path, like_paddle, registry)
        return [finding for source in SOURCES for finding in source(subject)]


def _programs_in_tree(source: Path) -> list[Path]:
    """What to check under a folder; nothing when it names one program, or is no folder."""
    if not source.is_dir():
        return []
    tree = scan_tree(source)
    for name, reason in tree.legacy.items():
        say_aside(f"{source / name}: not handled: {reason}")
    found = [source / name for name in sorted([*tree.programs, *tree.unreadable])]
    return [] if [path.parent for path in found] == [source] else found


def _say_findings(path: Path, findings: list[Finding]) -> None:
    for finding in findings:
        say(f"{path}: {finding.severity}: {finding.text}")
    hazards = sum(finding.kind == "hazard" for finding in findings)
    errors = sum(finding.is_error for finding in findings)
    counts = {"error": errors - hazards, "view hazard": hazards, "warning": len(findings) - errors}
    verdict = [counted(count, noun) for noun, count in counts.items() if count]
    say(f"{path}: {', '.join(verdict if errors else ['ok', *verdict])}")
