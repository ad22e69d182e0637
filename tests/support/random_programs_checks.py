"""What must hold of any passes on a random program, and how to shrink one on which it does not."""

import random
import traceback

import numpy as np

import rewrite
from passes.targets import PADDLE
from rewrite.analysis import verify
from rewrite.analysis.views import find_hazards
from rewrite.compat import unordered_writes
from rewrite.errors import EvaluationError, PirwError
from rewrite.ir import FETCH, INPUTS, WHILE, YIELD, TensorType, VectorType, is_stored
from rewrite.patterns import Observer
from rewrite.pipeline import Registry, run_passes

_MOST_ITERATIONS = 50


def result_keeping_passes():
    """Every registered pass that is no group, and is not meant to change results or to refuse."""
    found = Registry().passes.values()
    return [
        p
        for p in found
        if not (p.passes or p.eager_reference or p.tolerance or p.name in _NOT_FOR_RESULTS)
    ]


_NOT_FOR_RESULTS = {"detect-views", "isolate-views", "propagate-view-writes", "peel-loops"}


def pipelines_for(seed, passes):
    """The default pipeline, and all passes in a random order."""
    return [list(PADDLE.pipeline), random.Random(seed).sample(passes, len(passes))]


class _FirstChange(Observer, Exception):
    """Ends a run of passes after the first that changes the program, which may take rounds."""

    name = None

    def before_pass(self, name, program):
        if name != self.name:
            self.stop_if_changed(program)
            self.name, self.revision = name, program.revision

    def stop_if_changed(self, program):
        if self.name is not None and program.revision != self.revision:
            raise self


class Original:
    """A program before any pass: its outputs for the feeds on which it runs, and its traps."""

    def __init__(self, program, feed_sets):
        self.program = program
        self.has_hazards, self.traps = bool(find_hazards(program)), paddle_traps(program)
        self.is_ordered = not unordered_writes(program)
        evaluator = rewrite.Evaluator(program, max_iterations=_MOST_ITERATIONS)
        self.runs = []
        for feeds in feed_sets:
            try:
                outputs = evaluator(feeds)
            except EvaluationError:
                continue
            if all(np.abs(output).max(initial=0) < 1e4 for output in outputs):
                self.runs.append((feeds, outputs))

    @property
    def is_defined_in_paddle(self):
        """If not, Paddle gives its results by luck or not at all."""
        frees_too_early = any(trap.startswith("an initial value") for trap in self.traps)
        stacks = (op for op in self.program.walk() if op.name == "cf.stack_create")
        loads = all(end.use_count <= 1 for op in stacks for end in op.results[1:])
        # Paddle reuses the buffer of one name of a detached tensor while the other is being read.
        detaches = any(op.name == "pd_op.share_data_" for op in self.program.walk())
        return bool(self.runs) and loads and self.is_ordered and not (frees_too_early or detaches)

    def rewritten(self, passes):
        """The program after the passes, or None if they leave it as it is."""
        program = self.program.clone()
        revision = program.revision
        run_passes(program, passes)
        return None if program.revision == revision else program

    def first_fault(self, seed, passes, changed):
        """Try each pass alone, then the pipelines. Return the passes at fault and why, or None.

        `changed` counts, for each pass, the programs that it changes.
        """
        for each, program in self._after_each(passes):
            changed[each.name] += 1
            if fault := self.fault([each], program):
                return [each], fault
        for pipeline in pipelines_for(seed, passes):
            if fault := self.fault(pipeline):
                return pipeline, fault
        return None

    def _after_each(self, passes):
        """Each pass that does something alone, with its result. Idle passes share one copy."""
        while passes:
            program, watch = self.program.clone(), _FirstChange()
            try:
                run_passes(program, passes, observers=[watch])
                watch.stop_if_changed(program)
                return
            except (_FirstChange, PirwError) as stop:
                at = [each.name for each in passes].index(watch.name)
                # A run that is stopped has not yet put its deep writes in order.
                result = program if stop is watch and not unordered_writes(program) else None
            yield passes[at], result
            passes = passes[at + 1 :]

    def fault(self, passes, program=None):
        """What is wrong after the passes, or None. `program` is their result, if it is at hand."""
        try:
            program = program or self.rewritten(passes)
            return program and self._fault_in(program, passes)
        except Exception as error:  # whatever it is, the seed must be reported with it
            return f"{type(error).__name__}\n{traceback.format_exc(limit=-4)}"

    def _fault_in(self, program, passes):
        verify(program)
        evaluator = rewrite.Evaluator(program, max_iterations=_MOST_ITERATIONS)
        if not all(agree(evaluator(feeds), outputs) for feeds, outputs in self.runs):
            return "the results differ"
        if not self.has_hazards and find_hazards(program):
            return "a view hazard is added"
        if added := paddle_traps(program) - self.traps:
            return f"now {min(added)}"
        is_default = tuple(passes) == PADDLE.pipeline
        if (is_default or self.is_ordered) and unordered_writes(program):
            return "Paddle may run a deep write out of order"
        if (is_default or len(passes) == 1) and _changes_again(program, passes):
            return "a second run changes more"
        return None


