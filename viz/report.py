"""The page of `pirw optimize --report`."""

import itertools
import os
import sys
from collections.abc import Iterator

from rewrite.errors import RefusedError, counted, printable
from rewrite.formats import write_file
from rewrite.pipeline import PassReport, Report
from rewrite.pipeline.tables import format_bytes
from viz.dot import build_dot
from viz.items import Items
from viz.page import figure, page, text
from viz.picture import Picture
from viz.recorder import Recorder
from viz.render import render

_TIME_LIMIT = 10.0  # seconds for each picture


class HtmlReport(Recorder):
    """Give it to a pipeline as an observer, and call `write` afterwards."""

    def write(
        self,
        path: str | os.PathLike[str],
        *,
        title: str,
        report: Report | None = None,
        error: str | None = None,
    ) -> None:
        """Write the page for a run that gave `report`, or that failed with `error`."""
        parts = []
        if error is not None:
            parts.append(_notice("bad", "The run failed.", error))
        if report is not None:
            parts += [*_summary(report), *self._passes(report)]
        troubles: dict[str, None] = {}
        heading = "Rewrites" if error is None else "Rewrites before the failure"
        items = Items()
        parts += self._rewrites(heading, items, troubles)
        write_file(path, page(title, "report", "\n".join(parts), items.as_json()))
        for trouble in troubles:
            warning = f"{path}: warning: it has DOT in place of pictures: {trouble}"
            print(printable(warning), file=sys.stderr)

    def _passes(self, report: Report) -> Iterator[str]:
        anchors = {key: number for number, key in enumerate(self.stories)}
        yield "<h2>Passes, in order</h2><table>"
        yield "<tr><th>pass</th><th>ops</th><th>rewrites</th><th>ms</th></tr>"
        for is_busy, stretch in itertools.groupby(report.passes, _changed_something):
            if is_busy:
                yield from (_row(each, anchors) for each in stretch)
            else:
                idle = dict.fromkeys(each.name for each in stretch)
                names = ", ".join(f"<span {_named(name)}>{text(name)}</span>" for name in idle)
                yield f'<tr class="quiet"><td colspan="4">no change: {names}</td></tr>'
        yield "</table>"

    def _rewrites(self, heading: str, items: Items, troubles: dict[str, None]) -> Iterator[str]:
        if not self.stories:
            return
        yield f"<h2>{heading}</h2>"
        yield (
            '<p class="quiet">Examples of each, marked - removed, + added and ~ changed. '
            "Click an op for its details, drag to pan, and zoom with Ctrl and the wheel.</p>"
        )
        for number, ((pass_name, rule), story) in enumerate(self.stories.items()):
            where = f"{counted(story.count, 'rewrite')} in {pass_name}" if rule else "a whole pass"
            aside = f'<small class="quiet">{text(where)}</small>'
            name = text(rule or pass_name)
            yield f'<h3 id="r{number}" {_named(rule or pass_name)}>{name} {aside}</h3>'
            unseen = "" if story.examples else "It changed only constants, weights or the order."
            yield f"<p>{text(story.summary or unseen)}</p>"
            yield from (
                _figure(panels, rule or pass_name, items, troubles)
                for panels in story.examples.values()
            )


def _named(name: str) -> str:
    """The attribute by which the search finds a pass or a rule."""
    return f'data-name="{text(name)}"'


def _changed_something(run: PassReport) -> bool:
    return bool(run.rewrites) or run.ops_before != run.ops_after


def _row(run: PassReport, anchors: dict[tuple[str, str | None], int]) -> str:
    links = []
    for name, count in run.rewrites.items():
        anchor = anchors.get((run.name, name), anchors.get((run.name, None)))
        shown = text(name) if anchor is None else f'<a href="#r{anchor}">{text(name)}</a>'
        links.append(f"{shown} &times;{count}")
    cells = (
        f"<b>{text(run.name)}</b>" + (f" (round {run.round})" if run.round > 1 else ""),
        f"{run.ops_before} &rarr; {run.ops_after}",
        ", ".join(links),
        f"{run.seconds * 1000:.1f}",
    )
    return f"<tr {_named(run.name)}>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"


def _summary(report: Report) -> Iterator[str]:
    weights = map(format_bytes, (report.weight_bytes_before, report.weight_bytes_after))
    figures = {
        "ops": f"{report.ops_before} &rarr; {report.ops_after}",
        "weights": " &rarr; ".join(weights),
        "rewrites": sum(report.rewrites.values()),
        "time, recording included": f"{report.seconds:.2f} s",
    }
    boxes = "".join(f"<div>{name}<b>{value}</b></div>" for name, value in figures.items())
    yield f'<div class="figures">{boxes}</div>'
    notes = "\n".join([*(report.check.notes if report.check else ()), report.format_runtimes()])
    yield _notice("good" if report.checked else "", report.check_summary, notes)
    for _, warning in report.warnings:
        yield _notice("", "warning", warning)


def _notice(kind: str, headline: str, body: str) -> str:
    return f'<div class="notice {kind}"><b>{text(headline)}</b><pre>{text(body)}</pre></div>'


def _figure(panels: list[Picture], title: str, items: Items, troubles: dict[str, None]) -> str:
    source = build_dot(panels, legend=False).to_string()
    try:
        svg = render(source, "svg", _TIME_LIMIT)
    except RefusedError as error:  # the rest of the report is still worth having
        troubles[error.message] = None
        summary = f"<summary>No picture, but its DOT: {text(error)}</summary>"
        return f'<details class="quiet">{summary}<pre>{text(source)}</pre></details>'
    return figure(svg, panels, items, title)
