"""How the text form spells names, literals and types."""

from typing import Any

import numpy as np

from rewrite.formats.text.lexer import LABEL, WORD, quote
from rewrite.ir import (
    OpaqueAttribute,
    OpaqueType,
    Place,
    SelectedRowsType,
    ShapedType,
    TensorArrayType,
    Type,
    VectorType,
)


def spell_word(word: str) -> str:
    return word if WORD.fullmatch(word) and not word.startswith(("inf.", "nan.")) else quote(word)


def spell_name(name: str) -> str:
    """Spell a value's name, such as "%12"."""
    return name if LABEL.fullmatch(name, 1) else f"%{quote(name[1:])}"


def spell_literal(value: Any, single: bool = False) -> str:
    """With `single`, floats get only the digits that tell float32 values apart."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        return quote(value)
    if isinstance(value, float):
        return _shortest_single(value) if single else repr(float(value))
    if isinstance(value, complex):
        return f"complex({spell_literal(value.real, single)},{spell_literal(value.imag, single)})"
    if isinstance(value, Place):
        fields = value if value.device or value.name else value[:1]
        return f"place({','.join(map(spell_literal, fields))})"
    if isinstance(value, OpaqueAttribute):
        return f"opaque({quote(value.json)})"
    if isinstance(value, tuple | list):
        return f"[{','.join([spell_literal(item, single) for item in value])}]"
    return str(value)


def _shortest_single(value: float) -> str:
    with np.errstate(over="ignore"):
        short = float(str(np.float32(value)))
        return repr(short if float(np.float32(short)) == value else float(value))


def spell_type(type: Type) -> str:
    """As `str(type)`, with the rare details that this leaves out."""
    if isinstance(type, OpaqueType):
        return f"opaque({quote(type.json)})"
    if isinstance(type, VectorType):
        return f"vec<{', '.join(map(spell_type, type.members))}>"
    if not isinstance(type, ShapedType):
        return str(type)
    text = ShapedType.__str__(type)
    details = (type.layout, getattr(type, "offset", 0), *getattr(type, "lod", ()))
    if details != ("NCHW", 0):
        text += f"<{','.join(map(spell_literal, details))}>"
    if isinstance(type, SelectedRowsType):
        return f"rows<{text}>"
    return f"array<{text}>" if isinstance(type, TensorArrayType) else text
