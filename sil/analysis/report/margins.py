"""How near the cases came to each limit."""

import math

import numpy as np

from sil.analysis.page import NONE, Block, Cell, Chart, Row, Section, Table
from sil.analysis.report.figures import SMALLEST_CHANCE, law_cell, law_label, words
from sil.analysis.report.limits import Limit
from sil.analysis.summary import Summary
from sil.bench.results import Columns, Run
from sil.bench.results.flights import Flights

FINE_BINS, MOST_BARS = 1600, 40
CELSIUS_BELOW = 400  # how far under a limit on temperature the bins begin


class Margin:
    """The spread of each case's worst value, in bins fixed by the limit so that memory is too."""

    def __init__(self, run: Run, limit: Limit) -> None:
        self._scenario, self.limit = run.scenario, limit
        reach = 10 if limit.outcome in ("lifetime", "") else 2
        below = CELSIUS_BELOW if limit.unit == "°C" else limit.bound
        self.edges = limit.bound + below * np.linspace(-1, reach - 1, FINE_BINS + 1)
        if not limit.unit:  # a count
            self.edges = np.arange(reach * limit.bound + 1) + 0.5
        self.counts, self.worst = np.zeros(len(self.edges) - 1, int), math.nan

    def add(self, flights: Flights, passes: Columns) -> None:
        worse = np.fmin if self.limit.is_floor else np.fmax
        if self.limit.total:
            each = flights.cases[self.limit.total].astype(float)
        else:
            values = self.limit.values(self._scenario, passes, flights.telemetry)
            each = worse.reduceat(values, np.flatnonzero(passes["pass"] == 1)).astype(float)
        each = each[~np.isnan(each)]
        bins = np.searchsorted(self.edges[1:-1], each, "right")  # the end bins take in all beyond
        self.counts += np.bincount(bins, minlength=len(self.counts))
        self.worst = float(worse.reduce(each, initial=self.worst))


def margins_section(run: Run, summary: Summary, laws: dict[str, list[Margin]]) -> Section:
    by_limit = list(zip(*laws.values(), strict=True))
    rows: list[Row] = [
        [
            Cell(same[0].limit.what.capitalize(), same[0].limit.rule),
            words(same[0].limit.outcome) or NONE,
            *map(_worst, same),
        ]
        for same in by_limit
    ]
    head = ["Limit", "If broken", *(f"Worst, {law_cell(summary, name).text}" for name in laws)]
    blocks: list[Block] = [Table("The nearest approach", head, rows, words=(0, 1))]
    if run.cases > 1:
        names = [law_label(summary, name) for name in laws]
        blocks += [_risk(summary), *(_chart(run, names, same) for same in by_limit)]
    text = "Every limit in force. A chart counts each case once, at its worst pass."
    return Section("Limits", text if run.cases > 1 else "Every limit in force.", blocks)


def _worst(margin: Margin) -> Cell:
    if math.isnan(margin.worst):
        return Cell(NONE)
    broken = margin.limit.excess(np.array(margin.worst)) > 0
    style = "warn" if margin.limit.outcome == "lifetime" else "bad"  # that one is an estimate
    limit, worst = margin.limit, margin.worst
    return Cell(limit.amount(worst), "", style * bool(broken), worst, unit=limit.unit)


def risk_chart(x_label: str, accepted: float | None) -> Chart:
    """For chances in percent."""
    least = min(SMALLEST_CHANCE, (accepted or 1) / 10)
    caption = f"With 95% intervals. A chance under 1 in {1 / least:,.0f} is drawn at that."
    chart = Chart("Chance of losing the spacecraft", x_label, "%", caption, log_y=True)
    chart.floor = 100 * least
    if accepted:
        chart.level(100 * accepted, "bad", "accepted")
        chart.caption += " A law is safe enough once its whole bar is under the line."
    return chart


def _risk(summary: Summary) -> Chart:
    safety = next(iter(summary.laws.values())).safety
    chart = risk_chart("", safety.accepted if safety else None)
    for index, (name, law) in enumerate(summary.laws.items()):
        risk = law.scores.loss_chance.times(100)
        chart.error_bars(law_label(summary, name), risk.value, risk.low or 0, risk.high or 0, index)
    return chart


def _chart(run: Run, names: list[str], laws: tuple[Margin, ...]) -> Chart:
    limit, edges = laws[0].limit, laws[0].edges
    title = f"{'Least' if limit.is_floor else 'Greatest'} {limit.what}"
    chart = Chart(title.replace("Greatest passes", "Passes"), limit.label, "Cases", limit.caption)
    if (filled := np.flatnonzero(sum(law.counts for law in laws))).size:
        on_limit = int(np.abs(edges - limit.bound).argmin())
        first, last = min(filled[0], on_limit), max(filled[-1] + 1, on_limit)
        step = math.ceil((last - first) / min(MOST_BARS, 3 * math.isqrt(run.cases) + 10))
        # An edge falls on the limit, so that no bar straddles it.
        ends = np.arange(filled[0] - (filled[0] - on_limit) % step, filled[-1] + step + 1, step)
        ends = np.clip(ends, 0, len(edges) - 1)
        for index, (name, law) in enumerate(zip(names, laws, strict=True)):
            chart.histogram(edges[ends], np.add.reduceat(law.counts, ends[:-1]), index, name)
    if limit.what == "heat rate":
        chart.upright(run.scenario.limits.corridor_w_cm2[1], "good", "top of the corridor")
    return chart.upright(limit.bound, "bad", limit.rule)
