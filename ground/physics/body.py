"""Where a body points, and where it sees the Sun.

Its frame has z along its pole and x at the node of its equator on Earth's J2000 equator.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ground.physics.epoch import DAY_S
from ground.scenario.physics import Planet

CENTURY_S = 36_525 * DAY_S
AU_KM = 149_597_870.7
SUN_MU_KM3_S2 = 1.32712440018e11
OBLIQUITY_DEG = 23.43928  # of the J2000 ecliptic

Floats = NDArray[np.float64]


def axes(node_deg: float, tilt_deg: float, argument_deg: float = 0.0) -> Floats:
    """As columns, the axes that 3-1-3 Euler angles lead to."""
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
    """The matrix that takes a vector from the body's frame to Earth-equator J2000 axes."""
    assert planet.pole_right_ascension_deg and planet.pole_declination_deg
    (ascension, its_rate), (declination, rate) = (
        planet.pole_right_ascension_deg,
        planet.pole_declination_deg,
    )
    centuries = time_s / CENTURY_S
    return axes(90 + ascension + its_rate * centuries, 90 - (declination + rate * centuries))


def meridian_rad(planet: Planet, time_s: float) -> float:
    """The angle from the x axis to the prime meridian. If none is given, 0 at J2000."""
    if planet.meridian_deg is None:
        return planet.spin_rad_s * time_s
    at_j2000_deg, a_day_deg = planet.meridian_deg
    return math.radians(at_j2000_deg + a_day_deg * time_s / DAY_S)


def sun_values(planet: Planet, time_s: float) -> dict[str, Any]:
    """The Sun's part of an `ab_planet`, for the years round `time_s`."""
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
