"""`pirw info`."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from rewrite.cli.costs import describe_costs, format_costs
from rewrite.cli.options import PATH, json_option, parse_shapes, plugin_option
from rewrite.cli.output import say, say_json
from rewrite.compat import RELEASES, loading_obstacles, missing_counterparts
from rewrite.compat.traps import loader_traps
from rewrite.errors import UsageError
from rewrite.formats import find_program, load
from rewrite.formats.legacy.description import describe
from rewrite.formats.legacy.paths import is_legacy
from rewrite.formats.legacy.untranslated import untranslated_ops
from rewrite.ir import Program, short_name
from rewrite.ops import DEFINITIONS
from rewrite.pipeline.report import weight_bytes
from rewrite.pipeline.tables import format_bytes, format_table

_UNREADABLE = ("nan", "float8", "dialect", "not-trainable")  # the traps that stop every loader


@click.command("info")
@click.argument("source", metavar="IN", type=PATH)
@click.option("--layers", is_flag=True, help="Print what each layer and each kind of op costs.")
@click.option(
    "--shape", "shapes", metavar="NAME=1,3,64,96", multiple=True, help="Count at this input shape."
)
@plugin_option
@json_option
def command(source: Path, layers: bool, shapes: tuple[str, ...], as_json: bool) -> None:
    """Summarize a program: the releases of Paddle that load it, inputs, outputs, weights, ops."""
    if shapes and not layers:
        raise UsageError("--shape says at which sizes to count, so it needs --layers")
    program = load(source, require_weights=False)
    if layers:
        costs = describe_costs(program, parse_shapes(shapes))
        say_json(costs) if as_json else say(format_costs(costs))
        return
    facts = _facts(program)
    if is_legacy(path := find_program(source)):
        facts |= _legacy_facts(program, path)
    if as_json:
        say_json(facts)
        return
    weights = format_bytes(facts["weight_bytes"]) if facts["has_weights"] else "file missing"
    rows = [("format", f"version {facts['version']}, as Paddle {facts['written_by']} writes")]
    releases = ", ".join(facts["loads_in"])
    loads_in = f"Paddle {releases}" if releases else "none"
    if facts["legacy"]:
        writer = facts["written_by"] or "of an unrecorded release"
        rows = [("format", f"legacy, written by Paddle {writer}; shown as translated to PIR")]
        loads_in += ", once `pirw optimize` has converted it" * bool(releases)
    rows += [("loads in", loads_in)]
    rows += [("not in", f"Paddle {name}: {why}") for name, why in facts["fails_in"].items()]
    rows += interface_rows(facts)
    rows += [("parameters", f"{facts['parameters']} ({weights})"), ("ops", str(facts["ops"]))]
    say(format_table(rows, "<<"))
    counts = [
        ("", count, short_name(name), "(no definition)" if name in facts["unknown_ops"] else "")
        for name, count in facts["op_counts"].items()
    ]
    say(format_table(counts, "<><<"))


def describe_interface(program: Program) -> dict[str, Any]:
    outputs = [
        {"name": op.attrs["name"], "type": str(op.operand(0).type)} for op in program.fetches
    ]
    return {"inputs": {name: str(v.type) for name, v in program.inputs.items()}, "outputs": outputs}


def interface_rows(interface: dict[str, Any]) -> list[tuple[str, str]]:
    rows = [("input", f"{name} : {type}") for name, type in interface["inputs"].items()]
    return rows + [("output", "{name} : {type}".format(**each)) for each in interface["outputs"]]


def _failures(program: Program) -> dict[str, str]:
    """For each release that cannot load the file, the first reason and the way out."""
    fatal = [trap for trap in loader_traps(program) if trap.kind in _UNREADABLE]
    failures = {}
    for version, name in RELEASES.items():
        if fatal:
            failures[name] = f"{fatal[0].message}; see `pirw check`"
        elif obstacles := loading_obstacles(program, version):
            missing = missing_counterparts(program, version)
            way_out = "" if missing else f"; `pirw retarget --paddle {name}` converts it"
            failures[name] = (missing or obstacles)[0].reason + way_out
    return failures


def _legacy_facts(program: Program, path: Path) -> dict[str, Any]:
    facts = {"legacy": True, "written_by": describe(path.read_bytes()).release}
    if (message := untranslated_ops(program)) is None:
        return facts
    return facts | {"loads_in": [], "fails_in": {"3": " ".join(message.replace("\n", ";").split())}}


def _facts(program: Program) -> dict[str, Any]:
    counts = Counter(op.name for op in program.walk())
    stored = program.parameters.values()
    failures = _failures(program)
    return {
        "legacy": False,
        "version": program.version,
        "written_by": RELEASES[program.version],
        "loads_in": [name for name in RELEASES.values() if name not in failures],
        "fails_in": failures,
        **describe_interface(program),
        "parameters": len(stored),
        "has_weights": all(value.op and value.op.weight for value in stored),
        "weight_bytes": weight_bytes(program),
        "ops": program.op_count,
        "op_counts": dict(counts.most_common()),
        "unknown_ops": [name for name in counts if name not in DEFINITIONS],
    }
