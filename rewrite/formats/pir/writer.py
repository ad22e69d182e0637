"""Writing the program file, byte for byte as Paddle would."""

from collections.abc import Iterator
from itertools import count

from rewrite.builder.literals import fits_float32
from rewrite.errors import FormatError
from rewrite.formats.pir.codec import DIALECTS, Codec, guess_tag, quote
from rewrite.formats.pir.reader import PARAMETER_ATTRIBUTES
from rewrite.ir import FETCH, PARAMETER, Block, Op, Program, Value
from rewrite.ops import DEFINITIONS
from rewrite.ops.versions import RELEASES, tag_in_version

_PREFIXES = {dialect: prefix for prefix, dialect in DIALECTS.items()}
_DISTRIBUTED_ATTRIBUTES = ("op_dist_attr", "op_role")


def write_program(program: Program) -> Iterator[str]:
    """Yield the text of a verified program's file in pieces."""
    writer = _Writer(program)
    header = {"magic": "pir", "trainable": program.trainable, "version": program.version}
    yield f'{{"base_code":{writer.codec.dump(header)},"program":{{"regions":'
    yield from writer.regions(((program.block,),))
    yield "}}"


def attribute_tag(op: Op, name: str, version: int) -> str | None:
    """The tag to store an attribute with: the file's own, else the one that this version expects.

    None means that this version has no such attribute.
    """
    if op.tags is not None and name in op.tags:
        return op.tags[name]
    definition = DEFINITIONS.get(op.name)
    if definition is not None and name in definition.attributes:
        tag = tag_in_version(op.name, name, definition.attributes[name].tag, version)
        return tag and usual_tag(op, name, tag)
    return guess_tag(op.attrs[name])


def usual_tag(op: Op, name: str, declared: str) -> str:
    """The tag of an attribute that no file has given one.

    Paddle writes a `FloatScalar` as f32 whatever the dtype, and its oneDNN passes and paddle2onnx
    read nothing else. Only a number that the op needs in full is stored in full.
    """
    if declared != "scalar32":
        return declared
    dtype = getattr(op.results[0].type, "dtype", None) if op.results else None
    return "f32" if fits_float32(op.attrs[name], dtype) else "scalar"


class _Writer:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.codec = Codec(program.float_spellings)
        self.ids: dict[Value | None, int] = {None: 0}
        self.result_ids, self.argument_ids = count(1), count(-1, -1)
        self.region_numbers, self.block_numbers = count(), count()
        self.differentiable: set[Value | None] = set()
        self.attribute_texts: dict[tuple[str, str, str], str] = {}
        self.flag_texts: dict[tuple[tuple[str, tuple[bool, ...]], ...], str] = {}

    def regions(self, regions: tuple[tuple[Block, ...], ...]) -> Iterator[str]:
        for i, region in enumerate(regions):
            yield f'{"," if i else "["}{{"#":"region_{next(self.region_numbers)}","blocks":['
            for j, block in enumerate(region):
                yield "," if j else ""
                yield from self._block(block)
            yield "]}"
        yield "]"

    def _block(self, block: Block) -> Iterator[str]:
        arguments = self._define(block.arguments, "#", self.argument_ids)
        self.differentiable.update(block.arguments)
        yield f'{{"#":"block_{next(self.block_numbers)}","args":[{arguments}],"ops":['
        for op in block.ops:
            text = self._parameter(op) if op.name == PARAMETER else self._op(op)
            separator = "" if op.next is None else ","
            if op.regions:
                yield f'{{{text},"regions":'
                yield from self.regions(op.regions)
                yield f"}}{separator}"
            else:
                yield f"{{{text}}}{separator}"
        yield "]}"

    def _op(self, op: Op) -> str:
        definition = DEFINITIONS.get(op.name)
        if op.tags is None and definition is not None and definition.since > self.program.version:
            raise FormatError(
                f"{op.short_name} came with Paddle {RELEASES[definition.since]}, so a file of "
                f"format version {self.program.version} cannot hold it"
            )
        dialect, _, rest = op.name.partition(".")
        name = quote(f"{_PREFIXES.get(dialect, dialect)}.{rest}")
        operands = ",".join([f'{{"%":{self.ids[value]}}}' for value in op.operands])
        results = self._define(op.results, "%", self.result_ids)
        attributes = self._attributes(op, list(op.attrs))
        return f'"#":{name},"A":[{attributes}],"I":[{operands}],"O":[{results}]{self._flags(op)}'

    def _parameter(self, op: Op) -> str:
        switches = zip(PARAMETER_ATTRIBUTES, (False, True, True), strict=True)
        head = [*(int(op.attrs.get(name, on)) for name, on in switches), op.attrs["parameter_name"]]
        rest = [name for name in op.attrs if name not in (*PARAMETER_ATTRIBUTES, "parameter_name")]
        distributed = self._attributes(op, [n for n in rest if n in _DISTRIBUTED_ATTRIBUTES])
        others = self._attributes(op, [n for n in rest if n not in _DISTRIBUTED_ATTRIBUTES])
        flags = ',"OA":[1,1,0]' if self.program.trainable else ""
        if op.flags is not None:
            value, trainable = op.result, any(op.flags.get("trainable", ()))
            flags = f',"OA":[{value.persistable:d},{value.stop_gradient:d},{trainable:d}]'
            if not value.stop_gradient:
                self.differentiable.add(value)
        result = self._define(op.results, "%", self.result_ids)
        return (
            f'"#":"p","A":{self.codec.dump(head)},"DA":[{distributed}],"O":{result}{flags},'
            f'"QA":[{others}]'
        )

    def _attributes(self, op: Op, names: list[str]) -> str:
        entries = []
        for name in names:
            value, tag = op.attrs[name], attribute_tag(op, name, self.program.version)
            if tag is not None:
                key = (name, tag, repr(value))  # not the value itself, since 0.0 == -0.0
                if key not in self.attribute_texts:
                    text = self.codec.write_attribute(value, tag)
                    self.attribute_texts[key] = f'{{"AT":{text},"N":{quote(name)}}}'
                entries.append(self.attribute_texts[key])
        return ",".join(entries)

    def _flags(self, op: Op) -> str:
        flags = op.flags
        if flags is None:
            if not self.program.trainable:
                return ""
            stops = not op.regions and self.differentiable.isdisjoint(op.operands)
            flags = {"stop_gradient": (stops,) * len(op.results)} if op.results else {}
            if op.name == FETCH:
                flags = {"persistable": (True,), **flags}
        if not all(flags.get("stop_gradient", ())):
            self.differentiable.update(op.results)
        key = tuple(flags.items())
        if key not in self.flag_texts:
            write = self.codec.write_attribute
            rows = (f'{{"AT":{write(row, "bool[]")},"N":{quote(name)}}}' for name, row in key)
            self.flag_texts[key] = f',"OA":[{",".join(rows)}]'
        return self.flag_texts[key]

    def _define(self, values: tuple[Value, ...], key: str, ids: Iterator[int]) -> str:
        entries = []
        for value in values:
            self.ids[value] = id = next(ids)
            entries.append(f'{{"{key}":{id},"TT":{self.codec.write_type(value.type)}}}')
        return ",".join(entries)
