"""Fit the air to a flown mission, arc by arc, and see how well the rest of the orbit follows.

An arc runs from one navigation state to the next. Like all orbits here, the model's and the flown
one are compared at apoapsis: the first after the end of the arc. Two numbers are fitted, the
density and its trend, to the radius and the time of that apoapsis. Periapsis radius and inclination
are left free, and so test the model.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from flightsw.binding import ffi, lib
from flightsw.errors import InputError
from ground.flown.mission import Fix, read_burns, read_fixes
from ground.physics.planet import drag_values, true_planet
from ground.physics.trajectory import Floats, trace
from ground.scenario import Scenario
from ground.schema.bodies import BODIES

MAX_STEPS = 40

_BOUNDS = np.array([8.0, 6.0])  # on ln of the density's scale, and on its change across an arc
_FITTED = [0, 5]  # of the errors
_GOOD_FIT = np.array([0.01, 0.1])  # km, s


@dataclass(frozen=True)
class Arc:
    """Errors are the model less the flight."""

    from_periapsis: int
    to_periapsis: int
    periapsis_error_km: float
    inclination_error_deg: float
    density_kg_km3: float  # at `density_altitude_km`, in the middle of the arc
    density_trend: float  # the change in its logarithm across the arc
    apoapsis_error_km: float
    time_error_s: float
    fitted: bool  # whether some density and trend do account for the arc


def density_altitude_km(scenario: Scenario) -> float:
    """Where the planet's density is usually given."""
    usual = BODIES.get(scenario.planet.name, {}).get("atmosphere", dict(scenario.atmosphere))
    return float(usual["reference_altitude_km"])


def reconstruct(scenario: Scenario, states: Path, burns: Path, epoch_s: float) -> list[Arc]:
    fixes = read_fixes(states, epoch_s, scenario.planet)
    if len(fixes) < 2:
        raise InputError(f"{states}: one state; expected at least two")
    model = _Model(scenario, read_burns(burns))
    for start, end in pairwise(fixes):
        model.check_count(states, start, end)
    return [model.fit(states, start, end) for start, end in pairwise(fixes)]


class _Model:
    def __init__(self, scenario: Scenario, burns_mps: dict[int, float]) -> None:
        self.planet, self.drag = true_planet(scenario), drag_values(scenario)
        self.burns_mps, self.altitude_km = burns_mps, density_altitude_km(scenario)

    def period_s(self, orbit: Floats) -> float:
        return float(lib.ab_period_s(self.planet.pointer, ffi.new("ab_orbit *", list(orbit))))

    def check_count(self, path: Path, start: Fix, end: Fix) -> None:
        """Catch times in other units, and periapses miscounted, before they pass for drag."""
        orbits, took_s = end.after_periapsis - start.after_periapsis, end.time_s - start.time_s
        short_s, long_s = sorted(self.period_s(fix.orbit) for fix in (start, end))
        if not 0.95 * (orbits - 1) * short_s < took_s < 1.05 * (orbits + 1) * long_s:
            raise InputError(
                f"{path}: from periapsis {start.after_periapsis} to {end.after_periapsis}, "
                f"elapsed_s grows by {took_s:g}; expected about {orbits * long_s:.0f}"
            )

    def fit(self, path: Path, start: Fix, end: Fix) -> Arc:
        orbits = end.after_periapsis - start.after_periapsis
        dispersions = min(orbits, 2)  # one pass has no trend

        def misfit(air: Floats) -> Floats:
            return np.asarray(self.errors(start, end, *air)[_FITTED] / _GOOD_FIT)[:dispersions]

        # Thin air gets through any arc. From there, the level first and then its trend as well.
        air = np.array([-4.0, 0.0])
        if not np.isfinite(misfit(air)).all():
            raise InputError(
                f"{path}: from periapsis {start.after_periapsis} to {end.after_periapsis} it "
                "hits the ground or has no clear apoapsis, even in thin air"
            )
        air = _solve(misfit, _solve(misfit, air, 1), dispersions)
        apoapsis, periapsis, inclination, _, _, time_s = self.errors(start, end, *air).tolist()
        return Arc(
            start.after_periapsis,
            end.after_periapsis,
            periapsis,
            inclination,
            1e9 * self.planet.density_kg_m3(self.altitude_km) * math.exp(air[0]),
            float(air[1]),
            apoapsis,
            time_s,
            bool((abs(misfit(air)) < 1).all()),
        )

    def errors(self, start: Fix, end: Fix, level: float, trend: float) -> Floats:
        """In the five elements and in time; NaN if either does not get to its apoapsis."""
        middle = (start.after_periapsis + 1 + end.after_periapsis) / 2
        slope = trend / max(end.after_periapsis - start.after_periapsis - 1, 1)
        scales = {
            leg: math.exp(level + slope * (leg - middle))
            for leg in range(_leg(start), _leg(end) + 1)
        }
        return self.fly(start, scales) - self.fly(end, {_leg(end): scales[_leg(end)]})

    def fly(self, fix: Fix, density_scales: dict[int, float]) -> Floats:
        """The orbit and the time at the end of the last leg, with the burns between the legs."""
        planet, drag, time_s = self.planet.pointer, ffi.new("ab_drag *", self.drag), fix.time_s
        for leg, scale in density_scales.items():
            drag.density_scale = scale
            if leg == _leg(fix):
                values = self.drag | {"density_scale": scale}
                flown, _ = trace(self.planet, values, list(fix.orbit), fix.anomaly_rad, time_s)
            else:
                flown.next = lib.ab_burn(
                    planet, ffi.addressof(flown.next), self.burns_mps.get(leg - 1, 0.0)
                )
                lib.ab_propagate(planet, drag, ffi.addressof(flown.next), time_s, flown)
            if flown.status != lib.AB_STATUS_OK:
                return np.full(6, np.nan)
            time_s += flown.duration_s
        return np.append(np.frombuffer(ffi.buffer(ffi.addressof(flown.next))), time_s)


def _leg(fix: Fix) -> int:
    """The number of the periapsis between the two apoapses that lie round a state."""
    return fix.after_periapsis + (fix.anomaly_rad < 0)


def _solve(misfit: Callable[[Floats], Floats], air: Floats, dispersions: int) -> Floats:
    """Newton's method on the first `unknowns` of both, with steps halved until they help."""
    now = misfit(air)[:dispersions]
    for _ in range(MAX_STEPS):
        if (abs(now) < 0.1).all():
            break
        nudges = 1e-3 * np.eye(2)[:dispersions]
        slopes = np.array([(now - misfit(air - nudge)[:dispersions]) / 1e-3 for nudge in nudges]).T
        if not np.isfinite(slopes).all():
            break
        inverse = np.linalg.pinv(slopes)
        size = math.hypot(*inverse @ now)
        step = np.pad(-inverse @ now, (0, 2 - dispersions)) / max(size, 1)
        for halvings in range(10):
            tried = np.clip(air + step / 2**halvings, -_BOUNDS, _BOUNDS)
            then = misfit(tried)[:dispersions]
            if math.hypot(*inverse @ then) < size:  # a measure that has no units to weigh
                air, now = tried, then
                break
        else:
            break
    return air
