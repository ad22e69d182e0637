"""Which ops to look at next: only those near a change."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from rewrite.ir import COMBINE, UNPACK, Op
from rewrite.patterns.rule import Rule, root_names


class Worklist:
    """Gives each op once in program order, and again when a pattern at it may see an edit."""

    def __init__(self, rules: Sequence[Rule], ops: list[Op]) -> None:
        self._roots = set[str | None]().union(*(root_names(p) for r in rules for p in r.patterns))
        self._takes_all = None in self._roots
        depth = max((rule.depth for rule in rules), default=0)
        inner = [part.op_names for rule in rules for part in rule.inner_ops]
        # How many levels of users above an op may see an edit of it: by name, and for other names.
        self._levels = dict.fromkeys(set[str]().union(*inner), depth - 1)
        self._other_levels = 0 if all(inner) else depth - 1
        # Patterns pass through these without counting them, so they use up no depth.
        transparent = {COMBINE, UNPACK}.union(*(c.op_names for r in rules for c in r.chains))
        self._levels |= dict.fromkeys(transparent, depth)
        self._depth = depth

        self._stack = ops if self._takes_all else [op for op in ops if op.name in self._roots]
        self._stack.reverse()
        self._waiting = set(self._stack)
        self._owners: deque[Op] = deque()

    def __iter__(self) -> Iterator[Op]:
        stack, waiting, owners = self._stack, self._waiting, self._owners
        while stack or owners:
            op = stack.pop() if stack else owners.popleft()
            waiting.remove(op)
            if op.program is not None:
                yield op

    def note(self, changed: Iterable[Op]) -> None:
        """Take back each op that is new or edited, the ops around it, and its nearer users."""
        waiting, roots, levels_of = self._waiting, self._roots, self._levels
        reach: dict[Op, int] = {}
        for op in changed:
            if op.program is None:
                continue
            if op.block.owner is not None:
                self.note_owner(op.block.owner)
            if (op.name in roots or self._takes_all) and op not in waiting:
                waiting.add(op)
                self._stack.append(op)
            if levels := levels_of.get(op.name, self._other_levels):
                reach[op] = levels
        if not reach:
            return
        frontier = [*reach]
        for op in frontier:
            used_up = self._depth - reach[op]
            for user in op._succ:
                if type(user) is not Op:
                    continue
                if (user.name in roots or self._takes_all) and user not in waiting:
                    waiting.add(user)
                    self._stack.append(user)
                left = levels_of.get(user.name, self._other_levels) - used_up
                if left > reach.get(user, 0):
                    reach[user] = left
                    frontier.append(user)

    def note_owner(self, owner: Op) -> None:
        """Rules on regions cost more, so their ops wait until all else has settled."""
        for op in (owner, *owner.ancestors()):
            if op not in self._waiting and (self._takes_all or op.name in self._roots):
                self._waiting.add(op)
                self._owners.append(op)
