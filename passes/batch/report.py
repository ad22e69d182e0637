"""What became of each program of a tree."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self, get_args

from rewrite.errors import counted
from rewrite.pipeline import Report
from rewrite.pipeline.tables import format_bytes, format_table

Status = Literal["optimized", "up to date", "to do", "not handled", "failed"]

_COUNTS = ("ops_before", "ops_after", "bytes_before", "bytes_after", "hazards")


@dataclass(frozen=True, slots=True)
class Figures:
    """Bytes are those of the program with its weights; `check` is "checked", or says why not.

    `verified_in` has the names of the runtimes that found the result right, with spaces between.
    The record stores these, so none may depend on the time, the machine or a path.
    """

    ops_before: int
    ops_after: int
    bytes_before: int
    bytes_after: int
    hazards: int
    check: str
    verified_in: str = ""

    @classmethod
    def of(cls, report: Report, bytes_before: int, bytes_after: int) -> Self:
        hazards = sum(kind == "hazard" for kind, _ in report.warnings)
        check = "checked" if report.checked else report.check_summary
        verified_in = " ".join(name for name in report.checked_in if name in report.runtimes)
        ops = report.ops_before, report.ops_after
        return cls(*ops, bytes_before, bytes_after, hazards, check, verified_in)

    @property
    def checked_in(self) -> list[str]:
        return ["evaluator"] * (self.check == "checked") + self.verified_in.split()

    def to_json(self) -> dict[str, Any]:
        verified = {"verified_in": self.verified_in} if self.verified_in else {}
        return {name: getattr(self, name) for name in (*_COUNTS, "check")} | verified


@dataclass(frozen=True, slots=True)
class Outcome:
    """`name` is relative to the tree. `cause` says why it failed, is not handled, or is to do."""

    name: str
    status: Status
    figures: Figures | None = None
    cause: str | None = None
    warnings: tuple[str, ...] = ()
    seconds: float | None = None

    def to_json(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in self.__slots__ if name != "figures"}
        figures = (*_COUNTS, "check", "checked_in")
        return fields | {name: self.figures and getattr(self.figures, name) for name in figures}


@dataclass
class TreeReport:
    """`outcomes` has each program by name, and each other file that could not be mirrored.

    `copied` counts the other files that were written, or in a dry run would be.
    """

    source: Path
    output: Path
    outcomes: list[Outcome] = field(default_factory=list)
    copied: int = 0
    notes: list[str] = field(default_factory=list)
    dry_run: bool = False
    seconds: float = 0.0

    @property
    def failed(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status == "failed"]

    @property
    def counts(self) -> dict[str, int]:
        """The number of outcomes of each status."""
        found = Counter(outcome.status for outcome in self.outcomes)
        return {status: found[status] for status in get_args(Status)}

    def to_json(self) -> dict[str, Any]:
        return {
            "input": str(self.source),
            "output": str(self.output),
            "ok": not self.failed,
            "dry_run": self.dry_run,
            "counts": self.counts,
            "copied": self.copied,
            "seconds": self.seconds,
            "notes": self.notes,
            "programs": [outcome.to_json() for outcome in self.outcomes],
        }

    def __str__(self) -> str:
        """A table with the failures last, where the eye falls, and a line of totals."""
        header = ("program", "ops", "", "bytes", "", "hazards", "s", "result")
        ordered = sorted(self.outcomes, key=lambda each: get_args(Status).index(each.status))
        rows = [header, *map(_row, ordered)]
        done = [outcome.figures for outcome in self.outcomes if outcome.figures]
        if len(done) > 1:
            sums = [sum(getattr(each, name) for each in done) for name in _COUNTS]
            checked = sum(bool(each.checked_in) for each in done)
            rows.append(("total", *_cells(*sums), "", f"{checked} of {len(done)} checked"))
        counts = ", ".join(f"{count} {status}" for status, count in self.counts.items() if count)
        ending = "to copy; nothing was written" if self.dry_run else "copied"
        summary = (
            f"{counts}; {counted(self.copied, 'other file')} {ending}, in {self.seconds:.1f} s"
        )
        return f"{format_table(rows, '<><><>><')}\n{summary}"


def _row(outcome: Outcome) -> tuple[object, ...]:
    took = "" if outcome.seconds is None else f"{outcome.seconds:.2f}"
    if outcome.figures is None:
        cause = (outcome.cause or "").partition("\n")[0]
        return (outcome.name, *[""] * 5, took, f"{outcome.status}: {cause}")
    numbers, places = [getattr(outcome.figures, n) for n in _COUNTS], outcome.figures.checked_in
    check = f"checked in {', '.join(places)}" if places else outcome.figures.check
    result = check if outcome.status == "optimized" else f"{outcome.status}, {check}"
    return (outcome.name, *_cells(*numbers), took, result)


def _cells(ops: int, ops_after: int, size: int, size_after: int, hazards: int) -> list[object]:
    return [ops, f"-> {ops_after}", format_bytes(size), f"-> {format_bytes(size_after)}", hazards]
