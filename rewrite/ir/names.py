"""The names that people see for values and ops, in `pirw print`, messages and options."""

from rewrite.errors import UsageError, suggestion
from rewrite.ir.nodes import IF, Op, Value
from rewrite.ir.program import Program


class Names:
    """Numbers a program as it is now: ops from 0 in `walk` order, and values likewise."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._numbers = {op: number for number, op in enumerate(program.walk())}
        values = [
            value
            for op in self._numbers
            for value in (*op.results, *(a for block in op.blocks for a in block.arguments))
        ]
        labelled = {v.label: v for v in reversed(values) if v.label is not None}
        self._names: dict[Value, str] = {}
        for number, value in enumerate(values):
            if value.label is not None and labelled[value.label] is value:
                name = value.label
            else:
                name = str(number)
                while name in labelled:
                    name += "_"
            self._names[value] = f"%{name}"

    def __getitem__(self, value: Value) -> str:
        """The value's name, such as "%12"; "%?" for one that is not in the program."""
        return self._names.get(value) or f"%{value.label or '?'}"

    def number(self, op: Op) -> int:
        return self._numbers[op]

    def location(self, op: Op) -> str:
        """Say where a nested op is, as "in the body of the while at op 31"; "" at the top."""
        owner = op.parent
        if owner is None:
            return ""
        part = "body"
        if owner.name == IF:
            part = "true branch" if op.block is owner.blocks[0] else "false branch"
        return f"in the {part} of the {owner.short_name} at op {self.number(owner)}"

    def find(self, name: str) -> Value:
        """Look up "%12", "12", or the name of an input, an output or a parameter."""
        program = self._program
        known = {shown[1:]: value for value, shown in self._names.items()}
        known |= {op.attrs["name"]: op.operand(0) for op in program.fetches}
        known |= program.parameters | program.inputs
        known |= {shown: value for value, shown in self._names.items()}
        if name not in known:
            hint = suggestion(name, known) or "; `pirw print` shows the names"
            raise UsageError(f"the program has no value {name!r}{hint}")
        return known[name]
