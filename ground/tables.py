"""The one reader of users' tables of numbers, as people and spreadsheets save them."""

import csv
import difflib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from flightsw.errors import InputError

MAX_BYTES = 1 << 30
MAX_ROWS = 5_000_000
MAX_TITLE_LINES = 200
_CHUNK_ROWS = 2_000
_DELIMITERS = "\t;,| "


class NoHeader(InputError):
    """No line of the file names any of the columns."""


@dataclass(frozen=True)
class Column:
    name: str
    default: float | None = None  # for a blank cell or no such column; None makes it required
    aliases: tuple[str, ...] = ()
    parse: Callable[[str], float] | None = None  # for cells that are not numbers


@dataclass(frozen=True)
class Table:
    path: Path
    lines: NDArray[np.int64]  # where each row stands in the file
    columns: dict[str, NDArray[np.float64]]

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        return self.columns[name]

    def require(self, name: str, holds: NDArray[np.bool_], expected: str) -> None:
        """Refuse the first row where `holds` is false."""
        if not holds.all():
            row = holds.argmin()
            value = self[name][row]
            raise InputError(f"{self.path}, line {self.lines[row]}: {name} = {value}: {expected}")

    def rows(self, chosen: NDArray[np.intp] | slice) -> "Table":
        columns = {name: values[chosen] for name, values in self.columns.items()}
        return Table(self.path, self.lines[chosen], columns)


