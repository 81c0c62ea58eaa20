"""In headless Chromium."""

import base64
import shutil

import numpy as np
import pytest
from pictures import EXAMPLES, HOUSE, shape

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)  # A new label may have to wait for the text encoder.


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, url):
    page, problems = browser.new_page(has_touch=True), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.url.startswith((url, "data:")) or problems.append(request.url))
    page.goto(url)
    yield page
    page.close()
    assert not problems


def draw(page, strokes, device="mouse"):
    box, points = page.locator("canvas").bounding_box(), np.hstack(strokes)
    send = page.context.new_cdp_session(page).send
    for stroke in strokes:
        placed = (np.transpose(stroke) - points.min(axis=1)) / np.ptp(points, axis=1).max() * 0.8 * box["height"]
        path = [{"x": x, "y": y} for x, y in (placed + np.array([box["x"], box["y"]]) + 15).tolist()]
        for phase, point in zip([0, *[1] * (len(path) - 1), 2], [*path, path[-1]], strict=True):
            if device == "touch":
                send(
                    "Input.dispatchTouchEvent",
                    {"type": ("touchStart", "touchMove", "touchEnd")[phase], "touchPoints": [point] * (phase < 2)},
                )
            else:
                kind = ("mousePressed", "mouseMoved", "mouseReleased")[phase]
                send("Input.dispatchMouseEvent", {"type": kind, **point, "button": "left", "pointerType": device})


def best(page):
    return page.locator("#guesses .label").first


@pytest.mark.parametrize(("device", "width"), [("mouse", 1280), ("pen", 800), ("touch", 360)])
def test_a_drawing_gets_guesses_and_photos(page, device, width):
    page.set_viewport_size({"width": width, "height": 800})
    draw(page, HOUSE, device)
    expect(best(page)).to_have_text("house")
    expect(page.locator("figcaption").first).to_have_text("<i>house.png")
    expect(page.locator("figure img").first).to_have_js_property("naturalWidth", 200)
    expect(page.locator("#file")).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_clearing_can_be_undone(page):
    draw(page, shape("triangle"))
    page.click("#clear")
    expect(page.locator("#guesses li")).to_have_count(0)
    page.click("#undo")
    expect(best(page)).to_have_text("triangle")
    page.click("#undo")
    expect(page.locator("#undo")).to_be_disabled()


def test_a_stale_answer_never_replaces_a_newer_one(page):
    held = []
    page.route("**/guess", lambda route: held.append(route), times=1)
    draw(page, shape("triangle"))
    page.click("#clear")
    draw(page, shape("square"))
    expect(best(page)).to_have_text("square")
    with page.expect_event("requestfinished", lambda request: request.url.endswith("guess")):
        held[0].continue_()
    page.wait_for_timeout(200)
    assert best(page).text_content() == "square"


def test_own_and_taught_labels_show_as_text(page):
    draw(page, shape("zigzag"))
    page.fill("#labels", "cat,\n<b>zigzag</b>")
    expect(page.locator("#guesses")).to_contain_text("<b>zigzag</b>")
    page.fill("#lesson", "<img src=x>")
    page.click("#teach")
    expect(best(page)).to_have_text("<img src=x>")
    assert page.locator("#side b, #side img").count() == 0


def test_a_dropped_file_is_named_and_a_bad_one_explained(page):
    def drop(data):
        script = """text => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([Uint8Array.from(atob(text), c => c.charCodeAt(0))], "a.png"));
            return transfer;
        }"""
        page.dispatch_event(
            "canvas", "drop", {"dataTransfer": page.evaluate_handle(script, base64.b64encode(data).decode())}
        )

    drop((EXAMPLES / "bicycle.png").read_bytes())
    expect(best(page)).to_have_text("bicycle")
    drop(b"no picture")
    expect(page.locator("#error")).to_contain_text("not a picture")
