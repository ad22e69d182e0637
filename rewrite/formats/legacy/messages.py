"""The protobuf messages of a legacy program, with only the fields that we read.

Enums are read as int32 and strings as bytes, so that no value in them makes the parser fail.
"""

import functools
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from rewrite.errors import FormatError

# Each field is "number name type", and a * makes it repeated.
_MESSAGES = {
    "Program": "1 blocks Block*, 4 version Version",
    "Version": "1 number int64",
    "Block": "1 index int32, 2 parent int32, 3 variables Variable*, 4 ops Op*",
    "Variable": "1 name bytes, 2 type Type, 3 persistable bool",
    "Type": "1 kind int32, 3 dense Dense, 4 array Dense",
    "Dense": "1 tensor Tensor, 2 lod_level int32",
    "Tensor": "1 dtype int32, 2 dims int64*",
    "Op": "1 inputs Slot*, 2 outputs Slot*, 3 type bytes, 4 attributes Attribute*",
    "Slot": "1 name bytes, 2 variables bytes*",
    "Attribute": """1 name bytes, 2 type int32, 3 i32 int32, 4 f32 float, 5 text bytes,
        6 i32s int32*, 7 f32s float*, 8 texts bytes*, 10 flag bool, 11 flags bool*, 12 block int32,
        13 i64 int64, 14 blocks int32*, 15 i64s int64*, 16 f64s double*, 17 variable bytes,
        18 variables bytes*, 19 f64 double, 20 scalar Scalar, 21 scalars Scalar*""",
    "Scalar": "1 type int32, 2 flag bool, 3 i64 int64, 4 f64 double, 5 complex Complex",
    "Complex": "1 real double, 2 imaginary double",
}

# The field that holds an attribute's value, by the number of its type.
ATTRIBUTE_FIELDS = (
    *("i32", "f32", "text", "i32s", "f32s", "texts", "flag", "flags", "block", "i64", "blocks"),
    *("i64s", "f64s", "variable", "variables", "f64", "scalar", "scalars"),
)


@functools.cache
def program_message() -> Any:
    """The class of the outermost message."""
    file = descriptor_pb2.FileDescriptorProto(name="legacy.proto", syntax="proto2")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, name, spelled in map(str.split, fields.split(",")):
            field, type = message.field.add(name=name, number=int(number)), spelled.rstrip("*")
            field.label = field.LABEL_OPTIONAL if type == spelled else field.LABEL_REPEATED
            if type in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{type}"
            else:
                field.type = getattr(field, f"TYPE_{type.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Program"))


def parse_message(data: bytes) -> Any:
    """The program message in these bytes; it has at least one block."""
    if not data:
        raise FormatError("the file is empty")
    try:
        message = program_message().FromString(data)
    except DecodeError:
        message = None
    if message is None or not message.blocks:
        raise FormatError("it is cut short or damaged, or no legacy program; copy the file again")
    return message
