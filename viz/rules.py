"""Pictures of a rule's patterns, and of the place in a program where it came nearest to firing."""

import os
from collections.abc import Iterable, Sequence

from rewrite.errors import UsageError, counted, suggestion
from rewrite.ir import Names, Op, Program, Value
from rewrite.patterns import (
    Absent,
    Chain,
    Const,
    Members,
    Miss,
    Observer,
    OneOf,
    OpPattern,
    Pattern,
    Rule,
    Var,
)
from rewrite.pipeline import Registry, rule_pass, run_passes
from viz.levels import collapse
from viz.picture import Details, Edge, Node, Picture
from viz.sketch import Sketch
from viz.style import family_of


def find_rule(name: str, plugins: Iterable[str | os.PathLike[str]] = ()) -> Rule:
    registry = Registry(plugins)
    rules = registry.rules
    if found := rules.get(name) or rules.get(name.replace("-", "_")):
        return found
    if name in registry.passes and (own := [rule.name for rule in registry.passes[name].rules]):
        raise UsageError(f"{name} is a pass; name one of its rules: {', '.join(own)}")
    raise UsageError(f"no rule is called {name!r}{suggestion(name, rules)}")


def rule_panels(rule: Rule, program: Program | None = None) -> list[Picture]:
    """The rule's patterns, and beside them its nearest miss in the program, if it has one."""
    sketch = PatternSketch(rule.patterns)
    pattern = sketch.picture
    pattern.title, pattern.caption = rule.name, [rule.summary] if rule.summary else []
    if program is None:
        return [pattern]
    watcher = _NearestMiss(rule, program.clone())
    run_passes(watcher.program, [rule_pass(rule.name, rule)], observers=[watcher])
    pattern.caption.append(
        f"In this program the rule makes {counted(watcher.rewrites, 'rewrite')}."
    )
    if watcher.miss is None:
        never = "No attempt misses." if watcher.rewrites else "No op could be its root."
        pattern.caption.append(never)
        return [pattern]
    if watcher.miss.pattern is not None and (stop := sketch.node_of.get(watcher.miss.pattern)):
        stop.flag("miss", "stops here")
    pattern.muted = True
    return [pattern, watcher.picture]


class PatternSketch:
    """Draws patterns as programs are drawn: operands above, constants inside their op."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self.picture = Picture()
        self.node_of: dict[Pattern, Node] = {}
        self._shared: dict[object, Node] = {}
        for pattern in patterns:
            self._draw(pattern).facts.append("(the root)")

    def _draw(self, pattern: Pattern) -> Node:
        identity: object = pattern
        if isinstance(pattern, OpPattern):
            identity = pattern.identity
        elif isinstance(pattern, Var) and pattern.name:
            identity = pattern.name
        if (node := self._shared.get(identity)) is None:
            node = self._shared[identity] = self._node(pattern)
        self.node_of[pattern] = node
        facts = [f"must have {constraint.wanted}" for constraint in pattern.constraints]
        if not isinstance(pattern, Var):
            bound = (pattern.name, getattr(pattern, "op_name", None))
            facts += [f"bound to {name}" for name in bound if name]
        node.facts += [fact for fact in facts if fact not in node.facts]
        node.details = Details(str(pattern), attributes=tuple(("", fact) for fact in node.facts))
        return node

    def _node(self, pattern: Pattern) -> Node:
        node = self.picture.add(Node(f"n{len(self.picture.nodes)}", str(pattern), family="data"))
        parts = [(str(i), child) for i, child in enumerate(pattern.children)]
        if isinstance(pattern, OpPattern):
            definition = pattern.definition
            node.title = pattern.title
            node.family = family_of(definition.name if definition else "")
            named = [
                (definition.operand_at(i).name if definition else f"#{i}", operand)
                for i, operand in pattern.operands
            ]
            parts = [*named, *pattern.attributes]
        elif isinstance(pattern, Chain):
            node.title, node.family = pattern.title, family_of(min(pattern.op_names, default=""))
            node.facts.append(f"{pattern.at_least} or more in a row")
        elif isinstance(pattern, OneOf):
            node.title, node.form = "one of", "gate"
            parts = [("or" if i else "either", child) for i, child in enumerate(pattern.children)]
        elif isinstance(pattern, Members):
            node.title = "list"
        else:
            node.form = "value"
            node.facts += ["may be absent"] if isinstance(pattern, Var) and pattern.optional else []
        folds = isinstance(pattern, OpPattern)
        drawn = [part for _, part in parts if not (folds and isinstance(part, Const | Absent))]
        for name, part in parts:
            if not any(part is other for other in drawn):
                node.facts.append(f"{name} = {part}")
                self.node_of[part] = node
            else:
                label = name if len(drawn) > 1 else ""
                if isinstance(part, OpPattern) and part.index:
                    label = f"result {part.index} {label}"
                self.picture.edges.append(Edge(self._draw(part).key, node.key, label=label))
        return node


class _NearestMiss(Observer):
    """Draws each miss that is nearer than all before it, while the program is still as it was."""

    def __init__(self, rule: Rule, program: Program) -> None:
        self.rule, self.program = rule, program
        self.rewrites = 0
        self.miss: Miss | None = None
        self.picture = Picture()

    def explains(self, rule: Rule) -> bool:
        return rule is self.rule

    def after_rewrite(self, rule: Rule, changed: Sequence[Op], results: Sequence[Value]) -> None:
        self.rewrites += 1

    def missed(self, miss: Miss) -> None:
        if self.miss and self.miss.root.program and miss.progress <= self.miss.progress:
            return
        names, sketch = Names(self.program), Sketch.of(self.program)
        matched = [sketch.node_of[op] for op in (miss.root, *miss.matched)]
        for node in matched:
            node.flag("matched", "matched")
        blamed = miss.reason.op or miss.reason.value or miss.root
        culprit = sketch.node_of.get(blamed) or matched[0]
        culprit.flag("miss", "stops here")
        keys = [node.key for node in (*matched, culprit)]
        picture = collapse(sketch.picture.cropped(sketch.picture.near(keys, 1)), pinned=keys)
        picture.title, picture.muted = f"nearest miss, at op {names.number(miss.root)}", True
        stage = "It matches, but" if miss.pattern is None else f"It stops at {miss.pattern}:"
        picture.caption.append(f"{stage} {miss.reason.describe(names)}.")
        self.miss, self.picture = miss, picture
