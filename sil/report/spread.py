"""Histograms of how the cases that finished came out."""

import math

import numpy as np

from ground.physics.trajectory import Floats
from sil.page import Chart, Section
from sil.report.figures import law_label
from sil.results import Columns, Run
from sil.summary import Summary
from sil.summary.scores import finished

MOST_BINS = 50

_ERROR = "apoapsis_error_km"
_TITLES = {
    _ERROR: ("Error", "Apoapsis radius less the target, km"),
    "days": ("Duration", "Days"),
    "delta_v_mps": ("Trim ΔV", "m/s"),
    "hot_passes": ("Hot passes", "Passes above the corridor"),
}


class Histograms:
    def __init__(self, run: Run, summary: Summary) -> None:
        self.edges = _edges(run, summary)
        self.counts = {key: np.zeros(len(edges) - 1, int) for key, edges in self.edges.items()}

    def add(self, cases: Columns) -> None:
        for key, edges in self.edges.items():
            values = np.clip(cases[key][finished(cases)], edges[0], edges[-1])
            self.counts[key] += np.histogram(values, edges)[0]


def spread_section(run: Run, summary: Summary, laws: dict[str, Histograms]) -> Section:
    charts = {key: Chart(title, label, "Cases") for key, (title, label) in _TITLES.items()}
    for key, chart in charts.items():
        for index, (name, law) in enumerate(laws.items()):
            chart.histogram(law.edges[key], law.counts[key], index, law_label(summary, name))
    tolerance_km = run.scenario.target.tolerance_km
    charts[_ERROR].upright([-tolerance_km, tolerance_km], "bad", "tolerance")
    charts[_ERROR].caption = "The end bins take in all beyond."
    any_finished = any(law.scores.finished for law in summary.laws.values())
    return Section("Spread", "Of the cases that finished.", list(charts.values()) * any_finished)


def _edges(run: Run, summary: Summary) -> dict[str, Floats]:
    # Tens of bins put an edge on the tolerance.
    bins = min(10 * math.ceil(math.sqrt(run.cases) / 6), MOST_BINS)
    reach_km = 1.25 * run.scenario.target.tolerance_km
    edges = {_ERROR: np.linspace(-reach_km, reach_km, bins + 1)}
    for key in list(_TITLES)[1:]:
        least = min(law.scores.least[key] for law in summary.laws.values())
        most = max(law.scores.most[key] for law in summary.laws.values())
        edges[key] = np.linspace(least, max(most, least + 0.001), bins + 1)
        if key == "hot_passes":  # whole numbers
            step = math.ceil((most - least + 1) / bins)
            edges[key] = np.arange(least - 0.5, most + step, step)
    return edges
