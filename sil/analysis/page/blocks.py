"""What a page is made of. Every string in these is written as text, never as markup."""

from collections.abc import Sequence
from dataclasses import dataclass

from sil.analysis.page.chart import SERIES_COLOURS, Chart

NONE = "–"


@dataclass(frozen=True)
class Cell:
    """`style` is "good", "warn", "bad", "code", or a series' `swatch`.

    `value`, `bounds` and `unit` go into the CSV. With no `value`, a figure is read from `text`."""

    text: str
    detail: str = ""  # smaller, underneath: an interval, say
    style: str = ""
    value: float | None = None
    bounds: tuple[float, float] | None = None  # which `detail` then shows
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
    words: Sequence[int] = (0,)  # the columns that are not figures
    shape: str = "wide"  # or "half"


@dataclass(frozen=True)
class Tile:
    """One headline figure."""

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
    """Long text, folded away under its title."""

    title: str
    text: str


@dataclass(frozen=True)
class Group:
    """Blocks that fold away under a paragraph."""

    note: Note
    blocks: Sequence["Block"]
    folded: bool = False


Block = Chart | Table | Tile | Note | Listing | Group


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    blocks: Sequence[Block]
