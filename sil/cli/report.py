"""`aerobrake report`."""

from pathlib import Path
from typing import Annotated

import typer

from sil.cli.options import Json


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A finished run's folder.")],
    as_json: Json = False,
) -> None:
    """Write a run's report.html again, and print its results."""
    from sil.report.terminal import conclude
    from sil.results import Run

    conclude(Run.open(folder), as_json)
