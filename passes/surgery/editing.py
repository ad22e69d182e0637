"""What every edit begins and ends with."""

from collections.abc import Iterator
from contextlib import contextmanager

from rewrite import Program
from rewrite.analysis import settle_types
from rewrite.compat import redeclare_placeholders


@contextmanager
def editing(program: Program) -> Iterator[None]:
    """Edit with settled types, and undo it all after an error."""
    with program.transaction():
        settle_types(program)
        yield
        redeclare_placeholders(program)
