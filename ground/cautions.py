"""What a user should hear before a run: things that are allowed, but seldom meant."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from ground.guidance import BUILT_IN_NAMES, Guidance, envelope_warnings
from ground.propagation import ORBIT, propagate
from ground.scenario import Scenario


def cautions(laws: Sequence[Guidance], scenario: Scenario) -> Iterator[str]:
    yield from _starts_too_high(scenario)
    for guidance in laws:
        yield from _hides_a_folder(guidance.name)
        yield from envelope_warnings(guidance, scenario)


def _starts_too_high(scenario: Scenario) -> Iterator[str]:
    """Only an arrival walks in; any other start is judged from its first pass."""
    if scenario.arrival:
        return
    corners = list(itertools.product(*(getattr(scenario.start, element) for element in ORBIT)))
    first = propagate(scenario, corners, min(scenario.flight.actions_mps))
    altitude_km = first["periapsis_altitude_km"].max()
    limit_km = scenario.limits.highest_altitude_km
    if altitude_km > limit_km:
        yield (
            f"the first pass is as high as {altitude_km:.0f} km even after the largest lowering "
            f"burn; above limits.highest_altitude_km, {limit_km:g}, a case ends too_high. "
            "To mend it: lower start.periapsis_radius_km"
        )


def _hides_a_folder(name: str) -> Iterator[str]:
    if name in BUILT_IN_NAMES and (Path(name) / "corridor.json").exists():
        yield f"{name}: this is the built-in name; to fly the folder of that name, give ./{name}"
