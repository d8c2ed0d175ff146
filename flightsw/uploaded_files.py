"""What the executive flies with, and the building of a pilot from it."""

import json
from typing import Any, NamedTuple

from flightsw.binding import ffi
from flightsw.ccsds import Rejection
from flightsw.guidance import OnboardGuidance
from flightsw.law import Law
from flightsw.model import Model
from flightsw.uploads import Uploads


class UploadedFiles(NamedTuple):
    """Files are named by their SHA-256, in hexadecimal."""

    config: str
    policy: str | None
    surrogate: str | None
    backend: str
    fly_law: bool


def build_pilot(uploaded: UploadedFiles, uploads: Uploads, law: Law | None) -> OnboardGuidance:
    """A pilot whose models have just passed their self-tests."""

    def model(file: str | None, name: str) -> Model | None:
        return None if file is None else Model(uploads.get(file), uploaded.backend, name)

    if uploaded.fly_law and law is None:
        raise Rejection("not_allowed", "the flight side was started without --law")
    try:
        onboard = OnboardGuidance(
            json.loads(uploads.get(uploaded.config)),
            law if uploaded.fly_law else model(uploaded.policy, "policy.onnx"),
            model(uploaded.surrogate, "surrogate.onnx"),
        )
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise Rejection("bad_file", str(error)) from None
    return onboard


def models_of(onboard: OnboardGuidance) -> list[Model]:
    return [model for model in (onboard.policy, onboard.surrogate) if isinstance(model, Model)]


def networks_of(onboard: OnboardGuidance) -> Any:
    """The `ab_networks *` of a pilot on the native back end; NULL if the corridor law flies."""
    networks = [model.network[0] for model in models_of(onboard)]
    return ffi.new("ab_networks *", networks) if networks else ffi.NULL
