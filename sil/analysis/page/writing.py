"""Sections to one HTML file."""

import base64
import hashlib
from collections.abc import Callable, Sequence
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import jinja2

from ground.folders import write_inside
from sil.analysis.page.blocks import Section
from sil.analysis.page.sheet import is_formula, table_csv

_HERE = Path(__file__).parent


class Source(NamedTuple):
    """What a chart says of itself once it is saved, and so has left its page."""

    mission: str
    cases: str


def write_page(
    path: Path,
    title: str,
    subtitle: str,
    sections: Sequence[Section],
    edit: Callable[[str], str] = str,
    source: Source | None = None,
) -> None:
    write_inside(path.parent, path.name, render(title, subtitle, sections, edit, source))


def render(
    title: str,
    subtitle: str,
    sections: Sequence[Section],
    edit: Callable[[str], str] = str,
    source: Source | None = None,
) -> bytes:
    """The sections that have blocks, with a list of contents. All text passes `edit`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        finalize=lambda value: edit(value) if type(value) is str else value,  # not a macro's markup
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["csv"] = table_csv
    environment.tests["formula"] = is_formula
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    # Only the script is wanted of Plotly's package, so none of its Python is imported.
    library = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
    scripts = [file.read_text("utf-8") for file in (library, _HERE / "charts.js")]
    page = environment.get_template("page.html.j2").render(
        title=title,
        subtitle=subtitle,
        sections=[section for section in sections if section.blocks],
        edit=edit,
        source=source or Source(title, subtitle),
        style=(_HERE / "page.css").read_text("utf-8"),
        scripts=scripts,
        allowed_scripts=" ".join(map(_fingerprint, scripts)),
    )
    return page.encode(errors="replace")


def _fingerprint(script: str) -> str:
    """By which the page's security policy lets this script run, and no other."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
