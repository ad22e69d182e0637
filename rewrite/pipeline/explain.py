"""Observers that tell people what is going on: why a rule missed, and what a pass left."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from rewrite.formats import format_op, format_program
from rewrite.ir import Names, Op, Program
from rewrite.patterns import Miss, Observer, Rule
from rewrite.patterns.rule import root_names
from rewrite.pipeline.registry import Registry


@dataclass
class _Told:
    progress: int
    text: str


class Explainer(Observer):
    """Keeps the nearest misses of one rule: where each attempt stopped, and why.

    Ops are numbered and values named as the program was when the attempt was made.
    """

    def __init__(self, rule: Rule, limit: int = 5) -> None:
        self.rule, self.limit = rule, limit
        self.rewrites = 0
        self._has_matched = False
        self._tried: set[Op] = set()
        self._nearest: dict[Op, _Told] = {}
        self._names: tuple[int, Names] | None = None

    def explains(self, rule: Rule) -> bool:
        return rule is self.rule

    def before_rewrite(self, rule: Rule, matched: object) -> None:
        self._has_matched |= rule is self.rule

    def after_rewrite(self, rule: Rule, changed: object, results: object) -> None:
        self.rewrites += rule is self.rule

    def missed(self, miss: Miss) -> None:
        self._tried.add(miss.root)
        kept = self._nearest = {op: told for op, told in self._nearest.items() if op.program}
        if miss.root not in kept and len(kept) >= self.limit:
            farthest = min(reversed(kept), key=lambda op: kept[op].progress)
            if miss.progress <= kept[farthest].progress:
                return
            del kept[farthest]
        kept[miss.root] = _Told(miss.progress, self._describe(miss))

    def _describe(self, miss: Miss) -> str:
        program = miss.root.program
        assert program is not None
        if self._names is None or self._names[0] != program.revision:
            self._names = program.revision, Names(program)
        names = self._names[1]
        ops = sorted({miss.root, *miss.matched}, key=names.number)
        lines = [f"    op {names.number(op)}   {format_op(op, names)}" for op in ops]
        stage = "matched, but" if miss.pattern is None else f"stopped at {miss.pattern}:"
        if miss.pattern is not None and (failed := miss.reason.op) is not None:
            stage = f"stopped at op {names.number(failed)} ({failed.short_name}):"
        place = f"at op {names.number(miss.root)} {names.location(miss.root)}".rstrip()
        return "\n".join([f"  {place}: {stage} {miss.reason.describe(names)}", *lines])

    def __str__(self) -> str:
        rule = self.rule
        head = f"{rule.name} ({rule.location}): {self.rewrites} rewrites, {len(self._tried)} misses"
        if not self._tried and not self._has_matched:
            roots = sorted({n or "op" for p in rule.patterns for n in root_names(p)})
            return f"{head}\n  it was never tried: when it ran, there was no {' or '.join(roots)}"
        nearest = sorted(self._nearest.values(), key=lambda told: -told.progress)
        return "\n".join([head, *(told.text for told in nearest)])


class PrintAfter(Observer):
    """Shows the program after the passes with these names."""

    def __init__(self, names: Collection[str], show: Callable[[str], object] = print) -> None:
        known = Registry().passes
        self.names = {*names, *(n for name in names if name in known for n in known[name].aliases)}
        self.show = show

    def after_pass(self, name: str, program: Program) -> None:
        if name in self.names:
            self.show(f"# after {name}\n{format_program(program, exact=False)}")

    after_group = after_pass
