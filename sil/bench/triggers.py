"""Decide when each fault of a case begins.

A fault with no `at_pass` begins when the apoapsis falls to a random radius. To draw it, pick a pass
uniformly from a reference descent at constant heat rate, and take its apoapsis. A random pass
number would not do: cases differ in length, so it could come after a short case has ended."""

from collections import Counter
from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

import numpy as np

from ground.physics.pace import steady_pace
from ground.schema.operations import Fault
from sil.bench.case import Setup


class Trigger(NamedTuple):
    fault: Fault
    below_km: float  # the fault begins at this apoapsis radius, unless it has an `at_pass`
    random: Random  # for the fault's other random choices

    def is_due(self, truth: Any) -> bool:
        if self.fault.name == "early-call" and (truth.score.passes == 0 or truth.alarms):
            return False  # a call can be early only once a pass is scheduled
        if self.fault.at_pass is not None:
            return bool(truth.score.passes + 1 >= self.fault.at_pass)
        return bool(0 < truth.orbit.apoapsis_radius_km <= self.below_km)


class Triggers:
    def __init__(self, setup: Setup) -> None:
        scenario = setup.scenario
        self._seed, self._faults = setup.seed, setup.all_faults
        last_km = scenario.target.apoapsis_radius_km + scenario.target.tolerance_km
        self._pace = steady_pace(scenario, 1, last_km, scenario.start.apoapsis_radius_km[1])

    def of(self, case: int) -> Iterator[Trigger]:
        """Yield a case's triggers. Each has its own random stream, independent of the others."""
        seen: Counter[str] = Counter()
        for fault in self._faults:
            seen[fault.name] += 1
            random = Random(f"{self._seed} {case} {fault.name} {seen[fault.name]}")
            passes_left = random.random() * self._pace.passes[-1]
            below_km = np.interp(passes_left, self._pace.passes, self._pace.apoapsis_radius_km)
            yield Trigger(fault, float(below_km), random)
