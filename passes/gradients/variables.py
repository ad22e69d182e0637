"""Which variables lie between the inputs and the loss.

A variable is a value together with the results of the in-place ops that write it. A gradient
belongs to a variable, and changes as the sweep passes each write, so that it is always that of
what the variable holds at that point of the program.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from passes.gradients.lists import made_by, members
from passes.gradients.registry import find_rule
from rewrite.analysis import effects_of
from rewrite.analysis.traversal import is_inside, reachable
from rewrite.ir import COMBINE, DYNAMIC, IF, UNPACK, WHILE, YIELD, Op, Program, ShapedType, Value
from rewrite.ops import COMPLEX, DEFINITIONS, FLOATS

STACK_CREATE = "cf.stack_create"
ASSIGN_OUT = "pd_op.assign_out_"


class Variables:
    """The variables of a program as it is now, each known by its first value."""

    def __init__(self, program: Program) -> None:
        self.ops = program.walk()
        self._first: dict[Value, Value] = {}
        self._inputs: dict[Op, list[Value]] = {}
        self._outputs: dict[Op, list[Value]] = {}
        self.written: dict[Op, list[Value]] = {}
        self.names: dict[Value, list[Value]] = {}
        """All the values of each variable that has several."""
        self.resizers: dict[Value, list[Op]] = {}
        """The writes that may give a variable another shape."""
        self.readers: dict[Value, list[Op]] = defaultdict(list)
        self.handed: list[tuple[Value, Value, Op]] = []
        """Each source and target that share memory, with the op that hands it over."""
        self.stopped: dict[Op | None, list[Value]] = {}
        """The variables whose gradients `stop_gradient` keeps from passing back through an op."""
        self.varied: set[Value] = set()
        self.useful: set[Value] = set()
        for op in self.ops:
            self._note(op)

    def __getitem__(self, value: Value) -> Value:
        """The variable that a value names."""
        return self._first.get(value, value)

    def outputs(self, op: Op) -> list[Value]:
        """The variables that an op without regions makes or writes."""
        return self._outputs.get(op, [])

    def inputs(self, op: Op) -> list[Value]:
        """The variables on whose contents those depend."""
        return self._inputs.get(op, [])

    def is_active(self, value: Value) -> bool:
        return self[value] in self.varied and self[value] in self.useful

    def active_around(self, op: Op) -> list[Value]:
        """The active variables from outside that the regions of an op read or write."""
        inside = [inner for inner in op.walk()[1:] if inner.name != COMBINE]
        named = (self[m] for inner in inside for v in inner.operands for m in members(v))
        return [v for v in dict.fromkeys(named) if self.is_active(v) and not is_inside(v, op)]

    def trace(self, loss: Value, sources: Iterable[Value], honour_stops: bool) -> None:
        """Find what is `varied` by the sources, and what is `useful` to the loss."""
        if honour_stops:
            self.stopped = {op: found for op in self.ops if (found := self._stopped_by(op))}
        edges = [
            (source, target)
            for source, target, _ in self.handed
            if target not in self.stopped.get(target.op, ())
        ]
        for op, outputs in self._outputs.items():
            targets = [target for target in outputs if target not in self.stopped.get(op, ())]
            edges += [(source, target) for source in self._inputs[op] for target in targets]
        edges = [edge for edge in edges if all(map(_is_continuous, edge))]
        self.varied = _reached([self[source] for source in sources], edges)
        self.useful = _reached([self[loss]], [(target, source) for source, target in edges])

    def _stopped_by(self, op: Op) -> list[Value]:
        """The flag of a placeholder, which Paddle repeats on each write into it, stops no write."""
        flagged = (result for result in made_by(op) if result.stop_gradient)
        return [self[r] for r in flagged if self[r] is r or not self[r].stop_gradient]

    def _note(self, op: Op) -> None:
        if op.name not in (COMBINE, UNPACK):
            for member in (member for value in op.operands for member in members(value)):
                self.readers[self[member]].append(op)
        if op.name == STACK_CREATE:
            self._first.update(dict.fromkeys(op.results, op.result))
        elif op.name in (WHILE, YIELD):
            self.handed += [(self[source], target, op) for source, target in _handed_over(op)]
        elif op.name not in (IF, COMBINE, UNPACK):
            self._note_writes(op)
            made = [self[value] for value in made_by(op)]
            self._outputs[op] = [*made, *self.written.get(op, ())]
            self._inputs[op] = [self[value] for value in _contents_read(op)]

    def _note_writes(self, op: Op) -> None:
        effects = effects_of(op)
        if effects is None:
            # Paddle marks an op that writes by a trailing "_"; one without results does no less.
            if op.name.endswith("_") or op.regions or not op.results:
                self.written[op] = [self[value] for value in _contents_read(op)]
            return
        definition = DEFINITIONS[op.name]
        named = dict(zip(definition.positions, op.operands, strict=False))
        for result, name in zip(op.results, effects.shares, strict=False):
            if name is None or (operand := named[name]) is None:
                continue
            if name in effects.writes and not definition.view:
                self._first[result] = variable = self[operand]
                self.names.setdefault(variable, [variable]).append(result)
                if op.name == ASSIGN_OUT and DYNAMIC in operand.shape:
                    self.resizers.setdefault(variable, []).append(op)
            else:  # as `reshape_`: the same elements, and the operand keeps its shape
                self.handed.append((self[operand], result, op))
        if effects.writes and not definition.view:
            self.written[op] = [self[v] for name in effects.writes for v in members(named[name])]


def _handed_over(op: Op) -> Iterator[tuple[Value, Value]]:
    owner = op if op.name == WHILE else op.parent
    values = [op.operand(i) for i in range(len(op.operands))]
    if owner is not None and owner.name == WHILE:
        yield from zip(values[1:], owner.blocks[0].arguments, strict=True)
        yield from zip(values[1:], owner.results, strict=True)
    elif owner is not None and owner.name == IF:
        yield from zip(values, owner.results, strict=True)


def ignored_positions(op: Op) -> set[int]:
    """The operands of which an op reads no more than the shape."""
    effects, rule = effects_of(op), find_rule(op)
    if effects is None:
        return set()
    names = (*effects.shape_only, *(rule.ignores if rule else ()))
    return {i for name, i in DEFINITIONS[op.name].positions.items() if name in names}


def _contents_read(op: Op) -> list[Value]:
    ignored = ignored_positions(op)
    read = [value for i, value in enumerate(op.operands) if i not in ignored]
    return [m for value in (*read, *(op.captures() if op.regions else ())) for m in members(value)]


def _is_continuous(value: Value) -> bool:
    """Whether a small change can pass through a value: all but integers and bools."""
    return not isinstance(value.type, ShapedType) or value.dtype in (*FLOATS, *COMPLEX, "undefined")


def _reached(starts: Collection[Value], edges: Iterable[tuple[Value, Value]]) -> set[Value]:
    following = defaultdict(list)
    for source, target in edges:
        following[source].append(target)
    return reachable(starts, following.__getitem__)
