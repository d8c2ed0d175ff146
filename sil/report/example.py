"""One case, pass by pass. It is always the first, so that nobody has chosen a pretty one."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ground.physics.mars import DAY_S
from ground.physics.trajectory import Floats
from ground.scenario import Scenario
from sil.page import Chart, Section
from sil.page.chart import Colour
from sil.report.figures import counted, law_label, words
from sil.results import Columns, Run
from sil.summary import Summary

MOST_ORBITS = 36

_SOURCE_COLOURS: dict[str, Colour] = {"policy": 0, "guard": "bad", "corridor": 1, "sequencer": 3}


def example(run: Run, summary: Summary) -> Section:
    name, scenario = run.guidance[0], run.scenario
    passes, score = run.read("passes", name, 0), run.read("cases", name, 0)
    count = len(passes["pass"])
    text = (
        f"Case 0 under {law_label(summary, name)}: {counted(count, 'pass', 'passes')} in "
        f"{score['days'][0]:.1f} days. Outcome: {words(score['outcome'][0])}."
    )
    if not count:
        return Section("One case", text, [])
    passes["days"] = passes["time_s"] / DAY_S
    heat = _heat(scenario, passes)
    events = run.read("events", name, 0)
    for kind, fault, number in zip(events["kind"], events["name"], events["pass"], strict=True):
        if kind == "fault" and number <= count:
            heat.upright(passes["days"][number - 1], len(heat.marks) % 4 + 1, fault)
    charts = _orbits(scenario, passes), heat, _burns(passes), _density(passes)
    return Section("One case", text, charts)


def heat_chart(title: str, scenario: Scenario) -> Chart:
    """With the corridor and the allowable drawn, and an axis that starts at zero."""
    chart = Chart(title, "Days", "Peak heat rate, W/cm²", from_zero=True)
    chart.zone(*scenario.limits.corridor_w_cm2, "good", "heat corridor")
    return chart.level(scenario.limits.heat_rate_w_cm2, "bad", "allowable")


def _ellipses(apoapsis_km: ArrayLike, periapsis_km: ArrayLike) -> tuple[Floats, Floats]:
    """A row of points for each orbit, with periapsis to the left and a NaN between rows."""
    anomaly = np.r_[np.linspace(0, 2 * np.pi, 91), np.nan]
    high, low = np.reshape(apoapsis_km, (-1, 1)), np.reshape(periapsis_km, (-1, 1))
    x = (high - low) / 2 + (high + low) / 2 * np.cos(anomaly)
    return x, np.sqrt(high * low) * np.sin(anomaly)


def _orbits(scenario: Scenario, passes: Columns) -> Chart:
    high, low = passes["apoapsis_radius_km"], passes["periapsis_radius_km"]
    every, planet_km = math.ceil(len(high) / MOST_ORBITS), scenario.planet.polar_radius_km
    which = "Every orbit" if every == 1 else f"One orbit in {every}"
    chart = Chart(
        "The orbit shrinks",
        "",
        "",
        f"{which}, to scale and turned to share a line of apsides. The apoapsis radius falls from "
        f"{high[0]:,.0f} to {passes['next_apoapsis_radius_km'][-1]:,.0f} km.",
        shape="sky",
    )
    chart.line(*_ellipses(high[::every], low[::every]), 0, "flown", "thin")
    chart.line(*_ellipses(high[0], low[0]), "ink", "first")
    chart.line(*_ellipses(scenario.target.apoapsis_radius_km, low[-1]), "good", "target")
    return chart.line(*_ellipses(planet_km, planet_km), "planet", style="filled")


def _heat(scenario: Scenario, passes: Columns) -> Chart:
    days, heat = passes["days"], passes["peak_heat_rate_w_cm2"]
    hot = heat > scenario.limits.corridor_w_cm2[1]
    chart = heat_chart("Heat rate against its corridor", scenario)
    chart.line(days, passes["predicted_heat_rate_w_cm2"], "grey", "predicted on board", "thin")
    chart.dots(days[~hot], heat[~hot], 0, "true")
    return chart.dots(days[hot], heat[hot], "bad", "hot" * bool(hot.any()))


def _burns(passes: Columns) -> Chart:
    days, burns = passes["days"], passes["delta_v_mps"]
    caption = "A positive burn raises periapsis. Capture and exit burns are not drawn."
    chart = Chart("Burns at apoapsis", "Days", "Commanded ΔV, m/s", caption)
    chart.line(days[[0, -1]], 0, "grey", style="thin")
    for source, colour in _SOURCE_COLOURS.items():
        if (made := (passes["source"] == source) & (burns != 0)).any():
            chart.stems(
                days[made],
                burns[made],
                colour,
                f"by the {source}" + " law" * (source == "corridor"),
            )
    return chart


def _density(passes: Columns) -> Chart:
    days, believed = passes["days"], passes["density_scale"]
    room = np.exp(2 * passes["density_sigma"])
    label = "Density over the mean atmosphere's"
    chart = Chart("What the estimator made of the air", "Days", label, log_y=True)
    chart.band(days, believed / room, believed * room, 0, "±2σ")
    chart.line(days, believed, 0, "expected before the pass")
    return chart.dots(days, passes["true_density_scale"], "ink", "true")
