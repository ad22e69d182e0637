"""Time `pirw draw` to SVG against `pirw info`, on every program in a folder tree.

    python benchmarks/drawing.py FOLDER [--repeats N] [--cpu]

Both run as a user runs them, start-up and Graphviz included, in turns; the least time of each
counts. The exit status is 1 if a drawing is not SVG, or takes longer than its bound.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

from rewrite.formats import scan_tree

PIRW = Path(sys.executable).with_name("pirw")
BOUND, BOUND_FOR_LARGEST, LARGEST = 5, 10, 3
SVG = "{http://www.w3.org/2000/svg}"


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(clock: Callable[[], float], *arguments: str | Path) -> float:
    start = clock()
    subprocess.run([PIRW, *arguments], check=True, stdout=subprocess.DEVNULL)
    return clock() - start


def count_boxes(picture: Path) -> int:
    groups = ElementTree.parse(picture).iter(f"{SVG}g")
    return sum(group.get("class") == "node" for group in groups)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=3, metavar="N")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, on a busy machine")
    options = parser.parse_args()
    clock = cpu_of_children if options.cpu else time.perf_counter
    names = sorted(
        scan_tree(options.folder).programs,
        key=lambda name: -(options.folder / name).stat().st_size,
    )
    ratios, misses = [], []
    print(f"{'boxes':>6}{'info s':>8}{'draw s':>8}{'ratio':>7}  program")
    with tempfile.TemporaryDirectory() as scratch:
        picture = Path(scratch, "picture.svg")
        for rank, name in enumerate(names):
            path = options.folder / name
            turns = [
                (seconds(clock, "info", path), seconds(clock, "draw", path, "-o", picture))
                for _ in range(options.repeats)
            ]
            info, draw = map(min, zip(*turns, strict=True))
            boxes, ratio = count_boxes(picture), draw / info
            print(f"{boxes:>6}{info:>8.2f}{draw:>8.2f}{ratio:>7.2f}  {name}", flush=True)
            ratios.append(ratio)
            if not boxes or ratio >= (BOUND_FOR_LARGEST if rank < LARGEST else BOUND):
                misses.append(name)
    print(f"{len(ratios)} programs: median {statistics.median(ratios):.2f}, most {max(ratios):.2f}")
    if misses:
        sys.exit(f"empty or too slow: {', '.join(misses)}")


if __name__ == "__main__":
    main()
