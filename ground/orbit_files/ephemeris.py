"""For each apoapsis of an ephemeris, choose the state from which to propagate to it."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from flightsw.binding import lib
from ground.orbit_files.states import States, elements_of
from ground.physics.planet import TruePlanet, drag_values, true_planet
from ground.physics.trajectory import Floats, trace
from ground.schema.plausibility import MAX_RADIUS_KM
from ground.schema.scenario import Scenario

AT_APOAPSIS_DEG = 0.05  # a state within this true anomaly of apoapsis counts as being there
BURN_WINDOW = 1 / 8  # a burn within this fraction of a period before apoapsis is the apoapsis burn
MAX_SAMPLES = 32  # the most states in that window that are searched for the burn
LEAST_BURN_MPS = 0.01  # a smaller jump in speed is not a burn; the smallest shipped trim is 0.05
# Speed may also drift, with no burn, at UNMODELLED_SHARE × μR²/r⁴ + UNMODELLED_MPS2. This covers
# Mars's terms beyond J2 (1e-4 μR²/r⁴), and the Sun's tide (1.5e-5 m/s² at 70,000 km from Venus).
UNMODELLED_SHARE, UNMODELLED_MPS2 = 3e-4, 2e-5

Rows = NDArray[np.intp]


def top_of_atmosphere_km(scenario: Scenario) -> float:
    """Return the radius where drag is negligible: 5 scale heights above `highest_altitude_km`."""
    height_km = scenario.limits.highest_altitude_km + 5 * scenario.atmosphere.scale_height_km
    return scenario.planet.equatorial_radius_km + height_km


def apoapsis_rows(states: States, scenario: Scenario) -> Rows:
    """Return, for each apoapsis, the row of the best state to propagate from. That is the last
    state before both the apoapsis and any burn near it, if possible outside the atmosphere."""
    return _Ephemeris(states, scenario).best_rows()


class _Ephemeris:
    def __init__(self, states: States, scenario: Scenario) -> None:
        self.states, self.scenario, mu = states, scenario, scenario.planet.mu_km3_s2
        positions, velocities = states.vectors[:, :3], states.vectors[:, 3:]
        with np.errstate(all="ignore"):  # a state that is not on an ellipse gives NaN
            self.radius_km = radius = np.linalg.norm(positions, axis=1)
            axis_km = 1 / (2 / radius - (velocities * velocities).sum(axis=1) / mu)
            # Kepler's equation, M = E − e sin E, with the mean anomaly counted from apoapsis.
            e_sin = (positions * velocities).sum(axis=1) / np.sqrt(mu * axis_km)
            mean_rad = np.arctan2(-e_sin, radius / axis_km - 1) - e_sin
            self.period_s = math.tau * np.sqrt(axis_km**3 / mu)
            past_s = mean_rad / math.tau * self.period_s
            rate_rad_s = np.linalg.norm(np.cross(positions, velocities), axis=1) / radius**2
            passed = past_s * rate_rad_s > math.radians(AT_APOAPSIS_DEG)
        self.closed = (axis_km > 0) & (axis_km < MAX_RADIUS_KM / 2)
        self.to_go_s: Floats = np.where(passed, self.period_s, 0) - past_s

    def best_rows(self) -> Rows:
        apoapsis_s = self.states.times_s + self.to_go_s
        usable = np.maximum(self.states.times_s, apoapsis_s) >= self.states.usable_from_s
        rows = np.flatnonzero(self.closed & usable)
        next_orbit = abs(np.diff(apoapsis_s[rows])) > self.period_s[rows[:-1]] / 2
        best = [
            self._best(each) for each in np.split(rows, 1 + np.flatnonzero(next_orbit)) if len(each)
        ]
        # Skip escape states (as before capture). If the file ends on one, keep it to be refused.
        last = [len(self.closed) - 1] if not (best and self.closed[-1]) else []
        return np.array(best + last, np.intp)

    def _best(self, rows: Rows) -> int:
        """Return the row to propagate from, among `rows` that all lead to the same apoapsis."""
        outside = rows[self.radius_km[rows] > top_of_atmosphere_km(self.scenario)]
        rows = outside if len(outside) else rows
        near = self.to_go_s[rows] < BURN_WINDOW * self.period_s[rows]
        if not near.any():
            return int(rows[-1])
        first = int(near.argmax())
        if first and self.to_go_s[rows[first - 1]] < 3 * BURN_WINDOW * self.period_s[rows[first]]:
            first -= 1  # include the state before the window if it is also well past periapsis
        window = rows[first:]
        ahead = window[self.to_go_s[window] >= 0]
        return self._before_burn(ahead) if len(ahead) else int(window[0])

    def _before_burn(self, rows: Rows) -> int:
        """Return the last row before a burn, seen as a step in the predicted apoapsis speed."""
        ends = rows[[0, -1]]
        if len(rows) == 1 or not abs(np.diff(self._speeds_mps(ends))[0]) > LEAST_BURN_MPS:
            return int(rows[-1])
        rows = rows[np.unique(np.linspace(0, len(rows) - 1, MAX_SAMPLES).round().astype(int))]
        planet, radius_km = self.scenario.planet, self.radius_km[rows[:-1]]
        field_mps2 = 1e3 * planet.mu_km3_s2 * planet.equatorial_radius_km**2 / radius_km**4
        drift_mps2 = UNMODELLED_SHARE * field_mps2 + UNMODELLED_MPS2
        allowed_mps = LEAST_BURN_MPS + drift_mps2 * abs(np.diff(self.states.times_s[rows]))
        burnt = abs(np.diff(self._speeds_mps(rows))) > allowed_mps
        return int(rows[burnt.argmax() if burnt.any() else -1])

    def _speeds_mps(self, rows: Rows) -> Floats:
        """Return each state's speed at its next apoapsis, by vis-viva; NaN if it reaches none."""
        states, mu = self.states.rows(rows), self.scenario.planet.mu_km3_s2
        speeds = np.full(len(rows), np.nan)
        for row, (*orbit, anomaly_deg) in enumerate(elements_of(states, self.scenario.planet)):
            far_km, near_km = orbit[:2]
            if abs(anomaly_deg % 360 - 180) > AT_APOAPSIS_DEG:
                drag, time_s = drag_values(self.scenario), states.times_s[row]
                flown, _ = trace(self._planet, drag, orbit, math.radians(anomaly_deg), time_s)
                if flown.status != lib.AB_STATUS_OK:
                    continue
                far_km, near_km = flown.next.apoapsis_radius_km, flown.next.periapsis_radius_km
            speeds[row] = 1e3 * math.sqrt(2 * mu * near_km / (far_km * (far_km + near_km)))
        return speeds

    @cached_property
    def _planet(self) -> TruePlanet:
        return true_planet(self.scenario)
