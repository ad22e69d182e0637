"""What a rule asks when its rewrite is faster only at some sizes, or on some machines."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from passes.tuning.sizes import UsualShapes
from rewrite import Op, Value
from rewrite.analysis.concrete_shapes import InputShapes
from rewrite.ir import TensorType
from rewrite.pipeline import CostModel


@dataclass(frozen=True)
class Question:
    """Whether to use `form` at one kind of site, and the seconds that the cost model expects.

    `answers` has those given. Sites that look alike may save different work, and so get both.
    """

    form: str
    saving: float
    answers: set[bool] = field(default_factory=set)


@dataclass(frozen=True)
class Chooser:
    """Answers the rules. `tuned` overrides the cost model; `asked` collects the questions."""

    costs: CostModel = field(default_factory=CostModel)
    shapes: InputShapes = field(default_factory=dict)
    tuned: Mapping[str, bool] = field(default_factory=dict)
    asked: dict[str, Question] = field(default_factory=dict)


# Not kept with the program, because blame replays the passes on copies and on parts of it.
_current: ContextVar[Chooser | None] = ContextVar("chooser", default=None)


@contextmanager
def choosing(chooser: Chooser) -> Iterator[Chooser]:
    """Let this chooser answer all rules that run inside the `with`."""
    token = _current.set(chooser)
    try:
        yield chooser
    finally:
        _current.reset(token)


def usual_shape(value: Value) -> tuple[int, ...]:
    """A tensor's shape at the sizes that the model runs at.

    It is an estimate: it may decide what is faster, but never what is correct.
    """
    chooser = _current.get() or Chooser()
    return UsualShapes.of(value.program, chooser.shapes)[value]


def is_faster(
    root: Op, form: str, *, ops: float = 0, multiply_adds: float = 0, bytes: float = 0
) -> bool:
    """Whether to rewrite `root` into the form of this name. Ask last, after all other guards.

    The keywords are what the new form saves, and are negative where it costs more.
    """
    chooser = _current.get() or Chooser()
    saving = chooser.costs.seconds(ops, multiply_adds, bytes)
    key = f"{form}: {_site(root)}"
    answer = chooser.tuned.get(key, saving > 0)
    chooser.asked.setdefault(key, Question(form, saving)).answers.add(answer)
    return answer


def _site(op: Op) -> str:
    """Such as `conv2d(1x8x40x40, 16x8x3x3) -> 1x16x40x40`. Integer operands are mostly sizes."""
    operands, result = _shapes(op.operands), _shapes(op.results[:1])
    return f"{op.short_name}({operands}){result and ' -> '}{result}"


def _shapes(values: Iterable[Value | None]) -> str:
    tensors = (v for v in values if v and isinstance(v.type, TensorType) and "int" not in v.dtype)
    return ", ".join("x".join(map(str, usual_shape(v))) or "scalar" for v in tensors)
