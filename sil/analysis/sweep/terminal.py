"""A sweep's results as lines for the terminal."""

from collections.abc import Sequence

from flightsw.errors import printable
from sil.analysis.page.terminal import drawn, terminal
from sil.analysis.sweep.findings import (
    conditions,
    first_notes,
    remark_notes,
    results_table,
    stress_notes,
    warning_notes,
)
from sil.analysis.sweep.table import Result
from sil.bench.results.sweep import Sweep

MOST_REMARKS = 30


def print_sweep(sweep: Sweep, results: Sequence[Result]) -> None:
    console, table = terminal(), results_table(sweep, results)
    notes = [
        *(stress_notes(results) if sweep.is_stress else ()),
        *warning_notes(sweep),
        *first_notes(remark_notes(sweep, results), MOST_REMARKS),
    ]
    print(printable(f"{sweep.points[0].scenario.name}: {conditions(sweep)}"), flush=True)
    console.print(drawn(table))
    lines = [*(f"{note.title} {note.text}" for note in notes), table.caption]
    print("", *map(printable, lines), sep="\n")
