"""The HTML pages, opened from file:// in Chromium and in Firefox.

No test may cause a request or a console message. A browser is slow to start, so all tests share
one tab of each, and each page is written once.
"""

import functools
import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import rewrite
from rewrite.cli import main
from rewrite.ir import ArrayWeight
from tests.support.browsers import find_browser, launch
from tests.support.pictures import HOSTILE_NAMES, named, needs_graphviz

pytestmark = needs_graphviz

DEMO = Path(__file__).resolve().parents[2] / "examples" / "demo"
VISITS = itertools.count()
WINDOW = {"width": 1200, "height": 800}
HOSTILE = " ".join(HOSTILE_NAMES)
HAZARD = """
    %x = data(name="x") : f32[3,4]
    %view = transpose(%x, perm=[1,0])
    %written = relu_(%x)
    %y = matmul(%view, %written)
    fetch(%y)
"""
LOOP = """
    %zero = full(shape=[], value=0, dtype="float32")
    %limit = full(shape=[], value=7.5, dtype="float32")
    %go = less_than(%zero, %limit)
    %count, %last = while(%go, %zero, %v120) {
        ^(%i, %carried)
        %more = scale(%i, scale=1, bias=1)
        %turned = sin(%carried)
        %again = less_than(%more, %limit)
        yield(%again, %more, %turned)
    }
    fetch(%last)
"""


