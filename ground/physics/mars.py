"""Where Mars points and where it sees the Sun.

Mars's frame has z along its pole and x at the node of its equator on Earth's J2000 equator.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

DAY_S = 86_400.0
CENTURY_S = 36_525 * DAY_S
AU_KM = 149_597_870.7
SUN_MU_KM3_S2 = 1.32712440018e11
OBLIQUITY_DEG = 23.43928  # of the J2000 ecliptic

# Mars's mean orbit at J2000 and its rates a century, on the J2000 ecliptic (Standish, JPL,
# "Keplerian Elements for Approximate Positions of the Major Planets"): semi-major axis in au,
# eccentricity, and in degrees the inclination and the longitudes of Mars, perihelion and the node.
_ORBIT = np.array([1.52371034, 0.09339410, 1.84969142, -4.55343205, -23.94362959, 49.55953891])
_RATES = np.array([0.00001847, 0.00007882, -0.00813131, 19140.30268499, 0.44441088, -0.29257343])


def axes(node_deg: float, tilt_deg: float, argument_deg: float = 0.0) -> NDArray[np.float64]:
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


def to_earth_equator(time_s: float) -> NDArray[np.float64]:
    """The matrix that takes a vector from Mars's frame to Earth-equator J2000 axes (IAU 2000)."""
    centuries = time_s / CENTURY_S
    return axes(90 + 317.68143 - 0.1061 * centuries, 90 - (52.88650 - 0.0609 * centuries))


def meridian_rad(time_s: float) -> float:
    """The angle from the x axis to the prime meridian (IAU 2000)."""
    return float(np.radians(176.630 + 350.89198226 * time_s / DAY_S))


def sun_values(time_s: float) -> dict[str, Any]:
    """The Sun's part of an `ab_planet`, for the years round `time_s`."""
    axis_au, e, tilt, longitude, perihelion, node = _ORBIT + _RATES * time_s / CENTURY_S
    to_mars = to_earth_equator(time_s).T @ axes(0, OBLIQUITY_DEG)
    major, minor, _ = (-axis_au * AU_KM * to_mars @ axes(node, tilt, perihelion - node)).T
    motion_rad_s = float(np.radians(_RATES[3] - _RATES[4])) / CENTURY_S
    return {
        "sun_mu_km3_s2": SUN_MU_KM3_S2,
        "sun_eccentricity": float(e),
        "sun_anomaly_at_j2000_rad": float(np.radians(longitude - perihelion))
        - motion_rad_s * time_s,
        "sun_motion_rad_s": motion_rad_s,
        "sun_major_axis_km": major.tolist(),
        "sun_minor_axis_km": (minor * np.sqrt(1 - e * e)).tolist(),
    }
