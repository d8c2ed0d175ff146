"""Pages as Chromium shows them."""

import csv
import shutil
import subprocess
from contextlib import contextmanager
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect, sync_playwright

from sil.analysis.page import Cell, Chart, Section, Source, Table, write_page
from sil.analysis.report import write_report
from sil.bench.campaign import fly
from tests.flying import setup_of

CHROMIUM = shutil.which("chromium")
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
NAME = '=1+1 <a href="x">b</a> %{y} &amp; $x$'
A4_WIDTH_PX = 703  # between margins of 12 mm; Letter is wider

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@contextmanager
def opened(browser, path):
    """Open a page, and fail if it logs an error or makes a network request."""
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
    write_page(
        tmp_path / "page.html", "", "", [Section("", "", [chart])], source=Source("+m", "9 cases")
    )
    with opened(browser, tmp_path / "page.html") as page:
        assert page.locator(".legendtext").text_content() == NAME
        assert page.locator(".ytitle").text_content() == NAME
        page.locator(".scatterlayer .point").first.hover(force=True)
        shown = page.locator(".hovertext").text_content()
        assert shown == f"{NAME}@mass: −1{NAME}: 1,234.567Interval: 1,000 to 1,500"

        rows = list(csv.reader(saved(page, "Save as CSV").read_text("utf-8-sig").splitlines()))
        assert rows[0] == [
            "series",
            "'@mass",
            f"'{NAME}",
            "from",
            "to",
            "mission",
            "cases",
            "interval",
        ]
        assert rows[1] == [
            f"'{NAME}",
            "-1",
            "1234.567",
            "1000",
            "1500",
            "'+m",
            "9 cases",
            "95% confidence",
        ]
        assert saved(page, "Save as an image").read_bytes().startswith(b"\x89PNG")

        box = page.locator(".nsewdrag").bounding_box()
        page.mouse.move(box["x"] + 0.6 * box["width"], box["y"] + 20)
        page.mouse.down()
        page.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + 150, steps=3)
        page.mouse.up()
        low, high = page.evaluate("plots[0].layout.xaxis.range")
        assert 1 < low < 2 < high < 3
        assert page.locator(".modebar-btn").count() == 5  # and none that uploads


DRAWN = "() => width === innerWidth && plots[0].layout && ![...stale].some(isUnfolded)"

# The largest horizontal overflow of the page or of a table, in pixels.
OVERFLOW = """() => Math.max(
    ...[...document.querySelectorAll("html, .scroll")]
        .map((box) => box.scrollWidth - box.clientWidth))"""


def test_the_report_fits_each_screen_and_the_paper_and_follows_dark_mode(browser, tmp_path):
    settings = "target.apoapsis_radius_km=9000", 'faults=[{name="dust-storm", at_pass=2}]'
    setups = [setup_of("odyssey", *settings, guidance=law) for law in ("ppo", "corridor")]
    with opened(browser, write_report(fly(tmp_path, setups, 3, workers=1))) as page:
        for width in (1280, 768, 390):
            page.set_viewport_size({"width": width, "height": 800})
            page.wait_for_function(DRAWN)
            assert page.evaluate(OVERFLOW) == 0, width

        page.emulate_media(color_scheme="dark")
        page.locator(".plot").first.scroll_into_view_if_needed()
        paper = page.locator(".main-svg").first
        expect(paper).to_have_css("background-color", "rgb(28, 33, 45)")

        page.emulate_media(media="print")
        page.set_viewport_size({"width": A4_WIDTH_PX, "height": 800})
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.evaluate(OVERFLOW) == 0
        assert paper.evaluate("svg => svg.style.background") == "rgb(255, 255, 255)"
        undrawn = page.locator(".plot:not(.js-plotly-plot, details:not([open]) *)")
        assert undrawn.count() == 0 < page.locator(".js-plotly-plot").count()


