"""Choosing the fewest sets that together hold every element."""

import heapq
from collections import defaultdict
from collections.abc import Mapping
from typing import TypeVar

_Key = TypeVar("_Key")
_SEARCH_STEPS = 20_000
_LARGEST_SEARCHED = 24


def smallest_cover(sets: Mapping[_Key, frozenset[int]]) -> list[_Key]:
    """The keys of a smallest cover; earlier keys win ties.

    The problem is NP-hard, so the search that improves on the greedy choice has a budget.
    """
    best = _greedy_cover(sets)
    if len(best) > _LARGEST_SEARCHED:
        return best
    holders: dict[int, list[_Key]] = defaultdict(list)
    for key, members in sets.items():
        for element in members:
            holders[element].append(key)
    pending: list[tuple[list[_Key], frozenset[int]]] = [([], frozenset(holders))]
    steps = 0
    while pending and steps < _SEARCH_STEPS:
        chosen, left = pending.pop()
        if not left and len(chosen) < len(best):
            best = chosen
        elif left and len(chosen) + 1 < len(best):
            rarest = min(left, key=lambda element: (len(holders[element]), element))
            pending += (([*chosen, key], left - sets[key]) for key in reversed(holders[rarest]))
            steps += len(holders[rarest])
    return best


def _greedy_cover(sets: Mapping[_Key, frozenset[int]]) -> list[_Key]:
    keys = list(sets)
    heap = [(-len(sets[key]), i) for i, key in enumerate(keys)]
    heapq.heapify(heap)
    chosen, covered = [], set[int]()
    while heap:
        promised, i = heapq.heappop(heap)
        gain = len(sets[keys[i]] - covered)
        if gain and gain == -promised:
            chosen.append(keys[i])
            covered |= sets[keys[i]]
        elif gain:
            heapq.heappush(heap, (-gain, i))
    return chosen
