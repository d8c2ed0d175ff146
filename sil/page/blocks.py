"""What a page is made of. Every string in these is written as text, never as markup."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from sil.page.chart import GRID, Chart, path_of


@dataclass(frozen=True)
class Cell:
    """`style` is "good", "warn", "bad", "code", or "s0" to "s5" for a series' swatch."""

    text: str
    detail: str = ""  # smaller, underneath: an interval, say
    style: str = ""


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


Block = Chart | Table | Tile | Note | Listing


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    blocks: Sequence[Block]


def write_page(
    path: Path,
    title: str,
    subtitle: str,
    sections: Sequence[Section],
    edit: Callable[[str], str] = str,
) -> None:
    """Write the sections that have blocks, with a list of contents. All text passes `edit`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        finalize=lambda value: edit(value) if type(value) is str else value,  # not a macro's markup
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    page = environment.get_template("page.html.j2").render(
        title=title,
        subtitle=subtitle,
        sections=[section for section in sections if section.blocks],
        path_of=path_of,
        grid=GRID,
    )
    path.write_text(page, "utf-8")
