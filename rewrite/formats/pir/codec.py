"""Types and attributes, to and from their PIR JSON."""

import json
import marshal
import math
from collections.abc import Mapping
from typing import Any, NoReturn

from rewrite.builder.literals import CONVERTERS
from rewrite.errors import FormatError
from rewrite.ir import (
    DTYPES,
    NULL,
    UNDEFINED,
    OpaqueAttribute,
    OpaqueType,
    Place,
    SelectedRowsType,
    StackType,
    TensorArrayType,
    TensorType,
    Type,
    VectorType,
)

DIALECTS = {"0": "builtin", "1": "pd_op", "2": "cf", "3": "custom_op", "4": "dist_op"}
MAX_RANK = 64  # numpy's limit
MAX_DEPTH = 32  # of lists of lists, in a type

# What Python raises on data of the wrong form.
MALFORMED = (LookupError, TypeError, AttributeError, ValueError, OverflowError)

_ELEMENTS = {f"0.t_{facts.json}": dtype for dtype, facts in DTYPES.items() if facts.json}
_TENSORS: dict[str, Any] = {"0.t_dtensor": TensorType, "1.t_selected_rows": SelectedRowsType}
_ARRAY = "1.t_dense_tensor_array"
_STACKS = ("2.t_stack", "2.t_inlet", "2.t_outlet")

_PLAIN = {"bool": bool, "i32": int, "i64": int, "index": int, "str": str, "tensorname": str}
_JSON_TAGS = {tag: f"0.a_{tag}" for tag in (*_PLAIN, "f32", "f64", "c64", "c128")}
_JSON_TAGS |= {tag: f"1.a_{tag}" for tag in ("intarray", "dtype", "place")}
_TAGS = {json_tag: tag for tag, json_tag in _JSON_TAGS.items()}
_UNCHECKED: dict[str, type] = {"0.a_bool": bool, "0.a_str": str}
_UNSET_DTYPE = "Undefined(ALL_DTYPE)"
_NOT_FINITE = {"inf": "INF", "-inf": "-INF", "nan": "NAN"}
_BITS = {"i32": 31, "i64": 63, "index": 63}

quote = json.JSONEncoder(ensure_ascii=False).encode


def as_list(data: Any) -> list[Any]:
    if type(data) is not list:
        raise FormatError(f"it has {str(data)[:40]!r} where a list belongs")
    return data


def key_of(data: Any) -> bytes:
    """A dictionary key for parsed JSON. It tells 1 from 1.0 and true, and beats `repr`."""
    return marshal.dumps(data, 2)  # later versions also note which objects are shared


def _is_ints(data: Any) -> bool:
    return type(data) is list and all(type(n) is int and -(2**63) <= n < 2**63 for n in data)


def _refuse_constant(word: str) -> NoReturn:
    raise FormatError(f"it holds {word}, which is not JSON")


