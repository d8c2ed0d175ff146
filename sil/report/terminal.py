"""How `run` and `report` end: the page, then the results as tables or as JSON."""

import json
import sys
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from flightsw.errors import printable
from sil.page import Cell, Table
from sil.report.comparison import comparison_table, flights_table, heating_table, paired_table
from sil.report.page import write_report
from sil.report.verdict import conditions, remarks, safety_words
from sil.results import Run
from sil.summary import Summary, summarise

_COLOURS = {"good": "green", "warn": "yellow", "bad": "red"}
_SHORT = {
    "Finished": "Fin.",
    "finished": "fin.",
    "Lowering": "Lower",
    ", m/s": " m/s",
    ",": "",
    " ": "\n",
}


def conclude(run: Run, as_json: bool) -> None:
    summary = summarise(run)
    page = write_report(run, summary)
    if as_json:
        print(json.dumps(_about(run) | {"report": str(page)} | summary.to_json(), indent=2))
        return
    width = None if sys.stdout.isatty() else 1000  # a log has no edge to fold at
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    console.print(Text(printable(f"{run.scenario.name}: {conditions(run)}"), "bold"))
    _print_results(console, run, summary)
    print(f"\nReport: {printable(str(page))}")


def _about(run: Run) -> dict[str, Any]:
    settings = {"seed", "cases", "guard", "faults", "backend", "flight", "warnings"}
    where = {"folder": str(run.folder), "scenario": run.scenario.name}
    return where | run.record.model_dump(include=settings)


def _print_results(console: Console, run: Run, summary: Summary) -> None:
    many = run.cases > 1
    console.print(_rich(comparison_table(summary) if many else flights_table(summary)))
    for table in (paired_table(summary), heating_table(summary)):
        if table.rows and many:
            console.print(f"\n{printable(table.title)}", _rich(table))
    lines = []
    for name, law in summary.laws.items():
        answer = [". ".join(safety_words(law))] * (many and bool(law.safety))
        lines += [f"{name}: {line}" for line in (*answer, *remarks(run, law))]
    if lines:
        console.print("", *map(printable, lines), sep="\n")


def _rich(table: Table) -> RichTable:
    """Headings are shortened and stacked, to fit 80 columns."""
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    for column, title in enumerate(table.head):
        for long, short in _SHORT.items():
            title = title.replace(long, short)
        drawn.add_column(title, justify="right" if column else "left", overflow="fold")
    for row in table.rows:
        drawn.add_row(*(_text(Cell(cell) if isinstance(cell, str) else cell) for cell in row))
    return drawn


def _text(cell: Cell) -> Text:
    """An interval's ends are stacked, so that neither is folded in the middle."""
    detail = f"\n{cell.detail}".replace("–", "–\n").replace(" to ", "\nto ") * bool(cell.detail)
    return Text.assemble((printable(cell.text), _COLOURS.get(cell.style, "")), (detail, "dim"))
