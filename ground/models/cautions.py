"""What a user should hear before a run: things that are allowed, but seldom meant."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ground.models.guidance import BUILT_IN_NAMES, Guidance, envelope_warnings
from ground.scenario import Scenario


def cautions(laws: Sequence[Guidance], scenario: Scenario) -> Iterator[str]:
    for guidance in laws:
        yield from _hides_a_folder(guidance.name)
        yield from envelope_warnings(guidance, scenario)


def _hides_a_folder(name: str) -> Iterator[str]:
    if name in BUILT_IN_NAMES and (Path(name) / "corridor.json").exists():
        yield f"{name}: this is the built-in name; to fly the folder of that name, give ./{name}"
