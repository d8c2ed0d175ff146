"""A body's orientation, the Sun's apparent orbit around it, and its solar conjunctions.

The body's frame has z along its pole, and x at its equator's node on Earth's J2000 equator."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ground.epoch import DAY_S
from ground.schema.planet import Planet

CENTURY_S = 36_525 * DAY_S
AU_KM = 149_597_870.7
SUN_MU_KM3_S2 = 1.32712440018e11
OBLIQUITY_DEG = 23.43928  # of the J2000 ecliptic

# The Earth-Moon barycentre's elements and rates, ordered as `planet.orbit` (Standish, JPL).
EARTH_ORBIT = 1.00000261, 0.01671123, -0.00001531, 100.46457166, 102.93768193, 0.0
EARTH_RATES = 0.00000562, -0.00004392, -0.01294668, 35999.37244981, 0.32327364, 0.0
SEARCHED_DAYS = 9500  # long enough to hold twelve conjunctions of Mars

Floats = NDArray[np.float64]


def axes(node_deg: float, tilt_deg: float, argument_deg: float = 0.0) -> Floats:
    """Return the rotation matrix of 3-1-3 Euler angles. Its columns are the rotated axes."""
    angles = np.radians([node_deg, tilt_deg, argument_deg])
    (c1, c2, c3), (s1, s2, s3) = np.cos(angles), np.sin(angles)
    return np.array(
        [
            [c1 * c3 - s1 * c2 * s3, -c1 * s3 - s1 * c2 * c3, s1 * s2],
            [s1 * c3 + c1 * c2 * s3, -s1 * s3 + c1 * c2 * c3, -c1 * s2],
            [s2 * s3, s2 * c3, c2],
        ]
    )


def to_earth_equator(planet: Planet, time_s: float) -> Floats:
    """Return the rotation from the body's frame to Earth-equator J2000 axes."""
    assert planet.pole_right_ascension_deg and planet.pole_declination_deg
    (ascension, ascension_rate), (declination, rate) = (
        planet.pole_right_ascension_deg,
        planet.pole_declination_deg,
    )
    centuries = time_s / CENTURY_S
    return axes(90 + ascension + ascension_rate * centuries, 90 - (declination + rate * centuries))


def meridian_rad(planet: Planet, time_s: float) -> float:
    """Return the angle from the x axis to the prime meridian: IAU's W, or else spin × time."""
    if planet.meridian_deg is None:
        return planet.spin_rad_s * time_s
    at_j2000_deg, a_day_deg = planet.meridian_deg
    return math.radians(at_j2000_deg + a_day_deg * time_s / DAY_S)


def sun_values(planet: Planet, time_s: float) -> dict[str, Any]:
    """Return the Sun's members of an `ab_planet`, valid for some years around `time_s`."""
    assert planet.orbit and planet.orbit_rates
    rates = np.array(planet.orbit_rates)
    axis_au, e, tilt, longitude, perihelion, node = planet.orbit + rates * time_s / CENTURY_S
    to_body = to_earth_equator(planet, time_s).T @ axes(0, OBLIQUITY_DEG)
    major, minor, _ = (-axis_au * AU_KM * to_body @ axes(node, tilt, perihelion - node)).T
    motion_rad_s = math.radians(rates[3] - rates[4]) / CENTURY_S
    return {
        "sun_mu_km3_s2": SUN_MU_KM3_S2,
        "sun_eccentricity": float(e),
        "sun_anomaly_at_j2000_rad": math.radians(longitude - perihelion) - motion_rad_s * time_s,
        "sun_motion_rad_s": motion_rad_s,
        "sun_major_axis_km": major.tolist(),
        "sun_minor_axis_km": (minor * np.sqrt(1 - e * e)).tolist(),
    }


def mean_sun_values(planet: Planet, time_s: float) -> dict[str, float]:
    """Return the `ab_planet` members for the mean Sun, which defines local mean time. It moves
    uniformly along the equator: its angle from the equinox = the true Sun's mean longitude."""
    sun = sun_values(planet, time_s)
    major, minor = (
        np.array(axis) / math.hypot(*axis)
        for axis in (sun["sun_major_axis_km"], sun["sun_minor_axis_km"])
    )
    sense = math.copysign(1, np.cross(major, minor)[2])
    perihelion_rad = math.atan2(major[1] - sense * minor[0], major[0] + sense * minor[1])
    return {
        "mean_sun_at_j2000_rad": perihelion_rad + sense * sun["sun_anomaly_at_j2000_rad"],
        "mean_sun_rad_s": sense * sun["sun_motion_rad_s"],
    }


def _positions_au(orbit: Sequence[float], rates: Sequence[float], times_s: Floats) -> Floats:
    """Return heliocentric positions on ecliptic axes, one row for each time."""
    elements = np.add(orbit, np.multiply(rates, times_s[0] / CENTURY_S))
    axis_au, e, tilt, longitude, perihelion, node = elements
    later_deg = (rates[3] - rates[4]) * (times_s - times_s[0]) / CENTURY_S
    mean = anomaly = np.radians(longitude - perihelion + later_deg)
    for _ in range(6):  # Kepler's equation by iteration; each step multiplies the error by about e
        anomaly = mean + e * np.sin(anomaly)
    in_plane = np.column_stack([np.cos(anomaly) - e, math.sqrt(1 - e * e) * np.sin(anomaly)])
    positions: Floats = axis_au * in_plane @ axes(node, tilt, perihelion - node)[:, :2].T
    return positions


def conjunctions_s(planet: Planet, after_s: float, angle_deg: float) -> list[tuple[float, float]]:
    """Return the (start, end) of each solar conjunction, to the day: the times when the planet is
    beyond the Sun and the Sun-Earth-planet angle is under `angle_deg`."""
    if not (angle_deg and planet.orbit and planet.orbit_rates):
        return []
    times_s = DAY_S * (np.arange(SEARCHED_DAYS) + after_s // DAY_S)
    to_sun = -_positions_au(EARTH_ORBIT, EARTH_RATES, times_s)
    to_planet = to_sun + _positions_au(planet.orbit, planet.orbit_rates, times_s)
    sun_au, planet_au = np.linalg.norm([to_sun, to_planet], axis=2)
    cosine = (to_sun * to_planet).sum(axis=1) / (sun_au * planet_au)
    hidden = (cosine > math.cos(math.radians(angle_deg))) & (planet_au > sun_au)
    changes = np.flatnonzero(np.diff(hidden, prepend=False, append=False)).reshape(-1, 2)
    return [(times_s[0] + (first - 1) * DAY_S, times_s[0] + end * DAY_S) for first, end in changes]
