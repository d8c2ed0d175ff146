"""One law less another, case by case."""

from dataclasses import dataclass

import numpy as np

from sil.analysis.summary.confidence import Estimate, Moments, difference
from sil.analysis.summary.scores import MEASURES, finished, means_of, measures_of
from sil.bench.results import Columns


@dataclass(frozen=True)
class PairedExits:
    finished: int  # the cases that both laws finished
    means: dict[str, Estimate]


class PairTally:
    def __init__(self) -> None:
        self._all, self._exits = Moments(len(MEASURES)), Moments(len(MEASURES))
        self._risks = Moments(2)  # by how much the law's risk is above the first's, and below it

    def add(self, cases: Columns, first: Columns) -> None:
        differences = measures_of(cases) - measures_of(first)
        self._all.add(differences)
        self._exits.add(differences[finished(cases) & finished(first)])
        excess = cases["expected_losses"] - first["expected_losses"]
        self._risks.add(np.column_stack([excess, -excess]).clip(min=0))

    def of_all(self) -> dict[str, Estimate]:
        risk = difference(self._risks.chance(0), self._risks.chance(1))
        return means_of(self._all) | {"loss_chance": risk}

    def of_exits(self) -> PairedExits:
        return PairedExits(self._exits.count, means_of(self._exits))
