"""The worst cases, each with the command that flies it again."""

import numpy as np

from sil.page import Cell, Section, Table
from sil.report.figures import number, words
from sil.results import Columns, Run
from sil.summary.scores import LOSSES

MOST_CASES = 5

_SHOWN = ("case", "outcome", "passes", "peak_heat_rate_w_cm2", "apoapsis_error_km")


class Worst:
    def __init__(self) -> None:
        self.cases: Columns = {}

    def add(self, cases: Columns) -> None:
        both = {key: np.r_[self.cases.get(key, cases[key][:0]), cases[key]] for key in _SHOWN}
        outcome = both["outcome"]
        grave = np.isin(outcome, (*LOSSES, "error"))
        miss_km = np.abs(both["apoapsis_error_km"]) * (outcome == "missed")
        order = np.lexsort((-both["peak_heat_rate_w_cm2"], -miss_km, outcome == "reached", ~grave))
        self.cases = {key: column[order[:MOST_CASES]] for key, column in both.items()}


def worst_section(run: Run, laws: dict[str, Worst]) -> Section:
    tables = [
        Table(
            name,
            ["Case", "Outcome", "Passes", "Hottest pass, W/cm²", "Error, km", "To fly it again"],
            [_row(run, name, *case) for case in zip(*worst.cases.values(), strict=True)],
            words=(5,),
        )
        for name, worst in laws.items()
    ]
    text = "Losses and software errors come first, then other failures, then the hottest successes."
    return Section("Worst cases", text, tables)


def _row(
    run: Run, name: str, case: int, outcome: str, passes: int, heat: float, error_km: float
) -> list[str | Cell]:
    return [
        str(case),
        Cell(words(outcome), style="good" if outcome == "reached" else "bad"),
        str(passes),
        number(heat, 3),
        number(error_km, 1, "+"),
        Cell(run.replay_command(name, case), style="code"),
    ]
