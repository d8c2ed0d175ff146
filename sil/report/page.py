"""The report's sections, in order."""

from pathlib import Path

from flightsw.errors import InputError
from sil.page import Section, write_page
from sil.report import comparison, software
from sil.report.bands import bands
from sil.report.example import example
from sil.report.paths import PathFilter
from sil.report.provenance import provenance
from sil.report.spread import spread_sections
from sil.report.verdict import conditions, verdict
from sil.results import Run
from sil.summary import Summary, summarise


def write_report(run: Run, summary: Summary | None = None) -> Path:
    summary = summary or summarise(run)
    tables = [
        comparison.comparison_table(summary),
        comparison.paired_table(summary),
        comparison.outcomes_table(summary),
        comparison.heating_table(summary),
        comparison.saving_table(summary),
    ]
    sections = [
        verdict(run, summary),
        Section("Results", "", [table for table in tables if table.rows]),
        example(run, summary),
        bands(run, summary),
        *spread_sections(run, summary),
        software.guard(summary),
        software.events(summary),
        software.latency(run, summary),
        provenance(run, summary),
    ]
    path, scenario = run.folder / "report.html", run.scenario
    subtitle = " · ".join(filter(None, [scenario.description, conditions(run)]))
    try:
        write_page(path, f"Campaign report: {scenario.name}", subtitle, sections, PathFilter(run))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; `aerobrake report` writes it again") from None
    return path
