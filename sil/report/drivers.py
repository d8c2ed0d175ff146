"""Which dispersions go with failure."""

import math

import numpy as np

from ground.physics.trajectory import Floats
from ground.scenario import Scenario
from ground.sim.world import DRAWS, case_ranges
from sil.page import Cell, Note, Section, Table
from sil.report.figures import NONE, counted, number, rate_cell
from sil.results import Columns
from sil.results.columns import DRAW_COLUMNS
from sil.summary.confidence import Moments, rate
from sil.summary.scores import finished

FIFTHS, MOST_ROWS, FEWEST_CASES = 5, 5, 20
CLEAR_SIGMAS = 3  # with a dozen dispersions to try, two would often be chance

_EFFECTS = ("failure", "risk of loss", "hot passes", "days")


def ranges_of(scenario: Scenario) -> Floats:
    ranges = case_ranges(scenario)
    return np.array([ranges[name] for name in DRAWS])


class Drivers:
    def __init__(self, ranges: Floats) -> None:
        self.ranges = ranges
        self.moments, self.exits = (Moments(len(DRAW_COLUMNS) + 2) for _ in range(2))
        self.failed, self.flown = np.zeros((2, len(DRAW_COLUMNS), FIFTHS), int)

    def add(self, cases: Columns) -> None:
        failed, draws = cases["outcome"] != "reached", [cases[name] for name in DRAW_COLUMNS]
        self.moments.add(np.column_stack([*draws, failed, cases["expected_losses"]]))
        costs = np.column_stack([*draws, cases["hot_passes"], cases["days"]])
        self.exits.add(costs[finished(cases)])
        for draw, (low, high) in enumerate(self.ranges):
            fifth = np.digitize(draws[draw], np.linspace(low, high, FIFTHS + 1)[1:-1])
            self.flown[draw] += np.bincount(fifth, minlength=FIFTHS)
            self.failed[draw] += np.bincount(fifth[failed], minlength=FIFTHS)

    def correlations(self, draw: int) -> list[float | None]:
        """With each of the effects. The last two are over the cases that finished."""
        columns = len(DRAW_COLUMNS), len(DRAW_COLUMNS) + 1
        return [of.correlation(draw, n) for of in (self.moments, self.exits) for n in columns]

    def is_clear(self, draw: int, effect: int) -> bool:
        cases = self.moments.count if effect < 2 else self.exits.count
        return abs(self.correlations(draw)[effect] or 0) * math.sqrt(cases) > CLEAR_SIGMAS

    def strongest(self) -> list[int]:
        """The draws that vary: first those that clearly go with failure, then by any effect."""

        def strength(draw: int) -> tuple[float, float]:
            sizes = [abs(r or 0) for r in self.correlations(draw)]
            return sizes[0] * self.is_clear(draw, 0), max(sizes)

        varied = filter(self.moments.varies, range(len(DRAW_COLUMNS)))
        return sorted(varied, key=strength, reverse=True)


def drivers_section(laws: dict[str, Drivers]) -> Section:
    blocks: list[Note | Table] = []
    for name, law in laws.items():
        if law.moments.count >= FEWEST_CASES and law.strongest():
            blocks += [_finding(name, law), _table(name, law)]
    text = (
        "Each case draws its start and its truth once. r is the correlation of a draw with an "
        f"effect, marked where it is over {CLEAR_SIGMAS} standard errors from zero. Hot passes "
        "and days are of the cases that finished."
    )
    return Section("What drives failure", text, blocks)


def _finding(name: str, law: Drivers) -> Note:
    failure, risk = (
        ", ".join(
            f"{'high' if r > 0 else 'low'} {DRAWS[draw]}"
            for draw in law.strongest()
            if (r := law.correlations(draw)[effect]) and law.is_clear(draw, effect)
        )
        for effect in (0, 1)
    )
    of_risk = f"The risk of loss goes with {risk}." if risk else ""
    if failure:
        return Note(f"{name}: failure goes with {failure}.", of_risk, "warn")
    if not law.failed.any():
        return Note(f"{name}: no case failed.", of_risk)
    return Note(
        f"{name}: no one dispersion explains the {counted(law.failed[0].sum(), 'failure')}.",
        of_risk or "The cause may be the noise of single passes, a fault, or a shared setting.",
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
            Cell(DRAWS[draw], "{:,.8g} to {:,.8g}".format(*law.ranges[draw])),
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
