"""`aerobrake propagate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from sil.cli.options import ScenarioArgument, Settings


def propagate(
    scenario: ScenarioArgument,
    orbits: Annotated[
        Path,
        typer.Argument(
            metavar="ORBITS.csv",
            help="Columns apoapsis_radius_km, periapsis_radius_km, inclination_deg, raan_deg and "
            "aop_deg, and if wanted delta_v_mps and epoch_utc.",
        ),
    ],
    settings: Settings = None,
) -> None:
    """Fly each orbit of a list to its next apoapsis, and print the results as CSV."""
    import pyarrow as pa
    from pyarrow import csv

    from ground import propagation
    from ground.scenario import load_scenario

    chosen = load_scenario(scenario, settings or ())
    results = pa.table(propagation.propagate(chosen, *propagation.read_orbits(orbits, chosen)))
    print(",".join(results.column_names), flush=True)
    options = csv.WriteOptions(include_header=False, quoting_style="none")
    csv.write_csv(results, sys.stdout.buffer, options)
