"""What an op does besides giving results, as Paddle's Executor runs it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effects:
    """Operands are named as in the kernel's signature."""

    writes: tuple[str, ...] = ()
    """The operands whose contents change."""
    shares: tuple[str | None, ...] = ()
    """For each leading result, the operand whose memory it shares."""
    stores: bool = False
    """The kernel is pure, and the evaluator stores each shared result in its operand."""
    random: bool = False
    """Two runs may differ, or the op draws from a generator: it stays as and where it is."""
    interface: bool = False
    """The op is an input, an output or a terminator, and is never erased on its own."""
    shape_only: tuple[str, ...] = ()
    """The operands of which only the shape and dtype are read."""

    @property
    def pure(self) -> bool:
        return not (self.writes or self.random or self.interface)


PURE = Effects()
RANDOM = Effects(random=True)
INTERFACE = Effects(interface=True)


def overwrites(operand: str) -> Effects:
    """The effects of an in-place op, whose result is the operand's own storage."""
    return Effects(writes=(operand,), shares=(operand,), stores=True)
