"""The report in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright
from support import saved, signal_table

pytestmark = pytest.mark.slow
MARKUP = '<img src=x onerror="document.title=1"><script>document.title="ran"</script>$x^$'


@pytest.fixture
def page():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "Install Chromium, as .ci/run does."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser.new_page(viewport={"width": 1100, "height": 720}, bypass_csp=True)
        browser.close()


def test_users_text_stays_text_and_the_first_screen_has_the_claim(cli, here, page):
    rows = signal_table().replace({"label": {"sweet": MARKUP}, "colour": {"red": MARKUP}})
    rows = rows.rename(columns={"size": f"a{MARKUP}", "label": f"b{MARKUP}"})
    flags = (
        "--target",
        4,
        "--learner",
        "knn",
        "--learner",
        "knn:k=5",
        "--max-error",
        0.05,
        "--by",
        "colour",
        "--untracked",
    )
    cli(
        "sweep",
        saved(rows, here / "<b>.csv"),
        *flags,
        "--splits",
        "1,10",
        "--select",
        "1,0.5",
        "--out",
        "b",
    )
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((here / "b" / "report.html").as_uri())

    assert (page.title(), len(requests)) == ("Certificate for <b>.csv", 1)
    assert page.locator("img, script").count() == 0
    assert page.inner_text("body").count(MARKUP) > 10
    assert page.locator("svg").count() == 5

    def on_screen(*parts):
        boxes = (page.locator(part).bounding_box() for part in parts)
        return all(0 <= box["y"] < 720 - box["height"] for box in boxes)

    assert on_screen(".recommendation", "#sweep .banner.missed", "svg >> nth=0")
    assert "misclassifies at most" in page.inner_text("#sweep .banner")
    page.click("#sweep .banner a")
    assert on_screen(
        ".sentence",
        ".banner.missed >> nth=1",
        ".verdict-False >> nth=0",
        "text=Issued",
        "text=Signed by",
    )
    page.set_viewport_size({"width": 700, "height": 900})
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 700
