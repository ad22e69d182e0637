"""Keeping small before and after pictures of what a pipeline does."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from rewrite.ir import Op, Program, Value
from rewrite.patterns import Observer, Rule
from viz.diff import mark_changes, pair_by_identity
from viz.levels import collapse
from viz.picture import Picture
from viz.sketch import Sketch
from viz.wording import is_constant_op

MOST_EXAMPLES = 2  # for each rule, or pass without rules
_MOST_LOOKS = 20  # rewrites of one rule among which to find examples that differ
_MOST_CHANGES = 8  # in one picture of a pass


@dataclass
class Story:
    """What one rule, or one pass without rules, did. Examples are keyed by the ops in them."""

    summary: str = ""
    count: int = 0
    examples: dict[tuple[str, ...], list[Picture]] = field(default_factory=dict)

    @property
    def wants_more(self) -> bool:
        return len(self.examples) < MOST_EXAMPLES and self.count < _MOST_LOOKS

    def add(self, before: Picture, after: Picture) -> None:
        before.title, after.title = "before", "after"
        titles = tuple(node.title for side in (before, after) for node in side.nodes.values())
        self.examples.setdefault(titles, [collapse(before), collapse(after)])


class Recorder(Observer):
    """`stories` is keyed by the name of a pass and of its rule, which is None if it has none."""

    def __init__(self) -> None:
        self.stories: dict[tuple[str, str | None], Story] = defaultdict(Story)
        self._pass = ""
        self._with_rules: set[str] = set()
        self._match: tuple[Picture, Sequence[Op]] | None = None
        self._value_names: dict[Value, str] = {}
        self._whole: tuple[int, Picture] | None = None

    def before_pass(self, name: str, program: Program) -> None:
        self._pass = name
        story = self.stories.get((name, None))
        if name in self._with_rules or (story and not story.wants_more):
            self._whole = None
        elif self._whole is None or self._whole[0] != program.revision:
            self._whole = program.revision, Sketch.of(program).picture

    def after_pass(self, name: str, program: Program) -> None:
        if self._whole is None or self._whole[0] == program.revision or name in self._with_rules:
            return
        before, after = self._whole[1], Sketch.of(program).picture
        self._whole = None
        pairs = mark_changes(before, after, pair_by_identity(before, after))
        story = self.stories[name, None]
        story.count += 1
        old = before.near(before.marked()[:_MOST_CHANGES], 1)
        new = {pairs[key] for key in old if key in pairs}
        added = [key for key, node in after.nodes.items() if node.mark == "added"]
        new |= after.near(added[:_MOST_CHANGES], 1)
        old |= {key for key, partner in pairs.items() if partner in new}
        if old or new:
            story.add(before.cropped(old), after.cropped(new))

    def before_rewrite(self, rule: Rule, matched: Sequence[Op]) -> None:
        self._with_rules.add(self._pass)
        story = self.stories.get((self._pass, rule.name))
        self._match, self._value_names = None, {}
        if story is None or story.wants_more:
            readers = [user for result in matched[0].results for user in result.users[:1]]
            ops = [*matched, *(user for user in readers if _is_simple(user))]
            self._match = self._excerpt(ops), ops

    def after_rewrite(self, rule: Rule, changed: Sequence[Op], results: Sequence[Value]) -> None:
        story = self.stories[self._pass, rule.name]
        story.summary, story.count = rule.summary, story.count + 1
        if self._match is not None:
            before, ops = self._match
            after = self._excerpt([*ops, *changed], results)
            mark_changes(before, after, pair_by_identity(before, after))
            story.add(before, after)

    def _excerpt(self, ops: Sequence[Op], values: Sequence[Value] = ()) -> Picture:
        """These ops and values alone. Values are numbered as they come, alike on both sides."""
        names = self._value_names
        sketch = Sketch(lambda value: names.setdefault(value, f"%v{len(names)}"))
        made = [value.op for value in values if value.op and is_constant_op(value.op)]
        alive = {op for op in (*ops, *made) if op.program is not None}
        sketch.draw(sorted(alive, key=Op.position), unfolded=made)
        for value in values:
            sketch.source_of(value)
        return sketch.picture


def _is_simple(op: Op) -> bool:
    """Whether the op can stand in a picture as context without crowding it."""
    return not op.regions and len(op.operands) <= 6
