"""Fit the density to a flown mission, arc by arc, and measure the model's remaining errors.

An arc runs from one navigation state to the next. The modelled and flown orbits are compared at the
first apoapsis after the arc. The density and its trend are fitted to that apoapsis's radius and
time. Periapsis radius and inclination are not fitted, so their errors test the model."""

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

_BOUNDS = np.array([8.0, 6.0])  # limits on |ln(density scale)| and |its change across an arc|
_FITTED = [0, 5]  # the indices of apoapsis radius and time in `_Model.errors`
_GOOD_FIT = np.array([0.01, 0.1])  # the apoapsis radius (km) and time (s) errors of a good fit


@dataclass(frozen=True)
class Arc:
    """The fit of one arc. Each error is the modelled value minus the flown one."""

    from_periapsis: int
    to_periapsis: int
    periapsis_error_km: float
    inclination_error_deg: float
    density_kg_km3: float  # at `density_altitude_km`, in the middle of the arc
    density_trend: float  # ln(density) on the arc's last pass minus that on its first
    apoapsis_error_km: float
    time_error_s: float
    fitted: bool  # whether the fit converged to within _GOOD_FIT


def density_altitude_km(scenario: Scenario) -> float:
    """Return the altitude at which this planet's density is conventionally quoted."""
    usual = BODIES.get(scenario.planet.name, {}).get("atmosphere", dict(scenario.atmosphere))
    return float(usual["reference_altitude_km"])


def reconstruct(scenario: Scenario, states: Path, burns: Path, epoch_s: float) -> list[Arc]:
    fixes = read_fixes(states, epoch_s, scenario.planet)
    if len(fixes) < 2:
        raise InputError(f"{states}: one state; expected at least two")
    model = _Model(scenario, read_burns(burns))
    for start, end in pairwise(fixes):
        model.check_count(states, start, end)
    return [model.fit_arc(states, start, end) for start, end in pairwise(fixes)]


class _Model:
    def __init__(self, scenario: Scenario, burns_mps: dict[int, float]) -> None:
        self.planet, self.drag = true_planet(scenario), drag_values(scenario)
        self.burns_mps, self.altitude_km = burns_mps, density_altitude_km(scenario)

    def period_s(self, orbit: Floats) -> float:
        return float(lib.ab_period_s(self.planet.pointer, ffi.new("ab_orbit *", list(orbit))))

    def check_count(self, path: Path, start: Fix, end: Fix) -> None:
        """Refuse wrong time units or miscounted periapses, which the fit would mistake for drag."""
        orbits, took_s = end.after_periapsis - start.after_periapsis, end.time_s - start.time_s
        short_s, long_s = sorted(self.period_s(fix.orbit) for fix in (start, end))
        if not 0.95 * (orbits - 1) * short_s < took_s < 1.05 * (orbits + 1) * long_s:
            raise InputError(
                f"{path}: from periapsis {start.after_periapsis} to {end.after_periapsis}, "
                f"elapsed_s grows by {took_s:g}; expected about {orbits * long_s:.0f}"
            )

    def fit_arc(self, path: Path, start: Fix, end: Fix) -> Arc:
        orbits = end.after_periapsis - start.after_periapsis
        unknowns = min(orbits, 2)  # one pass has no trend

        def misfit(fit: Floats) -> Floats:
            return np.asarray(self.errors(start, end, *fit)[_FITTED] / _GOOD_FIT)[:unknowns]

        # Start from a density too low to crash any arc. Fit ln(density) alone, then with its trend.
        fit = np.array([-4.0, 0.0])
        if not np.isfinite(misfit(fit)).all():
            raise InputError(
                f"{path}: from periapsis {start.after_periapsis} to {end.after_periapsis} it "
                "hits the ground or has no clear apoapsis, even at a very low density"
            )
        fit = _solve(misfit, _solve(misfit, fit, 1), unknowns)
        apoapsis, periapsis, inclination, _, _, time_s = self.errors(start, end, *fit).tolist()
        return Arc(
            start.after_periapsis,
            end.after_periapsis,
            periapsis,
            inclination,
            1e9 * self.planet.density_kg_m3(self.altitude_km) * math.exp(fit[0]),
            float(fit[1]),
            apoapsis,
            time_s,
            bool((abs(misfit(fit)) < 1).all()),
        )

    def errors(self, start: Fix, end: Fix, level: float, trend: float) -> Floats:
        """Return the errors in the five elements and in time, or NaN if no apoapsis is reached."""
        middle = (start.after_periapsis + 1 + end.after_periapsis) / 2
        slope = trend / max(end.after_periapsis - start.after_periapsis - 1, 1)
        scales = {
            leg: math.exp(level + slope * (leg - middle))
            for leg in range(_leg(start), _leg(end) + 1)
        }
        return self.fly(start, scales) - self.fly(end, {_leg(end): scales[_leg(end)]})

    def fly(self, fix: Fix, density_scales: dict[int, float]) -> Floats:
        """Return the orbit and time after flying each leg (orbit) that `density_scales` lists."""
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
    """Return the number of the periapsis on the apoapsis-to-apoapsis leg that holds `fix`."""
    return fix.after_periapsis + (fix.anomaly_rad < 0)


def _solve(misfit: Callable[[Floats], Floats], fit: Floats, unknowns: int) -> Floats:
    """Solve for the first `unknowns` of (level, trend) by Newton's method with step halving."""
    now = misfit(fit)[:unknowns]
    for _ in range(MAX_STEPS):
        if (abs(now) < 0.1).all():
            break
        nudges = 1e-3 * np.eye(2)[:unknowns]
        slopes = np.array([(now - misfit(fit - nudge)[:unknowns]) / 1e-3 for nudge in nudges]).T
        if not np.isfinite(slopes).all():
            break
        inverse = np.linalg.pinv(slopes)
        size = math.hypot(*inverse @ now)
        step = np.pad(-inverse @ now, (0, 2 - unknowns)) / max(size, 1)
        for halvings in range(10):
            tried = np.clip(fit + step / 2**halvings, -_BOUNDS, _BOUNDS)
            then = misfit(tried)[:unknowns]
            if math.hypot(*inverse @ then) < size:  # by Newton step, as misfits mix km and s
                fit, now = tried, then
                break
        else:
            break
    return fit
