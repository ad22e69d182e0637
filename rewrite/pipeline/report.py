"""What a pipeline did."""

from __future__ import annotations

import dataclasses
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from rewrite.ir import Program
from rewrite.pipeline.tables import format_bytes, format_table

if TYPE_CHECKING:
    from rewrite.checker import CheckResult


@dataclass
class PassReport:
    """One run of one pass. `round` counts from 1 the turns of the passes that are repeated."""

    name: str
    round: int
    ops_before: int
    ops_after: int
    seconds: float
    rewrites: dict[str, int]
    rule_seconds: dict[str, float]


@dataclass
class Report:
    """`check` is None when no check was asked for; `warnings` are pairs of kind and text.

    `runtimes` has what each runtime found, if the result was verified.
    `added_errors` has how far each approximate pass moved the outputs, as a share of their scale.
    """

    ops_before: int = 0
    ops_after: int = 0
    weight_bytes_before: int = 0
    weight_bytes_after: int = 0
    seconds: float = 0.0
    passes: list[PassReport] = field(default_factory=list)
    warnings: list[tuple[str, str]] = field(default_factory=list)
    check: CheckResult | None = None
    runtimes: dict[str, CheckResult] = field(default_factory=dict)
    added_errors: dict[str, float] = field(default_factory=dict)

    @property
    def checked(self) -> bool:
        """Whether the evaluator found the results unchanged."""
        return self.check is not None and self.check.status == "checked"

    @property
    def checked_in(self) -> list[str]:
        """Where the result was found right: "evaluator", and the names of runtimes."""
        verified = [name for name, found in self.runtimes.items() if found.status == "checked"]
        return ["evaluator"] * self.checked + verified

    @property
    def rewrites(self) -> dict[str, int]:
        """The number of rewrites by rule, over all passes."""
        return dict(sum((Counter(each.rewrites) for each in self.passes), Counter[str]()))

    @property
    def check_summary(self) -> str:
        if self.check is None:
            return "not checked: the check was turned off"
        return f"{self.check.status}: {self.check.summary}"

    def to_json(self) -> dict[str, Any]:
        fields = dataclasses.asdict(dataclasses.replace(self, check=None, runtimes={}))
        skipped = {"status": "not checked", "summary": "the check was turned off", "notes": []}
        fields["check"] = skipped if self.check is None else self.check.to_json()
        fields["checked_in"] = self.checked_in
        fields["runtimes"] = {name: found.to_json() for name, found in self.runtimes.items()}
        fields["warnings"] = [{"kind": kind, "text": text} for kind, text in self.warnings]
        return fields

    def format(self, *, timing: bool = False) -> str:
        """A table of the passes that changed something, or with `timing` of all and their rules."""
        rows: list[tuple[object, ...]] = [("pass", "ops", "", "rewrites", "ms")]
        for each in self.passes:
            if each.rewrites or each.ops_before != each.ops_after or timing:
                title = each.name + (f" (round {each.round})" if each.round > 1 else "")
                total, took = sum(each.rewrites.values()), f"{each.seconds * 1000:.1f}"
                rows.append((title, each.ops_before, f"-> {each.ops_after}", total, took))
                for name in each.rule_seconds | each.rewrites if timing else each.rewrites:
                    seconds = each.rule_seconds.get(name)
                    took = "" if seconds is None else f"{seconds * 1000:.1f}"
                    rows.append((f"  {name}", "", "", each.rewrites.get(name, 0), took))
        sizes = map(format_bytes, (self.weight_bytes_before, self.weight_bytes_after))
        lines = [
            format_table(rows, "<><>>") if len(rows) > 1 else "no pass changed anything",
            f"ops {self.ops_before} -> {self.ops_after}, weights {' -> '.join(sizes)}, "
            f"in {self.seconds:.2f} s",
            self.check_summary,
        ]
        lines += [f"  {k} added an error of {e:.1e}" for k, e in self.added_errors.items()]
        lines += [f"  {note}" for note in (self.check.notes if self.check else ())]
        return "\n".join([*lines, self.format_runtimes()])

    def format_runtimes(self) -> str:
        """In what the result was checked, and what each runtime found."""
        if not self.runtimes:
            where = "pirw's evaluator only" if self.checked else "nothing"
            return f"checked in: {where}; --verify runs the result in Paddle"
        lines = [f"checked in: {', '.join(self.checked_in) or 'nothing'}"]
        for name, found in self.runtimes.items():
            unchecked = "" if found.status == "checked" else f"{found.status}: "
            lines += [f"  {name}: {unchecked}{found.summary}", *(f"    {n}" for n in found.notes)]
        return "\n".join(lines)

    def __str__(self) -> str:
        return "\n".join([self.format(), *(f"warning: {text}" for _, text in self.warnings)])


def weight_bytes(program: Program) -> int:
    return sum(op.weight.nbytes for op in program.named_ops if op.weight is not None)
