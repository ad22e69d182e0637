"""Judging what a rule returned: is it well-formed, and is it safe?"""

from collections.abc import Sequence
from typing import Any

from rewrite.analysis import Memory, Obstacle, Verdict
from rewrite.ir import UNPACK, Op, Value, VectorType, compatible, is_visible
from rewrite.ops import DEFINITIONS
from rewrite.patterns import guard
from rewrite.patterns.rule import Rule

Pairs = Sequence[tuple[Value, Value]]
Replacement = tuple[Pairs, Sequence[Op]]  # each old value with its new one, and the ops that go

_COPY_HINT = "; b.rebuild(root) makes a copy of the root"


class BrokenContract(Exception):
    """A rule did what no rule may; the text completes "rule NAME ..."."""


def judge(
    rule: Rule, outcome: Any, roots: Sequence[Op], last: Op, edited: list[Op], memory: Memory
) -> Replacement | Obstacle:
    """Pair each result of the roots with its replacement; `edited` are the rule's new ops."""
    for op in edited:
        for value in op.operands:
            if value is not None and not is_visible(value, op):
                hint = _COPY_HINT * (value.owner in roots)
                raise BrokenContract(
                    f"made a {op.short_name} that reads a value not yet defined{hint}"
                )
    if type(outcome) is dict:
        return _judge_mapping(outcome, last, edited, memory)
    if len(roots) == 1 and _is_routine(outcome, last, last, edited, memory):
        return ((last.results[0], outcome),), roots
    leaving = roots
    pairs = _routine_pairs(outcome, roots, last, edited, memory)
    if pairs is None:
        pairs = _pair_up(outcome, roots, rule.result_indices)
        leaving = [*dict.fromkeys(old.op for old, _ in pairs if old.op and old.op not in roots)]
        leaving += roots
        if not (verdict := _is_safe(pairs, leaving, last, edited, memory)):
            return verdict
    if len(roots) > 1 and not (verdict := guard.place_for_all(edited, leaving, last)):
        return verdict
    return pairs, leaving


def _judge_mapping(
    outcome: dict[Any, Any], last: Op, edited: list[Op], memory: Memory
) -> Replacement | Obstacle:
    """The rule names what it replaces: results of the root's readers, for instance."""
    if not outcome:
        raise BrokenContract("returned an empty dictionary; write `return b.decline(...)`")
    pairs, leaving = [], []
    for key, new in outcome.items():
        old = key.result if isinstance(key, Op) and key.results else key
        if not isinstance(old, Value) or old.op is None or not _is_replacement(old, new):
            raise BrokenContract("must map ops, or their results, to the values that replace them")
        if not is_visible(new, old.op):
            raise BrokenContract("returned a value that is not defined before the op it replaces")
        pairs.append((old, new))
        leaving.append(old.op)
    leaving = sorted(set(leaving), key=Op.position, reverse=True)
    if any(new.owner in leaving for _, new in pairs):
        raise BrokenContract("returned a value that it also replaces")
    # A value is not fresh for an op in another block, which may run many times.
    same_block = all(op.block is last.block for op in leaving)
    verdict = _can_leave(pairs, leaving, edited if same_block else [], memory)
    return (pairs, leaving) if verdict is True else verdict


def _routine_pairs(
    outcome: Any, roots: Sequence[Op], last: Op, edited: list[Op], memory: Memory
) -> Pairs | None:
    """Each root's result with its replacement, if there are several and all are routine."""
    if len(roots) == 1 or type(outcome) is not tuple or len(outcome) != len(roots):
        return None
    pairs: list[tuple[Value, Value]] = []
    for root in roots:
        new = outcome[len(pairs)]
        if not _is_routine(new, root, last, edited, memory):
            return None
        pairs.append((root.results[0], new))
    return pairs if len({*outcome}) == len(pairs) else None


