"""What `paddle.inference` 3.3 gets wrong, with oneDNN or without."""

import itertools

from rewrite import Builder, Op, Value, any_op, op, var
from rewrite.analysis import Memory, is_pure
from rewrite.compat import copy_before, separate_outputs
from rewrite.ir import FETCH, INPUTS, PARAMETER, WHILE, TensorArrayType, TensorType
from rewrite.patterns import Fault, fault

_DEEPEST_SEARCH = 6
_NEVER_FOLDED = ("pd_op.assign_value", "pd_op.full_with_tensor")


def depends_on_no_input(value: Value, depth: int = _DEEPEST_SEARCH) -> bool:
    """Whether the predictor takes a value for a constant. It does not look for writes."""
    maker = value.op
    if maker is None or maker.name == PARAMETER:
        return maker is not None
    if isinstance(value.type, TensorArrayType):
        return False
    if not depth or maker.regions or not is_pure(maker) or maker.name in _NEVER_FOLDED:
        return False
    return all(depends_on_no_input(each, depth - 1) for each in maker.operands if each)


def _is_folded_and_written(value: Value) -> bool:
    if not Memory.of(value.program).is_written(value) or not isinstance(value.type, TensorType):
        return False
    if value.op is None or value.op.name == PARAMETER or not depends_on_no_input(value):
        return False
    return all(user.name != WHILE for user in value.users)


@fault(
    "predictor-written-constant",
    any_op().where(_is_folded_and_written),
    "paddle.inference computes this constant once, so a later run starts from what was written",
    needs=lambda program, _: Memory.of(program).has_writers,
    reach=3,
    warns=False,  # every counter of a loop that Paddle writes is one
    example=[
        f"""
        %x = data(name="x") : f32[2]
        %w = parameter(name="w", values=[1.0,2.0]) : f32[2]
        %start = {start}
        %sum = add_(%start, %x)
        %y = multiply(%sum, %w)
        fetch(%y)
        """
        for start in ("full(shape=[2], value=0.0) : f32[2]", "tanh(%w)")
    ],
)
def compute_in_each_run(b: Builder, root: Op) -> bool | None:
    """What is written is a copy that the predictor cannot fold."""
    value = root.result
    if not value.size or not value.trusted or root.next is None:
        return b.decline("its shape is not known")
    readers = value.users
    with b.at(root.next):
        b.program.replace_uses(value, _unfoldable(b, value), readers)
    return True


@fault(
    "predictor-constant-condition",
    op("if", var("condition", dtype="bool", test=depends_on_no_input)),
    "paddle.inference tries to fold an if whose condition is constant, and fails",
    reach=_DEEPEST_SEARCH,
    transient=True,  # such an if is then replaced by its branch
    example="""
        %x = data(name="x") : f32[2]
        %w = parameter(name="w", values=[1.0,2.0]) : f32[2]
        %yes = full(value=1) : bool[]
        %y = if(%yes) : f32[2] { %a = add(%x, %w) yield(%a) } else { %b = sin(%x) yield(%b) }
        fetch(%y)
    """,
)
def hide_condition(b: Builder, root: Op, condition: Value) -> bool:
    """The condition is a copy that the predictor cannot fold."""
    b.program.set_operand(root, 0, _unfoldable(b, condition))
    return True


def _unfoldable(b: Builder, value: Value) -> Value:
    """The predictor folds no `assign_value`, and so no reshape to a shape that one gives."""
    shape = value.shape or (1,)
    sizes = b.emit("assign_value", shape=[len(shape)], dtype="int64", values=shape).result
    copy = b.reshape(value, sizes)
    return copy if value.rank else b.reshape(copy, [])


def _may_be_empty(branch: Op) -> bool:
    types = (each.type for each in branch.results)
    return any(isinstance(type, TensorType) and not type.size for type in types)


empty_branch = Fault(
    "empty-branch",
    op("if").when(_may_be_empty),
    "where a branch gives an empty tensor, Paddle fails or returns the result of the run before",
    warns=False,
)


def _only_writes(branch: Op) -> bool:
    assert branch.program is not None
    memory = Memory.of(branch.program)
    if not memory.has_writers or any(each.use_count for each in branch.results):
        return False
    return any(memory.writer_inside(value, branch) for value in branch.captures())


dropped_branch = Fault(
    "predictor-dropped-branch",
    op("if").when(_only_writes),
    "paddle.inference deletes an if whose results are unused, though it writes outer values",
    warns=False,
)

exclusive_cumsum = Fault(
    "predictor-exclusive-cumsum",
    op("cumsum", exclusive=True, reverse=False),
    "paddle.inference may run this sum in place, and then overwrites each term before it reads it",
)


@fault(
    "predictor-stale-output",
    op("fetch", op("index_put")),
    "paddle.inference keeps this output, and the next run's index_put starts from it",
    example="""
        %x = data(name="x") : f32[4,3]
        %row = full(shape=[1], value=1) : i64[1]
        %term = parameter(name="term", values=[5.0]) : f32[1]
        %y = index_put(%x, [%row], %term, accumulate=true)
        fetch(%y)
    """,
)
def fetch_copy(b: Builder, root: Op) -> bool:
    """Only an output's memory outlasts the run."""
    b.program.set_operand(root, 0, copy_before(root, root.operand(0)))
    return True


def _is_fetched_twice(x: Value) -> bool:
    fetches = (use for use in x.uses if use.op.name == FETCH)
    is_input = x.op is not None and x.op.name in INPUTS
    return not is_input and any(itertools.islice(fetches, 1, None))


@fault(
    "predictor-repeated-output",
    op("fetch", var(test=_is_fetched_twice)),
    "paddle.inference fails on a value that is two outputs, unless a oneDNN kernel makes it",
    warns=False,  # `check` has a trap for it
    transient=True,
    example='%x = data(name="x") : f32[3] %y = sin(%x) fetch(%y) fetch(%y)',
)
def fetch_own_copy(b: Builder) -> bool:
    """Each output gets a value of its own."""
    separate_outputs(b.program)
    return True


FAULTS = (compute_in_each_run, hide_condition, fetch_copy, fetch_own_copy)
