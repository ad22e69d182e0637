"""The `pirw` group, the engine's own commands, and what commands of other packages share."""

from rewrite.cli.group import main
from rewrite.cli.options import PATH, json_option, parse_shapes, plugin_option, plugins
from rewrite.cli.output import say, say_aside, say_error, say_json
from rewrite.errors import about
from rewrite.formats.npz import read_arrays
from rewrite.ir.plugins import load_entry_point
from rewrite.pipeline.tables import format_bytes, format_table

__all__ = [
    "PATH",
    "about",
    "format_bytes",
    "format_table",
    "json_option",
    "load_entry_point",
    "main",
    "parse_shapes",
    "plugin_option",
    "plugins",
    "read_arrays",
    "say",
    "say_aside",
    "say_error",
    "say_json",
]
