"""From the statements of the text form to a program."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

from rewrite.analysis import Memory, verify
from rewrite.analysis.inference import infer_results
from rewrite.builder.core import CoreBuilder
from rewrite.errors import PirwError, StructureError, suggestion
from rewrite.formats.pir.codec import DIALECTS, MALFORMED
from rewrite.formats.text.arguments import Attributes, bind_operands
from rewrite.formats.text.lexer import TextError
from rewrite.formats.text.rules import (
    Flags,
    convert_tagged,
    implied_attributes,
    inline_annotations,
    inline_flags,
    usual_flags,
)
from rewrite.formats.text.syntax import Argument, Body, Name, Parser, Statement
from rewrite.formats.text.weights import read_weight
from rewrite.ir import (
    FETCH,
    IF,
    PARAMETER,
    UNPACK,
    WHILE,
    Block,
    Op,
    Program,
    Type,
    Value,
    VectorType,
    compatible,
    full_name,
    is_stored,
    join,
    short_name,
)
from rewrite.ops import DEFINITIONS, CannotInfer, OpDefinition
from rewrite.ops.versions import NEWEST_VERSION

_FLOAT_SPELLING = re.compile(r"NaN|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def read_text(text: str) -> Program:
    parser = Parser(text)
    header = parser.header()
    reader = _Reader(_start_program(header or {}), has_header=header is not None)
    for statement in parser.statements():
        reader.read(statement)
    return reader.finish()


def _start_program(header: dict[str, Argument]) -> Program:
    program = Program()
    for name, (value, _, offset) in header.items():
        if name == "version" and type(value) is int and 1 <= value <= NEWEST_VERSION:
            program.version = value
        elif name == "trainable" and type(value) is bool:
            program.trainable = value
        elif name == "spellings" and type(value) is list and all(map(_is_spelling, value)):
            program.float_spellings = {repr(float(text)): text for text in value}
        else:
            raise TextError(
                f"the header takes version (1 to {NEWEST_VERSION}), trainable and spellings, "
                f"not this {name}",
                offset,
            )
    return program


def _is_spelling(text: Any) -> bool:
    is_number = isinstance(text, str) and _FLOAT_SPELLING.fullmatch(text) is not None
    return is_number and abs(float(text)) != float("inf")


class _Reader(CoreBuilder):
    """A text with a header is taken at its word; one without is helped where it is loose."""

    def __init__(self, program: Program, has_header: bool) -> None:
        super().__init__(program)
        self.has_header = has_header
        self.visible: dict[str, Value] = {}
        self.offsets: dict[Op, int] = {}
        self.fetch_count = 0

    def read(self, statement: Statement) -> None:
        try:
            if full_name(statement.op) == FETCH and len(statement.operands) > 1:
                for operand in statement.operands:
                    self._read(dataclasses.replace(statement, operands=[operand]))
            else:
                self._read(statement)
        except TextError:
            raise
        except CannotInfer as error:
            hint = "write the types after the op, as in `: f32[2,3]`"
            raise TextError(f"{error.message}; {hint}", statement.offset) from None
        except (PirwError, *MALFORMED) as error:
            raise TextError(str(error), statement.offset) from error

    def finish(self) -> Program:
        Memory.forget(self.program)  # inference may have asked it about half a program
        try:
            verify(self.program)
        except StructureError as error:
            numbered = re.match(r"op (\d+)", error.message)
            offset = self.offsets.get(self.program.walk()[int(numbered[1])], 0) if numbered else 0
            raise TextError(error.message, offset) from None
        return self.program

    def _read(self, statement: Statement) -> None:
        name = full_name(statement.op)
        definition = self._definition(statement)
        values = None
        if name in (PARAMETER, "pd_op.data"):
            statement, values = _split_off_weights(statement)
        assert isinstance(self.insertion_point, Block)
        last = self.insertion_point.last
        attributes = Attributes(self.program.version)
        if definition is None:
            attributes.add_undeclared(statement.keywords)
            operands = tuple(map(self._plain_operand, statement.operands))
        else:
            implied = implied_attributes(name, statement.types or (), self.fetch_count)
            attributes.add_declared(definition, statement, implied)
            operands = bind_operands(definition, statement, lambda a: self._resolve(a.value))
            operands = self._encode_operands(definition, operands)
            if not self.has_header:
                self.program.version = max(self.program.version, definition.since)
        attributes.add_undeclared(statement.extras)

        regions = [[_block(body, name, operands) for body in r] for r in statement.regions]
        if name == IF and len(regions) == 1:
            regions.append([Block()])
        types = self._types(statement, operands, attributes.values, regions)
        op = self._insert(name, operands, attributes.values, types, regions)
        op.tags = attributes.tags if definition is None else attributes.tags or None
        self.offsets[op] = statement.offset
        self.fetch_count += name == FETCH
        self._read_regions(statement, op)
        op.flags = _flags(statement, op)
        self._complete_inlined(op, last)
        self._give_weight(op, values)
        self._name_results(statement, op)

    def _definition(self, statement: Statement) -> OpDefinition | None:
        """None for an op that is to be taken just as it is written."""
        definition = DEFINITIONS.get(full_name(statement.op))
        dialect, _, rest = full_name(statement.op).partition(".")
        if not rest or dialect in DIALECTS:
            raise TextError(f"{statement.op!r} is no valid name for an op", statement.offset)
        if definition is None and not statement.quoted and "." not in statement.op:
            hint = suggestion(statement.op, map(short_name, DEFINITIONS))
            hint = hint or "; put the name of an op without a definition in quotes"
            raise TextError(f"no op is called {statement.op!r}{hint}", statement.offset)
        return None if statement.quoted else definition

    # Operands

    def _resolve(self, literal: Any) -> Any:
        if isinstance(literal, list):
            return [self._resolve(item) for item in literal]
        if not isinstance(literal, Name):
            return literal
        if literal.label not in self.visible:
            hint = suggestion(f"%{literal.label}", (f"%{label}" for label in self.visible))
            raise TextError(f"%{literal.label} is not defined here{hint}", literal.offset)
        return self.visible[literal.label]

    def _plain_operand(self, argument: Argument) -> Value | None:
        operand = self._resolve(argument.value)
        if operand is not None and not isinstance(operand, Value):
            raise TextError("an op without a definition takes only %values and _", argument.offset)
        return operand

    def _complete_inlined(self, op: Op, last: Op | None) -> None:
        """The ops between `last` and `op` were made for its operands, and take after it."""
        inline = op.previous
        while inline is not None and inline is not last and inline.name != PARAMETER:
            inline.flags = inline_flags(inline, op)
            if annotations := inline_annotations(op):
                self.program.set_attrs(inline, {**inline.attrs, **annotations})
            inline = inline.previous

    def _give_weight(self, op: Op, values: Argument | None) -> None:
        if op.name == PARAMETER and op.parent is not None and not self.has_header:
            self.program.move(op, [*op.ancestors()][-1])  # Paddle loads none inside a region
        if len(op.results) == 1 and is_stored(op):
            op.weight = read_weight(op, values and values.value)
        elif values is not None:
            raise TextError("only what is persistable has values", values.offset)

    # Types and regions

    def _types(
        self,
        statement: Statement,
        operands: tuple[Value | None, ...],
        attrs: dict[str, Any],
        regions: list[list[Block]],
    ) -> Sequence[Type]:
        name, given = full_name(statement.op), statement.types
        definition = DEFINITIONS.get(name)
        if given is None:
            if name == WHILE and regions and regions[0]:
                return [argument.type for argument in regions[0][0].arguments]
            if name == IF or (definition is None and not statement.results):
                return ()
            if definition is None:
                raise CannotInfer(f"{statement.op} has no definition")
            return infer_results(definition, operands, attrs)
        if definition is None or statement.quoted:
            return given
        if definition.auxiliary_results and len(given) == 1:
            return (*given, *infer_results(definition, operands, attrs)[1:])
        if self.has_header:
            return given
        try:
            inferred = infer_results(definition, operands, attrs)
        except (PirwError, *MALFORMED):
            return given  # tests of the type checker need ill-typed programs
        if len(given) > 1 and [type(t) for t in inferred] == [VectorType]:
            return [VectorType(tuple(given))]
        if len(given) != len(inferred):
            raise StructureError(
                f"{statement.op} gives {len(inferred)} results, but has {len(given)} types"
            )
        return given

    def _read_regions(self, statement: Statement, op: Op) -> None:
        bodies = (body for region in statement.regions for body in region)
        for body, block in zip(bodies, op.blocks, strict=False):
            outer = len(self.visible)
            self._define([name for name, _ in body.arguments or ()], block.arguments)
            with self.at(block):
                for nested in body.statements:
                    self.read(nested)
            while len(self.visible) > outer:
                self.visible.popitem()
        if statement.types is None and op.name == IF:
            for type in _branch_types(op):
                self.program.add_result(op, type)
        elif statement.types is None and op.name == WHILE and op.blocks:
            for result, last in zip(op.results, op.blocks[0].yielded[1:], strict=False):
                self.program.set_type(result, join(result.type, last.type) or result.type)

    # Results

    def _name_results(self, statement: Statement, op: Op) -> None:
        names, results = statement.results, op.results
        if len(names) > 1 and len(results) == 1 and isinstance(op.result.type, VectorType):
            results = self.create(UNPACK, results, {}, op.result.type.members).results
        definition = DEFINITIONS.get(op.name)
        may_skip = not names or (definition is not None and definition.auxiliary_results)
        if len(names) > len(results) or (len(names) < len(results) and not may_skip):
            message = f"{statement.op} gives {len(results)} values here, not {len(names)}"
            raise TextError(message, names[0].offset)
        self._define(names, results)

    def _define(self, names: Sequence[Name], values: Sequence[Value]) -> None:
        for name, value in zip(names, values, strict=False):
            if name.label in self.visible:
                raise TextError(f"%{name.label} is defined already", name.offset)
            if name.label is not None:
                value.label = name.label
                self.visible[name.label] = value


def _split_off_weights(statement: Statement) -> tuple[Statement, Argument | None]:
    keywords = dict(statement.keywords)
    if full_name(statement.op) == PARAMETER and "parameter_name" not in keywords:
        if "name" not in keywords:
            raise TextError("a parameter needs a name", statement.offset)
        keywords["parameter_name"] = keywords.pop("name")
    values = keywords.pop("values", None)
    return dataclasses.replace(statement, keywords=keywords), values


def _block(body: Body, owner: str, operands: tuple[Value | None, ...]) -> Block:
    initial = operands[1:] if owner == WHILE else ()
    types = []
    for position, (name, type) in enumerate(body.arguments or ()):
        if type is None:
            if position >= len(initial) or (value := initial[position]) is None:
                raise TextError("this argument has no initial value and no type", name.offset)
            type = value.type
        types.append(type)
    return Block(types)


def _branch_types(op: Op) -> list[Type]:
    if len(op.blocks) != 2:
        raise StructureError("an if has a region, and another after `else`")
    first, second = (block.yielded for block in op.blocks)
    if len(first) != len(second):
        raise StructureError(f"the branches yield {len(first)} and {len(second)} values")
    types = []
    for a, b in zip(first, second, strict=True):
        joined = join(a.type, b.type)
        if joined is None and not compatible(a.type, b.type):
            raise CannotInfer(f"the branches yield {a.type} and {b.type}")
        types.append(joined or a.type)
    return types


def _flags(statement: Statement, op: Op) -> Flags | None:
    flags = statement.flags or ("grad" if op.name == PARAMETER else "none")
    if isinstance(statement.flags, dict):
        return {name: convert_tagged(a.value, "bool[]") for name, a in statement.flags.items()}
    if flags not in ("stop", "grad", "none"):
        raise TextError(f"expected !stop, !grad or !none, found !{flags}", statement.offset)
    return None if flags == "none" else usual_flags(op, flags == "stop")
