"""The worst cases, each with the command that flies it again."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sil.page import Cell, Section, Table
from sil.report.figures import NONE, law_label, number, words
from sil.report.paths import is_local
from sil.results import Columns, Run
from sil.summary import Summary
from sil.summary.scores import EXITS

MOST_CASES = 5

_SHOWN = ("case", "outcome", "lost", "passes", "peak_heat_rate_w_cm2", "apoapsis_error_km")


class Worst:
    def __init__(self) -> None:
        self.cases: Columns = {}

    def add(self, cases: Columns) -> None:
        both = {key: np.r_[self.cases.get(key, cases[key][:0]), cases[key]] for key in _SHOWN}
        outcome = both["outcome"]
        miss_km = np.abs(both["apoapsis_error_km"]) * (outcome == "missed")
        kind = outcome == "reached", outcome != "error", ~both["lost"]
        order = np.lexsort((-both["peak_heat_rate_w_cm2"], -miss_km, *kind))
        self.cases = {key: column[order[:MOST_CASES]] for key, column in both.items()}


def worst_section(run: Run, summary: Summary, laws: dict[str, Worst]) -> Section:
    text = "Losses come first, then software errors, other failures and the hottest successes."
    if is_local(run.folder):
        run = replace(run, folder=Path())
        text += " The commands are for the run's own folder."
    tables = [
        Table(
            law_label(summary, name),
            ["Case", "Outcome", "Passes", "Hottest pass, W/cm²", "Error, km", "To fly it again"],
            [_row(run, name, *case) for case in zip(*worst.cases.values(), strict=True)],
            words=(5,),
        )
        for name, worst in laws.items()
    ]
    return Section("Worst cases", text, tables)


def _row(
    run: Run,
    name: str,
    case: int,
    outcome: str,
    lost: bool,
    passes: int,
    heat: float,
    error_km: float,
) -> list[str | Cell]:
    return [
        str(case),
        Cell(words(outcome), "lost" if lost else "", "bad" * (outcome != "reached")),
        str(passes),
        number(heat, 3),
        number(error_km, 1, "+") if outcome in EXITS else NONE,
        Cell(run.replay_command(name, case), style="code"),
    ]
