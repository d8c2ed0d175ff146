"""`aerobrake propagate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from sil.cli.options import ScenarioArgument, Settings

CHUNK_ROWS = 20_000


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

    from ground.physics import propagation
    from ground.scenario import load_scenario

    chosen = load_scenario(scenario, settings or ())
    inputs = propagation.read_orbits(orbits, chosen)
    options = csv.WriteOptions(include_header=False, quoting_style="none")
    for first in range(0, len(inputs[0]), CHUNK_ROWS):
        chunk = (values[first : first + CHUNK_ROWS] for values in inputs)
        results = pa.table(propagation.propagate(chosen, *chunk))
        if first == 0:
            print(",".join(results.column_names), flush=True)
        csv.write_csv(results, sys.stdout.buffer, options)
