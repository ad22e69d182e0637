"""A legacy program as its file describes it: blocks of ops that read and write variables."""

import functools
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rewrite.errors import FormatError
from rewrite.formats.pir.pdiparams import DTYPE_OF_CODE
from rewrite.ir import MAX_NESTING, TensorArrayType, TensorType

_TENSOR, _ARRAY = 7, 13
_NEVER_STORED = (9, 10, 15, 17)  # the holders of feeds and of fetches, readers, and raw memory
_MOST_DIMENSIONS = 64
_NO_VARIABLE = b"@EMPTY@"
# In inference these outputs name a weight and leave it as it is, or serve only the gradients.
_UNWRITTEN = ("MeanOut", "VarianceOut", "OutState", "OutAccum", "XShape", "StepScopes", "Scope")


@dataclass(frozen=True, eq=False, slots=True)
class Variable:
    """A mutable name. `type` is the declared one, or None for what is no tensor and no array."""

    name: str
    type: TensorType | TensorArrayType | None
    has_lod: bool


@dataclass(frozen=True, eq=False, slots=True)
class OpDescription:
    """An op, with its filled slots. An attribute may hold variables, and `body` is its block."""

    type: str
    inputs: dict[str, list[Variable]]
    outputs: dict[str, list[Variable]]
    attrs: dict[str, Any]
    body: "BlockDescription | None"


@dataclass(eq=False)
class BlockDescription:
    variables: list[Variable]
    ops: list[OpDescription]

    def walk(self) -> Iterator[OpDescription]:
        for op in self.ops:
            yield op
            if op.body is not None:
                yield from op.body.walk()

    @functools.cached_property
    def written(self) -> list[Variable]:
        """The outer variables that are written at any depth, other than with their own value."""
        found: list[Variable] = []
        for op in self.ops:
            if op.body is not None:
                found += op.body.written
            elif op.type != "assign" or op.inputs.get("X") != op.outputs.get("Out"):
                found += (each for slot in op.outputs.values() for each in slot if each.type)
        local = set(self.variables)
        return [each for each in dict.fromkeys(found) if each not in local]


@dataclass(frozen=True)
class ProgramDescription:
    """`stored` has the variables with weights. `release` is None if the file does not say it."""

    block: BlockDescription
    stored: dict[str, Variable]
    release: str | None


def describe(data: bytes) -> ProgramDescription:
    """Decode the bytes of a legacy program, and resolve each name to its variable."""
    from rewrite.formats.legacy.messages import parse_message  # protobuf is slow to import

    message = parse_message(data)
    try:
        decoder = _Decoder(message.blocks)
        block = decoder.block(0, ChainMap())
    except UnicodeDecodeError:
        raise FormatError("it is damaged: a name in it is not UTF-8 text") from None
    number = message.version.number
    release = f"{number // 10**6}.{number // 1000 % 1000}.{number % 1000}" if number > 0 else None
    return ProgramDescription(block, decoder.stored, release)


class _Decoder:
    def __init__(self, blocks: Any) -> None:
        from rewrite.formats.legacy.messages import ATTRIBUTE_FIELDS

        self.fields = dict(enumerate(ATTRIBUTE_FIELDS))
        self.undecoded = dict(enumerate(blocks))
        self.stored: dict[str, Variable] = {}
        self.declared = [
            {each.name: self._variable(each) for each in block.variables} for block in blocks
        ]

    def block(self, index: int, outer: ChainMap[bytes, Variable]) -> BlockDescription:
        if index not in self.undecoded:
            raise FormatError(f"it is cut short or damaged: block {index} is missing or used twice")
        if len(outer.maps) > MAX_NESTING + 1:
            raise FormatError(f"it is nested deeper than the limit of {MAX_NESTING} regions")
        message, scope = self.undecoded.pop(index), outer.new_child(self.declared[index])
        local = [each for each in scope.maps[0].values() if self.stored.get(each.name) is not each]
        return BlockDescription(local, [self._op(op, scope) for op in message.ops])

    def _variable(self, message: Any) -> Variable:
        name, kind = message.name.decode(), message.type.kind
        dense = message.type.array if kind == _ARRAY else message.type.dense
        dtype, dims = DTYPE_OF_CODE.get(dense.tensor.dtype), dense.tensor.dims
        if dtype is None:
            raise FormatError(f"variable {name!r} has the unknown dtype code {dense.tensor.dtype}")
        if len(dims) > _MOST_DIMENSIONS:
            raise FormatError(f"{name!r} is over the limit of {_MOST_DIMENSIONS} dimensions")
        shaped = {_TENSOR: TensorType, _ARRAY: TensorArrayType}.get(kind)
        type = shaped(dtype, tuple(max(size, -1) for size in dims)) if shaped else None
        variable = Variable(name, type, dense.lod_level > 0)
        if not message.persistable or kind in _NEVER_STORED:
            return variable
        if kind != _TENSOR:
            raise FormatError(f"the weight {name!r} is no dense tensor, and PIR stores no other")
        return self.stored.setdefault(name, variable)  # one weight, however many blocks declare it

    def _op(self, message: Any, scope: ChainMap[bytes, Variable]) -> OpDescription:
        type, attrs, body = message.type.decode(), {}, None
        if not type:
            raise FormatError("it is damaged: an op has no type")
        for attribute in message.attributes:
            if not attribute.name.startswith(b"op_"):
                attrs[attribute.name.decode()] = self._attribute(attribute, scope)
        if isinstance(attrs.get("sub_block"), int):
            body = self.block(attrs.pop("sub_block"), scope)
        inputs = {} if type == "feed" else _slots(message.inputs, scope)
        outputs = {} if type == "fetch" else _slots(message.outputs, scope)
        return OpDescription(type, inputs, outputs, attrs, body)

    def _attribute(self, message: Any, scope: Mapping[bytes, Variable]) -> Any:
        field = self.fields.get(message.type)
        if field is None:
            raise FormatError(f"it is damaged: an attribute has the unknown type {message.type}")
        value, kind = getattr(message, field), field.removesuffix("s")
        members = [value] if kind == field else value
        if kind == "text":
            members = [text.decode(errors="replace") for text in members]
        elif kind == "variable":
            members = [_look_up(name, scope) for name in members]
        elif kind == "scalar":
            members = list(map(_scalar, members))
        return members[0] if kind == field else tuple(members)


def _slots(messages: Any, scope: Mapping[bytes, Variable]) -> dict[str, list[Variable]]:
    slots = {}
    for message in messages:
        slot, names = message.name.decode(), [n for n in message.variables if n != _NO_VARIABLE]
        if names and slot not in _UNWRITTEN:
            slots[slot] = [_look_up(name, scope) for name in names]
    return slots


def _look_up(name: bytes, scope: Mapping[bytes, Variable]) -> Variable:
    try:
        return scope[name]
    except KeyError:
        raise FormatError(f"it is damaged: variable {name.decode()!r} is not declared") from None


def _scalar(message: Any) -> Any:
    if message.type == 4:
        return complex(message.complex.real, message.complex.imaginary)
    return {1: message.flag, 2: message.i64}.get(message.type, message.f64)
