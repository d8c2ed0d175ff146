"""A table as a CSV file that a spreadsheet can compute with."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from sil.analysis.page.blocks import NONE, Cell, Table

_FIGURE = re.compile(r"([+−-]?\d[\d,]*(?:\.\d+)?(?:e[+−-]?\d+)?) ?(\D*)")  # number, unit
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def is_formula(text: str) -> bool:
    """Whether a spreadsheet would evaluate this text as a formula."""
    return bool(_FORMULA.match(text))


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    """The rows as CSV. Formula-like text is prefixed with `'`, so no spreadsheet runs it."""
    csv.writer(file := io.StringIO()).writerows(
        [f"'{value}" if isinstance(value, str) and is_formula(value) else value for value in row]
        for row in rows
    )
    return file.getvalue()


def table_csv(table: Table, edit: Callable[[str], str] = str) -> str:
    """The table as CSV, with plain numbers, and extra columns for intervals and notes."""
    columns: list[tuple[str, list[Any]]] = []
    for place, cells in enumerate(zip(*table.rows, strict=True)):
        name = table.head[place] if table.head else ("Item", "Value")[place > 0]
        whole = [Cell(cell) if isinstance(cell, str) else cell for cell in cells]
        columns += _columns(name, whole if place in table.words else [*map(_read, whole)])
    rows = zip(*([name, *values] for name, values in columns), strict=True)
    return csv_text([edit(each) if isinstance(each, str) else each for each in row] for row in rows)


def _read(cell: Cell) -> Cell:
    """Fill in a cell's missing `value` and `unit` by parsing its text, if that is a number."""
    if cell.value is not None or not (found := _FIGURE.fullmatch(cell.text)):
        return cell
    digits = found[1].replace(",", "").replace("−", "-")
    return replace(cell, value=int(digits) if digits.isdigit() else float(digits), unit=found[2])


def _columns(name: str, cells: Sequence[Cell]) -> Iterator[tuple[str, list[Any]]]:
    figures = [cell for cell in cells if cell.text not in ("", NONE)]
    if all(cell.value is not None for cell in figures):
        units = {cell.unit for cell in figures}
        title = ", ".join([name, *filter(None, units)]) if len(units) == 1 else name
        yield title, [cell.value for cell in cells]
        if any(cell.bounds for cell in cells):
            for end, side in enumerate(("low", "high")):
                yield f"{title} {side}", [cell.bounds and cell.bounds[end] for cell in cells]
        if len(units) > 1:
            yield f"{name} unit", [cell.unit for cell in cells]
    else:
        yield name, [cell.text for cell in cells]
    if any(notes := ["" if cell.bounds else cell.detail for cell in cells]):
        yield f"{name} note", notes
