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
            metavar="ORBITS",
            help="An OPM, an OEM, states from Horizons, STK or GMAT, or a CSV table of states, or "
            "of apoapsis_radius_km, periapsis_radius_km, inclination_deg, raan_deg and aop_deg, "
            "and optionally delta_v_mps and epoch_utc.",
        ),
    ],
    settings: Settings = None,
) -> None:
    """Propagate each orbit in a file to its next apoapsis, and print the results as CSV."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv

    from ground import propagation
    from ground.epoch import iso_utc
    from ground.orbit_files.reading import BURN, DATE, ORBIT, read_orbits
    from ground.scenario import load_scenario
    from ground.tables import listed

    chosen = load_scenario(scenario, settings or ())
    table = read_orbits(orbits, chosen)
    assumed = {BURN.name: "no burn", DATE.name: f"the date {iso_utc(table[DATE.name][0])}"}
    if table.unused and (taken := [assumed[name] for name in assumed if name not in table.found]):
        print(
            f"Flown with {' and '.join(taken)}; not read: {listed(table.unused)}", file=sys.stderr
        )
    options = csv.WriteOptions(include_header=False, quoting_style="none")
    for first in range(0, len(table.lines), CHUNK_ROWS):
        rows = table.rows(slice(first, first + CHUNK_ROWS))
        starts, burns, times = (
            np.transpose([rows[n] for n in ORBIT]),
            rows[BURN.name],
            rows[DATE.name],
        )
        results = propagation.propagate(chosen, starts, burns, times)
        if BURN.name in table.found:
            results[BURN.name] = burns
        if DATE.name in table.found:
            distinct, which = np.unique(times, return_inverse=True)
            results[DATE.name] = np.array([iso_utc(time_s) for time_s in distinct.tolist()])[which]
        if first == 0:
            print(",".join(results), flush=True)
        csv.write_csv(pa.table(results), sys.stdout.buffer, options)
