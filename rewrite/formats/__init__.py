"""Programs as files: PIR JSON, the weights file, the text form, and folder trees."""

from rewrite.formats.atomic import write_file
from rewrite.formats.files import (
    find_program,
    load,
    looks_like_program,
    move_program,
    recover_program,
    save,
)
from rewrite.formats.overwriting import weights_path
from rewrite.formats.text import format_op, format_program, parse
from rewrite.formats.tree import Tree, scan_tree

__all__ = [
    "Tree",
    "find_program",
    "format_op",
    "format_program",
    "load",
    "looks_like_program",
    "move_program",
    "parse",
    "recover_program",
    "save",
    "scan_tree",
    "weights_path",
    "write_file",
]
