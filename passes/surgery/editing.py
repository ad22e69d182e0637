"""What every edit begins and ends with."""

from collections.abc import Iterator
from contextlib import contextmanager

from rewrite import Program
from rewrite.analysis import settle_types
from rewrite.ir import WHILE, compatible


@contextmanager
def editing(program: Program) -> Iterator[None]:
    """Edit with settled types, and undo it all after an error."""
    with program.transaction():
        settle_types(program)
        yield
        _redeclare_placeholders(program)


def _redeclare_placeholders(program: Program) -> None:
    """Paddle starts a variable that a loop is first to set as a 0-d `full`, but declares it with
    the loop's type, and its predictor rejects the true one."""
    for loop in program.walk():
        for result in loop.results if loop.name == WHILE else ():
            init = loop.operand(result.index + 1)
            if init.op and init.op.name == "pd_op.full" and not compatible(init.type, result.type):
                program.set_type(init, result.type)
                init.trusted = False
