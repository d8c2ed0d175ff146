"""What the flight recipe's policy is told, and what it chooses among."""

from ground.scenario import Scenario

_ALWAYS = (
    "log_heat_ratio",
    "log_heat_margin",
    "log_drop",
    "log_passes_left",
    "passes_left_sin",
    "passes_left_cos",
    "log_distance",
    "burn_effect",
    "heat_drift",
)
# In steady air the near_ features only tempt a policy to brake late, where it could plan ahead.
_IN_ROUGH_AIR = (
    "near_distance",
    "near_passes_left",
    "density_sigma",
    "density_trend",
    "latitude_deg",
    "log_ballistic",
    "log_period",
)
# Of a policy that aims. None has a unit, so none ties it to a planet or a vehicle.
RATIOS = (
    "log_heat_ratio",
    "log_heat_margin",
    "log_risk_margin",
    "log_steady_margin",
    "log_floor_margin",
    "density_sigma",
    "log_drop",
    "log_passes_left",
    "near_distance",
    "near_passes_left",
    "log_passes_to_burn",
    "ahead_worst",
    "ahead_mean",
    *(f"ahead_{number}" for number in range(1, 7)),
    "log_least_burn",
    *(f"log_{name}_price" for name in ("trim", "burn", "hot", "error", "failure")),
)
# In scale heights above the guard's limit. The last is near the shallowest that the guard passes.
AIMS = (0.0, 0.05, 0.1, 0.16, 0.23, 0.31, 0.42, 0.56, 0.75, 1.0, 1.3, 1.7)


def is_rough(scenario: Scenario) -> bool:
    air = scenario.variation
    return bool(air.white_sigma or air.record or scenario.truth.atmosphere_file)


def flight_features(scenario: Scenario) -> tuple[str, ...]:
    """Of a policy that scores the burns themselves."""
    ahead = (f"ahead_{number + 1}" for number in range(scenario.flight.lookahead_passes))
    return (*_ALWAYS, *_IN_ROUGH_AIR * is_rough(scenario), *ahead)
