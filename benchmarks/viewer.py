"""Measure the page of `pirw draw`: its size, the time to write it, and how soon it answers.

    python benchmarks/viewer.py [MODEL...] [--ops N] [--cpu]

Each model's page is written in turns with `pirw info`, and the least time of each counts. Then two
programs of N ops are made, one in layers and one flat with irregular edges, and their pages are
tried in Chromium. The exit status is 1 if a figure is over its bound.
"""

import argparse
import random
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from drawing import cpu_of_children, seconds
from playwright.sync_api import sync_playwright

import rewrite

MOST_MEGABYTES, MOST_TIMES_INFO, MOST_SECONDS_TO_ANSWER = 5, 10, 1

SEARCH = "search.value = {!r}; search.dispatchEvent(new Event('input'))"
ENTER = "{}.dispatchEvent(new KeyboardEvent('keydown', {{key: 'Enter', bubbles: true}}))"
ACTIONS = {
    "open a box": ENTER.format("document.querySelector('.box.group')"),
    "find one op": SEARCH.format("tanh"),
    "go to it": ENTER.format("search"),
    "find most ops": SEARCH.format("f32"),
}
NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def large_program(count: int, is_flat: bool) -> rewrite.Program:
    """Each op adds one of the last 30 values to the last, and the one in the middle is a tanh."""
    choose = random.Random(0)
    lines = ['%v0 = data(name="x") : f32[2]']
    for i in range(count):
        other = max(0, i - (choose.randrange(30) if is_flat else 3))
        call = f"tanh(%v{i})" if i == count // 2 else f"add(%v{i}, %v{other})"
        layer = "" if is_flat else f'@{{struct_name="/Stage_{i // 2000}/Block_{i // 40}/"}}'
        lines.append(f"%v{i + 1} = {call} {layer}")
    return rewrite.parse("\n".join([*lines, f"fetch(%v{count})"]))


def write(source: Path, page: Path, clock: Callable[[], float], turns: int) -> tuple[float, float]:
    """The page's megabytes, and the time to write it as a multiple of that of `pirw info`."""
    times = [
        (seconds(clock, "info", source), seconds(clock, "draw", source, "-o", page))
        for _ in range(turns)
    ]
    info, draw = map(min, zip(*times, strict=True))
    megabytes = page.stat().st_size / 1e6
    print(f"{source.name}: {megabytes:.1f} MB in {draw:.1f} s, {draw / info:.1f} times `pirw info`")
    return megabytes, draw / info


def slow_actions(page: Path, count_cpu: bool) -> Iterator[str]:
    """Each action is timed up to the frame after the one that shows its result."""
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tools = tab.context.new_cdp_session(tab)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def cpu_of_page() -> float:
            metrics = tools.send("Performance.getMetrics")["metrics"]
            return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

        clock = cpu_of_page if count_cpu else time.perf_counter
        start = clock()
        tab.goto(page.as_uri(), timeout=300_000)
        tab.evaluate(NEXT_FRAME)
        print(f"  {clock() - start:5.2f} s  load")
        for name, action in ACTIONS.items():
            start = clock()
            tab.evaluate(f"{action}; {NEXT_FRAME}")
            taken = clock() - start
            print(f"  {taken:5.2f} s  {name}", flush=True)
            if taken > MOST_SECONDS_TO_ANSWER:
                yield name
        assert tab.text_content(".selected .title") == "tanh"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", type=Path, nargs="*", metavar="MODEL")
    parser.add_argument("--ops", type=int, default=100_000, metavar="N", help="0 leaves them out")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, on a busy machine")
    options = parser.parse_args()
    clock = cpu_of_children if options.cpu else time.perf_counter
    misses = []
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch, "page.html")
        for model in options.models:
            megabytes, ratio = write(model, page, clock, turns=3)
            if megabytes >= MOST_MEGABYTES or ratio > MOST_TIMES_INFO:
                misses.append(model.name)
        for name in ("layered", "flat") if options.ops else ():
            source = Path(scratch, f"{name}.json")
            rewrite.save(large_program(options.ops, name == "flat"), source)
            write(source, page, clock, turns=1)
            misses += [f"{action} ({name})" for action in slow_actions(page, options.cpu)]
    if misses:
        sys.exit(f"too large or too slow: {', '.join(misses)}")


if __name__ == "__main__":
    main()
