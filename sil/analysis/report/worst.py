"""The worst cases and the outliers, each with its pass-by-pass story and its replay command."""

import itertools
from collections.abc import Iterator

import numpy as np

from sil.analysis.page import NONE, Block, Cell, Group, Row, Section, Table
from sil.analysis.report.figures import figure, law_label, number, replay_cell, words
from sil.analysis.report.limits import Limit
from sil.analysis.report.story import MOST_EVENTS, Story
from sil.analysis.summary import Summary
from sil.analysis.summary.confidence import Moments
from sil.analysis.summary.scores import EXITS, finished
from sil.bench.results import Columns, Run
from sil.bench.results.columns import rows_of

MOST_CASES = 5
ODD_SIGMAS = 4

# Each pass plotted adds about 400 bytes to the page. These caps keep the plots under 4 MB.
MOST_STORIES, MOST_PASSES, MOST_PASSES_EACH = 12, 6000, 1500

_SHOWN = ("case", "outcome", "lost", "passes", "peak_heat_rate_w_cm2", "apoapsis_error_km")
_ODDITIES = {
    "days": "days",
    "delta_v_mps": "trim ΔV",
    "hot_passes": "corridor exceedances",
    "guard_overrides": "overrides by the guard",
    "safe_passes": "passes in safe mode",
}


class Worst:
    def __init__(self) -> None:
        self.cases: Columns = {}

    def add(self, cases: Columns) -> None:
        both = {key: np.r_[self.cases.get(key, cases[key][:0]), cases[key]] for key in _SHOWN}
        outcome = both["outcome"]
        miss_km = np.abs(both["apoapsis_error_km"]) * (outcome == "missed")
        kind = outcome == "reached", outcome != "error", ~both["lost"]
        order = np.lexsort((-both["peak_heat_rate_w_cm2"], -miss_km, *kind))
        self.cases = rows_of(both, order[:MOST_CASES])


class Odd:
    """Finds outliers: the first case of each failed outcome, and extremes among finished cases."""

    def __init__(self) -> None:
        self._firsts: dict[str, int] = {}
        self._moments = Moments(len(_ODDITIES))
        self._most: dict[int, int] = {}  # by column: the case that has its greatest value

    def add(self, cases: Columns) -> None:
        for outcome, row in zip(*np.unique(cases["outcome"], return_index=True), strict=True):
            self._firsts.setdefault(outcome, int(cases["case"][row]))
        exits = rows_of(cases, finished(cases))
        for column, key in enumerate(_ODDITIES):
            if exits[key].size and exits[key].max() > self._moments.most[column]:
                self._most[column] = int(exits["case"][exits[key].argmax()])
        self._moments.add(np.column_stack([exits[key] for key in _ODDITIES]))

    def cases(self, outcomes_shown: set[str]) -> dict[int, str]:
        """Map each outlier's case number to a phrase that says why it stands out."""
        found = {
            case: f"the first to end as {words(outcome)}"
            for outcome, case in self._firsts.items()
            if outcome not in {"reached", *outcomes_shown}
        }
        moments = self._moments
        for column, what in enumerate(_ODDITIES.values()):
            most, mean = moments.most[column], moments.means[column]
            if moments.varies(column) and most - mean > ODD_SIGMAS * moments.sigma(column):
                why = f"{what}: {figure(most)}, against a mean of {figure(mean, 3)}"
                found.setdefault(self._most[column], why)
        return found


def worst_section(
    run: Run, summary: Summary, limits: list[Limit], worst: dict[str, Worst], odd: dict[str, Odd]
) -> Section:
    tables: list[Block] = []
    turns: list[list[tuple[str, int, str]]] = []  # per law: (law, case, why shown), by priority
    for name, law in worst.items():
        cases = [int(case) for case in law.cases["case"]]
        odd_ones = odd[name].cases(set(law.cases["outcome"]))
        whys = {cases[0]: "the worst"} | {c: why for c, why in odd_ones.items() if c != cases[0]}
        failed = law.cases["case"][law.cases["outcome"] != "reached"].tolist()
        whys |= {case: "among the worst" for case in failed if case not in whys}
        turns.append([(name, case, why) for case, why in whys.items()])
        rows = [
            _row(run, name, case, odd_ones.get(case, ""))
            for case in dict.fromkeys([*cases, *odd_ones])
        ]
        head = ["Case", "Outcome", "Passes", "Hottest pass, W/cm²", "Error, km", "To fly it again"]
        tables.append(Table(law_label(summary, name), head, rows, words=(1, 5)))
    text = (
        "Losses come first, then software errors, other failures and the hottest successes. "
        f"Outliers follow: other kinds of failure, and results over {ODD_SIGMAS}σ above the mean. "
        "Run a row's command in this report's folder to get that case's full history."
    )
    chosen = [case for turn in itertools.zip_longest(*turns) for case in turn if case]
    return Section("Worst cases", text, [*tables, *_stories(run, summary, limits, chosen)])


def _stories(
    run: Run, summary: Summary, limits: list[Limit], chosen: list[tuple[str, int, str]]
) -> Iterator[Group]:
    passes = 0
    for index, (name, case, why) in enumerate(chosen[:MOST_STORIES]):
        story = Story.stored(run, limits, name, case)
        passes += min(story.score["passes"], MOST_PASSES_EACH)
        if passes > MOST_PASSES:
            return
        note = story.note(f"Case {case} under {law_label(summary, name)} ({why})")
        yield Group(note, story.blocks(MOST_PASSES_EACH, MOST_EVENTS), folded=index > 0)


def _row(run: Run, name: str, case: int, oddity: str) -> Row:
    stored = run.read("cases", name, case)
    _, outcome, lost, passes, heat, error_km = (stored[key][0] for key in _SHOWN)
    return [
        str(case),
        Cell(words(outcome), oddity or "lost" * bool(lost), "bad" * (outcome != "reached")),
        f"{passes:,}",
        number(heat, 3),
        number(error_km, 1, "+") if outcome in EXITS else NONE,
        replay_cell(run, name, case),
    ]
