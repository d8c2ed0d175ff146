"""A page's table, drawn in the terminal."""

import sys

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from flightsw.errors import printable
from sil.analysis.page.blocks import Cell, Table

_COLOURS = {"good": "green", "warn": "yellow", "bad": "red"}
_SHORT = {
    "Finished": "Fin.",
    "finished": "fin.",
    "Lowering": "Lower",
    "Corridor exceedances": "Over corr.",
    "Chance of loss": "Loss chance",
    ", m/s": " m/s",
    ",": "",
    " ": "\n",
}


def terminal() -> Console:
    width = None if sys.stdout.isatty() else 1000  # do not wrap output to a file or a pipe
    return Console(markup=False, emoji=False, highlight=False, width=width)


def drawn(table: Table) -> RichTable:
    """The table for `rich` to print. Headings are abbreviated and split into lines, for width."""
    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    for column, title in enumerate(map(printable, table.head)):
        for long, short in _SHORT.items():
            title = title.replace(long, short)
        grid.add_column(
            title, justify="left" if column in table.words else "right", overflow="fold"
        )
    for row in table.rows:
        grid.add_row(*(_text(Cell(cell) if isinstance(cell, str) else cell) for cell in row))
    return grid


def _text(cell: Cell) -> Text:
    """Put each end of an interval on its own line, so that no number is split by wrapping."""
    detail = f"\n{cell.detail}".replace("–", "–\n").replace(" to ", "\nto ").replace("; ", ";\n")
    words = printable(cell.text), _COLOURS.get(cell.style, "")
    return Text.assemble(words, (detail * bool(cell.detail), "dim"))
