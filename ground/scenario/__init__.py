"""Load and validate scenarios: the planet, the vehicle, the task and its limits."""

from ground.scenario.loading import SHIPPED, load_scenario, scenario_from_values, to_toml
from ground.schema.scenario import Scenario

__all__ = ["SHIPPED", "Scenario", "load_scenario", "scenario_from_values", "to_toml"]
