"""Sensitivity analysis: which dispersions correlate with failure, risk, exceedances and days."""

import math

import numpy as np

from ground.epoch import utc_of
from ground.physics.trajectory import Floats
from sil.analysis.page import NONE, Cell, Note, Section, Table
from sil.analysis.report.figures import counted, date, figure, number, rate_cell, words
from sil.analysis.summary.confidence import Moments, rate
from sil.analysis.summary.scores import finished
from sil.bench.results import Columns, Run

FIFTHS, MOST_ROWS, FEWEST_CASES, SAMPLE_CASES = 5, 5, 20, 2000
CLEAR_SIGMAS = 3  # significant if |r|√cases > this; with 12 dispersions, 2 is often met by chance

_EFFECTS = ("failure", "risk of loss", "exceedances", "days")

# The label and unit of each dispersed quantity (a "draw").
_DRAWS = {
    "epoch_j2000_s": ("start date", ""),
    "apoapsis_radius_km": ("starting apoapsis radius", " km"),
    "periapsis_radius_km": ("starting periapsis radius", " km"),
    "inclination_deg": ("inclination", "°"),
    "raan_deg": ("ascending node", "°"),
    "aop_deg": ("argument of periapsis", "°"),
    "mass_scale": ("true mass", " times the assumed"),
    "density_scale": ("true density", " times the assumed"),
    "variation_scale": ("pass-to-pass variability", " times the usual"),
    "latitude_strength": ("change of density with latitude", " times the usual"),
    "scale_height_km": ("scale height", " km"),
    "drag_scale": ("true drag coefficient", " times the assumed"),
}
_SIDES = {"epoch_j2000_s": ("an early", "a late")}


def fifths_of(run: Run) -> dict[str, Floats]:
    """For each draw's column, the quintile boundaries, estimated from the run's first cases."""
    parts = [part for part in run.parts(run.guidance[0]) if part.first < SAMPLE_CASES]
    sample = [run.read_part("cases", part) for part in parts]
    cuts = np.arange(1, FIFTHS) / FIFTHS
    return {
        name: np.quantile(np.concatenate([cases[name] for cases in sample]), cuts)
        for name in sample[0]
        if name.startswith("start_")
    }


class Drivers:
    def __init__(self, fifths: dict[str, Floats]) -> None:
        self.fifths, self.names = fifths, [name.removeprefix("start_") for name in fifths]
        self.moments, self.exits = (Moments(len(fifths) + 2) for _ in range(2))
        self.failed, self.flown = np.zeros((2, len(fifths), FIFTHS), int)

    def add(self, cases: Columns) -> None:
        failed, draws = cases["outcome"] != "reached", [cases[name] for name in self.fifths]
        self.moments.add(np.column_stack([*draws, failed, cases["expected_losses"]]))
        costs = np.column_stack([*draws, cases["hot_passes"], cases["days"]])
        self.exits.add(costs[finished(cases)])
        for draw, cuts in enumerate(self.fifths.values()):
            fifth = np.digitize(draws[draw], cuts)
            self.flown[draw] += np.bincount(fifth, minlength=FIFTHS)
            self.failed[draw] += np.bincount(fifth[failed], minlength=FIFTHS)

    def cell(self, draw: int) -> Cell:
        name, ends = self.names[draw], (self.moments.least[draw], self.moments.most[draw])
        what, unit = _DRAWS.get(name, (words(name), ""))
        shown = (date(utc_of(end)) if name == "epoch_j2000_s" else figure(end, 5) for end in ends)
        return Cell(what, " to ".join(shown) + unit)

    def correlations(self, draw: int) -> list[float | None]:
        """The draw's correlation with each of _EFFECTS. The last two use finished cases only."""
        columns = len(self.fifths), len(self.fifths) + 1
        return [of.correlation(draw, n) for of in (self.moments, self.exits) for n in columns]

    def is_clear(self, draw: int, effect: int) -> bool:
        cases = self.moments.count if effect < 2 else self.exits.count
        return abs(self.correlations(draw)[effect] or 0) * math.sqrt(cases) > CLEAR_SIGMAS

    def strongest(self) -> list[int]:
        """Rank the draws that vary: by correlation with failure if significant, then by max |r|."""

        def strength(draw: int) -> tuple[float, float]:
            sizes = [abs(r or 0) for r in self.correlations(draw)]
            return sizes[0] * self.is_clear(draw, 0), max(sizes)

        varied = filter(self.moments.varies, range(len(self.fifths)))
        return sorted(varied, key=strength, reverse=True)


def drivers_section(laws: dict[str, Drivers]) -> Section:
    blocks: list[Note | Table] = []
    for name, law in laws.items():
        if law.moments.count >= FEWEST_CASES and law.strongest():
            blocks += [_finding(name, law), _table(name, law)]
    text = (
        "A dispersion is a quantity drawn at random once per case. r is its correlation with a "
        f"result, highlighted if over {CLEAR_SIGMAS} standard errors from zero. Corridor "
        "exceedances and days use only the cases that finished."
    )
    return Section("What drives failure", text, blocks)


def _finding(name: str, law: Drivers) -> Note:
    failure, risk = (
        ", ".join(
            f"{_SIDES.get(law.names[draw], ('low', 'high'))[r > 0]} {law.cell(draw).text}"
            for draw in law.strongest()
            if (r := law.correlations(draw)[effect]) and law.is_clear(draw, effect)
        )
        for effect in (0, 1)
    )
    of_risk = f"The risk of loss correlates with {risk}." if risk else ""
    if failure:
        return Note(f"{name}: failure correlates with {failure}.", of_risk, "warn")
    if not law.failed.any():
        return Note(f"{name}: no case failed.", of_risk)
    return Note(
        f"{name}: no single dispersion explains the {counted(law.failed[0].sum(), 'failure')}.",
        of_risk or "The cause may be pass-to-pass variability, a fault, or a shared setting.",
    )


def _table(name: str, law: Drivers) -> Table:
    def failures(draw: int, fifth: int) -> str | Cell:
        failed, flown = int(law.failed[draw, fifth]), int(law.flown[draw, fifth])
        return rate_cell(rate(failed, flown)) if flown else NONE

    def coefficient(draw: int, effect: int) -> str | Cell:
        r, clear = law.correlations(draw)[effect], law.is_clear(draw, effect)
        return NONE if r is None else Cell(number(r, 2, "+"), style="warn" * clear)

    rows = [
        [
            law.cell(draw),
            failures(draw, 0),
            failures(draw, -1),
            *(coefficient(draw, effect) for effect in range(len(_EFFECTS))),
        ]
        for draw in law.strongest()[:MOST_ROWS]
    ]
    effects = [f"r with {effect}" for effect in _EFFECTS]
    head = ["Dispersion", "Failed, lowest fifth", "Failed, highest fifth", *effects]
    if not law.failed.any():
        head, rows = [head[0], *head[4:]], [[row[0], *row[4:]] for row in rows]
    return Table(f"The strongest dispersions under {name}", head, rows)
