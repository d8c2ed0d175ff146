"""The keys that do nothing in some scenarios. A user who gives one there is told so."""

from collections.abc import Callable, Collection
from contextlib import suppress
from operator import attrgetter
from typing import NamedTuple, get_args

from pydantic.fields import FieldInfo

from flightsw.errors import InputError
from ground.physics.atmosphere import gives_temperature
from ground.scenario.schema import Scenario


class Rule(NamedTuple):
    keys: str  # with spaces between them
    cause: str  # ends the sentence "KEY does nothing ..."
    holds: Callable[[Scenario], object]


def _without(switch: str, keys: str) -> Rule:
    return Rule(keys, f"without {switch}", lambda scenario: not attrgetter(switch)(scenario))


def _with(switch: str, keys: str) -> Rule:
    return Rule(keys, f"with {switch}", attrgetter(switch))


def _steady_air(scenario: Scenario) -> bool:
    air = scenario.variation
    high = air.high_above_radius_km and air.high_white_sigma
    return not (air.white_sigma or high or air.slow_sigma or air.wave_amplitude)


def _temperature_in_file(scenario: Scenario) -> bool:
    air = scenario.atmosphere
    with suppress(InputError):  # a bad file is refused where it is flown
        return air.file is not None and gives_temperature(air.file, air.columns)
    return False


RULES = (
    _with("gravity.file", "gravity.field gravity.j2"),
    Rule("gravity.j2", 'with gravity.field = "gmm3"', lambda s: s.gravity.field == "gmm3"),
    Rule(
        "gravity.degree",
        'with gravity.field = "j2"',
        lambda s: s.gravity.field == "j2" and not s.gravity.file,
    ),
    _with(
        "atmosphere.file",
        "atmosphere.density_kg_m3 atmosphere.reference_altitude_km atmosphere.scale_height_km "
        "atmosphere.latitude_deg atmosphere.latitude_factor "
        "truth.latitude_strength training.latitude_strength",
    ),
    Rule("atmosphere.temperature_k", "where atmosphere.file gives it", _temperature_in_file),
    _without("atmosphere.file", "atmosphere.columns"),
    _without("atmosphere.latitude_deg", "truth.latitude_strength training.latitude_strength"),
    _without("variation.high_above_radius_km", "variation.high_white_sigma"),
    Rule(
        "variation.high_above_radius_km",
        "while variation.high_white_sigma equals white_sigma",
        lambda s: s.variation.high_white_sigma == s.variation.white_sigma,
    ),
    _without("variation.slow_sigma", "variation.slow_correlation"),
    _without("variation.wave_amplitude", "variation.wave_walk_rad"),
    Rule("truth.variation_scale training.variation_scale", "without [variation]", _steady_air),
    _without("estimator.slow_sigma", "estimator.slow_correlation"),
    _without("estimator.wave_amplitude", "estimator.wave_walk_rad"),
    Rule(
        "estimator.initial_white_sigma",
        "unless it is above estimator.white_sigma",
        lambda s: s.estimator.initial_white_sigma <= s.estimator.white_sigma,
    ),
    _without("limits.lifetime_h", "limits.lifetime_altitude_km flight.lifetime_density_factor"),
    _without("training.stray_share", "training.storm_chance"),
)


def idle_keys(scenario: Scenario, among: Collection[str] | None = None) -> dict[str, str]:
    """The keys that ask for something in vain, each with the cause. A default asks for nothing."""
    return {
        key: rule.cause
        for rule in reversed(RULES)
        for key in rule.keys.split()
        if (among is None or key in among)
        and attrgetter(key)(scenario) != field_of(key).default
        and rule.holds(scenario)
    }


def field_of(key: str) -> FieldInfo:
    """The schema's entry for `table.key`."""
    table, name = key.split(".")
    kind = Scenario.model_fields[table].annotation
    field: FieldInfo = (get_args(kind) or [kind])[0].model_fields[name]  # type: ignore[union-attr]
    return field
