"""Wherever a runtime runs a random model right, it must run the optimized model right."""

import contextlib
import dataclasses
import itertools
import math
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import passes
import rewrite
from passes import targets
from passes.runtimes.client import RUNTIMES, RuntimeFailure
from passes.targets.predictor import empty_branch
from passes.tuning import Choices
from rewrite.errors import PirwError
from rewrite.formats import format_program

TARGETS = {each.name: each for each in targets.TARGETS}
SMALL = ("tiny", "empty")
EDGES = (*SMALL, "zeros")  # no target promises to mend the original on these inputs
TOLERANCE = 1e-4
CHAOS = 1.0  # a rounding error as large as the outputs themselves
OPTIMIZER = "pirw"  # stands for a runtime in a failure of our own, such as a refusal by the check
ORIGINAL = "original"


@dataclass(frozen=True)
class Failure:
    target: str
    runtime: str
    detail: str


class EveryForm(dict):
    """Says yes to each form, as `--tune` may. The cost model picks few for such small tensors."""

    def get(self, question, default=None):
        return True


class Trial:
    """One model, exported to `folder/original`; each target's result goes to `folder/TARGET`."""

    def __init__(self, model, runner, folder):
        self.runner, self.folder, self._faults = runner, Path(folder), {}
        shutil.rmtree(folder, ignore_errors=True)
        self.layers = model.export(self.folder / ORIGINAL)
        if empty_branch.find(rewrite.load(self.path(ORIGINAL))):  # the Executor is no oracle there
            inputs = tuple(each for each in model.inputs if each not in SMALL)
            model = dataclasses.replace(model, inputs=inputs)
        self.model, self.expected = model, None
        # Not every model takes a tiny image or an empty batch: such an input set is left out.
        while self.expected is None and self.model.inputs:
            self.input_sets = self.model.input_sets()
            try:
                calls = self._run(ORIGINAL, "executor", self.input_sets, rounds=1)
            except RuntimeFailure as failure:
                calls = failure.outputs
            calls = list(itertools.takewhile(_has_real_sizes, calls))
            if len(calls) == len(self.input_sets):
                self.expected = calls
            else:
                inputs = [*self.model.inputs]
                del inputs[len(calls)]
                self.model = dataclasses.replace(model, inputs=tuple(inputs))

    def failures(self, targets=TARGETS, runtimes=tuple(RUNTIMES)):
        for target in targets if self.expected else ():
            try:
                program = rewrite.load(self.path(ORIGINAL))
                choices = Choices(answers=EveryForm()) if self.model.seed % 2 else None
                passes.optimize(program, target=target, choices=choices)
                rewrite.save(program, self.path(target))
            except Exception as error:
                if isinstance(error, PirwError) and self._rounding_error(0) > CHAOS:
                    continue  # no check can vouch for outputs that are nothing but rounding
                kind = "" if isinstance(error, PirwError) else f"{type(error).__name__}: "
                yield Failure(target, OPTIMIZER, kind + " ".join(str(error).split())[:300])
                continue
            for runtime in runtimes:
                if (target, runtime) == ("onednn", "onnx"):  # that result is for Paddle alone
                    continue
                fault = self._fault(target, runtime)
                is_loud = isinstance(fault, RuntimeFailure)
                if not fault or (is_loud and runtime == "onnx" and target != "generic"):
                    continue
                if not self._fault(ORIGINAL, runtime):
                    yield Failure(target, runtime, str(fault))
                elif fault := self._broken_promise(target, runtime):
                    yield Failure(target, runtime, f"as in the original, {fault}")

    def _broken_promise(self, target, runtime):
        """A target may promise a runtime even for an original that only the plain one runs."""
        if runtime not in TARGETS[target].promised or self._fault(ORIGINAL, "predictor", EDGES):
            return None
        result = rewrite.load(self.path(target))
        is_warned = any(each.warns and each.find(result) for each in TARGETS[target].faults)
        is_clipped = "pd_op.log_softmax" in result.op_names  # at -64, but not by oneDNN
        return None if is_warned or is_clipped else self._fault(target, runtime, EDGES)

    def path(self, name):
        return self.folder / name / "inference.json"

    def _run(self, name, runtime, input_sets, rounds=2):
        return self.runner.run(self.path(name), runtime, input_sets, rounds=rounds)

    def _fault(self, name, runtime, without=()):
        """What goes wrong, if anything. Targets often give the same files, which then run once."""
        key = (
            runtime,
            without,
            *(file.read_bytes() for file in sorted((self.folder / name).glob("inf*"))),
        )
        if key not in self._faults:
            sets = [i for i, kind in enumerate(self.model.inputs) if kind not in without]
            try:
                calls = self._run(name, runtime, [self.input_sets[i] for i in sets]) if sets else []
                self._faults[key] = self._difference(calls, sets)
            except RuntimeFailure as failure:
                self._faults[key] = self._difference(failure.outputs, sets) or failure
        return self._faults[key]

    def _difference(self, calls, sets):
        for call, outputs in enumerate(calls):
            which = sets[call % len(sets)]
            error = distance(outputs, self.expected[which])
            if error > TOLERANCE and (error == math.inf or error > self._rounding_error(which)):
                what = (
                    "other shapes, integers or NaNs" if error == math.inf else f"error {error:.1e}"
                )
                return f"call {call + 1} ({self.model.inputs[which]} input): {what}"
        return None

    def _rounding_error(self, which):
        """How far the original's outputs move when its input and weights change in the last digits.

        A random model may amplify that past any tolerance, as a norm of nearly equal numbers does.
        An error that is the same in all those runs shows in float64.
        """
        if which not in self._faults:
            rng, calls = np.random.default_rng(0), []
            for _ in range(4):
                program = rewrite.load(self.path(ORIGINAL))
                for name in program.parameters:
                    program.set_weight(name, _nudged(program.get_weight(name), rng))
                rewrite.save(program, self.path("nudged"))
                inputs = [{"x": _nudged(self.input_sets[which]["x"], rng)} for _ in range(16)]
                calls += self._run("nudged", "executor", inputs, rounds=1)
            with contextlib.suppress(RuntimeFailure):  # an op may have no such kernel
                calls += self._run_in_float64(which)
            errors = [distance(outputs, self.expected[which]) for outputs in calls]
            self._faults[which] = 4 * max((e for e in errors if e < math.inf), default=0)
        return self._faults[which]

    def _run_in_float64(self, which):
        narrow = rewrite.load(self.path(ORIGINAL))
        wide = rewrite.parse(format_program(narrow).replace("f32[", "f64["))
        for name in narrow.parameters:
            wide.set_weight(name, narrow.get_weight(name).astype("float64"))
        for op in wide.walk():
            if op.attrs.get("dtype") == "float32":
                wide.set_attrs(op, {**op.attrs, "dtype": "float64"})
        rewrite.save(wide, self.path("wide"))
        inputs = {"x": self.input_sets[which]["x"].astype("float64")}
        (outputs,) = self._run("wide", "executor", [inputs], rounds=1)
        dtypes = (each.dtype for each in self.expected[which])
        return [[y.astype(dtype) for y, dtype in zip(outputs, dtypes, strict=True)]]


