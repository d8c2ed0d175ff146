"""What the executive flies with, and the building of a pilot from it."""

import json
from typing import Any, NamedTuple

from flightsw.binding import lib
from flightsw.ccsds import Rejection
from flightsw.law import Law
from flightsw.model import Model
from flightsw.pilot import Pilot
from flightsw.uploads import Uploads


class Loadout(NamedTuple):
    """Files are named by their SHA-256, in hexadecimal."""

    config: str
    policy: str | None
    surrogate: str | None
    backend: str
    fly_law: bool


def build_pilot(loadout: Loadout, uploads: Uploads, law: Law | None) -> Pilot:
    """A pilot whose models have just passed their self-tests."""

    def model(file: str | None, name: str) -> Model | None:
        return None if file is None else Model(uploads.get(file), loadout.backend, name)

    if loadout.fly_law and law is None:
        raise Rejection("not_allowed", "the flight side was started without --law")
    try:
        pilot = Pilot(
            json.loads(uploads.get(loadout.config)),
            law if loadout.fly_law else model(loadout.policy, "policy.onnx"),
            model(loadout.surrogate, "surrogate.onnx"),
        )
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise Rejection("bad_file", str(error)) from None
    _check_counts(pilot.config)
    return pilot


def _check_counts(config: Any) -> None:
    """The C trusts the numbers that index its arrays or bound its loops."""
    for name, value, low, high in (
        ("action_count", config.action_count, 1, lib.AB_MAX_ACTIONS),
        ("lookahead_passes", config.lookahead_passes, 0, lib.AB_LOOKAHEAD),
        ("gravity_degree", config.planet.gravity_degree, 0, lib.AB_BUILT_IN_DEGREE),
        ("air_rows", config.planet.air_rows, 0, 0),
        ("fix_interval_passes", config.fix_interval_passes, 0, 1_000_000),
    ):
        if not low <= value <= high:
            raise Rejection("bad_file", f"{name} = {value}; expected {low} to {high}")


def models_of(pilot: Pilot) -> list[Model]:
    return [model for model in (pilot.policy, pilot.surrogate) if isinstance(model, Model)]
