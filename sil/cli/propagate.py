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
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv

    from ground.physics import propagation
    from ground.physics.epoch import utc_of
    from ground.physics.propagation import BURN, DATE, ORBIT
    from ground.scenario import load_scenario
    from ground.tables import listed

    def date(time_s: float) -> str:
        return utc_of(time_s).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    chosen = load_scenario(scenario, settings or ())
    table = propagation.read_orbits(orbits, chosen)
    assumed = {BURN.name: "no burn", DATE.name: f"the date {date(table[DATE.name][0])}"}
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
            results[DATE.name] = np.array([date(time_s) for time_s in distinct.tolist()])[which]
        if first == 0:
            print(",".join(results), flush=True)
        csv.write_csv(pa.table(results), sys.stdout.buffer, options)
