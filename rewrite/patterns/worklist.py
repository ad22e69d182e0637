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
        self._depth = max((rule.depth for rule in rules), default=0)
        # Patterns pass through these without counting them, so they use up no depth.
        self._transparent = {COMBINE, UNPACK}.union(*(c.op_names for r in rules for c in r.chains))
        inner = [part.op_names for rule in rules for part in rule.inner_ops]
        self._inner = self._transparent.union(*inner)
        self._all_inner = not all(inner)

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
        waiting, roots, inner, takes_all = self._waiting, self._roots, self._inner, self._takes_all
        reach: dict[Op, int] = {}  # how many levels of users above an op may see the edit
        for op in changed:
            if op.program is None:
                continue
            if op.block.owner is not None:
                self.note_owner(op.block.owner)
            if op not in waiting and (takes_all or op.name in roots):
                waiting.add(op)
                self._stack.append(op)
            if op.name in inner or self._all_inner:
                reach[op] = self._depth - (op.name not in self._transparent)
        frontier = list(reach)
        for op in frontier:
            levels = reach[op]
            for user in op._succ if levels > 0 else ():
                if type(user) is not Op:
                    continue
                if user not in waiting and (takes_all or user.name in roots):
                    waiting.add(user)
                    self._stack.append(user)
                if user.name in inner or self._all_inner:
                    left = levels - (user.name not in self._transparent)
                    if left > reach.get(user, 0):
                        reach[user] = left
                        frontier.append(user)

    def note_owner(self, owner: Op) -> None:
        """Rules on regions cost more, so their ops wait until all else has settled."""
        for op in (owner, *owner.ancestors()):
            if op not in self._waiting and (self._takes_all or op.name in self._roots):
                self._waiting.add(op)
                self._owners.append(op)
