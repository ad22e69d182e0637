"""From a program to the text form."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rewrite.analysis import Memory
from rewrite.analysis.inference import infer_results
from rewrite.errors import PirwError
from rewrite.formats.json_codec import MALFORMED, guess_tag
from rewrite.formats.json_writer import attribute_tag
from rewrite.formats.text_lexer import quote
from rewrite.formats.text_literals import spell_literal, spell_name, spell_type, spell_word
from rewrite.formats.text_rules import (
    convert_declared,
    implied_attributes,
    inline_annotations,
    inline_flags,
    usual_flags,
)
from rewrite.formats.text_syntax import HEADER, TEXT_VERSION
from rewrite.formats.text_weights import MOST_PRINTED, spell_weight
from rewrite.formats.versions import NEWEST_VERSION, tag_in_version
from rewrite.ir import (
    ANNOTATIONS,
    COMBINE,
    FETCH,
    IF,
    PARAMETER,
    UNPACK,
    YIELD,
    Block,
    Names,
    Op,
    Program,
    TensorType,
    Value,
    VectorType,
    is_stored,
)
from rewrite.ops import DEFINITIONS, Kind, OpDefinition
from rewrite.ops.schema import REQUIRED, Operand
from rewrite.ops.structure import CPU

_INDENT = "    "
_NARROW = ("float32", "float16", "bfloat16")
_OMISSION_NOTE = (
    f"# Weights marked `omitted` (over {MOST_PRINTED} elements, or not at hand) are left out:",
    "# a program parsed from this text lacks them, and cannot be run or saved.",
)


class Printer:
    """`exact` keeps all that a file would hold; without it, only what the program computes."""

    def __init__(self, names: Names, program: Program | None, exact: bool) -> None:
        self.names = names
        self.program = program
        self.version = NEWEST_VERSION if program is None else program.version
        self.exact = exact
        self.fetch_count = 0
        self.omits_weights = False
        self.inlined: dict[Op, dict[int, str]] = {}
        self._definitions: dict[Op, OpDefinition | None] = {}

    def lines(self, program: Program) -> list[str]:
        ops = program.walk()
        unprinted_uses: dict[Op, int] = {}
        for op in ops:
            self.inlined[op] = self._inline_operands(op)
            for position in self.inlined[op]:
                if (source := op.operand(position).op) is not None:
                    unprinted_uses[source] = unprinted_uses.get(source, 0) + 1
        hidden = {op for op, count in unprinted_uses.items() if count == op.result.use_count}
        body = list(self._block(program.block, "", hidden))
        header = [_header(program)] if self.exact else []
        return [*header, *(_OMISSION_NOTE if self.omits_weights else ()), *body]

    def summary(self, op: Op) -> str:
        """One line, with types only where the operands do not suggest them."""
        self.inlined[op] = self._inline_operands(op)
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
            line += self._types(op) + self._extras(op) + self._flags(op)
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
        definition = self._definition(op)
        if op.name == FETCH or (definition is not None and definition.auxiliary_results):
            least = 0 if op.name == FETCH else 1
            while len(results) > least and not self._needs_name(results[-1]):
                results = results[:-1]
        return f"{', '.join(map(self._name, results))} = " if results else ""

    def _needs_name(self, value: Value) -> bool:
        return value.use_count > 0 or (self.exact and value.label is not None)

    def _call(self, op: Op, last: list[str]) -> str:
        definition = self._definition(op)
        if definition is None:
            names = [name for name in self._attribute_names(op) if not _is_extra(op, name)]
            arguments = [*map(self._name, op.operands), *self._tagged(op, names), *last]
            return f"{quote(op.short_name)}({', '.join(arguments)})"
        arguments = [*self._operands(op, definition), *self._declared(op, definition), *last]
        return f"{op.short_name}({', '.join(arguments)})"

    def _weight(self, op: Op) -> list[str]:
        spelled = spell_weight(op) if len(op.results) == 1 and is_stored(op) else None
        self.omits_weights |= spelled == "omitted"
        return [] if spelled is None else [f"values={spelled}"]

    def _types(self, op: Op) -> str:
        types = [result.type for result in op.results]
        definition = self._definition(op)
        if definition is not None:
            if op.name == FETCH and types == [op.operand(0).type]:
                return ""
            if not types and (op.name == YIELD or op.regions):
                return ""
            if definition.auxiliary_results and not self.exact:
                is_used = any(result.use_count for result in op.results[1:])
                types = types if is_used or _inferred_count(op, definition) is None else types[:1]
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
        if _same(flags, usual_flags(op, True)):
            return " !stop"
        if _same(flags, usual_flags(op, False)):
            return "" if op.name == PARAMETER else " !grad"
        rows = (f"{spell_word(name)}={spell_literal(row)}" for name, row in flags.items())
        return f" !{{{', '.join(rows)}}}"

    # Attributes

    def _definition(self, op: Op) -> OpDefinition | None:
        """The definition by which to shorten the op; None if it has none, or does not follow it."""
        if op not in self._definitions:
            definition = DEFINITIONS.get(op.name)
            self._definitions[op] = (
                definition if definition and self._fits(op, definition) else None
            )
        return self._definitions[op]

    def _fits(self, op: Op, definition: OpDefinition) -> bool:
        specs = definition.attributes
        if not definition.accepts_count(len(op.operands)):
            return False
        if op.name == PARAMETER:  # the file has fixed places for its attributes
            return True
        if not self.exact:
            given = all(name in op.attrs or s.default is not REQUIRED for name, s in specs.items())
            return given and _has_usual_results(op, definition)
        expected = [n for n, s in specs.items() if tag_in_version(op.name, n, s.tag, self.version)]
        is_too_new = definition.since > self.version and op.tags is not None
        return self._attribute_names(op)[: len(expected)] == expected and not is_too_new

    def _attribute_names(self, op: Op) -> list[str]:
        if self.exact:
            return [name for name in op.attrs if attribute_tag(op, name, self.version)]
        return [name for name in op.attrs if name not in ANNOTATIONS]

    def _declared(self, op: Op, definition: OpDefinition) -> Iterator[str]:
        implied = implied_attributes(op.name, [r.type for r in op.results], self.fetch_count)
        for name, spec in definition.attributes.items():
            if name not in op.attrs:
                continue
            value, default = op.attrs[name], implied.get(name, spec.default)
            if not self._follows_tag(op, name, spec.tag):
                yield from self._tagged(op, [name], always=True)
            elif default is REQUIRED or not _converts_to(default, spec.tag, value):
                shown = "name" if op.name == PARAMETER and name == "parameter_name" else name
                yield f"{shown}={spell_literal(value, spec.tag.startswith('f32'))}"

    def _follows_tag(self, op: Op, name: str, declared: str) -> bool:
        """Whether the attribute comes back as it is when its tag is not spelled out."""
        if not _converts_to(op.attrs[name], declared, op.attrs[name]):
            return False
        if not self.exact or op.tags is None or name not in op.tags:
            return True
        usual = tag_in_version(op.name, name, declared, self.version) or ""
        if op.tags[name] == "[]":
            return usual.endswith("[]")
        return op.tags[name] == usual.replace("scalar", "f64")

    def _tagged(self, op: Op, names: list[str], always: bool = False) -> Iterator[str]:
        for name in names:
            value = op.attrs[name]
            tag = attribute_tag(op, name, self.version) or guess_tag(value)
            suffix = f":{tag}" if always or tag != guess_tag(value) else ""
            yield f"{spell_word(name)}={spell_literal(value, tag.startswith('f32'))}{suffix}"

    def _extra_names(self, op: Op) -> list[str]:
        definition, names = self._definition(op), self._attribute_names(op)
        if definition is None:
            return [name for name in names if _is_extra(op, name)]
        return [name for name in names if name not in definition.attributes]

    def _extras(self, op: Op) -> str:
        extras = ", ".join(self._tagged(op, self._extra_names(op)))
        return f" @{{{extras}}}" if extras else ""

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

    def _inline_operands(self, op: Op) -> dict[int, str]:
        """Spell the operands whose ops the reader would make again."""
        definition = self._definition(op)
        if definition is None or definition.variadic or op.program is None:
            return {}
        inlined, previous = {}, op.previous
        for i in reversed(range(len(op.operands))):
            value, spec = op.operands[i], definition.operands[i]
            source = value and value.op
            if source is None or source.name != _INLINE_OPS.get(spec.kind):
                continue
            if len(source.results) != 1 or self._definition(source) is None:
                continue
            if self.exact:
                can_inline = source is previous and self._takes_after(source, op)
            else:
                can_inline = not self._extra_names(source) and _is_movable(source, op)
            if can_inline and (text := self._inline(source, spec, op)) is not None:
                inlined[i], previous = text, source.previous
        return inlined

    def _takes_after(self, source: Op, user: Op) -> bool:
        if source.result.use_count != 1 or source.result.label is not None or source.regions:
            return False
        extras = {name: source.attrs[name] for name in self._extra_names(source)}
        specs = DEFINITIONS[source.name].attributes
        return (
            _same(extras, inline_annotations(user))
            and all(attribute_tag(source, n, self.version) == guess_tag(extras[n]) for n in extras)
            and _same(source.flags, inline_flags(source, user))
            and source.attrs.get("place", CPU) == CPU
            and all(self._follows_tag(source, name, spec.tag) for name, spec in specs.items())
        )

    def _inline(self, source: Op, spec: Operand, user: Op) -> str | None:
        type, attrs = source.result.type, source.attrs
        if spec.kind is Kind.TENSORS:
            members = [member for member in source.operands if member is not None]
            is_plain = type is VectorType(tuple(member.type for member in members))
            is_whole = len(members) == len(source.operands)
            return f"[{', '.join(map(self._name, members))}]" if is_plain and is_whole else None
        value, dtype = attrs["value"], spec.dtype or "float32"
        if attrs.get("dtype") != dtype:
            return None
        if spec.kind is Kind.INTS:
            is_plain = _converts_to(value, "i64[]", value)
            return spell_literal(value) if is_plain and type is _ints(len(value)) else None
        shape = attrs["shape"]
        if shape not in ([(1,)] if self.exact else [(1,), ()]) or not isinstance(value, float):
            return None
        if type is not TensorType(dtype, shape) or _would_widen(value, dtype, user):
            return None
        is_integer = dtype != "float32" and value.is_integer() and abs(value) < 2**53
        return spell_literal(int(value) if is_integer and repr(value) != "-0.0" else value)

    def _fused_unpack(self, op: Op) -> Op | None:
        """The op that unpacks a list at once, so that one line can name its members."""
        unpack = op.next
        if self.exact or unpack is None or unpack.name != UNPACK or len(unpack.results) < 2:
            return None
        members = VectorType(tuple(result.type for result in unpack.results))
        if unpack.operands != op.results or len(op.results) != 1 or op.result.use_count != 1:
            return None
        return unpack if op.result.type is members else None


_INLINE_OPS = {Kind.INTS: "pd_op.full_int_array", Kind.SCALAR: "pd_op.full", Kind.TENSORS: COMBINE}


def _header(program: Program) -> str:
    fields = [f"version={program.version}"]
    if not program.trainable:
        fields.append("trainable=false")
    if program.float_spellings:
        fields.append(f"spellings={spell_literal(sorted(program.float_spellings.values()))}")
    return f"{HEADER} {TEXT_VERSION} ({', '.join(fields)})"


def _ints(length: int) -> TensorType:
    return TensorType("int64", (length,))


def _same(a: Any, b: Any) -> bool:
    """Unlike ==, this minds the order of keys and the sign of zero, and finds NaN equal to NaN."""
    return repr(a) == repr(b)


def _converts_to(literal: Any, tag: str, value: Any) -> bool:
    try:
        return _same(convert_declared(literal, tag), value)
    except MALFORMED:
        return False


def _inferred_count(op: Op, definition: OpDefinition) -> int | None:
    try:
        return len(infer_results(definition, op.operands, op.attrs))
    except (PirwError, *MALFORMED):
        return None


def _has_usual_results(op: Op, definition: OpDefinition) -> bool:
    if definition.auxiliary_results and len(op.results) == 1:
        return False
    return _inferred_count(op, definition) in (None, len(op.results))


def _is_extra(op: Op, name: str) -> bool:
    """Whether an attribute of a quoted op goes after it: those from the first annotation on."""
    for other in op.attrs:
        if other in ANNOTATIONS or (other == "values" and op.name == "pd_op.data"):
            return True
        if other == name:
            break
    return False


def _is_movable(source: Op, user: Op) -> bool:
    if source.name == COMBINE:
        return source.result.use_count == 1 and source.block is user.block
    return source.program is not None and not Memory.of(source.program).is_written(source.result)


def _would_widen(number: float, dtype: str, user: Op) -> bool:
    """Whether the builder may choose a wider dtype for this number, beside such operands."""
    with np.errstate(over="ignore"):
        if dtype != "float32" or float(np.float32(number)) == number:
            return False
    types = (value.type for value in user.operands if value is not None)
    return any(isinstance(type, TensorType) and type.dtype not in _NARROW for type in types)
