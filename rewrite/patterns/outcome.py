"""Judging what a rule returned: is it well-formed, and is it safe?"""

from collections.abc import Sequence
from typing import Any

from rewrite.analysis import Memory, Obstacle, Verdict
from rewrite.ir import Op, Value, compatible, is_visible
from rewrite.patterns import guard

Pairs = Sequence[tuple[Value, Value]]


class BrokenContract(Exception):
    """A rule did what no rule may; the text completes "rule NAME ..."."""


def judge(
    outcome: Any, roots: Sequence[Op], last: Op, edited: list[Op], memory: Memory
) -> Pairs | Obstacle:
    """Pair each result of the roots with its replacement; `edited` are the rule's new ops."""
    for op in edited:
        for value in op.operands:
            if value is not None and not is_visible(value, op):
                raise BrokenContract(f"made a {op.short_name} that reads a value not yet defined")
    pairs = None if memory.has_writers else _routine_pairs(outcome, roots, last, edited, memory)
    if pairs is None:
        pairs = _pair_up(outcome, roots)
        if not (verdict := _is_safe(pairs, roots, last, edited, memory)):
            return verdict
    if len(roots) > 1 and not (verdict := guard.place_for_all(edited, roots, last)):
        return verdict
    return pairs


def _routine_pairs(
    outcome: Any, roots: Sequence[Op], last: Op, edited: list[Op], memory: Memory
) -> Pairs | None:
    """The usual case, which needs no guard: each pure op's one result gets a newly computed one."""
    news = (outcome,) if len(roots) == 1 else outcome
    if type(news) is not tuple or len(news) != len(roots):
        return None
    pairs = []
    for i, new in enumerate(news):
        root = roots[i]
        if type(new) is not Value or len(root.results) != 1 or not memory.is_plain(root):
            return None
        op, old = new.owner, root.results[0]
        if type(op) is not Op or op not in edited or op.block is not last.block:
            return None
        if (
            new.type is not old.type
            or op._order >= last._order
            or not op.operands
            or (i and new in news[:i])
        ):
            return None
        pairs.append((old, new))
    return pairs


def _is_safe(
    pairs: Pairs, roots: Sequence[Op], last: Op, edited: list[Op], memory: Memory
) -> Verdict:
    for _, new in pairs:
        if not is_visible(new, last) or new.owner in roots:
            raise BrokenContract("returned a value that is not defined before the op it replaces")
    fresh, replaced = set(edited), dict(pairs)
    for root in roots:
        if not memory.is_plain(root) and not (verdict := guard.can_replace(root, fresh, memory)):
            return verdict
        for result in root.results:
            if result.use_count and result not in replaced:
                return Obstacle("{value} is in use, and has no replacement", root, result)
    taken = set()
    for old, new in pairs:
        assert old.op is not None
        is_new = new.owner in fresh and new not in taken
        taken.add(new)
        if not (verdict := guard.can_substitute(old, new, old.op, is_new, memory)):
            return verdict
    return True


def _pair_up(outcome: Any, roots: Sequence[Op]) -> list[tuple[Value, Value]]:
    if len(roots) == 1:
        outcome = (outcome,)
    elif not isinstance(outcome, tuple | list) or len(outcome) != len(roots):
        raise BrokenContract(f"must return a replacement for each of its {len(roots)} patterns")
    pairs = []
    for part, root in zip(outcome, roots, strict=True):
        news = part.results if isinstance(part, Op) else part
        news = news if isinstance(news, tuple | list) else (news,)
        if len(news) > len(root.results):
            raise BrokenContract(f"returned {len(news)} values for {len(root.results)} results")
        for old, new in zip(root.results, news, strict=False):
            if isinstance(new, Value) and compatible(old.type, new.type):
                pairs.append((old, new))
            elif isinstance(new, Value):
                raise BrokenContract(f"replaced a result of type {old.type} with one of {new.type}")
            elif new is not None:
                kind = type(new).__name__
                raise BrokenContract(f"returned a {kind}, not a value; b.constant makes one")
    return pairs