def network(changed=False):
    """Three blocks, then a loop. A block has a head of 20 ops and a tail of 20.

    The head of block N starts with a product of [2,4] and [4,4], taken N + 1 times, and its tail
    has a tanh. The changed form differs in three ops of Block_1.
    """
    lines = ['%v0 = data(name="x") : f32[2,4]']
    for i in range(120):
        block, place = divmod(i, 40)
        call = f"tanh(%v{i})" if place == 30 else f"relu(%v{i})"
        if place <= block:
            lines.append(f'%w{i} = parameter(name="w{i}") : f32[4,4]')
            call = f"matmul(%v{i}, %w{i})"
        elif i == 45:
            call = f"leaky_relu(%v{i}, negative_slope={0.5 if changed else 0.25})"
        elif i == 65:
            call = f"{'cos' if changed else 'exp'}(%v{i})"
        layer = f"/Net/Block_{block}/{'Head' if place < 20 else 'Tail'}/"
        lines.append(f'%v{i + 1} = {call} @{{struct_name="{layer}"}}')
    program = rewrite.parse("\n".join([*lines, LOOP]))
    for value in program.parameters.values():
        value.op.weight = ArrayWeight(np.arange(-3, 13, dtype="float32").reshape(4, 4))
    leaky = next(op for op in program.walk() if op.short_name == "leaky_relu")
    leaky.attrs["op_callstack"] = ('  File "net.py", line 12, in forward', "    x = self.act(x)")
    return program


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The page of this name, written on first use."""
    folder = tmp_path_factory.mktemp("pages")

    def saved(name, program):
        rewrite.save(program, folder / f"{name}.json")
        return folder / f"{name}.json"

    model = saved("network", network())
    commands = {
        "network": ["draw", model, "--depth", 1, "-o"],
        "default": ["draw", model, "-o"],
        "diff": ["draw", model, "--diff", saved("changed", network(changed=True)), "-o"],
        "hazard": ["draw", saved("hazard", rewrite.parse(HAZARD)), "--hazards", "-o"],
        "names": ["draw", saved("names", with_weight(named(HOSTILE))), "-o"],
        "rule": ["draw", "--rule", "merge_transposes", "-o"],
        "report": ["optimize", DEMO, "-o", folder / "out", "--no-check", "--report"],
    }

    @functools.cache
    def write(name):
        result = CliRunner().invoke(
            main, list(map(str, [*commands[name], folder / f"{name}.html"]))
        )
        assert result.exit_code == 0, result.output
        return (folder / f"{name}.html").as_uri()

    return write


def with_weight(program):
    program.block.ops[0].weight = ArrayWeight(np.zeros(2, "float32"))
    return program


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def tab(request):
    """Chromium starts with a light theme, and Firefox with a dark one."""
    api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    if not find_browser(request.param):
        pytest.skip(f"{request.param} is not on the PATH")
    with api.sync_playwright() as playwright:
        browser = launch(playwright, request.param, dark=request.param == "firefox")
        page = browser.new_page(viewport=WINDOW, color_scheme="null")
        page.is_dark, page.complaints = request.param == "firefox", []
        page.on(
            "request", lambda sent: sent.is_navigation_request() or page.complaints.append(sent)
        )
        page.on("console", lambda message: page.complaints.append(message.text))
        page.on("pageerror", lambda error: page.complaints.append(error))
        page.on("dialog", lambda dialog: (page.complaints.append(dialog.message), dialog.dismiss()))
        yield page
        browser.close()


@pytest.fixture
def visit(tab, written):
    def go(name, address=""):
        tab.goto(f"{written(name)}?{next(VISITS)}{address}")  # a new query makes it load anew
        return tab

    tab.complaints.clear()
    yield go
    assert tab.evaluate("performance.getEntriesByType('resource').length") == 0
    assert tab.complaints == []


def texts(page, selector):
    script = "s => [...document.querySelectorAll(s)].map(e => e.innerText ?? e.textContent)"
    return page.evaluate(script, selector)


def rectangle(page, selector):
    script = "s => document.querySelector(s).getBoundingClientRect().toJSON()"
    return page.evaluate(script, selector)


def click(page, selector, words):
    """Click the first such element with these words, with the mouse, after panning to it."""
    script = """([selector, words]) => {
        const found = [...document.querySelectorAll(selector)].find(e => e.textContent === words);
        found.closest("svg [tabindex]")?.focus({ focusVisible: true });
        if (!found.closest("svg")) found.scrollIntoView({ block: "nearest" });
        const { x, y, height } = found.getClientRects()[0];
        return [x + 4, y + height / 2];
    }"""
    page.mouse.click(*page.evaluate(script, [selector, words]))


def find(page, query):
    """Type a search, and return what the page says of it."""
    page.keyboard.press("/")
    page.keyboard.insert_text(query)
    return texts(page, "#found")[0]


def path(page):
    return texts(page, "nav a, nav b")


def titles(page):
    return texts(page, "[data-item] .title")


def details(page):
    return " ".join(texts(page, "#details:not([hidden])")[0].split())


def is_in_sight(page, selector):
    box, figure = rectangle(page, selector), rectangle(page, f"figure:has({selector})")
    bottom = min(figure["bottom"], page.viewport_size["height"])
    is_across = figure["left"] <= box["left"] < box["right"] <= figure["right"]
    return is_across and max(figure["top"], 0) <= box["top"] < box["bottom"] <= bottom + 1


def test_layers_open_and_close(visit):
    page = visit("network")
    assert "relu" not in titles(page)  # only what is open is drawn
    click(page, ".title", "Block_1")
    assert path(page) == ["program", "Net", "Block_1"]
    click(page, ".title", "Tail")
    assert path(page) == ["program", "Net", "Block_1", "Tail"]
    assert titles(page) == [*["relu"] * 5, "exp", *["relu"] * 4, "tanh", *["relu"] * 9]
    click(page, ".outside .title", "to matmul")
    assert path(page) == ["program", "Net", "Block_2", "Head"]
    click(page, "nav button", "↑ close")
    assert (path(page)[-1], texts(page, ".selected .title")) == ("Block_2", ["Head"])
    click(page, "nav a", "program")
    assert path(page) == ["program"]


def test_search_counts_ops_and_goes_to_each(visit):
    page = visit("network")
    assert find(page, "TANH") == "3 found"
    assert len(texts(page, "#list a")) == 3
    for block in (0, 1, 2, 0):
        page.keyboard.press("Enter")
        assert path(page)[2:] == [f"Block_{block}", "Tail"]
        assert texts(page, ".selected .title") == ["tanh"]
    assert is_in_sight(page, ".selected")
    page.keyboard.press("Shift+Enter")
    assert texts(page, "#found") == ["3 of 3"]


def test_search_finds_constants_and_leaves_nothing_behind(visit):
    page = visit("network", "#q=parameter")
    assert texts(page, "#found") == ["6 found"]
    assert find(page, "no such op") == "0 found"
    page.fill("#search", "value = 7.5")
    page.keyboard.press("Enter")
    assert "pd_op.full" in details(page)
    assert texts(page, ".selected .title") == ["less_than"]
    page.fill("#search", "")
    assert texts(page, ".hit, .searching, #found:not(:empty)") == []
    assert texts(page, "#list b") == ["Net", "while at op 130"]


def test_details_link_values_and_tell_of_weights_and_source(visit):
    page = visit("network")
    find(page, "w41")
    page.keyboard.press("Enter")
    assert "f32[4,4] from -3 to 12" in details(page)
    click(page, "#details a", texts(page, "#details a")[0])  # its reader
    assert "transpose_x false" in details(page)  # a default, which the box leaves out
    page.add_style_tag(content="#details { max-height: 200px }")
    assert page.evaluate("details.scrollTop = 50, details.scrollTop") > 0
    click(page, "#details a", texts(page, "#details a")[0])  # the producer of its x
    assert "w40" in details(page)
    assert page.evaluate("details.scrollTop") == 0
    find(page, "net.py")
    page.keyboard.press("Enter")
    assert "source net.py:12: x = self.act(x)" in details(page)


def test_a_loop_opens_and_each_carried_value_has_its_own_details(visit):
    page = visit("default")
    assert "sin" not in titles(page)
    click(page, ".title", "while at op 130")
    assert "sin" in titles(page)
    told = []
    for box in page.locator(".box.value").all():
        box.press("Enter")
        told.append(re.findall(r"(start|next) %\d+ from (\w+)", details(page)))
    assert told == [[("start", "full"), ("next", "scale")], [("start", "relu"), ("next", "sin")]]


def test_a_diff_marks_each_op_and_steps_through_the_changes(visit):
    page = visit("diff")
    assert texts(page, "#step") == ["3 changes"]
    click(page, "button", "next")
    assert texts(page, ".selected .title") == ["~ leaky_relu"] * 2
    assert texts(page, ".differs > *") == ["negative_slope", "0.25", "0.5"]
    for title in ("- exp", "+ cos"):
        page.keyboard.press("n")
        assert texts(page, ".selected .title") == [title]
        assert {"- exp", "+ cos"} <= set(titles(page))  # the other side follows
    click(page, "button", "previous")
    assert texts(page, "#step") == ["2 of 3"]
    assert find(page, "changed") == "1 found"
    page.keyboard.press("Enter")
    assert texts(page, ".selected .title") == ["~ leaky_relu"] * 2


def test_a_hazard_has_its_remedy(visit):
    page = visit("hazard")
    assert "write to a copy: call paddle.assign" in texts(page, "#list")[0]
    for title in ("transpose", "relu_", "matmul"):
        page.keyboard.press("n")
        assert texts(page, ".selected .title") == [title]


def test_layers_are_coloured_and_sorted_by_cost(visit):
    page = visit("network")
    page.select_option("#measure", "multiply-adds")
    assert texts(page, "#list b") == ["Block_2", "Block_1", "Block_0"]
    assert texts(page, ".cost") == ["32", "64", "96"]  # a product has 2 * 4 * 4
    script = "[...document.querySelectorAll('.costly rect')].map(e => getComputedStyle(e).fill)"
    assert len(set(page.evaluate(script))) == 3
    page.select_option("#measure", "parameters")
    assert texts(page, "#list a small") == ["48, 50% of all", "32, 33% of all", "16, 17% of all"]
    page.select_option("#measure", "activation bytes")
    assert texts(page, ".group .cost") == ["1.28 kB"] * 3  # 40 results of 32 bytes


def test_the_address_holds_the_place_and_back_works(visit):
    page = visit("network")
    click(page, ".title", "Block_2")
    click(page, ".title", "Tail")
    click(page, ".title", "tanh")
    address, told = page.evaluate("location.hash"), details(page)
    page.evaluate("new Promise(done => { onhashchange = () => done(); history.go(-2); })")
    assert (path(page)[-1], texts(page, "#details:not([hidden])")) == ("Block_2", [])
    visit("network", address)
    assert (path(page)[-2:], details(page)) == (["Block_2", "Tail"], told)
    assert is_in_sight(page, ".selected")
    assert path(visit("network", "#in=99999&at=length&by=luck")) == ["program"]


def test_the_keyboard_reaches_everything(visit):
    page = visit("network")
    for _ in range(12):
        if texts(page, ":focus .title") == ["Block_0"]:
            break
        page.keyboard.press("Tab")
    for key in ("Enter", "Tab", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    assert path(page)[2:] == ["Block_0", "Head"]
    assert "pd_op.matmul" in texts(page, "#details:focus")[0]
    page.keyboard.press("Escape")
    assert texts(page, ":focus .title, #details:not([hidden])") == ["matmul"]
    before = rectangle(page, ":focus")
    page.keyboard.press("ArrowDown")
    assert rectangle(page, ":focus")["top"] == pytest.approx(before["top"] - 80, abs=1)
    page.keyboard.press("Backspace")
    assert (path(page)[-1], texts(page, ":focus .title")) == ("Block_0", ["Head"])


def test_pan_and_zoom(visit):
    page = visit("hazard")
    start = rectangle(page, ".box rect")
    page.mouse.move(700, 400)
    page.mouse.down()
    page.mouse.move(600, 450, steps=2)
    page.mouse.up()
    moved = rectangle(page, ".box rect")
    assert (moved["x"] - start["x"], moved["y"] - start["y"]) == pytest.approx((-100, 50), abs=1)
    click(page, "button", "+")
    assert rectangle(page, ".box rect")["width"] == pytest.approx(1.4 * start["width"], rel=0.02)
    near = page.get_attribute("svg", "viewBox")
    page.mouse.move(600, 400)
    page.mouse.wheel(0, 300)
    page.wait_for_selector(f"figure svg:not([viewBox='{near}'])")
    assert rectangle(page, ".box rect")["width"] < start["width"]


def test_the_theme_is_the_systems(visit):
    page = visit("hazard")
    script = """() => {
        const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
        const style = (selector) => getComputedStyle(document.querySelector(selector));
        return [style("body").backgroundColor, style(".write rect").fill, style(".title").fill]
            .map((colour) => {
                canvas.fillStyle = colour;
                canvas.fillRect(0, 0, 1, 1);
                return canvas.getImageData(0, 0, 1, 1).data[1] < 100;
            });
    }"""
    assert page.evaluate(script) == [page.is_dark, page.is_dark, not page.is_dark]


def test_on_a_phone_the_details_do_not_cover_the_picture(visit, tab, request):
    request.addfinalizer(lambda: tab.set_viewport_size(WINDOW))
    tab.set_viewport_size({"width": 375, "height": 700})
    page = visit("network", "#q=tanh")
    page.keyboard.press("n")
    figure, panel = rectangle(page, "figure"), rectangle(page, "#details")
    assert 250 < figure["height"] < figure["bottom"] <= panel["top"] < panel["bottom"] <= 701
    assert is_in_sight(page, ".selected")
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_names_stay_text(visit):
    page = visit("names", "#q=alert")
    assert texts(page, "#found") == ["1 found"]
    click(page, ".title", "data")
    assert f"in {HOSTILE}" in texts(page, "#details td")
    assert f"my.{HOSTILE}" in "".join(texts(page, "#list b"))
    assert len(texts(page, "script")) == 2  # the data and ours


def test_a_rule_has_details(visit):
    page = visit("rule")
    click(page, "[data-item] text", "(the root)")
    assert details(page).count("transpose(") == 2


def test_the_report_finds_ops_rules_and_passes(visit):
    page = visit("report")
    find(page, "swish")
    page.keyboard.press("Enter")
    assert "made by the rule fuse_gated_activation" in details(page)
    assert is_in_sight(page, ".selected")
    for name in ("merge_transposes", "cse"):
        page.fill("#search", name)
        page.keyboard.press("Enter")
        assert name in texts(page, ".sought")[0]
        assert 0 < rectangle(page, ".sought")["top"] < WINDOW["height"]
