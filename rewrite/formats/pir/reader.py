"""Reading the program file. Paddle checks almost nothing here; we check all that we rely on."""

import functools
import json
from typing import Any

from rewrite.analysis import verify
from rewrite.errors import FormatError, StructureError
from rewrite.formats.pir.codec import DIALECTS, MALFORMED, Codec, as_list, key_of
from rewrite.ir import MAX_NESTING, PARAMETER, Block, Op, Program, Value
from rewrite.ir.collector import paused_collector
from rewrite.ops.versions import NEWEST_VERSION, RELEASES

PARAMETER_ATTRIBUTES = ("is_distributed", "is_parameter", "need_clip")
PARAMETER_FLAGS = ("persistable", "stop_gradient", "trainable")

_TOO_DEEP = f"it is nested deeper than the limit of {MAX_NESTING} regions"


def read_program(data: bytes) -> Program:
    """Turn the bytes of a program file into a verified program without weights."""
    program = Program()
    codec = Codec(program.float_spellings)
    with paused_collector():
        try:
            top = _read_header(_parse_json(data, codec), program)
            _Reader(program, codec).read_ops(top, program.block, 0)
            del top  # or the collector would sweep all of the JSON as soon as it resumes
            verify(program)
        except RecursionError:
            raise FormatError(_TOO_DEEP) from None
        except StructureError as error:
            raise FormatError(error.message) from None
    return program


def _parse_json(data: bytes, codec: Codec) -> Any:
    try:
        text = data.decode(json.detect_encoding(data))
        return codec.parse(text)
    except UnicodeDecodeError as error:
        raise FormatError(
            f"it is not {error.encoding.upper()} text (byte {error.start}); it may be cut short, "
            "or saved in a legacy encoding: save it as UTF-8"
        ) from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        if not text.strip():
            raise FormatError("the file is empty") from None
        rest = text[error.pos :].strip()
        ends_early = error.msg.startswith("Unterminated") or (len(rest) <= 5 and "}" not in rest)
        if ends_early and text.lstrip().startswith("{"):
            raise FormatError(f"the JSON is cut short at {place}; copy the file again") from None
        raise FormatError(f"it is not valid JSON: {error.msg.lower()} at {place}") from None
    except FormatError:
        raise
    except ValueError as error:  # an integer of thousands of digits
        raise FormatError(f"it is not usable JSON: {error}") from None


def _read_header(document: Any, program: Program) -> Any:
    """Take in the version, and return the JSON of the top block."""
    header = document.get("base_code") if isinstance(document, dict) else None
    if not isinstance(header, dict) or header.get("magic") != "pir":
        raise FormatError('it is JSON, but no Paddle program: it has no "base_code" of magic "pir"')
    version, trainable = header.get("version"), header.get("trainable", True)
    if type(version) is not int or version < 1 or type(trainable) is not bool:
        raise FormatError(f"its header is invalid: version {version!r}, trainable {trainable!r}")
    if version > NEWEST_VERSION:
        raise FormatError(
            f"its format version {version} is newer than {NEWEST_VERSION}, the last that we read; "
            f"update pir-rewrite, or export with Paddle {RELEASES[NEWEST_VERSION]} or older"
        )
    program.version, program.trainable = version, trainable
    try:
        (region,) = document["program"]["regions"]
        (top,) = region["blocks"]
        if top.get("args") or not isinstance(top["ops"], list):
            raise ValueError
    except MALFORMED:
        raise FormatError('its "program" is not one region with one block of ops') from None
    return top