def read_table(
    path: Path, columns: Sequence[Column], order: Sequence[str] | None = None, empty: bool = False
) -> Table:
    """The named columns of a file; others are ignored.

    `order` names the leading columns of a file that has no header. `empty` allows no rows.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(
                f"{path}: {path.stat().st_size:,} bytes; expected at most {MAX_BYTES:,}"
            )
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            table = _Reader(path, file, columns, order).read()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except csv.Error as error:
        raise InputError(f"{path}: expected a table in CSV: {error}") from None
    if not empty and not len(table.lines):
        raise InputError(f"{path}: no rows under the header; expected at least one")
    return table


def _key(heading: str) -> str:
    """`Apoapsis Radius (km)` and `apoapsis_radius_km` are the same heading."""
    return re.sub(r"[^a-z0-9]", "", heading.lower())


def _split(lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == " ":
        return map(str.split, lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _cells(line: str, delimiter: str) -> list[str]:
    return next(_split(iter([line]), delimiter), [])


class _Reader:
    def __init__(
        self, path: Path, file: TextIO, columns: Sequence[Column], order: Sequence[str] | None
    ) -> None:
        self.path, self.columns = path, columns
        head = list(islice(file, MAX_TITLE_LINES))
        if any("\0" in line for line in head):
            raise InputError(f"{path}: not plain text in UTF-8; save it as CSV (UTF-8)")
        if order is None:
            self.skipped, self.delimiter, self.headings = self._find_header(head)
        else:
            self.skipped, self.delimiter = self._find_numbers(head, len(order))
            self.headings = list(order)
        self.has_header = order is None
        self.places = {c.name: places[0] for c in columns if (places := self._places(c))}
        self.body = chain(head[self.skipped :], file)
        self.decimal_comma = True if self.delimiter == ";" else None

    def _places(self, column: Column, headings: list[str] | None = None) -> list[int]:
        keys = {_key(name) for name in (column.name, *column.aliases)}
        return [i for i, heading in enumerate(headings or self.headings) if _key(heading) in keys]

    def _find_header(self, head: list[str]) -> tuple[int, str, list[str]]:
        """The line that names the most columns, counted from 1, its delimiter and its cells."""
        required = [column for column in self.columns if column.default is None]
        best: tuple[int, str, list[str]] = (0, ",", [""])
        missing = required
        for number, line in enumerate(head, start=1):
            for delimiter in _DELIMITERS:
                cells = _cells(line.lstrip("#%"), delimiter) or [""]
                absent = [column for column in required if not self._places(column, cells)]
                if len(absent) < len(missing):
                    best, missing = (number, delimiter, cells), absent
            if not missing:
                self._check_headings(best[0], best[2])
                return best
        names = ", ".join(column.name for column in missing)
        if not best[0]:
            raise NoHeader(f"{self.path}: no header found; expected the columns {names}")
        found = ", ".join(best[2])[:300]
        raise InputError(f"{self.path}, line {best[0]}: no column {names}; found {found}")

    def _check_headings(self, line: int, headings: list[str]) -> None:
        """A misspelt optional column would otherwise be ignored in silence."""
        for column in self.columns:
            places = self._places(column, headings)
            if len(places) > 1:
                raise InputError(f"{self.path}, line {line}: two columns give {column.name}")
            for heading in [] if places else headings:
                if difflib.get_close_matches(_key(heading), [_key(column.name)], cutoff=0.75):
                    found = f"{self.path}, line {line}: unknown column {heading!r}"
                    raise InputError(f"{found}; did you mean {column.name}?")

    def _find_numbers(self, head: list[str], width: int) -> tuple[int, str]:
        """How many lines stand above the first row of numbers, and its delimiter."""
        number = re.compile(r"\s*[-+−]?[.,]?\d[\d.,]*(?<!,)([eEdD][-+]?\d+)?\s*")
        for skipped, line in enumerate(head):
            for delimiter in "" if line.startswith("# ") else "\t;| ,":
                numeric = [bool(number.fullmatch(cell)) for cell in _cells(line, delimiter)]
                # One bad cell must not make the first row pass for a title.
                if sum(numeric) >= max(2, len(numeric) / 2):
                    return skipped, delimiter
        raise InputError(f"{self.path}: no rows of numbers found; expected {width} columns of them")

    def _is_remark(self, cells: list[str]) -> bool:
        """Not so a row that is named `#2`, or one that begins with a spreadsheet's `#N/A`."""
        named_row = len(cells) == len(self.headings) and 0 not in self.places.values()
        return not named_row and bool(re.match(r"#(?![A-Z/0]+[!?]?$)", cells[0]))

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        reader, width = _split(self.body, self.delimiter), len(self.headings)
        for count, cells in enumerate(reader, start=1):
            line = self.skipped + getattr(reader, "line_num", count)
            if len(cells) == width and cells[0][:1].isdigit():
                yield line, cells
            elif "".join(cells).strip() and not self._is_remark(cells):
                if self.has_header and "".join(cells[width:]).strip():
                    found = f"{self.path}, line {line}: {len(cells)} cells under {width} headings"
                    raise InputError(f"{found}; are there commas in the numbers?")
                yield line, cells + [""] * (width - len(cells))

    def read(self) -> Table:
        blocks, count = [np.empty((1 + len(self.columns), 0))], 0
        for block in chain(self._tidy_blocks(), self._untidy_blocks()):
            if (count := count + block.shape[1]) > MAX_ROWS:
                raise InputError(f"{self.path}: expected at most {MAX_ROWS:,} rows")
            blocks.append(block)
        lines, *values = np.concatenate(blocks, axis=1)
        columns = dict(zip((column.name for column in self.columns), values, strict=True))
        return Table(self.path, lines.astype(np.int64), columns)

    def _tidy_blocks(self) -> Iterator[NDArray[np.float64]]:
        """Line numbers and columns, by numpy's far quicker parser for as long as it will do."""
        while lines := list(islice(self.body, _CHUNK_ROWS)):
            if (found := self._parse_tidy(lines)) is None:
                self.body = chain(lines, self.body)
                return
            numbers = self.skipped + 1 + np.arange(len(lines))
            self.skipped += len(lines)
            values = [
                found.get(c.name, np.full(len(lines), c.default, float)) for c in self.columns
            ]
            yield np.array([numbers, *values])

    def _parse_tidy(self, lines: list[str]) -> dict[str, NDArray[np.float64]] | None:
        text, gaps = "".join(lines), len(lines) * (len(self.headings) - 1)
        if (
            self.delimiter == " "
            or '"' in text
            or "#" in text
            or text.count(self.delimiter) != gaps
        ):
            return None
        parsers: dict[Any, Any] = {
            self.places[c.name]: c.parse for c in self.columns if c.parse and c.name in self.places
        }
        try:
            values = np.loadtxt(
                lines,
                delimiter=self.delimiter,
                usecols=list(self.places.values()),
                converters=parsers,
                ndmin=2,
            )
        except ValueError:
            return None
        whole = len(values) == len(lines) and np.isfinite(values).all()
        return dict(zip(self.places, values.T, strict=True)) if whole else None

    def _untidy_blocks(self) -> Iterator[NDArray[np.float64]]:
        rows = self._rows()
        while chunk := list(islice(rows, _CHUNK_ROWS)):
            lines, cells = zip(*chunk, strict=True)
            texts = list(zip(*cells, strict=False))
            if self.decimal_comma is None:
                numeric = [c.name for c in self.columns if c.name in self.places and not c.parse]
                self.decimal_comma = all("." not in "".join(texts[self.places[n]]) for n in numeric)
            yield np.array([lines, *(self._values(c, lines, texts) for c in self.columns)])

    def _values(
        self, column: Column, lines: Sequence[int], texts: list[tuple[str, ...]]
    ) -> NDArray[np.float64]:
        if column.name not in self.places:
            return np.full(len(lines), column.default)
        cells = texts[self.places[column.name]]
        try:
            values = np.fromiter(map(column.parse or float, cells), np.float64, len(cells))
            if np.isfinite(values).all():
                return values
        except ValueError:
            pass  # go through them one by one, to mend or to name the odd ones
        return np.array([self._value(column, *cell) for cell in zip(lines, cells, strict=True)])

    def _value(self, column: Column, line: int, text: str) -> float:
        try:
            if not text.strip() and column.default is not None:
                return column.default
            return (column.parse or self._number)(text)
        except ValueError as error:
            found = f"{column.name} = {text[:40]!r}"
            raise InputError(f"{self.path}, line {line}: {found}: {error}") from None

    def _number(self, text: str) -> float:
        plain = text.replace("−", "-").upper().replace("D", "E")  # D is Fortran's exponent
        try:
            value = float(plain.replace(",", ".") if self.decimal_comma else plain)
        except ValueError:
            raise ValueError("expected a number, without units or thousands separators") from None
        if not np.isfinite(value):
            raise ValueError("expected a finite number")
        return value
