"""Where the results came from."""

from ground.epoch import parse_utc
from ground.scenario import to_toml
from sil.analysis.page import Cell, Listing, Section, Table
from sil.analysis.report.figures import date, law_cell, words
from sil.analysis.report.verdict import conditions
from sil.analysis.summary import Summary
from sil.bench.results import Run


def _flight_side(run: Run) -> list[list[str]]:
    if side := run.record.side:
        held = f"{side.name}, with configuration {side.config_checksum}"
        return [["Flight software", f"compiled, and started on its own: {held}"]]
    return [["Flight software", f"the exported C, on {run.record.target}"]] * bool(
        run.record.target
    )


def provenance(run: Run, summary: Summary) -> Section:
    record = run.record
    facts = [
        ["Run", conditions(run)],
        ["Started", date(parse_utc(record.started_utc))],
        ["Software", f"aerobrake {record.version}, {record.backend} back end"],
        *_flight_side(run),
        *([words(key).capitalize(), value] for key, value in record.machine.items()),
    ]
    hashes: list[list[str | Cell]] = [
        [law_cell(summary, law.name), name, Cell(digest, style="code")]
        for law in record.guidance
        for name, digest in law.hashes.items()
    ]
    hashes += [
        ["scenario", path, Cell(digest, style="code")]
        for path, digest in record.files.items()
        if path.startswith("inputs/")
    ]
    return Section(
        "Provenance",
        "run.json holds all of this. These are simulated results from prototype software.",
        [
            Table("This run", [], facts, words=(0, 1), shape="half"),
            Table("Files", ["For", "File", "SHA-256"], hashes, words=(0, 1, 2), shape="half"),
            Listing("The scenario in full", to_toml(run.scenario)),
        ],
    )
