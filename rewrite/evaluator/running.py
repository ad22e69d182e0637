"""Running a program with numpy, or with CuPy."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from rewrite.errors import UsageError
from rewrite.evaluator import steps
from rewrite.evaluator.device_plan import DevicePlan
from rewrite.evaluator.devices import CPU, raise_if_device_failed, require_device
from rewrite.evaluator.failures import RunError, show_op, show_type
from rewrite.evaluator.feeds import accept_feeds
from rewrite.evaluator.plan import Plan
from rewrite.evaluator.probes import NanWatch, Probe, tracer_for
from rewrite.ir import Names, Program, Value
from rewrite.ops import Tensor

MAX_ITERATIONS = 1_000_000


class Evaluator:
    """A program, planned once. Call it with the feeds to get the outputs in fetch order.

    fetch: values to return in place of the outputs, each as it is when it is made (in a loop, the
        last time; None if it never is). The ops after the last of them do not run.
    eager: views share memory as in eager Paddle, and not as in the saved program.
    max_iterations: a loop that has not ended after so many is an error.
    trace: is called with a line on each result of each op; or, if it needs two arguments, with
        each op and a list of copies of its results.
    stop_on_nan: the first op that gives a NaN is an error.
    keep_state: a run sees what earlier runs wrote to parameters, as it does in Paddle.
    device: "cuda" runs it on a GPU, with CuPy. Feeds and outputs are numpy's arrays all the same.

    A run changes no feed and no weight, and its outputs share memory with nothing. Later edits of
    the program do not reach the plan.
    """

    def __init__(
        self,
        program: Program,
        *,
        fetch: Sequence[Value] | None = None,
        eager: bool = False,
        max_iterations: int = MAX_ITERATIONS,
        trace: Callable[..., object] | None = None,
        stop_on_nan: bool = False,
        probes: Sequence[Probe] = (),
        keep_state: bool = False,
        device: str = CPU,
    ) -> None:
        if max_iterations < 0:
            raise UsageError(f"max_iterations cannot be negative, but is {max_iterations}")
        self._probes = list(probes)
        if trace is not None:
            self._probes.append(tracer_for(program, trace))
        if stop_on_nan:
            self._probes.append(NanWatch())
        self._program = program
        self._types = {name: value.type for name, value in program.inputs.items()}
        require_device(device)
        lower = Plan if device == CPU else DevicePlan
        self._plan = lower(program, fetch, eager, max_iterations, self._probes, keep_state)
        if isinstance(self._plan, DevicePlan):
            self._plan.send_constants()

    def __call__(self, feeds: Mapping[str, Any] | None = None) -> list[Tensor]:
        plan = self._plan
        slots = plan.template.copy()
        accepted = accept_feeds({} if feeds is None else feeds, self._types)
        for name, slot in plan.inputs.items():
            slots[slot] = accepted[name]
        for probe in self._probes:
            probe.start(slots)
        try:
            with np.errstate(all="ignore"):
                steps.run(plan.body, slots)
        except RunError as error:
            if isinstance(error.cause, BrokenPipeError):  # the trace's reader has left
                raise error.cause from None
            raise_if_device_failed(error.cause)
            error.message = self._describe(error, slots)
            error.args = (error.message,)
            raise
        return [slots[slot] for slot in plan.outputs]

    def _describe(self, error: RunError, slots: steps.Slots) -> str:
        op = error.op
        if op.program is not self._program:
            return f"{op.short_name}: {error.message}"
        names = Names(self._program)
        lines = [f"op {names.number(op)} ({op.short_name}): {error.message}"]
        if where := names.location(op):
            iteration = ".".join(map(str, error.iterations))
            lines.append(f"  {where}, in iteration {iteration}" if iteration else f"  {where}")
        lines.append(f"    {show_op(op, names)}")
        held = self._plan.slots
        operands = {names[v]: slots[held[v]] for v in op.operands if v is not None and v in held}
        if operands:
            found = (f"{name} is {show_type(value)}" for name, value in operands.items())
            lines.append(f"  where {', '.join(found)}")
        return "\n".join(lines)


def evaluate(
    program: Program, feeds: Mapping[str, Any] | None = None, **options: Any
) -> list[Tensor]:
    """Run a program once and return its outputs. The options are those of `Evaluator`."""
    return Evaluator(program, **options)(feeds)
