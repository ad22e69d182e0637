"""For each tensor, when its contents are wanted, which part of them, and by whom in the end."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from rewrite.analysis.views.aliases import Aliases, Location
from rewrite.analysis.views.liveness import find_reads
from rewrite.analysis.views.timeline import Timeline
from rewrite.ir import Op, Value

_MOST_PARTS = 32


class Read(NamedTuple):
    """`op` reads the part in question; unless `sure`, it may read only some of that."""

    op: Op
    sure: bool = True


@dataclass(eq=False)
class Part:
    """A part of a tensor. At each of `moments` it is read, or passed on to be read later.

    `held` is where the tensor lies, and `wanted` where the value lies that is read in the end.
    """

    held: tuple[Location, ...]
    wanted: tuple[Location, ...]
    moments: list[int] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    expiry: int = 0


def find_parts(aliases: Aliases, timeline: Timeline) -> dict[Value, list[Part]]:
    """The parts that matter of each tensor that is at risk."""
    reads = [(op, value) for op, value in find_reads(aliases, timeline) if aliases.at_risk(value)]
    reads.sort(key=lambda read: timeline.start[read[0]])
    wanted = _wanted_parts(aliases, reads)
    uses = [(op, value, aliases.locations(value), Read(op)) for op, value in reads]
    for source, target, op in aliases.links:
        if aliases.tensor(target) is target and target in wanted:
            uses += ((op, source, part, read) for part, read in wanted[target].items())
    uses.sort(key=lambda use: timeline.start[use[0]])

    parts: dict[Value, dict[object, Part]] = defaultdict(dict)
    for op, value, locations, read in uses:
        tensor, held = aliases.tensor(value), aliases.locations(value)
        if (part := parts[tensor].get((held, locations))) is None:
            part = parts[tensor][held, locations] = Part(held, locations)
        part.moments.append(timeline.start[op])
        part.reads.append(read)
        part.expiry = max(part.expiry, timeline.last_run(op, timeline.birth(tensor)))
    return {tensor: list(found.values()) for tensor, found in parts.items()}


def _wanted_parts(
    aliases: Aliases, reads: list[tuple[Op, Value]]
) -> dict[Value, dict[tuple[Location, ...], Read]]:
    """What is read of each tensor, at any time, itself or through what is made of it."""
    wanted: dict[Value, dict[tuple[Location, ...], Read]] = defaultdict(dict)
    work = deque((value, aliases.locations(value), Read(op)) for op, value in reads)
    while work:
        value, part, read = work.popleft()
        tensor = aliases.tensor(value)
        known, whole = wanted[tensor], aliases.locations(tensor)
        if part in known or whole in known:
            continue
        if len(known) >= _MOST_PARTS:
            part, read = whole, Read(read.op, sure=False)
        known[part] = read
        for source, _, op in aliases.sources.get(tensor, ()):
            # A reshape that copies reads its operand itself.
            if tensor in aliases.joins or not all(aliases.copies(op)):
                work.append((source, part, read))
    return wanted
