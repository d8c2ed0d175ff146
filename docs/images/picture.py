"""Photograph four of a run's charts for the README: `python docs/images/picture.py RUN`."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from sil.page import Section, write_page
from sil.report.bands import bands
from sil.report.example import example
from sil.results import Run
from sil.summary import summarise

CHARTS_ONLY = """<style>
header, h2, .lead, figcaption { display: none } main { padding: 14px } .sky .plot { width: 300px }
</style>"""

run = Run.open(Path(sys.argv[1]))
summary = summarise(run)
orbits, heat, burns, _ = example(run, summary).blocks
apoapsis, *_ = bands(run, summary).blocks
with TemporaryDirectory() as folder:
    page = Path(folder) / "page.html"
    write_page(page, "", "", [Section("", "", [orbits, heat, apoapsis, burns])])
    page.write_text(page.read_text("utf-8") + CHARTS_ONLY, "utf-8")
    picture = Path(__file__).with_name("campaign.png")
    options = ["--headless", "--no-sandbox", "--hide-scrollbars", "--window-size=1100,785"]
    subprocess.run(["chromium", *options, f"--screenshot={picture}", page.as_uri()], check=True)
