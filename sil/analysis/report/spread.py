"""Histograms of how the cases that finished came out."""

import math

import numpy as np
from numpy.typing import NDArray

from ground.physics.trajectory import Floats
from sil.analysis.page import Chart, Section
from sil.analysis.report.figures import law_label
from sil.analysis.summary import Summary
from sil.analysis.summary.scores import finished
from sil.bench.results import Columns, Run

MOST_BINS = 50

_ERROR = "apoapsis_error_km"
_TITLES = {
    _ERROR: ("Error", "Apoapsis radius less the target, km"),
    "days": ("Duration", "Days"),
    "delta_v_mps": ("Trim ΔV", "m/s"),
    "hot_passes": ("Corridor exceedances", "Passes above the corridor"),
}


class Spread:
    """The bins are known only once every case has been seen, so it keeps four numbers of each."""

    def __init__(self) -> None:
        self._blocks: list[NDArray[np.float32]] = []

    def add(self, cases: Columns) -> None:
        values = np.array([cases[key] for key in _TITLES], np.float32)
        self._blocks.append(values[:, finished(cases)])

    def counts(self, key: str, edges: Floats) -> NDArray[np.intp]:
        values = np.concatenate([block[list(_TITLES).index(key)] for block in self._blocks])
        return np.histogram(np.clip(values, edges[0], edges[-1]), edges)[0]


def spread_section(run: Run, summary: Summary, laws: dict[str, Spread]) -> Section:
    charts = {key: Chart(title, label, "Cases") for key, (title, label) in _TITLES.items()}
    for key, edges in _edges(run, summary).items():
        for index, (name, law) in enumerate(laws.items()):
            charts[key].histogram(edges, law.counts(key, edges), index, law_label(summary, name))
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
