"""Optimizing a program in memory."""

import dataclasses
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from passes.targets import DEFAULT_TARGET
from passes.tuning.choices import Chooser, choosing
from passes.tuning.saved import Choices
from rewrite import Pass, Program
from rewrite.errors import UsageError, counted, suggestion
from rewrite.patterns import Observer
from rewrite.pipeline import PassLike, Registry, Report, Target, run_checked, run_passes

DEFAULT = "default"  # the name that stands for the target's own passes


def optimize(
    program: Program,
    pipeline: Iterable[PassLike] | None = None,
    check: bool = True,
    *,
    target: str | Target = DEFAULT_TARGET,
    strict: bool = False,
    tolerance: float = 1e-4,
    shapes: Mapping[str, Sequence[int]] | None = None,
    inputs: Mapping[str, NDArray[Any]] | None = None,
    observers: Sequence[Observer] = (),
    device: str = "cpu",
    verify: bool = False,
    python: str | os.PathLike[str] | None = None,
    choices: Choices | None = None,
    legacy: Path | None = None,
) -> Report:
    """Rewrite a program in place, and report what was done.

    `pipeline` lists pass names, passes, rules or functions; "default" stands for the passes of
    `target`. With `check`, the evaluator runs the program before and after, on seeded inputs or on
    `inputs` or inputs of these `shapes`. If floats differ by more than `tolerance` of an output's
    scale, or integers at all, the program is put back and a `ResultsDifferError` names the rewrite.
    With `strict`, a view hazard or a result that could not be checked is an error too.
    With `device="cuda"`, the check runs on a GPU.

    With `verify`, both programs also run in the runtimes of the target, in a child process of the
    interpreter `python`, by default this one. Wherever the original is right, the result must be.
    A program that was just loaded from the file `legacy` must also agree with that file.

    Where the fastest form depends on sizes, the target's cost model chooses for inputs of these
    `shapes`. `choices` overrules both.
    """
    registry = Registry()
    target = registry.find_target(target) if isinstance(target, str) else target
    passes = make_pipeline(pipeline, registry, target)
    running: dict[str, Any] = {"target": target, "strict": strict, "observers": observers}
    checking: dict[str, Any] = {
        "tolerance": tolerance,
        "shapes": shapes,
        "inputs": inputs,
        "device": device,
    }
    if python is not None and not verify:
        raise UsageError("--python is for --verify or --tune, so give that too")
    if (check or verify) and not tolerance >= 0:
        raise UsageError(f"the tolerance must be 0 or more, not {tolerance}")
    choices = choices or Choices(shapes or {})
    with choosing(Chooser(target.costs, choices.shapes, choices.answers)) as chooser:
        if verify:
            from passes.runtimes.verification import run_verified  # few runs need it

            report = run_verified(
                program, passes, python, check, legacy=legacy, **running, **checking
            )
        elif check:
            report = run_checked(program, passes, **running, **checking)
        else:
            report = run_passes(program, passes, **running)
    if unused := choices.answers.keys() - chooser.asked.keys():
        text = f"no rule asked for {counted(len(unused), 'saved choice')}, such as {min(unused)!r}"
        report.warnings.append(("choices", f"{text}; tune again for this model and target"))
    return report


def make_pipeline(
    pipeline: Iterable[PassLike] | None, registry: Registry, target: Target
) -> list[Pass]:
    """Resolve names. Without a pipeline, the registry's plug-ins follow the default passes."""
    if pipeline is None:
        return [*target.pipeline, *registry.plugged_in]
    if isinstance(pipeline, str) or not isinstance(pipeline, Iterable):
        pipeline = [pipeline]
    expanded = (target.pipeline if item == DEFAULT else (item,) for item in pipeline)
    return registry.resolve([each for group in expanded for each in group])


def find_in(passes: Sequence[Pass], name: str, hints: Iterable[str] = ()) -> Pass:
    """The pass of a pipeline that has this name or alias."""
    known = {n: inner for each in passes for inner in each.walk() for n in inner.names}
    if name not in known:
        raise UsageError(f"the pipeline has no pass {name!r}{suggestion(name, [*known, *hints])}")
    return known[name]


def adjust(
    passes: Sequence[Pass], skip: Collection[str], options: Mapping[str, Mapping[str, Any]]
) -> list[Pass]:
    """Leave out the passes and rules named in `skip`, and set the options of passes by name."""
    rules = [rule.name for each in passes for inner in each.walk() for rule in inner.rules]
    for name in (*skip, *options):
        if name in options or name not in rules:
            find_in(passes, name, () if name in options else rules)

    def adjusted(group: Sequence[Pass]) -> list[Pass]:
        return [
            dataclasses.replace(
                each,
                rules=tuple(rule for rule in each.rules if rule.name not in skip),
                passes=tuple(adjusted(each.passes)),
            ).with_options(**{k: v for n in each.names for k, v in options.get(n, {}).items()})
            for each in group
            if set(each.names).isdisjoint(skip)
        ]

    return adjusted(passes)
