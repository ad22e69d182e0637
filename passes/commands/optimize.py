"""`pirw optimize`."""

import dataclasses
import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from passes.commands.watching import Watch
from passes.files import optimize_file
from passes.settings import Settings
from passes.targets import DEFAULT_TARGET
from passes.tuning.saved import Choices
from rewrite.cli import PATH, json_option, parse_shapes, plugins, say, say_aside, say_json
from rewrite.cli.options import check_options, device_option, output_options
from rewrite.errors import FormatError, UsageError, about
from rewrite.formats import find_program, scan_tree
from rewrite.formats.legacy.paths import json_name
from rewrite.formats.legacy.translation import TRANSLATIONS
from rewrite.formats.origins import note_origin
from rewrite.formats.outputs import check_output, names_a_program, program_output, program_target
from rewrite.formats.overwriting import is_same_entry
from rewrite.ops import DEFINITIONS
from rewrite.pipeline import Registry, load_plugin

_TUNE_SECONDS = 120


@click.command()
@click.argument("source", metavar="IN", type=PATH)
@output_options
@click.option("--passes", metavar="A,B", help="Run these passes or rules; `default` is the usual.")
@click.option(
    "--target",
    metavar="NAME",
    help="Where the result will run: paddle (with or without oneDNN), onednn (Paddle with oneDNN "
    "alone, as PaddleOCR runs it), generic (ONNX and other converters), or a plug-in's target.  "
    f"[default: {DEFAULT_TARGET}]",
)
@click.option("--skip", metavar="PASS", multiple=True, help="Leave out a pass or rule. Repeatable.")
@click.option(
    "--option", "options", metavar="PASS.NAME=VALUE", multiple=True, help="Set an option of a pass."
)
@click.option(
    "--pipeline", metavar="FILE.toml", type=PATH, help="Read all of the above from a file."
)
@plugins(passed=True)
@click.option("--check/--no-check", default=True, help="Compare the results before and after.")
@click.option("--verify", is_flag=True, help="Compare them in your Paddle too, as it is deployed.")
@click.option("--python", metavar="EXE", help="The Python that has Paddle.  [default: this one]")
@click.option("--strict", is_flag=True, help="Fail on a view hazard, or if the check cannot run.")
@check_options
@device_option
@click.option("--tune", is_flag=True, help="Choose among equal forms by timing them here.")
@click.option(
    "--tune-seconds",
    metavar="SECONDS",
    type=click.FloatRange(0, 86400, min_open=True),
    help=f"Tune for this long.  [default: {_TUNE_SECONDS}]",
)
@click.option(
    "--threads", metavar="N", type=click.IntRange(1, 1024), help="Tune on N threads.  [default: 1]"
)
@click.option("--save-choices", metavar="FILE.json", type=PATH, help="Save what --tune chose.")
@click.option("--choices", metavar="FILE.json", type=PATH, help="Use choices that were saved.")
@click.option("--explain", metavar="RULE", multiple=True, help="Show where a rule nearly matched.")
@click.option(
    "--print-after", metavar="PASS", multiple=True, help="Print the program after a pass."
)
@click.option("--verify-each", is_flag=True, help="Verify the structure after every pass.")
@click.option("--timing", is_flag=True, help="List every pass and rule with its time.")
@click.option("--report", "page", metavar="FILE.html", type=PATH, help="Draw what each pass did.")
@click.option("-j", "--jobs", metavar="N", type=int, help="Use N workers.  [default: one a core]")
@click.option("--timeout", metavar="SECONDS", type=float, help="Fail a program that takes longer.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
@click.option("--force", is_flag=True, help="Redo the programs that are up to date too.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and write nothing.")
@json_option
def optimize(
    source: Path,
    output: Path | None,
    in_place: bool,
    force: bool,
    dry_run: bool,
    tune: bool,
    **chosen: Any,
) -> None:
    """Rewrite a program, or all in a folder tree; check that the results are the same, and save.

    A .json file gives a .json, which may be IN itself; the weights go beside it. A folder gives a
    mirrored tree, with the other files copied; a rerun does only what is missing or changed.

    The check runs the program before and after on seeded inputs. If the results differ, nothing is
    written and the wrong rewrite is named. If the original cannot be run, the report says "not
    checked" and why. With --verify, both programs also run in the runtimes of the target.

    \b
    Examples:
      pirw optimize model/ -o fast/
      pirw optimize model/inference.json -o out.json --plugin my_rules.py
      pirw optimize model/ -o fast/ --target onednn --verify --python venv/bin/python
      pirw optimize model/ -o fast/ --target onednn --tune --shape x=1,3,736,960
      pirw optimize zoo/ -o out/ -j 4 --timeout 600
    """
    if output is None and not in_place:
        raise UsageError("say where to write, with -o OUT or --in-place")
    placing = {name: chosen.pop(name) for name in ("jobs", "timeout", "scheduler")}
    looks = {name: chosen.pop(name) for name in ("explain", "page", "timing", "as_json")}
    looks["print_after"] = _names(chosen.pop("print_after"))
    tuning = {name: chosen.pop(name) for name in ("tune_seconds", "threads", "save_choices")}
    for name, value in tuning.items():
        if value is not None and not tune:
            raise UsageError(f"--{name.replace('_', '-')} is for --tune, so give that too")
    settings = _settings(**chosen)
    _warn_of_idle_plugins(settings)
    watch = Watch(settings.pipeline(), **looks)
    if watch.observers and _needs_worker(placing):
        raise UsageError(f"{watch.options[0]} does not go with --timeout or --scheduler")

    if source.is_dir() and not (output and names_a_program(output)):
        from passes.commands.batch import Batch, Placement, run_tree

        force = force or bool(watch.options)  # what is up to date would show nothing
        batch = Batch(source, output, settings, in_place=in_place, force=force)
        if tune and not batch.is_lone:
            count = len(batch.tree.programs)
            raise UsageError(f"--tune is for one program, and the folder has {count}", source)
        if tune and not dry_run:
            name = batch.tree.programs[0]
            target = batch.output / json_name(name)
            settings = _tuned(source / name, target, settings, watch, **tuning)
            batch = Batch(source, output, settings, in_place=in_place, force=force)
        run_tree(batch, Placement(**placing), watch, dry_run)
    else:
        if output and not in_place and names_a_program(output) and is_same_entry(output, source):
            output, in_place = None, True  # naming one file twice asks for it as clearly
        given, source = source, _only_program(source)
        target = program_target(source, output, in_place)
        if not dry_run:
            settings = _tuned(source, target, settings, watch, **tuning) if tune else settings
            with program_output(source, output, in_place):
                _run_file(source, target, settings, placing, watch)
            if not in_place:
                note_origin(given, source, target)
        elif watch.as_json:
            say_json({"input": str(source), "output": str(target), "dry_run": True})
        else:
            say(f"would write {target}")


def _tuned(
    source: Path,
    target: Path,
    settings: Settings,
    watch: Watch,
    tune_seconds: float | None,
    threads: int | None,
    save_choices: Path | None,
) -> Settings:
    """The settings with the choices that were fastest. The run that follows only replays them."""
    from passes.commands.tuning import tune

    if save_choices is not None:
        check_output(save_choices, ".json", source)
        if os.path.realpath(save_choices) == os.path.realpath(target):
            raise UsageError("the program is written here too; name another file", save_choices)
    tuning = tune(source, settings, tune_seconds or _TUNE_SECONDS, threads or 1)
    tell = say_aside if watch.as_json else say
    tell(str(tuning))
    if save_choices is not None:
        tuning.choices.save(save_choices)
        tell(f"wrote {save_choices}")
    python = settings.python if settings.verify else None
    return dataclasses.replace(settings, choices=tuning.choices, python=python)


def _run_file(
    source: Path, target: Path, settings: Settings, placing: dict[str, Any], watch: Watch
) -> None:
    with watch.watching(source):
        if _needs_worker(placing):
            from passes.commands.batch import Placement, run_apart

            report = run_apart(source, target, settings, Placement(**placing))
        else:
            report = optimize_file(source, target, settings, watch.observers)
        watch.report = report
    for _, warning in report.warnings:
        say_aside(f"{source}: warning: {warning}")
    if watch.as_json:
        say_json({"input": str(source), "output": str(target), **report.to_json()})
    else:
        say(f"{report.format(timing=watch.timing)}\nwrote {target}")


def _warn_of_idle_plugins(settings: Settings) -> None:
    for path in settings.plugins:
        module = load_plugin(path).__name__
        has_op = any(each.kernel.__module__ == module for each in DEFINITIONS.values())
        has_op |= any(each.function.__module__ == module for each in TRANSLATIONS.values())
        registry = Registry([path])
        if not (has_op or registry.plugged_in or registry.plugged_in_targets):
            say_aside(f"{path}: warning: it makes no rule, pass or op; is a @rule missing?")


def _needs_worker(placing: dict[str, Any]) -> bool:
    return placing["timeout"] is not None or placing["scheduler"] is not None


def _only_program(source: Path) -> Path:
    try:
        return find_program(source)
    except FormatError:
        if not source.is_dir():
            raise
    from passes.batch.mirror import leave_out_earlier_outputs

    leave_out_earlier_outputs(tree := scan_tree(source))
    if len(programs := tree.programs) > 1:
        names = ", ".join([*programs[:3], *["..."] * (len(programs) > 3)])
        raise UsageError(
            f"the folder has several programs; give a folder as the output, or name one of {names}",
            source,
        )
    return source / programs[0]


def _settings(pipeline: Path | None, **chosen: Any) -> Settings:
    if chosen["passes"] is not None:
        chosen["passes"] = _names([chosen["passes"]])
    chosen["skip"] = _names(chosen["skip"])
    chosen["options"] = _parse_options(chosen["options"])
    chosen["shapes"] = parse_shapes(chosen["shapes"]) or None
    chosen["choices"] = chosen["choices"] and Choices.load(chosen["choices"])
    in_file = Settings() if pipeline is None else Settings.from_toml(pipeline)
    settings = in_file.merged(**chosen)
    try:
        settings.pipeline()
    except UsageError:
        if pipeline is not None:
            with about(pipeline):  # the error is the file's if the file alone is unusable
                in_file.merged(plugins=chosen["plugins"]).pipeline()
        raise
    return settings


def _names(lists: Sequence[str]) -> list[str]:
    return [name.strip() for text in lists for name in text.split(",") if name.strip()]


def _parse_options(texts: Sequence[str]) -> dict[str, dict[str, Any]]:
    options: dict[str, dict[str, Any]] = {}
    for text in texts:
        key, equals, written = text.partition("=")
        name, dot, option = key.rpartition(".")
        if not (equals and dot):
            raise UsageError(f"--option takes PASS.NAME=VALUE, not {text!r}")
        try:
            value = tomllib.loads(f"value = {written}")["value"]
        except tomllib.TOMLDecodeError:
            value = written  # a string needs no quotes
        options.setdefault(name, {})[option] = value
    return options