LINES = [f"law {n}, corridor_w_cm2 [0.05, 0.25], {'density_scale 1.1, ' * 5}end" for n in range(12)]
HEAD = [f"limits.a_long_key_number_{n}" for n in range(20)]


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """A page like that of a sweep over many keys."""
    chart = Chart("Risk", "Mass", "%", log_y=True, floor=0.01)
    for n, label in enumerate(LINES):
        chart.error_bars([1, 2], [n, n + 1], 0, 20, n, label).line([1, 2], [n, n + 1], n, label)
    spent = Table("Spent", ["Law", "kg"], [["=a", Cell("7.7", "33.2 m/s")], ["b", "1"]])
    many = Table("Many", HEAD, [[f"{7_000_100 + n}" for n in range(20)]])
    path = tmp_path_factory.mktemp("wide") / "page.html"
    sections = [Section("", "", [spent, many, chart])]
    write_page(path, "", "", sections, source=Source("mro", "40 cases"))
    return path


# In pixels: the gaps below, above and to the right of the legend, and the plot area's height.
LAYOUT = """() => {
    const box = (name) => document.querySelector(name).getBoundingClientRect();
    const [words, data, plot] = [".legend .scrollbox", ".nsewdrag", ".plot"].map(box);
    return [data.top - words.bottom, words.top - plot.top, plot.right - words.right, data.height];
}"""


def test_a_tall_legend_covers_no_data_on_a_rotated_phone_or_on_paper(browser, wide):
    with opened(browser, wide) as page:
        for size in ((390, 844), (844, 390), (667, 375), (390, 844), "paper"):
            if size == "paper":
                page.evaluate("dispatchEvent(new Event('beforeprint'))")
            else:
                page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
                page.wait_for_function(DRAWN)
            *gaps, height = page.evaluate(LAYOUT)
            assert min(gaps) >= 0 and height > 150, size
        looks = page.locator(".legendlines path").evaluate_all(
            "lines => lines.map(({style}) => style.stroke + style.strokeDasharray)"
        )
        assert len(set(looks)) == len(LINES)


def test_a_saved_chart_lists_each_point_once_and_names_its_mission_and_cases(browser, wide):
    with opened(browser, wide) as page:
        rows = list(csv.reader(saved(page, "Save as CSV").read_text("utf-8-sig").splitlines()))
        assert len(rows) == 1 + 2 * len(LINES)
        assert rows[1] == [LINES[0], "1", "0", "0", "20", "mro", "40 cases", "95% confidence"]
        svg = page.evaluate("Plotly.toImage(pictureOf(plots[0]), {format: 'svg'})")
        assert "mro · 40 cases · Interval: 95% confidence" in unquote(svg)


def test_a_table_is_saved_and_pastes_whole(browser, wide):
    with opened(browser, wide) as page:
        with page.expect_download() as download:
            page.get_by_label("Save the table").first.click()
        assert download.value.suggested_filename == "mro-Spent.csv"
        lines = download.value.path().read_text("utf-8-sig").splitlines()
        assert lines == ["Law,kg,kg note", "'=a,7.7,33.2 m/s", "b,1,"]
        page.evaluate("document.body.append(document.createElement('textarea'))")
        for width in (1280, 390):
            page.set_viewport_size({"width": width, "height": 800})
            page.wait_for_function(DRAWN)
            page.evaluate("getSelection().selectAllChildren(document.querySelector('tbody'))")
            page.keyboard.press("Control+C")
            page.locator("textarea").fill("")
            page.locator("textarea").press("Control+V")
            pasted = page.locator("textarea").input_value()
            assert pasted.strip().splitlines() == ["'=a\t7.7 (33.2 m/s)", "b\t1"], width
            page.locator("textarea").blur()


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="poppler is not installed")
def test_a_wide_table_loses_no_column_in_a_pdf(browser, wide, tmp_path):
    with opened(browser, wide) as page:
        page.pdf(path=tmp_path / "page.pdf", format="A4")
    text = subprocess.check_output(["pdftotext", tmp_path / "page.pdf", "-"], text=True)
    assert [n for n in range(7_000_100, 7_000_120) if str(n) not in text] == []
