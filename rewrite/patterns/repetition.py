"""Matching one pattern many times: against each member of a list, or each reader of a value."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rewrite.ir import Op
from rewrite.patterns.pattern import OpPattern, Pattern, bound_names


class Repetition:
    """What `part` binds is collected into tuples, unless the rest of the rule binds it too."""

    def __init__(self, part: Pattern, whole: Sequence[Pattern]) -> None:
        outside = Counter(key for pattern in whole for key in _keys(pattern))
        outside -= Counter(_keys(part))
        self._names = [name for name in bound_names(part) if name not in outside]
        self._identities = {
            key for key in _keys(part) if key not in outside and not isinstance(key, str)
        }

    def match(
        self,
        items: Iterable[Any],
        matches: Callable[[Any], bool],
        bound: dict[str, Any],
        ops: dict[object, Op],
        then: Callable[[], bool],
    ) -> bool:
        """Take the first match of each item and go on. On failure, restore `bound` and `ops`."""
        bound_before, ops_before = bound.copy(), ops.copy()
        collected: dict[str, list[Any]] = {name: [] for name in self._names}
        for item in items:
            if not matches(item):
                break
            for name, found in collected.items():
                found.append(bound.pop(name, None))
            for identity in self._identities:
                if (op := ops.pop(identity, None)) is not None:
                    ops[op] = op
        else:
            bound.update((name, tuple(found)) for name, found in collected.items())
            if then():
                return True
        bound.clear()
        bound.update(bound_before)
        ops.clear()
        ops.update(ops_before)
        return False


def _keys(pattern: Pattern) -> list[object]:
    """Each name and each op pattern in a pattern, as often as it occurs."""
    keys: list[object] = []
    for part in pattern.walk():
        keys += filter(None, (part.name, getattr(part, "op_name", None)))
        keys += [part.identity] if isinstance(part, OpPattern) else []
    return keys
