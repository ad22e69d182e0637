"""Running Graphviz: `dot` on the PATH, or else the copy in pygraphviz."""

import importlib.util
import shutil
import subprocess
import sys

from rewrite.errors import RefusedError

TIME_LIMIT = 60.0  # seconds

# Between the graphs of one run. It is a comment in DOT, and no label has a line break.
NEXT_GRAPH = "\n// next graph\n"

# In a process of its own, since a layout inside this one could not be stopped.
_WITH_PYGRAPHVIZ = f"""
import sys, pygraphviz
for source in sys.stdin.buffer.read().decode().split({NEXT_GRAPH!r}):
    sys.stdout.buffer.write(pygraphviz.AGraph(string=source).draw(format=sys.argv[1], prog="dot"))
"""


class NoGraphvizError(RefusedError):
    """Nothing is installed that can lay a graph out."""


def render(source: str, format: str, time_limit: float = TIME_LIMIT) -> bytes:
    """Turn DOT into "svg", "png" or "pdf", or into "json0" for the positions alone."""
    try:
        done = subprocess.run(
            _command(format), input=source.encode(), capture_output=True, timeout=time_limit
        )
    except subprocess.TimeoutExpired:
        raise RefusedError(
            f"the layout took more than {time_limit:g} s; draw less with --depth, --inside or "
            "--around, or wait longer with --time-limit"
        ) from None
    except OSError as error:
        raise RefusedError(f"cannot start Graphviz: {error.strerror}") from error
    if done.returncode or not done.stdout:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise RefusedError(f"Graphviz failed: {said or f'exit status {done.returncode}'}")
    return done.stdout


def _command(format: str) -> list[str]:
    if dot := shutil.which("dot"):
        return [dot, f"-T{format}"]
    if importlib.util.find_spec("pygraphviz"):
        return [sys.executable, "-P", "-c", _WITH_PYGRAPHVIZ, format]
    raise NoGraphvizError(
        "pictures need Graphviz: run `pip install 'pir-rewrite[render]'`, "
        "or install Graphviz so that `dot` is on the PATH"
    )
