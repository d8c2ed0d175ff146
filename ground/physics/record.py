"""Reduce measured densities, one row per pass, to residuals of ln density about their trend.

In each series, ln density is fitted by least squares with a slope in altitude plus a trend in pass
number. The trend is a straight line for up to `TREND_PASSES` passes, and otherwise a running mean
of that length. The residuals are scaled by √(n / (n − fitted parameters)), which keeps the
pass-to-pass variance unbiased."""

import math
from pathlib import Path

import numpy as np

from ground.physics.atmosphere import MEAN_DENSITIES, Floats
from ground.tables import Column, Table, read_table

TREND_PASSES = 51  # longer than density's correlation time (20 passes), shorter than a season
FEWEST_PASSES = 5  # per series: two more than the fit's parameters (level, trend, altitude slope)
MAX_SERIES = 10_000
MAX_RESIDUAL = 5.0  # refuse a density e^5 (150) times off its trend; MAVEN's stay within 10 times


def read_record(path: Path) -> list[Floats]:
    """Return the residuals of ln density, one array for each series, in the file's order."""
    labels: dict[str, int] = {}

    def series(label: str) -> int:
        if not label.strip():
            raise ValueError("expected a name or a number in every row")
        return labels.setdefault(label.strip(), len(labels))

    # Units do not matter: the fit absorbs a constant factor in density or in altitude.
    heights = ("altitude_km", "altitude_m", "periapsis_altitude_km", "height_km", "alt_km")
    columns = [
        Column("density_kg_km3", aliases=(*MEAN_DENSITIES, "density"), ranked=True),
        Column("altitude_km", math.nan, heights, ranked=True, resembles="^alt|altitude|^height"),
        Column("series", math.nan, parse=series, resembles="series"),
    ]
    table = read_table(path, columns)
    table.require("density_kg_km3", table["density_kg_km3"] > 0, "expected above 0")
    for name in table.found:
        table.require(name, np.isfinite(table[name]), "expected a value in every row")
    numbers = np.nan_to_num(table["series"])
    table.require("series", numbers < MAX_SERIES, f"expected at most {MAX_SERIES:,} series")
    order = np.argsort(numbers, kind="stable")
    groups = np.split(order, 1 + np.flatnonzero(np.diff(numbers[order])))
    return [_residuals(table.rows(rows)) for rows in groups]


def _residuals(series: Table) -> Floats:
    count = len(series.lines)
    few = f"begins a series of {count} passes; expected at least {FEWEST_PASSES}"
    series.require("density_kg_km3", np.array([count >= FEWEST_PASSES]), few)
    residual = _detrended(np.log(series["density_kg_km3"]))
    fitted = 2 if count <= TREND_PASSES else count / TREND_PASSES
    # Regress detrended ln density on detrended altitude: equal to one joint fit (Frisch-Waugh).
    height = _detrended(np.nan_to_num(series["altitude_km"]))
    if height.std() > 1e-6:
        residual, fitted = residual - height * (height @ residual) / (height @ height), fitted + 1
    residual *= math.sqrt(count / (count - fitted))
    stray = f"over {math.exp(MAX_RESIDUAL):.0f} times from its series' trend; is it a fill value?"
    series.require("density_kg_km3", abs(residual) <= MAX_RESIDUAL, stray)
    return residual


def _detrended(values: Floats) -> Floats:
    if len(values) <= TREND_PASSES:
        return _minus_line(values)
    # A centred mean is undefined within half a window of an end, so a line is fitted there.
    half, window = TREND_PASSES // 2, np.full(TREND_PASSES, 1 / TREND_PASSES)
    middle = values[half:-half] - np.convolve(values, window, "valid")
    first, last = _minus_line(values[:TREND_PASSES]), _minus_line(values[-TREND_PASSES:])
    return np.concatenate([first[:half], middle, last[-half:]])


def _minus_line(values: Floats) -> Floats:
    passes = np.arange(len(values))
    return np.asarray(values - np.polyval(np.polyfit(passes, values, 1), passes))
