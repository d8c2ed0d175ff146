"""Which of the flight software's features the flight recipe gives its policy."""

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
# Of one policy for any mission: ratios, and the two numbers that price a pass and a burn.
GENERAL_FEATURES = (
    *_ALWAYS[:6],
    *_IN_ROUGH_AIR[:4],
    *("log_period", "log_burn_effect", "log_passes_to_burn"),
    *(f"ahead_{number}" for number in range(1, 7)),
)


def flight_features(scenario: Scenario) -> tuple[str, ...]:
    air = scenario.variation
    rough = _IN_ROUGH_AIR if air.white_sigma or air.record or scenario.truth.atmosphere_file else ()
    ahead = (f"ahead_{number + 1}" for number in range(scenario.flight.lookahead_passes))
    return (*_ALWAYS, *rough, *ahead)
