"""One second of a steered pass: the sample that goes in, and the command that comes back."""

from enum import StrEnum, auto
from numbers import Integral
from typing import NamedTuple

import numpy as np

from flightsw import packets
from flightsw.binding import lib
from flightsw.errors import InputError
from sil.api.flight.checks import require_finite
from sil.api.flight.sensors import Values

_MOST_COUNTS = np.iinfo(np.int32).max
_LARGEST_READING = float(np.finfo(np.float32).max)


class Sample(NamedTuple):
    """The readings of one second. Give None for one that is missing or is flagged as bad.

    Attributes:
        time_s: The end of that second, by the spacecraft's clock.
        count: The accelerometer's whole count for that second, with drag positive.
        angle_deg: The drive's angle. 90 is face-on, and 0 is feathered.
        panel_k: The thermocouple's reading. It is ignored if the scenario has no thermocouple.
    """

    time_s: float
    count: int | None  # type: ignore[assignment]  # it hides `tuple.count`
    angle_deg: float | None
    panel_k: float | None = None


class StepStatus(StrEnum):
    """Why a step commanded its angle. All but the first three feather the panels."""

    STEERING = auto()
    HOLDING = auto()  # the plan holds one angle, or the drag window has not begun
    REPEATED = auto()  # the sample has the last one's time, so the last command stands
    OUTSIDE = auto()  # the time is after the drag window
    NO_PLAN = auto()
    GAP = auto()  # samples were missed or came out of order, or the processor was reset
    INVALID = auto()  # a reading is missing, saturated or out of range
    DISAGREE = auto()  # the count never changes, or the panel is hotter than it explains
    STUCK = auto()  # the drive does not follow its commands
    SETTLING = auto()  # too few good samples have come since one of those


class PanelCommand(NamedTuple):
    """The result of one step.

    Attributes:
        angle_deg: The angle to turn the drive toward. 90 is face-on, and 0 is feathered.
        heat_rate_w_cm2: The estimated heat rate now, on a face-on surface.
    """

    angle_deg: float
    heat_rate_w_cm2: float
    status: StepStatus


_STATUSES = tuple(map(StepStatus, packets.STEP_STATUSES))


def sample_values(sample: Sample) -> Values:
    """Check `sample`, and return the values of its `ab_panel_sample`."""
    if not isinstance(sample, Sample):
        raise InputError(f"sample = {sample!r:.60}: expected an aerobrake.Sample")
    valid = (
        lib.AB_VALID_COUNT * (sample.count is not None)
        | lib.AB_VALID_ANGLE * (sample.angle_deg is not None)
        | lib.AB_VALID_TEMPERATURE * (sample.panel_k is not None)
    )
    count, angle_deg, panel_k = (0 if reading is None else reading for reading in sample[1:])
    require_finite(("time_s", "angle_deg", "panel_k"), (sample.time_s, angle_deg, panel_k))
    if not isinstance(count, int | Integral) or abs(int(count)) > _MOST_COUNTS:
        raise InputError(f"count = {count!r:.60}: expected a whole number, of 32 bits")
    for name, reading in ("angle_deg", angle_deg), ("panel_k", panel_k):
        if abs(reading) > _LARGEST_READING:
            raise InputError(f"{name} = {reading:g}: expected a number of single precision")
    return sample.time_s, angle_deg, panel_k, int(count), valid


def command_of(values: Values) -> PanelCommand:
    """Convert the values of an `ab_panel_command`."""
    return PanelCommand(values[0], values[1], _STATUSES[values[2]])
