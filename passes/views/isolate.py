"""Inserting copies until eager mode agrees with the saved program.

The views of one buffer form a tree, and a hazard is a path in it, from the tensor that is written
to the one that is read. A copy cuts paths; we choose the fewest that cut them all.
"""

from collections import ChainMap, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from passes.views.cover import smallest_cover
from rewrite import Block, Builder, Op, PassContext, Program, Value, program_pass
from rewrite.analysis import Memory
from rewrite.analysis.traversal import ancestor_in
from rewrite.analysis.views import Aliases, Hazard, exact_hazards
from rewrite.errors import RefusedError
from rewrite.ir import TensorType, is_stored

_MOST_COPIES_RECONSIDERED = 32
_MOST_STARTS = 64  # places tried for a copy of one tensor; each is held against all its hazards


@program_pass("isolate-views")
def isolate_views(program: Program, context: PassContext) -> None:
    """Keep the saved program's results, and insert the fewest copies that leave no hazard."""
    context.count("copies inserted", insert_copies(program))


def insert_copies(program: Program) -> int:
    """Return how many it took."""
    copies: list[Op] = []
    made: set[_Cut] = set()
    rounds = 0
    # A copy reads all of its operand and is contiguous, either of which may show a new hazard.
    while hazards := exact_hazards(program):
        if rounds == 0:
            _use_newest_names(program, hazards)
        cuts = [cut for cut in _choose_cuts(program, hazards) if cut not in made]
        if not cuts:
            write = hazards[0].write.short_name
            raise RefusedError(f"no copy of a view settles what {write} may write")
        made.update(cuts)
        copies += (cut.apply() for cut in cuts)
        Memory.forget(program)
        rounds += 1
    if rounds > 1 and len(copies) <= _MOST_COPIES_RECONSIDERED:
        copies = [copy for copy in copies if not _remove_if_needless(program, copy)]
    return len(copies)


def _use_newest_names(program: Program, hazards: list[Hazard]) -> None:
    """Around hazards, let ops name the last in-place result rather than an older name for it.

    Paddle orders ops by the values that they name, so a copy could otherwise race with a write.
    """
    aliases = Aliases(program.walk())
    families = {aliases.family(hazard.written) for hazard in hazards}
    writers = {op for op, _ in aliases.writes}
    first: dict[Value, Value] = {}
    for old, new, op in aliases.links:
        if op in writers and new.type is old.type and aliases.family(old) in families:
            first[new] = first.get(old, old)

    def rename(block: Block, newest: ChainMap[Value, Value]) -> None:
        for op in block.ops:
            operands = tuple(v and newest.get(first.get(v, v), v) for v in op.operands)
            if operands != op.operands:
                program.set_operands(op, operands)
            for inner in op.blocks:
                rename(inner, newest.new_child())
            newest.update({first[result]: result for result in op.results if result in first})

    rename(program.block, ChainMap())


@dataclass(frozen=True)
class _CopyResult:
    """Everyone gets a copy of the view."""

    view: Op

    def apply(self) -> Op:
        users = self.view.result.users
        copy = _copy(self.view.result, self.view.next or self.view, self.view)
        copy.result.program.replace_uses(self.view.result, copy.result, users)
        return copy


@dataclass(frozen=True)
class _CopyOperand:
    """Several views of one value are taken of one copy of it."""

    views: tuple[Op, ...]

    def apply(self) -> Op:
        first = self.views[0]
        copy = _copy(first.operand(0), first, first)
        for view in self.views:
            copy.result.program.set_operand(view, 0, copy.result)
        return copy


@dataclass(frozen=True)
class _CopyOnward:
    """From the op `start` on, a copy stands in for the tensor, and earlier views keep the old."""

    tensor: Value
    start: Op

    def apply(self) -> Op:
        program, start = self.tensor.program, self.start
        names = Memory.of(program).aliases(self.tensor)
        earlier = [name for name in names if name.op is not None and name.op.comes_before(start)]
        copy = _copy(self.tensor, start, start)
        for name in earlier:
            later = [user for user in name.users if not user.comes_before(start)]
            program.replace_uses(name, copy.result, later)
        return copy


_Cut = _CopyResult | _CopyOperand | _CopyOnward


class _Path(NamedTuple):
    """The views that lead from `top` down to the written tensor, and down to the stale one."""

    top: Value | None
    written: list[Op]
    stale: list[Op]