def _changes_again(program, passes):
    yielded = (x for op in program.walk() for block in op.blocks for x in block.yielded)
    if len(passes) > 1 and any(x.op and x.op.short_name == "assign" for x in yielded):
        run_passes(program, passes)  # the last pass adds such a copy, which may free its source
    # By the text: a copy that keeps two outputs apart may be dropped, and is then put back.
    before = rewrite.format_program(program, exact=False)
    is_busy = run_passes(program, passes).rewrites
    return is_busy and rewrite.format_program(program, exact=False) != before


def agree(got, expected):
    return len(got) == len(expected) and all(
        (a.dtype, a.shape) == (b.dtype, b.shape)
        and np.allclose(a, b, rtol=0, atol=1e-4 * np.abs(b).max(initial=1))
        for a, b in zip(got, expected, strict=True)
    )


def paddle_traps(program):
    """The shapes of program that the evaluator runs, and that Paddle may get wrong."""
    traps = set()
    for op in program.walk():
        for init in op.operands[1:] if op.name == WHILE else ():
            traps.update(_traps_of_initial_value(init, op))
        if any(
            v and isinstance(v.type, VectorType) and v.block is not op.block for v in op.operands
        ):
            traps.add("a list is read in another block than its own")
        if op.name == YIELD:
            handed_on = op.operands[op.parent.name == WHILE :]
            handed_on = [value for value in handed_on if isinstance(value.type, TensorType)]
            if len(set(handed_on)) < len(handed_on) or any(
                v.block is not op.block for v in handed_on
            ):
                traps.add("a block yields an outer value, or one value twice")
    fetched = program.outputs
    return traps | ({"two outputs are one value"} if len(set(fetched)) < len(fetched) else set())


def _traps_of_initial_value(init, loop):
    if init.op is not None and is_stored(init.op):
        yield "an initial value is a parameter"
    for user in init.users:
        is_later = loop.comes_before(user) and loop not in user.ancestors()
        if is_later:
            yield "an initial value is read after its loop, or shared by two"
    around = next((op for op in loop.ancestors() if op.name == WHILE), None)
    maker = init.op or init.block.first
    if around is not None and around not in maker.ancestors():
        yield "an initial value is read after its loop, or shared by two"


def shrink(program, feed_sets, passes):
    """A smaller program on which the passes have the same fault."""

    def fault(candidate):
        try:
            verify(candidate)
            original = Original(candidate, feed_sets)
        except (PirwError, ValueError):
            return None
        found = original.fault(passes) if original.runs else None
        return found and found.partition("\n")[0]

    wanted = fault(program)
    return shrink_while(program, lambda candidate: fault(candidate) == wanted)


def shrink_while(program, is_faulty):
    """Leave out one op after another, for as long as the program stays faulty."""
    size = None
    while size != program.op_count:
        size = program.op_count
        for number in reversed(range(size)):
            candidate = program.clone()
            ops = candidate.walk()
            if number < len(ops) and _leave_out(candidate, ops[number]) and is_faulty(candidate):
                program = candidate
    return program


def _leave_out(program, op):
    if op.name in (YIELD, *INPUTS) or (op.name == FETCH and len(program.fetches) == 1):
        return False
    for result in op.results:
        at_hand = (*op.operands, *program.inputs.values())
        same = [value for value in at_hand if value is not None and value.type == result.type]
        if result.use_count and not same:
            return False
        if result.use_count:
            program.replace_uses(result, same[0])
    program.erase(op)
    for column, fetch in enumerate(program.fetches):
        program.set_attrs(fetch, {**fetch.attrs, "col": column})
    return True
