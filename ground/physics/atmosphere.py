"""Read and validate a user's atmosphere table: one profile, a Monte Carlo set of them, or a grid of
them by latitude, local time and season."""

import math
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flightsw.errors import InputError
from ground.physics.climatology import AXES, AXIS_NAMES, Climatology, arrange, is_grid
from ground.physics.monte_carlo_sets import require_one_condition
from ground.schema.planet import QUANTITIES
from ground.tables import Column, NoHeader, Table, read_table

STEP_KM = 0.05
TOP_KM = 1000.0
GRID_KM = np.linspace(0, TOP_KM, round(TOP_KM / STEP_KM) + 1)
MAX_ALTITUDE_KM = 20_000.0
MAX_RUNS = 10_000

# A row is refused as a typing error if density / (lowest density at any lower altitude) > MAX_BUMP.
# Perturbed (Monte Carlo) profiles get the wider limit: Mars-GRAM's vary from 0.1 to over 2 × mean.
MAX_BUMP, MAX_PERTURBED_BUMP = 5.0, 50.0

# The equatorial and polar radii of Mars's areoid, averaged over longitude. The first is MOLA's. The
# second follows from the flattening f = 3 J2 / 2 + w^2 a^3 / (2 mu).
AREOID_RADII_KM = 3396.0, 3378.2

Floats = NDArray[np.float64]

# The accepted headings of each quantity, best first, with the factor to km, kg/m3 or K.
_ABOVE_ELLIPSOID = {
    "PlanetoGraphicHeight_km": 1.0,  # the GRAM Suite
    "ReferenceHeight_km": 1.0,
    "HgtGRPH": 1.0,  # Mars-GRAM 2010
    "HgtELPS": 1.0,
    "altitude_km": 1.0,
    "altitude_m": 1e-3,
}
_ABOVE_DATUM = {
    "Height_km": 1.0,
    "Height_m": 1e-3,
    "HgtMOLA": 1.0,
    "Var_X": 1.0,  # GRAM's plot files
    "z_km": 1.0,
    "z_m": 1e-3,
    "altitude above MOLA_0 (m)": 1e-3,  # the Mars Climate Database
}
_HEIGHTS = _ABOVE_ELLIPSOID | _ABOVE_DATUM
MEAN_DENSITIES = {
    "density_kg_m3": 1.0,
    "density_kg_km3": 1e-9,
    "density_g_cm3": 1e3,
    "Denkgm3": 1.0,
    "Denkgkm3": 1e-9,
    "DENSAV": 1.0,
    "rho_kg_m3": 1.0,
}
_PERTURBED_DENSITIES = {"PerturbedDensity_kgm3": 1.0, "DENSTOT": 1.0}
_TEMPERATURES = {"temperature_k": 1.0, "Temp_K": 1.0, "Temp": 1.0, "T_K": 1.0}


@dataclass(frozen=True)
class Profile:
    """Density and temperature at ascending altitudes above the ellipsoid."""

    altitude_km: Floats
    log_density: Floats  # ln(density in kg/m3)
    temperature_k: Floats
    climatology: Climatology | None = None  # the offsets from this profile, if it is a grid's mean

    def at(self, altitude_km: ArrayLike) -> "Profile":
        """Resample at other altitudes. Log density is interpolated and extrapolated linearly."""
        grid, x, y = np.asarray(altitude_km, np.float64), self.altitude_km, self.log_density
        low, high = self.end_slopes()
        beyond = low * np.minimum(grid - x[0], 0) + high * np.maximum(grid - x[-1], 0)
        kelvin = np.interp(grid, x, self.temperature_k)
        return Profile(grid, np.interp(grid, x, y) + beyond, kelvin, self.climatology)

    def end_slopes(self) -> tuple[float, float]:
        """Return d ln(density)/dh per km in the bottom and top 5 km (40 km if it ever rises)."""
        x, y = self.altitude_km, self.log_density
        reach_km, points = (40.0, 41) if (np.diff(y) > 0).any() else (5.0, 2)
        steps = np.linspace(0, min(reach_km, x[-1] - x[0]), points)
        ends = np.interp([x[0] + steps, x[-1] - steps[::-1]], x, y)
        low, high = np.polyfit(steps, ends.T, 1)[0]
        return low, high

    def exponential(self, low_km: float, high_km: float) -> tuple[float, float, float, float]:
        """Fit an exponential. Return mid-altitude, density there, scale height, temperature."""
        middle_km = (low_km + high_km) / 2
        band = abs(self.altitude_km - middle_km) <= max(high_km - middle_km, 1.0)
        slope, level = np.polyfit(self.altitude_km[band] - middle_km, self.log_density[band], 1)
        return middle_km, float(np.exp(level)), float(-1 / slope), self.temperature_k[band].mean()


def read_profile(
    path: Path,
    order: Sequence[str] | None,
    temperature_k: float,
    pass_altitude_km: float,
    radii_km: tuple[float, float],
) -> Profile:
    """Read a file's mean profile, resampled on `GRID_KM`. Arguments are as in `read_profiles`."""
    how = tuple(order) if order else None, temperature_k, pass_altitude_km, radii_km
    return _mean_profile(path, stamp_of(path), *how)


