"""Take one Cartesian state to the apsis at which the flight software will next burn."""

import math

import numpy as np

from flightsw.errors import InputError
from ground.orbit_files.ephemeris import top_of_atmosphere_km
from ground.orbit_files.reading import ORBIT, at_apoapsis, require_apoapsis
from ground.physics.frames import Frames
from ground.physics.planet import drag_values, true_planet
from ground.physics.trajectory import Floats, osculating, trace
from ground.scenario import Scenario
from ground.schema.plausibility import MAX_RADIUS_KM


def at_coming_apsis(
    scenario: Scenario, time_s: float, state: Floats, frame: str
) -> tuple[float, list[float]]:
    """Return the time and the five elements at apoapsis; for an arrival hyperbola, at periapsis."""
    mu = scenario.planet.mu_km3_s2
    state = _in_own_frame(scenario, time_s, state, frame)
    radius_km, speed_km_s = math.hypot(*state[:3]), math.hypot(*state[3:])
    found = f"the state, {speed_km_s:.4g} km/s at a radius of {radius_km:.5g} km,"
    plausible = scenario.planet.polar_radius_km < radius_km < MAX_RADIUS_KM
    if not (plausible and np.cross(state[:3], state[3:]).any()):
        raise InputError(f"{found} is no orbit; expected km and km/s, from the planet's centre")
    elements, anomaly_rad = osculating(state, mu)
    orbit: list[float] = elements.tolist()
    if orbit[0] < 0:
        if not scenario.arrival:
            raise InputError(f"{found} is a hyperbola; expected a scenario with [arrival] for that")
        return time_s - _since_periapsis_s(orbit, anomaly_rad, mu), orbit
    if at_apoapsis(np.degrees([anomaly_rad]))[0]:  # the angular rate there is h / r²
        rate_rad_s = math.hypot(*np.cross(state[:3], state[3:])) / radius_km**2
        return time_s - math.remainder(anomaly_rad - math.pi, math.tau) / rate_rad_s, orbit
    if anomaly_rad < 0 or radius_km < top_of_atmosphere_km(scenario):
        raise InputError(
            f"{found} is at a true anomaly of {math.degrees(anomaly_rad) % 360:.4g}°, so drag lies "
            "between it and apoapsis; expected a state after the pass, and no later than apoapsis"
        )
    flown, _ = trace(true_planet(scenario), drag_values(scenario), orbit, anomaly_rad, time_s)
    require_apoapsis(flown.status, "the state")
    return time_s + flown.duration_s, [getattr(flown.next, name) for name in ORBIT]


def _in_own_frame(scenario: Scenario, time_s: float, state: Floats, frame: str) -> Floats:
    frames = Frames(scenario.planet)
    try:
        number = frames.number(str(frame))
    except ValueError as error:
        raise InputError(f"frame = {frame!r:.60}: {error}") from None
    if frames.turning(np.array(number)):
        state = state + np.append(np.zeros(3), frames.spin_velocity(state[:3]))
    return frames.in_own_frame(state, number, time_s, time_s)


def _since_periapsis_s(hyperbola: list[float], anomaly_rad: float, mu_km3_s2: float) -> float:
    """Kepler's equation for a hyperbola: t = (e sinh H - H) / n."""
    axis_km = -(hyperbola[0] + hyperbola[1]) / 2
    e = 1 + hyperbola[1] / axis_km
    h = 2 * math.atanh(math.sqrt((e - 1) / (e + 1)) * math.tan(anomaly_rad / 2))
    return (e * math.sinh(h) - h) * math.sqrt(axis_km**3 / mu_km3_s2)
