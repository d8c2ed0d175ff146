"""The solar panel's thermal model, as the C takes it."""

from typing import Any

from ground.schema.scenario import Scenario
from ground.schema.sunlight import rest_values


def panel_values(scenario: Scenario) -> dict[str, Any]:
    """Return the fields of an `ab_panel`."""
    return scenario.panel.model_dump(exclude={"file"}) | rest_values(scenario)
