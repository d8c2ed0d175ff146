"""What a page is made of. Every string in these is written as text, never as markup."""

from collections.abc import Sequence
from dataclasses import dataclass

from sil.page.chart import Chart


@dataclass(frozen=True)
class Cell:
    """`style` is "good", "warn", "bad", "code", or "s0" to "s5" for a series' swatch."""

    text: str
    detail: str = ""  # smaller, underneath: an interval, say
    style: str = ""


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
