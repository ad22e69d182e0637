"""Matching the arguments of a statement to an op's operands and attributes."""

from collections.abc import Callable, Mapping
from typing import Any

from rewrite.builder.core import declared_tag
from rewrite.errors import suggestion
from rewrite.formats.pir.codec import MALFORMED, guess_tag
from rewrite.formats.text.lexer import TextError
from rewrite.formats.text.rules import convert_declared, convert_tagged
from rewrite.formats.text.syntax import Argument, Statement
from rewrite.ir import ANNOTATIONS
from rewrite.ops import OpDefinition
from rewrite.ops.schema import REQUIRED


class Attributes:
    """The attributes of one op in order, and the tags that its definition does not supply."""

    def __init__(self, version: int) -> None:
        self.version = version
        self.values: dict[str, Any] = {}
        self.tags: dict[str, str] = {}

    def add_undeclared(self, arguments: Mapping[str, Argument]) -> None:
        for name, argument in arguments.items():
            if name in self.values:
                raise TextError(f"{name!r} is given twice", argument.offset)
            self._add(name, argument, None)

    def add_declared(
        self, definition: OpDefinition, statement: Statement, implied: Mapping[str, Any]
    ) -> None:
        """Add every attribute of the definition, and then the annotations among the keywords."""
        keywords = statement.keywords
        known = [*definition.attributes, *definition.positions]
        for name, argument in keywords.items():
            if name not in known and name not in ANNOTATIONS:
                hint = suggestion(name, known) or f"; it takes {', '.join(known)}"
                raise TextError(f"{statement.op} has no attribute {name!r}{hint}", argument.offset)
        for name, spec in definition.attributes.items():
            default = Argument(implied.get(name, spec.default), None, statement.offset)
            if name not in keywords and default.value is REQUIRED:
                hint = ", or a type" if name == "shape" and not definition.operands else ""
                raise TextError(f"{statement.op} needs its attribute {name}{hint}", default.offset)
            self._add(
                name, keywords.get(name, default), declared_tag(definition, name, self.version)
            )
        self.add_undeclared({name: a for name, a in keywords.items() if name not in known})

    def _add(self, name: str, argument: Argument, declared: str | None) -> None:
        try:
            if declared is not None and argument.tag is None:
                self.values[name] = convert_declared(argument.value, declared)
            else:
                self.tags[name] = argument.tag or guess_tag(argument.value)
                self.values[name] = convert_tagged(argument.value, self.tags[name])
        except MALFORMED as error:
            raise TextError(f"attribute {name}: {error}", argument.offset) from None


def bind_operands(
    definition: OpDefinition, statement: Statement, resolve: Callable[[Argument], Any]
) -> tuple[Any, ...]:
    """Put the operands in order, with those that are given by name or left to their defaults."""
    specs, given = definition.operands, statement.operands
    if len(given) > len(specs) and not definition.variadic:
        hint = f"; {', '.join(definition.attributes)} go by name" if definition.attributes else ""
        raise TextError(
            f"{statement.op} takes {len(specs)} operands, not {len(given)}{hint}",
            given[len(specs)].offset,
        )
    operands = [resolve(argument) for argument in given]
    for position, spec in enumerate(specs):
        named = statement.keywords.get(spec.name)
        if position < len(given) or spec.variadic:
            if named is not None:
                raise TextError(f"operand {spec.name} goes by position here", named.offset)
        elif named is not None:
            operands.append(resolve(named))
        elif spec.default is not REQUIRED or spec.optional:
            operands.append(None if spec.default is REQUIRED else spec.default)
        else:
            raise TextError(f"{statement.op} needs its operand {spec.name}", statement.offset)
    return tuple(operands)
