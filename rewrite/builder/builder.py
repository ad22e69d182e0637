"""The builder that users and rules hold."""

from typing import Any

from rewrite.builder.core import CoreBuilder
from rewrite.ir import Block, Op, Program, Value

_OPERATORS = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide"}


class Builder(CoreBuilder):
    """Makes ops in a program, a new one by default. Python operators on its values come here."""

    def __init__(self, program: Program | None = None, where: Op | Block | None = None) -> None:
        super().__init__(program, where)
        self.program.builder = self

    def apply_operator(self, name: str, *operands: Any) -> Value:
        return self.emit(_OPERATORS[name], *operands).result