def stamp_of(path: Path) -> tuple[int, int] | None:
    """Return a file's time and size, by which a cache can tell that it has changed."""
    with suppress(OSError):  # the reader reports it
        status = path.stat()
        return status.st_mtime_ns, status.st_size
    return None


@lru_cache(maxsize=4)  # a grid may take seconds to read, and a run needs its mean several times
def _mean_profile(
    path: Path,
    _stamp: tuple[int, int] | None,
    order: Sequence[str] | None,
    temperature_k: float,
    pass_km: float,
    radii_km: tuple[float, float],
) -> Profile:
    table = _read(path, order, MEAN_DENSITIES | _PERTURBED_DENSITIES, temperature_k)
    first, *others = _profiles(table, pass_km, radii_km)
    if not all(np.array_equal(first.log_density, run.log_density) for run in others):
        raise InputError(
            f"{path}: {table.found['density_kg_m3']} differs among its {1 + len(others)} runs; "
            f"expected one mean profile, or a grid by {AXIS_NAMES}"
        )
    return first.at(GRID_KM)


def read_profiles(
    path: Path,
    order: Sequence[str] | None,
    temperature_k: float,
    pass_altitude_km: float,
    radii_km: tuple[float, float],
) -> list[Profile]:
    """Read one profile for each run in a file, using the perturbed density if there is one.

    `order` names the columns of a file with no header. `temperature_k` is used if the file has
    none. Each run must span `pass_altitude_km`. `radii_km` are the ellipsoid's equatorial and polar
    radii. A new run begins wherever the file's first height recurs. A grid gives one profile, its
    mean, with the grid as its `climatology`."""
    table = _read(path, order, _PERTURBED_DENSITIES | MEAN_DENSITIES, temperature_k)
    first, *others = runs = _profiles(table, pass_altitude_km, radii_km)
    if others and all(np.array_equal(first.log_density, run.log_density) for run in others):
        raise InputError(
            f"{path}: {table.found['density_kg_m3']} is the same in all {len(runs)} runs; expected "
            f"a perturbed density, headed {' or '.join(_PERTURBED_DENSITIES)}"
        )
    if others:
        require_one_condition(table, _run_starts(table))
    return runs


def gives_temperature(path: Path, order: Sequence[str] | None) -> bool:
    table = _read(path, order, MEAN_DENSITIES | _PERTURBED_DENSITIES, math.nan)
    return bool(np.isfinite(table["temperature_k"]).all())


def _read(
    path: Path, order: Sequence[str] | None, densities: dict[str, float], temperature_k: float
) -> Table:
    """Read the file's rows, without converting their units."""
    columns = [
        Column("height_km", aliases=(*_HEIGHTS,), ranked=True),
        Column("density_kg_m3", aliases=(*densities,), ranked=True),
        Column("temperature_k", temperature_k, (*_TEMPERATURES,), ranked=True, resembles="^temp"),
        Column("radius_km", math.nan, ("TotalRadius_km", "Radius"), ranked=True),
        Column("datum_height", math.nan, (*_ABOVE_DATUM,), ranked=True),
        *(axis.column for axis in AXES),
        Column("LOGSCALE", 0.0),
    ]
    try:
        table = read_table(path, columns, order and [n if n in QUANTITIES else "" for n in order])
    except NoHeader as error:
        raise InputError(f"{error}, or atmosphere.columns to name them in order") from None
    table.require("LOGSCALE", table["LOGSCALE"] == 0, "expected 0, for densities in kg/m3")
    return table


def _run_starts(table: Table) -> NDArray[np.intp]:
    """Return the row at which each Monte Carlo run but the first begins: where row 0's height
    recurs. The table's last row is excluded, and so is a row that repeats the one above it."""
    height = table["height_km"]
    return 1 + np.flatnonzero((height[1:-1] == height[0]) & (height[:-2] != height[0]))


def _profiles(table: Table, pass_km: float, radii_km: tuple[float, float]) -> list[Profile]:
    read = _grid if is_grid(table) else _runs
    runs = read(table, pass_km, radii_km)
    around = [pass_km - 5, pass_km, pass_km + 5]
    below, here, above = np.mean([run.at(around).log_density for run in runs], axis=0)
    if not 1e-12 < np.exp(here) < 1e-4 or not 0.1 < below - above < 10:
        raise InputError(
            f"{table.path}: the density at {pass_km:g} km is {np.exp(here):.3g} kg/m3 and falls "
            f"{np.exp(below - above):.3g}-fold in 10 km; expected 1e-12 to 1e-4 kg/m3 and a scale "
            "height of 1 to 100 km. Are the units right?"
        )
    return runs