class _Reader:
    def __init__(self, program: Program, codec: Codec) -> None:
        self.program = program
        self.codec = codec
        self.values: dict[int, Value] = {}
        self.count = 0
        self.shared: dict[tuple[Any, ...], dict[str, Any]] = {}
        self.flags: dict[bytes, dict[str, Any]] = {}
        self.parameters: dict[bytes, Op] = {}

    def read_ops(self, data: Any, block: Block, depth: int) -> None:
        if data.get("kwargs"):
            raise FormatError("a block has keyword arguments, which only unsaved programs have")
        for entry in as_list(data["ops"]):
            number = self.count
            self.count += 1
            try:
                is_parameter = entry["#"] == "p"
                op = self._read_parameter(entry) if is_parameter else self._read_op(entry)
                self.program.insert(op, block)
                self._define(op.results, [entry["O"]] if is_parameter else entry["O"], "%")
                if "regions" not in entry:
                    continue
                bodies = [body for region in entry["regions"] for body in region["blocks"]]
                for nested, body in zip(op.blocks, bodies, strict=True):
                    self._define(nested.arguments, body["args"], "#")
                    as_list(body["ops"])
            except MALFORMED as error:
                raise FormatError(f"op {number}{_name_of(entry)}: {_explain(error)}") from None
            if bodies and depth >= MAX_NESTING:
                raise FormatError(_TOO_DEEP)
            for nested, body in zip(op.blocks, bodies, strict=True):
                self.read_ops(body, nested, depth + 1)

    def _read_op(self, entry: Any) -> Op:
        name, read_type = _full_name(*entry["#"].partition(".")), self.codec.read_type
        attrs, tags = self._read_attributes(entry["A"])
        op = Op(
            name,
            [self._look_up(operand["%"]) for operand in as_list(entry["I"])],
            attrs,
            [read_type(result["TT"]) for result in as_list(entry["O"])],
            [*map(self._read_region, as_list(entry["regions"]))] if "regions" in entry else (),
        )
        op.tags = self._share(tags)
        if "OA" in entry:
            op.flags = self._read_flags(entry["OA"])
        return op

    def _read_region(self, region: Any) -> list[Block]:
        return [
            Block([self.codec.read_type(argument["TT"]) for argument in as_list(body["args"])])
            for body in as_list(region["blocks"])
        ]

    def _read_flags(self, entries: Any) -> dict[str, Any]:
        if (flags := self.flags.get(key := key_of(entries))) is None:
            flags, tags = self._read_attributes(entries)
            if not set(tags.values()) <= {"bool[]", "[]"}:
                raise FormatError('its "OA" holds something else than lists of bools')
            self.flags[key] = flags
        return flags

    def _read_parameter(self, entry: Any) -> Op:
        """Parameters differ in little but name and type, so each copies the first of its kind."""
        *switches, name = as_list(entry["A"])
        key = key_of([switches, *[entry.get(field, ()) for field in ("DA", "QA", "OA")]])
        if (first := self.parameters.get(key)) is None:
            first = self.parameters[key] = self._read_first_parameter(entry, switches, name)
            return first
        type = self.codec.read_type(entry["O"]["TT"])
        op = Op(PARAMETER, (), {**first.attrs, "parameter_name": name}, [type])
        op.tags, op.flags = first.tags, first.flags
        return op

    def _read_first_parameter(self, entry: Any, switches: list[Any], name: Any) -> Op:
        attrs, tags = self._read_attributes([*entry.get("DA", ()), *entry.get("QA", ())])
        attrs["parameter_name"] = name
        attrs.update(zip(PARAMETER_ATTRIBUTES, map(_switch, switches), strict=True))
        op = Op(PARAMETER, (), attrs, [self.codec.read_type(entry["O"]["TT"])])
        op.tags = self._share(tags)
        if "OA" in entry:
            rows = [(_switch(flag),) for flag in entry["OA"]]
            op.flags = dict(zip(PARAMETER_FLAGS, rows, strict=True))
        return op

    def _read_attributes(self, entries: Any) -> tuple[dict[str, Any], dict[str, str]]:
        attrs: dict[str, Any] = {}
        tags: dict[str, str] = {}
        for entry in as_list(entries):
            name = entry["N"]
            if type(name) is not str or name in attrs:
                raise FormatError(f"the attribute name {name!r} is repeated, or is no string")
            attrs[name], tags[name] = self.codec.read_attribute(entry["AT"])
        return attrs, tags

    def _share(self, mapping: dict[str, Any]) -> dict[str, Any]:
        """Most ops have the same few tags, so they share one dictionary."""
        return self.shared.setdefault(tuple(mapping.items()), mapping)

    def _look_up(self, id: Any) -> Value | None:
        if type(id) is not int or (id and id not in self.values):
            raise FormatError(f"it uses value {id!r}, which is undefined or defined only later")
        return self.values[id] if id else None

    def _define(self, values: tuple[Value, ...], entries: Any, key: str) -> None:
        for value, entry in zip(values, entries, strict=True):
            id = entry[key]
            if type(id) is not int or id == 0:
                raise FormatError(f"{id!r} is no valid value id")
            if id in self.values:
                raise FormatError(f"value id {id} is repeated: it is defined twice")
            self.values[id] = value


@functools.lru_cache(maxsize=1024)
def _full_name(prefix: str, dot: str, rest: str) -> str:
    if not (dot and rest) or prefix in DIALECTS.values():
        raise FormatError("its name does not start with a dialect's number, as 1.add does")
    return f"{DIALECTS.get(prefix, prefix)}.{rest}"


def _switch(data: Any) -> bool:
    if data not in (0, 1):
        raise FormatError(f"it has {str(data)[:40]!r} where 0 or 1 belongs")
    return bool(data)


def _name_of(entry: Any) -> str:
    name = entry.get("#") if isinstance(entry, dict) else None
    return f" ({name[:80]})" if isinstance(name, str) else ""


def _explain(error: Exception) -> str:
    if isinstance(error, FormatError):
        return error.message
    if isinstance(error, KeyError):
        return f"it lacks the field {error}"
    return f"it is malformed ({error})"
