"""The code on each page of the manual runs, top to bottom, and gives the output that is shown.

A Python block that starts with `# NAME.py` is saved as that file, and the others form one script.
In a console block, `$` starts a command, and `...` in its output stands for anything.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PROGRAMS = {
    "python": [sys.executable],
    "pirw": [sys.executable, "-c", "from rewrite.cli import main; main(prog_name='pirw')"],
}


def blocks(page):
    return re.findall(r"^```(python|console)\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S)


def run(words, folder):
    return subprocess.run(
        [*PROGRAMS[words[0]], *words[1:]],
        cwd=folder,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


def assert_session(session, folder):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.M):
        output = run(shlex.split(command, comments=True), folder).stdout
        pattern = ".*".join(map(re.escape, re.split(r"^\.\.\.\n|\.\.\.", shown, flags=re.M)))
        assert re.fullmatch(pattern, output, re.S), f"$ {command}\n{output}"


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_the_code_runs(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    script = []
    for language, text in blocks(page):
        if language == "console":
            assert_session(text, tmp_path)
        elif named := re.match(r"# (\w+\.py)\n", text):
            (tmp_path / named[1]).write_text(text, "utf-8")
        else:
            script.append(text)
    (tmp_path / "page.py").write_text("\n".join(script), "utf-8")
    done = run(["python", "page.py"], tmp_path)
    assert done.returncode == 0, done.stdout


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```$|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.M | re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[[^]]*\]\(docs/([\w-]+\.md)\)", PAGES[0].read_text("utf-8"), re.M)
    assert sorted(listed) == [page.name for page in PAGES[1:]]


def test_the_map_of_the_code_names_real_files():
    text = (ROOT / "docs/architecture.md").read_text("utf-8")
    paths = re.findall(r"`((?:rewrite|passes|tests)/[\w/.]+)`", text)
    assert paths and not [path for path in paths if not (ROOT / path).exists()]
