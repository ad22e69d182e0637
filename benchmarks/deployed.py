"""Time optimized models where they are deployed, beside the originals and ONNX Runtime.

    python benchmarks/deployed.py MODELS [NAME ...] [--target T] [--chart FILE.svg]

MODELS holds a folder for each model, with inference.json, its weights and case.json. That file
gives "usual_shapes" for the inputs; a model without them is left out. It may list, under
"delete_passes", those of the predictor's passes that break on the original.

Each model is optimized without being told its shapes. The original and the result then run in the
predictor with oneDNN, or in ONNX Runtime for the target `generic`, and the converted original in
ONNX Runtime. They take turns on one thread, and a time is the least CPU time of at least 7 calls.
An original that fails with oneDNN is timed without it, and is left out of that geometric mean.
"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

import passes
import rewrite
from passes.runtimes.client import RuntimeFailure, Runtimes, Subject
from passes.runtimes.timing import timing_inputs
from rewrite.ops import Tensor

# Each of these stands out on white and on black, so the chart needs no background.
TEXT, COLOURS = "#767d86", ("#9aa1a9", "#1f83e0", "#d9821b")
LEGEND = ("original", "after pirw optimize", "original in ONNX Runtime")
PANEL_WIDTH, PANEL_HEIGHT, PANELS_IN_A_ROW, LONGEST_BAR = 200, 66, 4, 135


class Row(NamedTuple):
    """Milliseconds; None for what does not run."""

    name: str
    original: float | None
    ours: float | None
    onnx: float | None
    without_onednn: bool

    @property
    def times(self) -> tuple[float | None, ...]:
        return self.original, self.ours, self.onnx

    def speed_over(self, other: float | None) -> float | None:
        return other / self.ours if other and self.ours else None


def first_that_runs(
    runtimes: Runtimes, feeds: Mapping[str, Tensor], *subjects: Subject
) -> Subject | None:
    for subject in dict.fromkeys(subjects):
        try:
            runtimes.run(
                subject.program, subject.runtime, [feeds], rounds=1, without=subject.without
            )
        except RuntimeFailure:
            continue
        return subject
    return None


def measure(runtimes: Runtimes, folder: Path, target: str, seconds: float) -> Row:
    case, source = json.loads((folder / "case.json").read_text()), folder / "inference.json"
    feeds = timing_inputs(rewrite.load(source), {}, case["usual_shapes"], {})
    settings = passes.Settings(target=target, check=False)
    runtime = settings.find_target().runtimes[-1]
    without = () if runtime == "onnx" else tuple(case.get("delete_passes", ()))
    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch, "inference.json")
        passes.optimize_file(source, result, settings)
        fallback = [Subject(source, "predictor", without)] if runtime == "onednn" else []
        subjects = [
            first_that_runs(runtimes, feeds, Subject(source, runtime, without), *fallback),
            first_that_runs(runtimes, feeds, *(Subject(result, runtime, w) for w in ((), without))),
            first_that_runs(runtimes, feeds, Subject(source, "onnx")),
        ]
        running = [each for each in dict.fromkeys(subjects) if each]
        timings = runtimes.time(running, feeds, seconds=seconds) if running else []
    best = {each: 1000 * min(t.seconds) for each, t in zip(running, timings, strict=True)}
    original, ours, onnx = (best[each] if each else None for each in subjects)
    return Row(folder.name, original, ours, onnx, subjects[0] in fallback)


def shown(figure: float | None, digits: int) -> str:
    return "-" if figure is None else f"{figure:.{digits}f}"


def print_line(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_row(row: Row) -> None:
    mark = "\\*" * row.without_onednn
    original, *others = (shown(ms, 1) for ms in row.times)
    over_original, over_onnx = (shown(row.speed_over(ms), 2) for ms in (row.original, row.onnx))
    print_line(row.name, original + mark, *others, over_original + mark, over_onnx)


def print_summary(rows: Sequence[Row]) -> None:
    columns = (
        [row.speed_over(row.original) for row in rows if not row.without_onednn],
        [row.speed_over(row.onnx) for row in rows],
    )
    known = [[ratio for ratio in column if ratio] for column in columns]
    for label, summarize in (("Geometric mean", statistics.geometric_mean), ("Lowest", min)):
        figures = (shown(summarize(ratios) if ratios else None, 2) for ratios in known)
        print_line(f"**{label}**", "", "", "", *figures)
    if any(row.without_onednn for row in rows):
        print("\n\\* The original fails with oneDNN. It is timed without, and is not in the mean.")


def chart(rows: Sequence[Row]) -> str:
    """A panel of three bars for each model, each panel on its own scale."""

    def text(x: float, y: float, words: str, style: str = "") -> str:
        return f'<text x="{x:.0f}" y="{y}"{style}>{escape(words)}</text>'

    def bar(x: int, y: int, length: float, colour: str) -> str:
        return f'<rect x="{x}" y="{y}" width="{length:.0f}" height="10" rx="2" fill="{colour}"/>'

    parts = [text(0, 14, "ms for a call; shorter is faster")]
    for i, (label, colour) in enumerate(zip(LEGEND, COLOURS, strict=True), 1):
        parts += [bar(i * PANEL_WIDTH, 5, 10, colour), text(i * PANEL_WIDTH + 15, 14, label)]
    for place, row in enumerate(rows):
        line, column = divmod(place, PANELS_IN_A_ROW)
        x, y = column * PANEL_WIDTH, 44 + line * PANEL_HEIGHT
        parts.append(text(x, y, row.name, ' font-weight="bold"'))
        slowest = max(filter(None, row.times), default=1)
        for i, (ms, colour) in enumerate(zip(row.times, COLOURS, strict=True)):
            length, top = LONGEST_BAR * (ms or 0) / slowest, y + 6 + 13 * i
            label = f"{ms:.1f}{'*' * (row.without_onednn and i == 0)}" if ms else "fails"
            parts += [bar(x, top, length, colour), text(x + length + 4, top + 9, label)]
    height = 44 + -(-len(rows) // PANELS_IN_A_ROW) * PANEL_HEIGHT
    if any(row.without_onednn for row in rows):
        parts.append(text(0, height - 4, "* without oneDNN, with which the original fails"))
    size = f'width="{PANELS_IN_A_ROW * PANEL_WIDTH}" height="{height}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img" fill="{TEXT}" '
            f'viewBox="0 0 {PANELS_IN_A_ROW * PANEL_WIDTH} {height}" '
            'font-family="Helvetica, Arial, sans-serif" font-size="12">',
            f"<title>The time of each model: {', '.join(LEGEND)}</title>",
            *parts,
            "</svg>\n",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", type=Path)
    parser.add_argument("names", nargs="*", help="only these models")
    parser.add_argument("--target", default="onednn")
    parser.add_argument("--seconds", type=float, default=4.0, help="for each model")
    parser.add_argument("--chart", type=Path, help="draw the times in this .svg file")
    options = parser.parse_intermixed_args()
    folders = [
        case.parent
        for case in sorted(options.models.glob("*/case.json"))
        if "usual_shapes" in json.loads(case.read_text())
        and (case.parent.name in options.names or not options.names)
    ]
    if not folders:
        parser.error(f"no such model with usual shapes in {options.models}")
    times = ("Original, ms", "Ours, ms", "ONNX Runtime, ms")
    print_line("Model", *times, "Speed over the original", "Speed over ONNX Runtime")
    print_line("---", *["---:"] * 5)
    rows = []
    with Runtimes() as runtimes:
        for folder in folders:
            rows.append(measure(runtimes, folder, options.target, options.seconds))
            print_row(rows[-1])
    print_summary(rows)
    if options.chart:
        options.chart.write_text(chart(rows), "utf-8")


if __name__ == "__main__":
    main()
