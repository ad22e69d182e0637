"""Legacy ops that have no translation. They stay in the program, which then cannot be saved."""

from collections import Counter

from rewrite.errors import FormatError, counted
from rewrite.ir import Program

DIALECT = "legacy."
REASON = "untranslated"  # the attribute that says why


def untranslated_ops(program: Program) -> str | None:
    """Name every kind of op that was not translated, with its count and the reason."""
    ops = [op for op in program.walk() if op.name.startswith(DIALECT)]
    reasons = {op.name: op.attrs.get(REASON) for op in reversed(ops)}
    lines = [
        f"\n  {name.removeprefix(DIALECT)} ({count}): {reasons[name]}"
        for name, count in Counter(op.name for op in ops).items()
    ]
    total = counted(len(ops), "legacy op")
    return f"{total} cannot be translated to PIR{''.join(lines)}" if ops else None


def refuse_untranslated(program: Program) -> None:
    """Raise if Paddle would not understand the program."""
    if (message := untranslated_ops(program)) is not None:
        raise FormatError(message)
