"""The structural verifier: order, visibility, regions, and the graph's agreement with operands."""

from rewrite.errors import StructureError
from rewrite.ir import (
    FETCH,
    IF,
    INPUTS,
    MAX_NESTING,
    PARAMETER,
    WHILE,
    YIELD,
    Block,
    Names,
    Op,
    Program,
    Value,
    is_stored,
)
from rewrite.ir.graph import has_edge

_NAMED = {PARAMETER: "parameter_name", FETCH: "name", **dict.fromkeys(INPUTS, "name")}


def verify(program: Program) -> None:
    """Raise a `StructureError` that names the first malformed op; O(ops + operands)."""
    verifier = _Verifier(program)
    verifier.block(program.block, 0)
    for value, count in verifier.use_counts.items():
        if value.use_count != count:
            raise StructureError(f"the graph and the operands disagree on the uses of {value!r}")


class _Verifier:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.visible: set[Value] = set()
        self.use_counts: dict[Value, int] = {}
        self.names: set[tuple[bool, str]] = set()

    def block(self, block: Block, depth: int) -> None:
        defined = list(block.arguments)
        self.visible.update(defined)
        for op in block.ops:
            problem = self._operand_problem(op) or self._shape_problem(op)
            if op.regions and depth >= MAX_NESTING:
                problem = f"regions are nested deeper than the limit of {MAX_NESTING}"
            if problem:
                names = Names(self.program)
                place = f"op {names.number(op)} ({op.short_name}) {names.location(op)}".rstrip()
                raise StructureError(f"{place}: {problem}")
            for region in op.regions:
                for nested in region:
                    self.block(nested, depth + 1)
            defined += op.results
            self.visible.update(op.results)
        self.visible.difference_update(defined)

    def _operand_problem(self, op: Op) -> str | None:
        if op.previous is not None and op.previous._order >= op._order:
            return "it is out of order in its block"
        for position, value in enumerate(op.operands):
            if value is None:
                if op.name in (IF, WHILE, YIELD, FETCH):
                    return f"operand {position} is absent"
                continue
            if value not in self.visible:
                return f"operand {position} is used before its definition, or outside its block"
            if not has_edge(value, op, position):
                return f"the graph has no edge for operand {position}"
            self.use_counts[value] = self.use_counts.get(value, 0) + 1
        return None

    def _shape_problem(self, op: Op) -> str | None:
        if op.name == IF:
            return _if_problem(op)
        if op.name == WHILE:
            return _while_problem(op)
        if op.name == YIELD and (op.next is not None or op.parent is None):
            return "a yield must be the last op of a region"
        if op.name in _NAMED:
            return self._interface_problem(op)
        return None

    def _interface_problem(self, op: Op) -> str | None:
        name = op.attrs.get(_NAMED[op.name])
        if not isinstance(name, str):
            return "it has no name"
        if (len(op.operands), len(op.results)) != (int(op.name == FETCH), 1):
            return "it has the wrong number of operands or results"
        if op.name == FETCH:
            return None if isinstance(op.attrs.get("col"), int) else "it has no col"
        if op.parent is None and (key := (is_stored(op), name)) in self.names:
            return f"the name {name!r} is taken by an earlier one"
        if op.parent is None:
            self.names.add(key)
        return None


def _if_problem(op: Op) -> str | None:
    if len(op.operands) != 1 or [len(region) for region in op.regions] != [1, 1]:
        return "an if has one operand, and two regions of one block each"
    for side, block in zip(("true", "false"), op.blocks, strict=True):
        if block.arguments:
            return f"its {side} branch has arguments"
        if (count := _yield_count(block)) != len(op.results):
            return f"its {side} branch yields {count} values for {len(op.results)} results"
    return None


def _while_problem(op: Op) -> str | None:
    if not op.operands or [len(region) for region in op.regions] != [1]:
        return "a while has a condition, and one region of one block"
    body, carried = op.blocks[0], len(op.operands) - 1
    if not carried == len(body.arguments) == len(op.results):
        return (
            f"it has {carried} initial values, {len(body.arguments)} arguments "
            f"and {len(op.results)} results"
        )
    if (count := _yield_count(body)) != carried + 1:
        return f"its body yields {count} values, not the condition and {carried} more"
    return None


def _yield_count(block: Block) -> int:
    return len(block.terminator.operands) if block.terminator else 0
