"""Read users' numeric tables, in the layouts that people and spreadsheets save.

`csv.reader` splits the rows. This module finds the columns by name and validates their values."""

import csv
import difflib
import math
import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flightsw.errors import InputError

MAX_BYTES = 1 << 30
MAX_ROWS = 5_000_000
MAX_LINE_CHARACTERS = 100_000
MAX_TITLE_LINES = 200
_CHUNK_ROWS = 500
_NUMBER = re.compile(r"\s*[-+−]?[.,]?\d[\d.,]*(?<!,)([eEdD][-+]?\d+)?\s*")
_REMARK = re.compile(r"#(?![A-Z/0]+[!?]?$)")  # a comment, but not a spreadsheet's #N/A
_RULE = re.compile(r"\s*(-{3,}|={3,})?\s*")  # a cell of the line that underlines the headings
_SPACED_DATE = re.compile(r"(\d\d? [A-Za-z]{3} \d{4}|\d{4}-\d\d-\d\d) \d\d?:\S+")


class NoHeader(InputError):
    """No header was found: none of the file's first lines names a required column."""


@dataclass(frozen=True)
class Column:
    name: str
    default: float | None = None  # used for a blank cell or a missing column; None: required
    aliases: tuple[str, ...] = ()
    parse: Callable[[str], float] | None = None  # for cells that are not numbers
    ranked: bool = False  # match `aliases` only, not `name`; the earliest listed alias wins
    # A regex for likely misnamings. If this column is absent, a matching heading is an error.
    resembles: str = ""

    def places(self, keys: Sequence[str]) -> list[tuple[int, str]]:
        """Return (index in `keys`, name) for each of the column's names found, best first."""
        names = {
            heading_key(name): name for name in (self.name,) * (not self.ranked) + self.aliases
        }
        found = [(keys.index(key), name) for key, name in names.items() if key in keys]
        return found[:1] if self.ranked else found


@dataclass(frozen=True)
class Table:
    path: Path
    lines: NDArray[np.int64]  # each row's line number in the file
    columns: dict[str, NDArray[np.float64]]
    found: dict[str, str]  # column name -> the name or alias that matched in the file
    unused: dict[str, tuple[str, ...]] = field(default_factory=dict)  # unread heading -> top cells
    title: tuple[str, ...] = ()  # the lines above the header

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        return self.columns[name]

    def require(self, name: str, holds: NDArray[np.bool_], expected: str) -> None:
        """Raise InputError for the first row in which `holds` is false."""
        if not holds.all():
            row = holds.argmin()
            cell = f"{self.found.get(name, name)} = {self[name][row]}"
            raise InputError(f"{self.where(int(row))}: {cell}: {expected}")

    def where(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}" if self.lines[row] else str(self.path)

    def rows(self, chosen: NDArray[np.intp] | slice) -> "Table":
        columns = {name: values[chosen] for name, values in self.columns.items()}
        return replace(self, lines=self.lines[chosen], columns=columns)


def read_table(
    path: Path,
    columns: Sequence[Column],
    order: Sequence[str] | None = None,
    empty: bool = False,
    lines: Iterator[str] | None = None,
    skipped: int = 0,
) -> Table:
    """Read the given columns of a file.

    `order` names the leading columns of a file with no header. `empty` allows a table with no rows.
    `lines`, if given, replaces the file's text from line `skipped` + 1 on."""
    lines = lines or read_lines(path)
    head = list(islice(lines, MAX_TITLE_LINES))
    try:
        above, delimiter, headings = (
            _header(path, head, columns) if order is None else _no_header(path, head, order)
        )
        table = _Reader(path, columns, skipped + above, delimiter, headings).read(
            chain(head[above:], lines)
        )
    except csv.Error as error:
        raise InputError(f"{path}: expected a table in CSV: {error}") from None
    if not empty and not len(table.lines):
        raise InputError(f"{path}: no rows under the header; expected at least one")
    return replace(table, title=tuple(head[: max(above - 1, 0)]))


