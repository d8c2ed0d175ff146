"""When each fault of a case begins.

A random start is drawn as a place in the campaign, evenly over the passes of a steady pace. Drawn
as a pass number, it would fall after the end of a quick case and never in a slow one's end-game.
"""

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
    below_km: float  # the apoapsis radius at which it begins, unless it has an `at_pass`
    random: Random  # for whatever else the fault leaves to chance

    def is_due(self, truth: Any) -> bool:
        if self.fault.name == "early-call" and (truth.score.passes == 0 or truth.alarms):
            return False  # no pass is scheduled for the call to be early for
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
        """Each fault has its own stream of draws, so adding one moves no other."""
        seen: Counter[str] = Counter()
        for fault in self._faults:
            seen[fault.name] += 1
            random = Random(f"{self._seed} {case} {fault.name} {seen[fault.name]}")
            passes_left = random.random() * self._pace.passes[-1]
            below_km = np.interp(passes_left, self._pace.passes, self._pace.apoapsis_radius_km)
            yield Trigger(fault, float(below_km), random)
