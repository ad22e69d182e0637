"""The HTML pages, in headless Chromium. No test may cause a request or a console error."""

import shutil
from pathlib import Path

import pytest

from tests.support.pictures import HOSTILE_NAMES, layered, named, needs_graphviz
from tests.support.samples import SAMPLE

pytestmark = needs_graphviz

DEMO = Path(__file__).resolve().parents[2] / "examples" / "demo"


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with api.sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    context = browser.new_context(offline=True, viewport={"width": 1200, "height": 800})
    page, visited, requests, complaints = context.new_page(), [], [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))

    def go(path):
        visited.append(path.as_uri())
        page.goto(visited[-1])
        return page

    yield go
    context.close()
    assert (requests, complaints) == (visited, [])


@pytest.fixture
def drawing(pirw, saved, visit, tmp_path):
    def draw(program, *options):
        assert pirw("draw", saved(program), "-o", tmp_path / "a.html", *options).exit_code == 0
        return visit(tmp_path / "a.html")

    return draw


def box(page, title):
    return page.locator(f'[data-details]:has(text:text-is("{title}"))').first


def test_a_click_shows_details_and_escape_hides_them(drawing):
    page = drawing(SAMPLE)
    assert page.locator("#details").is_hidden()
    box(page, "matmul").click()
    details = page.inner_text("#details")
    assert "pd_op.matmul" in details
    assert "transpose_x = false" in details  # a default, which the box leaves out
    page.keyboard.press("Escape")
    assert page.locator("#details").is_hidden()


def test_search_counts_and_goes_to_each(drawing):
    page = drawing(SAMPLE)
    page.keyboard.press("/")
    page.keyboard.type("LAYER_norm")
    assert page.inner_text("#found").startswith("1 found")
    page.keyboard.press("Enter")
    assert "pd_op.layer_norm" in page.inner_text("#details")
    assert 0 < box(page, "layer_norm").bounding_box()["y"] < 800
    page.fill("#search", "no such op")
    assert (page.inner_text("#found"), page.locator(".hit").count()) == ("0 found", 0)


def test_search_looks_into_collapsed_boxes(drawing):
    page = drawing(layered(10, 20).replace("relu(%v110)", "tanh(%v110)"))
    page.fill("#search", "tanh")
    page.keyboard.press("Enter")
    details = page.inner_text("#details")
    assert "Block_5" in details
    assert "pd_op.tanh" in details
    assert "pd_op.relu" not in details


def test_pan_and_zoom(drawing):
    page = drawing(SAMPLE)
    node = box(page, "matmul")
    start = node.bounding_box()
    page.mouse.move(1000, 400)
    page.mouse.down()
    page.mouse.move(900, 450, steps=2)
    page.mouse.up()
    moved = node.bounding_box()
    assert (moved["x"] - start["x"], moved["y"] - start["y"]) == pytest.approx((-100, 50), abs=1)
    page.click("[aria-label='Zoom in']")
    assert node.bounding_box()["width"] == pytest.approx(1.4 * start["width"], rel=0.02)
    near = page.get_attribute("svg", "viewBox")
    page.mouse.move(600, 400)
    page.mouse.wheel(0, 200)
    page.wait_for_selector(f"svg:not([viewBox='{near}'])")
    assert node.bounding_box()["width"] < start["width"]


def test_names_stay_text(drawing):
    name = " ".join(HOSTILE_NAMES)
    page = drawing(named(name))
    box(page, "data").click()
    assert f"name = in {name}" in page.text_content("#details")
    assert page.locator("script").count() == 1


def test_the_report_is_searched_and_clicked(pirw, visit, tmp_path):
    pirw("optimize", DEMO, "-o", tmp_path / "out", "--report", tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    assert page.inner_text(".notice.good").startswith("checked")
    box(page, "+ swish").click()
    assert "made by the rule fuse_gated_activation" in page.inner_text("#details")
    page.fill("#search", "pd_op.sigmoid")
    page.keyboard.press("Enter")
    assert "pd_op.sigmoid" in page.inner_text("#details")
    assert 0 < page.locator(".selected").bounding_box()["y"] < 800