def _has_real_sizes(outputs):
    """Integer outputs are shapes. A resize of an empty batch may leave -1 in them."""
    return all(each.dtype.kind == "f" or (each >= 0).all() for each in outputs)


def _nudged(array, rng):
    return (array * rng.uniform(1 - 5e-7, 1 + 5e-7, array.shape)).astype(array.dtype)


def distance(got, expected):
    """The largest error as a share of its output's scale; infinite if more than numbers differ."""
    if [(a.dtype, a.shape) for a in got] != [(b.dtype, b.shape) for b in expected]:
        return math.inf
    worst = 0.0
    for a, b in zip(got, expected, strict=True):
        inexact = np.isfinite(a) & np.isfinite(b) & (b.dtype.kind == "f")
        if not np.array_equal(a[~inexact], b[~inexact], equal_nan=True):
            return math.inf
        a, b = a[inexact].astype("float64"), b[inexact].astype("float64")
        worst = max(worst, np.abs(a - b).max(initial=0) / (np.abs(b).max(initial=0) or 1))
    return worst


def reduced(model, failure, runner, folder):
    """A trial that fails in the same runtime and has no step to spare, and its failure."""
    runtimes = () if failure.runtime == OPTIMIZER else (failure.runtime,)

    def attempt(candidate):
        trial = Trial(candidate, runner, folder)
        found = trial.failures([failure.target], runtimes)
        return trial, next((each for each in found if each.runtime == failure.runtime), None)

    for field in ("steps", "inputs"):
        for i in reversed(range(len(getattr(model, field)))):
            items = getattr(model, field)
            smaller = dataclasses.replace(model, **{field: items[:i] + items[i + 1 :]})
            if len(items) > 1 and attempt(smaller)[1]:
                model = smaller
    trial, last = attempt(model)
    return trial, last or failure


def write_report(trial, failure):
    """Put the input sets and the text form, before and after, beside the trial's programs."""
    for kind, inputs in zip(trial.model.inputs, trial.input_sets, strict=True):
        np.savez(trial.folder / f"inputs-{kind}.npz", **inputs)
    saved = [name for name in (ORIGINAL, failure.target) if trial.path(name).exists()]
    texts = [f"# {name}\n{format_program(rewrite.load(trial.path(name)))}" for name in saved]
    heading = f"# {trial.model}\n# {', '.join(trial.layers)}\n# {failure}"
    (trial.folder / "report.txt").write_text("\n".join([heading, *texts]) + "\n")