class Codec:
    """Converts for one program. `spellings` maps Python's digits for a float to the file's."""

    def __init__(self, spellings: dict[str, str]) -> None:
        self.spellings = spellings
        self._types: dict[bytes, Type] = {}
        self._attributes: dict[bytes, tuple[Any, str]] = {}
        self._type_texts: dict[Type, str] = {}

    def parse(self, text: str) -> Any:
        return json.loads(text, parse_float=self._parse_float, parse_constant=_refuse_constant)

    def _parse_float(self, text: str) -> float:
        number = float(text)
        if not math.isfinite(number):
            raise FormatError(f"the number {text[:40]} is too large")
        if repr(number) != text:
            self.spellings.setdefault(repr(number), text)
        return number

    def dump(self, data: Any) -> str:
        """Write JSON as Paddle does: compact, with sorted keys."""
        if isinstance(data, float):
            if not math.isfinite(data):
                raise FormatError(f"a program file cannot hold {data} as part of a complex number")
            return self.spellings.get(repr(data)) or repr(data)
        if isinstance(data, list | tuple):
            return f"[{','.join(map(self.dump, data))}]"
        if isinstance(data, Mapping):
            return f"{{{','.join(f'{quote(k)}:{self.dump(data[k])}' for k in sorted(data))}}}"
        return quote(data)

    # Types

    def read_type(self, data: Any) -> Type:
        if (type := self._types.get(key := key_of(data))) is None:
            type = self._types[key] = self._read_type(data)
        return type

    def _read_type(self, data: Any, depth: int = 0) -> Type:
        if depth > MAX_DEPTH:
            raise FormatError(f"a type is nested deeper than the limit of {MAX_DEPTH}")
        tag, fields = data["#"], data.get("D")
        if tag == "NULL":
            return NULL
        if tag in _STACKS:
            return StackType(tag.removeprefix("2.t_"))
        if tag == "0.t_vec":
            return VectorType(
                tuple(self._read_type(member, depth + 1) for member in as_list(fields))
            )
        if (tag in _TENSORS or tag == _ARRAY) and fields[0]["#"] in _ELEMENTS:
            dtype, (dims, layout, *rest) = _ELEMENTS[fields[0]["#"]], fields[1:]
            if not _is_ints(dims) or type(layout) is not str:
                raise FormatError(f"a type has the dimensions {str(dims)[:80]}")
            if len(dims) > MAX_RANK:
                raise FormatError(f"a type has more dimensions than the limit of {MAX_RANK}")
            if tag == _ARRAY:
                return TensorArrayType(dtype, tuple(dims), layout)
            lod, offset = rest
            if not all(map(_is_ints, as_list(lod))) or not _is_ints([offset]):
                raise FormatError("a tensor type has a malformed lod or offset")
            shaped: Type = _TENSORS[tag](dtype, dims, layout, tuple(map(tuple, lod)), offset)
            return shaped
        return OpaqueType(self.dump(data))

    def write_type(self, type: Type) -> str:
        if type not in self._type_texts:
            self._type_texts[type] = self._write_type(type)
        return self._type_texts[type]

    def _write_type(self, type: Type) -> str:
        if isinstance(type, OpaqueType):
            return type.json
        if isinstance(type, VectorType):
            return f'{{"#":"0.t_vec","D":[{",".join(map(self.write_type, type.members))}]}}'
        if isinstance(type, StackType):
            return self.dump({"#": f"2.t_{type.role}"})
        if not isinstance(type, TensorType | SelectedRowsType | TensorArrayType):
            return '{"#":"NULL"}'
        if DTYPES[type.dtype].json is None:
            raise FormatError(f"a program file has no type for {type.dtype}")
        fields = [{"#": f"0.t_{DTYPES[type.dtype].json}"}, type.shape, type.layout]
        if isinstance(type, TensorArrayType):
            return self.dump({"#": _ARRAY, "D": fields})
        tag = "0.t_dtensor" if isinstance(type, TensorType) else "1.t_selected_rows"
        return self.dump({"#": tag, "D": [*fields, type.lod, type.offset]})

    # Attributes

    def read_attribute(self, data: Any) -> tuple[Any, str]:
        """Return the value and its tag, such as "i32" or "f64[]"."""
        if type(data.get("D")) is _UNCHECKED.get(data["#"]):  # most attributes, so in short
            return data["D"], _TAGS[data["#"]]
        if (found := self._attributes.get(key := key_of(data))) is None:
            found = self._attributes[key] = self._read_attribute(data)
        return found

    def _read_attribute(self, data: Any) -> tuple[Any, str]:
        if data["#"] == "0.a_array":
            items = [self.read_attribute(item) for item in as_list(data["D"])]
            tags = {tag for _, tag in items}
            if len(tags) <= 1 and not any(tag == "opaque" or tag.endswith("]") for tag in tags):
                return tuple([value for value, _ in items]), f"{''.join(tags)}[]"
        tag = _TAGS.get(data["#"])
        if tag is None:
            return OpaqueAttribute(self.dump(data)), "opaque"
        if "VD" in data and tag in ("f32", "f64") and data["VD"] in ("INF", "-INF", "NaN", "NAN"):
            if data["VD"] == "NaN":
                self.spellings["nan"] = "NaN"
            return float(data["VD"]), tag
        value = _read_value(tag, data["D"])
        if value is None:
            raise FormatError(f"an attribute tagged {data['#']} holds {str(data['D'])[:80]}")
        return value, tag

    def write_attribute(self, value: Any, tag: str) -> str:
        if isinstance(value, OpaqueAttribute):
            return value.json
        if tag.endswith("[]"):
            element = _scalar_tag(value) if tag == "scalar[]" else tag[:-2]
            items = ",".join([self.write_attribute(item, element) for item in value])
            return f'{{"#":"0.a_array","D":[{items}]}}'
        if tag == "scalar":
            tag = _scalar_tag((value,))
        if tag in ("f32", "f64"):
            value = CONVERTERS[tag](value)
            if not math.isfinite(value):
                name = self.spellings.get(repr(value)) or _NOT_FINITE[repr(value)]
                return f'{{"#":"0.a_{tag}","VD":"{name}"}}'
        elif tag in ("c64", "c128"):
            value = (complex(value).real, complex(value).imag)
        elif tag == "dtype" and value == UNDEFINED:
            value = _UNSET_DTYPE
        elif tag in _PLAIN:
            value = _PLAIN[tag](value)
            if tag in _BITS and not -(2 ** _BITS[tag]) <= value < 2 ** _BITS[tag]:
                raise FormatError(f"{value} does not fit an attribute of type {tag}")
        return f'{{"#":"{_JSON_TAGS[tag]}","D":{self.dump(value)}}}'


def _read_value(tag: str, data: Any) -> Any:
    """The value of an attribute with a known tag, or None if the data does not fit the tag."""
    if tag in _PLAIN:
        in_range = tag not in _BITS or (type(data) is int and data >> _BITS[tag] in (0, -1))
        return data if type(data) is _PLAIN[tag] and in_range else None
    if tag in ("f32", "f64"):
        convert = CONVERTERS[tag]  # other tools may have shortened a float32's digits
        return convert(data) if type(data) in (int, float) else None
    if tag == "intarray":
        return tuple(data) if _is_ints(data) else None
    if tag == "dtype":
        return None if type(data) is not str else UNDEFINED if data == _UNSET_DTYPE else data
    if tag == "place":
        return Place(*data) if [type(field) for field in data] == [int, int, str] else None
    return complex(*data) if len(data) == 2 else None


def _scalar_tag(values: tuple[Any, ...]) -> str:
    """Paddle stores any number as f64; we use i64 where that would round."""
    if any(isinstance(value, complex) for value in values):
        return "c128"
    return "i64" if any(isinstance(v, int) and abs(v) > 2**53 for v in values) else "f64"


def guess_tag(value: Any) -> str:
    """The tag for an attribute that neither the file nor a definition gives one."""
    if isinstance(value, Place):
        return "place"
    if isinstance(value, tuple | list):
        return f"{guess_tag(value[0]) if value else ''}[]"
    tags = {bool: "bool", int: "i32", float: "f32", complex: "c128", str: "str"}
    if type(value) not in tags and not isinstance(value, OpaqueAttribute):
        raise FormatError(f"an attribute cannot hold a {type(value).__name__}")
    return tags.get(type(value), "opaque")
