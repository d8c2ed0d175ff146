"""Simulated heating over the apoapsis range for which Odyssey's flown heating is known."""

from dataclasses import dataclass

import numpy as np

from ground.epoch import DAY_S
from ground.flown.odyssey import HEAT_LEVELS_W_CM2, HEATING_RADII_KM, Heating
from ground.physics.trajectory import Floats
from sil.analysis.summary.confidence import Moments
from sil.analysis.summary.passes import BURN_COLUMNS
from sil.bench.results import Columns

HEATING_COLUMNS = ("apoapsis_radius_km", "next_apoapsis_radius_km", "duration_s", *BURN_COLUMNS)


@dataclass(frozen=True)
class MeanHeating(Heating):
    cases: int  # how many cases are averaged: those that got to the low end of HEATING_RADII_KM


class HeatingTally:
    def __init__(self) -> None:
        self._moments = Moments(6 + len(HEAT_LEVELS_W_CM2))

    def add(self, passes: Columns, trim_mps: Floats) -> None:
        """`trim_mps` is the trim ΔV that came before each pass."""
        high_km, low_km = HEATING_RADII_KM
        radius_km, next_km = passes["apoapsis_radius_km"], passes["next_apoapsis_radius_km"]
        inside = (radius_km > low_km) & (radius_km <= high_km)
        through = passes["case"][inside & (next_km > 0) & (next_km <= low_km)]
        for case in np.unique(through):
            own = inside & (passes["case"] == case)
            heat, burns = passes["peak_heat_rate_w_cm2"][own], passes["delta_v_mps"][own]
            days = passes["duration_s"][own].sum() / DAY_S
            above = [np.sum(heat > level) for level in HEAT_LEVELS_W_CM2]
            spent_mps = trim_mps[own].sum()
            row = heat.size, days, np.count_nonzero(burns), spent_mps, heat.mean(), heat.max()
            self._moments.add(np.array([[*row, *above]], float))

    def result(self) -> MeanHeating | None:
        if not self._moments.count:
            return None
        passes, days, burns, delta_v_mps, mean, most, *above = self._moments.means.tolist()
        return MeanHeating(
            passes, days, burns, delta_v_mps, mean, most, tuple(above), self._moments.count
        )
