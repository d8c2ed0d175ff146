"""Screenshot four of a run's charts for the README: `python docs/images/picture.py RUN`."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from sil.analysis.page import Chart, Section, write_page
from sil.analysis.report.bands import bands
from sil.analysis.report.limits import limits_of
from sil.analysis.report.story import Story
from sil.analysis.summary import summarise
from sil.bench.results import Run

CHARTS_ONLY = "header, h2, .lead, figcaption, .modebar { display: none } main { padding: 14px }"
OFFLINE = ["--disable-background-networking"]

run = Run.open(Path(sys.argv[1]))
story = Story.stored(run, limits_of(run), run.guidance[0], 0)
own = {block.title: block for block in story.blocks() if isinstance(block, Chart)}
apoapsis, *_ = bands(run, summarise(run)).blocks
last = own.get("Time of periapsis: error", own["Burns at apoapsis"])
charts = [own["The orbit shrinks"], own["Heat rate"], apoapsis, last]
with TemporaryDirectory() as folder, sync_playwright() as playwright:
    write_page(path := Path(folder) / "page.html", "", "", [Section("", "", charts)])
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
    page = browser.new_page(viewport={"width": 1100, "height": 1000})
    page.goto(path.as_uri())
    page.add_style_tag(content=CHARTS_ONLY)
    page.evaluate("Promise.all(plots.map(draw)).then(() => null)")
    page.locator("main").screenshot(path=Path(__file__).with_name("campaign.png"))
