"""The page of a run of 100,000 cases: its size, and the time to write it and to open it.

The run is 200 real cases with two faults, copied under new numbers.
"""

import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

from playwright.sync_api import sync_playwright

from sil.analysis.report import write_report
from sil.bench.campaign import fly
from sil.bench.results import Part, Run
from sil.bench.results.parquet import encode
from tests.flying import setup_of

FLOWN, CASES = 200, 100_000
GOAL_S = 8
FAULTS = ("dust-storm", "missed-burn")
TIMES = """draw(plots[0]).then(() =>
    [performance.getEntriesByType("navigation")[0].loadEventEnd, performance.now()])"""


def tiled(small, folder, cases=CASES):
    shutil.copytree(small.folder / "models", folder / "models")
    run = Run(folder, small.record.model_copy(update={"cases": cases, "part_cases": FLOWN}))
    (folder / "run.json").write_text(run.record.model_dump_json())
    for law, name in enumerate(run.guidance):
        tables = {table: small.read(table, name) for table in run.tables}
        for first in range(0, cases, FLOWN):
            part = Part(law, first, FLOWN)
            moved = {key: rows | {"case": rows["case"] + first} for key, rows in tables.items()}
            run.save(part, [encode(rows, run.stamp(key, part)) for key, rows in moved.items()])
    return run


def main(scenario="odyssey"):
    with TemporaryDirectory() as name, sync_playwright() as playwright:
        small = fly(Path(name, "small"), [setup_of(scenario, faults=FAULTS)], FLOWN)
        run = tiled(small, Path(name, "large"))
        os.sync()  # or the page would wait its turn behind 5 GB of tables
        for _ in range(3):
            began, used = perf_counter(), process_time()
            path = write_report(Run.open(run.folder))
            took = f"{perf_counter() - began:.1f} s ({process_time() - used:.1f} s of CPU)"
            print(f"{path.stat().st_size / 1e6:.1f} MB, written in {took}; the goal is {GOAL_S} s")
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        for _ in range(3):
            page = browser.new_page()
            page.goto(path.as_uri())
            opened_s, drawn_s = (time_ms / 1000 for time_ms in page.evaluate(TIMES))
            print(f"open in {opened_s:.1f} s, with its first chart drawn in {drawn_s:.1f} s")
            page.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
