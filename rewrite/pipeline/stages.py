"""Checking a pipeline in stages, so that an approximate pass hides no error of an exact one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from rewrite.ir import Program
from rewrite.patterns import Observer
from rewrite.pipeline.passes import Pass


@dataclass
class Stage:
    """Exact passes in a row, or one run of an approximate pass, and the program before them."""

    start: Program
    passes: list[Pass] = field(default_factory=list)

    @property
    def tolerance(self) -> float:
        return total_tolerance(self.passes)


def total_tolerance(passes: Sequence[Pass]) -> float:
    """How far the approximate passes among these may move an output, together."""
    return sum(inner.tolerance for each in passes for inner in each.walk())


class Stages(Observer):
    """Calls `check` with each stage and the program after it, as soon as the stage is over."""

    def __init__(
        self, program: Program, passes: Sequence[Pass], check: Callable[[Stage, Program], None]
    ) -> None:
        self._passes = {inner.name: inner for each in passes for inner in each.walk()}
        self._check = check
        self._exact = Stage(program.clone())
        self._approximate: Stage | None = None
        self._revision = self._checked_revision = program.revision

    def before_pass(self, name: str, program: Program) -> None:
        self._revision = program.revision
        if name in self._passes and self._passes[name].tolerance:
            self._approximate = Stage(program.clone(), [self._passes[name]])

    def after_pass(self, name: str, program: Program) -> None:
        stage, self._approximate = self._approximate, None
        if program.revision == self._revision or name not in self._passes:
            return
        if stage is None:
            self._exact.passes.append(self._passes[name])
            return
        if self._exact.passes:
            self._check(self._exact, stage.start)
        self._check(stage, program)
        self._exact, self._checked_revision = Stage(program.clone()), program.revision

    def finish(self, program: Program, has_checked: bool) -> None:
        """Check what followed the last approximate pass, which includes the target's fix-ups."""
        if program.revision != self._checked_revision or not has_checked:
            self._check(self._exact, program)
