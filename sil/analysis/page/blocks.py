"""The building blocks of a page. Their strings are always escaped, never treated as markup."""

from collections.abc import Sequence
from dataclasses import dataclass

from sil.analysis.page.chart import SERIES_COLOURS, Chart

NONE = "–"


@dataclass(frozen=True)
class Cell:
    """A table cell. `style` is "good", "warn", "bad", "code", or a chart colour from `swatch`.

    `value`, `bounds` and `unit` go into the CSV. `value` defaults to the number in `text`."""

    text: str
    detail: str = ""  # small print under the text, such as an interval
    style: str = ""
    value: float | None = None
    bounds: tuple[float, float] | None = None  # the interval that `detail` shows, as numbers
    unit: str = ""


def swatch(series: int) -> str:
    return f"s{series % SERIES_COLOURS}" + " ring" * (series >= SERIES_COLOURS)


Row = list[str | Cell]


@dataclass(frozen=True)
class Table:
    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    caption: str = ""
    words: Sequence[int] = (0,)  # the indices of the text columns; the others hold numbers
    shape: str = "wide"  # or "half": the full page width, or half of it


@dataclass(frozen=True)
class Tile:
    label: str
    figure: str
    detail: str = ""


@dataclass(frozen=True)
class Note:
    """A paragraph that stands out. `style` is "good", "warn" or "bad"."""

    title: str
    text: str = ""
    style: str = ""


@dataclass(frozen=True)
class Listing:
    """Long preformatted text, collapsed under its title."""

    title: str
    text: str


@dataclass(frozen=True)
class Group:
    """Collapsible blocks, with `note` as their heading. They start collapsed if `folded`."""

    note: Note
    blocks: Sequence["Block"]
    folded: bool = False


Block = Chart | Table | Tile | Note | Listing | Group


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    blocks: Sequence[Block]
