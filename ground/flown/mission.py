"""The record of a flown mission: navigation states and burns, read from their two tables."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from flightsw.errors import InputError
from ground.orbit_files.burn_columns import check_burns
from ground.orbit_files.reading import BURN, DATE, STATES_FRAME
from ground.orbit_files.states import elements_of, states_of
from ground.orbit_files.table_frames import frame_columns, with_frames
from ground.physics.frames import Frames
from ground.physics.trajectory import Floats
from ground.schema.planet import Planet
from ground.schema.plausibility import MAX_RADIUS_KM
from ground.tables import Column, Table, read_table

MAX_PERIAPSES = 20_000
MAX_BURN_MPS = 1_000

_STATE = ("x_m", "y_m", "z_m", "vx_mps", "vy_mps", "vz_mps")


@dataclass(frozen=True)
class Fix:
    """One navigation state, as the osculating ellipse in the planet's frame."""

    after_periapsis: int
    time_s: float
    orbit: Floats
    anomaly_rad: float


def read_fixes(path: Path, epoch_s: float, planet: Planet) -> list[Fix]:
    if not planet.has_pole:
        raise InputError(f"{path}: states on Earth's axes need the planet's pole in the scenario")
    mu, surface_km, frames = planet.mu_km3_s2, planet.polar_radius_km, Frames(planet)
    columns = [Column(name, aliases=(name.replace("mps", "m_s"),)) for name in _STATE]
    columns = [Column("after_periapsis"), Column("elapsed_s"), *columns, *frame_columns(frames)]
    table = _in_order(with_frames(read_table(path, columns), frames, STATES_FRAME))
    later = np.diff(table["elapsed_s"], prepend=-np.inf) > 0
    table.require("elapsed_s", later, "expected later than the state of the periapsis before")
    table.require("elapsed_s", abs(table["elapsed_s"]) < 3e9, "expected seconds from the epoch")
    states = np.column_stack([table[name] for name in _STATE]) / 1e3
    radius, speed = np.linalg.norm(states.reshape(-1, 2, 3), axis=2).T
    in_range = (radius > surface_km) & (radius < MAX_RADIUS_KM)
    table.require(
        "x_m", in_range, "expected a position in orbit, in metres from the planet's centre"
    )
    speed_ratio = speed / np.sqrt(mu / radius)
    in_orbit = (speed_ratio > 0.05) & (speed_ratio < np.sqrt(2))
    table.require("vx_mps", in_orbit, "expected the velocity of a closed orbit, in metres a second")
    times_s = epoch_s + table["elapsed_s"]
    orbits = elements_of(
        states_of(path, frames, table.lines, times_s, states, table["frame"]), planet
    )
    return [
        Fix(int(number), time_s, orbit[:5], math.radians(orbit[5]))
        for number, time_s, orbit in zip(table["after_periapsis"], times_s, orbits, strict=True)
    ]


def read_epoch_s(path: Path) -> float | None:
    """Return the time at which `elapsed_s` is 0, in seconds since J2000, or None if undated."""
    table = read_table(path, [Column("elapsed_s"), DATE])
    table = table.rows(np.flatnonzero(np.isfinite(table[DATE.name])))
    epochs_s = table[DATE.name] - table["elapsed_s"]
    agreed = abs(epochs_s - epochs_s[:1]) <= 60  # s, since dates may omit the seconds
    table.require("elapsed_s", agreed, "expected to keep step with the dates beside it")
    return float(epochs_s[0]) if len(epochs_s) else None


def read_burns(path: Path) -> dict[int, float]:
    """Return each burn in m/s, keyed by the number of the periapsis that it follows."""
    columns = [Column("after_periapsis"), Column("dv_mps", aliases=(BURN.name, *BURN.aliases))]
    table = _in_order(read_table(path, columns, empty=True))
    small = abs(table["dv_mps"]) <= MAX_BURN_MPS
    table.require("dv_mps", small, f"expected at most {MAX_BURN_MPS:,} m/s")
    check_burns(table, "dv_mps")
    return dict(zip(map(int, table["after_periapsis"]), table["dv_mps"].tolist(), strict=True))


def _in_order(table: Table) -> Table:
    table = table.rows(np.argsort(table["after_periapsis"], kind="stable"))
    number = table["after_periapsis"]
    whole = (number == number.round()) & (number >= 0) & (number <= MAX_PERIAPSES)
    table.require("after_periapsis", whole, f"expected a whole number from 0 to {MAX_PERIAPSES:,}")
    table.require("after_periapsis", np.diff(number, prepend=-1) > 0, "given twice")
    return table
