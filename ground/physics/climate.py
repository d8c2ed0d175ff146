"""Build the truth's `ab_climatology`: a table's grid or a night side, and a seasonal trend."""

import math
from typing import Any

import numpy as np

from flightsw.binding import pointer
from flightsw.errors import InputError
from ground.epoch import DAY_S
from ground.physics.atmosphere import Profile
from ground.physics.body import sun_values
from ground.physics.climatology import AXES, Climatology
from ground.schema.planet import Planet
from ground.schema.scenario import Scenario

# A body has seasons if its axis is tilted this much, or its orbit is this eccentric. Mars has 25°
# and 0.09, and Venus has 2.6° and 0.007.
SEASONAL_TILT_DEG, SEASONAL_ECCENTRICITY = 10, 0.05


def true_values(scenario: Scenario, profile: Profile | None) -> dict[str, Any]:
    """Return the fields of an `ab_climatology`. Its pointers keep their arrays alive."""
    air, truth = scenario.atmosphere, scenario.truth
    values: dict[str, Any] = {
        "terminator_sine": math.sin(math.radians(air.terminator_deg / 2)),
        "season_log": math.log(truth.season_factor),
        "season_s": truth.season_days * DAY_S,
    }
    if profile is None:  # a table defines the whole mean atmosphere, night side included
        per_km = math.log(air.night_factor) / (air.night_altitude_km - air.night_base_km)
        return values | {"night_log_per_km": per_km, "night_base_km": air.night_base_km}
    if profile.climatology is None:
        return values
    require_sun(scenario.planet, profile.climatology)
    grid = profile.climatology.closed()
    return values | {
        "grid": {
            "axes": grid.offsets.ndim,
            "counts": pointer("int32_t", np.array(grid.offsets.shape, np.int32)),
            "nodes": pointer("float", np.hstack([*grid.nodes, grid.altitude_km], dtype=np.float32)),
            "values": pointer("float", grid.offsets.astype(np.float32, order="C")),
        },
        "lowest_km": grid.altitude_km[0],
        "highest_km": grid.altitude_km[-1],
    }


def require_sun(planet: Planet, grid: Climatology) -> None:
    for axis, nodes in zip(AXES, grid.nodes, strict=True):
        if axis.wraps and len(nodes) > 1 and not planet.has_sun:
            raise InputError(
                f"{grid.path}: {axis.name} needs the planet's orbit and pole; give them, or "
                "planet.name"
            )


def has_seasons(planet: Planet) -> bool:
    sun = sun_values(planet, 0)
    normal = np.cross(sun["sun_major_axis_km"], sun["sun_minor_axis_km"])
    tilt_deg = math.degrees(math.atan2(math.hypot(*normal[:2]), abs(normal[2])))
    return tilt_deg > SEASONAL_TILT_DEG or sun["sun_eccentricity"] > SEASONAL_ECCENTRICITY
