"""A record of real air, with a row a pass, as the variation of density about its trend.

In each series, ln density is fitted by least squares as a slope on altitude plus a slow trend in
the order of the rows: a straight line in a series of up to `TREND_PASSES`, and a running mean of
that many in a longer one. What is left is widened for the degrees of freedom that the fit took, so
that it keeps the roughness from pass to pass.
"""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ground.physics.atmosphere import MEAN_DENSITIES
from ground.tables import Column, Table, read_table

TREND_PASSES = 51  # long beside the weather's memory of some 20 passes, short beside a season
FEWEST_PASSES = 5  # the fit takes three
MAX_SERIES = 10_000
MAX_RESIDUAL = 5.0  # a factor of 150 is no weather: MAVEN's 2,154 passes stay within 10

Floats = NDArray[np.float64]


def read_record(path: Path) -> list[Floats]:
    """For each series, in the file's order, the residual of ln density on each of its passes."""
    labels: dict[str, int] = {}

    def series(label: str) -> int:
        if not label.strip():
            raise ValueError("expected a name or a number in every row")
        return labels.setdefault(label.strip(), len(labels))

    # Only ratios count, so the units of density and of altitude do not matter.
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
    left = _less_trend(np.log(series["density_kg_km3"]))
    fitted = 2 if count <= TREND_PASSES else count / TREND_PASSES
    # With the trend out of both, this slope is that of the joint fit (Frisch and Waugh).
    height = _less_trend(np.nan_to_num(series["altitude_km"]))
    if height.std() > 1e-6:
        left, fitted = left - height * (height @ left) / (height @ height), fitted + 1
    left *= math.sqrt(count / (count - fitted))
    stray = f"over {math.exp(MAX_RESIDUAL):.0f} times from its series' trend; is it a fill value?"
    series.require("density_kg_km3", abs(left) <= MAX_RESIDUAL, stray)
    return left


def _less_trend(values: Floats) -> Floats:
    if len(values) <= TREND_PASSES:
        return _less_line(values)
    # Within half a window of an end there is no centred mean: there, the end window's line.
    half, window = TREND_PASSES // 2, np.full(TREND_PASSES, 1 / TREND_PASSES)
    middle = values[half:-half] - np.convolve(values, window, "valid")
    first, last = _less_line(values[:TREND_PASSES]), _less_line(values[-TREND_PASSES:])
    return np.concatenate([first[:half], middle, last[-half:]])


def _less_line(values: Floats) -> Floats:
    passes = np.arange(len(values))
    return np.asarray(values - np.polyval(np.polyfit(passes, values, 1), passes))
