"""Finding passes by name: our own, those of installed packages, and those of plug-in files."""

import functools
import hashlib
import os
import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

from rewrite.errors import PirwError, UsageError, suggestion
from rewrite.ir.plugins import entry_points, load_entry_point
from rewrite.patterns import Rule
from rewrite.pipeline.passes import Pass, program_pass, rule_pass
from rewrite.pipeline.targets import Target

PassLike = str | Pass | Rule | Callable[..., object]

_GROUP = "pirw.passes"
_OURS = "builtin"


class Registry:
    """Passes, rules and targets by name.

    `plugged_in` has the passes of the plug-in files, in order.
    """

    def __init__(self, plugins: Iterable[str | os.PathLike[str]] = ()) -> None:
        modules = list(map(load_plugin, plugins))
        self.plugged_in = [each for module in modules for each in passes_in(module)]
        self.plugged_in_targets = [each for module in modules for each in _targets_in(module)]

    @functools.cached_property
    def _installed(self) -> dict[str, Any]:
        names = sorted(entry_points(_GROUP), key=lambda name: name != _OURS)
        return {name: load_entry_point(_GROUP, name) for name in names}

    @functools.cached_property
    def targets(self) -> dict[str, Target]:
        """Every target. A plug-in's takes the place of an installed one of the same name."""
        found = [each for offer in self._installed.values() for each in _targets_in(offer)]
        return {each.name: each for each in (*found, *self.plugged_in_targets)}

    def find_target(self, name: str) -> Target:
        if name not in self.targets:
            raise UsageError(f"there is no target {name!r}; choose from {', '.join(self.targets)}")
        return self.targets[name]

    @functools.cached_property
    def passes(self) -> dict[str, Pass]:
        """Every pass, under each of its names. A plug-in's takes the place of an installed one."""
        found = [p for name, offer in self._installed.items() for p in _offered(offer, name)]
        found += [p for target in self.targets.values() for p in target.pipeline]
        every = (inner for each in (*found, *self.plugged_in) for inner in each.walk())
        return {name: each.called(name) for each in every for name in each.names}

    @property
    def rules(self) -> dict[str, Rule]:
        passes = (*self.passes.values(), *self.plugged_in)
        return {rule.name: rule for each in passes for rule in each.rules}

    def find(self, name: str) -> Pass:
        """The pass of this name, or a pass of just the rule of this name."""
        own = {r.name: r for each in self.plugged_in for r in each.rules}
        spellings = (name, name.replace("-", "_"), name.replace("_", "-"))
        for spelling in spellings:
            if spelling in own:
                return rule_pass(spelling, own[spelling])
        for spelling in spellings:
            if spelling in self.passes:
                return self.passes[spelling]
            if spelling in self.rules:
                return rule_pass(spelling, self.rules[spelling])
        hint = suggestion(name, [*self.passes, *self.rules]) or "; `pirw passes` lists them"
        raise UsageError(f"no pass or rule is called {name!r}{hint}")

    def resolve(self, pipeline: PassLike | Iterable[PassLike]) -> list[Pass]:
        """Turn names, rules and functions into passes. Rules in a row make one pass."""
        resolved: list[Pass | list[Rule]] = []
        if isinstance(pipeline, str) or not isinstance(pipeline, Iterable):
            pipeline = [pipeline]
        for item in pipeline:
            if isinstance(item, Rule) and item.tolerance:
                resolved.append(rule_pass(item.name, item))
            elif isinstance(item, Rule) and resolved and isinstance(resolved[-1], list):
                resolved[-1].append(item)
            elif isinstance(item, Rule):
                resolved.append([item])
            elif isinstance(item, str | Pass):
                resolved.append(self.find(item) if isinstance(item, str) else item)
            elif isinstance(item, list | tuple):
                resolved += self.resolve(item)
            elif callable(item):
                resolved.append(program_pass(getattr(item, "__name__", "function"))(item))
            else:
                raise UsageError(f"{item!r} is no pass, rule or name of one")
        return [each if isinstance(each, Pass) else _of_rules(each) for each in resolved]


