"""A user's atmosphere by altitude: reading it, resampling it for the C, fitting it for flight."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flightsw.errors import InputError
from ground.tables import Column, NoHeader, Table, read_table

STEP_KM = 0.05
TOP_KM = 1000.0
MAX_ALTITUDE_KM = 20_000.0

# What a headerless table's columns may be called, with the quantity and its size in our units.
UNITS = {
    "altitude_km": ("altitude", 1.0),
    "altitude_m": ("altitude", 1e-3),
    "density_kg_m3": ("density", 1.0),
    "density_kg_km3": ("density", 1e-9),
    "density_g_cm3": ("density", 1e3),
    "temperature_k": ("temperature", 1.0),
}


@dataclass(frozen=True)
class Profile:
    """The air at even steps of altitude from 0."""

    altitude_km: NDArray[np.float64]
    log_density: NDArray[np.float64]  # of kg/m3
    temperature_k: NDArray[np.float64]

    def exponential(self, low_km: float, high_km: float) -> tuple[float, float, float, float]:
        """The fit between two altitudes: the middle, density there, scale height, temperature."""
        middle_km = (low_km + high_km) / 2
        band = abs(self.altitude_km - middle_km) <= max(high_km - middle_km, 1.0)
        slope, level = np.polyfit(self.altitude_km[band] - middle_km, self.log_density[band], 1)
        return middle_km, float(np.exp(level)), float(-1 / slope), self.temperature_k[band].mean()


def read_profile(
    path: Path, order: Sequence[str] | None, temperature_k: float, pass_altitude_km: float
) -> Profile:
    """A Mars-GRAM table, or with `order` a headerless one. It must span `pass_altitude_km`."""
    if order is None:
        columns = [
            Column("altitude_km", aliases=("height_km",)),
            Column("density_kg_m3"),
            Column("temperature_k", temperature_k),
        ]
    else:
        columns = [Column(name) for name in order if name in UNITS]
    try:
        table = read_table(path, columns, order)
    except NoHeader as error:
        raise InputError(f"{error}, or atmosphere.columns to name them in order") from None
    names = {UNITS[column.name][0]: column.name for column in columns}
    table = table.rows(np.argsort(table[names["altitude"]], kind="stable"))
    values = {quantity: table[name] * UNITS[name][1] for quantity, name in names.items()}
    values.setdefault("temperature", np.full(len(table.lines), temperature_k))
    _check_rows(table, names, values)

    altitude, log_density = values["altitude"], np.log(values["density"])
    if not altitude[0] < pass_altitude_km < altitude[-1]:
        raise InputError(
            f"{path}: {names['altitude']} spans {altitude[0]:g} to {altitude[-1]:g} km; "
            f"expected it to include the passes, near {pass_altitude_km:g} km"
        )
    grid = np.linspace(0, TOP_KM, round(TOP_KM / STEP_KM) + 1, dtype=np.float64)
    profile = Profile(
        grid,
        _extended(grid, altitude, log_density),
        np.interp(grid, altitude, values["temperature"]),
    )
    _check_units(path, profile, pass_altitude_km)
    return profile


def _check_rows(
    table: Table, names: dict[str, str], values: dict[str, NDArray[np.float64]]
) -> None:
    altitude, density, temperature = (values[q] for q in ("altitude", "density", "temperature"))
    metres = f"expected -20 to {MAX_ALTITUDE_KM:,.0f} km; is it in metres?"
    table.require(names["altitude"], (altitude >= -20) & (altitude <= MAX_ALTITUDE_KM), metres)
    once = "given twice; expected one profile, with each altitude once"
    table.require(names["altitude"], np.diff(altitude, prepend=-np.inf) > 0, once)
    table.require(names["density"], density > 0, "expected above 0")
    falling = "more than in the row below it in altitude; expected the air to thin with height"
    table.require(names["density"], np.diff(density, prepend=np.inf) <= 0, falling)
    if "temperature" in names:
        kelvin = (temperature >= 20) & (temperature <= 5000)
        table.require(names["temperature"], kelvin, "expected 20 to 5,000 kelvin")


def _check_units(path: Path, profile: Profile, altitude_km: float) -> None:
    below, here, above = np.interp(
        altitude_km + np.array([-5, 0, 5]), profile.altitude_km, profile.log_density
    )
    if not 1e-12 < np.exp(here) < 1e-4 or not 0.1 < below - above < 10:
        raise InputError(
            f"{path}: the density at {altitude_km:g} km is {np.exp(here):.3g} kg/m3 and falls "
            f"{np.exp(below - above):.3g}-fold in 10 km; expected 1e-12 to 1e-4 kg/m3 and a scale "
            "height of 1 to 100 km. Are the units right?"
        )


def _extended(
    grid: NDArray[np.float64], x: NDArray[np.float64], y: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Straight between the points, and on beyond the ends with the slope of their last 5 km."""
    reach = min(5.0, x[-1] - x[0])
    low, high = (np.interp([x[0] + reach, x[-1] - reach], x, y) - y[[0, -1]]) / reach
    beyond = low * np.minimum(grid - x[0], 0) - high * np.maximum(grid - x[-1], 0)
    return np.asarray(np.interp(grid, x, y) + beyond)
