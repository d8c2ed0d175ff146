"""The schema of `[[faults]]` and `[[commands]]`: injected faults and ground commands."""

from collections.abc import Collection
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from ground.schema.fields import NonNegative, Number, Table

FaultName = Literal[
    "lossy-link",
    "reboot",
    "hang",
    "bad-policy",
    "bit-flip",
    "nav-dropout",
    "stuck-accelerometer",
    "missed-burn",
    "dust-storm",
    "bad-fix",
    "frozen-fix",
    "dead-accelerometer",
    "bad-burn",
    "state-upset",
    "repeated-call",
    "early-call",
    "clock-jump",
    "short-record",
    "reset-in-decision",
    "propellant-leak",
    "stuck-panel",
]
CommandName = Literal[
    "set-corridor",
    "set-target",
    "inhibit-burns",
    "allow-burns",
    "enter-safe-mode",
    "leave-safe-mode",
    "load-model",
]
BadScores = Literal["nan", "dive", "random"]
Count = Annotated[int, Field(ge=1, le=1_000_000, strict=True)]

FAULTS: tuple[FaultName, ...] = get_args(FaultName)

# The keys that each fault or command takes besides its time. A command's first key is required.
_PARAMETERS = {
    "lossy-link": ["passes"],
    "nav-dropout": ["passes"],
    "stuck-accelerometer": ["passes"],
    "frozen-fix": ["passes"],
    "dead-accelerometer": ["passes"],
    "dust-storm": ["factor", "days"],
    "propellant-leak": ["days"],
    "bad-policy": ["scores"],
    "stuck-panel": ["angle_deg", "in_pass"],
    "reboot": ["in_pass"],
    "hang": ["in_pass"],
    "set-corridor": ["corridor_w_cm2"],
    "set-target": ["apoapsis_radius_km", "tolerance_km"],
    "load-model": ["model"],
}


def _refuse_other_keys(name: str, given: Collection[str]) -> None:
    for key in given:
        if key not in ("name", "at_pass", "at_day", *_PARAMETERS.get(name, ())):
            raise ValueError(f"{name} takes no {key}")


class Fault(Table):
    name: FaultName
    at_pass: Count | None = None
    passes: Count | None = None
    scores: BadScores | None = None
    factor: Annotated[float, Field(gt=1, le=20, strict=True)] | None = None
    days: Annotated[float, Field(ge=0.1, le=1000, strict=True)] | None = None
    angle_deg: Annotated[float, Field(ge=0, le=90, strict=True)] | None = None
    in_pass: Annotated[bool, Field(strict=True)] | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _refuse_other_keys(self.name, self.model_dump(exclude_none=True))
        if self.in_pass and self.angle_deg is not None:
            raise ValueError("with in_pass the drive jams where it is; expected no angle_deg")
        return self


class Command(Table):
    """A ground command. Its values are unbounded here: the flight software rejects bad ones."""

    name: CommandName
    at_pass: Count | None = None
    at_day: NonNegative | None = None
    corridor_w_cm2: tuple[Number, Number] | None = None
    apoapsis_radius_km: Number | None = None
    tolerance_km: Number | None = None
    model: str | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        given = self.model_dump(exclude_none=True)
        _refuse_other_keys(self.name, given)
        if (self.at_pass is None) == (self.at_day is None):
            raise ValueError("expected either at_pass or at_day")
        if self.name in _PARAMETERS and _PARAMETERS[self.name][0] not in given:
            raise ValueError(f"{self.name} needs {_PARAMETERS[self.name][0]}")
        return self
