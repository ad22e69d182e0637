"""What the steps of a compiled pattern share.

Each part of a pattern becomes a step that checks its part and then calls the next step; the last
step is the rule itself. A step that gets False back undoes its bindings and tries its next
alternative, so a rule that declines is offered the other order of a commutative op for free.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from rewrite.analysis import Obstacle
from rewrite.ir import Op, Value
from rewrite.ops import Kind
from rewrite.patterns.pattern import Pattern
from rewrite.patterns.rule import Rule

Step = Callable[[], bool]
Explain = Callable[[Pattern, Obstacle], None]


class Cursor:
    """Where steps find their values: `values` are the operands of `user`, perhaps swapped."""

    __slots__ = ("user", "values")

    user: Op
    values: tuple[Any, ...]


class Match(ABC):
    """A match of one rule, as far as it has got. `explain` hears why each step failed."""

    def __init__(self, rule: Rule, explain: Explain | None) -> None:
        self.rule, self.explain = rule, explain
        self.bound: dict[str, Any] = {}
        self.ops: dict[object, Op] = {}

    @abstractmethod
    def compile(
        self, pattern: Pattern, at: Cursor, i: int, kind: Kind, then: Step, is_root: bool = False
    ) -> Step:
        """Return the step that matches `at.values[i]`, an operand of the given kind."""

    def bind(self, pattern: Pattern, name: str, found: Any, then: Step) -> bool:
        """Go on, with `name` standing for `found`."""
        if name in self.bound:
            if _same(self.bound[name], found):
                return then()
            return self.miss(pattern, f"{name} stands for two different things")
        self.bound[name] = found
        if then():
            return True
        del self.bound[name]
        return False

    def holding(self, ops: list[Op], then: Step) -> bool:
        """Go on, with these ops counted as matched."""
        added = [op for op in ops if op not in self.ops]
        self.ops.update(zip(added, added, strict=True))
        if then():
            return True
        for op in added:
            del self.ops[op]
        return False

    def miss(self, pattern: Pattern, reason: str, value: Value | None = None) -> bool:
        if self.explain is not None:
            self.explain(pattern, Obstacle(reason, None, value))
        return False


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return a.dtype == b.dtype and np.array_equal(a, b)
    return type(a) is type(b) and bool(a == b)


def shortened(thing: object) -> str:
    """Shorten something for a message."""
    text = " ".join(str(thing).split())
    return text if len(text) < 80 else f"{text[:77]}..."
