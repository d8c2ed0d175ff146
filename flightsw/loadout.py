"""What the executive flies with, and the building of a pilot from it."""

import json
from typing import Any, NamedTuple

from flightsw.binding import ffi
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
    return pilot


def models_of(pilot: Pilot) -> list[Model]:
    return [model for model in (pilot.policy, pilot.surrogate) if isinstance(model, Model)]


def networks_of(pilot: Pilot) -> Any:
    """The `ab_networks *` of a pilot on the native back end; NULL if the corridor law flies."""
    networks = [model.network[0] for model in models_of(pilot)]
    return ffi.new("ab_networks *", networks) if networks else ffi.NULL