def _runs(table: Table, pass_km: float, radii_km: tuple[float, float]) -> list[Profile]:
    height, starts = table["height_km"], _run_starts(table)
    if len(starts) >= MAX_RUNS:
        raise InputError(f"{table.path}: {len(starts) + 1:,} runs; expected at most {MAX_RUNS:,}")
    perturbed = len(starts) or table.found["density_kg_m3"] in _PERTURBED_DENSITIES
    bump = MAX_PERTURBED_BUMP if perturbed else MAX_BUMP
    return [
        _profile(table.rows(rows[np.argsort(height[rows], kind="stable")]), pass_km, radii_km, bump)
        for rows in np.split(np.arange(len(height)), starts)
    ]


def _grid(table: Table, pass_km: float, radii_km: tuple[float, float]) -> list[Profile]:
    """Return a grid's one mean profile: the mean of ln(density) over its places and seasons."""
    # GRAM gives heights above both the ellipsoid and the areoid. Only one of them is on a grid.
    heights = [name for name in ("height_km", "datum_height") if name in table.found]
    nodes, rows = arrange(table, min(heights, key=lambda name: len(np.unique(table[name]))))
    bump = MAX_PERTURBED_BUMP if table.found["density_kg_m3"] in _PERTURBED_DENSITIES else MAX_BUMP
    profiles = [
        _profile(table.rows(each), pass_km, radii_km, bump)
        for each in rows.reshape(-1, rows.shape[-1])
    ]
    altitude_km = np.mean([each.altitude_km for each in profiles], axis=0)
    level = [each.at(altitude_km) for each in profiles]
    logs = np.array([each.log_density for each in level])
    kelvin = np.mean([each.temperature_k for each in level], axis=0)
    offsets = (logs - logs.mean(axis=0)).reshape(rows.shape)
    grid = Climatology(table.path, altitude_km, nodes, offsets)
    return [Profile(altitude_km, logs.mean(axis=0), kelvin, grid)]


def _profile(run: Table, pass_km: float, radii_km: tuple[float, float], bump: float) -> Profile:
    altitude, kelvin = _altitude_km(run, radii_km), run["temperature_k"]
    once = f"given twice; expected each altitude once in a profile, or a grid by {AXIS_NAMES}"
    run.require("height_km", np.diff(altitude, prepend=-np.inf) > 0, once)
    run.require("temperature_k", (kelvin >= 20) & (kelvin <= 5000), "expected 20 to 5,000 kelvin")
    unit = (MEAN_DENSITIES | _PERTURBED_DENSITIES)[run.found["density_kg_m3"]]
    density = run["density_kg_m3"] * unit
    run.require("density_kg_m3", density > 0, "expected above 0")
    thinning = "expected the density to fall with height"
    bumps = density <= bump * np.minimum.accumulate(density)
    run.require("density_kg_m3", bumps, f"over {bump:g} times a density below it; {thinning}")
    where = f"{run.path}, lines {run.lines.min()} to {run.lines.max()}"
    if not altitude[0] < pass_km < altitude[-1]:
        raise InputError(
            f"{where}: {run.found['height_km']} spans {altitude[0]:g} to {altitude[-1]:g} km; "
            f"expected it to include the passes, near {pass_km:g} km"
        )
    profile = Profile(altitude, np.log(density), kelvin)
    if max(profile.end_slopes()) > 1e-9:
        raise InputError(f"{where}: the density rises at an end of the profile; {thinning}")
    return profile


def _altitude_km(run: Table, radii_km: tuple[float, float]) -> Floats:
    """Return heights above the ellipsoid. Others are converted only if the file gives a radius."""
    heading = run.found["height_km"]
    height, radius = run["height_km"] * _HEIGHTS[heading], run["radius_km"]
    metres = f"expected -20 to {MAX_ALTITUDE_KM:,.0f} km; is it in metres?"
    run.require("height_km", (height >= -20) & (height <= MAX_ALTITUDE_KM), metres)
    if heading in _ABOVE_ELLIPSOID or "radius_km" not in run.found:
        if "MOLA" in heading:
            _warn_of_areoid(run.path, heading)
        return height
    if "latitude_deg" in run.found:
        sine_squared = np.sin(np.radians(run["latitude_deg"])) ** 2
    else:  # infer the latitude from the areoid's radius; on a spherical planet it has no effect
        equator_km, pole_km = AREOID_RADII_KM
        sine_squared = np.clip((equator_km - (radius - height)) / (equator_km - pole_km), 0, 1)
    a, b = radii_km
    altitude: Floats = radius - a * b / np.sqrt(b * b + (a * a - b * b) * sine_squared)
    this_planet = f"expected about {a:g} km more than {heading}; is the table of this planet?"
    run.require("radius_km", abs(altitude - height) < 30, this_planet)
    return altitude


@cache  # warn only once for each file
def _warn_of_areoid(path: Path, heading: str) -> None:
    remedy = "run Mars-GRAM with MOLAhgts = 0" if heading == "HgtMOLA" else "give altitude_km"
    print(
        f"warning: {path.name}: {heading} is above the areoid, up to 2 km from the ellipsoid, and "
        f"no radius is given to correct it by; {remedy}",
        file=sys.stderr,
    )
