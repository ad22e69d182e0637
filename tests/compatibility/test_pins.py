"""All that a release has made public stays, and takes every call that it took.

The pins are the output of `scripts/public_surface.py`; next.txt has what came since the release.
"""

import ast
import re
from pathlib import Path

import pytest

from rewrite import Builder
from scripts.public_surface import members, surface

PINS = sorted((Path(__file__).parent / "pins").glob("*.txt"))
REQUIRED = "required"


def read(lines):
    return dict(re.fullmatch(r"([^(]*)(.*)", line).groups() for line in lines)


def parameters(signature):
    """The positional ones in order, those that can be named, and whether * and ** are there."""
    found = ast.parse(f"def f{signature}: pass").body[0].args
    names = [each.arg for each in (*found.posonlyargs, *found.args)]
    defaults = [None] * (len(names) - len(found.defaults)) + found.defaults
    pairs = zip(
        [*names, *(p.arg for p in found.kwonlyargs)], defaults + found.kw_defaults, strict=True
    )
    default_of = {name: ast.unparse(default) if default else REQUIRED for name, default in pairs}
    named = {each.arg for each in (*found.args, *found.kwonlyargs)}
    return names, named, default_of, (bool(found.vararg), bool(found.kwarg))


def is_compatible(old, new):
    if not old or not new:
        return old == new
    (order, named, default_of, stars), now = parameters(old), parameters(new)
    new_order, new_named, new_default_of, new_stars = now
    new_name = {name: name for name in named} | dict(zip(order, new_order, strict=False))
    kept = {new_name.get(name): default for name, default in default_of.items()}
    return (
        (len(new_order) == len(order) if stars[0] else len(new_order) >= len(order))
        and all(new_name[name] == name and name in new_named for name in named)
        and all(has or not had for had, has in zip(stars, new_stars, strict=True))
        and all(
            default != REQUIRED if name not in kept else kept[name] in (default, REQUIRED)
            for name, default in new_default_of.items()
        )
    )


def breaks(pinned, now):
    found = [f"{name} is gone" for name in pinned if name not in now]
    for name, new in now.items():
        if name in pinned and not is_compatible(pinned[name], new):
            found.append(f"{name}{pinned[name]} is now {name}{new}")
        elif name not in pinned and new == "(value)" and name.partition(" -")[0] in pinned:
            found.append(f"{name} must now be given")
    return found


def test_nothing_that_is_pinned_has_gone_or_changed():
    now = surface()
    assert PINS
    for pins in PINS:
        assert breaks(read(pins.read_text("utf-8").splitlines()), now) == [], pins.name


def test_using_an_op_adds_nothing_to_the_builder():
    b = Builder()
    b.tanh(b.full(shape=[1], value=0))
    found = members(Builder)
    assert "tanh" not in found
    assert not found.get("full")


@pytest.mark.parametrize(
    ("old", "new", "is_break"),
    [
        ("f(a)", "f(a); g(b)", False),
        ("f(a)", "f(a, b=1, *, c=2)", False),
        ("f(a)", "f(a=1)", False),
        ("f(*, a, b)", "f(b, a)", False),
        ("f(a, /)", "f(b)", False),
        ("f(a)", "g(a)", True),
        ("f(a)", "f", True),
        ("f(a)", "f(b)", True),
        ("f(a)", "f(a, b)", True),
        ("f(a)", "f(a, /)", True),
        ("f(a)", "f(*, a)", True),
        ("f(a, b)", "f(b, a)", True),
        ("f(a=1)", "f(a)", True),
        ("f(a=1)", "f(a=2)", True),
        ("f(*, a=1)", "f()", True),
        ("f(*a)", "f(b=1, *a)", True),
        ("f(**a)", "f()", True),
        ("pirw x()", "pirw x(); pirw x -y(value=None)", False),
        ("pirw x()", "pirw x(); pirw x -y(value)", True),
    ],
)
def test_only_a_change_that_could_break_a_caller_counts(old, new, is_break):
    assert bool(breaks(read(old.split("; ")), read(new.split("; ")))) == is_break