def _choose_cuts(program: Program, hazards: list[Hazard]) -> list[_Cut]:
    aliases, memory = Aliases(program.walk()), Memory.of(program)
    families: dict[Value, list[Hazard]] = defaultdict(list)
    for hazard in hazards:
        families[aliases.family(hazard.written)].append(hazard)
    cuts: list[_Cut] = []
    for family in families.values():
        paths = [_path(aliases, hazard) for hazard in family]
        cuts += smallest_cover(_view_cuts(memory, paths) | _onward_cuts(aliases, family, paths))
    onward = [cut for cut in cuts if isinstance(cut, _CopyOnward)]
    onward.sort(key=lambda cut: cut.start.position(), reverse=True)  # each feeds the next
    return [*(cut for cut in cuts if not isinstance(cut, _CopyOnward)), *onward]


def _path(aliases: Aliases, hazard: Hazard) -> _Path:
    assert hazard.stale is not None
    ends = [aliases.tensor(hazard.written), aliases.tensor(hazard.stale)]
    sides: tuple[list[Op], list[Op]] = ([], [])
    while ends[0] is not ends[1]:
        views = [None if v in aliases.joins or v not in aliases.sources else v.op for v in ends]
        climbs = [(view.position(), side, view) for side, view in enumerate(views) if view]
        if not climbs:  # control flow lies between the two
            return _Path(None, [], [hazard.view])
        _, side, view = max(climbs)
        sides[side].append(view)
        ends[side] = aliases.tensor(view.operand(0))
    return _Path(ends[0], sides[0][::-1], sides[1][::-1])


def _view_cuts(memory: Memory, paths: list[_Path]) -> dict[_Cut, frozenset[int]]:
    """The copies next to view ops, with the paths that each one cuts."""
    crossing: dict[Op, set[int]] = defaultdict(set)
    siblings: dict[tuple[object, ...], dict[Op, None]] = defaultdict(dict)
    for number, path in enumerate(paths):
        for side, views in enumerate((path.written, path.stale)):
            for view in views:
                crossing[view].add(number)
                for role in (side, None):
                    siblings[view.operand(0), view.block, role][view] = None
    cuts: dict[_Cut, frozenset[int]] = {}
    for view, numbers in crossing.items():
        is_tensor = isinstance(view.result.type, TensorType)
        cuts[_CopyResult(view) if is_tensor else _CopyOperand((view,))] = frozenset(numbers)
    for group in siblings.values():
        for run in _runs_between_writes(memory, sorted(group, key=Op.position)):
            cut: set[int] = set()
            for view in run:
                cut ^= crossing[view]  # a path through two of them stays whole
            cuts.setdefault(_CopyOperand(tuple(run)), frozenset(cut))
    return cuts


def _runs_between_writes(memory: Memory, views: list[Op]) -> list[list[Op]]:
    runs: list[list[Op]] = []
    for view in views:
        if not runs or memory.writer_between(view.operand(0), runs[-1][-1], view):
            runs.append([])
        runs[-1].append(view)
    return runs


def _onward_cuts(
    aliases: Aliases, hazards: list[Hazard], paths: list[_Path]
) -> dict[_Cut, frozenset[int]]:
    """The copies that part a tensor's earlier views from all that happens to it later."""
    spans: dict[Value, list[tuple[int, Op, Op]]] = defaultdict(list)
    for number, (hazard, (top, written, stale)) in enumerate(zip(hazards, paths, strict=True)):
        if top is not None:
            ends = [
                ancestor_in(top.block, side[0] if side else hazard.write)
                for side in (written, stale)
            ]
            if ends[0] is not None and ends[1] is not None and ends[0] is not ends[1]:
                early, late = sorted((ends[0], ends[1]), key=Op.position)
                if stale or late is ends[1]:
                    spans[top].append((number, early, late))
    return {
        _CopyOnward(top, start): frozenset(
            number
            for number, early, late in found
            if early.comes_before(start) and not late.comes_before(start)
        )
        for top, found in spans.items()
        if _can_be_replaced(aliases, top)
        for start in list(dict.fromkeys(late for _, _, late in found))[:_MOST_STARTS]
    }


def _can_be_replaced(aliases: Aliases, tensor: Value) -> bool:
    """Whether in-place results are the tensor's only other names, and no later run reads it."""
    if tensor.op is None or is_stored(tensor.op) or not isinstance(tensor.type, TensorType):
        return False
    names = Memory.of(tensor.program).aliases(tensor)
    return all(aliases.tensor(name) is tensor and name.type is tensor.type for name in names)


def _copy(value: Value, before: Op, source: Op) -> Op:
    b = Builder(value.program, before)
    b.source, b.origin = source, "isolate-views"
    return b.create("assign", [value], {}, [value.type])


def _remove_if_needless(program: Program, copy: Op) -> bool:
    uses = copy.result.uses
    program.replace_uses(copy.result, copy.operand(0))
    if exact_hazards(program):
        for user, position in uses:
            program.set_operand(user, position, copy.result)
        return False
    program.erase(copy)
    return True
