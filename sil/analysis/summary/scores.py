"""Statistics of the cases' scores."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flightsw.binding import OUTCOMES
from sil.analysis.summary.confidence import Estimate, Moments, percentile, rate
from sil.bench.results.columns import Columns, fields_of

EXITS = ("reached", "missed")  # the outcomes that end with the exit burn

_STORED = (
    "days",
    "passes",
    "burns",
    "delta_v_mps",
    "lowering_delta_v_mps",
    "exit_delta_v_mps",
    "capture_delta_v_mps",
    "hot_passes",
    "expected_hot_passes",
    "expected_losses",
    "peak_heat_rate_w_cm2",
    "guard_overrides",
    "fallback_passes",
    "safe_passes",
)
MEASURES = ("reached", "lost", "abs_error_km", "total_delta_v_mps", *_STORED)


@dataclass(frozen=True)
class Scores:
    cases: int
    finished: int  # the cases that made their exit burn
    outcomes: dict[str, int]
    reached: Estimate  # a rate
    lost: int
    lost_rate: Estimate
    loss_chance: Estimate  # in one mission
    expected_losses: Estimate  # each pass's chance of a loss, summed over all the cases
    means: dict[str, Estimate]  # over every case
    means_of_exits: dict[str, Estimate]  # over those that finished, which is how laws are compared
    days_p95: Estimate | None  # of those that finished: 95 in 100 take no longer
    least: dict[str, float]
    most: dict[str, float]
    main_phase_hot_share: float | None
    left_envelope: int  # cases


def finished(cases: Columns) -> NDArray[np.bool_]:
    return np.isin(cases["outcome"], EXITS)


def measures_of(cases: Columns) -> NDArray[np.float64]:
    """A row for each case, and a column for each of MEASURES."""
    derived = [
        cases["outcome"] == "reached",
        cases["lost"],
        np.abs(cases["apoapsis_error_km"]),
        cases["delta_v_mps"] + cases["exit_delta_v_mps"],
    ]
    return np.column_stack(derived + [cases[name] for name in _STORED])


def means_of(moments: Moments) -> dict[str, Estimate]:
    return {name: moments.mean(column) for column, name in enumerate(MEASURES) if moments.count}


class ScoreTally:
    def __init__(self) -> None:
        self._all, self._exits = Moments(len(MEASURES)), Moments(len(MEASURES))
        self._outcomes, self._sums = Counter[str](), Counter[str]()
        self._days: list[NDArray[np.float64]] = []

    def add(self, cases: Columns) -> None:
        measures = measures_of(cases)
        self._all.add(measures)
        self._exits.add(measures[exits := finished(cases)])
        self._days.append(cases["days"][exits])
        self._outcomes.update(cases["outcome"].tolist())
        for name in ("lost", "main_passes", "main_hot_passes"):
            self._sums[name] += int(cases[name].sum())
        self._sums["left_envelope"] += int(np.count_nonzero(cases["left_envelope"]))

    def result(self) -> Scores:
        cases, sums = self._all.count, self._sums
        means, means_of_exits = (
            {
                name: mean.not_negative()
                for name, mean in means_of(moments).items()
                if name not in ("reached", "lost")  # rates have a better interval than a mean's
            }
            for moments in (self._all, self._exits)
        )
        return Scores(
            cases=cases,
            finished=self._exits.count,
            outcomes={name: self._outcomes[name] for name in OUTCOMES if name != "flying"},
            reached=rate(self._outcomes["reached"], cases),
            lost=sums["lost"],
            lost_rate=rate(sums["lost"], cases),
            loss_chance=self._all.chance(MEASURES.index("expected_losses")),
            expected_losses=means["expected_losses"].times(cases),
            means=means,
            means_of_exits=means_of_exits,
            days_p95=percentile(np.concatenate(self._days), 0.95) if self._exits.count else None,
            least={name: float(self._all.least[MEASURES.index(name)]) for name in means},
            most={name: float(self._all.most[MEASURES.index(name)]) for name in means},
            main_phase_hot_share=share(sums["main_hot_passes"], sums["main_passes"]),
            left_envelope=sums["left_envelope"],
        )


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def summarise_scores(scores: NDArray[Any]) -> Scores:
    """The statistics of an array of `ab_score`, such as a fleet gives."""
    tally = ScoreTally()
    tally.add(fields_of(scores))
    return tally.result()
