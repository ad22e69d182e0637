"""The grammar of the text form: from tokens to statements. It knows no op."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from rewrite.builder.literals import dtype_name
from rewrite.errors import suggestion
from rewrite.formats.pir.codec import MALFORMED, MAX_DEPTH, MAX_RANK, Codec
from rewrite.formats.text.lexer import TextError, Token, tokens, unquote
from rewrite.ir import (
    DTYPES,
    MAX_NESTING,
    NULL,
    Place,
    SelectedRowsType,
    StackType,
    TensorArrayType,
    TensorType,
    Type,
    VectorType,
)

HEADER = "pirw_text"
TEXT_VERSION = 1
OMITTED = ...  # what `values=omitted` stands for

_Item = TypeVar("_Item")
_WORDS: dict[str, Any] = {"true": True, "false": False, "True": True, "False": False}
_WORDS |= {"_": None, "omitted": OMITTED}
_DTYPE_WORDS = (*(facts.short for facts in DTYPES.values()), *DTYPES)
_PLAIN_TYPES = {"none": NULL} | {role: StackType(role) for role in ("stack", "inlet", "outlet")}


@dataclass(frozen=True)
class Name:
    """A value's name where it is defined or used; `label` is None for a result left as `_`."""

    label: str | None
    offset: int


class Argument(NamedTuple):
    value: Any
    tag: str | None
    offset: int


@dataclass
class Body:
    """A block; `arguments` is None when it has no `^(...)`."""

    arguments: list[tuple[Name, Type | None]] | None
    statements: list[Statement]


@dataclass
class Statement:
    results: list[Name]
    op: str
    quoted: bool
    offset: int
    operands: list[Argument] = field(default_factory=list)
    keywords: dict[str, Argument] = field(default_factory=dict)
    types: list[Type] | None = None
    extras: dict[str, Argument] = field(default_factory=dict)
    flags: str | dict[str, Argument] | None = None
    regions: list[list[Body]] = field(default_factory=list)


