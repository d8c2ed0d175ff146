"""`aerobrake report`."""

from pathlib import Path
from typing import Annotated

import typer

from sil.cli.options import Json
from sil.cli.output import running_campaign
from sil.cli.sweep import conclude_sweep


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A finished run or sweep.")],
    as_json: Json = False,
) -> None:
    """Regenerate report.html for a run or a sweep, and print the results."""
    from sil.analysis.report.terminal import conclude
    from sil.bench.results import Run

    if (folder / "sweep.json").exists():
        from sil.api.sweeps import finished_sweep
        from sil.bench.results.sweep import Sweep

        with running_campaign():
            results = finished_sweep(Sweep.open(folder))
        conclude_sweep(results, as_json)
    else:
        conclude(Run.open(folder), as_json)
