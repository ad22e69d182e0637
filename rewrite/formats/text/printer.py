"""From a program to the text form."""

from collections import Counter
from collections.abc import Iterator

from rewrite.formats.text.attributes import AttributeSpeller, inferred_count, same
from rewrite.formats.text.inlining import Inliner
from rewrite.formats.text.lexer import quote
from rewrite.formats.text.literals import spell_literal, spell_name, spell_type, spell_word
from rewrite.formats.text.rules import usual_flags
from rewrite.formats.text.syntax import HEADER, TEXT_VERSION
from rewrite.formats.text.weights import MOST_PRINTED, spell_weight
from rewrite.ir import (
    FETCH,
    IF,
    PARAMETER,
    UNPACK,
    YIELD,
    Block,
    Names,
    Op,
    Program,
    Value,
    VectorType,
    is_stored,
)
from rewrite.ops import OpDefinition
from rewrite.ops.schema import REQUIRED
from rewrite.ops.versions import NEWEST_VERSION

_INDENT = "    "
_OMISSION_NOTE = (
    f"# Weights marked `omitted` (over {MOST_PRINTED} elements, or not at hand) are left out:",
    "# a program parsed from this text lacks them, and cannot be run or saved.",
)


class Printer:
    """`exact` keeps all that a file would hold; without it, only what the program computes."""

    def __init__(self, names: Names, program: Program | None, exact: bool) -> None:
        self.names = names
        self.program = program
        self.attributes = AttributeSpeller(program.version if program else NEWEST_VERSION, exact)
        self.inliner = Inliner(names, self.attributes)
        self.exact = exact
        self.fetch_count = 0
        self.omits_weights = False
        self.inlined: dict[Op, dict[int, str]] = {}

    def lines(self, program: Program) -> list[str]:
        ops = program.walk()
        self.inlined = {op: self.inliner.operands(op) for op in ops}
        unprinted = Counter(op.operand(i) for op in ops for i in self.inlined[op])
        hidden = {value.op for value, n in unprinted.items() if value.op and n == value.use_count}
        body = list(self._block(program.block, "", hidden))
        needs_header = self.exact or any(map(self.attributes.needs_version, ops))
        header = [_header(program)] if needs_header else []
        return [*header, *(_OMISSION_NOTE if self.omits_weights else ()), *body]

    def summary(self, op: Op) -> str:
        """One line, with types only where the operands do not suggest them."""
        self.inlined[op] = self.inliner.operands(op)
        self.fetch_count = op.attrs.get("col", 0)
        text = self._assignment(op, op.results) + self._call(op, [])
        return text if op.operands or not op.results else text + self._types(op)

    # Lines

    def _block(self, block: Block, indent: str, hidden: set[Op]) -> Iterator[str]:
        for op in block.ops:
            if op in hidden:
                continue
            results = op.results
            if (unpack := self._fused_unpack(op)) is not None:
                hidden.add(unpack)
                results = unpack.results
            line = indent + self._assignment(op, results) + self._call(op, self._weight(op))
            line += self._types(op) + self.attributes.extras(op) + self._flags(op)
            self.fetch_count += op.name == FETCH
            regions = op.regions
            if op.name == IF and regions and op.blocks[-1].first is None:
                regions = regions[:1]
            for region in regions:
                yield line + " {"
                yield from self._region(region, indent + _INDENT, hidden)
                line = indent + "} else"
            yield indent + "}" if regions else line

    def _region(self, blocks: tuple[Block, ...], indent: str, hidden: set[Op]) -> Iterator[str]:
        if not blocks:
            yield indent + "!none"
        for block in blocks:
            if block.arguments or len(blocks) > 1:
                typed = (f"{self._name(a)} : {spell_type(a.type)}" for a in block.arguments)
                yield f"{indent}^({', '.join(typed)})"
            yield from self._block(block, indent, hidden)

    def _name(self, value: Value | None) -> str:
        return "_" if value is None else spell_name(self.names[value])

    def _assignment(self, op: Op, results: tuple[Value, ...]) -> str:
        definition = self.attributes.definition(op)
        if op.name == FETCH or (definition is not None and definition.auxiliary_results):
            least = 0 if op.name == FETCH else 1
            while len(results) > least and not self._needs_name(results[-1]):
                results = results[:-1]
        return f"{', '.join(map(self._name, results))} = " if results else ""

    def _needs_name(self, value: Value) -> bool:
        return value.use_count > 0 or (self.exact and value.label is not None)

    def _call(self, op: Op, last: list[str]) -> str:
        definition = self.attributes.definition(op)
        if definition is None:
            arguments = [*map(self._name, op.operands), *self.attributes.as_written(op), *last]
            return f"{quote(op.short_name)}({', '.join(arguments)})"
        arguments = [
            *self._operands(op, definition),
            *self.attributes.declared(op, definition, self.fetch_count),
            *last,
        ]
        return f"{op.short_name}({', '.join(arguments)})"

    def _weight(self, op: Op) -> list[str]:
        spelled = spell_weight(op) if len(op.results) == 1 and is_stored(op) else None
        self.omits_weights |= spelled == "omitted"
        return [] if spelled is None else [f"values={spelled}"]

    def _types(self, op: Op) -> str:
        types = [result.type for result in op.results]
        definition = self.attributes.definition(op)
        if definition is not None:
            if op.name == FETCH and types == [op.operand(0).type]:
                return ""
            if not types and (op.name == YIELD or op.regions):
                return ""
            if definition.auxiliary_results and not self.exact:
                is_used = any(result.use_count for result in op.results[1:])
                types = types if is_used or inferred_count(op, definition) is None else types[:1]
        return f" : {', '.join(map(spell_type, types)) or '()'}"

    def _flags(self, op: Op) -> str:
        flags = op.flags
        if not self.exact:  # only whether the weights file has it changes what is computed
            if op.name == PARAMETER:
                return "" if is_stored(op) else " !{persistable=[false]}"
            return " !{persistable=[true]}" if is_stored(op) else ""
        if flags is None:
            return " !none" if op.name == PARAMETER else ""
        if not flags and not op.results and self.program and self.program.trainable:
            return ""
        if same(flags, usual_flags(op, True)):
            return " !stop"
        if same(flags, usual_flags(op, False)):
            return "" if op.name == PARAMETER else " !grad"
        rows = (f"{spell_word(name)}={spell_literal(row)}" for name, row in flags.items())
        return f" !{{{', '.join(rows)}}}"

    # Operands

    def _operands(self, op: Op, definition: OpDefinition) -> Iterator[str]:
        if definition.variadic:
            yield from map(self._name, op.operands)
            return
        inlined, by_name = self.inlined[op], False
        last = max((i for i, value in enumerate(op.operands) if value is not None), default=0)
        for i, (spec, value) in enumerate(zip(definition.operands, op.operands, strict=True)):
            by_name |= i in definition.literal_positions
            is_absent = value is None and spec.optional and spec.default in (None, REQUIRED)
            if is_absent and (by_name or i > last):
                by_name = True
            else:
                text = inlined.get(i) or self._name(value)
                yield f"{spec.name}={text}" if by_name else text

    def _fused_unpack(self, op: Op) -> Op | None:
        """The op that unpacks a list at once, so that one line can name its members."""
        unpack = op.next
        if self.exact or unpack is None or unpack.name != UNPACK or len(unpack.results) < 2:
            return None
        members = VectorType(tuple(result.type for result in unpack.results))
        if unpack.operands != op.results or len(op.results) != 1 or op.result.use_count != 1:
            return None
        return unpack if op.result.type is members else None


def _header(program: Program) -> str:
    fields = [f"version={program.version}"]
    if not program.trainable:
        fields.append("trainable=false")
    if program.float_spellings:
        fields.append(f"spellings={spell_literal(sorted(program.float_spellings.values()))}")
    return f"{HEADER} {TEXT_VERSION} ({', '.join(fields)})"
