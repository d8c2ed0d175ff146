"""Pages as Chromium shows them."""

import csv
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from sil.page import Chart, Section, write_page

CHROMIUM = shutil.which("chromium")
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
NAME = '=1+1 <a href="x">b</a> %{y} &amp; $x$'

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@contextmanager
def opened(browser, path):
    """It may log no error, and ask for nothing but itself."""
    page, troubles = browser.new_page(), []
    page.on("pageerror", troubles.append)
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on("request", lambda asked: asked.url.startswith("http") and troubles.append(asked.url))
    page.goto(path.as_uri())
    yield page
    page.close()
    assert troubles == []


def saved(page, button):
    with page.expect_download() as download:
        page.get_by_label(button).click()
    return download.value.path()


def test_a_chart_shows_exact_values_zooms_and_is_saved_with_text_as_text(browser, tmp_path):
    chart = Chart("Days", "@mass", NAME, log_y=True)
    chart.error_bars([-1, 2, 3], [1234.567, 20, 30], [1000, 0, 25], [1500, 22, 35], 0, NAME)
    write_page(tmp_path / "page.html", "", "", [Section("", "", [chart])])
    with opened(browser, tmp_path / "page.html") as page:
        assert page.locator(".legendtext").text_content() == NAME
        assert page.locator(".ytitle").text_content() == NAME
        page.locator(".scatterlayer .point").first.hover(force=True)
        shown = page.locator(".hovertext").text_content()
        assert shown == f"{NAME}@mass: −1{NAME}: 1,234.567Interval: 1,000 to 1,500"

        rows = list(csv.reader(saved(page, "Save as CSV").read_text("utf-8-sig").splitlines()))
        assert rows[0] == ["series", "'@mass", f"'{NAME}", "from", "to"]
        assert rows[1] == [f"'{NAME}", "-1", "1234.567", "1000", "1500"]
        assert saved(page, "Save as an image").read_bytes().startswith(b"\x89PNG")

        box = page.locator(".nsewdrag").bounding_box()
        page.mouse.move(box["x"] + 0.6 * box["width"], box["y"] + 20)
        page.mouse.down()
        page.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + 150, steps=3)
        page.mouse.up()
        low, high = page.evaluate("plots[0].layout.xaxis.range")
        assert 1 < low < 2 < high < 3
        assert page.locator(".modebar-btn").count() == 5  # and none that uploads
