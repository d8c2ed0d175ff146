"""A second walk through the cases, for what the report shows case by case."""

import math
from typing import TypeVar

import numpy as np

from ground.physics.trajectory import Floats
from sil.page import Chart, Section
from sil.report.drivers import Drivers, drivers_section, ranges_of
from sil.report.figures import law_label
from sil.report.worst import Worst, worst_section
from sil.results import Columns, Run
from sil.summary import Summary
from sil.summary.scores import finished

MOST_BINS = 50

_Tally = TypeVar("_Tally")
_ERROR, _HEAT = "apoapsis_error_km", "peak_heat_rate_w_cm2"
_TITLES = {
    _ERROR: ("Error", "Apoapsis radius less the target, km"),
    "days": ("Duration", "Days"),
    "delta_v_mps": ("Trim ΔV", "m/s"),
    _HEAT: ("Hottest pass of each case", "W/cm²"),
}


class Histograms:
    def __init__(self, edges: dict[str, Floats]) -> None:
        self.edges = edges
        self.counts = {key: np.zeros(len(edges[key]) - 1) for key in edges}

    def add(self, cases: Columns) -> None:
        for key, edges in self.edges.items():
            values = cases[key] if key == _HEAT else cases[key][finished(cases)]
            self.counts[key] += np.histogram(np.clip(values, edges[0], edges[-1]), edges)[0]


def spread_sections(run: Run, summary: Summary) -> list[Section]:
    edges, ranges = _edges(run, summary), ranges_of(run.scenario)
    histograms = {name: Histograms(edges) for name in run.guidance}
    drivers = {name: Drivers(ranges) for name in run.guidance}
    worst = {name: Worst() for name in run.guidance}
    for name in run.guidance:
        for part in run.parts(name):
            cases = run.read_part("cases", part)
            for tally in (histograms[name], drivers[name], worst[name]):
                tally.add(cases)

    def labelled(tallies: dict[str, _Tally]) -> dict[str, _Tally]:
        return {law_label(summary, name): tally for name, tally in tallies.items()}

    text = "The hottest pass is of every case. The others are of the cases that finished."
    spread = Section("Spread", text, _charts(run, labelled(histograms)) * (run.cases > 1))
    return [spread, drivers_section(labelled(drivers)), worst_section(run, summary, worst)]


def _edges(run: Run, summary: Summary) -> dict[str, Floats]:
    # Tens of bins put an edge on the tolerance.
    bins = min(10 * math.ceil(math.sqrt(run.cases) / 6), MOST_BINS)
    reach_km = 1.25 * run.scenario.target.tolerance_km
    edges = {_ERROR: np.linspace(-reach_km, reach_km, bins + 1)}
    for key in list(_TITLES)[1:]:
        least = min(law.scores.least[key] for law in summary.laws.values())
        most = max(law.scores.most[key] for law in summary.laws.values())
        edges[key] = np.linspace(least, max(most, least + 0.001), bins + 1)
    return edges


def _charts(run: Run, laws: dict[str, Histograms]) -> list[Chart]:
    charts = {key: Chart(title, label, "Cases") for key, (title, label) in _TITLES.items()}
    for key, chart in charts.items():
        for index, (name, law) in enumerate(laws.items()):
            chart.histogram(law.edges[key], law.counts[key], index, name)
    for side in (-1, 1):
        charts[_ERROR].upright(side * run.scenario.target.tolerance_km, "bad", "tolerance")
    charts[_ERROR].caption = "The end bins take in all beyond."
    charts[_HEAT].upright(run.scenario.limits.corridor_w_cm2[1], "good", "top of the corridor")
    charts[_HEAT].upright(run.scenario.limits.heat_rate_w_cm2, "bad", "allowable")
    return list(charts.values())