def read_lines(path: Path) -> Iterator[str]:
    """Yield a text file's lines. A file that is too large is refused before it is read.

    An overlong line is refused too, unless it is XML, which is yielded in pieces."""
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(f"{path}: {size:,} bytes; expected at most {MAX_BYTES:,}")
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for line in iter(partial(file.readline, MAX_LINE_CHARACTERS), ""):
                if "\0" in line:
                    raise InputError(f"{path}: not plain text in UTF-8; save it as CSV (UTF-8)")
                if len(line) == MAX_LINE_CHARACTERS and "</" not in line:
                    raise InputError(f"{path}: expected lines under {len(line):,} characters")
                yield line
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def rows_of_numbers(lines: Iterable[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Yield (index, delimiter, non-blank cells) for each line that is mostly numbers."""
    for index, line in enumerate(lines):
        for delimiter in "" if line.startswith("# ") else "\t;| ,":
            cells = [cell for cell in _cells(line, delimiter) if cell.strip()]
            # Accept a row that is only half numbers, so a typo cannot make data pass as a title.
            if sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= max(2, len(cells) / 2):
                yield index, delimiter, cells
                break


def number(text: str, decimal_comma: bool) -> float:
    """Parse a finite number, allowing a Unicode minus and Fortran's D. Raises ValueError."""
    plain = text.replace("−", "-").upper().replace("D", "E")
    try:
        value = float(plain.replace(",", ".") if decimal_comma else plain)
    except ValueError:
        raise ValueError("expected a number, without units or thousands separators") from None
    if not math.isfinite(value):
        raise ValueError("expected a finite number")
    return value


def listed(headings: Iterable[str], most_characters: int = 200) -> str:
    """Join headings for an error message, truncated and with control characters escaped."""
    text = ", ".join(repr(heading.strip()[:40])[1:-1] for heading in islice(headings, 1000))
    return textwrap.shorten(text, most_characters, placeholder=" ...")


def heading_key(heading: str) -> str:
    """Normalise a heading, so that `Density (kg/m³)` and `density_kg_m3` compare equal."""
    plain = unicodedata.normalize("NFKC", heading).lower()
    return re.sub(r"[^a-z0-9]", "", re.sub("[δ∆]", "delta", plain))


def _split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (" ".join(line.split()).partition(" # ")[0] for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")


def _cells(line: str, delimiter: str) -> list[str]:
    return next(_split([line], delimiter), [])


def _header(path: Path, head: list[str], columns: Sequence[Column]) -> tuple[int, str, list[str]]:
    """Find the header line. Return its line number (from 1), its delimiter and its headings."""
    missing = required = [column for column in columns if column.default is None]
    nearest = None
    for count, line in enumerate(head, start=1):
        for delimiter in "\t;,| ":
            # A unit in brackets belongs to the word before it.
            cells = _cells(re.sub(r" +(?=[(\[])", "_", line.lstrip("#%")), delimiter)
            keys = [heading_key(cell) for cell in cells]
            absent = [column for column in required if not column.places(keys)]
            if not absent:
                return count, delimiter, [re.sub(r"_(?=[(\[])", " ", cell) for cell in cells]
            if len(absent) < len(missing):
                missing, nearest = absent, (count, _cells(line, delimiter))
    names = ", ".join(column.name for column in missing)
    if nearest is None:
        raise NoHeader(f"{path}: no header found; expected the columns {names}")
    raise InputError(f"{path}, line {nearest[0]}: no column {names}; found {listed(nearest[1])}")


def _no_header(path: Path, head: list[str], order: Sequence[str]) -> tuple[int, str, list[str]]:
    """For a file with no header, return the count of title lines, the delimiter and headings."""
    if not (rows := list(rows_of_numbers(head))):
        raise InputError(f"{path}: no rows of numbers found; expected {len(order)} columns of them")
    width = max(len(cells) for _, _, cells in rows)
    return *rows[0][:2], [name or "?" for name in order] + ["?"] * (width - len(order))


class _Reader:
    def __init__(
        self, path: Path, columns: Sequence[Column], above: int, delimiter: str, headings: list[str]
    ) -> None:
        self.path, self.columns, self.above = path, columns, above
        self.delimiter, self.headings = delimiter, headings
        self.decimal_comma = True if delimiter == ";" else None
        self.keys = [heading_key(heading) for heading in headings]
        self.places: dict[str, int] = {}
        self.found: dict[str, str] = {}
        for column in columns:
            for place, name in column.places(self.keys):
                if column.name in self.places or self.keys.count(self.keys[place]) > 1:
                    raise InputError(f"{path}, line {above}: two columns give {column.name}")
                self.places[column.name], self.found[column.name] = place, name
        read = self.places.values()
        self.others = {i: h.strip() for i, h in enumerate(headings) if i not in read and h != "?"}
        for column in columns:
            given = self.found.get(column.name)
            # Also check a date matched by an alias: its time of day may be in an unread column.
            halved = column.ranked and column.parse and given != column.name
            if column.resembles and (given is None or halved):
                self._refuse_lookalikes(column)

    def _refuse_lookalikes(self, column: Column) -> None:
        """Refuse a likely misnaming of an optional column, or its data would go silently unread."""
        for heading in self.others.values():
            misspelt = difflib.get_close_matches(
                heading_key(heading), [heading_key(column.name)], cutoff=0.75
            )
            if misspelt or re.search(column.resembles, heading_key(heading)):
                raise InputError(
                    f"{self.path}: unknown column '{listed([heading])}'; did you mean "
                    f"{column.name}? If not, remove it or add that column too"
                )

    def read(self, body: Iterator[str]) -> Table:
        given = [column for column in self.columns if column.name in self.places]
        rows, blocks = self._rows(body), [np.empty((1 + len(given), 0))]
        first: list[tuple[str, ...]] = [()] * len(self.headings)
        while chunk := list(islice(rows, _CHUNK_ROWS)):
            if (len(blocks) - 1) * _CHUNK_ROWS + len(chunk) > MAX_ROWS:
                raise InputError(f"{self.path}: expected at most {MAX_ROWS:,} rows")
            lines, cells = zip(*chunk, strict=True)
            texts = list(zip(*cells, strict=True))
            first = texts if len(blocks) == 1 else first
            if self.decimal_comma is None:
                numeric = [column.name for column in given if not column.parse]
                self.decimal_comma = all("." not in "".join(texts[self.places[n]]) for n in numeric)
            blocks.append(np.array([lines, *(self._values(c, lines, texts) for c in given)]))
        numbers, *values = np.concatenate(blocks, axis=1)
        read = dict(zip((column.name for column in given), values, strict=True))
        columns = {
            c.name: read[c.name] if c.name in read else np.full(len(numbers), c.default, float)
            for c in self.columns
        }
        return Table(self.path, numbers.astype(np.int64), columns, self.found, self._unused(first))

    def _unused(self, cells: list[tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        """Return unread columns by heading. Omit an untitled one that is empty or is the first."""
        return {
            heading or f"column {place + 1}": cells[place]
            for place, heading in self.others.items()
            if heading or (place and "".join(cells[place]).strip())
        }

    def _rows(self, body: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
        """Yield each data row's line number and its cells, one for each heading."""
        reader, width = _split(body, self.delimiter), len(self.headings)
        for cells in reader:
            line = self.above + reader.line_num  # type: ignore[attr-defined]
            if len(cells) == width and all(cells) and cells[0][0].isdigit():
                yield line, cells
            elif self._is_data(cells):
                yield line, self._aligned(line, cells)

    def _is_data(self, cells: list[str]) -> bool:
        """False for blanks, underlines, comments and repeated headers. A row label `#2` is data."""
        text = "".join(cells).strip()
        if all(map(_RULE.fullmatch, cells)):
            return False
        if text[0] not in "-." and heading_key(text) == "".join(self.keys):
            return False
        named = len(cells) == len(self.headings) and 0 not in self.places.values()
        return named or not _REMARK.match(cells[0])

    def _aligned(self, line: int, cells: list[str]) -> list[str]:
        width = len(self.headings)
        if self.delimiter == "\t":  # people repeat tabs to align the columns
            filled = [cell for cell in cells if cell.strip()]
            titled = [i for i, heading in enumerate(self.headings) if heading.strip() or i == 0]
            if len(filled) == len(titled):
                placed = dict(zip(titled, filled, strict=True))
                return [placed.get(i, "") for i in range(width)]
        if self.delimiter == " " and len(cells) > width:  # STK's and GMAT's dates have spaces
            cells = _cells(_SPACED_DATE.sub(r'"\g<0>"', " ".join(cells)), " ")
        found = f"{self.path}, line {line}: {len(cells)} cells under {width} headings"
        if "".join(cells[width:]).strip():
            cause = "are there commas in the numbers" if self.delimiter == "," else "is one extra"
            raise InputError(f"{found}; {cause}?")
        if self.delimiter == " " and len(cells) < width and width - 1 not in self.places.values():
            raise InputError(f"{found}; with spaces between them, none can be left out")
        return cells[:width] + [""] * (width - len(cells))

    def _values(
        self, column: Column, lines: Sequence[int], texts: list[tuple[str, ...]]
    ) -> NDArray[np.float64]:
        cells = texts[self.places[column.name]]
        try:
            values = np.fromiter(map(column.parse or float, cells), np.float64, len(cells))
            if np.isfinite(values).all():
                return values
        except ValueError:
            pass  # parse cell by cell below, to accept unusual forms or to report the bad one
        return np.array([self._value(column, *cell) for cell in zip(lines, cells, strict=True)])

    def _value(self, column: Column, line: int, text: str) -> float:
        try:
            if not text.strip() and column.default is not None:
                return column.default
            return column.parse(text) if column.parse else number(text, bool(self.decimal_comma))
        except ValueError as error:
            found = f"{self.found[column.name]} = {text[:40]!r}"
            raise InputError(f"{self.path}, line {line}: {found}: {error}") from None
