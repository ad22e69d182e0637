"""Sorting the values around hazards into stores and views, or finding that this cannot be done."""

from collections import defaultdict
from typing import NoReturn

from rewrite import Op, Program, Value
from rewrite.analysis import effects_of
from rewrite.analysis.views import Aliases, exact_hazards
from rewrite.builder import erase_branch_result, erase_carried
from rewrite.errors import RefusedError
from rewrite.formats import format_op
from rewrite.ir import COMBINE, IF, UNPACK, WHILE, YIELD, Names, TensorType, is_stored, is_visible

_MOST_LINKS = 16


class Plan:
    """Each value of a family with a hazard is a *store*, a *view*, or a name for one of those.

    A store holds contents of its own. One that an `if` or a `while` gives may, on some runs, be
    part of earlier stores instead: those are its `links`, the youngest first.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self._survey()
        if self._bypass_unchanged_joins():
            self._survey()
        self.targets: dict[Op, dict[int, Value]] = defaultdict(dict)  # by operand position
        for op, position in self.aliases.writes:
            if self.involves(target := op.operand(position)):
                self._check_write(op)
                self.targets[op][position] = self.node(target)
        for link in self.aliases.links:
            if self.involves(link.source):
                self._check_link(*link)
        self.links = self._find_links()

    def involves(self, value: Value | None) -> bool:
        return value is not None and self.aliases.family(value) in self._families

    def node(self, value: Value) -> Value:
        """The store or the view that a value is a name for."""
        return self._nodes.get(value, value)

    def refuse(self, op: Op, reason: str) -> NoReturn:
        names = Names(self._program)
        raise RefusedError(
            f"cannot propagate the writes through views: {reason}\n"
            f"    op {names.number(op)}   {format_op(op, names)}\n"
            "  Change the model, or keep the saved program's results with isolate-views."
        )

    def _survey(self) -> None:
        hazards = exact_hazards(self._program)
        self.aliases = aliases = Aliases(self._program.walk())
        self._families = {aliases.family(hazard.written) for hazard in hazards}
        self._nodes: dict[Value, Value] = {}
        self.parents: dict[Value, Value] = {}
        writers = {op for op, _ in aliases.writes}
        for source, target, op in aliases.links:
            if not self.involves(source) or target in aliases.joins:
                continue
            is_piece = op.name == UNPACK and source is op.operands[0]
            if op in writers or (op.name == UNPACK and not is_piece):
                self._nodes[target] = self.node(source)
            elif is_piece:
                self.parents[target] = self.parents[source]
            elif not all(aliases.copies(op)):
                self.parents[target] = self.node(source)

    def _bypass_unchanged_joins(self) -> bool:
        """Use a value directly where control flow only ever hands that same value on."""
        program, revision = self._program, self._program.revision
        for op in sorted(self._control_flow(), key=lambda op: -len(op.position())):
            for result in reversed(op.results):
                i, last = result.index, op.blocks[-1]
                if op.name == WHILE:
                    kept, other = op.operand(i + 1), last.arguments[i]
                else:
                    kept = other = self._follow(op.blocks[0].yielded[i])
                yielded = self._follow(last.yielded[i + (op.name == WHILE)])
                if not self.involves(result) or yielded is not other:
                    continue
                program.replace_uses(result, kept)
                self._nodes[result] = kept
                if op.name == WHILE and last.terminator is not None:
                    program.replace_uses(other, kept)
                    self._nodes[other] = kept
                    erase_carried(op, i)
                else:
                    erase_branch_result(result)
        return program.revision != revision

    def _follow(self, value: Value) -> Value:
        while value in self._nodes:
            value = self._nodes[value]
        return value

    def _control_flow(self) -> list[Op]:
        ops = (op for op in self._program.walk() if op.name in (IF, WHILE))
        return [op for op in ops if any(map(self.involves, op.results))]

    def _check_write(self, op: Op) -> None:
        if effects_of(op) is None and len(op.results) != 1:
            self.refuse(op, f"it is unknown what {op.short_name} writes")
        is_resizing = op.short_name == "assign_out_" and op.operand(0).size is None
        if is_resizing or op in self.aliases.reshaped_in_place.values():
            self.refuse(op, f"{op.short_name} may change the shape or dtype of shared memory")

    def _check_link(self, source: Value, target: Value, op: Op) -> None:
        owner = (op.parent if op.name == YIELD else None) or op
        if op.name == COMBINE or op in self.targets:
            return
        if effects_of(owner) is None:
            self.refuse(owner, f"{owner.short_name} is unknown")
        if target in self.aliases.joins:
            if op.name == UNPACK or not isinstance(target.type, TensorType):
                self.refuse(owner, "a list of tensors passes through control flow")
            return
        copies = set(self.aliases.copies(op))
        if None in copies or len(copies) > 1:
            self.refuse(op, f"only a run can tell whether {op.short_name} is a view or a copy")
        if True in copies and self.aliases.tensor(target) is not target:
            self.refuse(op, f"{op.short_name} copies in eager mode, but not in the saved program")

    def _find_links(self) -> dict[Value, list[Value]]:
        control_flow = self._control_flow()
        links: dict[Value, dict[Value, None]] = defaultdict(dict)
        stores = self._stores()
        is_growing = True
        while is_growing:
            is_growing = False
            for op in control_flow:
                owners: dict[Value, Value] = {}
                for result in filter(self.involves, op.results):
                    known, count = links[result], len(links[result])
                    for argument in (b.arguments[result.index] for b in op.blocks if b.arguments):
                        links[argument] = known
                    for source, _, _ in self.aliases.sources[result]:
                        store = stores.get(self.node(source), self.node(source))
                        for reached in (store, *links[store]):
                            if is_visible(reached, op) and not _is_handed_over(reached, op):
                                known[reached] = None
                            elif owners.setdefault(reached, result) is not result:
                                self.refuse(op, "two of its results share memory made inside it")
                    if len(known) > _MOST_LINKS:
                        self.refuse(op, "a result may be a view of too many tensors")
                    is_growing |= len(known) > count
        return {v: sorted(found, key=_age, reverse=True) for v, found in links.items() if found}

    def _stores(self) -> dict[Value, Value]:
        """The store that each view is of."""
        stores: dict[Value, Value] = {}
        for view, parent in self.parents.items():
            stores[view] = stores.get(parent, parent)
        return stores


def _is_handed_over(store: Value, op: Op) -> bool:
    """Whether a store is made only to be the initial value of this loop."""
    maker = store.op
    if maker is None or maker.regions or is_stored(maker) or maker.block is not op.block:
        return False
    return store.use_count == 1 and store in op.operands[1:]


def _age(store: Value) -> tuple[int, ...]:
    maker = store.op or store.block.owner
    return maker.position() if maker else ()
