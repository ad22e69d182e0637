"""List all that users may rely on, one line for each: `python scripts/public_surface.py`.

At a release, save the list in tests/compatibility/pins/. A test then fails if a line of it goes
or changes in a way that could break a caller.
"""

import ast
import importlib
import inspect
import pkgutil
import re
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import click

from rewrite.cli import main
from rewrite.pipeline import Registry

PACKAGES = ("rewrite", "passes", "viz")

Surface = dict[str, str]  # a name, and its signature or whatever else must stay


def public_modules() -> Iterator[ModuleType]:
    """The modules that have an `__all__`."""
    for name in PACKAGES:
        package = importlib.import_module(name)
        inner = (each.name for each in pkgutil.walk_packages(package.__path__, f"{name}."))
        modules = (package, *map(importlib.import_module, inner))
        yield from (module for module in modules if hasattr(module, "__all__"))


def is_ours(thing: object) -> bool:
    return (getattr(thing, "__module__", None) or "").partition(".")[0] in PACKAGES


def is_function_or_class(thing: Any) -> bool:
    return inspect.isclass(thing) or (callable(thing) and inspect.isroutine(inspect.unwrap(thing)))


def signature(thing: Any) -> str:
    """As a `def` spells it, without annotations. A default that is no literal is `...`."""
    if not is_function_or_class(thing):
        return ""
    try:
        parameters = inspect.signature(thing).parameters.values()
    except ValueError:  # a class that is made as a built-in one is
        return ""
    plain = (p.replace(annotation=p.empty, default=_literal(p.default)) for p in parameters)
    return str(inspect.Signature(list(plain))).replace("=Ellipsis", "=...")


def _literal(default: object) -> object:
    try:
        ast.literal_eval(repr(default))
    except (ValueError, SyntaxError):
        return default if default is inspect.Parameter.empty else ...
    return default


def _is_op_method(member: object) -> bool:
    """The builder gains these on first use, so whether one is there depends on what has run."""
    return getattr(member, "__qualname__", None) == "_method.<locals>.method"


def members(cls: type) -> Surface:
    """The public methods, properties, fields and attributes of one of our classes."""
    found = {}
    for base in filter(is_ours, reversed(cls.__mro__)):
        attributes = re.findall(r"\bself\.(\w+)", inspect.getsource(base))
        found |= dict.fromkeys([*attributes, *inspect.get_annotations(base)], "") | found
        declared = (name for name, member in vars(base).items() if not _is_op_method(member))
        found |= {name: signature(getattr(base, name, None)) for name in declared}
    return {name: text for name, text in found.items() if not name.startswith("_")}


def _names() -> Iterator[tuple[str, str]]:
    for module in public_modules():
        for name in module.__all__:
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            yield path, signature(thing)
            if inspect.isclass(thing):
                yield from ((f"{path}.{each}", text) for each, text in members(thing).items())


def _commands() -> Iterator[tuple[str, str]]:
    """A command has its arguments as a signature, and a flag its value, if it takes one."""
    context = click.Context(main)
    commands = {f"pirw {n}": main.get_command(context, n) for n in main.list_commands(context)}
    for title, command in {"pirw": main, **commands}.items():
        arguments = [each for each in command.params if isinstance(each, click.Argument)]
        options = [each for each in command.params if isinstance(each, click.Option)]
        listed = [f"{each.name}{'' if each.required else '=None'}" for each in arguments]
        yield title, f"({', '.join([*listed, '/'])})" if listed else "()"
        for option in options:
            value = "(value)" if option.required else "(value=None)"
            for flag in (*option.opts, *option.secondary_opts):
                yield f"{title} {flag}", "" if option.is_flag else value
                if option.multiple:
                    yield f"{title} {flag} repeated", ""
                for choice in getattr(option.type, "choices", ()):
                    yield (
                        f"target {choice}" if flag == "--target" else f"{title} {flag} {choice}",
                        "",
                    )


def _passes() -> Iterator[tuple[str, str]]:
    registry = Registry()
    for name, each in registry.passes.items():
        yield f"pass {name}", ""
        yield from ((f"pass {name}.{option}", "") for option in each.options)
    yield from ((f"rule {name}", "") for name in registry.rules)
    # The first release had its targets only as the choices of --target.
    yield from ((f"target {name}", "") for name in getattr(registry, "targets", ()))


def surface() -> Surface:
    return dict(sorted([*_names(), *_commands(), *_passes()]))


if __name__ == "__main__":
    sys.stdout.writelines(f"{name}{text}\n" for name, text in surface().items())
