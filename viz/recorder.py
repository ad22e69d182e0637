"""Keeping small before and after pictures of what a pipeline does."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rewrite.ir import Op, Program, Value
from rewrite.patterns import Observer, Rule
from viz.diff import mark_changes, pair_by_identity
from viz.levels import collapse
from viz.picture import Picture
from viz.sketch import Sketch
from viz.wording import is_constant_op

MOST_EXAMPLES = 2  # for each rule, or pass without rules
_MOST_LOOKS = 30  # attempts, after a first example, among which to find one that differs
_MOST_SUSPECTS = 12  # ops beyond a match that its rule may yet replace
_MOST_CHANGES = 8  # in one picture of a pass


@dataclass
class Story:
    """What one rule, or one pass without rules, did. Examples are keyed by the marked ops."""

    summary: str = ""
    count: int = 0
    looks: int = 0
    examples: dict[tuple[str, ...], list[Picture]] = field(default_factory=dict)

    @property
    def wants_more(self) -> bool:
        return len(self.examples) < MOST_EXAMPLES and self.looks < _MOST_LOOKS

    def add(self, before: Picture, after: Picture) -> None:
        before.title, after.title = "before", "after"
        nodes = [*before.nodes.values(), *after.nodes.values()]
        titles = tuple(node.title for node in nodes if node.mark)
        self.examples.setdefault(titles, [collapse(before), collapse(after)])


class _Match(NamedTuple):
    picture: Picture
    ops: list[Op]
    suspects: list[Op]


class Recorder(Observer):
    """`stories` is keyed by the name of a pass and of its rule, which is None if it has none."""

    def __init__(self) -> None:
        self.stories: dict[tuple[str, str | None], Story] = defaultdict(Story)
        self._pass = ""
        self._with_rules: set[str] = set()
        self._match: _Match | None = None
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
        story.looks += 1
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
            suspects = _suspects(ops, matched)
            self._match = _Match(self._excerpt([*ops, *suspects]), ops, suspects)
        if story is not None:
            story.looks += 1

    def after_rewrite(self, rule: Rule, changed: Sequence[Op], results: Sequence[Value]) -> None:
        story = self.stories[self._pass, rule.name]
        story.summary, story.count = rule.summary, story.count + 1
        if self._match is not None:
            before, ops, suspects = self._match
            after = self._excerpt([*ops, *suspects, *changed], results)
            mark_changes(before, after, pair_by_identity(before, after))
            story.add(_trimmed(before, suspects, ()), _trimmed(after, suspects, results))

    def _excerpt(self, ops: Sequence[Op], values: Sequence[Value] = ()) -> Picture:
        """These ops and values alone. Values are numbered as they come, alike on both sides."""
        names = self._value_names
        sketch = Sketch(lambda value: names.setdefault(value, f"%v{len(names)}"))
        alive = {op for op in ops if op.program is not None}
        made = [value.op for value in values if value.op and value.op in alive]
        sketch.draw(sorted(alive, key=Op.position), unfolded=made)
        for value in values:
            if value.op not in sketch.node_of:
                sketch.source_of(value)
        return sketch.picture


def _suspects(shown: Sequence[Op], matched: Sequence[Op]) -> list[Op]:
    """Rules look beyond their patterns: at what feeds only the match, and at its siblings."""
    known = dict.fromkeys(shown)
    pending = list(matched)
    for op in pending:
        for value in (operand for operand in op.operands if operand is not None):
            if value.op is not None and is_constant_op(value.op):
                continue
            users = value.users if value.use_count <= _MOST_SUSPECTS else []
            found = [user for user in users if user.name == op.name and op in matched]
            if value.op is not None and users and all(user in known for user in users):
                found.append(value.op)
            for other in found:
                is_room = len(known) < len(shown) + _MOST_SUSPECTS
                if is_room and other not in known and _is_simple(other):
                    known[other] = None
                    pending.append(other)
    return pending[len(matched) :]


def _trimmed(picture: Picture, suspects: Sequence[Op], results: Sequence[Value]) -> Picture:
    """Keep the match, what changed, and what they read."""
    core, given = set(), set(results)
    for key, node in picture.nodes.items():
        if node.op is None:  # a value from elsewhere, which one side may lack though it lives on
            node.mark = None
        if node.mark or node.value in given or (node.op and node.op not in suspects):
            core.add(key)
    return picture.only(core | {edge.source for edge in picture.edges if edge.target in core})


def _is_simple(op: Op) -> bool:
    """Whether the op can stand in a picture as context without crowding it."""
    return not op.regions and len(op.operands) <= 6