class Parser:
    """Recursive descent, with one token of lookahead."""

    def __init__(self, text: str) -> None:
        self._tokens = tokens(text)
        self.token = next(self._tokens)

    def header(self) -> dict[str, Argument] | None:
        if not self._accept(HEADER):
            return None
        if self.token.text != str(TEXT_VERSION):
            raise TextError(
                f"this is version {self.token} of the text form, and we read only version "
                f"{TEXT_VERSION}; update pir-rewrite",
                self.token.offset,
            )
        self._take()
        return self._keywords(")") if self._accept("(") else {}

    def statements(self) -> Iterator[Statement]:
        while self.token.kind != "end":
            yield self._statement(0)

    # Statements

    def _statement(self, depth: int) -> Statement:
        results = []
        if self.token.kind == "value" or self.token.text == "_":
            results = self._separated(self._result)
            self._expect("=")
        offset, quoted = self.token.offset, self.token.kind == "string"
        statement = Statement(results, self._word("an op"), quoted, offset)
        if self.token.text == "=" and not results:
            raise TextError("the name of a result starts with %", offset)
        self._expect("(")
        self._listed(lambda: self._argument(statement.keywords, statement.operands), ")")
        if self._accept(":"):
            statement.types = (
                self._listed(self._type, ")") if self._accept("(") else self._separated(self._type)
            )
        if self._accept("@{"):
            statement.extras = self._keywords("}")
        if self._accept("!{"):
            statement.flags = self._keywords("}")
        elif self._accept("!"):
            statement.flags = self._word("stop, grad or none")
        if self.token.text == "{":
            if depth >= MAX_NESTING:
                raise TextError(f"it is nested deeper than the limit of {MAX_NESTING}", offset)
            statement.regions = self._separated(lambda: self._region(depth + 1), "else")
        return statement

    def _region(self, depth: int) -> list[Body]:
        self._expect("{")
        if self._accept("!"):
            self._expect("none")
            self._expect("}")
            return []
        bodies = [self._body(depth)]
        while not self._accept("}"):
            bodies.append(self._body(depth))
        return bodies

    def _body(self, depth: int) -> Body:
        body = Body(None, [])
        if self._accept("^"):
            self._expect("(")
            body.arguments = self._listed(self._block_argument, ")")
        while self.token.text not in ("}", "^"):
            if self.token.kind == "end":
                raise self._unexpected("'}'")
            body.statements.append(self._statement(depth))
        return body

    def _block_argument(self) -> tuple[Name, Type | None]:
        return self._result(), self._type() if self._accept(":") else None

    def _result(self) -> Name:
        if self.token.kind != "value" and self.token.text != "_":
            raise self._unexpected("a name such as %x")
        return _name(self._take())

    # Arguments

    def _keywords(self, closing: str) -> dict[str, Argument]:
        keywords: dict[str, Argument] = {}
        self._listed(lambda: self._argument(keywords, None), closing)
        return keywords

    def _argument(self, keywords: dict[str, Argument], operands: list[Argument] | None) -> None:
        first = self._take()
        if first.kind in ("word", "string", "number") and self._accept("="):
            name = unquote(first.text, first.offset) if first.kind == "string" else first.text
            if name in keywords:
                raise TextError(f"{name!r} is given twice", first.offset)
            value = self._literal(self._take(), 0)
            keywords[name] = Argument(value, self._tag(), first.offset)
        elif operands is None or keywords:
            raise TextError(f"expected name=value, found {first}", first.offset)
        else:
            operands.append(Argument(self._literal(first, 0), None, first.offset))

    def _tag(self) -> str | None:
        if not self._accept(":"):
            return None
        tag = "" if self.token.text == "[" else self._word("a tag such as i64")
        if self._accept("["):
            self._expect("]")
            tag += "[]"
        return tag

    def _literal(self, token: Token, depth: int) -> Any:
        if token.kind == "value":
            return _name(token)
        if token.kind == "number":
            return _number(token)
        if token.kind == "string":
            return unquote(token.text, token.offset)
        if token.text == "[":
            self._check_depth(depth, MAX_RANK)
            return self._listed(lambda: self._literal(self._take(), depth + 1), "]")
        if token.text in _WORDS:
            return _WORDS[token.text]
        if token.text in _DTYPE_WORDS:
            return dtype_name(token.text)
        if token.text == "complex":
            return self._call(token, depth, complex)
        if token.text == "place":
            return self._call(token, depth, Place)
        if token.text == "opaque":
            return self._call(token, depth, lambda text: _from_json(text, Codec.read_attribute)[0])
        hint = f"; a value is written %{token.text}, and a string in quotes"
        if self.token.text == "(":
            hint = "; ops do not nest, so name the result of each"
        raise TextError(
            f"expected a value, found {token}{hint if token.kind == 'word' else ''}", token.offset
        )

    def _call(self, token: Token, depth: int, make: Callable[..., _Item]) -> _Item:
        self._check_depth(depth, MAX_RANK)
        self._expect("(")
        arguments = self._listed(lambda: self._literal(self._take(), depth + 1), ")")
        try:
            return make(*arguments)
        except (*MALFORMED, RecursionError):
            raise TextError(f"this {token.text}(...) is malformed", token.offset) from None

    # Types

    def _type(self, depth: int = 0) -> Type:
        self._check_depth(depth, MAX_DEPTH)
        token = self.token
        if token.text in _DTYPE_WORDS:
            return self._tensor_type()
        self._take()
        if token.text in _PLAIN_TYPES:
            return _PLAIN_TYPES[token.text]
        if token.text == "opaque":
            return self._call(token, 0, lambda text: _from_json(text, Codec.read_type))
        if token.text not in ("vec", "rows", "array"):
            hint = suggestion(token.text, _DTYPE_WORDS)
            raise TextError(f"expected a type such as f32[2,3], found {token}{hint}", token.offset)
        self._expect("<")
        if token.text == "vec":
            return VectorType(tuple(self._listed(lambda: self._type(depth + 1), ">")))
        inner = self._tensor_type()
        self._expect(">")
        if token.text == "rows":
            return SelectedRowsType(*dataclasses.astuple(inner))
        return TensorArrayType(inner.dtype, inner.shape, inner.layout)

    def _tensor_type(self) -> TensorType:
        if self.token.text not in _DTYPE_WORDS:
            raise self._unexpected("a type such as f32[2,3]")
        first = self._take()
        self._expect("[")
        shape = self._listed(self._integer, "]")
        if len(shape) > MAX_RANK:
            raise TextError(f"a type has at most {MAX_RANK} dimensions", first.offset)
        dtype = dtype_name(first.text)
        if not self._accept("<"):
            return TensorType(dtype, tuple(shape))
        layout = self._word("a layout")
        self._expect(",")
        offset = self._integer()
        lod = []
        while self._accept(","):
            self._expect("[")
            lod.append(tuple(self._listed(self._integer, "]")))
        self._expect(">")
        return TensorType(dtype, tuple(shape), layout, tuple(lod), offset)

    def _integer(self) -> int:
        number = _number(self.token) if self.token.kind == "number" else None
        if not isinstance(number, int) or not -(2**63) <= number < 2**63:
            raise self._unexpected("an integer of at most 64 bits")
        self._take()
        return number

    # Tokens

    def _take(self) -> Token:
        taken, self.token = self.token, next(self._tokens)
        return taken

    def _accept(self, text: str) -> bool:
        found = self.token.text == text
        if found:
            self._take()
        return found

    def _expect(self, text: str) -> None:
        if not self._accept(text):
            raise self._unexpected(repr(text))

    def _word(self, wanted: str) -> str:
        if self.token.kind not in ("word", "string"):
            raise self._unexpected(wanted)
        token = self._take()
        return unquote(token.text, token.offset) if token.kind == "string" else token.text

    def _separated(self, read: Callable[[], _Item], separator: str = ",") -> list[_Item]:
        items = [read()]
        while self._accept(separator):
            items.append(read())
        return items

    def _listed(self, read: Callable[[], _Item], closing: str) -> list[_Item]:
        items = []
        while not self._accept(closing):
            items.append(read())
            if self.token.text != closing and not self._accept(","):
                raise self._unexpected(f"',' or {closing!r}")
        return items

    def _check_depth(self, depth: int, limit: int) -> None:
        if depth > limit:
            raise TextError(f"it is nested deeper than the limit of {limit}", self.token.offset)

    def _unexpected(self, wanted: str) -> TextError:
        return TextError(f"expected {wanted}, found {self.token}", self.token.offset)


def _name(token: Token) -> Name:
    label = token.text[1:]
    if label.startswith('"'):
        return Name(unquote(label, token.offset + 1), token.offset)
    return Name(label or None, token.offset)


def _number(token: Token) -> int | float:
    if not token.text.removeprefix("-").isdigit():
        return float(token.text)
    if len(token.text) > 100:
        raise TextError("this integer is too large", token.offset)
    return int(token.text)


def _from_json(text: str, read: Callable[[Codec, Any], _Item]) -> _Item:
    """Read it as a program file would be read, so that it cannot bring broken JSON into one."""
    codec = Codec({})
    return read(codec, codec.parse(text))
