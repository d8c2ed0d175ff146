"""Histograms of how the cases that finished came out."""

import math

import numpy as np
from numpy.typing import NDArray

from ground.physics.trajectory import Floats
from sil.page import Chart, Section
from sil.report.figures import law_label
from sil.results import Run
from sil.summary import Summary
from sil.summary.scores import finished

MOST_BINS = 50

_ERROR = "apoapsis_error_km"
_TITLES = {
    _ERROR: ("Error", "Apoapsis radius less the target, km"),
    "days": ("Duration", "Days"),
    "delta_v_mps": ("Trim ΔV", "m/s"),
    "hot_passes": ("Corridor exceedances", "Passes above the corridor"),
}


def _counts(run: Run, guidance: str, edges: dict[str, Floats]) -> dict[str, NDArray[np.int64]]:
    counts = {key: np.zeros(len(ends) - 1, np.int64) for key, ends in edges.items()}
    for part in run.parts(guidance):
        cases = run.read_part("cases", part, ["outcome", *edges])
        exits = finished(cases)
        for key, ends in edges.items():
            counts[key] += np.histogram(np.clip(cases[key][exits], ends[0], ends[-1]), ends)[0]
    return counts


def spread_section(run: Run, summary: Summary) -> Section:
    charts = {key: Chart(title, label, "Cases") for key, (title, label) in _TITLES.items()}
    edges = _edges(run, summary)
    for index, name in enumerate(run.guidance):
        for key, counts in _counts(run, name, edges).items():
            charts[key].histogram(edges[key], counts, index, law_label(summary, name))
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
