"""The known traps: what makes a sound program fail, or go wrong, in one of Paddle's loaders."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rewrite.analysis.scheduling import unordered_writes
from rewrite.builder.fences import fence_writes
from rewrite.compat import outputs, storage
from rewrite.compat.releases import loading_obstacles, missing_counterparts
from rewrite.ir import Op, Program
from rewrite.ops.versions import NEWEST_VERSION, RELEASES

MEND = "edit --mend"


@dataclass(frozen=True)
class Trap:
    """`remedy` is the `pirw` command that mends it, without its files; None if there is none."""

    kind: str
    message: str
    ops: list[Op]
    remedy: str | None


@dataclass(frozen=True)
class _Kind:
    name: str
    message: str
    find: Callable[[Program], list[Op]]
    mend: Callable[[Program, Op], None] | None = None


# In the order of mending: a mend may lay a trap that a later one finds.
_KINDS = (
    _Kind(
        "attribute",
        "an attribute is absent or has the wrong tag; Paddle fills in and converts none",
        storage.misstored_attributes,
        storage.correct_attributes,
    ),
    _Kind(
        "nan",
        'Paddle cannot read the "NaN" that it writes, only "NAN"',
        storage.unreadable_nans,
        storage.respell_nan,
    ),
    _Kind(
        "negative-zero",
        "Paddle takes the attributes 0.0 and -0.0 for whichever it saw first",
        storage.negative_zeros,
        storage.literal_as_parameter,
    ),
    _Kind(
        "listed-bytes",
        "Paddle has no assign_value for uint8",
        storage.listed_bytes,
        storage.literal_as_parameter,
    ),
    _Kind(
        "int64-overflow",
        "the largest int64 was saved as a float, and Paddle runs it as the smallest",
        storage.overflowing_integers,
        storage.store_largest_integer,
    ),
    _Kind(
        "not-trainable",
        "the file was saved with trainable=false, so no loader reads its weights",
        storage.unflagged_parameters,
        storage.flag_parameter,
    ),
    _Kind(
        "parameter-name",
        "a parameter has the name of an input, which gives wrong numbers with no error",
        storage.clashing_parameters,
        storage.rename_parameter,
    ),
    _Kind(
        "stored-input",
        "only paddle.static runs a program with a persistable data op",
        storage.stored_inputs,
        storage.input_as_parameter,
    ),
    _Kind("feed", "paddle.jit.load cannot run a feed op", outputs.feed_ops, outputs.feed_as_data),
    _Kind(
        "output-order",
        "the outputs are not numbered 0, 1, 2 ... in file order, so the loaders disagree on them",
        outputs.misplaced_outputs,
        lambda program, _: outputs.order_outputs(program, program.fetches),
    ),
    _Kind(
        "output-name",
        "an output has the name of an input, a parameter or another output, so a run fails or "
        "gives wrong numbers",
        outputs.clashing_outputs,
        outputs.rename_output,
    ),
    _Kind(
        "shared-output",
        "paddle.inference fails when two outputs are one value, or come from equal ops",
        outputs.merged_outputs,
        lambda program, _: outputs.separate_outputs(program),
    ),
    _Kind(
        "deep-write",
        "Paddle's executor does not see a write two regions deep, and may run another use of that "
        "memory out of order",
        unordered_writes,
        lambda program, write: fence_writes(program, [write]),
    ),
    _Kind(
        "unloaded-parameter",
        "Paddle loads no parameter that is in a region or not persistable, and the weights file "
        "has no data for it; export the model again",
        storage.unloaded_parameters,
    ),
    _Kind(
        "float8",
        "Paddle cannot read the dtype name float8_e5m2; export the model with another dtype",
        storage.unreadable_dtypes,
    ),
    _Kind(
        "dialect",
        "Paddle cannot read back an op of this dialect; export the model before it is lowered",
        storage.unreadable_ops,
    ),
    _Kind(
        "constant",
        "a builtin.constant crashes paddle.jit.load and fails paddle.inference; export the model "
        "before Paddle folds its constants",
        storage.builtin_constants,
    ),
)


def loader_traps(program: Program) -> list[Trap]:
    """One trap for each kind that the program has, with all the ops that it is about."""
    traps = [
        Trap(kind.name, kind.message, ops, MEND if kind.mend else None)
        for kind in _KINDS
        if (ops := kind.find(program))
    ]
    return [*_release_traps(program), *traps]


def mend_traps(program: Program) -> list[str]:
    """Mend, in place, the traps whose remedy is `pirw edit --mend`, and return their kinds."""
    mended = []
    for kind in _KINDS:
        if kind.mend and (ops := kind.find(program)):
            for op in ops:
                kind.mend(program, op)
            mended.append(kind.name)
    return mended


def _release_traps(program: Program) -> Iterator[Trap]:
    """A file should run in the release of its own version, and in the newest."""
    for release in dict.fromkeys((NEWEST_VERSION, program.version)):
        if obstacles := loading_obstacles(program, release):
            message = f"Paddle {RELEASES[release]} cannot run this file: {obstacles[0].reason}"
            targets = [v for v in (NEWEST_VERSION, release) if not missing_counterparts(program, v)]
            remedy = f"retarget --paddle {RELEASES[targets[0]]}" if targets else None
            yield Trap("release", message, [each.op for each in obstacles], remedy)
            return
