"""The `pirw` group, the engine's own commands, and what commands of other packages share."""

from rewrite.cli.group import main
from rewrite.cli.output import (
    about,
    format_bytes,
    format_table,
    say,
    say_aside,
    say_error,
    say_json,
)

__all__ = [
    "about",
    "format_bytes",
    "format_table",
    "main",
    "say",
    "say_aside",
    "say_error",
    "say_json",
]