def _is_routine(new: Any, root: Op, last: Op, edited: list[Op], memory: Memory) -> bool:
    """The usual case, which needs no guard: a pure op's one result gets a newly computed one."""
    if type(new) is not Value or len(root.results) != 1 or new.type is not root.results[0].type:
        return False
    op = new.owner
    if type(op) is not Op or op not in edited or not op.operands or memory.has_writers:
        return False
    return op.block is last.block and op._order < last._order and memory.is_plain(root)


def _is_safe(
    pairs: Pairs, leaving: Sequence[Op], last: Op, edited: list[Op], memory: Memory
) -> Verdict:
    for _, new in pairs:
        if not is_visible(new, last) or new.owner in leaving:
            hint = _COPY_HINT * (new.owner in leaving)
            raise BrokenContract(
                f"returned a value that is not defined before the op it replaces{hint}"
            )
    return _can_leave(pairs, leaving, edited, memory)


def _can_leave(pairs: Pairs, leaving: Sequence[Op], edited: list[Op], memory: Memory) -> Verdict:
    fresh, replaced = set(edited), dict(pairs)
    for op in leaving:
        if not memory.is_plain(op) and not (verdict := guard.can_replace(op, fresh, memory)):
            return verdict
        for result in op.results:
            if result.use_count and result not in replaced and not _is_unpacked(result, leaving):
                return Obstacle("{value} is in use, and has no replacement", op, result)
    taken = set()
    for old, new in pairs:
        root = _root_of(old, leaving)
        is_new = new.owner in fresh and new not in taken
        taken.add(new)
        if not (verdict := guard.can_substitute(old, new, root, is_new, memory)):
            return verdict
    return True


def _is_unpacked(value: Value, leaving: Sequence[Op]) -> bool:
    return all(user.name == UNPACK and user in leaving for user in value.users)


def _root_of(old: Value, leaving: Sequence[Op]) -> Op:
    """The op that computes `old`, which may be a member of its list."""
    assert old.op is not None
    packer = old.op.operand(0).op if old.op.name == UNPACK else None
    return packer if packer is not None and packer in leaving else old.op


def _pair_up(outcome: Any, roots: Sequence[Op], indices: Sequence[int]) -> Pairs:
    if len(roots) == 1:
        outcome = (outcome,)
    elif not isinstance(outcome, tuple | list) or len(outcome) != len(roots):
        raise BrokenContract(f"must return a replacement for each of its {len(roots)} patterns")
    pairs: list[tuple[Value, Value]] = []
    for part, root, index in zip(outcome, roots, indices, strict=True):
        news: Any = part.results if isinstance(part, Op) else part
        news = news if isinstance(news, tuple | list) else (*[None] * index, news)
        for olds in _results_meant(root, news):
            if len(news) > len(olds):
                raise BrokenContract(f"returned {len(news)} values for {len(olds)} results")
            pairs += [pair for pair in zip(olds, news, strict=False) if _is_replacement(*pair)]
    return pairs


def _results_meant(root: Op, news: Sequence[Any]) -> list[Sequence[Value]]:
    """The root's results; or, given members for a list, those of each op that unpacks it."""
    gives_list = len(root.results) == 1 and isinstance(root.result.type, VectorType)
    if gives_list and not any(isinstance(getattr(new, "type", None), VectorType) for new in news):
        return [user.results for user in root.result.users if user.name == UNPACK]
    return [root.results]


def _is_replacement(old: Value, new: Any) -> bool:
    if isinstance(new, Value) and not compatible(old.type, new.type):
        own = DEFINITIONS.get(new.op.name) if new.op else None
        hint = f"; that comes from {own.type_rule_title}" if own and not own.is_built_in else ""
        raise BrokenContract(f"replaced a result of type {old.type} with one of {new.type}{hint}")
    if new is not None and not isinstance(new, Value):
        raise BrokenContract(f"returned a {type(new).__name__}, not a value; b.constant makes one")
    return new is not None
