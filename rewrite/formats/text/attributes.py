"""Printing attributes, and telling whether an op follows its definition."""

from collections.abc import Iterator
from typing import Any

from rewrite.analysis.inference import infer_results
from rewrite.builder.core import declared_tag
from rewrite.errors import PirwError
from rewrite.formats.pir.codec import MALFORMED, guess_tag
from rewrite.formats.pir.writer import attribute_tag, usual_tag
from rewrite.formats.text.literals import spell_literal, spell_word
from rewrite.formats.text.rules import convert_declared, implied_attributes
from rewrite.ir import ANNOTATIONS, PARAMETER, Op
from rewrite.ops import DEFINITIONS, OpDefinition
from rewrite.ops.schema import REQUIRED
from rewrite.ops.versions import tag_in_version


class AttributeSpeller:
    def __init__(self, version: int, exact: bool) -> None:
        self.version = version
        self.exact = exact
        self._definitions: dict[Op, OpDefinition | None] = {}

    def needs_version(self, op: Op) -> bool:
        """Whether a program of version 1, as a text without a header gives, would round the op."""
        definition = self.definition(op)
        for name, spec in definition.attributes.items() if definition else ():
            oldest, own = (tag_in_version(op.name, name, spec.tag, v) for v in (1, self.version))
            if oldest != own and oldest in (None, "f32", "f32[]"):
                return True
        return False

    def definition(self, op: Op) -> OpDefinition | None:
        """The definition by which to shorten the op; None if it has none, or does not follow it."""
        if op not in self._definitions:
            definition = DEFINITIONS.get(op.name)
            follows = definition is not None and self._fits(op, definition)
            self._definitions[op] = definition if follows else None
        return self._definitions[op]

    def _fits(self, op: Op, definition: OpDefinition) -> bool:
        specs = definition.attributes
        if not definition.accepts_count(len(op.operands)):
            return False
        if op.name == PARAMETER:  # the file has fixed places for its attributes
            return True
        if definition.auxiliary_results and len(op.results) == 1:  # the reader would add the rest
            return False
        if not self.exact:
            given = all(name in op.attrs or s.default is not REQUIRED for name, s in specs.items())
            return given and inferred_count(op, definition) in (None, len(op.results))
        expected = [n for n, s in specs.items() if tag_in_version(op.name, n, s.tag, self.version)]
        is_too_new = definition.since > self.version and op.tags is not None
        return self._attribute_names(op)[: len(expected)] == expected and not is_too_new

    def _attribute_names(self, op: Op) -> list[str]:
        if self.exact:
            return [name for name in op.attrs if attribute_tag(op, name, self.version)]
        return [name for name in op.attrs if name not in ANNOTATIONS]

    def declared(self, op: Op, definition: OpDefinition, fetch_count: int) -> Iterator[str]:
        """The attributes of the definition that differ from their defaults."""
        implied = implied_attributes(op.name, [r.type for r in op.results], fetch_count)
        for name, spec in definition.attributes.items():
            if name not in op.attrs:
                continue
            value, default = op.attrs[name], implied.get(name, spec.default)
            tag = declared_tag(definition, name, self.version)
            if not self.follows_tag(op, name, tag):
                yield from self._tagged(op, [name], always=True)
            elif default is REQUIRED or not converts_to(default, tag, value):
                shown = "name" if op.name == PARAMETER and name == "parameter_name" else name
                yield f"{shown}={spell_literal(value, tag.startswith('f32'))}"

    def as_written(self, op: Op) -> Iterator[str]:
        """The attributes of a quoted op, up to those that go after it."""
        return self._tagged(op, [n for n in self._attribute_names(op) if not _is_extra(op, n)])

    def follows_tag(self, op: Op, name: str, declared: str) -> bool:
        """Whether the attribute comes back as it is when its tag is not spelled out."""
        if not converts_to(op.attrs[name], declared, op.attrs[name]):
            return False
        if not self.exact or op.tags is None or name not in op.tags:
            return True
        if op.tags[name] == "[]":
            return declared.endswith("[]")
        return op.tags[name] == usual_tag(op, name, declared).replace("scalar", "f64")

    def _tagged(self, op: Op, names: list[str], always: bool = False) -> Iterator[str]:
        for name in names:
            value = op.attrs[name]
            tag = attribute_tag(op, name, self.version) or guess_tag(value)
            suffix = f":{tag}" if always or tag != guess_tag(value) else ""
            yield f"{spell_word(name)}={spell_literal(value, tag.startswith('f32'))}{suffix}"

    def extra_names(self, op: Op) -> list[str]:
        definition, names = self.definition(op), self._attribute_names(op)
        if definition is None:
            return [name for name in names if _is_extra(op, name)]
        return [name for name in names if name not in definition.attributes]

    def extras(self, op: Op) -> str:
        extras = ", ".join(self._tagged(op, self.extra_names(op)))
        return f" @{{{extras}}}" if extras else ""


def same(a: Any, b: Any) -> bool:
    """Unlike ==, this minds the order of keys and the sign of zero, and finds NaN equal to NaN."""
    return repr(a) == repr(b)


def converts_to(literal: Any, tag: str, value: Any) -> bool:
    try:
        return same(convert_declared(literal, tag), value)
    except MALFORMED:
        return False


def inferred_count(op: Op, definition: OpDefinition) -> int | None:
    try:
        return len(infer_results(definition, op.operands, op.attrs))
    except (PirwError, *MALFORMED):
        return None


def _is_extra(op: Op, name: str) -> bool:
    """Whether an attribute of a quoted op goes after it: those from the first annotation on."""
    for other in op.attrs:
        if other in ANNOTATIONS or (other == "values" and op.name == "pd_op.data"):
            return True
        if other == name:
            break
    return False
