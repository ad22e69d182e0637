"""Programs as files: PIR JSON, the weights file, and the text form."""

from rewrite.formats.atomic import write_file
from rewrite.formats.files import find_program, load, looks_like_program, save, weights_path
from rewrite.formats.text import format_op, format_program, parse

__all__ = [
    "find_program",
    "format_op",
    "format_program",
    "load",
    "looks_like_program",
    "parse",
    "save",
    "weights_path",
    "write_file",
]
