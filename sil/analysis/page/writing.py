"""Render a list of sections as one HTML file."""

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
    """The mission and cases with which a chart is labelled when it is saved as an image or CSV."""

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
    """The page's HTML, without its empty sections. `edit` rewrites its text, to hide paths."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        finalize=lambda value: edit(value) if type(value) is str else value,  # skips Jinja's Markup
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["csv"] = table_csv
    environment.tests["formula"] = is_formula
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    # Read the JavaScript from Plotly's package without importing any of its Python.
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
    """The hash by which the page's Content Security Policy allows this script to run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
