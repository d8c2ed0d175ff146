"""The resting temperature of a solar panel in sunlight."""

import math
from typing import Any

from ground.schema.scenario import Scenario

# Our assumption: a sunlit panel rests at 230 K at Mars's mean distance from the Sun, 1.524 au.
MARS_REST_K, MARS_AU = 230.0, 1.524
REST_AT_1_AU_K = MARS_REST_K * math.sqrt(MARS_AU)


def rest_values(scenario: Scenario) -> dict[str, Any]:
    """Return the `ab_panel` fields that give it. A body with no known orbit gets Mars's."""
    panel, planet = scenario.panel, scenario.planet
    if panel.rest_temperature_k != "sunlight":
        return {"sunlit": False, "rest_temperature_k": panel.rest_temperature_k}
    sunlit = bool(planet.orbit and planet.has_pole)
    return {"sunlit": sunlit, "rest_temperature_k": REST_AT_1_AU_K if sunlit else MARS_REST_K}


def warmest_rest_k(scenario: Scenario) -> float:
    """Return the panel's resting temperature at perihelion."""
    values, orbit = rest_values(scenario), scenario.planet.orbit
    distance_au = orbit[0] * (1 - orbit[1]) if orbit and values["sunlit"] else 1
    return float(values["rest_temperature_k"] / math.sqrt(distance_au))