def _of_rules(rules: list[Rule]) -> Pass:
    others = f" and {len(rules) - 1} more" if len(rules) > 1 else ""
    return rule_pass(rules[0].name + others, *rules)


def _targets_in(offer: Any) -> list[Target]:
    """The targets behind an entry point or in a plug-in file."""
    listed = (offer, *vars(offer).values(), *getattr(offer, "TARGETS", ()))
    return [each for each in listed if isinstance(each, Target)]


def _offered(target: Any, name: str) -> list[Pass]:
    """The passes behind an entry point, which names a pass, a rule, or a module that holds them."""
    if isinstance(target, Rule):
        return [rule_pass(name, target)]
    if isinstance(target, Pass):
        return [target]
    listed = [each for each in vars(target).values() if isinstance(each, Pass)]
    listed += getattr(target, "PASSES", ())
    return [*listed, *_loose_rules(target, listed, name)]


def passes_in(module: ModuleType) -> list[Pass]:
    """The passes that a plug-in file makes, after one of all its rules that are in none of them."""
    listed = list(dict.fromkeys(p for p in vars(module).values() if isinstance(p, Pass)))
    own = [each for each in listed if _is_from(module, each)]
    of_targets = [each for target in _targets_in(module) for each in target.passes]
    repeated = {*of_targets, *(inner for each in own for inner in each.passes)}
    name = Path(module.__file__ or module.__name__).stem
    listed += of_targets
    return [*_loose_rules(module, listed, name), *(each for each in own if each not in repeated)]


def _is_from(module: ModuleType, candidate: Pass) -> bool:
    parts = list(candidate.walk())
    functions = [f for p in parts for f in (p.function, *(rule.function for rule in p.rules)) if f]
    return any(function.__module__ == module.__name__ for function in functions)


def _loose_rules(module: ModuleType, passes: list[Pass], name: str) -> list[Pass]:
    taken = {rule for each in passes for inner in each.walk() for rule in inner.rules}
    rules = dict.fromkeys(r for r in vars(module).values() if isinstance(r, Rule))
    loose = [r for r in rules if r not in taken and r.function.__module__ == module.__name__]
    exact = [rule for rule in loose if not rule.tolerance]
    if len(loose) == 1 or exact == loose:
        return [rule_pass(name, *loose)] if loose else []
    approximate = [rule_pass(rule.name, rule) for rule in loose if rule.tolerance]
    return [rule_pass(name, *exact), *approximate] if exact else approximate


def load_installed_plugins() -> None:
    """Import other packages' plug-ins, for the ops that they define."""
    for name in entry_points(_GROUP):
        if name != _OURS:
            load_entry_point(_GROUP, name)


def load_plugin(path: str | os.PathLike[str]) -> ModuleType:
    """Run a Python file once, under a name of its own: it may be called passes.py."""
    file = Path(path)
    try:
        source = file.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read the plug-in: {error.strerror}", file) from None
    digest = hashlib.sha256(os.fsencode(file.resolve()) + source).hexdigest()
    name = f"pirw_plugin_{digest[:16]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(file)
        if (folder := str(file.resolve().parent)) not in sys.path:
            sys.path.append(folder)  # last, so that its neighbours import but hide nothing
        try:
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))
        except Exception as error:
            del sys.modules[name]
            raise UsageError(_describe_failure(error, file), file) from error
    return sys.modules[name]


def _describe_failure(error: Exception, file: Path) -> str:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(file)]
    if isinstance(error, SyntaxError) and not lines:
        return f"line {error.lineno}: {error.msg}"
    text = error.message if isinstance(error, PirwError) else f"{type(error).__name__}: {error}"
    return f"line {lines[-1]}: {text}" if lines else text
