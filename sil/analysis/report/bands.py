"""Percentile bands through the campaign, from a sample of the cases."""

from dataclasses import dataclass

import numpy as np

from ground.epoch import DAY_S
from ground.flown.odyssey import Span, flown_track
from ground.physics.trajectory import Floats
from sil.analysis.page import Chart, Section
from sil.analysis.report.figures import counted, law_label
from sil.analysis.summary import Summary
from sil.analysis.summary.burns import BURN_COLUMNS, trim_mps
from sil.analysis.summary.scores import finished
from sil.bench.results import Columns, Run

MOST_CASES, MOST_PASSES = 1000, 150_000
MOMENTS = 120
PERCENTILES = (5, 50, 95)

_DRAWN = ("apoapsis_radius_km", "peak_heat_rate_w_cm2", "periapsis_altitude_km", "delta_v_mps")
_KEPT = (
    "apoapsis_radius_km",
    "delta_v_mps",
)  # a case that has finished keeps its last value of these
_WANTED = ("case", "pass", "time_s", "duration_s", "next_apoapsis_radius_km", *_DRAWN)


@dataclass(frozen=True)
class Bands:
    cases: int
    days: Floats
    percentiles: dict[str, Floats]  # a row for each of PERCENTILES


def bands(run: Run, summary: Summary) -> Section:
    apoapsis = Chart("Apoapsis", "Days", "Radius, km")
    charts = [
        apoapsis,
        Chart("Heat rate", "Days", "Peak heat rate, W/cm²", from_zero=True)
        .zone(*run.scenario.limits.corridor_w_cm2, "good", "corridor of heating")
        .level(run.scenario.limits.heat_rate_w_cm2, "bad", "allowable"),
        Chart("Periapsis", "Days", "Altitude, km"),
        Chart("Trim ΔV spent", "Days", "Commanded so far, m/s"),
    ]
    laws = {index: band for index, name in enumerate(run.guidance) if (band := _bands(run, name))}
    for index, band in laws.items():
        for key, chart in zip(_DRAWN, charts, strict=True):
            low, median, high = band.percentiles[key]
            label = law_label(summary, run.guidance[index])
            chart.band(band.days, low, high, index, label).line(band.days, median, index, label)
    apoapsis.level(run.scenario.target.apoapsis_radius_km, "good", "target")
    if summary.odyssey and not summary.smooth_air:
        _add_flown(apoapsis, summary.odyssey)
    sample = counted(min((band.cases for band in laws.values()), default=0), "case")
    for chart in charts:
        chart.cases, chart.interval = f"the first {sample}", "5th to 95th percentile"
    text = (
        f"The median and the 5th to 95th percentiles of the first {sample}, until nine in ten have "
        "ended. Heat rate and periapsis are of those still flying; apoapsis and ΔV are also of "
        "those that have finished."
    )
    return Section("Through the campaign", text, charts if laws else [])


def _bands(run: Run, guidance: str) -> Bands | None:
    cases = _sample(run, guidance)
    if not cases:
        return None
    starts_s, ends_s = np.transpose([case["time_s"][[0, -1]] for case in cases])
    times_s = np.linspace(starts_s.min(), np.percentile(ends_s, 90, method="lower"), MOMENTS)
    # Each moment takes one pass whole: a blend of two would hide how much they scatter.
    latest = [np.searchsorted(case["time_s"][1:], times_s, "right") for case in cases]
    ended = times_s > ends_s[:, None]
    unfinished = np.array([~case["finished"] for case in cases])
    percentiles = {}
    for key in _DRAWN:
        rows = [case[key][index] for case, index in zip(cases, latest, strict=True)]
        values = np.where(ended & (unfinished | (key not in _KEPT)), np.nan, rows)
        percentiles[key] = np.nanpercentile(values, PERCENTILES, axis=0)
    return Bands(len(cases), times_s / DAY_S, percentiles)


def _sample(run: Run, guidance: str) -> list[Columns]:
    """The passes of each of the first cases, which are as random a sample as any."""
    cases: list[Columns] = []
    rows = 0
    for part in run.parts(guidance):
        if part.first >= MOST_CASES or rows >= MOST_PASSES:
            break
        (scores, _, telemetry, _), passes = run.read_flights(part, {*_WANTED, *BURN_COLUMNS})
        passes["delta_v_mps"] = trim_mps(scores, passes, telemetry)
        exits = scores["case"][finished(scores)]
        rows += len(passes["pass"])
        starts = np.flatnonzero(passes["pass"] == 1)
        for columns in zip(*(np.split(passes[key], starts)[1:] for key in _WANTED), strict=True):
            case = dict(zip(_WANTED, columns, strict=True))
            cases.append(_course(case) | {"finished": np.isin(case["case"][:1], exits)})
    return cases


def _course(passes: Columns) -> Columns:
    """One case at each apoapsis, the last included."""
    course = {key: np.append(passes[key], passes[key][-1]) for key in ("time_s", *_DRAWN)}
    course["time_s"][-1] += passes["duration_s"][-1]
    course["apoapsis_radius_km"][-1] = passes["next_apoapsis_radius_km"][-1]
    course["delta_v_mps"][-1] = 0
    return course | {"delta_v_mps": np.cumsum(course["delta_v_mps"])}


def _add_flown(chart: Chart, span: Span) -> None:
    """From the moment when the real orbit was as large as ours is at the start."""
    track = flown_track()
    days, radii = track["days"], track["apoapsis_radius_km"]
    ends_km = np.clip([span.from_radius_km, span.to_radius_km], radii.min(), radii.max())
    start, end = np.interp(ends_km, radii[::-1], days[::-1])
    inside = (days > start) & (days < end)
    line = np.r_[start, days[inside], end] - start, np.r_[ends_km[0], radii[inside], ends_km[1]]
    chart.line(*line, "ink", "Odyssey as flown", "dashed")
    chart.dots(days[inside] - start, radii[inside], "ink", "Odyssey as flown")
    chart.caption = "Odyssey's dots are JPL's reconstructed states."
