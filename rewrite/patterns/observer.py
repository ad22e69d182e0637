"""Watching a pipeline at work: how explanations, blame and pictures learn what happens."""

from collections.abc import Sequence
from dataclasses import dataclass

from rewrite.analysis import Obstacle
from rewrite.ir import Op, Program, Value
from rewrite.patterns.pattern import Pattern
from rewrite.patterns.rule import Rule


@dataclass(frozen=True)
class Miss:
    """An attempt that stopped at `pattern`, or after the whole match when that is None."""

    rule: Rule
    root: Op
    matched: tuple[Op, ...]
    pattern: Pattern | None
    reason: Obstacle
    progress: int  # greater for a nearer miss


class Observer:
    """Override what you need. Ops change later, so note at once what you want to keep."""

    def explains(self, rule: Rule) -> bool:
        """Whether `missed` should hear of this rule."""
        return False

    def missed(self, miss: Miss) -> None:
        """An attempt did not lead to a rewrite; this is how far it got at best."""

    def before_rewrite(self, rule: Rule, matched: Sequence[Op]) -> None:
        """The pattern matched these ops, the root first. The rule may still decline."""

    def after_rewrite(self, rule: Rule, changed: Sequence[Op], results: Sequence[Value]) -> None:
        """The rule made or edited `changed`, and `results` took the place of the root's."""

    def before_pass(self, name: str, program: Program) -> None:
        """A pass is about to run."""

    def after_pass(self, name: str, program: Program) -> None:
        """A pass has run."""

    def after_group(self, name: str, program: Program) -> None:
        """The passes that `repeat` put together have settled."""
