"""Numbers as a reader wants them."""

import math

from sil.page import Cell
from sil.page.chart import SERIES_COLOURS
from sil.summary.confidence import Estimate

NONE = "–"

# The measures by which laws are compared.
TITLES = {
    "abs_error_km": "Error, km",
    "days": "Days",
    "delta_v_mps": "Trim ΔV, m/s",
    "lowering_delta_v_mps": "Lowering ΔV, m/s",
    "total_delta_v_mps": "Total ΔV, m/s",
    "hot_passes": "Hot passes",
}


def number(value: float, places: int, sign: str = "") -> str:
    return f"{value:{sign}z,.{places}f}".replace("-", "−")


def percent(share: float | None) -> str:
    """With places enough that only none reads as 0% and only all as 100%."""
    if share is None:
        return NONE
    nearest_end = min(share, 1 - share)
    if nearest_end <= 0:
        return f"{share:.0%}"
    return f"{share:.{max(1, -1 - math.floor(math.log10(nearest_end) + 1e-9))}%}"


def small(value: float) -> str:
    """For an expected count, which may be far below one."""
    if 0 < value < 0.0005:
        return "<0.001"
    return number(value, 3 if 0 < value < 0.1 else 2 if value < 10 else 1)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def bounds(rate: Estimate) -> str:
    return f"{percent(rate.low).removesuffix('%')}–{percent(rate.high)}"


def rate_cell(rate: Estimate) -> Cell:
    return Cell(percent(rate.value), bounds(rate))


def mean_cell(mean: Estimate, sign: str = "", style: str = "") -> Cell:
    places = 2 if abs(mean.value) < 100 else 1
    half = (
        ""
        if mean.high is None or mean.high == mean.value
        else f"±{number(mean.high - mean.value, places)}"
    )
    return Cell(number(mean.value, places, sign), half, style)


def law_cell(index: int, name: str) -> Cell:
    return Cell(name, style=f"s{index % SERIES_COLOURS}")


def words(name: str) -> str:
    return name.replace("_", " ")
